"""Scoring sorted sequences with one forward pass for each distinct prefix.

Each lane decodes a range of the sequences, and crops its KV cache to the prefix that the next one
shares. The scores equal those of `score.py` bit for bit.
"""

from numbagpt.kernels.compiler.jit import inline, kernel
from numbagpt.kernels.decoding.kv_cache import (
    append_kv_cache,
    crop_kv_cache,
    get_slot_width,
    plan_crop,
)
from numbagpt.kernels.gpt.loss import compute_token_nll
from numbagpt.kernels.gpt.network import NO_DROPOUT, forward
from numbagpt.kernels.structs.activations import Workspace
from numbagpt.kernels.structs.args import ScoreArgs


@kernel
def score_sorted_sequences(args: ScoreArgs, workspace: Workspace) -> None:
    workspace.token_count, slot = get_slot_width(workspace), 0
    _partition_sequences(args, workspace)
    append_kv_cache(workspace, slot)
    is_active = True
    while is_active:
        forward(workspace, args.weights, 1.0, NO_DROPOUT)
        slot = (slot + 1) % len(workspace.kv_offsets)
        append_kv_cache(workspace, slot)
        is_active, move_end = False, 0
        for t in range(workspace.token_count):
            if args.lane_indices[t] < args.lane_ends[t]:
                _accumulate_scores(args, workspace, t)
                position = _advance_lane(args, workspace, t)
                move_end = plan_crop(workspace, move_end, slot, t, position)
                workspace.positions[0, t] = position
                is_active |= position > 0
        crop_kv_cache(workspace, move_end)


@inline
def _get_target(args: ScoreArgs, index: int, position: int) -> int:
    return int(args.spans.tokens[args.spans.starts[index] + position])


@inline
def _partition_sequences(args: ScoreArgs, workspace: Workspace) -> None:
    """Assign each lane a range of sequences with about the same number of unshared tokens."""
    lengths, lane_count = args.spans.lengths, workspace.token_count
    total = index = assigned = 0
    for i in range(len(lengths)):
        total += lengths[i] - args.shared_lengths[i]
    for t in range(lane_count):
        args.lane_indices[t] = index
        while index < len(lengths) and assigned * lane_count <= total * (t + 1):
            assigned += lengths[index] - args.shared_lengths[index]
            index += 1
        args.lane_ends[t] = index
        workspace.tokens[t], workspace.positions[0, t] = len(workspace.logits) - 1, 0


@inline
def _accumulate_scores(args: ScoreArgs, workspace: Workspace, t: int) -> None:
    """Add this position's log-probability to each sequence that has lane t's current prefix."""
    first, end, position = args.lane_indices[t], args.lane_ends[t], int(workspace.positions[0, t])
    index = first
    while index == first or (index < end and args.shared_lengths[index] > position):
        args.scores[index] -= compute_token_nll(workspace, t, _get_target(args, index, position))
        index += 1


@inline
def _advance_lane(args: ScoreArgs, workspace: Workspace, t: int) -> int:
    """Load the next input of lane t's sequence, or else a later sequence's first unshared input.

    Return its position, or 0 at the end of the lane's range.
    """
    index, position = args.lane_indices[t], int(workspace.positions[0, t]) + 1
    while position >= args.spans.lengths[index]:
        index = args.lane_indices[t] = index + 1
        if index == args.lane_ends[t]:
            return 0
        position = args.shared_lengths[index]
    workspace.tokens[t] = _get_target(args, index, position - 1)
    return position
