"""Training a BPE tokenizer on a corpus."""

import logging
from collections.abc import Sequence

from numbagpt.data.texts.splits import Segment, sample_segments
from numbagpt.settings import validate_option
from numbagpt.tokenizers.bpe import BpeTokenizer

MAX_SAMPLE_LENGTH = 2_000_000  # characters; more would hardly change the frequent pairs


def train_tokenizer(
    segments: Sequence[Segment], vocab_size: int, is_requested: bool = True
) -> BpeTokenizer:
    """Return a tokenizer of at most `vocab_size` tokens. Log a shortfall if the user chose it."""
    vocab_size = validate_option("vocab_size", vocab_size)
    tokenizer = BpeTokenizer.train(sample_segments(segments, MAX_SAMPLE_LENGTH), vocab_size)
    if is_requested and tokenizer.vocab_size < vocab_size:
        logging.getLogger("numbagpt").info(
            f"The vocabulary has {tokenizer.vocab_size} tokens instead of {vocab_size}, since no "
            "other pair occurs twice."
        )
    return tokenizer
