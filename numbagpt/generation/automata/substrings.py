"""DFAs that match substrings, ignoring letter case."""

from collections.abc import Iterable, Sequence
from itertools import islice, product

import numpy as np
from numpy.typing import NDArray

from numbagpt.data.known_words import fold_case
from numbagpt.generation.automata.dfa import DEAD, Dfa, assign_classes

# In Turkish, the dotted and the dotless i are two letters, and `I` may stand for either.
_TURKISH_I_VARIANTS = {"i": "iI", "ı": "ıI", "I": "iıI"}
_MAX_VARIANT_COUNT = 3**7


def contains_substring(text: str, substring: str) -> bool:
    variants, folded = _fold_substrings([substring], text, is_turkish="ı" in text + substring)
    return any(variant in "".join(folded) for variant in variants)


def is_same_letter(typed: str, character: str) -> bool:
    """Return whether two characters are equal by the case rule of this module's DFAs."""
    variants, folded = _fold_substrings([typed], character, is_turkish=True)
    return folded[0] in variants


def build_suffix_dfa(suffix: str, characters: str) -> Dfa:
    return _build_matcher(*_fold_substrings([suffix], characters))


def build_contains_dfa(substring: str, characters: str) -> Dfa:
    return _build_matcher(*_fold_substrings([substring], characters), is_absorbing=True)


def build_exclusion_dfa(substrings: Iterable[str], characters: str) -> Dfa:
    return build_exact_exclusion_dfa(*_fold_substrings(substrings, characters))


def build_exact_exclusion_dfa(substrings: Iterable[str], token_texts: Sequence[str]) -> Dfa:
    """Return a DFA that rejects these substrings. `token_texts` has each token's folded text."""
    classes, transitions, is_match, start = _build_matcher(substrings, token_texts, True)
    accepting = ~is_match
    accepting[DEAD] = False
    transitions = np.where(is_match[transitions], np.int32(DEAD), transitions)
    return Dfa(classes, transitions, accepting, start)


def _fold_substrings(
    substrings: Iterable[str], characters: str, is_turkish: bool = False
) -> tuple[list[str], list[str]]:
    """Return all folded variants of `substrings`, and the folded text of each character."""
    if not (is_turkish or "ı" in characters):
        return list(map(fold_case, substrings)), list(map(fold_case, characters))

    def fold_except_i(character: str) -> str:
        return character if character in _TURKISH_I_VARIANTS else fold_case(character)

    variants = []
    for substring in substrings:
        choices = [_TURKISH_I_VARIANTS.get(c, c) for c in "".join(map(fold_except_i, substring))]
        variants += ["".join(each) for each in islice(product(*choices), _MAX_VARIANT_COUNT)]
    return variants, list(map(fold_except_i, characters))


def _build_matcher(
    substrings: Iterable[str], token_texts: Sequence[str], is_absorbing: bool = False
) -> Dfa:
    """Return a DFA that accepts at the end of a match, and if `is_absorbing`, from then on."""
    available = set("".join(token_texts))
    substrings = [substring for substring in substrings if available.issuperset(substring)]
    columns = {letter: i for i, letter in enumerate(sorted(set("".join(substrings))), 1)}
    patterns = [[columns[letter] for letter in substring] for substring in substrings]
    letter_transitions, is_match = _build_aho_corasick(patterns, len(columns))
    if is_absorbing:
        letter_transitions[is_match] = is_match.argmax()

    token_letters = (tuple(columns.get(letter, 0) for letter in text) for text in token_texts)
    classes, class_letters = assign_classes(token_letters)
    transitions = np.indices((len(is_match), len(class_letters)), np.int32)[0]
    for column, letters in enumerate(class_letters):
        for letter in letters:  # ß folds to two letters, and a removed accent to none
            transitions[:, column] = letter_transitions[transitions[:, column], letter]
    return Dfa(classes, transitions, is_match)


def _build_aho_corasick(
    patterns: list[list[int]], letter_count: int
) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """Return the transitions by letter, and the states at which a pattern ends.

    A state is the longest pattern prefix that is a suffix of the text (Aho and Corasick, 1975).
    Letter 0 stands for all letters that occur in no pattern.
    """
    root, state_count = 1, 2
    edges_by_depth: list[NDArray[np.int64]] = []  # of the trie: parent states and letters
    match_states = []
    cursors = [(root, pattern) for pattern in patterns]
    while cursors:
        depth, children = len(edges_by_depth), dict[tuple[int, int], int]()
        cursors = [
            (children.setdefault((state, pattern[depth]), state_count + len(children)), pattern)
            for state, pattern in cursors
        ]
        edges_by_depth.append(np.array(list(children)).T)
        state_count += len(children)
        match_states += [state for state, pattern in cursors if len(pattern) == depth + 1]
        cursors = [cursor for cursor in cursors if len(cursor[1]) > depth + 1]

    transitions = np.full((state_count, letter_count + 1), root, np.int32)
    is_match = np.zeros(state_count, bool)
    transitions[DEAD], is_match[match_states], next_state = DEAD, True, root + 1
    failure_links, states = np.full(state_count, root), np.array([root])
    for parents, letters in edges_by_depth:
        transitions[states] = transitions[failure_links[states]]
        states = np.arange(next_state, next_state := next_state + len(parents))
        failure_links[states] = transitions[parents, letters]
        transitions[parents, letters] = states
        is_match[states] |= is_match[failure_links[states]]
    transitions[states] = transitions[failure_links[states]]
    return transitions, is_match
