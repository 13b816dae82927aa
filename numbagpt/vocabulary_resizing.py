"""Transferring a model's weights to another vocabulary or context length."""

import unicodedata
from typing import Any

import numpy as np
from numpy.typing import NDArray

from numbagpt.arrays import Matrix, sum_in_order
from numbagpt.settings import Settings
from numbagpt.tokenizers.char import CharTokenizer
from numbagpt.word_language_model import WordLanguageModel


def find_fallback_character(character: str, characters: str) -> str | None:
    """Return the first that is in `characters`: `character`, its other case, or its base letter."""
    base_letter = unicodedata.normalize("NFD", character)[0]
    variants = (each for c in (character, base_letter) for each in (c, c.lower(), c.upper()))
    return next((each for each in variants if len(each) == 1 and each in characters), None)


def resize_embeddings(
    model: WordLanguageModel, tokenizer: CharTokenizer, settings: Settings
) -> WordLanguageModel:
    """Return a copy of `model` with `tokenizer` and `settings`.

    A new character gets the rows of its fallback character, or else the mean of all characters'
    rows. A new position gets the last position's row.
    """
    tensors, old_characters = model.network.get_state_dict(), model.tokenizer.characters
    fallbacks = [find_fallback_character(c, old_characters) for c in tokenizer.characters]
    rows = [old_characters.index(c) if c else -1 for c in fallbacks]
    rows.append(model.tokenizer.bos_token_id)

    def select_rows(matrix: Matrix) -> Matrix:
        return np.vstack([matrix, _average_character_rows(matrix)])[rows]

    tensors |= {name: select_rows(tensors[name]) for name in ("wte", "head")}
    tensors["wpe"] = tensors["wpe"].take(range(settings.context), axis=0, mode="clip")
    resized = WordLanguageModel(tokenizer, settings, model.word_format)
    resized.network.load_state_dict(tensors)
    if model.guidance is not None:
        resized.guidance = select_rows(model.guidance).astype(settings.precision)
    return resized


def extend_vocabulary(model: WordLanguageModel, text: str) -> WordLanguageModel:
    """Return a model that can encode `text`: `model` itself if it already can.

    A new character has its fallback's embedding, but a lower output probability.
    """
    old_characters = model.tokenizer.characters
    if not (new_characters := "".join(set(text) - set(old_characters))):
        return model
    tokenizer = CharTokenizer("".join(sorted(old_characters + new_characters)))
    extended = resize_embeddings(model, tokenizer, model.settings)
    head, rows = extended.network.weights.head, tokenizer.encode(new_characters)
    head[rows] = (head[rows] + _average_character_rows(model.network.weights.head)) / 2
    return extended


def _average_character_rows(matrix: Matrix) -> NDArray[Any]:
    """Return the mean of all rows except that of BOS."""
    return np.asarray(sum_in_order(matrix[:-1]) / (len(matrix) - 1))
