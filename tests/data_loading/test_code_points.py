"""Vectorized code point operations, compared with pure Python."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from numbagpt.tokenizers.code_points import (
    count_unique,
    encode_ngrams,
    gather_clipped,
    get_unique_characters,
)


@pytest.mark.parametrize("base", [2, 16, 27, 256, 513, 30_001])
@pytest.mark.parametrize("digit_count", [2, 40_000])
def test_bigram_counts_match_counter(base, digit_count):
    random_digits = np.random.default_rng(base).integers(base, size=digit_count)
    digits = np.append(random_digits, [base - 1] * 2)
    expected = Counter(first * base + second for first, second in pairwise(digits.tolist()))
    codes, counts = count_unique(encode_ngrams(digits.astype(np.int32), 2, base))
    assert list(zip(codes.tolist(), counts.tolist(), strict=True)) == sorted(expected.items())


def test_gather_clips_indices_to_the_last_entry():
    indices = np.arange(40_000, dtype=np.uint32) % 7
    expected = ([5, 6] + [8] * 5) * 5714 + [5, 6]
    assert gather_clipped(np.array([5, 6, 8]), indices).tolist() == expected


@pytest.mark.parametrize("text", ["", "banana\n\0\x7f", "Zoé", "\U0010ffff花a花"])
def test_unique_characters_are_sorted(text):
    assert get_unique_characters(text) == "".join(sorted(set(text)))
