"""A Levenshtein automaton. An edit inserts, deletes or substitutes one letter."""

from contextlib import suppress
from itertools import pairwise

from numbagpt.data.known_words import fold_case
from numbagpt.generation.automata.dfa import Dfa, TooManyStatesError, build_dfa

_MAX_DISTANCE = 3
# Bit i of entry e is set if the text is within e edits of the word's first i letters.
type State = tuple[int, ...]


def build_levenshtein_dfa(word: str, characters: str, max_length: int) -> Dfa:
    """Return a DFA for the variants of `word`: one edit, and one more for every four letters."""
    for distance in range(min(1 + len(word) // 4, _MAX_DISTANCE), 1, -1):
        with suppress(TooManyStatesError):
            return _build_bitap_dfa(distance, fold_case(word), characters, max_length)
    return _build_bitap_dfa(1, fold_case(word), characters, max_length)


def _build_bitap_dfa(distance: int, word: str, characters: str, max_length: int) -> Dfa:
    """Return the DFA for 1 to `distance` edits, with the bit sets of Wu and Manber (1992)."""
    end_bit = 1 << len(word)
    masks = {letter: sum(2 << i for i, c in enumerate(word) if c == letter) for letter in word}

    def get_next_state(state: State, letter_masks: tuple[int, ...]) -> State | None:
        for mask in letter_masks:
            rows = [state[0] << 1 & mask]
            for previous_row, row in pairwise(state):
                edited = previous_row | (previous_row | rows[-1]) << 1
                rows.append((row << 1 & mask | edited) & (2 * end_bit - 1))
            state = tuple(rows)
        return state if state[-1] else None

    def is_accepting(state: State) -> int:
        return state[-1] & ~state[0] & end_bit

    symbols = (tuple(masks.get(letter, 0) for letter in fold_case(c)) for c in characters)
    start = tuple((2 << edit_count) - 1 for edit_count in range(distance + 1))
    return build_dfa(symbols, start, get_next_state, is_accepting, max_length)
