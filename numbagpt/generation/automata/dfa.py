"""Deterministic finite automata. Equivalent tokens share a class, so tables stay small."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from numbagpt.arrays import Int32Array
from numbagpt.engine.spans import TokenSpans

DEAD = 0  # the state from which nothing is accepted
_MAX_STATE_COUNT = 8192


class TooManyStatesError(Exception):
    """The DFA would exceed the size limit. The caller needs a fallback."""


class Dfa(NamedTuple):
    classes: Int32Array  # by token id
    transitions: Int32Array  # (state_count, class_count)
    accepting: NDArray[np.bool_]  # by state
    start: int = 1

    def advance(self, tokens: Int32Array) -> Dfa:
        """Return the DFA that starts in the state after `tokens`."""
        state = self.start
        for column in self.classes[tokens].tolist():
            state = self.transitions.item(state, column)
        return self._replace(start=state)

    def accepts(self, tokens: Int32Array) -> bool:
        return bool(self.accepting[self.advance(tokens).start])

    def accepts_each(self, words: TokenSpans) -> NDArray[np.bool_]:
        """Return `accepts` for each span without its last token, BOS."""
        states = np.full(words.sequence_count, self.start)
        for position in range(words.lengths.max(initial=1) - 1):
            rows = np.flatnonzero(words.lengths > position + 1)
            classes = self.classes[words.tokens[words.starts[rows] + position]]
            states[rows] = self.transitions[states[rows], classes]
        return np.asarray(self.accepting[states])

    def is_satisfiable(self, min_length: int, max_length: int) -> bool:
        """Return whether it accepts any sequence with a length in this inclusive range."""
        can_accept = self.accepting  # by state, after exactly `length` more tokens
        for length in range(max_length + 1):
            if length >= min_length and can_accept[self.start]:
                return True
            can_accept = np.asarray(can_accept[self.transitions].any(axis=1))
        return False


def assign_classes[Symbol: Hashable](symbols: Iterable[Symbol]) -> tuple[Int32Array, list[Symbol]]:
    """Return each symbol's class index, and the distinct symbols by class."""
    indices: dict[Symbol, int] = {}
    classes = [indices.setdefault(symbol, len(indices)) for symbol in symbols]
    return np.array(classes, np.int32), list(indices)


def build_dfa[State: Hashable, Symbol: Hashable](
    symbols: Iterable[Symbol],
    start: State,
    get_next_state: Callable[[State, Symbol], State | None],
    is_accepting: Callable[[State], object],
    max_length: int,
) -> Dfa:
    """Return the DFA of the states within `max_length` transitions of `start`.

    `symbols` has one entry for each token. `get_next_state` returns None for `DEAD`.
    """
    classes, distinct_symbols = assign_classes(symbols)
    indices: dict[State | None, int] = {None: DEAD, start: 1}
    states, transitions = [start], [[DEAD] * len(distinct_symbols)]
    for _ in range(max_length):
        for state in states[len(transitions) - 1 :]:
            next_states = [get_next_state(state, symbol) for symbol in distinct_symbols]
            for next_state in next_states:
                if next_state is not None and next_state not in indices:
                    states.append(next_state)
                    indices[next_state] = len(states)
            if len(states) > _MAX_STATE_COUNT:
                raise TooManyStatesError
            transitions.append([indices[next_state] for next_state in next_states])
    transitions += transitions[:1] * (len(indices) - len(transitions))
    accepting = np.array([False, *map(is_accepting, states)], bool)
    return Dfa(classes, np.array(transitions, np.int32), accepting)


def intersect_dfas(first: Dfa, second: Dfa, max_length: int) -> Dfa:
    """Return the product automaton, which accepts what both accept."""
    first_table, second_table = first.transitions.tolist(), second.transitions.tolist()

    def get_next_state(states: Sequence[int], classes: Sequence[int]) -> tuple[int, int] | None:
        next_states = first_table[states[0]][classes[0]], second_table[states[1]][classes[1]]
        return None if DEAD in next_states else next_states

    def is_accepting(states: Sequence[int]) -> object:
        return first.accepting[states[0]] and second.accepting[states[1]]

    class_pairs = zip(first.classes.tolist(), second.classes.tolist(), strict=True)
    start = first.start, second.start
    return build_dfa(class_pairs, start, get_next_state, is_accepting, max_length)


def build_min_length_dfa(min_length: int, characters: str) -> Dfa:
    transitions = np.array([DEAD, *range(2, min_length + 2), min_length + 1], np.int32)
    accepting = np.arange(min_length + 2) == min_length + 1
    return Dfa(np.zeros(len(characters), np.int32), transitions[:, None], accepting)
