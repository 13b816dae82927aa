"""Sampling token sequences from a network, optionally constrained and guided by DFAs."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from numbagpt.arrays import Float64Array, Int32Array, UInt64Array
from numbagpt.engine import kv_cache
from numbagpt.engine.config import ModelConfig
from numbagpt.engine.memory import MAX_LANE_COUNT
from numbagpt.engine.network import Network
from numbagpt.engine.sharding import partition_sequences
from numbagpt.engine.workspace import ExecutionMode, allocate_workspace
from numbagpt.kernels.structs import sampling
from numbagpt.kernels.structs.activations import Workspace
from numbagpt.kernels.structs.sampling import DfaTable, GuidanceTable, PrefixCache, SampleArgs
from numbagpt.system.thread_pool import run_parallel

_MAX_PREFIX_CACHE_VALUES = 2**22
_MAX_PREFIX_CACHE_NODES = 2**15


class SampleStatus(IntEnum):
    ACCEPTED = sampling.ACCEPTED
    EMPTY_OR_TRUNCATED = sampling.EMPTY_OR_TRUNCATED
    FIRST_CONSTRAINT = sampling.FIRST_CONSTRAINT  # constraint i rejects with this plus i


class Constraint(Protocol):
    """A DFA over the tokens that follow the prefix."""

    @property
    def classes(self) -> Int32Array:
        """Each token's column in `transitions`."""

    @property
    def transitions(self) -> Int32Array:
        """The next state, of shape (state_count, class_count)."""

    @property
    def accepting(self) -> NDArray[np.bool_]: ...

    @property
    def start(self) -> int: ...


class Guidance(NamedTuple):
    dfa: Constraint  # with a class for BOS too
    # (max_length, state_count, class_count): the probability of acceptance after each transition.
    lookahead: Float64Array


class Samples(NamedTuple):
    tokens: Int32Array  # (sample_count, max_length), with the prefix, and padded with BOS
    status_codes: Int32Array  # see `SampleStatus`
    importance_weights: Float64Array  # P(sample) / P(sample | guidance); 0 if it was abandoned


class Sampler:
    """It samples continuations of `prefix`, which must be shorter than the context length.

    A sample ends with BOS, or is truncated at `max_length` tokens; by default, the context length.
    """

    def __init__(
        self,
        network: Network,
        temperature: float,
        prefix: Sequence[int] | Int32Array = (),
        top_k: int | None = None,
        top_p: float | None = None,
        max_length: int | None = None,
        guidance: Guidance | None = None,
    ) -> None:
        self._network, config = network, network.config
        self._prefix, self._temperature = np.array(prefix, np.int32), temperature
        self._top_k, self._top_p = resolve_top_k_top_p(config, top_k, top_p)
        max_length = min(max_length or config.context_length, config.context_length)
        self.max_length = max(max_length, len(prefix) + 1)
        self._guidance = (
            [GuidanceTable(_create_dfa_table(guidance.dfa), guidance.lookahead.ravel())]
            if guidance
            else []
        )
        self._buffers_by_thread: dict[int, tuple[Workspace, PrefixCache]] = {}

    def sample(
        self,
        generator_states: UInt64Array,
        thread_count: int = 1,
        constraints: Sequence[Constraint] = (),
        roulette_threshold: float = 0,
    ) -> Samples:
        """Return one sample for each pair of `generator_states`, which advance in place.

        `constraints` only set the status codes. The result is the same for any `thread_count`.
        """
        config, state_pairs = self._network.config, generator_states.reshape(-1, 2)
        sample_count = len(state_pairs)
        partitions = partition_sequences(config, sample_count, thread_count)
        tokens = np.full((sample_count, self.max_length), config.bos_token_id, np.int32)
        samples = Samples(tokens, np.empty(sample_count, np.int32), np.ones(sample_count))
        start_state = self._guidance[0].dfa.start if self._guidance else 0
        dfa_states = np.full(sample_count, start_state, np.int32)
        dfa_tables = list(map(_create_dfa_table, constraints))

        def sample_partition(index: int) -> None:
            if index not in self._buffers_by_thread:
                workspace = allocate_workspace(config, ExecutionMode.DECODE)
                self._buffers_by_thread[index] = workspace, _allocate_prefix_cache(config)
            (workspace, prefix_cache), rows = self._buffers_by_thread[index], partitions[index]
            args = SampleArgs(
                self._network.weights,
                prefix_cache,
                self._prefix,
                self._temperature,
                self._top_k,
                self._top_p,
                self.max_length,
                dfa_tables,
                self._guidance,
                roulette_threshold,
                generators=state_pairs[rows].ravel(),
                samples=tokens[rows].ravel(),
                status_codes=samples.status_codes[rows],
                importance_weights=samples.importance_weights[rows],
                dfa_states=dfa_states[rows],
                lane_sample_indices=np.full(kv_cache.SLOT_WIDTH, -1, np.int64),
                lane_nodes=np.empty(kv_cache.SLOT_WIDTH, np.int64),
            )
            self._network.call_kernel("sample", args, workspace)

        run_parallel(sample_partition, len(partitions))
        return samples


def resolve_top_k_top_p(
    config: ModelConfig, top_k: int | None, top_p: float | None
) -> tuple[int, float]:
    """Return the kernels' arguments. None filters nothing, and `top_p` = 0 keeps one token."""
    return min(top_k or config.vocab_size, config.vocab_size), 1.0 if top_p is None else max(
        top_p, 1e-30
    )


def _create_dfa_table(dfa: Constraint) -> DfaTable:
    transitions, accepting = dfa.transitions, dfa.accepting.astype(np.int32)
    return DfaTable(dfa.classes, transitions.ravel(), accepting, transitions.shape[1], dfa.start)


def _allocate_prefix_cache(config: ModelConfig) -> PrefixCache:
    """Return an empty trie. The operating system commits its pages only as they are written."""
    vocab_size = config.vocab_size
    value_count = vocab_size + kv_cache.count_values_per_token(config)
    node_count = _MAX_PREFIX_CACHE_VALUES // (value_count + vocab_size)
    node_count = min(node_count, _MAX_PREFIX_CACHE_NODES)
    padded_values = np.empty((node_count + MAX_LANE_COUNT, value_count), config.dtype)
    return PrefixCache(
        values=padded_values[:node_count],
        children=np.zeros(node_count * vocab_size, np.int32),
        parents=np.empty(node_count, np.int32),
    )
