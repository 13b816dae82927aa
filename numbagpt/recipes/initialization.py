"""Random initial weights, and the order of the training words."""

import math
import warnings

import numpy as np

from numbagpt.data.samplers import IndexSampler, RandomSampler, make_cyclic_sampler
from numbagpt.data.word_dataset import WordDataset
from numbagpt.data.wordlists.wordlist import WordList
from numbagpt.engine.network import Network
from numbagpt.engine.rng import Generator
from numbagpt.errors import NumbaGPTWarning
from numbagpt.recipes.word_presets import RECIPES
from numbagpt.settings import Settings
from numbagpt.tokenizers.char import CharTokenizer
from numbagpt.word_language_model import WordLanguageModel


def initialize_from_scratch(
    words: WordList, tokenizer: CharTokenizer, settings: Settings
) -> tuple[WordLanguageModel, WordDataset]:
    # As in the Go program, one generator samples the weights and then shuffles the words.
    generator = Generator(settings.seed)
    model = create_random_model(tokenizer, settings, generator)
    dataset = create_word_dataset(words, model, generator)
    if count := np.count_nonzero(dataset.spans.lengths > settings.context):
        warnings.warn(
            f"{count} {'word is' if count == 1 else 'words are'} longer than "
            f"{model.max_word_length} characters, and truncated to the context length.",
            NumbaGPTWarning,
            stacklevel=4,
        )
    return model, dataset


def create_random_model(
    tokenizer: CharTokenizer, settings: Settings, generator: Generator
) -> WordLanguageModel:
    model, recipe = WordLanguageModel(tokenizer, settings), RECIPES[settings.preset]
    parameters = model.network.parameters
    for name, matrix in parameters.get_fused_tensors().items():
        is_residual = parameters.specs[name].is_residual_projection
        unscaled_std = recipe.residual_init_std if is_residual else recipe.init_std
        std = unscaled_std / math.sqrt(settings.width)
        matrix[:] = generator.sample_normals(matrix.size).reshape(matrix.shape) * std
    return model


def create_word_dataset(
    words: WordList, model: WordLanguageModel, generator: Generator
) -> WordDataset:
    """Return `words` in random order. `generator` shuffles the first epoch."""
    first_epoch = generator.sample_permutation(len(words))
    weights = np.array(words.get_weights()) if words.weights else None
    sampler: IndexSampler = RandomSampler(first_epoch, model.settings.seed, weights)
    if not RECIPES[model.settings.preset].reshuffles:
        sampler = make_cyclic_sampler(sampler(0, len(words)))
    return WordDataset(model.encode_words(words), sampler)


def initialize_text_weights(network: Network, generator: Generator) -> None:
    """Sample the embeddings from N(0, 1), and the input projections from N(0, 1 / width).

    All else stays zero, so each layer starts as the identity, and the output as uniform.
    """
    for name, matrix in network.parameters.get_fused_tensors().items():
        spec = network.parameters.specs[name]
        if name == "wte" or ("W" in spec.rows and not spec.is_residual_projection):
            std = 1 if name == "wte" else 1 / math.sqrt(network.config.width)
            matrix[:] = generator.sample_normals(matrix.size).reshape(matrix.shape) * std
