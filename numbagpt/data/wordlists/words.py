"""Normalization and validation of words, identical for files and for Python callers."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from numbers import Real
from typing import Any

from numbagpt.data.wordlists.wordlist import ValidatedWordList, WordList
from numbagpt.errors import InputError

MAX_WORD_LENGTH = 255
_MAX_WEIGHT = 1e100  # so that no sum of weights overflows

# Unicode's White_Space, which Go trims. Python's bare `strip` also removes U+001C to U+001F.
WHITESPACE = (
    "\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)
# Control characters except the tab, line and paragraph separators, and lone surrogates.
_FORBIDDEN_PATTERN = "[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]"
# Soft hyphens, zero-width spaces and bidirectional controls, which are common in pasted text.
_INVISIBLE_CHARACTERS = (
    "\xad\u061c\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\u2061\u2062\u2063\u2064"
    "\u2066\u2067\u2068\u2069\ufeff"
)
_JOINERS = "\u200c\u200d"
# Persian, Indic scripts and emoji require joiners. Latin, Greek, Cyrillic and kanji do not.
_REDUNDANT_JOINER_PATTERN = f"(?<![^\\s\0-\u058f\u1e00-\u1fff\u3040-\u9fff])[{_JOINERS}]+"


def remove_invisible_characters(text: str) -> str:
    """Return `text`, which must be in NFC, without invisible characters and redundant joiners."""
    if not any(character in text for character in _INVISIBLE_CHARACTERS + _JOINERS):
        return text
    text = re.sub(_REDUNDANT_JOINER_PATTERN, "", re.sub(f"[{_INVISIBLE_CHARACTERS}]", "", text))
    # A removed character may have separated a combining mark from its base character.
    return unicodedata.normalize("NFC", text)


def normalize_word(text: str) -> str:
    """Return `text` in NFC, without invisible characters and surrounding whitespace."""
    text = unicodedata.normalize("NFC", text)
    return (text if text.isprintable() else remove_invisible_characters(text)).strip(WHITESPACE)


def normalize_strings(words: list[str]) -> list[str]:
    """Return `normalize_word` of each word. The result may be `words` itself, if none changes."""
    joined = "".join(words)
    # The only printable whitespace is " ", and no invisible character is printable.
    if " " in joined or not joined.isprintable() or not unicodedata.is_normalized("NFC", joined):
        return list(map(normalize_word, words))
    return words


def normalize_words(words: Iterable[str]) -> list[str]:
    """Return `normalize_word` of each of a caller's words. No string is dropped or rejected."""
    items = list(_get_items(words))
    try:
        return normalize_strings(items)
    except TypeError:
        index, item = next(pair for pair in enumerate(items) if not isinstance(pair[1], str))
        raise InputError(
            f"words[{index}] is {item!r:.40} ({type(item).__name__}), not a string. "
            "Drop missing values and convert the others.",
            code="not_string",
        ) from None


def validate_words(words: Iterable[str]) -> ValidatedWordList:
    """Return a caller's non-empty words, normalized and validated like those of a file."""
    validated = ValidatedWordList(_get_items(words))
    normalized: list[str] = validated
    if not _is_normalized_and_valid(validated):
        normalized = normalize_words(validated)
        validate_characters(normalized, "words[{}]".format)
        validate_lengths(normalized, MAX_WORD_LENGTH, "words[{}]".format)
        validated = ValidatedWordList(filter(None, normalized))
    if not validated:
        raise InputError("The list has no words. Pass at least one.", code="empty")
    if isinstance(words, WordList) and words.weights:
        validated.weights = _validate_weights(words, normalized)
    return validated


def _is_normalized_and_valid(words: ValidatedWordList) -> bool:
    """Check the common case using only cached properties, which training needs anyway."""
    try:
        lines, characters = words.lines, words.characters
    except TypeError:
        return False
    if not words:
        return False
    line_count, min_length, max_length = words.lengths
    is_trimmed = " " not in characters or ("\n " not in lines and " \n" not in lines)
    return (
        line_count == len(words)
        and min_length > 0
        and max_length <= MAX_WORD_LENGTH
        and is_trimmed
        and characters.isprintable()
        and unicodedata.is_normalized("NFC", lines)
    )


def _get_items(words: Any) -> Iterable[Any]:
    """Return the items of a list, a series, an array, or a data frame with one column."""
    shape = getattr(words, "shape", None)
    if isinstance(words, str | bytes) or not isinstance(words, Iterable) or shape == ():
        raise InputError(
            f"Expected a list of words, not one {type(words).__name__}. "
            "To read a file, call read_words(path).",
            code="not_list",
        )
    if shape is not None and len(shape) > 1:  # iterating over a data frame yields its labels
        if shape[1:] != (1,):
            raise InputError(
                f"Expected one column of words, not a {type(words).__name__} of shape {shape}. "
                'Pass the column, such as frame["name"].',
                code="not_list",
            )
        array: Any = words.to_numpy() if hasattr(words, "to_numpy") else words
        words = array[:, 0]
    items: Iterable[Any] = words.tolist() if hasattr(words, "tolist") else words
    return items


def _validate_weights(words: WordList, normalized: list[str]) -> dict[str, float]:
    """Return the weights by normalized word. Words that normalize equally get their mean weight."""
    weights_by_word: dict[str, list[float]] = defaultdict(list)
    for word, weight in zip(normalized, words.get_weights(), strict=True):
        if not (isinstance(weight, Real) and 0 < weight < _MAX_WEIGHT):
            raise InputError(
                f"The weight of {word[:40]!r} is {weight!r:.40}. "
                f"It must be a number above 0 and below {_MAX_WEIGHT:g}.",
                code="invalid_weight",
            )
        weights_by_word[word].append(float(weight))
    return {
        word: math.fsum(weights) / len(weights) for word, weights in weights_by_word.items() if word
    }


def validate_lengths(
    words: list[str], max_length: int, format_location: Callable[[int], str]
) -> None:
    """Raise `InputError` for the first word above `max_length`, at `format_location(index)`."""
    if max(map(len, words), default=0) > max_length:
        index, word = next(pair for pair in enumerate(words) if len(pair[1]) > max_length)
        raise InputError(
            f"{format_location(index)}: {word[:20]!r}... has {len(word)} characters, and the "
            f"limit for a word is {max_length}. Remove it, or split it into words.",
            code="long_word",
            value=word[:20],
            length=len(word),
            max_length=max_length,
        )


def validate_characters(words: list[str], format_location: Callable[[int], str]) -> None:
    """Raise `InputError` for the first forbidden character, at `format_location(index)`."""
    joined = "".join(words)
    # `isprintable` is fast, but it is also false for joiners and no-break spaces, which are valid.
    if not joined.isprintable() and (match := re.search(_FORBIDDEN_PATTERN, joined)):
        index, word = next(pair for pair in enumerate(words) if match[0] in pair[1])
        raise InputError(
            f"{format_location(index)}: {word[:40]!r} contains U+{ord(match[0]):04X}, which is a "
            "line break, a control character or a lone surrogate. Remove it.",
            code="control_character",
            value=word[:40],
            code_point=f"U+{ord(match[0]):04X}",
        )
