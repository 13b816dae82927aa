"""Fine-tuning the pretrained model, or a user's model, on a word list."""

import math
from collections.abc import Sequence

from numbagpt.recipes.case_offset import fit_case_offset
from numbagpt.recipes.word_presets import RECIPES, DatasetStatistics
from numbagpt.settings import Overrides, Settings
from numbagpt.tokenizers.char import CharTokenizer
from numbagpt.vocabulary_resizing import resize_embeddings
from numbagpt.word_language_model import WordLanguageModel

_MIN_STEP_COUNT = 6
_MIN_RATE_FACTOR, _MAX_RATE_FACTOR = 0.45, 2.5
# Shrinking the pretrained weights by about half this fraction offsets overconfidence.
_TOTAL_DECAY, _MAX_WEIGHT_DECAY = 0.13, 20.0


def prepare_for_finetuning(
    source: WordLanguageModel, words: Sequence[str], tokenizer: CharTokenizer, settings: Settings
) -> WordLanguageModel:
    """Return a copy of `source` with the initial weights for training on `words`."""
    model = resize_embeddings(source, tokenizer, settings)
    model.guidance = None
    if source.tokenizer.characters.islower() or source.tokenizer.characters.isupper():
        fit_case_offset(model, words)
    return model


def derive_finetuning_settings(
    source: WordLanguageModel,
    statistics: DatasetStatistics,
    overrides: Overrides,
    excess_loss: float | None = None,
) -> Settings:
    """Like `derive_scratch_settings`. Only the pretrained model as `source` has an `excess_loss`.

    The rules were fitted to those of `tools/pretrain`'s tuning lists whose style it lacks.
    """
    preset, config = RECIPES[overrides["preset"]].finetuning, source.config
    assert preset
    word_count, distinct_count, max_word_length, tokens_per_word = statistics
    batch = overrides.get("batch", min(16 if distinct_count < 200 else 32, word_count))
    max_sample_count = preset.compute_budget / (config.parameter_count * tokens_per_word)
    # A longer list needs fewer epochs and less dropout, and allows a higher learning rate.
    max_epoch_count = preset.epoch_count * min(30 / distinct_count, 1) ** 0.2
    sample_count = min(max_epoch_count * distinct_count, max_sample_count)
    steps = overrides.get("steps", max(round(sample_count / batch), _MIN_STEP_COUNT))
    size_factor = math.sqrt(math.sqrt(max(distinct_count / 100, 1)))
    epoch_fraction = min(steps * batch / distinct_count / max_epoch_count, 1)
    dropout = preset.dropout / size_factor * epoch_fraction
    learning_rate = preset.learning_rate * size_factor * math.sqrt(batch / 16)
    learning_rate *= min(96 / config.width, 4) ** 2  # a narrow network has less to preserve
    weight_decay = 0.0
    if excess_loss is not None:  # a list far from the pretraining corpus needs larger updates
        learning_rate *= min(max(1.05 * (excess_loss + 1.05), _MIN_RATE_FACTOR), _MAX_RATE_FACTOR)
        # The excess loss also grows with the list, as its 4-gram improves.
        learning_rate *= math.sqrt(math.sqrt(30 / min(max(distinct_count, 30), 120)))
        total_rate = overrides.get("learning_rate", learning_rate) * steps
        weight_decay = _TOTAL_DECAY / max(total_rate, _TOTAL_DECAY / _MAX_WEIGHT_DECAY)
    settings = Settings(
        preset=overrides["preset"],
        width=config.width,
        layers=config.layer_count,
        heads=config.head_count,
        context=max_word_length + 1,
        batch=batch,
        steps=steps,
        warmup_steps=steps // 8,
        learning_rate=round(learning_rate, 6),
        dropout=round(dropout, 2),
        weight_decay=round(weight_decay, 2),
        precision=config.dtype,
        seed=overrides["seed"],
        without=source.settings.without,
    )
    return settings._replace(**overrides)
