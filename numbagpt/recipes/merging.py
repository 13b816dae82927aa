"""Merging models by a weighted mean of their weights.

That works only for models that were fine-tuned from the same weights, and so are still close.
"""

from collections.abc import Sequence

import numpy as np

from numbagpt.data.word_format import WordFormat
from numbagpt.errors import SettingsError
from numbagpt.recipes.merge_finetuning import finetune_merged_model
from numbagpt.settings import Settings
from numbagpt.tokenizers.char import CharTokenizer
from numbagpt.word_language_model import WordLanguageModel

_MIN_COSINE_SIMILARITY = 0.7  # related models have over 0.9, and others about 0


def merge_models(
    models: Sequence[WordLanguageModel], mix_weights: Sequence[float], thread_count: int
) -> WordLanguageModel:
    """Return the merged model. A token's or position's row is the mean over those that have it."""
    if not all(_have_common_origin(models[0], other) for other in models):
        raise SettingsError(
            "These models cannot be blended, as they did not start from the same weights. Train "
            "each with --start base, or give all the lists to one training."
        )
    tokenizer = CharTokenizer.from_texts(model.tokenizer.characters for model in models)
    settings = max(models, key=lambda model: model.config.context_length).settings
    formats = [model.word_format for model in models if model.word_format]
    has_formats = len(formats) == len(models)
    word_format = WordFormat.from_union(formats, mix_weights) if has_formats else None
    merged = WordLanguageModel(tokenizer, settings, word_format)
    state_dicts = [model.network.get_state_dict() for model in models]
    matrices = merged.network.get_state_dict()
    if any(model.guidance is not None for model in models):
        merged.guidance = matrices["guidance"] = np.zeros_like(matrices["head"])
        for model, tensors in zip(models, state_dicts, strict=True):
            tensors["guidance"] = 0 * tensors["head"] if model.guidance is None else model.guidance
    for name, matrix in matrices.items():
        total, weight_sum = np.zeros(matrix.shape), np.zeros((len(matrix), 1))
        for model, tensors, mix_weight in zip(models, state_dicts, mix_weights, strict=True):
            rows = np.arange(len(tensors[name]))
            if name == "guidance" or merged.network.parameters.is_indexed_by_token(name):
                rows = np.append(
                    tokenizer.encode(model.tokenizer.characters), tokenizer.bos_token_id
                )
            total[rows] += mix_weight * tensors[name].astype(float)
            weight_sum[rows] += mix_weight
        matrix[:] = total / weight_sum
    if len(models) > 1:
        finetune_merged_model(merged, models, mix_weights, thread_count)
    return merged


def derive_blend_settings(sources: Sequence[Settings], digest: str) -> Settings:
    """Return the settings of the source with the longest context, for a model without steps."""
    settings = max(sources, key=lambda source: source.context)
    return settings._replace(start="blend", start_digest=digest, steps=0, warmup_steps=0, folds=0)


def _have_common_origin(first: WordLanguageModel, second: WordLanguageModel) -> bool:
    configs = first.config, second.config
    if len({(config.width, config.layer_count, config.head_count) for config in configs}) > 1:
        return False
    a, b = (model.network.weights.layers[-1].up.astype(float).ravel() for model in (first, second))
    return bool(a @ b >= _MIN_COSINE_SIMILARITY * np.linalg.norm(a) * np.linalg.norm(b))
