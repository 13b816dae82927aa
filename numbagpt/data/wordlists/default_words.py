"""The public Python accessor for the default word list."""

from numbagpt.data.wordlists.default_list import locate_list
from numbagpt.data.wordlists.reader import read_words


def default_words() -> list[str]:
    """Return the words of `input.txt`, the commands' default list. Download it if it is missing."""
    return read_words(locate_list())
