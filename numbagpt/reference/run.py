"""The reference run of MinimalesLLM: its training, its probe word and its samples."""

from collections.abc import Sequence

from numbagpt.data.wordlists.wordlist import WordList
from numbagpt.engine.kernel_loader import FILL_RANDOM, load_kernels
from numbagpt.engine.rng import Generator
from numbagpt.engine.sampler import Sampler
from numbagpt.engine.trainer import Trainer
from numbagpt.recipes.initialization import initialize_from_scratch
from numbagpt.recipes.word_presets import REFERENCE
from numbagpt.settings import validate_option
from numbagpt.tokenizers.char import CharTokenizer
from numbagpt.word_language_model import WordLanguageModel

TEMPERATURE = 0.5


def create_reference_run(words: Sequence[str], seed: int) -> tuple[WordLanguageModel, Trainer]:
    """Return the untrained reference model, and the trainer that updates it."""
    settings = REFERENCE._replace(seed=validate_option("seed", seed))
    tokenizer = CharTokenizer.from_texts(words)
    load_kernels("train-float64", "score-float64", "sample-float64", FILL_RANDOM)
    model, dataset = initialize_from_scratch(WordList(words), tokenizer, settings)
    return model, model.create_trainer(dataset)


def select_probe_word(words: Sequence[str], tokenizer: CharTokenizer) -> str:
    return "ana" if set("an") <= set(tokenizer.characters) else words[0][:3]


def sample_reference_words(model: WordLanguageModel, seed: int, count: int) -> list[str]:
    """Return `count` consecutive samples from one new generator."""
    sampler, generator = Sampler(model.network, TEMPERATURE), Generator(seed)
    samples = (sampler.sample(generator.state).tokens for _ in range(count))
    return [model.tokenizer.decode_rows(tokens).item() for tokens in samples]
