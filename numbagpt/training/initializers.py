"""The initial weights for a word list, and the settings that follow. See `docs/starting.md`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from os import PathLike
from typing import Any

from numbagpt.arrays import Matrix
from numbagpt.data.known_words import KnownWords
from numbagpt.data.splits import MIN_WORDS_TO_SPLIT
from numbagpt.data.word_dataset import WordDataset
from numbagpt.data.word_format import WordFormat
from numbagpt.data.wordlists.wordlist import ValidatedWordList, WordList
from numbagpt.engine.kernel_loader import FILL_RANDOM, load_kernels
from numbagpt.engine.rng import Generator
from numbagpt.errors import SettingsError
from numbagpt.model import Model, TextModel, load
from numbagpt.pretrained.model import (
    MAX_EXCESS_LOSS,
    compute_excess_loss,
    is_covered_by_pretrained,
    load_pretrained,
)
from numbagpt.recipes.finetuning import (
    derive_finetuning_settings,
    prepare_for_finetuning,
)
from numbagpt.recipes.initialization import create_word_dataset, initialize_from_scratch
from numbagpt.recipes.style_guidance import fit_list_guidance
from numbagpt.recipes.vocabulary import (
    MIN_LETTERS_PER_SCRIPT,
    build_finetuning_tokenizer,
    extrapolate_word_format,
    get_basic_letters,
)
from numbagpt.recipes.word_presets import (
    RECIPES,
    DatasetStatistics,
    FineTuningPreset,
    derive_scratch_settings,
)
from numbagpt.settings import Overrides, Settings
from numbagpt.tokenizers.char import CharTokenizer
from numbagpt.training.options import StartOption
from numbagpt.word_language_model import WordLanguageModel

_DIMENSION_OPTIONS = "width", "layers", "heads"


class Initializer(ABC):
    description: str  # completes "Starting from ..."
    MIN_WORDS_TO_SELECT = 20  # fewer validation words cannot identify the best step
    FOLD_COUNT = 5

    @abstractmethod
    def build_tokenizer(self, words: ValidatedWordList) -> CharTokenizer: ...

    @abstractmethod
    def derive_settings(
        self,
        words: WordList,
        statistics: DatasetStatistics,
        tokenizer: CharTokenizer,
        overrides: Overrides,
    ) -> Settings: ...

    @abstractmethod
    def initialize(
        self, words: WordList, tokenizer: CharTokenizer, settings: Settings
    ) -> tuple[WordLanguageModel, WordDataset]:
        """Return a new model with the initial weights, and `words` in their training order."""

    def build_guidance(self, model: WordLanguageModel, words: WordList) -> Matrix | None:
        """Return the trained model's `guidance`."""
        return None

    def build_word_format(self, words: ValidatedWordList, tokenizer: CharTokenizer) -> WordFormat:
        """Return the format of the names to generate."""
        return WordFormat.from_words(words)

    def select_unseen_words(self, words: list[str]) -> list[str]:
        """Return those that the initial weights were not trained on, as far as that is known."""
        return words

    def merge_known_words(self, lines: str, origin: dict[str, Any]) -> KnownWords:
        """Return the new model's known words, given the list's."""
        return KnownWords(lines, origin)


class ScratchInitializer(Initializer):
    description = "scratch"
    MIN_WORDS_TO_SELECT = MIN_WORDS_TO_SPLIT

    def build_tokenizer(self, words: ValidatedWordList) -> CharTokenizer:
        return CharTokenizer(words.characters)

    def derive_settings(
        self,
        words: WordList,
        statistics: DatasetStatistics,
        tokenizer: CharTokenizer,
        overrides: Overrides,
    ) -> Settings:
        return derive_scratch_settings(statistics, tokenizer.vocab_size, overrides)

    def initialize(
        self, words: WordList, tokenizer: CharTokenizer, settings: Settings
    ) -> tuple[WordLanguageModel, WordDataset]:
        return initialize_from_scratch(words, tokenizer, settings)


class PretrainedInitializer(Initializer):
    description = "the pretrained model"
    MIN_WORDS_TO_SELECT = 200  # below it, the folds' noise stops too early
    FOLD_COUNT = 3  # its networks are large, and the step that they select matters little

    def build_tokenizer(self, words: ValidatedWordList) -> CharTokenizer:
        frequencies = load_pretrained().estimate_frequencies(words)
        return build_finetuning_tokenizer(words.characters, frequencies)

    def build_word_format(self, words: ValidatedWordList, tokenizer: CharTokenizer) -> WordFormat:
        frequencies = load_pretrained().estimate_frequencies(words)
        return extrapolate_word_format(words, tokenizer, frequencies)

    def build_guidance(self, model: WordLanguageModel, words: WordList) -> Matrix | None:
        return fit_list_guidance(model, words)

    def merge_known_words(self, lines: str, origin: dict[str, Any]) -> KnownWords:
        return KnownWords(lines, origin, includes_corpus=True)

    def derive_settings(
        self,
        words: WordList,
        statistics: DatasetStatistics,
        tokenizer: CharTokenizer,
        overrides: Overrides,
    ) -> Settings:
        source, excess_loss = load_pretrained().language_model, compute_excess_loss(words)
        max_word_length = max(statistics.max_word_length, source.max_word_length)
        statistics = statistics._replace(max_word_length=max_word_length)
        settings = derive_finetuning_settings(source, statistics, overrides, excess_loss)
        return settings._replace(start="base", start_digest=load_pretrained().digest)

    def initialize(
        self, words: WordList, tokenizer: CharTokenizer, settings: Settings
    ) -> tuple[WordLanguageModel, WordDataset]:
        source = load_pretrained().apply_style_mixture(words)
        return attach_dataset(prepare_for_finetuning(source, words, tokenizer, settings), words)


