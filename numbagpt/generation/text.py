"""Streaming the continuation of a prompt from a text model."""

import codecs
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from numbagpt.data.texts.reader import validate_text, validate_texts
from numbagpt.engine.rng import Generator
from numbagpt.engine.streaming import stream_tokens
from numbagpt.errors import SettingsError
from numbagpt.settings import (
    DEFAULT_TEMPERATURE,
    DEFAULT_TEXT_LENGTH,
    resolve_seed,
    validate_option,
)
from numbagpt.text_language_model import TextLanguageModel

# A byte-level model can sample any byte, but must not send control codes to a terminal.
_DROPPED_CHARACTERS = dict.fromkeys([*range(9), *range(11, 32), *range(127, 160), 0xFFFD])
_MAX_TOKENS_WITHOUT_TEXT = 1000  # after which an untrained model's stream ends


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class TextGenerationConfig:
    """`TextModel.generate` documents the fields."""

    max_length: int = DEFAULT_TEXT_LENGTH
    temperature: float = DEFAULT_TEMPERATURE
    top_k: int | None = None
    top_p: float | None = None
    seed: int | None = None
    stop: str | Iterable[str] | None = ()

    def validate(self) -> TextGenerationConfig:
        """Return a copy with built-in numbers, a seed, and a tuple of stop strings."""
        stops = () if self.stop is None else tuple(validate_texts(self.stop, "--stop"))
        if "" in stops:
            raise SettingsError("--stop must not be empty.")
        return replace(
            self,
            max_length=validate_option("max_length", self.max_length),
            temperature=validate_option("temperature", self.temperature),
            top_k=None if self.top_k is None else validate_option("top_k", self.top_k),
            top_p=None if self.top_p is None else validate_option("top_p", self.top_p),
            seed=resolve_seed(self.seed),
            stop=stops,
        )


class TextGenerator:
    """One config, for any number of prompts. The random stream continues across calls."""

    def __init__(self, model: TextLanguageModel, config: TextGenerationConfig) -> None:
        self._model, self._config = model, config.validate()
        self._seed_generator = Generator(resolve_seed(self._config.seed))

    def stream_continuation(self, prompt: str) -> Iterator[str]:
        """Return pieces of whole characters, up to `max_length` or a stop string."""
        pieces = self._sample_pieces(validate_text(prompt, "The prompt"))
        return _truncate_stream(pieces, self._config.max_length, tuple(self._config.stop or ()))

    def _sample_pieces(self, prompt: str) -> Iterator[str]:
        config, tokenizer = self._config, self._model.tokenizer
        tokens = tokenizer.encode(prompt)
        # Token healing: a prompt may end inside what training saw as one token, such as the space
        # of " the". So its last token is sampled again, among the tokens that start with it.
        repeated = tokenizer.decode_bytes(tokens[-1:].tolist())
        first_mask = np.array([each.startswith(repeated) for each in tokenizer.token_bytes])
        generator = Generator(int(self._seed_generator.sample_bits(1)[0]))
        options = config.temperature, config.top_k, config.top_p
        decoder, skipped_count = codecs.getincrementaldecoder("utf-8")("ignore"), len(repeated)
        silent_count = 0
        for chunk in stream_tokens(
            self._model.network, tokens[:-1], first_mask, generator, *options
        ):
            content, skipped_count = tokenizer.decode_bytes(chunk.tolist())[skipped_count:], 0
            piece = decoder.decode(content).translate(_DROPPED_CHARACTERS)
            silent_count = 0 if piece else silent_count + len(chunk)
            if silent_count > _MAX_TOKENS_WITHOUT_TEXT:
                return
            yield piece


def _truncate_stream(
    pieces: Iterator[str], max_length: int, stops: tuple[str, ...]
) -> Iterator[str]:
    """Yield the text before the first stop string, and at most `max_length` characters."""
    held_count, pending = max(map(len, stops), default=1) - 1, ""
    for piece in pieces:
        pending += piece
        stop_indices = [index for stop in stops if (index := pending.find(stop)) >= 0]
        # The last characters are held back, since they may turn out to start a stop string.
        ready_count = len(pending) - held_count
        if (end := min([max_length, *stop_indices])) <= ready_count:
            pending = pending[:end]
            break
        if ready_count > 0:
            yield pending[:ready_count]
            pending, max_length = pending[ready_count:], max_length - ready_count
    if pending:
        yield pending[:max_length]
