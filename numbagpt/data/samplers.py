"""The order in which training visits the items of a dataset."""

from collections.abc import Callable

import numpy as np

from numbagpt.arrays import Float64Array, Int64Array
from numbagpt.engine.rng import FIRST_EPOCH_STREAM, Generator

# `sampler(first, count)` returns the item indices for that range of the training stream.
type IndexSampler = Callable[[int, int], Int64Array]


def make_cyclic_sampler(indices: Int64Array) -> IndexSampler:
    return lambda first, count: indices[np.arange(first, first + count) % len(indices)]


class RandomSampler:
    """It reshuffles for each epoch after the first.

    With `weights`, an epoch has the same length, but each item in proportion to its weight.
    """

    def __init__(
        self, first_epoch: Int64Array, seed: int, weights: Float64Array | None = None
    ) -> None:
        self._seed, self._epoch_length = seed, len(first_epoch)
        self._cumulative_weights = None if weights is None else weights.cumsum()
        self._epoch = 0
        self._indices = first_epoch if weights is None else self._sample_epoch(0)

    def __call__(self, first: int, count: int) -> Int64Array:
        chunks = []
        while count:
            epoch, offset = divmod(first, self._epoch_length)
            if epoch != self._epoch:
                self._epoch, self._indices = epoch, self._sample_epoch(epoch)
            chunks.append(self._indices[offset : offset + count])
            first, count = first + len(chunks[-1]), count - len(chunks[-1])
        return np.concatenate(chunks) if len(chunks) > 1 else chunks[0]

    def _sample_epoch(self, epoch: int) -> Int64Array:
        generator = Generator(self._seed, FIRST_EPOCH_STREAM + epoch)
        permutation = generator.sample_permutation(self._epoch_length)
        if (cdf := self._cumulative_weights) is None:
            return permutation
        # Systematic sampling: each item's count is within 1 of its expected value.
        points = (permutation + generator.sample_uniform()) * (cdf[-1] / self._epoch_length)
        return np.asarray(np.searchsorted(cdf[:-1], points, "right"))
