"""The arguments of the entry point `sample`."""

from numbagpt.arrays import Float64Array, Int32Array, Int64Array, Matrix, UInt64Array
from numbagpt.kernels.structs.base import Struct
from numbagpt.kernels.structs.weights import Weights

# A sample's status code. Constraint i rejects with FIRST_CONSTRAINT + i.
ACCEPTED, EMPTY_OR_TRUNCATED, FIRST_CONSTRAINT = 0, 1, 2


class PrefixCache(Struct):
    """The trie of `decoding/prefix_cache.py`, valid for one network, temperature, top-k and top-p.

    With guidance, it holds the probabilities instead of their cumulative sums.
    """

    values: Matrix  # (nodes, V + rows of the KV cache): the CDF, then one column of the cache
    children: Int32Array  # (nodes · V)
    parents: Int32Array  # (nodes)
    node_count: int = 1  # in use; the kernel updates it


class DfaTable(Struct):
    """A DFA over the tokens that follow the prefix."""

    classes: Int32Array  # (V - 1), or (V) for guidance: each token's column in `transitions`
    transitions: Int32Array  # (states · class_count): the next state
    accepting: Int32Array  # (states): nonzero where a sample may end
    class_count: int
    start: int


class GuidanceTable(Struct):
    """Importance sampling towards sequences that a DFA accepts."""

    dfa: DfaTable
    # (max_length · states · class_count): the probability of acceptance after each transition.
    lookahead: Float64Array


class SampleArgs(Struct):
    weights: Weights
    prefix_cache: PrefixCache
    prefix: Int32Array
    temperature: float
    top_k: int
    top_p: float
    max_length: int  # in tokens, including the prefix and the closing BOS
    constraints: list[DfaTable]
    guidance: list[GuidanceTable]  # one or none
    # Russian roulette applies where importance weight · lookahead falls below this.
    roulette_threshold: float
    generators: UInt64Array  # input and output, (samples · 2): one PCG state for each sample
    samples: Int32Array  # output, initially BOS, (samples · max_length): token ids
    status_codes: Int32Array  # output, (samples)
    # Output, initially 1, (samples): P(sample) / P(sample | guidance), or 0 if it was abandoned.
    importance_weights: Float64Array
    dfa_states: Int32Array  # scratch, initially the start state, (samples): for guidance
    lane_sample_indices: Int64Array  # scratch, initially -1: the sample that each lane decodes
    lane_nodes: Int64Array  # scratch: the prefix cache's node from which each lane continues
