"""Sampling sequences from the network, with continuous batching.

Each lane decodes one sample, one token per step, and starts the next sample as soon as that ends.
"""

from numbagpt.arrays import Matrix
from numbagpt.kernels.compiler.jit import inline, kernel
from numbagpt.kernels.decoding.constraints import sample_guided_token, validate_samples
from numbagpt.kernels.decoding.kv_cache import append_kv_cache, get_slot_width, load_kv_entries
from numbagpt.kernels.decoding.multinomial import apply_top_k_top_p, compute_cdf, search_cdf
from numbagpt.kernels.decoding.prefix_cache import ROOT, get_child, insert_prefix, plan_restore
from numbagpt.kernels.gpt.network import NO_DROPOUT, forward
from numbagpt.kernels.runtime.pcg import sample_uniform
from numbagpt.kernels.structs.activations import Workspace
from numbagpt.kernels.structs.sampling import SampleArgs

NONE = -1  # for a lane's sample index or node, or a token after the end


@kernel
def sample(args: SampleArgs, workspace: Workspace) -> int:
    sample_indices, nodes = args.lane_sample_indices, args.lane_nodes
    tokens, positions = workspace.tokens, workspace.positions
    sample_count, slot_width = len(args.status_codes), get_slot_width(workspace)
    workspace.token_count = slot_width if slot_width < sample_count else sample_count
    next_index = slot = 0
    append_kv_cache(workspace, slot)
    while True:
        is_active, move_end = False, 0
        for t in range(workspace.token_count):
            while sample_indices[t] == NONE and next_index < sample_count:
                move_end = _start_sample(args, workspace, move_end, t, next_index)
                next_index += 1
            is_active |= bool(sample_indices[t] != NONE)
        if not is_active:
            validate_samples(args)
            return 0

        load_kv_entries(workspace, move_end, args.prefix_cache.values, len(workspace.logits))
        forward(workspace, args.weights, args.temperature, NO_DROPOUT)
        apply_top_k_top_p(workspace.probabilities, workspace.token_count, args.top_k, args.top_p)
        if len(args.guidance) == 0:  # guidance needs small probabilities that a CDF would lose
            compute_cdf(workspace.probabilities, workspace.token_count)
        slot = (slot + 1) % len(workspace.kv_offsets)
        append_kv_cache(workspace, slot)

        for t in range(workspace.token_count):
            if sample_indices[t] == NONE:
                continue
            # A sample inserts only one node, so the cache fills with the frequent prefixes.
            if nodes[t] != NONE:
                insert_prefix(args.prefix_cache, workspace, t, nodes[t])
                nodes[t] = NONE
            position = int(positions[0, t]) + 1
            token = _sample_token(args, sample_indices[t], position, workspace.probabilities, t)
            if token == NONE:
                sample_indices[t], token, position = NONE, 0, 0
            tokens[t], positions[0, t] = token, position


@inline
def _start_sample(args: SampleArgs, workspace: Workspace, move_end: int, t: int, index: int) -> int:
    """Sample from the prefix cache while it hits. At the first miss, continue in lane t.

    Return the new `move_end`: see `plan_restore`.
    """
    cache, node, token, position = args.prefix_cache, ROOT, len(workspace.logits) - 1, 0
    while get_child(cache, workspace, node, token) != ROOT:
        node, position = get_child(cache, workspace, node, token), position + 1
        token = _sample_token(args, index, position, cache.values.T, node)
        if token == NONE:
            return move_end
    args.lane_sample_indices[t], args.lane_nodes[t] = index, node
    workspace.tokens[t], workspace.positions[0, t] = token, position
    return plan_restore(workspace, move_end, t, cache, node)


@inline
def _sample_token(args: SampleArgs, index: int, position: int, cdf: Matrix, column: int) -> int:
    """Record sample `index`'s token at `position`. Return it, or NONE if the sample ends."""
    prefix, vocab_size = args.prefix, len(args.weights.head)
    if position <= len(prefix):
        token = int(prefix[position - 1])
    elif len(args.guidance) == 0:
        token = search_cdf(cdf, column, vocab_size, sample_uniform(args.generators, index))
    else:
        token = sample_guided_token(args, index, position, cdf, column)
    args.samples[index * args.max_length + position - 1] = token
    return NONE if token == vocab_size - 1 or position == args.max_length else token
