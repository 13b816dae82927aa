"""The MLP's activation function. `docs/changing-the-network.md` shows how to replace it."""

from numbagpt.arrays import Matrix
from numbagpt.kernels.compiler.jit import kernel
from numbagpt.kernels.simd.tiles import TILE_ROWS, get_lane_count, load, select_less, store


@kernel
def activation_forward(active: Matrix, hidden: Matrix, token_count: int) -> None:
    """ReLU: y = max(x, 0)."""
    for t in range(0, token_count, get_lane_count(hidden)):
        for feature in range(0, len(hidden), TILE_ROWS):
            x = load(hidden, feature, t, TILE_ROWS, 1)
            y = select_less(x, 0.0, 0.0, x)
            store(active, feature, t, y)


@kernel
def activation_backward(dhidden: Matrix, dactive: Matrix, hidden: Matrix, token_count: int) -> None:
    """dx = dy where x > 0, and 0 elsewhere."""
    for t in range(0, token_count, get_lane_count(hidden)):
        for feature in range(0, len(hidden), TILE_ROWS):
            x, dy = load(hidden, feature, t, TILE_ROWS, 1), load(dactive, feature, t, TILE_ROWS, 1)
            dx = select_less(0.0, x, dy, 0.0)
            store(dhidden, feature, t, dx)
