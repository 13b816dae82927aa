"""The arguments of the entry points `train`, `score` and `fill_random`."""

from dataclasses import field

import numpy as np

from numbagpt.arrays import Float64Array, Float64Matrix, Int32Array, Int64Array, UInt64Array
from numbagpt.kernels.structs.base import Struct
from numbagpt.kernels.structs.weights import OptimizerState, Weights

NO_INDICES = np.empty(0, np.int64)
# Indices in `TrainArgs.task_counters`. Each has its own cache line, to avoid false sharing.
CLAIMED, FINISHED, TASK_COUNTER_SIZE = 16, 32, 48


class SpanTable(Struct):
    """Sequence i has the targets `tokens[starts[i] : starts[i] + lengths[i]]`.

    Its inputs are BOS, which is token V - 1, and then all targets but the last.
    """

    tokens: Int32Array
    starts: Int64Array
    lengths: Int64Array  # each from 1 to the workspace's capacity; above C only with ALiBi
    has_start_token: int  # if nonzero, the first input is `tokens[starts[i] - 1]` instead of BOS


class TrainArgs(Struct):
    """Consecutive training steps, which any number of threads execute together."""

    weights: Weights
    gradients: list[Weights]  # one for each shard of a batch
    optimizer: OptimizerState
    spans: SpanTable  # `batch_size` sequences for each step
    batch_size: int
    first_step: int
    learning_rates: Float64Array  # (steps)
    dropout: float
    dropout_seed: int
    losses: Float64Matrix  # output, (steps, shards): each shard's term of the mean loss
    task_counters: Int64Array  # initially 0: see `runtime/scheduler.py`


class ScoreArgs(Struct):
    weights: Weights
    spans: SpanTable
    scores: Float64Array  # output, initially 0: the log-probability of each sequence
    temperature: float = 1.0
    # Output, (sequences, V) or empty: the distribution at each sequence's last position.
    last_probabilities: Float64Matrix = field(default_factory=lambda: np.empty((0, 0)))
    # For each sequence, or empty: the number of leading targets to leave out of its score.
    skipped_lengths: Int64Array = field(default_factory=lambda: NO_INDICES)
    # For `prefix_scoring.py`, or empty: the number of input tokens, BOS included, that each
    # sequence shares with its predecessor.
    shared_lengths: Int64Array = field(default_factory=lambda: NO_INDICES)
    # Its scratch: each lane's current sequence index, and the end of the lane's index range.
    lane_indices: Int64Array = field(default_factory=lambda: NO_INDICES)
    lane_ends: Int64Array = field(default_factory=lambda: NO_INDICES)


class RandomFillArgs(Struct):
    """Two arrays to fill and one to shuffle, in this order. Any of them may be empty."""

    generator: UInt64Array  # (2): the PCG state
    bits: UInt64Array
    normals: Float64Array
    permutation: Int64Array
