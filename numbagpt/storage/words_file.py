"""The words file: the words that a model was trained on.

People share model files, so the words are stored separately, in `<model file>.words`.
"""

import hashlib
import json
import os
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from numbagpt.data.known_words import KnownWords
from numbagpt.errors import NumbaGPTWarning, OutputError
from numbagpt.storage.migrations import WORDS_FORMAT_VERSION, get_legacy_words_path
from numbagpt.storage.schema import CorruptFileError, get_typed_field, parse_json
from numbagpt.system.files import resolve_symlink

_FORMAT_HEADER = {"format": "numbagpt words", "version": WORDS_FORMAT_VERSION}
# A list of 64 MiB can be several times larger in UTF-8.
_MAX_FILE_BYTES = 512 * 2**20


def serialize_known_words(known_words: KnownWords, model_content: bytes) -> bytes:
    checksum = _compute_checksum(model_content, known_words.lines)
    header = _FORMAT_HEADER | known_words.origin | {"checksum": checksum}
    if not known_words.is_complete:
        header["complete"] = False
    if known_words.includes_corpus:
        header["corpus"] = True
    return f"{json.dumps(header)}\n{known_words.lines}\n".encode()


def get_words_path(model_path: Path) -> Path:
    return Path(f"{resolve_symlink(model_path)}.words")


def validate_words_path(model_path: Path, expected: bytes | None = None) -> None:
    """Raise `OutputError` if the model's words file exists and differs from `expected`."""
    path = get_words_path(model_path)
    if not path.is_file():
        return
    with suppress(OSError):
        if expected and path.stat().st_size == len(expected) and path.read_bytes() == expected:
            return
    raise OutputError(
        f"{path} exists, and may hold the words of another model. If you renamed that model, "
        f"move {path} to the new name plus '.words'. Or use --force to replace it."
    )


def load_known_words(model_path: Path, model_content: bytes) -> KnownWords | None:
    """Return the words, or None if the words file is missing or belongs to another model."""
    messages = []
    for path in dict.fromkeys([get_words_path(model_path), get_legacy_words_path(model_path)]):
        try:
            if os.path.lexists(path):
                return deserialize_known_words(_read_words_text(path), model_content)
        except (OSError, CorruptFileError) as error:
            messages.append(f"Ignoring {path}: {getattr(error, 'strerror', error)}.")
    for message in messages:
        warnings.warn(message, NumbaGPTWarning, stacklevel=4)
    return None


def _read_words_text(path: Path) -> str:
    """Return the original text, even if git or an editor changed the line endings or encoding."""
    if path.stat().st_size > _MAX_FILE_BYTES or not path.is_file():
        raise CorruptFileError(f"it is not a regular file of at most {_MAX_FILE_BYTES >> 20} MiB")
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    return path.read_text(encoding, errors="replace")


def deserialize_known_words(text: str, model_content: bytes) -> KnownWords:
    first_line, _, lines = text.removesuffix("\n").partition("\n")
    header = parse_json(first_line)
    if get_typed_field(header, "checksum", str) != _compute_checksum(model_content, lines):
        raise CorruptFileError("it belongs to another model or list, or was changed")
    origin = {key: get_typed_field(header, key, Any) for key in ("list", "validation")}
    is_complete, includes_corpus = header.get("complete") is not False, header.get("corpus") is True
    return KnownWords(lines, origin, is_complete=is_complete, includes_corpus=includes_corpus)


def _compute_checksum(model_content: bytes, lines: str) -> str:
    """Return a hash that binds the words to the model, which then needs no hash of them."""
    return hashlib.sha256(hashlib.sha256(model_content).digest() + lines.encode()).hexdigest()
