"""Classifier-free guidance (Ho and Salimans, 2022), distilled into an offset of `head`.

A model that was fine-tuned on a few words predicts further ones best if it stays close to the
pretrained model, but then its samples drift off style. Guidance adds to its logits the log-ratios
between the list's style and the neutral style. Least squares fits their sum to the model's last
hidden state, so that sampling needs neither a second network nor the pretrained file.

The constants were fitted to `tools/pretrain`'s tuning lists.
"""

from collections.abc import Sequence

import numpy as np

from numbagpt.arrays import Float64Matrix, Matrix
from numbagpt.data.wordlists.wordlist import join_lines
from numbagpt.engine.rng import Generator
from numbagpt.engine.scoring import compute_last_hidden_states
from numbagpt.pretrained.model import load_pretrained
from numbagpt.recipes.least_squares import solve_ridge_regression
from numbagpt.settings import DEFAULT_TEMPERATURE
from numbagpt.tokenizers.char import CharTokenizer
from numbagpt.vocabulary_resizing import resize_embeddings
from numbagpt.word_language_model import WordLanguageModel

_SAMPLE_COUNT = 64
# Of the three log-ratios: the fine-tuned model's, its initial style's, and the letter counts'.
_MODEL_SCALE, _STYLE_SCALE, _UNIGRAM_SCALE = 0.6, 0.6, 1.0
_LOG_RATIO_RANGE = -9.0, 2.0  # in nats
_MAX_UNIGRAM_LOG_RATIO = 0.6  # above it, a list's accented letters fill whole names
_UNIGRAM_PSEUDOCOUNT, _MIN_FREQUENCY = 30, 1e-4
# The first letter gets less guidance and a flatter distribution, or few initials would occur.
_INITIAL_UNIGRAM_SCALE, _INITIAL_FLATTENING, _MIN_INITIAL_LOG_PROBABILITY = 0.5, 0.35, -7.0
_RIDGE_PENALTY = 0.02
_TARGET_UNIT = 2.0**-8  # rounding to it hides the last bits of libm and BLAS
# In distinct words. A longer list needs less guidance, since its model has learned more.
_FULL_STRENGTH_WORD_COUNT, _HALF_STRENGTH_WORD_COUNT, _MAX_WORD_COUNT = 5, 20, 500


def fit_list_guidance(model: WordLanguageModel, words: Sequence[str]) -> Matrix | None:
    """Return the offset for a model that was fine-tuned on `words`, or None if it needs none."""
    if (word_count := len(set(words))) >= _MAX_WORD_COUNT:
        return None
    span = _HALF_STRENGTH_WORD_COUNT - _FULL_STRENGTH_WORD_COUNT
    strength = span / (span + max(word_count - _FULL_STRENGTH_WORD_COUNT, 0))
    return fit_guidance(model, load_pretrained().apply_style_mixture(words), words, strength)


def fit_guidance(
    model: WordLanguageModel, source: WordLanguageModel, words: Sequence[str], strength: float
) -> Matrix | None:
    """Return the offset for `model`, which derives from `source`, a style of the pretrained one."""
    states = Generator(model.settings.seed).spawn_states(_SAMPLE_COUNT)
    if not (samples := model.sample_words(states, DEFAULT_TEMPERATURE, complete_only=True)):
        return None
    # All letter cases share one column, so guidance leaves the choice between them unchanged.
    to_lower = {ord(c): c.lower()[0] for c in model.tokenizer.characters}
    tokenizer = CharTokenizer.from_texts(to_lower.values())
    columns = tokenizer.encode(f"{model.tokenizer.characters.translate(to_lower)}\n")
    hidden_states, probabilities = _predict_tokens(model, samples)
    probabilities = probabilities @ np.eye(tokenizer.vocab_size)[columns]

    pretrained, samples = load_pretrained(), [sample.translate(to_lower) for sample in samples]
    styled, neutral = (
        _predict_tokens(resize_embeddings(each, tokenizer, model.settings), samples)[1]
        for each in (source, pretrained.apply_style(pretrained.neutral_style))
    )
    tokens = tokenizer.encode(join_lines(words).translate(to_lower))
    counts = np.bincount(tokens[1:], minlength=tokenizer.vocab_size)
    frequencies = neutral.mean(axis=0) + _MIN_FREQUENCY
    smoothed = (counts + _UNIGRAM_PSEUDOCOUNT * frequencies) / (len(tokens) + _UNIGRAM_PSEUDOCOUNT)
    unigram_ratios = _compute_log_ratios(smoothed, frequencies).clip(max=_MAX_UNIGRAM_LOG_RATIO)
    unigram_ratios[tokenizer.bos_token_id] = 0  # the samples' lengths are already the list's
    targets = _UNIGRAM_SCALE * unigram_ratios + (
        _MODEL_SCALE * _compute_log_ratios(probabilities, neutral)
        + _STYLE_SCALE * _compute_log_ratios(styled, neutral)
    )
    # One hyphenated example would otherwise give names with three hyphens.
    is_separator = np.array([not c.isalnum() for c in tokenizer.characters] + [False])
    targets[:, is_separator] = targets[:, is_separator].clip(max=0)
    is_initial = tokenizer.encode(join_lines(samples))[:-1] == tokenizer.bos_token_id
    initial_losses = -np.log(probabilities[0].clip(np.exp(_MIN_INITIAL_LOG_PROBABILITY)))
    targets[is_initial] = (
        _INITIAL_UNIGRAM_SCALE * unigram_ratios + _INITIAL_FLATTENING * initial_losses
    )

    offset = solve_ridge_regression(hidden_states, np.rint(targets / _TARGET_UNIT), _RIDGE_PENALTY)
    return np.asarray(offset[columns] * (strength * _TARGET_UNIT), model.config.dtype)


def _predict_tokens(
    model: WordLanguageModel, words: Sequence[str]
) -> tuple[Float64Matrix, Float64Matrix]:
    """Return the last hidden state and the next token's distribution at each position."""
    hidden_states, _ = compute_last_hidden_states(model.network, model.encode_words(words))
    logits = hidden_states @ model.network.weights.head.T
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return hidden_states, weights / weights.sum(axis=1, keepdims=True)


def _compute_log_ratios(numerators: Float64Matrix, denominators: Float64Matrix) -> Float64Matrix:
    return np.asarray(np.log((numerators + 1e-30) / (denominators + 1e-30)).clip(*_LOG_RATIO_RANGE))
