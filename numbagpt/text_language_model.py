"""A network with a BPE tokenizer, for running text."""

from collections.abc import Iterable, Sequence

import numpy as np

from numbagpt.arrays import Float64Array, Matrix
from numbagpt.engine import scoring
from numbagpt.engine.gradients import compute_gradients
from numbagpt.engine.spans import TokenSpans
from numbagpt.engine.tracing import Trace, trace_forward
from numbagpt.errors import InputError
from numbagpt.language_model import LanguageModel
from numbagpt.tokenizers.bpe import BpeTokenizer

# A trace or a gradient stores the activations of a whole text, the attention matrices included.
MAX_STORED_TOKEN_COUNT = 2048


def encode_texts(tokenizer: BpeTokenizer, texts: Iterable[str]) -> TokenSpans:
    """Return one span for each text. That of an empty text has the length 0."""
    tokens, lengths = tokenizer.encode_all(texts)
    return TokenSpans(tokens, lengths.cumsum() - lengths, lengths)


class TextLanguageModel(LanguageModel[BpeTokenizer]):
    def score_texts(self, texts: Sequence[str], thread_count: int = 1) -> Float64Array:
        """Return the log-probability that a sample starts with each text's tokens, in nats."""
        return scoring.score_spans(self.network, encode_texts(self.tokenizer, texts), thread_count)

    def compute_loss(self, texts: Sequence[str], thread_count: int = 1) -> float:
        """Return the cross-entropy in nats per character."""
        scores = self.score_texts(texts, thread_count)
        return scoring.compute_mean_loss(scores, sum(map(len, texts)))

    def compute_gradients(self, texts: Sequence[str], thread_count: int = 1) -> dict[str, Matrix]:
        """Return the gradient of `compute_loss` on non-empty texts."""
        spans = self._encode_short_texts(texts)
        tokens_per_character = len(spans.tokens) / sum(map(len, texts))
        gradients = compute_gradients(self.network, spans, thread_count)
        return {name: gradient * tokens_per_character for name, gradient in gradients.items()}

    def compute_next_token_probabilities(self, prompt: str, temperature: float = 1) -> Float64Array:
        """Return an array of shape (vocab_size,)."""
        tokens = self.tokenizer.encode(prompt)[-self.config.receptive_field - 1 :]
        spans = TokenSpans.from_rows(np.append(tokens, self.tokenizer.bos_token_id)[None])
        return np.asarray(
            scoring.compute_next_token_probabilities(self.network, spans, temperature)[0]
        )

    def trace_text(self, text: str, temperature: float = 1) -> Trace:
        """Return every activation, with one row for each token of a non-empty text as a target."""
        return trace_forward(self.network, self._encode_short_texts([text]).tokens, temperature)

    def _encode_short_texts(self, texts: Sequence[str]) -> TokenSpans:
        spans = encode_texts(self.tokenizer, texts)
        if (token_count := int(spans.lengths.max())) > MAX_STORED_TOKEN_COUNT:
            raise InputError(
                f"A text has {token_count:,} tokens, and the limit for a trace or a gradient is "
                f"{MAX_STORED_TOKEN_COUNT:,}. Split it."
            )
        return spans
