"""Fine-tuning and catastrophic forgetting.

Train on 30 names that end in "us": from random weights, and from a model that was pretrained on
other names. Then interpolate between the pretrained and the fine-tuned weights.

Predict: which model is best on further names with that suffix? What happens on the other names?
"""

import numbagpt

OPTIONS = {"batch": 1, "steps": 100, "learning_rate": 0.005, "warmup_steps": 0, "validation": 0}
OPTIONS |= {"optimizer": "adam", "dropout": 0, "weight_decay": 0}


def fine_tune(pretrained, words, options):
    """Return `pretrained`, trained further on `words` by `numbagpt.train` with `options`."""
    raise NotImplementedError


def interpolate_models(first, second, fraction):
    """Return the model whose weights are (1 - fraction) * first + fraction * second."""
    raise NotImplementedError


def main():
    words = list(dict.fromkeys(numbagpt.default_words()))
    target_words = [word for word in words if word.endswith("us")]
    other_words = [word for word in words if not word.endswith("us")]
    training_words, validation_words = target_words[:30], target_words[30:]
    pretrained = numbagpt.train(other_words, preset="reference", batch=16, steps=2000)
    tuned = fine_tune(pretrained, training_words, OPTIONS)
    scratch = numbagpt.train(
        training_words, preset="reference", steps=100, validation=validation_words
    )
    print(f"from scratch: {scratch.loss(validation_words):.2f}")

    target_losses, other_losses = [], []
    for fraction in 0, 0.25, 0.5, 1:
        model = interpolate_models(pretrained, tuned, fraction)
        target_losses.append(model.loss(validation_words))
        other_losses.append(model.loss(other_words[::20]))
        print(f"{fraction:.0%} tuned: -us {target_losses[-1]:.2f}, others {other_losses[-1]:.2f}")
    assert target_losses[-1] < scratch.loss(validation_words) < target_losses[0]
    assert other_losses[0] < other_losses[2] < other_losses[-1]


if __name__ == "__main__":
    main()
    print("All checks passed.")
