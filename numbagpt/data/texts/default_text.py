"""The default text: Tiny Shakespeare, downloaded once into the cache directory."""

import hashlib
import os
from contextlib import suppress

from numbagpt.data.download import download_file
from numbagpt.errors import InputError
from numbagpt.system.cache import get_cache_directory, write_cache_file

TEXT_MIRROR_VARIABLE = "NUMBAGPT_TEXT_URL"
TEXT_URL = (
    "https://raw.githubusercontent.com/karpathy/char-rnn/"
    "6f9487a6fe5b420b7ca9afb0d7c078e37c1d1b4e/data/tinyshakespeare/input.txt"
)
TEXT_SHA256 = "86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed"
TEXT_BYTES = 1_115_394
_TIMEOUT_SECONDS = 30


def default_text() -> str:
    """Return Tiny Shakespeare, the text that nanoGPT trains on."""
    path = get_cache_directory() / "tinyshakespeare.txt"
    with suppress(OSError):
        if hashlib.sha256(content := path.read_bytes()).hexdigest() == TEXT_SHA256:
            return content.decode()
    url = os.environ.get(TEXT_MIRROR_VARIABLE) or TEXT_URL
    try:
        content = download_file(url, TEXT_SHA256, TEXT_BYTES, _TIMEOUT_SECONDS)
    except OSError as error:
        raise InputError(
            f"Could not load Tiny Shakespeare: {error}. Name a text file, or set "
            f"{TEXT_MIRROR_VARIABLE} to a mirror of {TEXT_URL}."
        ) from None
    write_cache_file(path, content)
    return content.decode()
