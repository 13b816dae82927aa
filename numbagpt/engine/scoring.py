"""The forward pass on token spans: log-probabilities, next-token distributions, hidden states.

Spans longer than the config's `max_sequence_length` are truncated.
"""

import math

import numpy as np

from numbagpt.arrays import Float64Array, Float64Matrix, Int32Array, Int64Array
from numbagpt.engine.kv_cache import SLOT_WIDTH
from numbagpt.engine.network import Network
from numbagpt.engine.sharding import (
    MULTIPLY_ADDS_PER_CALL,
    TYPICAL_SEQUENCE_LENGTH,
    estimate_sequence_count,
    partition_sequences,
)
from numbagpt.engine.spans import TokenSpans
from numbagpt.engine.workspace import ExecutionMode, allocate_workspace
from numbagpt.kernels.structs.activations import Workspace
from numbagpt.kernels.structs.args import NO_INDICES, ScoreArgs
from numbagpt.system.thread_pool import run_parallel

_SEQUENCES_PER_PASS = 12
_MAX_SEQUENCES_TO_SORT = 2**16  # at once, which bounds the memory
_MIN_SEQUENCES_TO_SORT = 2000
_WINDOW_STRIDE_FACTOR = 5  # times the overlap, which so adds a fifth to the arithmetic
_MIN_SHARED_FRACTION = 0.35  # of the tokens; below it, decoding token by token is slower


def score_spans(network: Network, spans: TokenSpans, thread_count: int = 1) -> Float64Array:
    """Return each span's log-probability in nats. Common prefixes are computed only once."""
    if network.config.has_alibi:
        return _score_in_windows(network, spans, thread_count)
    scores = np.empty(spans.sequence_count)
    for first in range(0, spans.sequence_count, _MAX_SEQUENCES_TO_SORT):
        rows = slice(first, first + _MAX_SEQUENCES_TO_SORT)
        chunk = spans.select(rows).truncate(network.config.context_length)
        order: Int64Array | slice = slice(None)
        shared_lengths = NO_INDICES
        if chunk.sequence_count >= _MIN_SEQUENCES_TO_SORT:
            sorted_order, lengths = _sort_by_prefix(chunk, network.config.vocab_size)
            if lengths.sum() >= _MIN_SHARED_FRACTION * chunk.lengths.sum():
                order, shared_lengths = sorted_order, lengths
        scores[rows][order] = _score_in_order(
            network, chunk.select(order), shared_lengths, thread_count
        )
    return scores


def compute_mean_loss(scores: Float64Array, token_count: int) -> float:
    """Return the cross-entropy in nats per token, from an exact sum of log-probabilities."""
    return -math.fsum(scores.tolist()) / token_count


def compute_loss(network: Network, spans: TokenSpans, thread_count: int = 1) -> float:
    """Return the cross-entropy on `spans` in nats per token."""
    token_count = spans.count_tokens(network.config.max_sequence_length)
    return compute_mean_loss(score_spans(network, spans, thread_count), token_count)


