"""Presets for running text: complete settings from a preset, the text's size and overrides."""

import math
from typing import NamedTuple

from numbagpt.engine.sharding import get_shard_count_by_tokens
from numbagpt.settings import Overrides, Preset, Settings


class TextShape(NamedTuple):
    width: int
    layers: int
    heads: int
    context: int
    batch: int
    vocab_size: int
    learning_rate: float  # Muon's


class TextPreset(NamedTuple):
    compute_budget: float  # in the unit of `_estimate_step_cost`; it bounds the time
    shapes: dict[int, TextShape]  # by the text's minimum size in bytes


_SHORT_TEXT_BYTES = 400_000
_TINY = TextShape(32, 2, 2, 32, 32, 257, 0.04)
_SMALL = TextShape(64, 3, 4, 64, 32, 257, 0.03)
_QUICK = TextShape(48, 2, 3, 32, 32, 400, 0.05)
_STANDARD = TextShape(96, 2, 6, 64, 32, 400, 0.05)
_BEST = TextShape(96, 6, 4, 128, 32, 257, 0.03)
# Merges let a budget cover more text, but they overfit a text that is seen many times.
_PRESETS: dict[Preset, TextPreset] = {
    "quick": TextPreset(
        1.05e11, {0: _TINY, 50_000: _QUICK, _SHORT_TEXT_BYTES: _QUICK._replace(vocab_size=768)}
    ),
    "standard": TextPreset(
        1.3e12,
        {
            0: _TINY,
            50_000: _SMALL,
            _SHORT_TEXT_BYTES: _STANDARD,
            800_000: _STANDARD._replace(vocab_size=640),
        },
    ),
    "best": TextPreset(1.4e13, {0: _TINY, 50_000: _SMALL, _SHORT_TEXT_BYTES: _BEST}),
}
_MAX_EPOCH_COUNT = 20
_MIN_STEP_COUNT = 50
_FINETUNING_EPOCH_COUNT = 4
_FINETUNING_RATE_FACTOR = 0.2
_RATE_FACTORS = {"muon": 1.0, "adam": 0.16, "sgd": 4.0}


def _select_shape(preset: Preset, byte_count: int) -> TextShape:
    shapes = _PRESETS[preset].shapes
    return shapes[max(size for size in shapes if size <= byte_count)]


def derive_vocab_size(preset: Preset, byte_count: int, character_count: int) -> int:
    """Return the default. A script with several bytes per character needs merges for those."""
    vocab_size = _select_shape(preset, byte_count).vocab_size
    is_multibyte = byte_count > 1.5 * character_count
    return max(vocab_size, 1024) if is_multibyte or byte_count > 3_000_000 else vocab_size


def _estimate_step_cost(settings: Settings, vocab_size: int) -> int:
    """Return a step's multiply-adds, with other operations converted at their measured cost."""
    width, layers, context = settings.width, settings.layers, settings.context
    linear_cost = 3 * (12 * layers * width**2 + vocab_size * width)
    attention_cost = layers * context * (6 * width + 60 * settings.heads)
    token_cost = linear_cost + attention_cost + 250 * layers * width + 120 * vocab_size
    return token_cost * settings.batch * context + 150 * layers * width**3


def derive_text_settings(
    byte_count: int,
    token_count: int,
    vocab_size: int,
    overrides: Overrides,
    source: Settings | None = None,
) -> Settings:
    """Return `overrides`, completed for a text of this size. `source` is the model to fine-tune."""
    preset, shape = overrides["preset"], _select_shape(overrides["preset"], byte_count)
    dimensions = source or shape
    context = overrides.get("context", max(min(dimensions.context, token_count), 2))
    width = overrides.get("width", dimensions.width + -dimensions.width % overrides.get("heads", 1))
    # The tokens per step stay the same with another context, up to the whole text.
    batch = max(min(shape.batch * shape.context, token_count) // context, 1)
    settings = Settings(
        preset=preset,
        width=width,
        layers=dimensions.layers,
        heads=math.gcd(width, dimensions.heads),
        context=source.context if source else context,
        batch=batch,
        steps=0,
        warmup_steps=0,
        learning_rate=0.0,
        dropout=0.0,
        weight_decay=0.0,
        precision=source.precision if source else "float32",
        seed=overrides["seed"],
        optimizer="muon",
        without=source.without if source else (),
        position_encoding="alibi",
        token_shift=source.token_shift if source else True,
    )._replace(**overrides)

    steps_per_epoch = token_count / (settings.batch * settings.context)
    max_steps = (_FINETUNING_EPOCH_COUNT if source else _MAX_EPOCH_COUNT) * steps_per_epoch
    affordable_steps = _PRESETS[preset].compute_budget / _estimate_step_cost(settings, vocab_size)
    steps = overrides.get("steps", max(round(min(max_steps, affordable_steps)), _MIN_STEP_COUNT))
    epoch_count = steps / steps_per_epoch
    # Without weight decay, a long run at Muon's high rate is unstable.
    weight_decay = 0.06 if epoch_count < 5 else 0.15 if epoch_count < 12 else 0.3
    dropout = 0.1 if epoch_count >= (5 if byte_count < _SHORT_TEXT_BYTES else 12) else 0.0
    learning_rate = shape.learning_rate * _RATE_FACTORS[settings.optimizer]
    learning_rate *= min(math.sqrt(settings.batch / batch), 1)
    return settings._replace(
        steps=steps,
        warmup_steps=steps // 20,
        learning_rate=round(learning_rate * (_FINETUNING_RATE_FACTOR if source else 1), 6),
        dropout=dropout,
        weight_decay=weight_decay,
        shards=get_shard_count_by_tokens(settings.batch, settings.context),
    )._replace(**overrides)
