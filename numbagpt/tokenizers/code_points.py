"""Strings as arrays of code points, and vectorized lookups and counts on such arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_CHUNK_SIZE = 2**14  # NumPy converts indices to 64 bits, so chunks keep that copy in the cache
_MAX_BIN_COUNT = 2**18


def get_code_points(text: str) -> NDArray[Any]:
    """Return a read-only array: uint8 for ASCII, which needs a quarter of the memory, or uint32."""
    if text.isascii():
        return np.frombuffer(text.encode(), np.uint8)
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def gather_clipped(table: NDArray[Any], indices: NDArray[Any]) -> NDArray[Any]:
    """Return `table[indices]` for 1-D arrays, with the last entry for indices past the end."""
    values = np.empty(len(indices), table.dtype)
    for first in range(0, len(indices), _CHUNK_SIZE):
        chunk = slice(first, first + _CHUNK_SIZE)
        table.take(indices[chunk], out=values[chunk], mode="clip")
    return values


def encode_ngrams(digits: NDArray[Any], order: int, base: int) -> NDArray[Any]:
    """Return each window of `order` digits as one number in `base`, in the narrowest dtype."""
    codes = digits[: len(digits) - order + 1].astype(np.min_scalar_type(base**order))
    for offset in range(1, order):
        codes *= base
        np.add(codes, digits[offset:][: len(codes)], codes, casting="unsafe")
    return codes


def count_unique(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the distinct values in ascending order, and their counts.

    Small values are counted in bins, since sorting takes twenty times as long on most CPUs.
    """
    bin_count = int(values.max(initial=0)) + 1
    if bin_count > _MAX_BIN_COUNT:
        return np.unique(values, return_counts=True)
    counts, chunk_size = np.zeros(bin_count, np.intp), max(_CHUNK_SIZE, bin_count)
    for first in range(0, len(values), chunk_size):
        counts += np.bincount(values[first : first + chunk_size], minlength=bin_count)
    return np.flatnonzero(counts), counts[counts > 0]


def get_unique_characters(text: str) -> str:
    """Return the distinct characters in ascending order."""
    if text.isascii():  # 128 substring searches are faster than one counting pass
        return "".join(character for character in map(chr, range(128)) if character in text)
    return "".join(map(chr, count_unique(get_code_points(text))[0].tolist()))
