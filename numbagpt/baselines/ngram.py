"""The public n-gram model of a word list."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from numbers import Real
from typing import Literal

import numpy as np

from numbagpt.arrays import Int32Array
from numbagpt.baselines.additive import AdditiveModel
from numbagpt.baselines.kneser_ney import KneserNeyModel, encode_padded_ngrams
from numbagpt.data.known_words import KnownWords
from numbagpt.data.profanity import is_profane
from numbagpt.data.word_dataset import encode_words
from numbagpt.data.wordlists.words import validate_words
from numbagpt.engine.rng import Generator
from numbagpt.errors import InputError, SettingsError
from numbagpt.settings import resolve_seed, validate_option
from numbagpt.tokenizers.char import UNKNOWN_TOKEN_ID, CharTokenizer


class NGram:
    """A Markov chain that predicts each character from the previous `order` - 1, by counting.

    Args:
        alphabet: Characters that `words` lack, to match a model's vocabulary.
        smoothing: "kneser-ney", a number to add to every count, or None for relative frequencies.
    """

    def __init__(
        self,
        words: Iterable[str],
        order: int = 4,
        *,
        alphabet: str = "",
        smoothing: Literal["kneser-ney"] | float | None = "kneser-ney",
    ) -> None:
        self._words, self.order = validate_words(words), validate_option("order", order)
        self._tokenizer = CharTokenizer.from_texts([*self._words, alphabet])
        tokens, vocab_size = self._encode(self._words), self._tokenizer.vocab_size
        self._model: KneserNeyModel | AdditiveModel
        if smoothing is None or (isinstance(smoothing, Real) and 0 <= smoothing < 1e100):
            self._model = AdditiveModel(tokens, vocab_size, self.order, float(smoothing or 0))
        elif smoothing == "kneser-ney":
            self._model = KneserNeyModel(tokens, vocab_size, self.order)
        else:
            raise SettingsError(
                f"smoothing must be 'kneser-ney', None or a number of 0 or more, "
                f"not {smoothing!r:.40}."
            )

    @property
    def counts(self) -> dict[str, dict[str, int]]:
        """How often each character, or "" for the end, follows each context.

        A context has `order` - 1 characters, or fewer at the start of a word.
        """
        counts: dict[str, dict[str, int]] = {}
        pairs = Counter(
            (word[max(index - self.order + 1, 0) : index], character)
            for word in self._words
            for index, character in enumerate([*word, ""])
        )
        for (context, character), count in sorted(pairs.items()):
            counts.setdefault(context, {})[character] = count
        return counts

    def next_probabilities(self, prefix: str = "") -> dict[str, float]:
        """Return each character's probability after `prefix`, and that of the end under ""."""
        if not isinstance(prefix, str):
            raise InputError(f"prefix must be a string, not {prefix!r:.40}.")
        vocab_size = self._tokenizer.vocab_size
        tokens = self._encode([unicodedata.normalize("NFC", prefix)])
        last_ngram = encode_padded_ngrams(tokens, vocab_size, self.order)[-1]
        ngrams = last_ngram - self._tokenizer.bos_token_id + np.arange(vocab_size)
        probabilities = self._model.compute_probabilities(ngrams).tolist()
        if not any(probabilities):
            raise InputError(
                f"The context at the end of {prefix!r:.40} has no counts. Use smoothing, or a "
                f"lower order than {self.order}."
            )
        return dict(zip([*self._tokenizer.characters, ""], probabilities, strict=True))

    def loss(self, words: Iterable[str]) -> float:
        """Return the cross-entropy in nats per predicted token, as `Model.loss` does.

        Without smoothing, it is infinite if an n-gram has no count.
        """
        tokens = self._encode(validate_words(words))
        ngrams = encode_padded_ngrams(tokens, self._tokenizer.vocab_size, self.order)
        with np.errstate(divide="ignore"):
            return float(np.mean(-np.log(self._model.compute_probabilities(ngrams))))

    def generate(
        self, n: int = 20, *, seed: int | None = None, allow_rude: bool = False
    ) -> list[str]:
        """Return `n` samples, known or not, and no longer than the longest training word."""
        generator, known_words = Generator(resolve_seed(seed)), KnownWords(self._words.lines)
        samples = iter(lambda: self._sample_word(generator), None)
        names = (name for name in samples if allow_rude or not is_profane(name, known_words))
        return list(islice(names, validate_option("n", n)))

    def _sample_word(self, generator: Generator) -> str:
        vocab_size, bos = self._tokenizer.vocab_size, self._tokenizer.bos_token_id
        context_count = vocab_size ** (self.order - 1)
        word, context = "", context_count - 1  # all BOS
        while len(word) < self._words.lengths.longest:
            ngrams = context * vocab_size + np.arange(vocab_size if word else bos)
            cdf = self._model.compute_probabilities(ngrams).cumsum()
            token = int(np.searchsorted(cdf[:-1], generator.sample_uniform() * cdf[-1], "right"))
            if token == bos:
                break
            word, context = word + self._tokenizer.characters[token], ngrams[token] % context_count
        return word

    def _encode(self, words: list[str]) -> Int32Array:
        tokens = encode_words(self._tokenizer, words).tokens
        if UNKNOWN_TOKEN_ID in tokens:
            character = min(set("".join(words)) - set(self._tokenizer.characters))
            raise InputError(f"{character!r} is not in the n-gram's alphabet.")
        return tokens
