"""Detection of rare characters, which may come from a header line or a typo."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence

_MAX_RARE_WORD_COUNT = 3  # a character is rare if at most this many words contain it
_MIN_LONG_LIST_WORD_COUNT = 1000
_MAX_RARE_CHARACTER_COUNT = 20  # more than these indicate a large script, such as kanji
_MAX_REPORTED_LINE_COUNT = 5
_MAX_REPORTED_CHARACTER_COUNT = 12


def describe_rare_characters(
    words: list[str], line_numbers: Sequence[int], unit: str
) -> str | None:
    """Return a message on the lines with the most rare characters, or None if there are none."""
    characters_by_line = defaultdict(list)
    for character, word_indices in _find_rare_characters(words).items():
        for index in word_indices:
            characters_by_line[line_numbers[index]].append(character)
    if not characters_by_line:
        return None
    ranked_lines = sorted(
        characters_by_line, key=lambda line: (-len(characters_by_line[line]), line)
    )
    clauses = [
        f"{unit} {line} has {_format_characters(characters_by_line[line])}"
        for line in sorted(ranked_lines[:_MAX_REPORTED_LINE_COUNT])
    ]
    if omitted_count := len(ranked_lines) - len(clauses):
        clauses.append(f"and {omitted_count} more")
    return f"Rare characters: {'; '.join(clauses)}."


def _find_rare_characters(words: list[str]) -> dict[str, list[int]]:
    """Return, for each character to report, the indices of the words that contain it."""
    max_word_count = min(_MAX_RARE_WORD_COUNT, len(words) // 4)
    common: set[str] = set()
    rare: dict[str, list[int]] = {}
    for index, word in enumerate(words):
        if not common.issuperset(word):
            for character in dict.fromkeys(word):
                if character not in common:
                    rare.setdefault(character, []).append(index)
                    if len(rare[character]) > max_word_count:
                        common.add(character)
                        del rare[character]
    if len(words) >= _MIN_LONG_LIST_WORD_COUNT and len(rare) <= _MAX_RARE_CHARACTER_COUNT:
        return rare

    # Rare letters are normal in a short list or a large script. There, report only characters of
    # a rare category, such as Latin letters among kanji, or digits among letters.
    indices_by_category = defaultdict(set)
    for character, word_indices in rare.items():
        indices_by_category[_get_category(character)].update(word_indices)
    rare_categories = {
        category
        for category, word_indices in indices_by_category.items()
        if len(word_indices) <= max_word_count
    } - set(map(_get_category, common))
    return {
        character: word_indices
        for character, word_indices in rare.items()
        if _get_category(character) in rare_categories
    }


def _get_category(character: str) -> tuple[str, str]:
    """Return the Unicode category and the approximate script, such as ("Lu", "LATIN")."""
    return unicodedata.category(character), unicodedata.name(character, "").partition(" ")[0]


def _format_characters(characters: list[str]) -> str:
    ellipsis = " ..." if len(characters) > _MAX_REPORTED_CHARACTER_COUNT else ""
    return " ".join(map(repr, characters[:_MAX_REPORTED_CHARACTER_COUNT])) + ellipsis
