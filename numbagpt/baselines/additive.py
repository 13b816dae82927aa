"""Additive smoothing on token ids. A pseudo-count of 0 gives the relative frequencies."""

import numpy as np

from numbagpt.arrays import Float64Array, Int32Array, Int64Array
from numbagpt.baselines.kneser_ney import encode_padded_ngrams


class AdditiveModel:
    """Tokens and n-grams are encoded as for `KneserNeyModel`."""

    def __init__(
        self, tokens: Int32Array, vocab_size: int, order: int, pseudo_count: float
    ) -> None:
        self._vocab_size, self._pseudo_count = vocab_size, pseudo_count
        self._sorted_ngrams = np.sort(encode_padded_ngrams(tokens, vocab_size, order))

    def compute_probabilities(self, ngrams: Int64Array) -> Float64Array:
        """Return the probability of each n-gram's last token; 0 for a context without counts."""
        contexts = ngrams - ngrams % self._vocab_size
        bounds = np.searchsorted(
            self._sorted_ngrams, [contexts, contexts + self._vocab_size, ngrams, ngrams + 1]
        )
        totals, counts = bounds[1::2] - bounds[::2]
        totals = totals + self._pseudo_count * self._vocab_size
        return np.asarray((counts + self._pseudo_count) / np.where(totals > 0, totals, 1))
