"""The temporary model that `generate` and `score` train for `--input`."""

import logging
from collections.abc import Sequence

from numbagpt.data.wordlists.wordlist import ValidatedWordList, WordList
from numbagpt.model import Model
from numbagpt.recipes.word_presets import DatasetStatistics, derive_scratch_settings
from numbagpt.training.api import train_on_lists
from numbagpt.training.options import MixOption, StartOption, TrainingOptions
from numbagpt.training.word_plan import MAX_WORDS_FOR_FOLDS, WordPlan


def train_quick_model(
    word_lists: Sequence[WordList], start: StartOption, mix: MixOption, thread_count: int
) -> Model:
    """Return the preset `quick`'s model, without its cross-validation, which selects nothing."""
    is_short = all(words.has_fewer_distinct_than(MAX_WORDS_FOR_FOLDS) for words in word_lists)
    validation = 0.0 if is_short else None
    options = TrainingOptions(
        start=start, mix=mix, preset="quick", threads=thread_count, validation=validation
    )
    model, plan = train_on_lists(word_lists, options)
    benefit = (
        "makes a better model, and saves it" if _is_undertrained(plan) else "saves such a model"
    )
    logging.getLogger("numbagpt").info(f"Trained the quick preset. `numbagpt train` {benefit}.")
    return model


def _is_undertrained(plan: WordPlan) -> bool:
    """Return whether `standard` is certainly better: where `quick` limited a run from scratch."""
    if plan.settings.start != "scratch":
        return False
    all_words = ValidatedWordList(plan.training_words + plan.validation_words)
    statistics = DatasetStatistics.from_words(ValidatedWordList(plan.training_words), all_words)
    standard = derive_scratch_settings(
        statistics, plan.tokenizer.vocab_size, {"preset": "standard", "seed": 1}
    )
    sample_ratio = standard.steps * standard.batch / (plan.settings.steps * plan.settings.batch)
    return standard.width > plan.settings.width or sample_ratio > 1.5
