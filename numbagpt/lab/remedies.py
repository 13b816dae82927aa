"""The buttons below an input error. Each sets controls of the form."""

from collections.abc import Iterator
from typing import NamedTuple

from numbagpt import NumbaGPTError
from numbagpt.lab.page_settings import ENCODINGS, INPUT_BY_SOURCE, READ_OPTION_NAMES
from numbagpt.lab.sources import DatasetRequest

_MAX_BUTTON_COUNT = 30  # of columns, keys or sheets
_SPLITS_BY_CODE = {
    "ambiguous_column": ("cells", "lines"),
    "ragged_row": ("cells", "lines"),
    "single_line": ("cells", "lines"),
    "several_arrays": ("cells",),
    "markup": ("lines",),
    "prose": ("lines",),
    "syntax": ("lines",),
}
_CODES_OF_RUNNING_TEXT = "prose", "markup", "single_line", "long_word"


class Remedy(NamedTuple):
    label: str  # a key of the texts' table `remedies`
    settings: dict[str, str]  # by control name
    value: str = ""  # for the label's placeholder


def iter_remedies(error: NumbaGPTError, request: DatasetRequest) -> Iterator[Remedy]:
    """Yield the remedies for the error's code and fields, the likeliest first."""
    if not (input_name := INPUT_BY_SOURCE.get(request.source)):
        return
    code, fields = error.code, error.fields

    def create_remedy(label: str, value: str = "", /, **options: str) -> Remedy:
        return Remedy(label, {f"{input_name}_{name}": options[name] for name in options}, value)

    if code in _CODES_OF_RUNNING_TEXT:
        yield Remedy("text", {"source": f"{input_name}_text"})
    for number, cell in fields.get("columns", [])[:_MAX_BUTTON_COUNT]:
        yield create_remedy("column", f"{number}: {cell}", column=str(number), split="")
    for key in fields.get("keys", [])[:_MAX_BUTTON_COUNT]:
        yield create_remedy("key", key, column=key, split="")
    for sheet in fields.get("sheets", [])[:_MAX_BUTTON_COUNT]:
        yield create_remedy("sheet", sheet, sheet=sheet)
    for split in _SPLITS_BY_CODE.get(code, ()):
        if split != "lines" or fields.get("has_lines", True):
            yield create_remedy(split, split=split)
    if code == "ambiguous_header":
        yield create_remedy("header", header="yes")
        yield create_remedy("no_header", header="no")
    if code in ("encoding", "binary") and input_name == "upload":
        for encoding in ENCODINGS:
            if (encoding == "utf-16-le") == (code == "binary"):
                yield create_remedy("encoding", encoding, encoding=encoding)
    if request.read_options:
        yield create_remedy("reset", **dict.fromkeys(READ_OPTION_NAMES, ""))
