"""The user's cache directory, for compiled kernels and downloads. It may be deleted at any time."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from numbagpt.errors import OutputError
from numbagpt.system.files import write_atomically

CACHE_VARIABLE = "NUMBAGPT_CACHE_DIR"


def get_cache_directory() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("numbagpt"))


def write_cache_file(path: Path, content: bytes) -> None:
    with suppress(OSError, OutputError):  # without a cache, the next run repeats the work
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically({path: content})
