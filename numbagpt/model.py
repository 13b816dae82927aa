"""The public model classes, and `load`. Pickles refer to this module's path."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Never, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from numbagpt.data.known_words import KnownWords
from numbagpt.data.text_io import FilePath
from numbagpt.data.texts.reader import validate_text, validate_texts
from numbagpt.data.wordlists.words import normalize_words
from numbagpt.engine.snapshots import Snapshots
from numbagpt.errors import InputError, SettingsError
from numbagpt.generation.config import GenerationConfig, document_options, normalize_string
from numbagpt.generation.names.generator import NameGenerator
from numbagpt.generation.prompt import compute_next_probabilities
from numbagpt.generation.text import TextGenerationConfig, TextGenerator
from numbagpt.language_model import LanguageModel
from numbagpt.recipes.word_presets import RECIPES
from numbagpt.settings import (
    DEFAULT_TEMPERATURE,
    DEFAULT_TEXT_LENGTH,
    Language,
    Settings,
    validate_option,
)
from numbagpt.storage.history import History, TextHistory
from numbagpt.storage.model_file import (
    TextModelContent,
    WordModelContent,
    deserialize_model,
    replace_weights,
    serialize_model,
    serialize_text_model,
)
from numbagpt.storage.safetensors_io import read_tensor_file
from numbagpt.storage.saving import save_model
from numbagpt.storage.words_file import (
    deserialize_known_words,
    load_known_words,
    serialize_known_words,
)
from numbagpt.system.thread_pool import resolve_thread_count
from numbagpt.text_language_model import TextLanguageModel
from numbagpt.word_language_model import WordLanguageModel

if TYPE_CHECKING:
    from numbagpt.explain import Page


class BaseModel[LanguageModelType: LanguageModel[Any], HistoryType: (History, TextHistory)](ABC):
    """What word and text models share. A model is thread-safe and can be pickled."""

    def __init__(
        self, language_model: LanguageModelType, history: HistoryType, snapshots: Snapshots | None
    ) -> None:
        self.language_model, self._snapshots = language_model, snapshots
        self.history: HistoryType = history

    @property
    def settings(self) -> Settings:
        return self.language_model.settings

    @property
    def parameters(self) -> int:
        """The number of parameters."""
        return self.language_model.config.parameter_count

    @property
    def vocab_size(self) -> int:
        """The number of tokens. The last is BOS."""
        return self.language_model.config.vocab_size

    @property
    def weights(self) -> dict[str, NDArray[Any]]:
        """A read-only copy of each tensor, named as in the model file. See `with_weights`."""
        state_dict = self.language_model.network.get_state_dict()
        copies = {name: matrix.copy() for name, matrix in state_dict.items()}
        for matrix in copies.values():
            matrix.flags.writeable = False
        return copies

    def with_weights(self, weights: Mapping[str, ArrayLike]) -> Self:
        """Return a new model in which the tensors named in `weights` are replaced."""
        language_model = self.language_model.copy()
        replace_weights(language_model.network, weights)
        return self._replace(language_model, self.history._replace(validation_loss=None))

    def export(self, path: FilePath, *, force: bool = False) -> None:
        """Write the network as an ONNX file, and a text model's `tokenizer.json` beside it.

        It needs the extra `onnx`.
        """
        from numbagpt.storage.onnx_export import export_onnx

        export_onnx(self.language_model, path, force)

    def _repr_html_(self) -> str:
        from numbagpt.explain.card import render_model_card

        return render_model_card(self.language_model.config, self.history)

    @abstractmethod
    def _replace(self, language_model: LanguageModelType, history: HistoryType) -> Self: ...

    def _build_snapshots(self) -> dict[int, LanguageModelType]:
        networks = self._snapshots.build_networks() if self._snapshots else {}
        return {step: self.language_model.with_network(networks[step]) for step in networks}

    def _validate_token_ids(self, tokens: Iterable[int]) -> list[int]:
        token_ids = list(tokens) if isinstance(tokens, Iterable) else [-1]
        for token in token_ids:
            if not (isinstance(token, Integral) and 0 <= int(token) < self.vocab_size):
                raise InputError(
                    f"tokens must be ids from 0 to {self.vocab_size - 1}, not {tokens!r:.60}."
                )
        return token_ids


class Model(BaseModel[WordLanguageModel, History]):
    """A model of a word list, from `numbagpt.train` or `numbagpt.load`."""

    def __init__(
        self,
        language_model: WordLanguageModel,
        history: History,
        known_words: KnownWords | None,
        snapshots: Snapshots | None = None,
    ) -> None:
        super().__init__(language_model, history, snapshots)
        if known_words and RECIPES[language_model.settings.preset].truncates_words:
            known_words = known_words.add_truncated_words(language_model.settings.context)
        self.known_words = known_words

    def _replace(self, language_model: WordLanguageModel, history: History) -> Self:
        return type(self)(language_model, history, self.known_words)

    def __getstate__(self) -> tuple[bytes, bytes | None]:
        """Return the model file's and the words file's bytes, which every later release reads."""
        content = serialize_model(self.language_model, self.history)
        known_words = self.known_words
        return content, serialize_known_words(known_words, content) if known_words else None

    def __setstate__(self, state: tuple[bytes, bytes | None]) -> None:
        content, words = state
        known_words = deserialize_known_words(words.decode(), content) if words else None
        model = deserialize_model("in the pickle", content)
        assert isinstance(model, WordModelContent)
        Model.__init__(self, *model, known_words)

    def __repr__(self) -> str:
        return f"<Model: {self.parameters:,} parameters, {len(self.alphabet)} characters>"

    @property
    def origin(self) -> dict[str, Any] | None:
        """Fingerprints of the list and its split, if the words file was present."""
        return self.known_words.origin if self.known_words else None

    @property
    def alphabet(self) -> str:
        """The vocabulary's characters in the order of their token ids. BOS has the next id."""
        return self.language_model.tokenizer.characters

    def save(self, path: FilePath, *, force: bool = False) -> None:
        """Write the model file, and the training words to `<path>.words`.

        An existing file is replaced only with `force`.
        """
        content = serialize_model(self.language_model, self.history)
        save_model(path, content, self.known_words, force)

    def score(self, words: Iterable[str], *, threads: int | None = None) -> NDArray[np.float64]:
        """Return ln P(word) for each word, its end included; -inf if it cannot be encoded."""
        thread_count = resolve_thread_count(threads)
        return self.language_model.score_words(normalize_words(words), thread_count)

    def loss(self, words: Iterable[str], *, threads: int | None = None) -> float:
        """Return the cross-entropy in nats per predicted token, each word's end included.

        Empty words are skipped. A word that cannot be encoded raises `InputError`, except that the
        reference preset truncates long words.
        """
        words = self._validate_words(words)
        return self.language_model.compute_loss(words, resolve_thread_count(threads))

    def gradients(
        self, words: Iterable[str], *, threads: int | None = None
    ) -> dict[str, NDArray[Any]]:
        """Return the gradient of `loss(words)` with respect to each tensor of `weights`."""
        words = self._validate_words(words)
        return self.language_model.compute_gradients(words, resolve_thread_count(threads))

    def _validate_words(self, words: Iterable[str]) -> list[str]:
        words = list(filter(None, normalize_words(words)))
        if not words:
            raise InputError("words is empty. The loss needs at least one non-empty word.")
        truncates_words = RECIPES[self.settings.preset].truncates_words
        unknown_characters = set("".join(words)).difference(self.alphabet)
        max_length = self.language_model.max_word_length
        if unknown_characters or (not truncates_words and max(map(len, words)) > max_length):
            for word in words:
                if not truncates_words or not unknown_characters.isdisjoint(word):
                    self.language_model.validate_word(word)
        return words

    def encode(self, word: str) -> list[int]:
        """Return one token id for each character of `word`, without BOS."""
        word = normalize_string(word)
        for character in word:
            self.language_model.validate_word(character)
        return list(self.language_model.tokenizer.encode(word).tolist())

    def decode(self, tokens: Iterable[int]) -> str:
        """Return the characters of these token ids. BOS has none."""
        characters = [*self.alphabet, ""]
        return "".join(characters[token] for token in self._validate_token_ids(tokens))

    def next_probabilities(self, prefix: str = "", *, temperature: float = 1) -> dict[str, float]:
        """Return each character's probability after `prefix`, and that of the end under ""."""
        temperature = validate_option("temperature", temperature)
        return compute_next_probabilities(self.language_model, prefix, temperature)

    @document_options
    def generate(self, n: int = 20, *, prefix: str = "", **options: Any) -> list[str]:
        """Return `n` new, distinct names that start with `prefix`.

        Where the command takes a file of words, this takes the words. The options are:

        {options}

        Raises:
            TooFewNamesError: The search ended early. Its `names` are those found.
        """
        config = GenerationConfig(**options)
        generator = NameGenerator(self.language_model, self.known_words, config)
        return generator.generate_names(prefix, n)

    def trace(self, word: str) -> dict[str, NDArray[Any]]:
        """Return every activation by name, with one row for BOS and one for each character."""
        return self.language_model.trace_word(normalize_words([word])[0])

    def explain(self, *words: str, language: Language = "en", seed: int = 1) -> Page:
        """Return an HTML page that shows the forward pass on `words`. A notebook displays it."""
        from numbagpt.explain import explain_model

        snapshots = self._build_snapshots()
        # With some words missing, the page's samples could disclose them.
        is_complete = self.known_words and self.known_words.is_complete
        known_words = self.known_words if is_complete else None
        return explain_model(
            self.language_model, self.history, known_words, snapshots, words, language, seed
        )


