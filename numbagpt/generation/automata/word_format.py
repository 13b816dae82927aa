"""The DFA for names that have their list's `WordFormat`."""

from functools import cache

from numbagpt.data.word_format import BOUNDARY, MARK_CLASS, WordFormat, get_character_class
from numbagpt.generation.automata.dfa import Dfa, build_dfa

# A character's class, and the character itself if it occurs in `mark_pairs`.
type Symbol = tuple[str, str]
# The last character classes, the last character as in `Symbol`, and the violations still allowed.
type State = tuple[str, str, int]


def build_word_format_dfa(
    word_format: WordFormat,
    characters: str,
    max_length: int,
    *,
    extra_characters: str = "",
    prefix: str = "",
    max_violations: int | None = 0,
) -> Dfa:
    """Return a DFA for what follows `prefix`, which is not checked itself.

    It allows the list's characters and `extra_characters`, and `max_violations` class trigrams
    or mark pairs that the list lacks; with None, any number.
    """
    allowed_characters = set(word_format.characters + extra_characters)
    mark_pairs = set(word_format.mark_pairs if max_violations is not None else ())
    paired_characters = set("".join(mark_pairs))

    def get_symbol(character: str) -> Symbol:
        return get_character_class(character), character if character in paired_characters else ""

    @cache
    def is_allowed(history: str, next_class: str) -> bool:
        # Only a constraint leads to a history that the list lacks. Then back off to a shorter
        # history, and finally to the start of a word.
        successors = (
            [run[2] for run in word_format.runs if run[:2].endswith(context)]
            for context in (history[-2:], history[-1], BOUNDARY)
        )
        return max_violations is None or next_class in next(filter(None, successors), [])

    def get_next_state(state: State, symbol: Symbol | None) -> State | None:
        if symbol is None:
            return None
        (history, previous, violation_budget), (next_class, character) = state, symbol
        needs_pair = bool(mark_pairs) and next_class == MARK_CLASS
        is_unseen_pair = needs_pair and previous + character not in mark_pairs
        violation_budget -= is_unseen_pair or not is_allowed(history, next_class)
        if violation_budget < 0:
            return None
        return _truncate_history(history + next_class), character, violation_budget

    def is_accepting(state: State) -> bool:
        history, _, violation_budget = state
        # The list has no evidence on the end of a word that is shorter than all of its words.
        is_short = history[0] == BOUNDARY and len(history.lstrip(BOUNDARY)) < word_format.shortest
        return (
            violation_budget > 0
            or is_allowed(history, BOUNDARY)
            or (is_short and history[-1].isalnum())
        )

    symbols = (get_symbol(c) if c in allowed_characters else None for c in characters)
    history = _truncate_history(2 * BOUNDARY + "".join(map(get_character_class, prefix)))
    start = history, prefix and get_symbol(prefix[-1])[1], max_violations or 0
    return build_dfa(symbols, start, get_next_state, is_accepting, max_length)


def _truncate_history(classes: str) -> str:
    """Return the last two classes, with the boundary before them if they start the word."""
    return classes[-3:] if classes[-3:].startswith(BOUNDARY) else classes[-2:]
