"""Matrix kernels: zeroing, transposition, and the GEMM behind every linear layer.

Tiles overrun a matrix's edge into the padding from `engine/memory.py`. Reductions never do.
"""

from collections.abc import Callable

from numbagpt.arrays import Matrix
from numbagpt.kernels.compiler.jit import inline, kernel
from numbagpt.kernels.compiler.tile_type import VECTOR_BYTES
from numbagpt.kernels.simd.memory import make_strided_view, prefetch, splat_column, transpose_square
from numbagpt.kernels.simd.tiles import fma, full, get_lane_count, load, store
from numbagpt.kernels.structs.activations import ACCUMULATE, OVERWRITE

_KC = 128  # the block size along k, for which a panel of `b` stays in the L1 cache
_STRIP_ROWS = 16  # a multiple of every CPU's lane count
# The widest microkernel, in registers. Its accumulators must fit: AVX-512 has 32, and AVX2 16.
NR_VECTORS = 4 if VECTOR_BYTES == 64 else 3


@inline
def fill_zeros(matrix: Matrix, column_count: int) -> None:
    for row in range(0, len(matrix), 8):
        for column in range(0, column_count, get_lane_count(matrix)):
            store(matrix, row, column, full(matrix, 0, 8, 1))


@kernel
def transpose(out: Matrix, x: Matrix, row_count: int, column_count: int) -> None:
    """out = x[:row_count, :column_count]ᵀ."""
    for column in range(0, column_count, get_lane_count(x)):
        for row in range(0, row_count, get_lane_count(x)):
            transpose_square(out, x, row, column)


def _make_microkernel(
    row_count: int, vector_count: int
) -> Callable[[Matrix, Matrix, Matrix, int, int, int], int]:
    """Return a kernel that computes one column panel of the product, and returns its end."""

    @inline
    def compute_panel(c: Matrix, a: Matrix, b: Matrix, k_count: int, column: int, mode: int) -> int:
        k_start = 0
        while True:
            k_end = k_count if k_count - k_start <= _KC + _KC // 2 else k_start + _KC
            for row in range(0, len(a), row_count):
                total = full(c, 0, row_count, vector_count)
                if k_start or mode == ACCUMULATE:
                    total = load(c, row, column, row_count, vector_count)
                k = k_start
                while k != k_end:  # `range` would add instructions to this loop
                    # Large weights exceed the cache, so prefetch four later rows in rotation.
                    # With AVX2, that address arithmetic would cost a quarter of the throughput.
                    if vector_count == 4:
                        prefetch(a, row + 16 + (k & 3), k)
                    b_row = load(b, k, column, 1, vector_count)
                    total = fma(splat_column(a, row, k, row_count), b_row, total)
                    k += 1
                store(c, row, column, total)
            if k_end == k_count:
                return column + vector_count * int(get_lane_count(c))
            k_start = k_end

    return compute_panel


_compute_wide_panel = _make_microkernel(4, NR_VECTORS)
_compute_double_panel = _make_microkernel(8 if VECTOR_BYTES == 64 else 4, 2)
_compute_single_panel = _make_microkernel(8, 1)


@kernel
def gemm(c: Matrix, a: Matrix, b: Matrix, k_count: int, column_count: int, mode: int) -> None:
    """c = a[:, :k_count]·b[:k_count, :column_count], or += if `mode` is ACCUMULATE."""
    column = 0
    while column < column_count:
        vector_count = (column_count - column + get_lane_count(c) - 1) // get_lane_count(c)
        # The single panel is the slowest, so a wide one must not leave exactly one register.
        if vector_count >= NR_VECTORS and vector_count != NR_VECTORS + 1:
            column = _compute_wide_panel(c, a, b, k_count, column, mode)
        elif vector_count > 1:
            column = _compute_double_panel(c, a, b, k_count, column, mode)
        else:
            column = _compute_single_panel(c, a, b, k_count, column, mode)


@kernel
def symmetric_gemm(c: Matrix, a: Matrix, b: Matrix, k_count: int) -> None:
    """Like `gemm`, for a symmetric product: it computes the lower half, and mirrors it."""
    size = len(c)
    for start in range(0, size, _STRIP_ROWS):
        end = start + _STRIP_ROWS if start + _STRIP_ROWS < size else size
        strip = make_strided_view(c, start, 0, end - start, end)
        gemm(
            strip, make_strided_view(a, start, 0, end - start, k_count), b, k_count, end, OVERWRITE
        )
        transpose(make_strided_view(c, 0, start, start, end - start), strip, end - start, start)
