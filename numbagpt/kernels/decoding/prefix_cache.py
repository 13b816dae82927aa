"""A trie of sampled prefixes, with each one's next-token CDF and KV cache entry.

Samples often share a prefix. A cache hit skips its forward passes, and gives identical results.
"""

from numbagpt.kernels.compiler.jit import inline, kernel
from numbagpt.kernels.decoding.kv_cache import save_kv_entry
from numbagpt.kernels.structs.activations import Workspace
from numbagpt.kernels.structs.sampling import PrefixCache

ROOT = 0  # the node before BOS. It is no node's child, so it also marks a missing child.


@inline
def get_child(cache: PrefixCache, workspace: Workspace, node: int, token: int) -> int:
    return int(cache.children[node * len(workspace.logits) + token])


@kernel
def insert_prefix(cache: PrefixCache, workspace: Workspace, t: int, parent: int) -> None:
    """Insert lane t's token as a child of `parent`, unless it exists or the cache is full."""
    values, cdf = cache.values, workspace.probabilities
    token, node = workspace.tokens[t], cache.node_count
    if node == len(values) or get_child(cache, workspace, parent, token) != ROOT:
        return
    cache.children[parent * len(cdf) + token], cache.parents[node] = node, parent
    cache.node_count = node + 1
    for row in range(len(cdf)):
        values[node, row] = cdf[row, t]
    save_kv_entry(values, node, len(cdf), workspace, t)


@inline
def plan_restore(workspace: Workspace, move_end: int, t: int, cache: PrefixCache, node: int) -> int:
    """Append the moves that fill lane t's KV cache with the prefix that ends at `node`.

    A move is a target column and a source node. Return the new end index in `kv_cache.moves`.
    """
    moves, distance = workspace.kv_cache.moves, 1
    while node != ROOT:
        moves[move_end], moves[move_end + 1] = t + workspace.kv_offsets[distance], node
        node, distance, move_end = cache.parents[node], distance + 1, move_end + 2
    return move_end
