"""Training steps on a network."""

import os
import time

import numpy as np

from numbagpt.arrays import Float64Array, Matrix, sum_in_order
from numbagpt.engine.config import ModelConfig, TrainingConfig
from numbagpt.engine.network import Network
from numbagpt.engine.optimizers import Optimizer
from numbagpt.engine.parameters import Parameters
from numbagpt.engine.rng import DROPOUT_STREAM, Generator
from numbagpt.engine.sharding import (
    MULTIPLY_ADDS_PER_CALL,
    estimate_sequence_count,
)
from numbagpt.engine.spans import Dataset
from numbagpt.engine.workspace import ExecutionMode, allocate_workspace, get_workspace_bytes
from numbagpt.kernels.structs.args import TASK_COUNTER_SIZE, TrainArgs
from numbagpt.system.thread_pool import get_available_cores, run_parallel

MAX_TRAINING_BYTES = 2 * 2**30
_MIN_PARAMETERS_FOR_THREADS = 2000
# Besides the shards' gradients: the weights, Adam's two moments, the best and the summed weights,
# and two copies of these five while a checkpoint is written.
_OTHER_PARAMETER_SET_COUNT = 15


def _get_shard_size(config: TrainingConfig) -> int:
    return -(-config.batch_size // config.shard_count)


def estimate_training_bytes(model: ModelConfig, config: TrainingConfig) -> tuple[int, int]:
    """Return the bytes that all threads share, and those that each thread adds."""
    set_count = config.shard_count + _OTHER_PARAMETER_SET_COUNT
    shared_bytes = set_count * model.parameter_count * np.dtype(model.dtype).itemsize
    return shared_bytes, get_workspace_bytes(model, ExecutionMode.TRAIN, _get_shard_size(config))


def limit_thread_count(model: ModelConfig, config: TrainingConfig, requested_count: int) -> int:
    """Return the number of threads that have a shard and fit `MAX_TRAINING_BYTES`; at least 1."""
    if model.parameter_count < _MIN_PARAMETERS_FOR_THREADS:
        return 1
    shared_bytes, thread_bytes = estimate_training_bytes(model, config)
    memory_limit = (MAX_TRAINING_BYTES - shared_bytes) // thread_bytes
    return max(1, min(requested_count, config.shard_count, memory_limit))


class Trainer:
    """It updates the network's weights in place. The result is the same for any `thread_count`."""

    def __init__(
        self, network: Network, config: TrainingConfig, dataset: Dataset, thread_count: int = 1
    ) -> None:
        self.network, self.config, self.dataset = network, config, dataset
        self.step, model, batch_size = 0, network.config, config.batch_size
        self._dropout_seed = int(Generator(config.seed, DROPOUT_STREAM).sample_bits(1)[0]) >> 1

        thread_count = min(thread_count, get_available_cores())
        self._workspaces = [
            allocate_workspace(
                model, ExecutionMode.TRAIN, _get_shard_size(config), config.max_length
            )
            for _ in range(limit_thread_count(model, config, thread_count))
        ]
        self.optimizer = Optimizer(network.parameters, config)
        self._gradients = list(map(self.optimizer.gradients.to_struct, range(config.shard_count)))
        self._weights = network.weights
        self._ablated_tensors: list[Matrix] = []
        if config.ablated_components:
            self._ablate_components()

        # The backward pass costs two forward passes, and Adam as much as about four sequences.
        multiply_adds = MULTIPLY_ADDS_PER_CALL * len(self._workspaces)
        mean_length = min(dataset.mean_length, model.context_length)
        sequence_count = estimate_sequence_count(model, multiply_adds, mean_length)
        self.steps_per_call = max(1, sequence_count // (3 * batch_size + 4))

    def _ablate_components(self) -> None:
        """Make the kernels read separate zero tensors instead of the ablated ones.

        The optimizer's updates to those then have no effect, and are reset after each call.
        """
        parameters, components = self.network.parameters, self.config.ablated_components
        names = [name for name, spec in parameters.specs.items() if spec.component in components]
        zeros = Parameters(self.network.config).get_fused_tensors()
        self._weights = parameters.to_struct(replacements={name: zeros[name] for name in names})
        self._ablated_tensors = [parameters.get_fused_tensors()[name] for name in names]
        self._zero_ablated_tensors()

    def _zero_ablated_tensors(self) -> None:
        for matrix in self._ablated_tensors:
            matrix[:] = 0

    def get_state_dicts(self) -> dict[str, dict[str, Matrix]]:
        """Return views of all mutable state except `step`: the weights and the moments."""
        return {"weights": self.network.get_state_dict()} | self.optimizer.get_state_dicts()

    def run_steps(self, step_count: int) -> Float64Array:
        """Train, and return each batch's mean cross-entropy before its update, in nats."""
        end_step, losses = self.step + step_count, [np.empty(0)]
        while self.step < end_step:
            losses.append(self._call_kernel(min(end_step - self.step, self.steps_per_call)))
        return np.concatenate(losses)

    def _call_kernel(self, step_count: int) -> Float64Array:
        config, batch_size = self.config, self.config.batch_size
        spans = self.dataset.get_spans(self.step * batch_size, step_count * batch_size)
        args = TrainArgs(
            self._weights,
            self._gradients,
            self.optimizer.struct,
            spans.to_struct(max(config.max_length, self.network.config.context_length)),
            batch_size,
            self.step,
            config.get_learning_rate(np.arange(self.step, self.step + step_count)),
            config.dropout,
            self._dropout_seed,
            losses=np.zeros((step_count, len(self._gradients))),
            task_counters=np.zeros(TASK_COUNTER_SIZE, np.int64),
        )

        def run_tasks(thread_index: int) -> None:
            while self.network.call_kernel("train", args, self._workspaces[thread_index]):
                # The thread that this one waits for may need its core.
                os.sched_yield() if hasattr(os, "sched_yield") else time.sleep(0)

        run_parallel(run_tasks, len(self._workspaces))
        self._zero_ablated_tensors()
        self.step += step_count
        return np.asarray(sum_in_order(args.losses, axis=1))
