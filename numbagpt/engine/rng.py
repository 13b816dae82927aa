"""Random numbers from the kernels' PCG generator."""

import numpy as np

from numbagpt.arrays import Float64Array, Int64Array, UInt64Array
from numbagpt.engine.kernel_loader import FILL_RANDOM, call_kernel
from numbagpt.kernels.structs.args import RandomFillArgs

_STATE_LOW = 0x9E3779B97F4A7C15
SPLIT_STREAM, DROPOUT_STREAM, FIRST_EPOCH_STREAM = 1, 2, 3
WINDOW_OFFSET_STREAM = -1  # the epochs use all streams from `FIRST_EPOCH_STREAM` on


class Generator:
    """Stream 0 is the Go program's generator. Other streams are independent of it."""

    def __init__(self, seed: int, stream: int = 0) -> None:
        self.state = np.array([seed % 2**64, (_STATE_LOW + stream) % 2**64], np.uint64)

    def sample_bits(self, count: int) -> UInt64Array:
        return self._fill(bit_count=count).bits

    def sample_uniform(self) -> float:
        """Return a number in [0, 1)."""
        return int(self.sample_bits(1)[0]) % 2**53 / 2**53

    def sample_normals(self, count: int) -> Float64Array:
        return self._fill(normal_count=count).normals

    def sample_permutation(self, size: int) -> Int64Array:
        return self._fill(permutation_size=size).permutation

    def spawn_states(self, count: int) -> UInt64Array:
        """Return the states of `count` new generators, of shape (2 · count,)."""
        return self.sample_bits(2 * count)

    def _fill(
        self, bit_count: int = 0, normal_count: int = 0, permutation_size: int = 0
    ) -> RandomFillArgs:
        bits, normals = np.empty(bit_count, np.uint64), np.empty(normal_count)
        indices = np.arange(permutation_size, dtype=np.int64)
        args = RandomFillArgs(self.state, bits, normals, indices)
        call_kernel(FILL_RANDOM, args)
        return args
