"""A Bloom filter of the pretraining corpus's words. `tools/pretrain` builds the file.

It contains each of them, in any letter case, and about one in a thousand other words.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from numbagpt.arrays import UInt64Array

CORPUS_FILTER_FILE = Path(__file__).with_name("corpus-filter.bin")
_BITS_PER_WORD, _HASH_COUNT = 15, 10
_MAX_HASHED_LENGTH = 32  # no word of the corpus is that long
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_POWERS = np.full(_MAX_HASHED_LENGTH, _GOLDEN_RATIO).cumprod()


def build_corpus_filter(folded_words: Sequence[str]) -> bytes:
    """Return the file's content for distinct, case-folded words."""
    bits = np.zeros(-(-len(folded_words) * _BITS_PER_WORD // 8) * 8, bool)
    bits[_compute_bit_indices(folded_words, len(bits))] = True
    return np.packbits(bits, bitorder="little").tobytes()


def find_corpus_words(folded_words: Sequence[str]) -> NDArray[np.bool_]:
    """Return whether the filter contains each of the case-folded words."""
    content = _load_corpus_filter()
    indices = _compute_bit_indices(folded_words, 8 * len(content))
    return np.asarray((content[indices >> 3] >> (indices & 7) & 1).all(axis=0))


@cache
def _load_corpus_filter() -> NDArray[np.uint8]:
    return np.fromfile(CORPUS_FILTER_FILE, np.uint8)


def _compute_bit_indices(words: Sequence[str], bit_count: int) -> UInt64Array:
    """Return (_HASH_COUNT, len(words)) indices, by double hashing of the code points."""
    code_points = np.array(words, f"U{_MAX_HASHED_LENGTH}").view(np.uint32)
    hashes = code_points.reshape(-1, _MAX_HASHED_LENGTH) @ _POWERS  # a polynomial, modulo 2^64
    hashes = (hashes ^ hashes >> 29) * _GOLDEN_RATIO
    steps = np.arange(_HASH_COUNT, dtype=np.uint64)[:, None]
    return np.asarray(((hashes >> 32) + steps * (hashes & 0xFFFFFFFF)) % np.uint64(bit_count))
