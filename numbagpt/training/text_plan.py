"""The plan for training on running text: its tokenizer, settings and validation split."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from os import PathLike
from typing import Any

from numbagpt.baselines.text import compute_fourgram_loss
from numbagpt.data.text_dataset import TextDataset
from numbagpt.data.texts.reader import end_with_newline, validate_texts
from numbagpt.data.texts.splits import Segment, sample_segments, split_texts
from numbagpt.engine.kernel_loader import FILL_RANDOM, load_kernels
from numbagpt.engine.rng import Generator
from numbagpt.engine.spans import TokenSpans
from numbagpt.engine.trainer import Trainer
from numbagpt.errors import InputError, SettingsError
from numbagpt.language_model import build_model_config, validate_training_memory
from numbagpt.model import TextModel, load
from numbagpt.recipes.initialization import initialize_text_weights
from numbagpt.recipes.text_presets import derive_text_settings, derive_vocab_size
from numbagpt.recipes.tokenizer import MAX_SAMPLE_LENGTH, train_tokenizer
from numbagpt.settings import Overrides, Settings, validate_option
from numbagpt.storage.history import TextHistory
from numbagpt.text_language_model import TextLanguageModel, encode_texts
from numbagpt.tokenizers.bpe import BpeTokenizer
from numbagpt.training.initializers import validate_dimensions
from numbagpt.training.metrics import LOSS_DIGITS, round_curve
from numbagpt.training.options import TrainingOptions
from numbagpt.training.plan import TrainingResult

_MIN_TEXT_LENGTH = 10  # characters
_HASH_BLOCK_LENGTH = 2**24


@dataclass(repr=False, eq=False)
class TextPlan:
    """It implements `TrainingPlan`. Its losses are in nats per character."""

    training_segments: list[Segment]
    training_spans: TokenSpans
    validation_texts: list[str]
    tokenizer: BpeTokenizer
    settings: Settings
    source: TextLanguageModel | None  # to fine-tune
    origin: dict[str, Any]
    is_inherited = False
    max_evaluation_count = 16

    @property
    def training_length(self) -> int:
        return sum(segment.length for segment in self.training_segments)

    @property
    def validation_length(self) -> int:
        return sum(map(len, self.validation_texts))

    @property
    def loss_scales(self) -> tuple[float, float]:
        validation_scale = len(self._validation_spans.tokens) / max(self.validation_length, 1)
        return len(self.training_spans.tokens) / self.training_length, validation_scale

    @cached_property
    def _validation_spans(self) -> TokenSpans:
        return encode_texts(self.tokenizer, self.validation_texts)

    def create_trainers(self, thread_count: int) -> list[Trainer]:
        model, settings = TextLanguageModel(self.tokenizer, self.settings), self.settings
        if self.source:
            model.network.load_state_dict(self.source.network.get_state_dict())
        else:
            initialize_text_weights(model.network, Generator(settings.seed))
        dataset = TextDataset(self.training_spans, settings.context, settings.seed)
        return [model.create_trainer(dataset, thread_count)]

    def encode_validation_sets(self) -> list[TokenSpans]:
        return [self._validation_spans] if self.validation_texts else []

    def build_model(self, result: TrainingResult) -> TextModel:
        model = TextLanguageModel(self.tokenizer, self.settings, result.network)
        curve = result.training_curve
        if not curve:  # an untrained network also has a loss
            curve = [(0, model.compute_loss(sample_segments(self.training_segments, 5000)))]
        history = TextHistory(
            training_characters=self.training_length,
            validation_characters=self.validation_length,
            best_step=result.step,
            validation_loss=result.validation_loss,
            uniform_loss=round(
                math.log(self.tokenizer.vocab_size) * self.loss_scales[0], LOSS_DIGITS
            ),
            fourgram_loss=self._fourgram_loss,
            training_curve=round_curve(curve),
            validation_curve=round_curve(result.validation_curve),
        )
        return TextModel(model, history, self.origin, result.snapshots)

    @cached_property
    def _fourgram_loss(self) -> float | None:
        if not self.validation_texts:
            return None
        texts = sample_segments(self.training_segments, MAX_SAMPLE_LENGTH)
        return round(compute_fourgram_loss(texts, self.validation_texts), LOSS_DIGITS)


def plan_text_training(texts: Sequence[str], options: TrainingOptions) -> TextPlan:
    overrides = options.resolve_overrides()
    _validate_text_overrides(overrides)
    source = _load_source(options, overrides)
    texts, validation = _prepare_texts(texts, "text"), options.validation
    if validation is None or isinstance(validation, Real):
        fraction = None if validation is None else validate_option("validation", float(validation))
        segments, blocks = split_texts(texts, fraction)
        validation_texts = [block.read() for block in blocks]
        requested = "the default" if fraction is None else fraction
    else:
        validation_texts = _prepare_texts(validation, "validation")
        segments, requested = split_texts(texts, 0)[0], f"text {_compute_digest(validation_texts)}"
    if (length := sum(segment.length for segment in segments)) < _MIN_TEXT_LENGTH:
        raise InputError(
            f"The text has {length} characters to train on, and the minimum is {_MIN_TEXT_LENGTH}."
        )

    byte_count, vocab_size = _estimate_byte_count(segments), options.vocab_size
    if source:
        tokenizer = source.tokenizer
    elif vocab_size is None:
        vocab_size = derive_vocab_size(overrides["preset"], byte_count, length)
        tokenizer = train_tokenizer(segments, vocab_size, is_requested=False)
    else:
        tokenizer = train_tokenizer(segments, vocab_size)
    spans = encode_texts(tokenizer, (segment.read() for segment in segments))
    settings = derive_text_settings(
        byte_count,
        len(spans.tokens),
        tokenizer.vocab_size,
        overrides,
        source.settings if source else None,
    )
    if source:
        settings = settings._replace(start="model", start_digest=source.network.compute_digest())
    validate_training_memory(build_model_config(settings, tokenizer.vocab_size), settings)
    entry_points = "train", "score", "stream"
    load_kernels(*(f"{name}-{settings.precision}" for name in entry_points), FILL_RANDOM)
    origin = {
        "text": _compute_digest(texts),
        "characters": sum(map(len, texts)),
        "validation": requested,
        "vocab_size": tokenizer.vocab_size,
    }
    return TextPlan(segments, spans, validation_texts, tokenizer, settings, source, origin)


def _validate_text_overrides(overrides: Overrides) -> None:
    if overrides["preset"] == "reference":
        raise SettingsError("--preset reference is for word lists. Use quick, standard or best.")
    if "positions" in overrides.get("without", ()):
        raise SettingsError(
            "--without positions needs a position table, and text models have none."
        )
    if (context := overrides.get("context", 2)) < 2:
        raise SettingsError(f"--context must be at least 2 for text, not {context}.")


def _prepare_texts(texts: object, name: str) -> list[str]:
    validated = validate_texts(texts, name)
    if not validated or any(not text or text.isspace() for text in validated):
        raise InputError(f"{name} is empty.")
    return list(map(end_with_newline, validated))


def _load_source(options: TrainingOptions, overrides: Overrides) -> TextLanguageModel | None:
    """Return the model to fine-tune, if `start` names one."""
    start = options.start
    if start is None or start == "scratch":
        return None
    model = load(start) if isinstance(start, str | PathLike) and start != "base" else start
    if not isinstance(model, TextModel):
        raise SettingsError(f"--start must be scratch or a text model, not {start!r:.60}.")
    validate_dimensions(model.settings, overrides)
    if options.vocab_size not in (None, model.vocab_size):
        raise SettingsError(
            f"--vocab-size {options.vocab_size} does not match the initial model, which has "
            f"{model.vocab_size}. Omit it, or use --start scratch."
        )
    return model.language_model


def _estimate_byte_count(segments: list[Segment]) -> int:
    sample = "".join(sample_segments(segments, 100_000))
    return sum(segment.length for segment in segments) * len(sample.encode()) // len(sample)


def _compute_digest(texts: Sequence[str]) -> str:
    digest = hashlib.sha256(repr(list(map(len, texts))).encode())
    for text in texts:
        for start in range(0, len(text), _HASH_BLOCK_LENGTH):
            digest.update(text[start : start + _HASH_BLOCK_LENGTH].encode())
    return digest.hexdigest()
