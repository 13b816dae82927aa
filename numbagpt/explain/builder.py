"""Collect the data of a page, for the reference run or for a trained word model."""

import math
from collections.abc import Callable, Sequence

from numbagpt.baselines.bigram import compute_bigram_loss
from numbagpt.data.known_words import KnownWords
from numbagpt.data.wordlists.words import normalize_words
from numbagpt.engine.kernel_loader import FILL_RANDOM, load_kernels
from numbagpt.engine.rng import Generator
from numbagpt.errors import InputError, TooFewNamesError
from numbagpt.explain.gradient_check import check_gradient
from numbagpt.explain.inputs import deduplicate_inputs
from numbagpt.explain.model_data import serialize_model
from numbagpt.explain.page import Page, render_page
from numbagpt.explain.redaction import Redactor, Sample
from numbagpt.explain.replay import record_training
from numbagpt.explain.serialization import JsonObject, build_token_labels, round_values
from numbagpt.generation.config import GenerationConfig
from numbagpt.generation.names.generator import NameGenerator
from numbagpt.generation.prompt import normalize_word_case
from numbagpt.reference.run import (
    TEMPERATURE,
    create_reference_run,
    sample_reference_words,
    select_probe_word,
)
from numbagpt.settings import DEFAULT_TEMPERATURE, Language, validate_option
from numbagpt.storage.history import History
from numbagpt.word_language_model import WordLanguageModel

_SAMPLE_COUNT = 20
_PREFERRED_WORD_LENGTH = 5  # short, but with several positions to attend to


def explain_reference(
    training_words: Sequence[str], words: Sequence[str], language: Language, seed: int
) -> Page:
    """Train the reference recipe, as `numbagpt run` does, and return its page for `words`."""
    validate_option("language", language)
    model, trainer = create_reference_run(training_words, seed)
    words = _resolve_words(model, words)
    redactor = Redactor(model, KnownWords("\n".join(training_words)), words)
    record = record_training(model, trainer)

    def sample_words(snapshot: WordLanguageModel) -> Sequence[Sample]:
        samples = sample_reference_words(snapshot, seed, _SAMPLE_COUNT)
        return samples if redactor.is_list_public else redactor.redact_samples(samples)

    if not words:
        probe_word = select_probe_word(training_words, model.tokenizer)
        samples = _sort_by_preferred_length(sample_reference_words(model, seed, _SAMPLE_COUNT))
        words = [redactor.select_example_word([probe_word, *samples])]
    data = _serialize_word_model(model, record.snapshots, words, sample_words, seed)
    for word in data["words"]:
        word["gradient_check"] = check_gradient(
            record.midpoint_model, word["text"], record.midpoint_adam_state
        )
    tokens, vocab_size = model.encode_words(training_words).tokens, model.config.vocab_size
    data |= {"is_reference": True, "samples": sample_words(model), "temperature": TEMPERATURE}
    data["history"] = {
        "training_words": len(training_words),
        "uniform_loss": math.log(vocab_size),
        "bigram_loss": compute_bigram_loss(tokens, tokens, vocab_size),
        "training_curve": list(enumerate(round_values(record.losses))),
        "validation_loss": None,
        "validation_curve": [],
    }
    return render_page(data, language)


def explain_model(
    language_model: WordLanguageModel,
    history: History,
    known_words: KnownWords | None,
    snapshots: dict[int, WordLanguageModel],
    words: Sequence[str],
    language: Language,
    seed: int,
) -> Page:
    """Return a trained model's page for `words`. `snapshots` is keyed by step, and may be empty."""
    validate_option("language", language)
    model, seed = language_model, validate_option("seed", seed)
    words = _resolve_words(model, words)
    kernel_names = map(model.network.get_kernel_name, ("score", "sample"))
    load_kernels(*dict.fromkeys([*kernel_names, "train-float64", "score-float64"]), FILL_RANDOM)
    names = _generate_new_names(model, known_words, seed) if known_words else []
    redactor = Redactor(model, known_words or KnownWords(""), words)

    def sample_words(snapshot: WordLanguageModel) -> Sequence[Sample]:
        if not known_words:
            return []
        generator_states = Generator(seed).spawn_states(_SAMPLE_COUNT)
        return redactor.redact_samples(snapshot.sample_words(generator_states, DEFAULT_TEMPERATURE))

    if not words:
        # The fallback for a model without a new name depends on the vocabulary alone.
        probe_word = select_probe_word([model.tokenizer.characters[-3:]], model.tokenizer)
        candidates = [*_sort_by_preferred_length(names), probe_word[: model.max_word_length]]
        words = [redactor.select_example_word(candidates)]
    data = _serialize_word_model(model, snapshots, words, sample_words, seed)
    for word in data["words"]:
        word["gradient_check"] = check_gradient(model, word["text"])
    data |= {"is_reference": False, "samples": names, "temperature": DEFAULT_TEMPERATURE}
    # A stored value may be that of the list's vocabulary, or the mean of a blend's sources.
    history = history._replace(uniform_loss=math.log(model.config.vocab_size))
    data |= {"has_known_words": bool(known_words), "history": history._asdict()}
    return render_page(data, language)


def _serialize_word_model(
    model: WordLanguageModel,
    snapshots: dict[int, WordLanguageModel],
    words: Sequence[str],
    sample_words: Callable[[WordLanguageModel], Sequence[Sample]],
    seed: int,
) -> JsonObject:
    data = serialize_model(model, snapshots, words, sample_words, seed)
    return data | {"labels": build_token_labels(model.tokenizer)}


def _sort_by_preferred_length(names: Sequence[str]) -> list[str]:
    return sorted(names, key=lambda name: abs(len(name) - _PREFERRED_WORD_LENGTH))


def _resolve_words(model: WordLanguageModel, requested_words: Sequence[str]) -> list[str]:
    """Return the distinct words in the model's letter case. Raise if one cannot be encoded."""
    words = []
    for word in normalize_words(requested_words):
        if not word:
            raise InputError("Cannot explain an empty word. Give at least one character.")
        words.append(normalize_word_case(model, word))
        model.validate_word(words[-1])
    return deduplicate_inputs(words, "words", "Give fewer.")


def _generate_new_names(model: WordLanguageModel, known_words: KnownWords, seed: int) -> list[str]:
    """Return `_SAMPLE_COUNT` names, or as many as the search finds."""
    generator = NameGenerator(model, known_words, GenerationConfig(seed=seed))
    try:
        return generator.generate_names("", _SAMPLE_COUNT)
    except TooFewNamesError as error:
        return list(error.names)
