"""A bigram model by hand.

A bigram model predicts each character from the previous one, by counting. Write "." before and
after each word, so that it also predicts the first character and the end.

On paper first: train on "ab" and "ac". What is the loss of "ab", the mean of -ln P over its three
predictions? Then: which loss does a character pair get that the training words lack?
"""

import math

import numbagpt


def count_bigrams(words):
    """Return a mapping from each pair (previous, next) to its count."""
    raise NotImplementedError


def compute_loss(counts, words):
    """Return the mean of -ln P(next | previous) over all pairs of `words`."""
    raise NotImplementedError


def main():
    counts = count_bigrams(["ab", "ac"])
    assert counts[".", "a"] == 2 and counts["a", "b"] == 1 and counts["c", "."] == 1
    assert math.isclose(compute_loss(counts, ["ab"]), math.log(2) / 3)

    words = numbagpt.default_words()
    loss = compute_loss(count_bigrams(words), words)
    print(f"your bigram: {loss:.4f}, uniform: {math.log(27):.4f}")
    assert math.isclose(loss, numbagpt.NGram(words, 2, smoothing=None).loss(words))
    for order in 1, 2, 3, 4:
        ngram = numbagpt.NGram(words[1::2], order)
        print(f"{order}-gram: {ngram.loss(words[::20]):.2f}", *ngram.generate(4, seed=1))


if __name__ == "__main__":
    main()
    print("All checks passed.")
