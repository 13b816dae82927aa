"""Stochastic gradient descent without momentum, as a baseline for Adam."""

from numbagpt.kernels.compiler.jit import kernel
from numbagpt.kernels.simd.tiles import fma, get_lane_count, load, store
from numbagpt.kernels.structs.weights import ParameterRange


@kernel
def sgd_step(
    parameters: ParameterRange,
    learning_rate: float,
    weight_decay: float,
    part: int,
    part_count: int,
) -> None:
    """w = w - learning_rate·(g + weight_decay·w), for one of `part_count` equal parts."""
    weights, gradients = parameters.weights, parameters.gradients
    lane_count = get_lane_count(weights)
    vector_count = weights.shape[1] // lane_count
    for vector in range(vector_count * part // part_count, vector_count * (part + 1) // part_count):
        i = vector * lane_count
        w = load(weights, 0, i)
        g = w * weight_decay
        for shard in range(len(gradients)):
            g += load(gradients, shard, i)
        store(weights, 0, i, fma(g, -learning_rate, w))
