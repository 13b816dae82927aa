"""Common English words. They make poor names, and a pretrained model samples them often."""

from functools import cache
from pathlib import Path

from numbagpt.data.known_words import KnownWords

COMMON_WORDS_FILE = Path(__file__).with_name("common-words.txt")
_MAX_COMMON_FRACTION = 0.2  # above it, the list itself consists of common words


@cache
def load_common_words() -> frozenset[str]:
    _credit, _, words = COMMON_WORDS_FILE.read_text(encoding="utf-8").partition("\n")
    return frozenset(words.split())


def get_excluded_common_words(known_words: KnownWords | None) -> frozenset[str]:
    words = known_words.folded if known_words else frozenset()
    is_common = len(words & load_common_words()) > _MAX_COMMON_FRACTION * len(words)
    return frozenset() if is_common else load_common_words()