class TextModel(BaseModel[TextLanguageModel, TextHistory]):
    """A model of running text, from `numbagpt.train_text` or `numbagpt.load`."""

    def __init__(
        self,
        language_model: TextLanguageModel,
        history: TextHistory,
        origin: dict[str, Any],
        snapshots: Snapshots | None = None,
    ) -> None:
        super().__init__(language_model, history, snapshots)
        self.origin = origin

    def _replace(self, language_model: TextLanguageModel, history: TextHistory) -> Self:
        return type(self)(language_model, history, self.origin)

    def __getstate__(self) -> bytes:
        """Return the model file's bytes, which every later release reads."""
        return serialize_text_model(
            TextModelContent(self.language_model, self.history, self.origin)
        )

    def __setstate__(self, content: bytes) -> None:
        model = deserialize_model("in the pickle", content)
        assert isinstance(model, TextModelContent)
        TextModel.__init__(self, *model)

    def __repr__(self) -> str:
        return f"<TextModel: {self.parameters:,} parameters, {self.vocab_size:,} tokens>"

    def save(self, path: FilePath, *, force: bool = False) -> None:
        """Write the model file. An existing file is replaced only with `force`."""
        save_model(path, self.__getstate__(), None, force)

    def encode(self, text: str) -> list[int]:
        """Return the token ids of `text`, without BOS. `decode` is the exact inverse."""
        validate_text(text)
        return list(self.language_model.tokenizer.encode(text).tolist())

    def decode(self, tokens: Iterable[int]) -> str:
        """Return the text of these token ids, with U+FFFD for an incomplete character."""
        content = self.language_model.tokenizer.decode_bytes(self._validate_token_ids(tokens))
        return content.decode(errors="replace")

    @overload
    def score(self, texts: str, *, threads: int | None = None) -> float: ...  # type: ignore[overload-overlap]

    @overload
    def score(self, texts: Iterable[str], *, threads: int | None = None) -> NDArray[np.float64]: ...

    def score(self, texts: Iterable[str], *, threads: int | None = None) -> Any:
        """Return ln P(text) in nats: a number for one text, and an array for several."""
        scores = self.language_model.score_texts(
            validate_texts(texts), resolve_thread_count(threads)
        )
        return scores.item() if isinstance(texts, str) else scores

    def loss(self, texts: str | Iterable[str], *, threads: int | None = None) -> float:
        """Return the cross-entropy in nats per character. Each text is scored on its own."""
        return self.language_model.compute_loss(
            _select_nonempty(texts), resolve_thread_count(threads)
        )

    def gradients(
        self, texts: str | Iterable[str], *, threads: int | None = None
    ) -> dict[str, NDArray[Any]]:
        """Return the gradient of `loss(texts)` with respect to each tensor of `weights`."""
        return self.language_model.compute_gradients(
            _select_nonempty(texts), resolve_thread_count(threads)
        )

    def next_probabilities(self, prompt: str = "", *, temperature: float = 1) -> dict[str, float]:
        """Return the probability of each token after `prompt`, by the token's text, in id order."""
        model, prompt = self.language_model, validate_text(prompt, "prompt")
        probabilities = model.compute_next_token_probabilities(
            prompt, validate_option("temperature", temperature)
        )
        return {
            model.tokenizer.format_token(token): p for token, p in enumerate(probabilities.tolist())
        }

    def generate(
        self,
        prompt: str = "",
        *,
        max_length: int = DEFAULT_TEXT_LENGTH,
        temperature: float = DEFAULT_TEMPERATURE,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int | None = None,
        stop: str | Iterable[str] = (),
        **unsupported: Never,
    ) -> str:
        """Return `prompt` followed by a sampled continuation.

        Args:
            max_length: The number of characters to add.
            temperature: Lower gives more typical text; 0 is greedy.
            top_k: Sample from this many most probable tokens.
            top_p: Nucleus sampling with this probability mass.
            seed: By default, a random seed.
            stop: One or more strings, before which the continuation ends.
        """
        pieces = self.stream(
            prompt,
            max_length=max_length,
            temperature=temperature,
            top_k=top_k,
            top_p=top_p,
            seed=seed,
            stop=stop,
            **unsupported,
        )
        return prompt + "".join(pieces)

    def stream(self, prompt: str = "", **options: Any) -> Iterator[str]:
        """Return the continuation in pieces, as it is sampled. It takes `generate`'s options."""
        for name in options.keys() - TextGenerationConfig.__dataclass_fields__.keys():
            is_for_names = name in ("n", "prefix", *GenerationConfig.__dataclass_fields__)
            reason = "applies to names, not to running text" if is_for_names else "is not an option"
            raise SettingsError(f"{name} {reason}.")
        generator = TextGenerator(self.language_model, TextGenerationConfig(**options))
        return generator.stream_continuation(prompt)

    def trace(self, text: str) -> dict[str, NDArray[Any]]:
        """Return every activation by name. Row i predicts token i, so row 0 has BOS as input."""
        return self.language_model.trace_text(_select_nonempty([text])[0])

    def explain(self, *prompts: str, language: Language = "en", seed: int = 1) -> Page:
        """Return an HTML page that shows the forward pass on `prompts`. A notebook displays it."""
        from numbagpt.explain import explain_text_model

        snapshots = self._build_snapshots()
        return explain_text_model(
            self.language_model, self.history, snapshots, prompts, language, seed
        )


def _select_nonempty(texts: str | Iterable[str]) -> list[str]:
    if not (selected := list(filter(None, validate_texts(texts)))):
        raise InputError("The text is empty.")
    return selected


def load(path: FilePath) -> Model | TextModel:
    """Read a model file, and a word model's `<path>.words`. Loading executes no code from them."""
    content = read_tensor_file("model", Path(path))
    model = deserialize_model(path, content)
    if isinstance(model, TextModelContent):
        return TextModel(*model)
    return Model(*model, load_known_words(Path(path), content))
