"""Muon (Jordan et al., 2024): Nesterov momentum, with each matrix's update orthogonalized.

    m = β·m + g        u = orthogonalize(g + β·m)
    w = w - learning_rate·(√max(1, rows / columns)·u + weight_decay·w)

Orthogonalizing moves all singular values to about 1, so that weak directions of the gradient
advance as fast as strong ones.
"""

from numbagpt.arrays import Matrix
from numbagpt.kernels.compiler.jit import inline, kernel
from numbagpt.kernels.simd.gemm import gemm, symmetric_gemm, transpose
from numbagpt.kernels.simd.memory import make_strided_view
from numbagpt.kernels.simd.tiles import (
    fma,
    get_lane_count,
    get_lane_indices,
    load,
    select_less,
    sqrt,
    store,
)
from numbagpt.kernels.structs.activations import OVERWRITE
from numbagpt.kernels.structs.weights import MUON_MOMENTUM, MuonMatrix, MuonScratch

_ITERATION_COUNT = 5
_A, _B, _C = 3.4445, -4.775, 2.0315  # each singular value s becomes a·s + b·s³ + c·s⁵
_EPSILON = 1e-7
_MOMENTUM_FLOOR = 1e-22  # keeps a dead unit's momentum from decaying into subnormal numbers


@kernel
def muon_step(
    matrix: MuonMatrix, scratch: MuonScratch, learning_rate: float, weight_decay: float
) -> None:
    state, row_count, column_count = matrix.state, matrix.row_count, matrix.column_count
    weights, exp_avg, gradients = state.weights, state.exp_avg, state.gradients
    update, lane_count = scratch.update, get_lane_count(weights)
    row_stride = weights.shape[1] // row_count
    for row in range(row_count):
        for column in range(0, column_count, lane_count):
            i = row * row_stride + column
            g = load(gradients, 0, i)
            for shard in range(1, len(gradients)):
                g += load(gradients, shard, i)
            m = fma(load(exp_avg, 0, i), MUON_MOMENTUM, g + _MOMENTUM_FLOOR)
            store(exp_avg, 0, i, m)
            store(update, row, column, fma(m, MUON_MOMENTUM, g))

    _orthogonalize(scratch, row_count, column_count)
    aspect_factor = sqrt(row_count / column_count) if row_count > column_count else 1.0
    update, step_size = scratch.result, -learning_rate * aspect_factor
    decay_factor = 1 - learning_rate * weight_decay
    for row in range(row_count):
        for column in range(0, column_count, lane_count):
            i = row * row_stride + column
            w = fma(load(update, row, column), step_size, load(weights, 0, i) * decay_factor)
            # The scratch's padding is undefined, and must not reach that of the weights.
            store(
                weights, 0, i, select_less(get_lane_indices(weights) + column, column_count, w, 0.0)
            )


@kernel
def _orthogonalize(scratch: MuonScratch, row_count: int, column_count: int) -> None:
    """Write the orthogonalized `scratch.update`, x, to `scratch.result`."""
    x, result = make_strided_view(scratch.update, 0, 0, row_count, column_count), scratch.result
    if row_count >= column_count:
        symmetric_gemm(scratch.gram, x.T, x, row_count)
        _compute_inverse_sqrt(scratch)
        gemm(result, x, scratch.inverse_sqrt, column_count, column_count, OVERWRITE)
    else:
        transpose(result, x, row_count, column_count)
        symmetric_gemm(scratch.gram, x, result, column_count)
        _compute_inverse_sqrt(scratch)
        gemm(result, scratch.inverse_sqrt, x, row_count, column_count, OVERWRITE)


@kernel
def _compute_inverse_sqrt(scratch: MuonScratch) -> None:
    """Approximate 1/√G for the Gram matrix G = xᵀ·x, which is overwritten.

    A Newton-Schulz iteration is x = x·F with F = a + b·G + c·G², and so turns G into F·G·F. The
    result is the product of all F. Unlike x, each of these matrices is small and symmetric.
    """
    gram, factor = scratch.gram, scratch.factor
    result, temporary, size = scratch.inverse_sqrt, scratch.temporary, len(gram)
    scale = 1 / (sqrt(_compute_trace(gram)) + _EPSILON)  # normalizes x by its Frobenius norm
    _add_scaled(gram, gram, scale * scale, gram, 0.0)
    for iteration in range(_ITERATION_COUNT):
        symmetric_gemm(factor, gram, gram, size)
        _add_scaled(factor, factor, _C, gram, _B)
        for i in range(size):
            factor[i, i] += _A
        if iteration < _ITERATION_COUNT - 1:
            symmetric_gemm(temporary, gram, factor, size)
            symmetric_gemm(gram, factor, temporary, size)
        if iteration == 0:
            _add_scaled(result, factor, scale, factor, 0.0)
        else:  # an even number of swaps, so the last product is in `scratch.inverse_sqrt`
            symmetric_gemm(temporary, result, factor, size)
            result, temporary = temporary, result


@kernel
def _add_scaled(out: Matrix, x: Matrix, x_scale: float, y: Matrix, y_scale: float) -> None:
    """out = x_scale·x + y_scale·y."""
    for row in range(len(out)):
        for column in range(0, out.shape[1], get_lane_count(out)):
            term = load(y, row, column) * y_scale
            store(out, row, column, fma(load(x, row, column), x_scale, term))


@inline
def _compute_trace(matrix: Matrix) -> float:
    total = 0.0
    for i in range(len(matrix)):
        total += matrix[i, i]
    return total
