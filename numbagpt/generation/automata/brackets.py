"""The DFA for names whose brackets and quotation marks are paired."""

from collections.abc import Sequence
from functools import partial

from numbagpt.generation.automata.dfa import Dfa, build_dfa

# The closing marks that are due, and whether the text ends with a space or an opening mark.
type State = tuple[str, bool]

_BRACKETS = "()", "[]", "{}", "（）", "「」", "『』", "《》", "„“", "„”", "“”", '""', "‘’"
_AMBIGUOUS_PAIRS = "«»", "»«", "''"  # only the list's words show how it uses these
_APOSTROPHES = "'’"
_MAX_DEPTH = 2
_START: State = "", True


def find_bracket_pairs(characters: str, lines: str | None) -> list[str]:
    """Return the pairs of marks that most of the words in `lines` close, once they open them."""
    pairs = [pair for pair in (*_BRACKETS, *_AMBIGUOUS_PAIRS) if set(pair) <= set(characters)]
    if not lines:
        return [pair for pair in pairs if pair in _BRACKETS]

    def is_paired_in_list(pair: str) -> bool:
        opener = " '" if pair == "''" else pair[0]
        words = [word for word in lines.split("\n") if opener in f" {word}"]
        return 2 * sum(_is_balanced(word, pair) for word in words) > len(words)

    return list(filter(is_paired_in_list, pairs))


def build_bracket_dfa(pairs: Sequence[str], characters: str, max_length: int) -> Dfa:
    marks = " " + "".join(pairs)
    symbols = (character if character in marks else "a" for character in characters)
    get_next_state = partial(_get_next_state, pairs)
    return build_dfa(symbols, _START, get_next_state, lambda state: not state[0], max_length)


def _is_balanced(word: str, pair: str) -> bool:
    state: State | None = _START
    for character in word:
        state = state and _get_next_state([pair], state, character)
    return state is not None and not state[0]


def _get_next_state(pairs: Sequence[str], state: State, character: str) -> State | None:
    due, is_word_start = state
    if due.endswith(character):
        return None if is_word_start else (due[:-1], False)
    for opener, closer in map(tuple, pairs):
        if character == opener and (is_word_start or opener != closer):
            return (due + closer, True) if len(due) < _MAX_DEPTH else None
    if character not in _APOSTROPHES and any(character in pair for pair in pairs):
        return None
    return due, character == " "
