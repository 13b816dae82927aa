"""The lab's datasets: a training set, a validation set, and the baselines on them.

A split depends only on the data, so that all runs on it are comparable. It is plain Python, which
`snippet.py` repeats.
"""

import math
import random
from typing import Any

from numbagpt import InputError, Model, NGram, TextModel, train, train_text
from numbagpt.baselines.text import compute_fourgram_loss
from numbagpt.data.wordlists.words import validate_words
from numbagpt.lab.hyperparameters import Hyperparameters
from numbagpt.recipes.tokenizer import MAX_SAMPLE_LENGTH
from numbagpt.training.progress import ProgressCallback

SAMPLE_COUNT = 10
_MAX_EVALUATION_WORDS = 500  # for the validation loss, and for the training loss
_MAX_EVALUATION_CHARACTERS = 10_000
_MIN_TEXT_LENGTH = 200
_NGRAM_ORDERS = {"bigram": 2, "fourgram": 4}
# No pretraining, warm-up or regularization, so that overfitting is visible.
_FIXED_OPTIONS = {
    "start": "scratch",
    "keep": "last",
    "warmup_steps": 0,
    "dropout": 0,
    "weight_decay": 0,
}


def get_training_options(hyperparameters: Hyperparameters) -> dict[str, Any]:
    """Return the keywords of `train` or `train_text`, except for the validation set."""
    values = hyperparameters._asdict()
    return {
        name: values[name] for name in values if values[name] not in (None, ())
    } | _FIXED_OPTIONS


class ListDataset:
    """Its losses are in nats per token."""

    is_text = False

    def __init__(self, words: list[str], is_toy_task: bool = False) -> None:
        words = validate_words(words)
        distinct_words = sorted(set(words))
        if len(distinct_words) < 2:
            raise InputError(
                "The list has 1 distinct word. The lab needs at least 2, for a validation set.",
                code="single_word",
            )
        self.is_toy_task = is_toy_task
        validation_count = min(math.ceil(len(distinct_words) / 5), _MAX_EVALUATION_WORDS)
        self.validation = random.Random(0).sample(distinct_words, validation_count)
        self.distinct_training_words = set(words).difference(self.validation)
        self.training = [word for word in words if word in self.distinct_training_words]
        subset_size = min(len(self.training), _MAX_EVALUATION_WORDS)
        self.training_subset = random.Random(0).sample(self.training, subset_size)
        self._mean_token_count = sum(map(len, self.training)) / len(self.training) + 1

        self._ngrams = {
            name: NGram(self.training, order, alphabet=words.characters)
            for name, order in _NGRAM_ORDERS.items()
        }
        self.baseline_losses = {"uniform": math.log(len(words.characters) + 1)} | {
            name: ngram.loss(self.validation) for name, ngram in self._ngrams.items()
        }
        self._samples_by_seed: dict[int, dict[str, list[str]]] = {}

    def train_model(
        self, hyperparameters: Hyperparameters, progress: ProgressCallback | None = None
    ) -> Model:
        options = get_training_options(hyperparameters)
        return train(self.training, validation=self.validation, progress=progress, **options)

    def count_tokens_per_step(self, hyperparameters: Hyperparameters) -> float:
        return hyperparameters.batch * self._mean_token_count

    def sample_baselines(self, seed: int) -> dict[str, list[str]]:
        """Return `SAMPLE_COUNT` samples of each n-gram model, cached by `seed`."""
        if seed not in self._samples_by_seed:
            self._samples_by_seed[seed] = {
                name: ngram.generate(SAMPLE_COUNT, seed=seed)
                for name, ngram in self._ngrams.items()
            }
        return self._samples_by_seed[seed]


class CorpusDataset:
    """Its losses are in nats per character, and thus comparable between vocabularies."""

    is_text, is_toy_task = True, False

    def __init__(self, text: str) -> None:
        if len(text) < _MIN_TEXT_LENGTH:
            raise InputError(
                f"The text has {len(text)} characters. The lab needs at least {_MIN_TEXT_LENGTH}.",
                code="short_text",
                length=len(text),
                min_length=_MIN_TEXT_LENGTH,
            )
        validation_length = min(len(text) // 10, _MAX_EVALUATION_CHARACTERS)
        self.training, self.validation = text[:-validation_length], text[-validation_length:]
        self.training_subset = self.training[-_MAX_EVALUATION_CHARACTERS:]
        fourgram_text = self.training[-MAX_SAMPLE_LENGTH:]
        self.baseline_losses = {
            "uniform": math.log(len(set(text))),
            "fourgram": compute_fourgram_loss([fourgram_text], [self.validation]),
        }

    def train_model(
        self, hyperparameters: Hyperparameters, progress: ProgressCallback | None = None
    ) -> TextModel:
        options = get_training_options(hyperparameters)
        return train_text(self.training, validation=self.validation, progress=progress, **options)

    def count_tokens_per_step(self, hyperparameters: Hyperparameters) -> float:
        assert hyperparameters.context
        return hyperparameters.batch * hyperparameters.context


type LabDataset = ListDataset | CorpusDataset
