"""A model for each built-in style. It needs no list and no training step."""

import math
import re

from numbagpt.baselines.bigram import compute_bigram_loss
from numbagpt.data.known_words import KnownWords
from numbagpt.data.word_format import WordFormat
from numbagpt.data.wordlists.wordlist import ValidatedWordList
from numbagpt.engine.kernel_loader import FILL_RANDOM, load_kernels
from numbagpt.engine.rng import Generator
from numbagpt.model import Model
from numbagpt.pretrained.model import load_pretrained
from numbagpt.pretrained.styles import Style, find_style_index, load_styles
from numbagpt.recipes.finetuning import prepare_for_finetuning
from numbagpt.recipes.style_guidance import fit_guidance
from numbagpt.recipes.vocabulary import add_capitals
from numbagpt.settings import DEFAULT_TEMPERATURE
from numbagpt.storage.history import History
from numbagpt.tokenizers.char import CharTokenizer
from numbagpt.training.metrics import LOSS_DIGITS
from numbagpt.word_language_model import WordLanguageModel

_SAMPLE_COUNT = 200
_GUIDANCE_STRENGTH = 0.25
_WELL_FORMED_NAME = re.compile(r"\w+(?:[ '-]\w+)*")


def load_style(name: str) -> Model:
    """Return the model of a built-in style, such as "towns/japan". `list_styles` has the names."""
    index = find_style_index(name)
    style, pretrained = load_styles()[index], load_pretrained()
    load_kernels("sample-float32", "score-float32", FILL_RANDOM)
    source = pretrained.apply_style(pretrained.styles[index])
    # The corpus is not shipped, so samples stand in for it: they fix the letter case and format.
    samples = _sample_cased_names(source, style)
    characters = "".join(style.frequencies)
    tokenizer = CharTokenizer.from_texts(
        [samples.characters, add_capitals(characters) if style.is_capitalized else characters]
    )
    settings = source.settings._replace(start="base", start_digest=pretrained.digest, steps=0)
    model = prepare_for_finetuning(source, samples, tokenizer, settings)
    model.word_format = WordFormat.from_words(samples)._replace(
        characters=tokenizer.characters, shortest=style.min_length
    )
    model.guidance = fit_guidance(model, source, samples, _GUIDANCE_STRENGTH)
    tokens = model.encode_words(samples).tokens
    history = History(
        training_words=style.word_count,
        validation_words=0,
        best_step=0,
        validation_loss=None,
        uniform_loss=round(math.log(tokenizer.vocab_size), LOSS_DIGITS),
        bigram_loss=round(compute_bigram_loss(tokens, tokens, tokenizer.vocab_size), LOSS_DIGITS),
        training_curve=[(0, round(model.compute_loss(samples), LOSS_DIGITS))],
        validation_curve=[],
    )
    origin = {"list": style.name, "validation": 0.0}
    return Model(model, history, KnownWords("", origin, includes_corpus=True))


def _sample_cased_names(source: WordLanguageModel, style: Style) -> ValidatedWordList:
    states = Generator(source.settings.seed).spawn_states(_SAMPLE_COUNT)
    names = [
        name
        for name in source.sample_words(states, DEFAULT_TEMPERATURE, complete_only=True)
        if _WELL_FORMED_NAME.fullmatch(name) and style.frequencies.keys() >= set(name)
    ]

    def capitalize_part(match: re.Match[str]) -> str:
        is_particle = match.start() > 0 and match[0] in style.particles
        return match[0] if is_particle else match[0].capitalize()

    if style.is_capitalized:
        names = [re.sub("[^ -]+", capitalize_part, name) for name in names]
    return ValidatedWordList(names)
