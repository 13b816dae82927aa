"""Reading running text from a file, and normalizing text that a caller passes."""

import logging
import re
from collections.abc import Iterable
from typing import BinaryIO, cast

from numbagpt.data.text_io import FilePath, decode_text, get_source_name, normalize_text, read_bytes
from numbagpt.errors import InputError

MAX_TEXT_BYTES = 2**30
_ENCODING_REMEDY = "Specify its encoding, such as --encoding latin-1, or save the file as UTF-8."
_GUTENBERG_START = re.compile(r"\*\*\* ?START OF TH(?:E|IS) PROJECT GUTENBERG[^*]*\*\*\*.*\n")
_GUTENBERG_END = re.compile(r"\*\*\* ?END OF TH(?:E|IS) PROJECT GUTENBERG")
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_text(path: FilePath | BinaryIO, *, encoding: str | None = None) -> str:
    """Return a file's text in NFC, with LF line endings and one final newline.

    Project Gutenberg's header and licence are removed.

    Args:
        encoding: The encoding of a file that has no byte-order mark and is not UTF-8.

    Raises:
        InputError: The file is unreadable, empty, in another encoding, or larger than 1 GiB.
    """
    name = get_source_name(path)
    text = decode_text(read_bytes(path, MAX_TEXT_BYTES), name, encoding, _ENCODING_REMEDY)
    if not text or text.isspace():
        raise InputError(f"{name} is empty: it has no text.")
    return end_with_newline(_remove_gutenberg_boilerplate(text, name))


def validate_text(text: object, name: str = "text") -> str:
    """Return a caller's text, normalized like a file's."""
    if not isinstance(text, str):
        raise InputError(
            f"{name} must be a string, not {text!r:.40} ({type(text).__name__}). "
            "To read a file, call read_text(path)."
        )
    if not text.isascii() and (match := _SURROGATE.search(text)):
        raise InputError(
            f"{name} contains the lone surrogate U+{ord(match[0]):04X} at index {match.start()}, "
            "which is not a character. Check its encoding."
        )
    return normalize_text(text)


def validate_texts(texts: object, name: str = "text") -> list[str]:
    """Like `validate_text`, for one text or an iterable of them."""
    is_several = isinstance(texts, Iterable) and not isinstance(texts, str | bytes)
    return [
        validate_text(text, name)
        for text in (cast(Iterable[object], texts) if is_several else [texts])
    ]


def end_with_newline(text: str) -> str:
    return text if text.endswith("\n") and not text.endswith("\n\n") else text.rstrip("\n") + "\n"


def _remove_gutenberg_boilerplate(text: str, name: str) -> str:
    """Return the text between each START and END line. A file may concatenate several books."""
    books, offset = [], 0
    while start := _GUTENBERG_START.search(text, offset):
        end = _GUTENBERG_END.search(text, start.end())
        offset = end.start() if end else len(text)
        books.append(text[start.end() : offset])
    if not books:
        return text
    removed_count = text.count("\n") - sum(book.count("\n") for book in books)
    logging.getLogger("numbagpt").info(
        f"{name}: removed {removed_count:,} lines of Project Gutenberg's header and licence."
    )
    return "\n\n".join(book.strip("\n") for book in books)
