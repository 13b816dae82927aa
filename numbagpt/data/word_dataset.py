"""Words as token spans, and as a stream of training sequences."""

from collections.abc import Sequence

import numpy as np

from numbagpt.data.samplers import IndexSampler
from numbagpt.data.wordlists.wordlist import join_lines
from numbagpt.engine.spans import TokenSpans
from numbagpt.tokenizers.char import WORD_SEPARATOR, CharTokenizer


def encode_words(tokenizer: CharTokenizer, words: Sequence[str]) -> TokenSpans:
    """Return a span for each word: its characters and a closing BOS.

    The tokens are `BOS w o r d BOS w o r d BOS`, and may include `UNKNOWN_TOKEN_ID`.
    """
    tokens = tokenizer.encode(join_lines(words))
    bos_indices = np.flatnonzero(tokens == tokenizer.bos_token_id)
    if len(bos_indices) > len(words) + 1:
        return encode_words(tokenizer, [word.replace(WORD_SEPARATOR, "\0") for word in words])
    return TokenSpans(tokens, bos_indices[:-1] + 1, np.diff(bos_indices))


class WordDataset:
    """The words of `spans`, in the order of `sampler`."""

    def __init__(self, spans: TokenSpans, sampler: IndexSampler) -> None:
        self.spans, self._sampler = spans, sampler
        self.mean_length = spans.mean_length

    def get_spans(self, first: int, count: int) -> TokenSpans:
        return self.spans.select(self._sampler(first, count))
