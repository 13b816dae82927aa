"""Text input from a file or stream: size limit, decoding, newline and NFC normalization."""

import codecs
import os
import unicodedata
from pathlib import Path
from typing import BinaryIO

from numbagpt.errors import InputError, SettingsError

FilePath = str | os.PathLike[str]

MAX_FILE_BYTES = 64 * 2**20
_CHUNK_BYTES = 2**20
_BOM = "\ufeff"

# UTF-32 comes first, because its little-endian byte-order mark starts with that of UTF-16.
_CODEC_BY_BOM = {
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
    codecs.BOM_UTF8: "UTF-8",
}
_ZIP_SIGNATURE = b"PK\x03\x04"
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
WORKBOOK_SIGNATURES = _ZIP_SIGNATURE, _OLE_SIGNATURE
_FORMAT_MESSAGE_BY_SIGNATURE = {
    b"%PDF-": "a PDF. Copy its content into a text file",
    _ZIP_SIGNATURE: "a workbook (xlsx, ods) or another zip file. Open it and save as CSV UTF-8",
    _OLE_SIGNATURE: "an Office file (xls, doc). Open it and save as CSV UTF-8",
    b"{\\rtf": "rich text (RTF). Save it as plain text",
    b"\x1f\x8b": "compressed with gzip. Decompress it first",
}


def get_source_name(source: FilePath | BinaryIO) -> str:
    """Return the name that identifies `source` in messages."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    name = getattr(source, "name", None)
    if name == "<stdin>":
        return "standard input"
    return name if isinstance(name, str) else "the input"


def read_text(source: FilePath | BinaryIO, encoding: str | None, remedy: str) -> str:
    """Return the content of `source`, decoded and normalized by `decode_text`."""
    return decode_text(read_bytes(source), get_source_name(source), encoding, remedy)


def decode_text(content: bytearray, source_name: str, encoding: str | None, remedy: str) -> str:
    """Return the text in NFC, with LF newlines. `remedy` is appended to a decoding error.

    A byte-order mark overrides `encoding`, which defaults to UTF-8.
    """
    if encoding is not None:
        _validate_encoding(encoding)
    for signature, message in _FORMAT_MESSAGE_BY_SIGNATURE.items():
        if content.startswith(signature):
            raise InputError(f"{source_name} is not a text file: it is {message}.", code="not_text")
    bom_codecs = (codec for bom, codec in _CODEC_BY_BOM.items() if content.startswith(bom))
    codec = next(bom_codecs, encoding or "UTF-8")
    try:
        text = content.decode(codec)
    except UnicodeDecodeError as error:
        valid_prefix = _normalize_newlines(content[: error.start].decode(codec, "replace"))
        line_number = valid_prefix.count("\n") + 1
        raise InputError(
            f"{source_name}, line {line_number}: this is not {codec} text. {remedy}",
            code="encoding",
            encoding=codec,
            line_number=line_number,
        ) from None
    except UnicodeError as error:  # some codecs report no offset
        raise InputError(
            f"{source_name} is not {codec} text ({error}). {remedy}",
            code="encoding",
            encoding=codec,
            line_number=None,
        ) from None
    text = _normalize_newlines(text)
    if "\0" in text:
        line_number = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"{source_name}, line {line_number}: found a NUL byte, so this is a binary file, or "
            "UTF-16 without a byte-order mark. Save it as UTF-8 text.",
            code="binary",
        )
    return normalize_text(text)


def normalize_text(text: str) -> str:
    """Return `text` in NFC, with LF newlines and without byte-order marks."""
    # Concatenated files also have byte-order marks in the middle.
    return unicodedata.normalize("NFC", _normalize_newlines(text).replace(_BOM, ""))


def _validate_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)
    except LookupError, ValueError:
        raise SettingsError(
            f"--encoding {encoding!r} is unknown. Common values are utf-8, cp1252 and shift_jis.",
            code="unknown_encoding",
            encoding=encoding,
        ) from None


def read_bytes(source: FilePath | BinaryIO, max_bytes: int = MAX_FILE_BYTES) -> bytearray:
    """Return the content. Raise `InputError` on an I/O error, or above `max_bytes`."""
    source_name = get_source_name(source)
    try:
        if not isinstance(source, str | os.PathLike):
            return _read_stream(source, source_name, max_bytes)
        with Path(source).open("rb") as stream:
            return _read_stream(stream, source_name, max_bytes)
    except FileNotFoundError:
        raise InputError(
            f"{source_name} does not exist. Check the path.", code="missing_file"
        ) from None
    except OSError as error:
        # Windows raises PermissionError for a directory, so the exception type is ambiguous.
        if Path(source_name).is_dir():
            raise InputError(
                f"{source_name} is a directory. Pass a file.", code="directory"
            ) from None
        raise InputError(
            f"{source_name} cannot be read: {error.strerror or error}.", code="unreadable_file"
        ) from None


def _read_stream(stream: BinaryIO, source_name: str, max_bytes: int) -> bytearray:
    """Check the size after each chunk, because the size of a pipe is not known in advance."""
    read_chunk = getattr(stream, "read1", stream.read)  # on a terminal, `read` needs Ctrl-D twice
    content = bytearray()
    while chunk := read_chunk(_CHUNK_BYTES):
        content += chunk
        if len(content) > max_bytes:
            raise InputError(
                f"{source_name} is larger than {max_bytes >> 20} MiB, the limit. Use a subset.",
                code="too_large",
            )
    return content


def _normalize_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
