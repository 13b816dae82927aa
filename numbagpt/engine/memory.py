"""Padded, aligned matrices. Kernels load and store whole tiles, which overrun a matrix's edge."""

import math
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from numbagpt.arrays import Matrix
from numbagpt.engine.config import DType, MatrixShape

CACHE_LINE_BYTES = 64  # also the widest vector register
MAX_LANE_COUNT = 16


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def allocate_aligned(size: int, dtype: DType) -> NDArray[Any]:
    """Return `size` zeros that start at a cache-line boundary."""
    memory = np.zeros(size + MAX_LANE_COUNT, dtype)
    return memory[-memory.ctypes.data % CACHE_LINE_BYTES // memory.itemsize :][:size]


def pad_parameter_shape(shape: MatrixShape, dtype: DType) -> MatrixShape:
    """Return the padded shape for tiles of up to 8 rows.

    The optimizer also updates the padding, so only long rows get an odd number of cache lines.
    """
    line_size = CACHE_LINE_BYTES // np.dtype(dtype).itemsize
    line_count = round_up(shape[1], line_size) // line_size
    return round_up(shape[0], 8), (line_count | 1 if line_count >= 16 else line_count) * line_size


def pad_activation_shape(shape: MatrixShape, dtype: DType) -> MatrixShape:
    """Return the padded shape for attention, which overruns by up to 7 rows.

    An odd number of cache lines per row spreads a column over all cache sets.
    """
    line_size = CACHE_LINE_BYTES // np.dtype(dtype).itemsize
    line_count = round_up(shape[1], line_size) // line_size
    return round_up(shape[0] + 7, MAX_LANE_COUNT), (line_count | 1) * line_size


def allocate_matrix(shape: MatrixShape, dtype: DType, column_padding: int = 0) -> Matrix:
    """Return zeros, padded like an activation, and by at least `column_padding` on the right."""
    padded_shape = pad_activation_shape((shape[0], shape[1] + column_padding), dtype)
    padded = allocate_aligned(math.prod(padded_shape), dtype).reshape(padded_shape)
    return padded[: shape[0], : shape[1]]


class BufferLayout:
    """Named matrices, stored consecutively in one flat array of `size` elements."""

    def __init__(
        self, shapes: Mapping[str, MatrixShape], padded_shapes: Mapping[str, MatrixShape]
    ) -> None:
        self._shapes, self._padded_shapes = shapes, padded_shapes
        *offsets, self.size = accumulate(
            (math.prod(padded_shapes[name]) for name in shapes), initial=0
        )
        self._offsets = dict(zip(shapes, offsets, strict=True))

    def get_row_range(self, name: str, rows: range) -> slice:
        """Return the elements of the flat array that hold `rows` of a matrix."""
        stride, offset = self._padded_shapes[name][1], self._offsets[name]
        return slice(offset + rows.start * stride, offset + rows.stop * stride)

    def create_views(self, flat: NDArray[Any]) -> dict[str, Matrix]:
        views = {}
        for name, (row_count, column_count) in self._shapes.items():
            padded_shape = self._padded_shapes[name]
            padded = flat[self.get_row_range(name, range(padded_shape[0]))].reshape(padded_shape)
            views[name] = padded[:row_count, :column_count]
        return views
