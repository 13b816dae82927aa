"""Blending the styles of several lists."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from numbers import Real

from numbagpt.data.known_words import KnownWords
from numbagpt.data.wordlists.wordlist import ValidatedWordList, WordList
from numbagpt.errors import SettingsError
from numbagpt.model import Model
from numbagpt.recipes.merging import derive_blend_settings, merge_models
from numbagpt.storage.history import History
from numbagpt.system.thread_pool import resolve_thread_count
from numbagpt.training.metrics import LOSS_DIGITS
from numbagpt.training.options import MixOption


def blend(models: Iterable[Model], mix: MixOption = None, *, threads: int | None = None) -> Model:
    """Return a model that generates hybrids of these models' styles, and knows all their words.

    They must have the same initial weights, as models of short lists do by default.

    Args:
        mix: A weight for each model, such as [2, 1]. By default they are equal.
    """
    models = list(models) if isinstance(models, Iterable) else []
    if not models or not all(isinstance(model, Model) for model in models):
        raise SettingsError("blend takes a non-empty list of models.")
    mix_weights = normalize_mix_weights(mix, len(models))
    sources = [
        model.language_model for model, weight in zip(models, mix_weights, strict=True) if weight
    ]
    merged = merge_models(sources, list(filter(None, mix_weights)), resolve_thread_count(threads))
    digest = merged.network.compute_digest()
    merged.settings = derive_blend_settings([merged.settings], digest)

    def average_losses(losses: Iterable[float]) -> float:
        terms = (weight * loss for weight, loss in zip(mix_weights, losses, strict=True))
        return round(sum(terms), LOSS_DIGITS)

    histories = [model.history for model in models]
    history = History(
        training_words=sum(each.training_words for each in histories),
        validation_words=0,
        best_step=0,
        validation_loss=None,
        uniform_loss=round(math.log(merged.tokenizer.vocab_size), LOSS_DIGITS),
        bigram_loss=average_losses(each.bigram_loss for each in histories),
        training_curve=[(0, average_losses(each.training_curve[-1][1] for each in histories))],
        validation_curve=[],
    )
    # If one words file is missing, the other models' words are still excluded.
    known_words = KnownWords.from_union([model.known_words for model in models], {})
    digest = hashlib.sha256(known_words.lines.encode()).hexdigest()
    known_words.origin = {"list": digest, "validation": 0.0}
    has_words_file = any(model.known_words for model in models)
    return Model(merged, history, known_words if has_words_file else None)


def normalize_mix_weights(mix: MixOption, list_count: int) -> list[float]:
    """Return one weight for each list. They sum to 1."""
    weights = [1.0] * list_count if mix is None else list(mix) if isinstance(mix, Iterable) else []
    are_valid = all(isinstance(weight, Real) and 0 <= float(weight) < 1e300 for weight in weights)
    if len(weights) != list_count or not are_valid or not any(weights):
        raise SettingsError(
            f"--mix needs a number of 0 or more for each of the {list_count} lists, and not only "
            "zeros."
        )
    return [float(weight) / math.fsum(weights) for weight in weights]


def concatenate_weighted_lists(
    word_lists: Sequence[WordList], mix_weights: Sequence[float]
) -> ValidatedWordList:
    """Return one list in which each input list has its mix weight, regardless of its size."""
    if len(word_lists) == 1 and isinstance(word_lists[0], ValidatedWordList):
        return word_lists[0]
    combined = ValidatedWordList(word for words in word_lists for word in words)
    totals = dict.fromkeys(combined, 0.0)
    for words, mix_weight in zip(word_lists, mix_weights, strict=True):
        weights = words.get_weights()
        factor = max(mix_weight, 1e-12) / math.fsum(weights)  # a word's weight must be above 0
        for word, weight in zip(words, weights, strict=True):
            totals[word] += factor * weight
    combined.weights = {word: totals[word] / count for word, count in Counter(combined).items()}
    return combined
