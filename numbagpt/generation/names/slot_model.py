"""The model of the words at one position of a list of phrases."""

from functools import lru_cache

from numbagpt.data.wordlists.wordlist import ValidatedWordList
from numbagpt.engine.rng import Generator
from numbagpt.pretrained.model import compute_excess_loss, is_covered_by_pretrained, load_pretrained
from numbagpt.recipes.finetuning import (
    derive_finetuning_settings,
    prepare_for_finetuning,
)
from numbagpt.recipes.initialization import create_word_dataset
from numbagpt.recipes.style_guidance import fit_list_guidance
from numbagpt.recipes.vocabulary import build_finetuning_tokenizer, extrapolate_word_format
from numbagpt.recipes.word_presets import DatasetStatistics
from numbagpt.word_language_model import WordLanguageModel

_MAX_WORD_COUNT = 200
_SEED = 1


@lru_cache(maxsize=8)
def train_slot_model(slot_words: tuple[str, ...]) -> WordLanguageModel | None:
    """Return the pretrained model, fine-tuned on them, or None if it lacks their script."""
    words = ValidatedWordList(slot_words[:: len(slot_words) // _MAX_WORD_COUNT + 1])
    if not is_covered_by_pretrained(words):
        return None
    source = load_pretrained().apply_style_mixture(words)
    statistics, excess_loss = DatasetStatistics.from_words(words, words), compute_excess_loss(words)
    settings = derive_finetuning_settings(
        source, statistics, {"preset": "quick", "seed": _SEED}, excess_loss
    )._replace(start="base", start_digest=load_pretrained().digest)
    frequencies = load_pretrained().estimate_frequencies(words)
    tokenizer = build_finetuning_tokenizer(words.characters, frequencies)
    model = prepare_for_finetuning(source, words, tokenizer, settings)
    dataset = create_word_dataset(words, model, Generator(_SEED))
    model.create_trainer(dataset).run_steps(settings.steps)
    model.word_format = extrapolate_word_format(words, tokenizer, frequencies)
    model.guidance = fit_list_guidance(model, words)
    return model
