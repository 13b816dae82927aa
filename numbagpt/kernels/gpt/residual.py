"""The residual connection, with dropout on the branch."""

from numbagpt.arrays import Matrix
from numbagpt.kernels.compiler.jit import inline, kernel
from numbagpt.kernels.simd.tiles import (
    TILE_ROWS,
    Tile,
    fma,
    get_lane_count,
    hash_to_uniform,
    load,
    select_less,
    store,
)

Dropout = tuple[float, int]  # the dropout probability, and the key of the mask


@inline
def _compute_dropout_mask(x: Matrix, dropout: Dropout, site: int, feature: int, t: int) -> Tile:
    """Return 0 for a dropped element, and 1 / (1 - probability) for the others.

    The mask is a hash of the indices, so the backward pass recomputes it, on any CPU and thread.
    """
    probability, key = dropout
    uniform = hash_to_uniform(x, key + (site << 22) + (feature << 10) + t, TILE_ROWS)
    return select_less(uniform, probability, 0.0, 1 / (1 - probability))


@kernel
def residual_forward(
    y: Matrix, x: Matrix, branch: Matrix, token_count: int, dropout: Dropout, site: int
) -> None:
    """y = x + mask·branch. `site` numbers the network's residual connections."""
    for t in range(0, token_count, get_lane_count(x)):
        for feature in range(0, len(x), TILE_ROWS):
            stream = load(x, feature, t, TILE_ROWS, 1)
            update = load(branch, feature, t, TILE_ROWS, 1)
            if dropout[0] > 0:
                mask = _compute_dropout_mask(x, dropout, site, feature, t)
                store(y, feature, t, fma(update, mask, stream))
            else:
                store(y, feature, t, stream + update)


@inline
def residual_backward(
    scratch: Matrix, dy: Matrix, token_count: int, dropout: Dropout, site: int
) -> Matrix:
    """dx = dy. Return dbranch = mask·dy: `dy` itself without dropout, or else `scratch`."""
    if dropout[0] == 0:
        return dy
    for t in range(0, token_count, get_lane_count(dy)):
        for feature in range(0, len(dy), TILE_ROWS):
            mask = _compute_dropout_mask(dy, dropout, site, feature, t)
            store(scratch, feature, t, load(dy, feature, t, TILE_ROWS, 1) * mask)
    return scratch