def _score_in_windows(network: Network, spans: TokenSpans, thread_count: int) -> Float64Array:
    """Return the scores of spans of any length, at a constant cost per token.

    Each is divided into windows. A window starts with unscored tokens that cover the receptive
    field, so the result is that of one forward pass over the whole span.
    """
    overlap = network.config.receptive_field + 1
    stride = _WINDOW_STRIDE_FACTOR * overlap
    window_counts = -(-spans.lengths // stride)
    span_indices = np.repeat(np.arange(spans.sequence_count), window_counts)
    first_windows = window_counts.cumsum() - window_counts
    offsets = (np.arange(len(span_indices)) - first_windows[span_indices]) * stride
    skipped_lengths = np.minimum(offsets, overlap)
    windows = TokenSpans(
        spans.tokens,
        spans.starts[span_indices] + offsets - skipped_lengths,
        np.minimum(spans.lengths[span_indices] - offsets, stride) + skipped_lengths,
    )
    scores = _score_in_order(network, windows, NO_INDICES, thread_count, skipped_lengths)
    return np.bincount(span_indices, scores, spans.sequence_count).astype(float)


def _sort_by_prefix(spans: TokenSpans, vocab_size: int) -> tuple[Int64Array, Int64Array]:
    """Return the lexicographic order, and the inputs that each span shares with its predecessor.

    Only as many tokens are compared as fit into one 64-bit sort key.
    """
    bit_count, keys = vocab_size.bit_length(), np.zeros(spans.sequence_count, np.int64)
    digit_count = min(63 // bit_count, int(spans.lengths.max()))
    last_positions = spans.lengths - 1
    for position in range(digit_count):  # after its end, a span repeats its last target
        keys = keys << bit_count | spans.tokens[spans.starts + np.minimum(position, last_positions)]
    order = np.argsort(keys)
    keys = keys[order]
    differences = np.append(2**63 - 1, keys[1:] ^ keys[:-1])
    digit_values = 1 << bit_count * np.arange(digit_count)
    unequal_digit_counts = np.searchsorted(digit_values, differences, "right")
    lengths = spans.lengths[order]
    shared_lengths = np.minimum(1 + digit_count - unequal_digit_counts, lengths)
    shared_lengths[1:] = np.minimum(shared_lengths[1:], lengths[:-1])
    return order, shared_lengths


def _score_in_order(
    network: Network,
    spans: TokenSpans,
    shared_lengths: Int64Array,
    thread_count: int,
    skipped_lengths: Int64Array = NO_INDICES,
) -> Float64Array:
    config, sequence_count = network.config, spans.sequence_count
    scores, workspaces = np.zeros(sequence_count), dict[int, Workspace]()
    mode = ExecutionMode.DECODE if len(shared_lengths) else ExecutionMode.SCORE
    mean_length = max(int(spans.lengths.sum() - shared_lengths.sum()) / (sequence_count or 1), 1)
    call_size = estimate_sequence_count(config, MULTIPLY_ADDS_PER_CALL, mean_length)
    if len(shared_lengths):  # each lane restarts at BOS in each call, which must be amortized
        call_size = max(call_size, 40 * SLOT_WIDTH)
    max_length = int(spans.lengths.max(initial=0))
    round_count = -(-sequence_count // (call_size * thread_count))
    pending = partition_sequences(
        config,
        sequence_count,
        round_count * thread_count,
        max(mean_length, TYPICAL_SEQUENCE_LENGTH),
    )

    def score_partition(index: int) -> None:
        if index not in workspaces:
            pass_size = min(sequence_count, _SEQUENCES_PER_PASS)
            workspaces[index] = allocate_workspace(config, mode, pass_size, max_length)
        rows, (lane_indices, lane_ends) = pending[index], np.zeros((2, SLOT_WIDTH), np.int64)
        args = ScoreArgs(
            network.weights,
            spans.select(rows).to_struct(max_length),
            scores[rows],
            skipped_lengths=skipped_lengths[rows],
            shared_lengths=shared_lengths[rows],
            lane_indices=lane_indices,
            lane_ends=lane_ends,
        )
        network.call_kernel("score", args, workspaces[index])

    while pending:  # in rounds, so that Python can handle Ctrl-C
        run_parallel(score_partition, min(thread_count, len(pending)))
        del pending[:thread_count]
    return scores


def run_forward(
    network: Network, spans: TokenSpans, workspace: Workspace, temperature: float = 1
) -> Float64Matrix:
    """Return `compute_next_token_probabilities`, and leave the last pass in `workspace`."""
    config, sequence_count = network.config, spans.sequence_count
    probabilities = np.empty((sequence_count, config.vocab_size))
    span_table, scores = spans.to_struct(config.max_sequence_length), np.zeros(sequence_count)
    args = ScoreArgs(network.weights, span_table, scores, temperature, probabilities)
    network.call_kernel("score", args, workspace)
    return probabilities


def compute_next_token_probabilities(
    network: Network, spans: TokenSpans, temperature: float = 1
) -> Float64Matrix:
    """Return the distribution of each span's last target, of shape (sequence_count, vocab_size).

    The value of that target has no effect, so a prefix is passed with any token appended.
    """
    config, pass_size = network.config, min(spans.sequence_count, _SEQUENCES_PER_PASS)
    max_length = min(int(spans.lengths.max(initial=0)), config.max_sequence_length)
    workspace = allocate_workspace(config, ExecutionMode.SCORE, pass_size, max_length)
    return run_forward(network, spans, workspace, temperature)


def compute_last_hidden_states(
    network: Network, spans: TokenSpans
) -> tuple[Float64Matrix, Int32Array]:
    """Return the input of `head`, of shape (token_count, width), and each token's target."""
    config, hidden_states, targets = network.config, [], []
    workspace = allocate_workspace(config, ExecutionMode.SCORE, _SEQUENCES_PER_PASS)
    pass_size = workspace.capacity // config.context_length  # these always fit one pass
    for first in range(0, spans.sequence_count, pass_size):
        batch = spans.select(slice(first, first + pass_size))
        run_forward(network, batch, workspace)
        token_count = batch.count_tokens(config.context_length)
        targets.append(workspace.targets[:token_count].copy())
        hidden_states.append(workspace.layers[-1].output[:, :token_count].T.astype(float))
    return np.vstack(hidden_states), np.concatenate(targets)
