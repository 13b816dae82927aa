"""One optimizer step, divided into parts that threads can take independently."""

from numbagpt.kernels.compiler.jit import kernel
from numbagpt.kernels.optim.adamw import adamw_step
from numbagpt.kernels.optim.muon import muon_step
from numbagpt.kernels.optim.sgd import sgd_step
from numbagpt.kernels.structs.weights import SGD, OptimizerState


@kernel
def optimizer_step(
    optimizer: OptimizerState, step: int, learning_rate: float, part: int, part_count: int
) -> None:
    weight_decay, matrices = optimizer.weight_decay, optimizer.muon_matrices
    for i in range(len(matrices)):
        # The matrices descend in size, so dealing them back and forth balances the parts.
        if i % (2 * part_count) == part or i % (2 * part_count) == 2 * part_count - 1 - part:
            muon_step(matrices[i], optimizer.muon_scratch[part], learning_rate, weight_decay)
    for i in range(len(optimizer.ranges)):
        state, rate = optimizer.ranges[i], learning_rate * optimizer.range_rate_factor
        if optimizer.algorithm == SGD:
            sgd_step(state, rate, weight_decay, part, part_count)
        else:
            adamw_step(state, step, rate, weight_decay, part, part_count)
