"""The pretrained model: a network trained on some hundred styles of lower-case words.

A style is an embedding that replaces BOS's row of `wte`. `tools/pretrain` builds the file.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from numbagpt.arrays import Float64Array, Int64Array, Matrix, sum_in_order
from numbagpt.baselines.ngram import NGram
from numbagpt.data.wordlists.wordlist import join_lines
from numbagpt.pretrained.styles import FREQUENCY_UNIT, load_styles
from numbagpt.settings import Settings
from numbagpt.storage.safetensors_io import deserialize_tensors, read_tensor_file
from numbagpt.storage.schema import get_typed_field
from numbagpt.tokenizers.char import CharTokenizer
from numbagpt.tokenizers.code_points import get_code_points
from numbagpt.vocabulary_resizing import (
    extend_vocabulary,
    find_fallback_character,
    resize_embeddings,
)
from numbagpt.word_language_model import WordLanguageModel

PRETRAINED_FILE = Path(__file__).with_name("base.safetensors")
BUCKET_COUNT = 1024  # for hashed character unigrams and bigrams
PROFILE_UNIT = 1 / 16  # nats
MAX_EXCESS_LOSS = 2.0  # from here on, training from scratch does better than fine-tuning
# Of the softmax over styles, per nat and word.
_PROFILE_INVERSE_TEMPERATURE, _NETWORK_INVERSE_TEMPERATURE = 4.0, 3.0
_MAX_WORDS_TO_RESCORE, _CANDIDATE_COUNT = 20, 24  # on more words, fine-tuning makes up for it
_MIN_CHARACTER_COVERAGE = 0.9
_MAX_PROBE_WORDS, _FOLD_COUNT = 120, 4


@dataclass(frozen=True, eq=False, repr=False)
class PretrainedModel:
    language_model: WordLanguageModel
    styles: Matrix  # (style_count, width)
    profiles: Matrix  # (style_count, BUCKET_COUNT): negative log-likelihoods, in PROFILE_UNIT
    digest: str  # of the network

    @property
    def style_names(self) -> list[str]:
        """One name for each row of `styles`."""
        return [*(style.name for style in load_styles()), "neutral"]

    @property
    def neutral_style(self) -> NDArray[Any]:
        """The embedding that was trained on the words of all styles."""
        return np.asarray(self.styles[-1])

    def apply_style(self, embedding: NDArray[Any]) -> WordLanguageModel:
        """Return a copy of the model with this style."""
        model = self.language_model.with_network(self.language_model.network.copy())
        model.network.weights.wte[model.tokenizer.bos_token_id] = embedding
        return model

    def apply_style_mixture(self, words: Sequence[str]) -> WordLanguageModel:
        """Return a copy whose style is the mean of all, weighted by their likelihood on `words`.

        For a short list the likelihood is the network's, and otherwise that of the profiles.
        """
        if len(words) > _MAX_WORDS_TO_RESCORE:
            return self.apply_style_weights(self.compute_profile_weights(words))
        return self.apply_style_weights(_compute_network_weights(self, tuple(words)))

    def apply_style_weights(self, weights: Float64Array) -> WordLanguageModel:
        return self.apply_style(
            sum_in_order(weights[:, None] * self.styles) / sum_in_order(weights)
        )

    def estimate_frequencies(self, words: Sequence[str]) -> dict[str, float]:
        """Return each lower-case character's frequency in the styles that resemble `words`."""
        weights = self.compute_profile_weights(words)[:-1]
        weights *= FREQUENCY_UNIT / max(sum_in_order(weights), 1e-300)
        frequencies = defaultdict[str, float](float)
        for style, weight in zip(load_styles(), weights.tolist(), strict=True):
            for character, frequency in style.frequencies.items():
                frequencies[character] += weight * frequency
        return frequencies

    def compute_profile_weights(self, words: Sequence[str]) -> Float64Array:
        """Return an unnormalized weight for each style, from its profile's loss on `words`."""
        losses = self.profiles.astype(np.int64) @ count_hashed_ngrams(words)
        factor = _PROFILE_INVERSE_TEMPERATURE * PROFILE_UNIT / len(words)
        return _approximate_exp((losses.min() - losses) * factor)


