"""The vector-matrix product, for decoding one token. The lanes are output features."""

import numpy as np

from numbagpt.arrays import Int64Array, Matrix
from numbagpt.kernels.compiler.jit import inline, kernel
from numbagpt.kernels.simd.memory import prefetch, splat_column
from numbagpt.kernels.simd.tiles import LINE_VECTORS, fma, full, get_lane_count, load, store
from numbagpt.kernels.structs.activations import ACCUMULATE
from numbagpt.kernels.structs.streaming import PANEL_LINES, PREFETCH_DISTANCE

_PANEL_VECTORS = PANEL_LINES * LINE_VECTORS


@inline
def get_panel_width(matrix: Matrix) -> int:
    return _PANEL_VECTORS * int(get_lane_count(matrix))


@kernel
def gemv(y: Matrix, x: Matrix, panel: Matrix, rows: Int64Array, row_count: int, mode: int) -> None:
    """y[0] = Σ x[0, k]·panel[k] for k in `rows[:row_count]`, or += if `mode` is ACCUMULATE.

    It computes `get_panel_width` columns, whatever the shapes. Memory bandwidth bounds it.
    """
    total = (
        load(y, 0, 0, 1, _PANEL_VECTORS) if mode == ACCUMULATE else full(y, 0, 1, _PANEL_VECTORS)
    )
    line_size, i = LINE_VECTORS * get_lane_count(y), np.uint64(0)
    while i != np.uint64(row_count):
        k, later_k = rows[i], rows[i + np.uint64(PREFETCH_DISTANCE)]
        prefetch(panel, later_k, 0)
        prefetch(panel, later_k, line_size)
        prefetch(panel, later_k, 2 * line_size)
        prefetch(panel, later_k, 3 * line_size)
        total = fma(splat_column(x, 0, k, 1), load(panel, k, 0, 1, _PANEL_VECTORS), total)
        i += np.uint64(1)
    store(y, 0, 0, total)


@inline
def find_nonzero(indices: Int64Array, x: Matrix, size: int) -> int:
    """Write the indices of the nonzero elements of `x[0, :size]`, and return their count."""
    count = 0
    for k in range(size):
        indices[count] = k
        count += x[0, k] != 0  # a branch would mispredict
    return count
