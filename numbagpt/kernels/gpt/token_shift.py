"""Token shift, as in RWKV: each feature adds a learned multiple of the previous token's value.

A network without it has a `weight` with no rows, and `y` in the buffer of `x`.
"""

from numbagpt.arrays import Matrix
from numbagpt.kernels.compiler.jit import inline, kernel
from numbagpt.kernels.simd.gemm import transpose
from numbagpt.kernels.simd.memory import splat_column
from numbagpt.kernels.simd.tiles import (
    TILE_ROWS,
    Tile,
    fma,
    full,
    get_lane_count,
    load,
    select_less,
    store,
)
from numbagpt.kernels.structs.activations import ACCUMULATE, Workspace


@inline
def _load_previous(x: Matrix, feature: int, t: int, workspace: Workspace) -> Tile:
    """Return x[t - 1], or 0 at the start of a sequence."""
    previous = load(x, feature, t - 1, TILE_ROWS, 1)
    return select_less(0.0, load(workspace.positions, 0, t), previous, 0.0)


@kernel
def token_shift_forward(y: Matrix, x: Matrix, weight: Matrix, workspace: Workspace) -> None:
    """y[t] = x[t] + weight·x[t - 1], with `weight` of shape (1, W)."""
    for feature in range(0, len(weight) * len(x), TILE_ROWS):
        w = splat_column(weight.T, feature, 0, TILE_ROWS)
        for t in range(0, workspace.token_count, get_lane_count(x)):
            previous = _load_previous(x, feature, t, workspace)
            store(y, feature, t, fma(w, previous, load(x, feature, t, TILE_ROWS, 1)))


@kernel
def token_shift_backward(
    dy: Matrix, dweight: Matrix, scratch: Matrix, x: Matrix, weight: Matrix, workspace: Workspace
) -> None:
    """dweight = Σ_t dy[t]·x[t - 1], and dx[t] = dy[t] + weight·dy[t + 1], which replaces `dy`."""
    if len(weight) == 0:
        return
    token_count, products = workspace.token_count, workspace.transposed
    for feature in range(0, len(x), TILE_ROWS):
        w = splat_column(weight.T, feature, 0, TILE_ROWS)
        for t in range(0, token_count, get_lane_count(x)):
            gradient = load(dy, feature, t, TILE_ROWS, 1)
            store(scratch, feature, t, gradient * _load_previous(x, feature, t, workspace))
            following = load(dy, feature, t + 1, TILE_ROWS, 1)
            following = select_less(0.0, load(workspace.remaining, 0, t), following, 0.0)
            store(dy, feature, t, fma(w, following, gradient))
    # After the transposition the lanes are features, so the sum's order is that of the tokens.
    transpose(products, scratch, len(x), token_count)
    for feature in range(0, len(x), get_lane_count(x)):
        total = load(dweight, 0, feature) if workspace.gradient_mode == ACCUMULATE else full(x, 0)
        for t in range(token_count):
            total += load(products, t, feature)
        store(dweight, 0, feature, total)
