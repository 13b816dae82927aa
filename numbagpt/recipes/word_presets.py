"""Presets for word lists: complete settings from a preset, list statistics and overrides."""

import math
from typing import NamedTuple

from numbagpt.data.wordlists.wordlist import ValidatedWordList
from numbagpt.engine.config import ModelConfig
from numbagpt.engine.sharding import get_shard_count_by_tokens
from numbagpt.settings import Overrides, Preset, Settings

REFERENCE = Settings(
    preset="reference",
    width=16,
    layers=1,
    heads=4,
    context=16,
    batch=1,
    steps=1000,
    warmup_steps=0,
    learning_rate=0.01,
    dropout=0.0,
    weight_decay=0.0,
    precision="float64",
    seed=1,
)


class DatasetStatistics(NamedTuple):
    word_count: int
    distinct_count: int
    max_word_length: int
    tokens_per_word: float

    @classmethod
    def from_words(
        cls, words: ValidatedWordList, all_words: ValidatedWordList
    ) -> DatasetStatistics:
        """`all_words` also includes the validation words that the user supplied."""
        tokens_per_word = (len(words.lines) - 1 - len(words)) / len(words) + 1
        return cls(len(words), len(all_words.distinct), all_words.lengths.longest, tokens_per_word)


class FineTuningPreset(NamedTuple):
    epoch_count: float
    learning_rate: float  # at the pretrained model's width and batch size 16
    dropout: float
    compute_budget: float  # as in `ScratchPreset`
    max_distinct_count: int  # from here on, training from scratch does better


class MuonPreset(NamedTuple):
    batch: int
    learning_rate: float  # from batch size 128
    weight_decay: float
    sample_fraction: float = 1.0  # of the samples that Adam would train on
    dropout_factor: float = 1.0  # relative to Adam's


class ScratchPreset(NamedTuple):
    sizes: dict[int, tuple[int, int]]  # by minimum distinct word count: (width, layer count)
    epoch_range: tuple[int, int]  # for a long list, and for a short one
    compute_budget: float  # the maximum of parameters times tokens, which bounds the time
    muon: MuonPreset


class Recipe(NamedTuple):
    settings: Settings | ScratchPreset  # fixed, or derived from the list
    finetuning: FineTuningPreset | None = None
    folds_select_weights: bool = True  # otherwise cross-validation only measures the loss
    # Standard deviations times √width. Small residual projections make training faster.
    init_std: float = 0.8
    residual_init_std: float = 0.08
    reshuffles: bool = True  # for each epoch
    validates_by_default: bool = True
    truncates_words: bool = False  # that exceed the context length


_SMALL_SIZES = {0: (16, 1), 100: (32, 2)}
RECIPES: dict[Preset, Recipe] = {
    "reference": Recipe(
        REFERENCE,
        init_std=0.32,  # 0.08 at its own width
        residual_init_std=0.32,
        reshuffles=False,
        validates_by_default=False,
        truncates_words=True,
    ),
    "quick": Recipe(
        ScratchPreset(_SMALL_SIZES, (8, 25), 1.7e10, MuonPreset(128, 0.04, 0.02)),
        FineTuningPreset(4, 5.8e-4, 0.15, 2e10, 4000),
        folds_select_weights=False,
    ),
    "standard": Recipe(
        ScratchPreset(
            _SMALL_SIZES | {5000: (48, 3), 15000: (64, 3)},
            (8, 25),
            6e11,
            MuonPreset(256, 0.04, 0.05),
        ),
        FineTuningPreset(10, 3.3e-4, 0.25, 4e11, 15_000),
    ),
    "best": Recipe(
        ScratchPreset(
            _SMALL_SIZES | {1500: (48, 3), 8000: (64, 5)},
            (95, 95),
            5.2e12,
            MuonPreset(256, 0.02, 0.22, 0.47, 0.5),
        ),
        FineTuningPreset(30, 1.5e-4, 0.35, 3e12, 15_000),
    ),
}
_MIN_STEP_COUNT = 50
# Muon's large batches need a long list, and it loses to Adam with fewer steps.
_MUON_MIN_DISTINCT_COUNT = 15_000
_MUON_MIN_STEP_COUNT = 300
# A value of one of these that suits Adam does not suit Muon, so it keeps Adam as the default.
_OPTIMIZER_SPECIFIC_OPTIONS = {"batch", "steps", "warmup_steps", "learning_rate", "weight_decay"}


