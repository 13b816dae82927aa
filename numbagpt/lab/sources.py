"""Loading a built-in, pasted or uploaded dataset."""

import io
import tempfile
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from numbagpt import InputError, default_text, default_words, read_text, read_words
from numbagpt.data.text_io import MAX_FILE_BYTES, decode_text
from numbagpt.lab.dataset import CorpusDataset, LabDataset, ListDataset
from numbagpt.lab.page_settings import INPUT_BY_SOURCE, TEXT_SOURCES
from numbagpt.lab.toy_tasks import TOY_TASKS


class InputFile(NamedTuple):
    name: str = ""  # "" for pasted text
    content: bytes = b""


class DatasetRequest(NamedTuple):
    """Equal requests give equal datasets."""

    source: str
    file: InputFile
    read_options: dict[str, Any]


def load_dataset(request: DatasetRequest) -> LabDataset:
    """Return the dataset. Raise a `NumbaGPTError` with a code if the input is invalid."""
    source, file, options = request
    if source not in INPUT_BY_SOURCE:
        return load_builtin_dataset(source)
    if file == InputFile():
        raise InputError("There is no input yet.", code=f"missing_{INPUT_BY_SOURCE[source]}")
    if len(file.content) > MAX_FILE_BYTES:
        raise InputError(f"The input is larger than {MAX_FILE_BYTES >> 20} MiB.", code="too_large")
    if source in TEXT_SOURCES:
        if not decode_text(bytearray(file.content), file.name, options.get("encoding"), "").strip():
            raise InputError("The text is empty.", code="empty")
        return CorpusDataset(read_text(io.BytesIO(file.content), **options))
    with tempfile.TemporaryDirectory() as directory:
        # The reader needs only the suffix, and the stem may be invalid on this file system.
        suffix = Path(file.name).suffix[:20]
        path = Path(directory, "list" + (suffix if suffix[1:].isalnum() else ""))
        path.write_bytes(file.content)
        return ListDataset(read_words(path, **options))


@cache
def load_builtin_dataset(source: str) -> LabDataset:
    if source in TOY_TASKS:
        return ListDataset(TOY_TASKS[source].generate_examples(), is_toy_task=True)
    if source == "default":
        return ListDataset(default_words())
    try:
        return CorpusDataset(default_text())
    except InputError as error:
        raise InputError(error.for_command, code="download") from None