@lru_cache(8)
def _compute_network_weights(pretrained: PretrainedModel, words: tuple[str, ...]) -> Float64Array:
    """Return weights from the network's loss, for the styles whose profiles fit `words` best."""
    profile_weights = pretrained.compute_profile_weights(words)
    candidates = np.argsort(-profile_weights, kind="stable")[:_CANDIDATE_COUNT]
    words = tuple(word.lower() for word in words)
    model = extend_vocabulary(pretrained.apply_style(pretrained.neutral_style), "".join(words))
    scores, weights = np.zeros(len(candidates)), np.zeros(len(profile_weights))
    for index, embedding in enumerate(pretrained.styles[candidates]):
        model.network.weights.wte[model.tokenizer.bos_token_id] = embedding
        scores[index] = round(model.score_words(words, truncate=True).mean(), 3)  # hides libm
    weights[candidates] = _approximate_exp((scores - scores.max()) * _NETWORK_INVERSE_TEMPERATURE)
    return weights


def _approximate_exp(exponents: Float64Array) -> Float64Array:
    """Return about exp(exponents), with the same bits on every machine."""
    powers = np.maximum(1 + exponents / 64, 0)
    for _ in range(6):
        powers *= powers
    return np.asarray(powers)


def is_covered_by_pretrained(words: Sequence[str]) -> bool:
    """Return whether its vocabulary covers the script, and its context the mean word length."""
    model, text = load_pretrained().language_model, "".join(words)
    characters, counts = model.tokenizer.characters, Counter(text)
    covered_count = sum(counts[c] for c in counts if find_fallback_character(c, characters))
    fits_context = len(text) < len(words) * model.max_word_length
    return fits_context and covered_count >= _MIN_CHARACTER_COVERAGE * len(text)


def compute_excess_loss(words: Sequence[str]) -> float:
    """Return the pretrained model's loss on `words` minus a cross-validated 4-gram's, in nats.

    It is about -0.4 for real names, 1 for words made of a few syllables, and 3 for DNA.
    """
    subset = words[:: (len(words) - 1) // _MAX_PROBE_WORDS + 1]
    return _compute_excess_loss(tuple(dict.fromkeys(word.lower() for word in subset)))


@lru_cache(8)
def _compute_excess_loss(words: tuple[str, ...]) -> float:
    if len(words) < _FOLD_COUNT:
        return 0.0
    pretrained = load_pretrained()
    model = pretrained.apply_style_weights(pretrained.compute_profile_weights(words))
    characters = CharTokenizer.from_texts(words).characters
    tokenizer = CharTokenizer.from_texts([characters, model.tokenizer.characters])
    model = resize_embeddings(model, tokenizer, model.settings)
    loss = model.compute_loss(words[:: len(words) // 60 + 1])
    for fold in range(_FOLD_COUNT):
        training_words = (word for i, word in enumerate(words) if i % _FOLD_COUNT != fold)
        ngram = NGram(training_words, alphabet=characters)
        loss -= ngram.loss(words[fold::_FOLD_COUNT]) / _FOLD_COUNT
    return round(loss, 1)  # hides the last bit of libm's logarithm


def count_hashed_ngrams(words: Sequence[str]) -> Int64Array:
    """Return the number of character unigrams and bigrams in each of `BUCKET_COUNT` buckets."""
    codes = get_code_points(join_lines(words).lower()).astype(np.uint64)
    keys = np.concatenate([codes[1:], codes[1:] + codes[:-1] * np.uint64(2003)])
    hashes = keys * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)
    return np.bincount(hashes.astype(np.int64) % BUCKET_COUNT, minlength=BUCKET_COUNT)


@cache
def load_pretrained() -> PretrainedModel:
    content = read_tensor_file("base", PRETRAINED_FILE)
    with deserialize_tensors("base", PRETRAINED_FILE, content) as (tensors, metadata):
        tokenizer = CharTokenizer(get_typed_field(metadata, "alphabet", str))
        model = WordLanguageModel(tokenizer, get_typed_field(metadata, "settings", Settings))
        model.network.load_state_dict(tensors)
        digest = model.network.compute_digest()
        return PretrainedModel(model, tensors["styles"], tensors["profiles"], digest)
