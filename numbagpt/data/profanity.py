"""Detection of slurs and obscenities in names."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from weakref import WeakKeyDictionary

from numbagpt.data.known_words import KnownWords, fold_case

WILDCARD = "\0"  # before or after a part of a name: any text may be there

type Neighbors = tuple[str, str]  # the characters before and after an occurrence of an entry

# Shorter entries occur in too many harmless names, so they match only as whole words.
_MIN_SUBSTRING_LENGTH = 4
_SHORT_SUBSTRINGS = "fag", "kkk", "sex", "xxx"
_INDEX_KEY_LENGTH = 3
_SEPARATORS_TO_SPACES = str.maketrans(dict.fromkeys("\n-_.,/'’‘\"„“”«»()[]{}!?:;", " "))
_neighbor_finders = WeakKeyDictionary[KnownWords, Callable[[str], set[Neighbors]]]()


def is_profane(name: str, known_words: KnownWords | None) -> bool:
    return find_profanity(name, known_words) is not None


def find_profanity(name: str, known_words: KnownWords | None) -> str | None:
    """Return the first entry in `name` that no known word has between similar letters, or None."""
    text, index = f" {normalize_for_matching(name)} ", _build_entry_index()
    for offset in range(len(text) - _INDEX_KEY_LENGTH + 1):
        for pattern, entry in index.get(text[offset : offset + _INDEX_KEY_LENGTH], ()):
            # An entry's own accents are significant: `Moses` does not contain `möse`.
            if not text.startswith(pattern, offset) or not (
                entry.isascii() or entry in fold_case(name)
            ):
                continue
            stem = pattern.strip()
            start = offset + pattern.index(stem)
            neighbors = text[start - 1], text[start + len(stem)]
            known_neighbors = _find_known_neighbors(known_words, stem) if known_words else ()
            if not any(_are_similar(neighbors, known) for known in known_neighbors):
                return entry
    return None


def normalize_for_matching(text: str) -> str:
    """Return the case-folded text without accents, and with a space for each word separator."""
    if not text.isascii():
        text = "".join(map(_remove_accents, text))
    return fold_case(text).translate(_SEPARATORS_TO_SPACES)


@cache
def load_profanity_entries() -> list[str]:
    """Return the case-folded entries. A leading or trailing space matches a word boundary."""
    lines = Path(__file__).with_name("profanity.txt").read_text("utf-8").splitlines()
    entries = "\n".join(line for line in lines if not line.startswith("#"))
    return [
        entry if len(entry) >= _MIN_SUBSTRING_LENGTH or entry in _SHORT_SUBSTRINGS else f" {entry} "
        for entry in fold_case(entries).replace("-", " ").split("\n")
    ]


@cache
def _build_entry_index() -> dict[str, list[tuple[str, str]]]:
    """Return the normalized entries, each with its original, by their first characters."""
    index = defaultdict(list)
    for entry in load_profanity_entries():
        pattern = normalize_for_matching(entry)
        index[pattern[:_INDEX_KEY_LENGTH]].append((pattern, entry.strip()))
    return index


@cache
def _remove_accents(character: str) -> str:
    decomposed = unicodedata.normalize("NFKD", character)
    base = "".join(c for c in decomposed if unicodedata.category(c) not in ("Mn", "Cf"))
    # Letters such as `ø` and `ł` have no decomposition.
    match = re.match(r"LATIN \w+ LETTER (\w) WITH ", unicodedata.name(character, ""))
    return match[1] if match else base


def _are_similar(neighbors: Neighbors, known: Neighbors) -> bool:
    """Return whether the next character is equal, and the previous one of the same kind.

    So `Yamashita` permits `Morishita`, but neither `Shita` nor `Morishiter`. At the end of a word,
    the previous character must be equal.
    """
    (before, after), (known_before, known_after) = neighbors, known
    are_both_inner = " " not in (before, known_before, known_after)
    return after in (known_after, WILDCARD) and (
        before in (known_before, WILDCARD) or are_both_inner
    )


def _find_known_neighbors(known_words: KnownWords, stem: str) -> set[Neighbors]:
    """Return the neighbors of each occurrence of `stem` in the known words."""
    if known_words not in _neighbor_finders:
        text = f" {normalize_for_matching(known_words.lines)} "
        _neighbor_finders[known_words] = cache(
            lambda stem: {
                (text[match.start() - 1], text[match.end()])
                for match in re.finditer(re.escape(stem), text)
            }
        )
    return _neighbor_finders[known_words](stem)
