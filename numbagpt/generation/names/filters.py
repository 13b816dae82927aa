"""The checks on candidate names that are not DFAs."""

import unicodedata
import warnings
from collections.abc import Callable, Iterator
from itertools import compress

from numbagpt.data.corpus_filter import find_corpus_words
from numbagpt.data.known_words import KnownWords, fold_case
from numbagpt.data.wordlists.words import normalize_word, normalize_words
from numbagpt.errors import NumbaGPTWarning
from numbagpt.generation.config import GenerationConfig
from numbagpt.word_language_model import WordLanguageModel

type NameFilter = Callable[[list[str]], list[str]]

_KNOWN_REASON = "being known (--allow-known keeps those)"
_CORPUS_REASON = "being in the pretraining corpus (--allow-known keeps those)"
_COMMON_REASON = "being common English words (--allow-known keeps those)"
_NORMALIZED_CATEGORIES = "Zs", "Cc", "Cf", "Mn", "Mc"  # spaces, invisible characters and accents


def _remove_corpus_words(names: list[str]) -> list[str]:
    return list(compress(names, ~find_corpus_words(list(map(fold_case, names)))))


class NameFilters:
    """`by_reason` maps each reason for a rejection to its filter, in the order of application."""

    def __init__(
        self,
        model: WordLanguageModel,
        known_words: KnownWords | None,
        config: GenerationConfig,
        is_greedy: bool,
    ) -> None:
        self._model, self._training_words, self._config = model, known_words, config
        extra_words = () if config.known is None else config.known
        self._extra_words = KnownWords("\n".join(normalize_words(extra_words)))
        self._allows_training_words = config.allow_known or is_greedy
        self._excluded = frozenset() if config.allow_known else self._extra_words.folded - {""}
        if known_words is not None and not self._allows_training_words:
            folded = known_words.folded
            self._excluded = (self._excluded | folded) if self._excluded else folded
        is_complete = known_words is not None and known_words.is_complete
        if not is_complete and (config.min_distance or not self._allows_training_words):
            subject = "The model has" if known_words is None else "One of its source models had"
            message = f"{subject} no words file, so known names cannot be excluded."
            warnings.warn(message, NumbaGPTWarning, stacklevel=4)
        self.by_reason = dict(self._build_filters())

    def is_known(self, name: str) -> bool | None:
        """Return whether a list has `name` in any case, or None if the model's list is missing."""
        if name in self._extra_words:
            return True
        return self._training_words.look_up_names([name])[0] if self._training_words else None

    def is_excluded(self, name: str) -> bool:
        return fold_case(name) in self._excluded

    def _build_filters(self) -> Iterator[tuple[str, NameFilter]]:
        if excluded := self._excluded:
            yield _KNOWN_REASON, lambda names: [n for n in names if fold_case(n) not in excluded]
        known = self._training_words
        if known and known.includes_corpus and not self._allows_training_words:
            yield _CORPUS_REASON, _remove_corpus_words
        if self._model.settings.start != "scratch" and not self._allows_training_words:
            from numbagpt.generation.names.common_words import get_excluded_common_words

            common = get_excluded_common_words(self._training_words)
            yield _COMMON_REASON, lambda names: [n for n in names if n.lower() not in common]
        categories = map(unicodedata.category, self._model.tokenizer.characters)
        if any(category in _NORMALIZED_CATEGORIES for category in categories):
            # "Anna " would count as a new name, and no input could reproduce it.
            reason = "misplaced spaces or accents"
            yield reason, lambda names: [n for n in names if n == normalize_word(n)]
        if min_distance := self._config.min_distance:
            from numbagpt.generation.names.min_distance import MinEditDistanceFilter

            words = self._extra_words.folded
            words |= self._training_words.folded if self._training_words else set()
            yield f"--min-distance {min_distance}", MinEditDistanceFilter(words, min_distance)
