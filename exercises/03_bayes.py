"""Bayes' rule with two models.

Model A is trained on names, and model B on names spelled backwards. `model.score(words)` returns
ln P(word | model). Bayes' rule turns the two likelihoods into a classifier:

    P(A | word) = P(word | A) P(A) / (P(word | A) P(A) + P(word | B) P(B))

Predict: what happens to the accuracy on each class if the prior P(A) is 0.99?
"""

import numpy as np

import numbagpt


def compute_posterior(log_likelihood_a, log_likelihood_b, prior_a):
    """Return P(A | word), elementwise for arrays. It must work where exp(-1000) underflows."""
    raise NotImplementedError


def main():
    assert np.isclose(compute_posterior(np.log(0.9), np.log(0.1), 0.01), 1 / 12)
    assert np.isclose(compute_posterior(-1000.0, -1000.0, 0.3), 0.3)

    words = numbagpt.default_words()
    names = [word for word in words if word != word[::-1]]
    classes = names, [name[::-1] for name in names]
    model_a, model_b = (
        numbagpt.train(each[1::2], preset="reference", batch=16, steps=2000) for each in classes
    )
    accuracies = {}
    for prior in 0.5, 0.99:
        forwards, backwards = (
            compute_posterior(model_a.score(each[::20]), model_b.score(each[::20]), prior)
            for each in classes
        )
        accuracies[prior] = np.mean(forwards > 0.5), np.mean(backwards < 0.5)
        print(f"prior {prior}:", "{:.0%} of A and {:.0%} of B correct".format(*accuracies[prior]))
    assert min(accuracies[0.5]) > 0.75
    assert accuracies[0.99][0] > accuracies[0.5][0] and accuracies[0.99][1] < accuracies[0.5][1]


if __name__ == "__main__":
    main()
    print("All checks passed.")
