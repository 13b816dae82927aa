"""A case-insensitive set of words, used to reject generated names that are not new."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import repeat
from typing import Any

from numbagpt.data.corpus_filter import find_corpus_words
from numbagpt.data.wordlists.words import remove_invisible_characters


def fold_case(text: str) -> str:
    """Return the case-folded text, with the Turkish dotted and dotless i mapped to `i`.

    `I` is the uppercase of both `i` and the dotless i, so all of them must compare equal.
    """
    if text.isascii():
        return text.lower()
    return text.casefold().replace("i\N{COMBINING DOT ABOVE}", "i").replace("ı", "i")


class KnownWords:
    """A set of words for which `name in known_words` is case-insensitive."""

    def __init__(
        self,
        lines: str,
        origin: dict[str, Any] | None = None,
        *,
        is_complete: bool = True,
        includes_corpus: bool = False,
    ) -> None:
        self.includes_corpus = includes_corpus  # for `look_up_names`: the pretraining corpus
        self.is_complete = is_complete  # False if the model also learned words that are missing
        self._raw_lines = lines  # may contain empty lines and duplicates
        self.origin = origin or {}  # fingerprints of a run's word list and validation set

    @classmethod
    def from_union(cls, sets: Sequence[KnownWords | None], origin: dict[str, Any]) -> KnownWords:
        """Return the words of all `sets`. None stands for a missing words file."""
        return cls(
            "\n".join(each._raw_lines for each in sets if each),
            origin,
            is_complete=all(each and each.is_complete for each in sets),
            includes_corpus=any(each.includes_corpus for each in sets if each),
        )

    def add_truncated_words(self, context_length: int) -> KnownWords:
        """Return the set with the prefixes that a model memorizes of longer words.

        It is trained on `context_length` characters, and a generated name has one fewer.
        """
        prefixes = re.findall(f"^.{{{context_length}}}", self._raw_lines, re.MULTILINE)
        words = (prefix[:end].rstrip() for prefix in prefixes for end in (-1, None))
        return (
            self.from_union([self, KnownWords("\n".join(words))], self.origin) if prefixes else self
        )

    @cached_property
    def lines(self) -> str:
        """The distinct words, one per line."""
        return "\n".join(dict.fromkeys(filter(None, self._raw_lines.split("\n"))))

    @cached_property
    def folded(self) -> frozenset[str]:
        """The case-folded words, without invisible characters."""
        text = fold_case(remove_invisible_characters(self._raw_lines))
        return frozenset(filter(None, text.split("\n")))

    def __contains__(self, name: str) -> bool:
        return fold_case(name) in self.folded

    def look_up_names(self, names: Sequence[str]) -> list[bool | None]:
        """Return whether each name is known, or None where only the missing words could tell."""
        default = False if self.is_complete else None
        keys = list(map(fold_case, names))
        in_corpus = find_corpus_words(keys).tolist() if self.includes_corpus else repeat(False)
        pairs = zip(keys, in_corpus, strict=False)
        return [is_in_corpus or key in self.folded or default for key, is_in_corpus in pairs]
