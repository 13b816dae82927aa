"""Sequence packing: spans are laid end to end along a workspace's columns."""

from numbagpt.kernels.compiler.jit import kernel
from numbagpt.kernels.simd.memory import prefetch
from numbagpt.kernels.simd.tiles import full, store
from numbagpt.kernels.structs.activations import Workspace
from numbagpt.kernels.structs.args import SpanTable


@kernel
def pack_sequences(workspace: Workspace, spans: SpanTable, index: int, end: int) -> int:
    """Pack the spans from `index` to `end` that fit, and return the index of the next one."""
    tokens, targets, source = workspace.tokens, workspace.targets, spans.tokens
    positions, remaining = workspace.positions, workspace.remaining
    t, max_length, max_distance = 0, 0, len(workspace.kv_offsets) - 1
    while index < end and t + spans.lengths[index] <= workspace.capacity:
        start, length, token = spans.starts[index], spans.lengths[index], len(workspace.logits) - 1
        if spans.has_start_token:
            token = source[start - 1]
        for position in range(length):
            tokens[t], token = token, source[start + position]
            targets[t] = token
            following_count = length - 1 - position
            positions[0, t] = position if position < max_distance else max_distance
            remaining[0, t] = following_count if following_count < max_distance else max_distance
            t += 1
        max_length = length if length > max_length else max_length
        index += 1
    # Padding columns count as sequences of length 1, so that they attend only to themselves.
    store(positions, 0, t, full(positions, 0))
    store(remaining, 0, t, full(remaining, 0))
    workspace.token_count, workspace.max_length = t, max_length
    if index < len(spans.starts):  # shuffled spans are scattered in memory
        prefetch(source, spans.starts[index])
    return index