class LegacyPretrainedInitializer(ScratchInitializer):
    """It resumes a fine-tuning whose weights and settings all come from an older checkpoint."""

    description = PretrainedInitializer.description
    MIN_WORDS_TO_SELECT = Initializer.MIN_WORDS_TO_SELECT

    def build_tokenizer(self, words: ValidatedWordList) -> CharTokenizer:
        letters = get_basic_letters(words.characters, MIN_LETTERS_PER_SCRIPT)
        return CharTokenizer.from_texts([words.characters, letters])

    def initialize(
        self, words: WordList, tokenizer: CharTokenizer, settings: Settings
    ) -> tuple[WordLanguageModel, WordDataset]:
        return attach_dataset(WordLanguageModel(tokenizer, settings), words)


class ModelInitializer(Initializer):
    def __init__(self, model: Model, description: str) -> None:
        self._source, self._known_words = model.language_model, model.known_words
        self.description = description

    def build_tokenizer(self, words: ValidatedWordList) -> CharTokenizer:
        return CharTokenizer.from_texts([words.characters, self._source.tokenizer.characters])

    def derive_settings(
        self,
        words: WordList,
        statistics: DatasetStatistics,
        tokenizer: CharTokenizer,
        overrides: Overrides,
    ) -> Settings:
        max_word_length = max(statistics.max_word_length, self._source.max_word_length)
        statistics = statistics._replace(max_word_length=max_word_length)
        settings = derive_finetuning_settings(self._source, statistics, overrides)
        return settings._replace(start="model", start_digest=self._source.network.compute_digest())

    def initialize(
        self, words: WordList, tokenizer: CharTokenizer, settings: Settings
    ) -> tuple[WordLanguageModel, WordDataset]:
        return attach_dataset(
            prepare_for_finetuning(self._source, words, tokenizer, settings), words
        )

    def select_unseen_words(self, words: list[str]) -> list[str]:
        return [word for word in words if word not in (self._known_words or ())]

    def merge_known_words(self, lines: str, origin: dict[str, Any]) -> KnownWords:
        """Include the source model's words, which the new model can still generate."""
        return KnownWords.from_union([KnownWords(lines), self._known_words], origin)


def attach_dataset(
    model: WordLanguageModel, words: WordList
) -> tuple[WordLanguageModel, WordDataset]:
    return model, create_word_dataset(words, model, Generator(model.settings.seed))


def select_initializer(
    start: StartOption, word_lists: Sequence[WordList], overrides: Overrides
) -> Initializer:
    finetuning = RECIPES[overrides["preset"]].finetuning
    if overrides.get("start") == "base":  # from `storage.migrations.get_legacy_settings`
        return LegacyPretrainedInitializer()
    if start is None:
        # Other dimensions rule out the pretrained weights, and an ablation would destroy them.
        is_compatible = not overrides.keys() & {*_DIMENSION_OPTIONS, "without"}
        is_compatible &= overrides.get("steps") != 0  # which asks for an untrained model
        if finetuning and is_compatible and _should_use_pretrained(word_lists, finetuning):
            return PretrainedInitializer()
        return ScratchInitializer()
    if isinstance(start, str) and start == "scratch":
        return ScratchInitializer()
    if not finetuning:
        raise SettingsError(
            f"--preset {overrides['preset']} always starts from scratch. Omit --start."
        )
    if isinstance(start, str) and start == "base":
        validate_dimensions(load_pretrained().language_model.settings, overrides)
        return PretrainedInitializer()
    if not isinstance(start, Model | TextModel | str | PathLike):
        raise SettingsError(f"--start must be base, scratch or a model, not {start!r:.40}.")
    model = load(start) if isinstance(start, str | PathLike) else start
    if isinstance(model, TextModel):
        raise SettingsError("--start is a text model, which cannot be fine-tuned on a word list.")
    validate_dimensions(model.settings, overrides)
    return ModelInitializer(model, "a model" if model is start else str(start))


def _should_use_pretrained(word_lists: Sequence[WordList], preset: FineTuningPreset) -> bool:
    if len(word_lists) > 1:  # only models with common initial weights can be merged
        return all(map(is_covered_by_pretrained, word_lists))
    [words] = word_lists
    if not (
        words.has_fewer_distinct_than(preset.max_distinct_count) and is_covered_by_pretrained(words)
    ):
        return False
    # The excess loss needs one kernel, but all of them compile faster in parallel.
    load_kernels("train-float32", "score-float32", FILL_RANDOM)
    return compute_excess_loss(words) < MAX_EXCESS_LOSS


def validate_dimensions(source: Settings, overrides: Overrides) -> None:
    for name in _DIMENSION_OPTIONS:
        if (value := overrides.get(name, expected := getattr(source, name))) != expected:
            raise SettingsError(
                f"--{name} {value} does not match the initial model, which has {expected}. Omit "
                "it, or use --start scratch."
            )
