"""Entropy and perplexity.

Entropy is the loss that a model expects for its next token: the sum of -p ln p. Perplexity is the
number of equally probable tokens that would have the same entropy.

Predict: at which position in a name is the perplexity highest?
"""

import math

import numbagpt


def compute_entropy(probabilities):
    """Return the entropy of a list of probabilities, in nats. A probability may be 0."""
    raise NotImplementedError


def compute_perplexity(probabilities):
    """Return the perplexity of a list of probabilities."""
    raise NotImplementedError


def main():
    assert math.isclose(compute_entropy([0.5, 0.5, 0]), math.log(2))
    assert math.isclose(compute_perplexity([1 / 6] * 6), 6)

    model = numbagpt.train(numbagpt.default_words(), preset="reference", batch=16, steps=3000)
    perplexities = {}
    for prefix in "", "m", "mar", "marian":
        perplexities[prefix] = compute_perplexity(list(model.next_probabilities(prefix).values()))
        print(f"after {prefix!r}: perplexity {perplexities[prefix]:.1f} of {model.vocab_size}")
    assert max(perplexities, key=perplexities.get) == ""


if __name__ == "__main__":
    main()
    print("All checks passed.")
