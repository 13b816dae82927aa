"""The plan for training on a word list: its vocabulary, settings and validation split."""

import hashlib
import logging
import math
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

from numbagpt.baselines.bigram import compute_bigram_loss
from numbagpt.baselines.ngram import NGram
from numbagpt.data.known_words import KnownWords
from numbagpt.data.splits import Split, split_folds, split_holdout
from numbagpt.data.word_dataset import encode_words
from numbagpt.data.word_format import WordFormat
from numbagpt.data.wordlists.wordlist import ValidatedWordList, WordList, join_lines
from numbagpt.data.wordlists.words import validate_words
from numbagpt.engine.kernel_loader import FILL_RANDOM, load_kernels
from numbagpt.engine.spans import TokenSpans
from numbagpt.engine.trainer import Trainer
from numbagpt.errors import SettingsError
from numbagpt.language_model import build_model_config, validate_training_memory
from numbagpt.model import Model
from numbagpt.recipes.word_presets import RECIPES, DatasetStatistics
from numbagpt.settings import Overrides, Settings
from numbagpt.storage.history import History
from numbagpt.tokenizers.char import CharTokenizer
from numbagpt.training.initializers import Initializer
from numbagpt.training.metrics import LOSS_DIGITS, round_curve
from numbagpt.training.options import ValidationOption
from numbagpt.training.plan import TrainingResult
from numbagpt.word_language_model import WordLanguageModel

MAX_WORDS_FOR_FOLDS = 1500  # distinct; below it, cross-validation lets the model train on all
_MAX_BYTES_WITH_FOLDS = 2**29
_MAX_WORDS_FOR_FOURGRAM = 50_000  # beyond it, the 4-gram needs more memory than the training


