"""Word list types: words with their sampling weights, cached statistics and line numbers."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from numbagpt.tokenizers.code_points import get_code_points, get_unique_characters


class NumericLiteral(str):
    """A cell that the file stores as a number, so its decimal separator is always a point."""


class WordList(list[str]):
    """A list of words. `weights` maps a word to the sampling weight of each of its occurrences."""

    def __init__(self, words: Iterable[str] = (), weights: Mapping[str, float] | None = None):
        super().__init__(words)
        self.weights = dict(weights or {})

    def get_weights(self) -> list[float]:
        """Return one weight per list item. The default is 1."""
        return [self.weights.get(word, 1.0) for word in self]

    def has_fewer_distinct_than(self, limit: int) -> bool:
        # For most long lists the first slice decides, which avoids hashing every word.
        return len(set(self[: 2 * limit])) < limit and len(set(self)) < limit

    def exclude_words(self, excluded_words: Iterable[str]) -> WordList:
        """Return a copy without `excluded_words`, with the same weights."""
        excluded = set(excluded_words)
        return WordList((word for word in self if word not in excluded), self.weights)


class LengthStatistics(NamedTuple):
    line_count: int
    shortest: int  # in characters
    longest: int


class ValidatedWordList(WordList):
    """Words that passed validation. The list must not be mutated: its properties are cached."""

    @cached_property
    def lines(self) -> str:
        """The words as one string, as `join_lines` returns it."""
        return _join_with_newlines(self)

    @cached_property
    def characters(self) -> str:
        """The distinct characters, in ascending order."""
        return get_unique_characters(self.lines).replace("\n", "")

    @cached_property
    def distinct(self) -> list[str]:
        """The distinct words, in order of first occurrence."""
        return list(dict.fromkeys(self))

    @cached_property
    def lengths(self) -> LengthStatistics:
        """Statistics of `lines`. If a word contains a newline, `line_count` exceeds `len(self)`."""
        distances = np.diff(np.flatnonzero(get_code_points(self.lines) == ord("\n")))
        return LengthStatistics(len(distances), int(distances.min()) - 1, int(distances.max()) - 1)


def join_lines(words: Sequence[str]) -> str:
    """Return one string with a newline before each word and after the last."""
    return words.lines if isinstance(words, ValidatedWordList) else _join_with_newlines(words)


def _join_with_newlines(words: Sequence[str]) -> str:
    return "\n".join(["", *words, ""])


class ParsedWordList(NamedTuple):
    """The words of a file, and the 1-based line number of each."""

    words: WordList
    line_numbers: Sequence[int]
    unit: str = "line"  # "row" for a workbook, "item" for JSON

    def describe_rare_characters(self) -> str | None:
        """Return a message that locates rare characters, or None if there are none."""
        from numbagpt.data.wordlists.rare_characters import describe_rare_characters

        return describe_rare_characters(self.words, self.line_numbers, self.unit)
