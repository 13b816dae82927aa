"""Telling names from ordinary words, and finding more ordinary words of the same kind."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import islice

import numpy as np

from numbagpt.generation.names.common_words import load_common_words
from numbagpt.pretrained.model import count_hashed_ngrams, load_pretrained

_MIN_WORD_COUNT, _MAX_WORD_COUNT = 3, 40
_MIN_COMMON_SHARE = 0.6  # about a fifth of English family names are common words
_CANDIDATE_STYLE_COUNT = 6
# In nats per word. Name styles are ten times as many, so the best of them fits any words well.
_MIN_NAME_ADVANTAGE = 1.1
_SUFFIX_LENGTHS = 5, 4, 3, 2
_ANALOGUES_PER_WORD = 12


def are_names(words: Sequence[str]) -> bool:
    """Return whether a pretrained name style fits `words` clearly better than any dictionary."""
    pretrained = load_pretrained()
    model = pretrained.language_model.copy()
    sample = [word.lower() for word in words[:: len(words) // _MAX_WORD_COUNT + 1]]
    sample = [word for word in sample if not model.get_encoding_error(word)]
    if len(sample) < _MIN_WORD_COUNT or are_common_words(words):
        return False

    def compute_mean_score(style_index: int) -> float:
        model.network.weights.wte[model.tokenizer.bos_token_id] = pretrained.styles[style_index]
        return sum(model.score_words(sample).tolist()) / len(sample)

    losses = pretrained.profiles.astype(np.int64) @ count_hashed_ngrams(sample)
    ranking = np.argsort(losses, kind="stable")
    is_dictionary = np.array([name.startswith("words/") for name in pretrained.style_names])
    name_score, word_score = (
        max(map(compute_mean_score, ranking[mask[ranking]][:_CANDIDATE_STYLE_COUNT]))
        for mask in (~is_dictionary, is_dictionary)
    )
    return name_score - word_score > _MIN_NAME_ADVANTAGE


def find_analogues(words: Sequence[str]) -> list[str]:
    """Return common English words with the same endings and the same part of speech.

    `Dauntless` gives `Pointless`. The result is empty unless `words` are English.
    """
    kinds = Counter(filter(None, (_guess_part_of_speech(word.lower()) for word in words)))
    slot_kind, analogues = max(kinds, key=kinds.__getitem__, default="noun"), list[str]()
    for word in dict.fromkeys(words) if are_common_words(words) else ():
        lower = word.lower()
        kind = _guess_part_of_speech(lower) or slot_kind
        matches = (each for n in _SUFFIX_LENGTHS for each in _index_by_suffix().get(lower[-n:], ()))
        convert_case = (
            str.upper if word.isupper() else str.title if word[0].isupper() else str.lower
        )
        similar = (each for each in dict.fromkeys(matches) if _guess_part_of_speech(each) == kind)
        analogues += map(convert_case, islice(similar, _ANALOGUES_PER_WORD))
    return analogues


def _guess_part_of_speech(word: str) -> str | None:
    """Return a guess from the inflections that the common words include, or None."""
    common, stem = load_common_words(), word[:-1] + "i" if word.endswith("y") else word
    if word.endswith("ing") and word[:-3] + "ed" in common:
        return "participle"
    if not common.isdisjoint([stem + "ly", stem + "ness", stem + "est"]):
        return "adjective"
    has_plural = not common.isdisjoint([word + "s", stem + "es"])
    is_verb = not common.isdisjoint([stem + "ed", word + "d", word + word[-1] + "ed", word + "ing"])
    return "noun" if has_plural and not is_verb else None


def are_common_words(words: Sequence[str]) -> bool:
    common_count = sum(word.lower() in load_common_words() for word in words)
    return common_count >= _MIN_COMMON_SHARE * len(words)


@cache
def _index_by_suffix() -> dict[str, list[str]]:
    """Return the common words by each of their suffixes, shortest first."""
    index = defaultdict(list)
    for word in sorted(sorted(load_common_words()), key=len):
        for length in _SUFFIX_LENGTHS:
            if len(word) > length:
                index[word[-length:]].append(word)
    return index
