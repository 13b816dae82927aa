"""The most probable names, exactly and in order.

A name is never more probable than its prefix. So expanding every prefix above a threshold finds
every name above it, and lowering the threshold yields the next ones. Prefixes from which the DFA
cannot accept are pruned.

For names with a probability near 1e-9, there are too many prefixes. A beam search then takes over.
"""

import logging
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from numbagpt.arrays import Float64Array, Float64Matrix, Int32Array
from numbagpt.engine.rng import Generator
from numbagpt.engine.sampler import Sampler
from numbagpt.engine.scoring import compute_next_token_probabilities
from numbagpt.engine.sharding import MULTIPLY_ADDS_PER_CALL, estimate_sequence_count
from numbagpt.engine.spans import TokenSpans
from numbagpt.generation.names.budget import SearchBudget
from numbagpt.generation.names.constraints import DecodingProblem
from numbagpt.generation.names.guidance import Lookahead, compute_upper_bound, estimate_lookahead
from numbagpt.word_language_model import WordLanguageModel

_THRESHOLD_DIVISOR = 3  # each iteration then costs about as much as all previous ones
_LOOKAHEAD_SAMPLE_COUNT = 512
_MAX_ACCEPTANCE_FOR_BEAM = 0.1  # above it, the exact search has already found the best names
_NODES_PER_BEAM = 100  # the beam width is the node budget divided by this


class _Hypotheses(NamedTuple):
    tokens: Int32Array  # (hypothesis_count, length), without BOS
    states: Int32Array
    probabilities: Float64Array


def enumerate_by_probability(problem: DecodingProblem, budget: SearchBudget) -> Iterator[list[str]]:
    """Yield batches of names in descending order of probability."""
    model, seen = problem.model, set[str]()
    for names in _search_exactly(_PrefixTree(problem, compute_upper_bound(problem)), budget):
        yield _sort_by_probability(model, [name for name in names if name not in seen])
        seen.update(names)
    if budget.is_exhaustive:
        return
    sampler = Sampler(model.network, 1, problem.prefix, max_length=problem.max_length + 1)
    tokens = sampler.sample(Generator(0).spawn_states(_LOOKAHEAD_SAMPLE_COUNT)).tokens
    lookahead = estimate_lookahead(problem, model.tokenizer.decode_rows(tokens).tolist(), 1)
    if lookahead.acceptance_probability < _MAX_ACCEPTANCE_FOR_BEAM:
        logging.getLogger("numbagpt").warning(
            f"The exact search reached its limit after {budget.found_count} names. Any that "
            "follow are the most probable that a beam search found."
        )
        beam_width = budget.get_node_budget() // _NODES_PER_BEAM + 1
        names = _search_beam(_PrefixTree(problem, lookahead), beam_width)
        yield _sort_by_probability(model, [name for name in names if name not in seen])


def _sort_by_probability(model: WordLanguageModel, names: list[str]) -> list[str]:
    return [names[index] for index in np.argsort(-model.score_words(names), kind="stable")]


def _search_exactly(tree: _PrefixTree, budget: SearchBudget) -> Iterator[list[str]]:
    """Yield all names above each of a descending series of thresholds, within the node budget."""
    threshold, node_count = 0.01, 0
    while threshold > 0 and 2 * node_count < budget.get_node_budget():
        names, frontier, max_pruned_score = list[str](), tree.root, 0.0
        while len(frontier.tokens):
            children = []
            for batch, probabilities, scores in tree.expand(frontier):
                is_kept = scores >= threshold
                max_pruned_score = max(max_pruned_score, scores.max(where=~is_kept, initial=0))
                if (node_count := node_count + int(is_kept.sum())) > budget.get_node_budget():
                    return
                names += tree.decode(batch.tokens[is_kept[:, -1]])
                children.append(tree.select_children(batch, probabilities, is_kept))
            frontier = _Hypotheses(*map(np.concatenate, zip(*children, strict=True)))
        yield names
        threshold = min(threshold / _THRESHOLD_DIVISOR, max_pruned_score)
    budget.is_exhaustive = threshold == 0


def _search_beam(tree: _PrefixTree, beam_width: int) -> list[str]:
    """Return the names reached by keeping the `beam_width` best prefixes of each length."""
    names, frontier = list[str](), tree.root
    while len(frontier.tokens):
        beam, beam_scores, cutoff = list[_Hypotheses](), np.empty(0), 0.0
        for batch, probabilities, scores in tree.expand(frontier):
            names += tree.decode(batch.tokens[scores[:, -1] > 0])
            is_kept = scores > cutoff
            is_kept[:, -1] = False
            fields = zip(*beam, tree.select_children(batch, probabilities, is_kept), strict=True)
            beam_scores = np.append(beam_scores, scores[is_kept])
            order = np.argsort(-beam_scores, kind="stable")[:beam_width]
            beam = [_Hypotheses(*(np.concatenate(arrays)[order] for arrays in fields))]
            beam_scores = beam_scores[order]
            cutoff = beam_scores[-1] if len(order) == beam_width else 0
        [frontier] = beam
    return names


class _PrefixTree:
    """The search space. A prefix's heuristic score is its probability times the lookahead."""

    def __init__(self, problem: DecodingProblem, lookahead: Lookahead) -> None:
        self._model, self._dfa, self._lookahead = problem.model, lookahead.dfa, lookahead.table
        start_states = np.array([self._dfa.start], np.int32)
        self.root = _Hypotheses(problem.prefix[None], start_states, np.ones(1))

    def expand(
        self, frontier: _Hypotheses
    ) -> Iterator[tuple[_Hypotheses, Float64Matrix, Float64Matrix]]:
        """Yield batches with the children's probabilities and scores: (batch_size, vocab_size)."""
        config, length = self._model.config, frontier.tokens.shape[1]
        batch_size = estimate_sequence_count(config, MULTIPLY_ADDS_PER_CALL, length + 1)
        batch_size = min(batch_size, 2**20 // config.vocab_size)
        for first in range(0, len(frontier.tokens), batch_size):
            batch = _Hypotheses._make(array[first : first + batch_size] for array in frontier)
            targets = np.insert(batch.tokens, length, config.bos_token_id, axis=1)
            spans = TokenSpans.from_rows(targets)
            conditional = compute_next_token_probabilities(self._model.network, spans)
            probabilities = conditional * batch.probabilities[:, None]
            lookahead = self._lookahead[length][batch.states][:, self._dfa.classes]
            yield batch, probabilities, probabilities * lookahead

    def select_children(
        self, batch: _Hypotheses, probabilities: Float64Matrix, is_kept: NDArray[Any]
    ) -> _Hypotheses:
        rows, tokens = np.nonzero(is_kept[:, :-1])
        states = self._dfa.transitions[batch.states[rows], self._dfa.classes[tokens]]
        extended = np.column_stack([batch.tokens[rows], tokens.astype(np.int32)])
        return _Hypotheses(extended, states, probabilities[rows, tokens])

    def decode(self, tokens: Int32Array) -> list[str]:
        return list(self._model.tokenizer.decode_rows(tokens).tolist()) if tokens.size else []
