"""AdamW (Kingma and Ba 2015; Loshchilov and Hutter 2019), in one pass over all parameters.

    m = β₁·m + g            m̂ = m·(1 - β₁) / (1 - β₁ᵗ)
    v = β₂·v + g²           v̂ = v·(1 - β₂) / (1 - β₂ᵗ)
    w = w - learning_rate·(m̂ / (√v̂ + ε) + weight_decay·w)

The paper has the factors (1 - β) in m and v. Here they are folded into the bias corrections.
"""

from numbagpt.arrays import Matrix
from numbagpt.kernels.compiler.jit import inline, kernel
from numbagpt.kernels.simd.math import power
from numbagpt.kernels.simd.pipelined_sqrt import UNROLL, add_quotient, make_pipelined_loop
from numbagpt.kernels.simd.tiles import Tile, fma, is_float32, load, sqrt, store
from numbagpt.kernels.structs.weights import ADAM_BETA1, ADAM_BETA2, ADAM_EPSILON, ParameterRange

State = tuple[Matrix, Matrix, Matrix, Matrix]  # weights, exp_avg, exp_avg_sq, gradients
Constants = tuple[float, float, float]  # decay_factor, step_size, epsilon


@inline
def _update_moments(state: State, i: int) -> Tile:
    """m = β₁·m + g, and v = β₂·v + g². Return v."""
    _, exp_avg, exp_avg_sq, gradients = state
    # A dead unit's moments would decay into subnormal numbers, which are many times slower.
    m_floor, v_floor = (1e-22, 1e-26) if is_float32(exp_avg) else (1e-100, 2e-38)
    g = load(gradients, 0, i, 1, UNROLL)
    for shard in range(1, len(gradients)):
        g += load(gradients, shard, i, 1, UNROLL)
    m = fma(load(exp_avg, 0, i, 1, UNROLL), ADAM_BETA1, g + m_floor)
    v = fma(load(exp_avg_sq, 0, i, 1, UNROLL), ADAM_BETA2, fma(g, g, v_floor))
    store(exp_avg, 0, i, m)
    store(exp_avg_sq, 0, i, v)
    return v


@inline
def _update_weights(state: State, i: int, root: Tile, constants: Constants) -> None:
    """w = decay_factor·w + step_size·m / (√v + ε)."""
    (weights, exp_avg, exp_avg_sq, _), (decay_factor, step_size, epsilon) = state, constants
    w, m = load(weights, 0, i, 1, UNROLL), load(exp_avg, 0, i, 1, UNROLL)
    v = load(exp_avg_sq, 0, i, 1, UNROLL)
    store(weights, 0, i, add_quotient(w * decay_factor, step_size, m, v, root, epsilon))


_update_parameters = make_pipelined_loop(_update_moments, _update_weights)


@kernel
def adamw_step(
    parameters: ParameterRange,
    step: int,
    learning_rate: float,
    weight_decay: float,
    part: int,
    part_count: int,
) -> None:
    """Update one of `part_count` equal parts of `parameters`."""
    correction = sqrt((1 - power(ADAM_BETA2, step + 1)) / (1 - ADAM_BETA2))  # √v / √v̂
    step_size = -learning_rate * correction * (1 - ADAM_BETA1) / (1 - power(ADAM_BETA1, step + 1))
    decay_factor = 1 - learning_rate * weight_decay
    state = parameters.weights, parameters.exp_avg, parameters.exp_avg_sq, parameters.gradients
    constants = decay_factor, step_size, ADAM_EPSILON * correction
    _update_parameters(state, constants, part, part_count)
