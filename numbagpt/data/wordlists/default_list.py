"""The default word list: `input.txt`, downloaded on first use, with a bundled fallback."""

import hashlib
import os
import warnings
from pathlib import Path

from numbagpt.data.download import download_file
from numbagpt.data.text_io import FilePath
from numbagpt.errors import NumbaGPTWarning, OutputError
from numbagpt.system.files import write_atomically

DEFAULT_LIST = Path("input.txt")
BUNDLED_LIST = Path(__file__).parent / "names-2018.txt"

MIRROR_VARIABLE = "NUMBAGPT_NAMES_URL"
REFERENCE_URL = (
    "https://raw.githubusercontent.com/karpathy/makemore/"
    "988aa59e4d8fefa526d06f3b453ad116258398d4/names.txt"
)
REFERENCE_SHA256 = "0a30b5557f192f32ab962680889aac5f6fda0f4cecf40a6d0b5694f58ea8cc4d"
REFERENCE_BYTES = 228_145
DOWNLOAD_TIMEOUT_SECONDS = 4


def is_reference_list(path: Path) -> bool:
    """Return whether the file has the reference checksum. Users may overwrite `input.txt`."""
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == REFERENCE_SHA256


def locate_list(path: FilePath | None = None) -> Path:
    """Return the path to read, by default `input.txt`, which is downloaded if it is missing.

    If the download fails, warn and return `BUNDLED_LIST`.
    """
    path = DEFAULT_LIST if path is None else Path(path)
    if path != DEFAULT_LIST or path.exists(follow_symlinks=False):
        return path
    url = os.environ.get(MIRROR_VARIABLE) or REFERENCE_URL
    try:
        content = download_file(url, REFERENCE_SHA256, REFERENCE_BYTES, DOWNLOAD_TIMEOUT_SECONDS)
        write_atomically({DEFAULT_LIST: content}, replace=False)
    except (OSError, OutputError) as error:
        warnings.warn(
            f"Could not load {DEFAULT_LIST}: {str(error).rstrip('.')}. Using the bundled name "
            "list, so the numbers differ from example-output.md. For the reference list, save "
            f"{REFERENCE_URL} as {DEFAULT_LIST}, or set {MIRROR_VARIABLE} to a mirror of it.",
            NumbaGPTWarning,
            stacklevel=3,
        )
        return BUNDLED_LIST
    return DEFAULT_LIST
