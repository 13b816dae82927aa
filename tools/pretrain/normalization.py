"""Validation, normalization and hashing of the corpus's words."""

import hashlib
import re
import unicodedata

# Listed explicitly, so that the corpus is independent of Python's Unicode tables.
LETTERS = {
    "latin": "abcdefghijklmnopqrstuvwxyz"
    "ßàáâãäåæçèéêëìíîïðñòóôõöøùúûüýþāăąćčďđēėęěğīıļłńņňōőœřśşšťūůűźżžșțə"
    "ĩũơưạảấầẩẫậắằẳẵặẹẻẽếềểễệỉịọỏốồổỗộớờởỡợụủứừửữựỳỷỹ",
    "cyrillic": "абвгдеёжзийклмнопрстуфхцчшщъыьэюяєіїўјљњћђғқңөұүә",
    "greek": "αβγδεζηθικλμνξοπρσςτυφχψωάέήίόύώϊ",
}
MIN_WORD_LENGTH, MAX_WORD_LENGTH = 2, 31

_WORD_PATTERNS = {
    script: re.compile(f"[{letters}]+(?:[ '-][{letters}]+)*") for script, letters in LETTERS.items()
}
# A dotted capital I would become two characters in lower case.
_TYPOGRAPHY_TABLE = str.maketrans(dict.fromkeys("’‘ʻʼʿʾ`´", "'") | {"–": "-", "İ": "I"})
_NON_DECOMPOSABLE_LETTERS = {"ø": "o", "đ": "d", "ð": "d", "ł": "l", "ħ": "h", "ə": "e"}
_LIGATURES = {"æ": "ae", "œ": "oe", "þ": "th"}
_ASCII_TABLE = str.maketrans(
    {
        case(letter): case(replacement)
        for letter, replacement in (_NON_DECOMPOSABLE_LETTERS | _LIGATURES).items()
        for case in (str.lower, str.capitalize)
    }
    | {"ı": "i", "ß": "ss"}
)
_COMBINING_MARK = re.compile("[\u0300-\u036f]")
_SEPARATOR = re.compile("[ '-]")


def detect_script(word: str) -> str | None:
    """Return the script of a well-formed, single-script word, or None for any other text."""
    lowercase = word.lower()
    return next(
        (script for script, pattern in _WORD_PATTERNS.items() if pattern.fullmatch(lowercase)), None
    )


def strip_accents(word: str) -> str:
    if word.isascii():
        return word
    return _COMBINING_MARK.sub("", unicodedata.normalize("NFD", word)).translate(_ASCII_TABLE)


def normalize_word(text: str) -> str | None:
    """Return `text` as a corpus word, or None. A letter outside `LETTERS` strips all accents."""
    word = " ".join(unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY_TABLE).split()).strip(
        "'"
    )
    if detect_script(word) is None:
        word = strip_accents(word)
        if detect_script(word) != "latin":
            return None
    return word if MIN_WORD_LENGTH <= len(word) <= MAX_WORD_LENGTH else None


def compute_match_key(word: str) -> str:
    """Return a key that all variants of `word` share: no case, accents or separators."""
    return _SEPARATOR.sub("", strip_accents(word.translate(_TYPOGRAPHY_TABLE).casefold()))


def hash_text(text: str) -> str:
    """Return 10 hex digits of the SHA-256: collisions are rare, and the order is pseudorandom."""
    return hashlib.sha256(text.encode()).hexdigest()[:10]
