"""Overfitting, and a validation set.

Train on only 100 names, for more and more steps. A validation set has words on which the model is
not trained. The list repeats some names, and none may be in both sets.

Predict: does the model keep improving? Can it get worse than the uniform loss, ln 27 = 3.30?
"""

import numbagpt


def split_words(words, count):
    """Return a training and a validation set: `count` distinct, random words each."""
    raise NotImplementedError


def select_step_count(training_losses, validation_losses):
    """Return the step count of the best model. Both dicts map step counts to losses."""
    raise NotImplementedError


def main():
    first, second = split_words([*"abcd"] * 9, 2)
    assert len(first) == 2 and sorted([*first, *second]) == [*"abcd"]
    assert select_step_count({1: 3.0, 2: 2.0, 3: 1.0}, {1: 3.0, 2: 2.5, 3: 4.0}) == 2

    training_words, validation_words = split_words(numbagpt.default_words(), 100)
    training_losses, validation_losses = {}, {}
    for steps in 30, 300, 3000, 10_000:
        model = numbagpt.train(
            training_words,
            preset="reference",
            steps=steps,
            validation=validation_words,
            keep="last",
        )
        training_loss = training_losses[steps] = model.loss(training_words)
        validation_loss = validation_losses[steps] = model.loss(validation_words)
        print(f"{steps} steps: training {training_loss:.2f}, validation {validation_loss:.2f}")
    assert select_step_count(training_losses, validation_losses) <= 300
    assert training_losses[10_000] < 1 and validation_losses[10_000] > 3.3


if __name__ == "__main__":
    main()
    print("All checks passed.")
