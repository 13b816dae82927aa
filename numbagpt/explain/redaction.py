"""Redact profanity and the words of a private list, because pages get shared."""

import hashlib
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cached_property
from itertools import chain, islice, product

from numbagpt.data.known_words import KnownWords
from numbagpt.data.profanity import is_profane
from numbagpt.word_language_model import WordLanguageModel

# The default list and the bundled one: the SHA-256 of their distinct words, by the count of those.
_PUBLIC_LIST_CHECKSUMS = {
    29_494: "913a022c79066ec970ece59b08edaabfe0c487ac38ef1b87d196958f2cb95306",
    29_619: "3f2197723051bf51495cb5cc4019b610e378440c08b7061481840aa8f62b2e95",
}
_FALLBACK_LENGTHS = (3, 2, 4, 1, *range(5, 16))
_MAX_FALLBACKS_PER_LENGTH = 1000


class RedactionReason(IntEnum):
    """The replacement of a redacted sample: an index into the texts' `charts.redacted`."""

    KNOWN_WORD = 0
    PROFANITY = 1


type Sample = str | RedactionReason


class Redactor:
    """It never redacts `requested_words`, which the user passed."""

    def __init__(
        self, model: WordLanguageModel, known_words: KnownWords, requested_words: Sequence[str]
    ) -> None:
        self._model, self._known_words = model, known_words
        self._requested_words = requested_words
        self.is_list_public = _is_public_list(known_words)

    def redact_samples(self, samples: Iterable[str]) -> list[Sample]:
        return list(map(self._redact_sample, samples))

    def select_example_word(self, candidates: Sequence[str]) -> str:
        """Return the first candidate that needs no redaction, or else a generated string.

        If all of those are in the list too, return `candidates[0]`: the vocabulary reveals it.
        """
        characters = self._model.tokenizer.characters[::-1]
        fallbacks = (
            "".join(letters)
            for length in _FALLBACK_LENGTHS
            for letters in islice(product(characters, repeat=length), _MAX_FALLBACKS_PER_LENGTH)
        )
        return next(filter(self._is_valid_example, chain(candidates, fallbacks)), candidates[0])

    def _is_valid_example(self, word: str) -> bool:
        is_valid_word = 0 < len(word) <= self._model.max_word_length and word == word.strip()
        return is_valid_word and self._redact_sample(word) == word

    def _redact_sample(self, sample: str) -> Sample:
        if sample in self._requested_words:
            return sample
        if not self.is_list_public and self._is_known_word(sample):
            return RedactionReason.KNOWN_WORD
        return RedactionReason.PROFANITY if is_profane(sample, self._known_words) else sample

    def _is_known_word(self, sample: str) -> bool:
        # Training truncates a long word to the context length, so the model memorizes that prefix.
        is_truncated = len(sample) == self._model.config.context_length
        return sample.strip() in self._known_words or (
            is_truncated and sample in self._truncated_words
        )

    @cached_property
    def _truncated_words(self) -> KnownWords:
        length, words = self._model.config.context_length, self._known_words.lines.split("\n")
        return KnownWords("\n".join(word[:length] for word in words if len(word) > length))


def _is_public_list(known_words: KnownWords) -> bool:
    """Compare a checksum of the words, because a model does not store its list's file."""
    if checksum := _PUBLIC_LIST_CHECKSUMS.get(len(known_words.folded)):
        content = "\n".join(sorted(known_words.folded)).encode()
        return hashlib.sha256(content).hexdigest() == checksum
    return False
