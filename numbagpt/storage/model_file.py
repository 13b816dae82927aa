"""The model file, which `docs/model-file.md` describes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from numbagpt.arrays import Matrix
from numbagpt.data.word_format import CHARACTER_CLASSES, WordFormat
from numbagpt.data.wordlists.words import MAX_WORD_LENGTH, validate_characters
from numbagpt.engine.network import Network
from numbagpt.errors import InputError, SettingsError
from numbagpt.settings import Settings, validate_option
from numbagpt.storage.history import History, TextHistory
from numbagpt.storage.migrations import upgrade_model_metadata, upgrade_word_format
from numbagpt.storage.safetensors_io import (
    deserialize_tensors,
    is_bounded,
    load_state_dict,
    serialize_tensors,
)
from numbagpt.storage.schema import CorruptFileError, get_typed_field
from numbagpt.text_language_model import TextLanguageModel
from numbagpt.tokenizers.bpe import BYTE_COUNT, MAX_TOKEN_BYTES, SEPARATOR_BYTE, BpeTokenizer
from numbagpt.tokenizers.char import CharTokenizer
from numbagpt.word_language_model import WordLanguageModel

MAX_WEIGHT_MAGNITUDE = 1e4  # far above any trained weight, and too small to overflow float32


class WordModelContent(NamedTuple):
    language_model: WordLanguageModel
    history: History


class TextModelContent(NamedTuple):
    language_model: TextLanguageModel
    history: TextHistory
    origin: dict[str, Any]  # fingerprints of the text and its split


def serialize_model(language_model: WordLanguageModel, history: History) -> bytes:
    metadata: dict[str, Any] = {
        "alphabet": language_model.tokenizer.characters,
        "form": language_model.word_format and language_model.word_format._asdict(),
        "settings": language_model.settings._asdict(),
        "history": history._asdict(),
    }
    if language_model.guidance is not None:
        metadata["has_guidance"] = True
    return serialize_tensors("model", _get_tensors(language_model), metadata)


def _get_tensors(model: WordLanguageModel | TextLanguageModel) -> dict[str, Matrix]:
    guidance = model.guidance if isinstance(model, WordLanguageModel) else None
    return model.network.get_state_dict() | ({} if guidance is None else {"guidance": guidance})


def serialize_text_model(content: TextModelContent) -> bytes:
    language_model, history, origin = content
    metadata = {
        "merges": language_model.tokenizer.merges,
        "settings": language_model.settings._asdict(),
        "history": history._asdict(),
        "origin": origin,
    }
    return serialize_tensors("model", language_model.network.get_state_dict(), metadata)


def deserialize_model(name: object, content: bytes) -> WordModelContent | TextModelContent:
    """Return the validated contents of a model file. Error messages call it `name`."""
    with deserialize_tensors("model", name, content) as (tensors, metadata):
        parse_metadata = _parse_text_metadata if "merges" in metadata else _parse_word_metadata
        try:
            model = parse_metadata(metadata, get_typed_field(metadata, "settings", Settings))
        except (InputError, SettingsError) as error:
            raise CorruptFileError(error) from None
        load_state_dict(_get_tensors(model.language_model), tensors, MAX_WEIGHT_MAGNITUDE)
        _validate_history(model.history)
        return model


def _parse_word_metadata(metadata: Mapping[str, Any], settings: Settings) -> WordModelContent:
    metadata = upgrade_model_metadata(metadata)
    tokenizer = _create_tokenizer(get_typed_field(metadata, "alphabet", str))
    word_format = get_typed_field(metadata, "form", WordFormat | None)
    if settings.position_encoding != "learned" or settings.token_shift:
        raise CorruptFileError("a word model can have neither ALiBi nor token shift")
    if word_format and not _is_valid_word_format(word_format, tokenizer):
        raise CorruptFileError("'form' is invalid, or does not match 'alphabet'")
    word_format = word_format and upgrade_word_format(word_format)
    language_model = WordLanguageModel(tokenizer, settings, word_format)
    if metadata.get("has_guidance"):
        language_model.guidance = np.zeros_like(language_model.network.weights.head)
    return WordModelContent(language_model, get_typed_field(metadata, "history", History))


def _parse_text_metadata(metadata: Mapping[str, Any], settings: Settings) -> TextModelContent:
    merges = get_typed_field(metadata, "merges", list[tuple[int, int]])
    validate_option("vocab_size", BYTE_COUNT + len(merges) + 1)
    lengths = [1] * BYTE_COUNT  # in bytes, by token id; nested merges could make them exponential
    for pair in merges:
        if not all(0 <= token < len(lengths) and token != SEPARATOR_BYTE for token in pair):
            raise CorruptFileError(f"'merges' has the invalid pair {pair}")
        lengths.append(lengths[pair[0]] + lengths[pair[1]])
        if lengths[-1] > MAX_TOKEN_BYTES:
            raise CorruptFileError(f"'merges' makes a token of more than {MAX_TOKEN_BYTES} bytes")
    if settings.position_encoding != "alibi":
        raise CorruptFileError("a text model must have ALiBi")
    return TextModelContent(
        TextLanguageModel(BpeTokenizer(merges), settings),
        get_typed_field(metadata, "history", TextHistory),
        get_typed_field(metadata, "origin", dict),
    )


def replace_weights(network: Network, weights: Mapping[str, ArrayLike]) -> None:
    """Copy `weights` into `network`. Raise `InputError` for any that a model file would reject."""
    state_dict = network.get_state_dict()
    if not isinstance(weights, Mapping):
        raise InputError(
            f"weights must be a dict from names to arrays, not a {type(weights).__name__}."
        )
    for name, value in weights.items():
        if name not in state_dict:
            raise InputError(f"There is no tensor {name!r}. The model has {', '.join(state_dict)}.")
        try:
            array = np.asarray(value).astype(float, casting="same_kind")
        except TypeError, ValueError:
            raise InputError(f"{name} must be an array of real numbers.") from None
        if array.shape != state_dict[name].shape:
            raise InputError(f"{name} has the shape {state_dict[name].shape}, not {array.shape}.")
        if not is_bounded(array, MAX_WEIGHT_MAGNITUDE):
            raise InputError(
                f"{name} contains NaN, or a value beyond ±{MAX_WEIGHT_MAGNITUDE:,.0f}."
            )
        state_dict[name][:] = array


def _create_tokenizer(characters: str) -> CharTokenizer:
    tokenizer = CharTokenizer.from_texts([characters])
    if not characters or tokenizer.characters != characters:
        raise CorruptFileError("its alphabet is empty, or is not in ascending order")
    # Names are printed, so an untrusted file must not inject terminal control codes.
    validate_characters([characters], lambda _: "its alphabet")
    return tokenizer


def _is_valid_word_format(word_format: WordFormat, tokenizer: CharTokenizer) -> bool:
    return (
        all(len(run) == 3 and set(run) <= set(CHARACTER_CLASSES) for run in word_format.runs)
        and all(len(pair) == 2 for pair in word_format.mark_pairs)
        and all(script and 0 <= share <= 1 for script, share in word_format.script_shares)
        and set() < set(word_format.characters) <= set(tokenizer.characters)
        and 0 < word_format.shortest <= MAX_WORD_LENGTH
    )


def _validate_history(history: History | TextHistory) -> None:
    if not history.training_curve:
        raise CorruptFileError("its training curve is empty")
    points = history.training_curve + history.validation_curve
    for value in (*history, *(value for point in points for value in point)):
        if isinstance(value, int) and not 0 <= value < 2**53:
            raise CorruptFileError(f"'history' has the invalid count {value}")
        if isinstance(value, float) and not -1 < value < 1e30:
            raise CorruptFileError(f"'history' has the invalid loss {value}")
