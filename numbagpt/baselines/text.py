"""Baselines for a text model: a character 4-gram, and the overlap of a sample with the text."""

from collections.abc import Sequence

import numpy as np

from numbagpt.arrays import Int32Array
from numbagpt.baselines.kneser_ney import KneserNeyModel
from numbagpt.tokenizers.code_points import count_unique, gather_clipped, get_code_points

MIN_COPY_LENGTH = 40  # characters; shorter matches also occur between independent texts
_MAX_CHARACTER_COUNT = 2**15  # so that a 4-gram fits 63 bits


def compute_fourgram_loss(training_texts: Sequence[str], test_texts: Sequence[str]) -> float:
    """Return the cross-entropy on `test_texts` in nats per character."""
    characters, _ = count_unique(get_code_points("".join([*training_texts, *test_texts])))
    token_ids = np.zeros(int(characters[-1]) + 1, np.int32)
    token_ids[characters] = np.arange(len(characters)) % _MAX_CHARACTER_COUNT
    bos = min(len(characters), _MAX_CHARACTER_COUNT)

    def encode_texts(texts: Sequence[str]) -> Int32Array:
        tokens = gather_clipped(token_ids, get_code_points("".join(texts)))
        return np.insert(tokens, np.cumsum([0, *map(len, texts[:-1])]), bos)

    model = KneserNeyModel(encode_texts(training_texts), bos + 1, 4)
    tokens = encode_texts(test_texts)
    return float(model.compute_token_losses(tokens)[tokens[1:] != bos].mean())


def compute_copied_fraction(sample: str, texts: Sequence[str]) -> float:
    """Return the fraction of `sample` in passages of `MIN_COPY_LENGTH` or more from `texts`."""

    def is_in_texts(start: int, length: int) -> bool:
        return any(sample[start : start + length] in text for text in texts)

    # Each such passage contains an aligned block of half the length, and few blocks match.
    is_copied, block_length = np.zeros(len(sample), bool), MIN_COPY_LENGTH // 2
    for block in range(0, len(sample) - block_length + 1, block_length):
        if is_in_texts(block, block_length):
            last_start = min(block, len(sample) - MIN_COPY_LENGTH)
            for start in range(max(block - block_length + 1, 0), last_start + 1):
                if is_in_texts(start, MIN_COPY_LENGTH):
                    is_copied[start : start + MIN_COPY_LENGTH] = True
    return float(is_copied.mean()) if sample else 0.0
