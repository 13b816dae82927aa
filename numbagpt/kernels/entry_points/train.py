"""The training loop: forward pass, loss, backward pass, optimizer step.

Any number of threads may run it at once. Each shard of a batch has its own gradient, and the
optimizer sums those in order, so the result does not depend on which thread claimed which task.
"""

from numbagpt.kernels.compiler.jit import kernel
from numbagpt.kernels.gpt.loss import cross_entropy_forward
from numbagpt.kernels.gpt.network import backward, forward
from numbagpt.kernels.optim.step import optimizer_step
from numbagpt.kernels.runtime.packing import pack_sequences
from numbagpt.kernels.runtime.scheduler import claim_task, count_claimed_tasks, finish_task
from numbagpt.kernels.runtime.sharding import compute_dropout_key, get_shard_range
from numbagpt.kernels.structs.activations import ACCUMULATE, OVERWRITE, Workspace
from numbagpt.kernels.structs.args import TrainArgs


@kernel
def train(args: TrainArgs, workspace: Workspace) -> int:
    """Return the number of unclaimed tasks: nonzero only if a wait exceeded `MAX_SPIN_COUNT`."""
    (step_count, shard_count), counters = args.losses.shape, args.task_counters
    for step in range(step_count):
        for shard in range(shard_count):
            if claim_task(counters, 2 * step, shard, shard_count):
                index, end, token_count = get_shard_range(args, step, shard)
                loss, workspace.gradient_mode = 0.0, OVERWRITE
                # Gradient accumulation over micro-batches. An empty shard still writes zeros.
                while index < end or workspace.gradient_mode == OVERWRITE:
                    dropout = args.dropout, compute_dropout_key(args, index)
                    index = pack_sequences(workspace, args.spans, index, end)
                    forward(workspace, args.weights, 1.0, dropout)
                    loss += cross_entropy_forward(workspace, 0, workspace.token_count)
                    dweights = args.gradients[shard]
                    backward(dweights, workspace, args.weights, 1 / token_count, dropout)
                    workspace.gradient_mode = ACCUMULATE
                args.losses[step, shard] = loss / token_count
                finish_task(counters)

        for part in range(shard_count):
            if claim_task(counters, 2 * step + 1, part, shard_count):
                global_step, learning_rate = args.first_step + step, args.learning_rates[step]
                optimizer_step(args.optimizer, global_step, learning_rate, part, shard_count)
                finish_task(counters)
    return int(2 * step_count * shard_count - count_claimed_tasks(counters))