@dataclass(repr=False, eq=False)
class WordPlan:
    """It implements `TrainingPlan`."""

    training_words: WordList
    validation_words: list[str]  # empty with cross-validation
    folds: list[Split]
    tokenizer: CharTokenizer
    word_format: WordFormat
    settings: Settings
    initializer: Initializer
    known_words: KnownWords
    is_inherited: bool
    loss_scales = 1.0, 1.0
    max_evaluation_count = 40
    _training_spans: TokenSpans = field(init=False)  # from `create_trainers`, for the baselines

    @property
    def origin(self) -> dict[str, Any]:
        return self.known_words.origin

    @property
    def validation_splits(self) -> list[Split]:
        holdout = [Split(self.training_words, self.validation_words)]
        return self.folds or (holdout if self.validation_words else [])

    def create_trainers(self, thread_count: int) -> list[Trainer]:
        word_lists = [self.training_words, *(fold.training_words for fold in self.folds)]
        trainers: list[Trainer] = []
        for words in word_lists:
            model, dataset = self.initializer.initialize(words, self.tokenizer, self.settings)
            if not trainers:
                self._training_spans = dataset.spans
            trainers.append(model.create_trainer(dataset, max(1, thread_count // len(word_lists))))
        return trainers

    def encode_validation_sets(self) -> list[TokenSpans]:
        return [encode_words(self.tokenizer, words) for _, words in self.validation_splits]

    def build_model(self, result: TrainingResult) -> Model:
        model = WordLanguageModel(self.tokenizer, self.settings, self.word_format, result.network)
        words, curve = self.training_words, result.training_curve
        model.guidance = self.initializer.build_guidance(model, words)
        if not curve:  # an untrained network also has a loss
            curve = [(0, model.compute_loss(words[:: len(words) // 1000 + 1]))]
        history = History(
            training_words=len(words),
            validation_words=sum(len(split.validation_words) for split in self.validation_splits),
            best_step=result.step,
            validation_loss=result.validation_loss,
            training_curve=round_curve(curve),
            validation_curve=round_curve(result.validation_curve),
            **self._baseline_losses,
        )
        return Model(model, history, self.known_words, result.snapshots)

    @cached_property
    def _baseline_losses(self) -> dict[str, float]:
        """By field of `History`. Without validation, they are losses on the training words."""
        # Letters that the list lacks would only worsen the counts.
        tokenizer = CharTokenizer.from_texts(
            map("".join, (self.training_words, self.validation_words))
        )
        has_same_vocabulary = tokenizer.characters == self.tokenizer.characters
        has_fourgram = (
            self.validation_splits and len(self.training_words) <= _MAX_WORDS_FOR_FOURGRAM
        )
        sums, total_token_count = {"bigram_loss": 0.0}, 0
        splits = self.validation_splits or [Split(self.training_words, self.training_words)]
        for words, test_words in splits:
            is_encoded = has_same_vocabulary and words is self.training_words
            tokens = (self._training_spans if is_encoded else encode_words(tokenizer, words)).tokens
            test_tokens = (
                tokens if test_words is words else encode_words(tokenizer, test_words).tokens
            )
            token_count = len(test_tokens) - 1
            total_token_count += token_count
            loss = compute_bigram_loss(tokens, test_tokens, tokenizer.vocab_size)
            sums["bigram_loss"] += token_count * loss
            if has_fourgram:
                loss = NGram(words, alphabet=tokenizer.characters).loss(test_words)
                sums["fourgram_loss"] = sums.get("fourgram_loss", 0.0) + token_count * loss
        losses = {name: total / total_token_count for name, total in sums.items()}
        losses["uniform_loss"] = math.log(self.tokenizer.vocab_size)
        return {name: round(loss, LOSS_DIGITS) for name, loss in losses.items()}


def plan_word_training(
    words: ValidatedWordList,
    initializer: Initializer,
    validation: ValidationOption,
    overrides: Overrides,
) -> WordPlan:
    recipe = RECIPES[overrides["preset"]]
    fraction, supplied_words = None if recipe.validates_by_default else 0.0, WordList()
    if isinstance(validation, Real):
        fraction = float(validation)
    elif validation is not None:
        fraction, supplied_words = 0.0, validate_words(validation)  # type: ignore[arg-type]

    all_words = ValidatedWordList(words + supplied_words) if supplied_words else words
    tokenizer = initializer.build_tokenizer(all_words)
    if isinstance(recipe.settings, Settings):
        settings = recipe.settings._replace(**overrides)
    else:
        statistics = DatasetStatistics.from_words(words, all_words)
        settings = initializer.derive_settings(words, statistics, tokenizer, overrides)
    if settings.context <= all_words.lengths.longest and not recipe.truncates_words:
        raise SettingsError(
            f"--context {settings.context} is too short for the longest word, which has "
            f"{all_words.lengths.longest} characters. It must be at least one more, for BOS."
        )
    # This rejects too large a network before anything is compiled.
    byte_count = validate_training_memory(
        build_model_config(settings, tokenizer.vocab_size), settings
    )

    is_inherited = "folds" in overrides  # which no option sets
    fits_folds = (initializer.FOLD_COUNT + 1) * byte_count < _MAX_BYTES_WITH_FOLDS
    can_fold = fraction is None and fits_folds and overrides.get("folds") != 0
    trains_on_all = can_fold and all_words.has_fewer_distinct_than(MAX_WORDS_FOR_FOLDS)
    unseen_words = initializer.select_unseen_words(all_words.distinct) if trains_on_all else []
    fold_count = min(initializer.FOLD_COUNT, len(unseen_words)) if len(unseen_words) > 1 else 0
    settings = settings._replace(folds=fold_count)
    can_select = (
        recipe.folds_select_weights and len(unseen_words) >= initializer.MIN_WORDS_TO_SELECT
    )
    if trains_on_all and not can_select and "keep" not in overrides:
        settings = settings._replace(keep="last")
    needs_scoring = supplied_words or fraction != 0 or settings.start != "scratch"
    entry_points = ["train", "score"] if needs_scoring else ["train"]
    load_kernels(*(f"{name}-{settings.precision}" for name in entry_points), FILL_RANDOM)

    if supplied_words and (overlap := len(set(supplied_words).intersection(words))):
        logging.getLogger("numbagpt").info(
            f"{overlap} of the validation words are also trained on, so the loss is optimistic."
        )
    holdout = split_holdout(words, 0 if trains_on_all else fraction, settings.seed)
    requested = "the default" if fraction is None else fraction
    if supplied_words:
        requested = f"words {_compute_digest(supplied_words)}"
    origin = {"list": _compute_digest(words), "validation": requested}
    return WordPlan(
        training_words=holdout.training_words,
        validation_words=supplied_words or holdout.validation_words,
        folds=split_folds(words, unseen_words, fold_count, settings.seed),
        tokenizer=tokenizer,
        word_format=initializer.build_word_format(all_words, tokenizer),
        settings=settings,
        initializer=initializer,
        known_words=initializer.merge_known_words(all_words.lines, origin),
        is_inherited=is_inherited,
    )


def _compute_digest(words: WordList) -> str:
    weights = repr(words.get_weights()) if words.weights else ""
    return hashlib.sha256((join_lines(words)[1:-1] + weights).encode()).hexdigest()
