"""Splitting a word list into a training set and a validation set."""

import math
from typing import NamedTuple

from numbagpt.data.wordlists.wordlist import ValidatedWordList, WordList
from numbagpt.engine.rng import SPLIT_STREAM, Generator

MIN_WORDS_TO_SPLIT = 50  # distinct words, for the default fraction
MAX_VALIDATION_WORDS = 1000  # for the default fraction


class Split(NamedTuple):
    """The two sets are disjoint, unless the user supplied both."""

    training_words: WordList
    validation_words: list[str]


def split_holdout(words: ValidatedWordList, fraction: float | None, seed: int) -> Split:
    """Hold out `fraction` of the distinct words, leaving at least one; by default, a tenth."""
    if fraction == 0:  # avoids counting the distinct words
        return Split(words, [])
    distinct_count = len(words.distinct)
    if fraction is not None:
        count = min(math.ceil(round(fraction * distinct_count, 6)), distinct_count - 1)
    elif distinct_count >= MIN_WORDS_TO_SPLIT:
        count = min(distinct_count // 10, MAX_VALIDATION_WORDS)
    else:
        count = 0
    if not count:
        return Split(words, [])
    validation_words = _shuffle_words(words.distinct, seed)[:count]
    return Split(words.exclude_words(validation_words), validation_words)


def split_folds(words: WordList, candidates: list[str], fold_count: int, seed: int) -> list[Split]:
    """Return cross-validation splits. Each of `candidates` is held out of exactly one."""
    shuffled = _shuffle_words(candidates, seed)
    folds = (shuffled[index::fold_count] for index in range(fold_count))
    return [Split(words.exclude_words(fold), fold) for fold in folds]


def _shuffle_words(words: list[str], seed: int) -> list[str]:
    permutation = Generator(seed, SPLIT_STREAM).sample_permutation(len(words))
    return [words[index] for index in permutation.tolist()]
