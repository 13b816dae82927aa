"""Division by a square root, which would otherwise take most of Adam's time."""

from collections.abc import Callable
from typing import Any

from numbagpt.kernels.compiler.jit import inline
from numbagpt.kernels.simd.tiles import Tile, approximate_sqrt, fma, full, get_lane_count

UNROLL = 2  # registers per iteration


def make_pipelined_loop(
    produce: Callable[..., Tile], consume: Callable[..., None]
) -> Callable[..., None]:
    """Return a kernel that iterates over one part of the columns of `state`, a tuple of matrices.

    For each `UNROLL` registers it calls `x = produce(state, i)`, and later `consume(state, i, root,
    constants)` with an approximate root of x. Two iterations between them hide the root's latency.
    """

    @inline
    def run_loop(state: Any, constants: Any, part: int, part_count: int) -> None:
        stride = UNROLL * get_lane_count(state[0])
        iteration_count = state[0].shape[1] // stride
        start = iteration_count * part // part_count * stride
        end = iteration_count * (part + 1) // part_count * stride
        root = next_root = full(state[0], 0, 1, UNROLL)
        for i in range(start, end + 2 * stride, stride):
            if i - 2 * stride >= start:
                consume(state, i - 2 * stride, root, constants)
            root = next_root
            if i < end:
                next_root = approximate_sqrt(produce(state, i))

    return run_loop


@inline
def add_quotient(base: Tile, scale: float, m: Tile, v: Tile, r: Tile, epsilon: float) -> Tile:
    """Return base + scale·m / (√v + ε), given an approximate root r of v.

    The Newton step √v = (r² + v) / 2r doubles the precision of r, and shares its division with the
    quotient: m / (√v + ε) = 2·m·r / (r·(r + 2ε) + v).
    """
    return fma(m * r / fma(r, r + 2 * epsilon, v), 2 * scale, base)
