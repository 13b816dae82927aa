"""Interpolated Kneser-Ney smoothing on token ids, for words and for running text."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from numbagpt.arrays import Float64Array, Int32Array, Int64Array

_DISCOUNT = 0.9


def encode_padded_ngrams(tokens: Int32Array, vocab_size: int, order: int) -> Int64Array:
    """Return the n-gram that ends at each of `tokens[1:]`, padded with BOS."""
    inputs, bos = tokens[:-1].astype(np.int64), vocab_size - 1
    ngrams, previous = tokens[1:].astype(np.int64), inputs
    for distance in range(1, order):
        ngrams += previous * vocab_size**distance
        previous = np.where(previous == bos, bos, np.roll(inputs, distance))
    return ngrams


class KneserNeyModel:
    """Token arrays start with BOS, the last id, which also ends the context of an n-gram.

    An n-gram is a number with one digit per token, so `vocab_size ** order` must fit 63 bits.
    """

    def __init__(self, tokens: Int32Array, vocab_size: int, order: int) -> None:
        self.vocab_size, self.order = vocab_size, order
        # The lower orders hold continuation counts: the number of distinct preceding tokens.
        ngrams = encode_padded_ngrams(tokens, vocab_size, order)
        self._tables: list[tuple[Int64Array, Int64Array]] = []  # n-grams and cumulative counts
        for length in range(order, 0, -1):
            ngrams, counts = np.unique(ngrams % vocab_size**length, return_counts=True)
            self._tables.insert(0, (ngrams, np.append(0, counts.cumsum())))

    def compute_token_losses(self, tokens: Int32Array) -> Float64Array:
        """Return the cross-entropy of each of `tokens[1:]`, in nats."""
        ngrams = encode_padded_ngrams(tokens, self.vocab_size, self.order)
        return -np.log(self.compute_probabilities(ngrams))

    def compute_probabilities(self, ngrams: Int64Array) -> Float64Array:
        """Return the probability of each n-gram's last token, given the others."""
        vocab_size = self.vocab_size
        p: NDArray[Any] = np.full(len(ngrams), 1 / vocab_size)
        for length, (table, cumulative_counts) in enumerate(self._tables, 1):
            suffixes = ngrams % vocab_size**length
            contexts = suffixes - suffixes % vocab_size
            bounds = np.searchsorted(
                table, [contexts, contexts + vocab_size, suffixes, suffixes + 1]
            )
            totals, counts = cumulative_counts[bounds[1::2]] - cumulative_counts[bounds[::2]]
            mass = np.maximum(counts - _DISCOUNT, 0) + _DISCOUNT * (bounds[1] - bounds[0]) * p
            p = np.where(totals > 0, mass / np.maximum(totals, 1), p)
        return p
