"""One batch of unfiltered samples, for the summary of a training run."""

from numbagpt.engine.rng import Generator
from numbagpt.engine.sampler import Sampler, SampleStatus
from numbagpt.engine.sharding import estimate_sequence_count
from numbagpt.generation.automata.dfa import build_min_length_dfa
from numbagpt.generation.automata.word_format import build_word_format_dfa
from numbagpt.recipes.word_presets import RECIPES
from numbagpt.settings import DEFAULT_TEMPERATURE
from numbagpt.word_language_model import WordLanguageModel

_MIN_SAMPLE_COUNT, _MAX_SAMPLE_COUNT = 16, 1000
_MULTIPLY_ADD_BUDGET = 10**10


def sample_preview(model: WordLanguageModel, thread_count: int) -> list[str]:
    """Return the samples that have the list's format. A search could outlast the training."""
    config, word_format, characters = model.config, model.word_format, model.tokenizer.characters
    assert word_format
    sample_count = estimate_sequence_count(config, _MULTIPLY_ADD_BUDGET, config.context_length)
    sample_count = min(max(sample_count, _MIN_SAMPLE_COUNT), _MAX_SAMPLE_COUNT)
    dfas = [
        build_word_format_dfa(word_format, characters, config.context_length),
        build_min_length_dfa(word_format.shortest, characters),
    ]
    states = Generator(model.settings.seed).spawn_states(sample_count)
    sampler = Sampler(model.apply_guidance().network, DEFAULT_TEMPERATURE)
    tokens, status_codes, _ = sampler.sample(states, thread_count, dfas)
    is_kept = status_codes == SampleStatus.ACCEPTED
    if RECIPES[model.settings.preset].truncates_words:  # it learned no end for the long words
        is_kept |= tokens[:, -1] != config.bos_token_id
    return list(model.tokenizer.decode_rows(tokens[is_kept]).tolist())