def derive_scratch_settings(
    statistics: DatasetStatistics, vocab_size: int, overrides: Overrides
) -> Settings:
    """Return `overrides`, completed with values that follow from them and from the list.

    The rules were fitted to validation losses on lists of 30 to 170,000 words.
    """
    preset = RECIPES[overrides["preset"]].settings
    assert isinstance(preset, ScratchPreset)
    word_count, distinct_count, max_word_length, tokens_per_word = statistics

    def count_parameters(width: int, layers: int) -> int:
        return ModelConfig(vocab_size, max_word_length + 1, width, layers, 1).parameter_count

    # The preset's own size determines the epochs, so that overridden sizes are compared fairly.
    width, layers = preset.sizes[max(size for size in preset.sizes if size <= distinct_count)]
    min_epochs, max_epochs = preset.epoch_range
    epoch_count = min(max(1400 / math.sqrt(distinct_count), min_epochs), max_epochs)
    max_sample_count = preset.compute_budget / (count_parameters(width, layers) * tokens_per_word)
    sample_count = min(epoch_count * distinct_count, max_sample_count)
    batch = min(32 if width < 48 else 64, word_count)

    muon_sample_count = sample_count * preset.muon.sample_fraction
    suits_muon = distinct_count >= _MUON_MIN_DISTINCT_COUNT
    suits_muon &= muon_sample_count >= _MUON_MIN_STEP_COUNT * preset.muon.batch
    defaults_to_muon = suits_muon and _OPTIMIZER_SPECIFIC_OPTIONS.isdisjoint(overrides)
    optimizer = overrides.get("optimizer", "muon" if defaults_to_muon else "adam")
    if optimizer == "muon" and suits_muon:
        batch, sample_count = preset.muon.batch, muon_sample_count
    batch = overrides.get("batch", batch)

    width = overrides.get("width", width + -width % overrides.get("heads", 1))
    layers = overrides.get("layers", layers)
    steps = overrides.get("steps", max(round(sample_count / batch), _MIN_STEP_COUNT))
    # Overfitting grows with parameter_count / token_count and with the number of epochs.
    parameters_per_token = count_parameters(width, layers) / (distinct_count * tokens_per_word)
    overfitting_ratio = parameters_per_token * steps * batch / distinct_count
    weight_decay = _derive_adam_weight_decay(distinct_count)
    dropout = min(0.13 * math.log(max(overfitting_ratio / 6, 1)), 0.23 + 0.3 * weight_decay, 0.6)
    if optimizer == "muon":
        learning_rate = preset.muon.learning_rate * min(math.sqrt(batch / 128), 1)
        weight_decay = preset.muon.weight_decay if suits_muon else 0.4 * weight_decay
        dropout *= preset.muon.dropout_factor if suits_muon else 1
    else:
        learning_rate = _derive_adam_learning_rate(distinct_count, width, batch)
    settings = Settings(
        preset=overrides["preset"],
        width=width,
        layers=layers,
        heads=math.gcd(width, 4 if width < 48 else 8),
        context=max_word_length + 1,
        batch=batch,
        steps=steps,
        warmup_steps=steps // 20,
        learning_rate=round(learning_rate, 5),
        dropout=round(dropout, 2),
        weight_decay=round(weight_decay, 2),
        precision="float32",
        seed=overrides["seed"],
        optimizer=optimizer,
        shards=get_shard_count_by_tokens(batch, tokens_per_word) if optimizer == "muon" else 0,
    )
    return settings._replace(**overrides)


def _derive_adam_learning_rate(distinct_count: int, width: int, batch: int) -> float:
    """On a short list, a high rate with strong weight decay converges before it overfits.

    The final weights are then the best, and sample far fewer malformed words than early ones.
    """
    learning_rate = min(0.32 / width, 0.01) * (2 if distinct_count < 1000 else 1)
    return learning_rate * min(math.sqrt(batch / 32), 1)


def _derive_adam_weight_decay(distinct_count: int) -> float:
    return min(max(22 / math.sqrt(distinct_count), 1000 / distinct_count), 3.0)
