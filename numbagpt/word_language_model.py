"""A network with a character tokenizer, for word lists."""

from collections.abc import Sequence

import numpy as np

from numbagpt.arrays import Float64Array, Float64Matrix, Matrix, UInt64Array
from numbagpt.data.word_dataset import encode_words
from numbagpt.data.word_format import WordFormat
from numbagpt.engine import scoring
from numbagpt.engine.gradients import compute_gradients
from numbagpt.engine.network import Network
from numbagpt.engine.sampler import Sampler, SampleStatus
from numbagpt.engine.spans import TokenSpans
from numbagpt.engine.tracing import Trace, trace_forward
from numbagpt.errors import InputError
from numbagpt.language_model import LanguageModel
from numbagpt.settings import Settings
from numbagpt.tokenizers.char import UNKNOWN_TOKEN_ID, CharTokenizer

_WORDS_PER_CHUNK = 2**16  # bounds the memory for scoring


class WordLanguageModel(LanguageModel[CharTokenizer]):
    def __init__(
        self,
        tokenizer: CharTokenizer,
        settings: Settings,
        word_format: WordFormat | None = None,
        network: Network | None = None,
    ) -> None:
        super().__init__(tokenizer, settings, network)
        self.word_format = word_format  # of the training words, if it is known
        self.guidance: Matrix | None = None  # for sampling: see `recipes.style_guidance`

    def apply_guidance(self, scale: float = 1) -> WordLanguageModel:
        """Return the model whose `head` has `scale` times the guidance added; itself if none."""
        if self.guidance is None or not scale:
            return self
        guided = self.with_network(self.network.copy())
        guided.network.weights.head[:] += scale * self.guidance
        guided.guidance = None
        return guided

    @property
    def max_word_length(self) -> int:
        """In characters; BOS takes one position of the context."""
        return self.config.context_length - 1

    def get_encoding_error(self, word: str) -> str | None:
        """Return the reason why `word` cannot be encoded, or None."""
        for character in word:
            if character not in self.tokenizer.characters:
                return f"{character!r} is not in the model's vocabulary"
        if len(word) > self.max_word_length:
            return f"it has {len(word)} characters, and the model's limit is {self.max_word_length}"
        return None

    def validate_word(self, word: str) -> None:
        if reason := self.get_encoding_error(word):
            raise InputError(f"The model cannot encode {word[:40]!r}: {reason}.")

    def encode_words(self, words: Sequence[str]) -> TokenSpans:
        """Return one span for each word, unvalidated: see `get_encoding_error`."""
        return encode_words(self.tokenizer, words)

    def score_words(
        self, words: Sequence[str], thread_count: int = 1, *, truncate: bool = False
    ) -> Float64Array:
        """Return each word's log-probability, its end included; -inf if it cannot be encoded.

        With `truncate`, a word that exceeds the context length is scored up to that length.
        """
        scores = np.full(len(words), -np.inf)
        for first in range(0, len(words), _WORDS_PER_CHUNK):
            spans = self.encode_words(words[first : first + _WORDS_PER_CHUNK])
            is_valid = np.minimum.reduceat(spans.tokens, spans.starts) != UNKNOWN_TOKEN_ID
            if not truncate:
                is_valid &= spans.lengths <= self.config.context_length
            indices = np.flatnonzero(is_valid)
            scores[first + indices] = scoring.score_spans(
                self.network, spans.select(indices), thread_count
            )
        return scores

    def compute_loss(self, words: Sequence[str], thread_count: int = 1) -> float:
        """Return the cross-entropy in nats per token, with words truncated to the context."""
        token_count = sum(min(len(word) + 1, self.config.context_length) for word in words)
        scores = self.score_words(words, thread_count, truncate=True)
        return scoring.compute_mean_loss(scores, token_count)

    def compute_gradients(self, words: Sequence[str], thread_count: int = 1) -> dict[str, Matrix]:
        """Return the gradient of `compute_loss`. All characters must be in the vocabulary."""
        return compute_gradients(self.network, self.encode_words(words), thread_count)

    def compute_next_token_probabilities(
        self, prefixes: Sequence[str], temperature: float = 1
    ) -> Float64Matrix:
        """Return an array of shape (len(prefixes), vocab_size). Each prefix must be encodable."""
        spans = self.encode_words(prefixes)
        return scoring.compute_next_token_probabilities(self.network, spans, temperature)

    def trace_word(self, word: str, temperature: float = 1) -> Trace:
        """Return every activation, with one row for BOS and one for each character."""
        self.validate_word(word)
        return trace_forward(self.network, self.encode_words([word]).tokens[1:], temperature)

    def sample_words(
        self,
        generator_states: UInt64Array,
        temperature: float,
        thread_count: int = 1,
        *,
        complete_only: bool = False,
    ) -> list[str]:
        """Return one unconstrained sample for each pair of `generator_states`.

        `complete_only` drops the empty and the truncated samples.
        """
        sampler = Sampler(self.network, temperature)
        tokens, status_codes, _ = sampler.sample(generator_states, thread_count)
        if complete_only:
            tokens = tokens[status_codes == SampleStatus.ACCEPTED]
        return list(self.tokenizer.decode_rows(tokens).tolist())
