"""Softmax over rows, for a vector of tokens. Attention and the output layer share it."""

from collections.abc import Callable

from numbagpt.arrays import Matrix
from numbagpt.kernels.attention.layout import RowRange
from numbagpt.kernels.compiler.jit import inline
from numbagpt.kernels.simd.math import exp
from numbagpt.kernels.simd.tiles import TILE_ROWS, Tile, fma, full, load, select_less, store


def make_softmax_forward(row_count: int) -> Callable[..., tuple[Tile, Tile]]:
    """Return a kernel that computes `row_count` interleaved softmaxes."""

    @inline
    def softmax_forward(p: Matrix, x: Matrix, rows: RowRange, scale: float) -> tuple[Tile, Tile]:
        """p = exp(scale·(x - maximum)) / total. Return `maximum` and `total`."""
        start, end, row_stride, t = rows
        maximum = load(x, start, t, row_count, 1, row_stride)
        for row in range(start + 1, end):
            value = load(x, row, t, row_count, 1, row_stride)
            maximum = select_less(value, maximum, maximum, value)
        total = full(x, 0, row_count, 1)
        for row in range(start, end):
            weight = exp((load(x, row, t, row_count, 1, row_stride) - maximum) * scale)
            store(p, row, t, weight, row_stride)
            total += weight
        reciprocal = 1.0 / total
        for row in range(start, end):
            store(p, row, t, load(p, row, t, row_count, 1, row_stride) * reciprocal, row_stride)
        return maximum, total

    return softmax_forward


@inline
def softmax_backward(dx: Matrix, dp: Matrix, p: Matrix, rows: RowRange, scale: float) -> None:
    """dx = scale·p·(dp - Σ p·dp), for `TILE_ROWS` interleaved softmaxes."""
    start, end, row_stride, t = rows
    mean_gradient = full(p, 0, TILE_ROWS, 1)
    for row in range(start, end):
        probability = load(p, row, t, TILE_ROWS, 1, row_stride)
        gradient = load(dp, row, t, TILE_ROWS, 1, row_stride)
        mean_gradient = fma(probability, gradient, mean_gradient)
    for row in range(start, end):
        probability = load(p, row, t, TILE_ROWS, 1, row_stride)
        gradient = load(dp, row, t, TILE_ROWS, 1, row_stride)
        store(dx, row, t, (gradient - mean_gradient) * (probability * scale), row_stride)
