"""The loss of a bigram model with additive smoothing."""

import numpy as np

from numbagpt.arrays import Int32Array, Int64Array
from numbagpt.tokenizers.code_points import count_unique, encode_ngrams

_PSEUDO_COUNTS = (1, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001)


def compute_bigram_loss(
    training_tokens: Int32Array, test_tokens: Int32Array, vocab_size: int
) -> float:
    """Return the cross-entropy on `test_tokens[1:]` in nats, with the best of `_PSEUDO_COUNTS`."""
    bigrams, counts = count_unique(encode_ngrams(training_tokens, 2, vocab_size))
    test_bigrams, test_counts = bigrams, counts
    if test_tokens is not training_tokens:
        test_bigrams, test_counts = count_unique(encode_ngrams(test_tokens, 2, vocab_size))
    cumulative_counts = np.append(0, counts.cumsum())

    def count_range(start: Int64Array, end: Int64Array) -> Int64Array:
        first_indices, end_indices = bigrams.searchsorted(start), bigrams.searchsorted(end)
        return np.asarray(cumulative_counts[end_indices] - cumulative_counts[first_indices])

    contexts = test_bigrams - test_bigrams % vocab_size
    pair_counts = count_range(test_bigrams, test_bigrams + 1)
    context_counts = count_range(contexts, contexts + vocab_size)
    losses = (
        np.log((context_counts + pseudo_count * vocab_size) / (pair_counts + pseudo_count))
        for pseudo_count in _PSEUDO_COUNTS
    )
    return float(min((loss * test_counts).sum() / test_counts.sum() for loss in losses))
