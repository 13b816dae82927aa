"""RMSNorm without a learned gain: it scales each token's vector to a mean square of 1."""

from numbagpt.arrays import Matrix
from numbagpt.kernels.compiler.jit import kernel
from numbagpt.kernels.simd.tiles import TILE_ROWS, fma, full, get_lane_count, load, sqrt, store

EPSILON = 1e-5


@kernel
def rmsnorm_forward(y: Matrix, scales: Matrix, x: Matrix, token_count: int) -> None:
    """y = scale·x, with scale = 1 / √(mean(x²) + ε)."""
    for t in range(0, token_count, get_lane_count(x)):
        square_sum = full(x, 0)
        for feature in range(len(x)):
            value = load(x, feature, t)
            square_sum = fma(value, value, square_sum)
        scale = 1.0 / sqrt(fma(square_sum, 1 / len(x), EPSILON))
        store(scales, 0, t, scale)
        for feature in range(0, len(x), TILE_ROWS):
            store(y, feature, t, load(x, feature, t, TILE_ROWS, 1) * scale)


@kernel
def rmsnorm_backward(dx: Matrix, dy: Matrix, y: Matrix, scales: Matrix, token_count: int) -> None:
    """dx += scale·(dy - y·mean(dy·y)). dx already holds the residual connection's gradient."""
    for t in range(0, token_count, get_lane_count(y)):
        dot_product = full(y, 0)
        for feature in range(len(y)):
            dot_product = fma(load(dy, feature, t), load(y, feature, t), dot_product)
        correction = dot_product * (-1 / len(y))
        scale = load(scales, 0, t)
        for feature in range(0, len(y), TILE_ROWS):
            grad_residual = load(dx, feature, t, TILE_ROWS, 1)
            grad_output = load(dy, feature, t, TILE_ROWS, 1)
            projected = fma(load(y, feature, t, TILE_ROWS, 1), correction, grad_output)
            store(dx, feature, t, fma(projected, scale, grad_residual))
