"""Training on several lists: one model for each, in turn, and then their blend."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from numbagpt.arrays import Matrix
from numbagpt.data.known_words import KnownWords
from numbagpt.data.word_dataset import WordDataset
from numbagpt.data.word_format import WordFormat
from numbagpt.data.wordlists.wordlist import ValidatedWordList, WordList
from numbagpt.model import Model
from numbagpt.recipes.merging import derive_blend_settings
from numbagpt.recipes.word_presets import DatasetStatistics
from numbagpt.settings import Overrides, Settings
from numbagpt.storage.model_file import WordModelContent, deserialize_model, serialize_model
from numbagpt.storage.schema import CorruptFileError, get_typed_field
from numbagpt.tokenizers.char import CharTokenizer
from numbagpt.training.blends import blend, concatenate_weighted_lists
from numbagpt.training.checkpoint import build_identity
from numbagpt.training.initializers import Initializer, attach_dataset
from numbagpt.training.loop import ResumableLoop, TrainingLoop
from numbagpt.training.options import ValidationOption
from numbagpt.training.progress import Progress
from numbagpt.training.word_plan import WordPlan, plan_word_training
from numbagpt.vocabulary_resizing import resize_embeddings
from numbagpt.word_language_model import WordLanguageModel


class _BlendInitializer(Initializer):
    """A blend is already trained. Its run has no steps, and only evaluates it."""

    merged: WordLanguageModel  # set once all source models are trained

    def __init__(self, plans: Sequence[WordPlan], mix_weights: Sequence[float]) -> None:
        self.description = f"{plans[0].initializer.description}, for each list"
        self._plans, self._mix_weights = plans, mix_weights

    def build_tokenizer(self, words: ValidatedWordList) -> CharTokenizer:
        vocabularies = (plan.tokenizer.characters for plan in self._plans)
        return CharTokenizer.from_texts([words.characters, *vocabularies])

    def build_guidance(self, model: WordLanguageModel, words: WordList) -> Matrix | None:
        return self.merged.guidance

    def build_word_format(self, words: ValidatedWordList, tokenizer: CharTokenizer) -> WordFormat:
        formats = (plan.word_format for plan in self._plans)
        return WordFormat.from_union([WordFormat.from_words(words), *formats])

    def derive_settings(
        self,
        words: WordList,
        statistics: DatasetStatistics,
        tokenizer: CharTokenizer,
        overrides: Overrides,
    ) -> Settings:
        identities = [build_identity(plan.origin, plan.settings) for plan in self._plans]
        digest = hashlib.sha256(json.dumps([identities, self._mix_weights]).encode()).hexdigest()
        settings = derive_blend_settings([plan.settings for plan in self._plans], digest)
        return settings._replace(context=max(settings.context, statistics.max_word_length + 1))

    def initialize(
        self, words: WordList, tokenizer: CharTokenizer, settings: Settings
    ) -> tuple[WordLanguageModel, WordDataset]:
        self.merged = resize_embeddings(self.merged, tokenizer, settings)
        return attach_dataset(self.merged, words)

    def merge_known_words(self, lines: str, origin: dict[str, Any]) -> KnownWords:
        return KnownWords.from_union(
            [plan.known_words for plan in self._plans] + [KnownWords(lines)], origin
        )


class BlendLoop(ResumableLoop[Model]):
    """Its checkpoint holds the finished source models, and the state of the current one."""

    plan: WordPlan

    def __init__(
        self,
        word_lists: Sequence[ValidatedWordList],
        mix_weights: Sequence[float],
        initializer: Initializer,
        validation: ValidationOption,
        overrides: Overrides,
        thread_count: int,
    ) -> None:
        self._mix_weights, self._thread_count = mix_weights, thread_count
        fraction = validation if isinstance(validation, Real) else None
        self._source_plans = plans = [
            plan_word_training(words, initializer, fraction, overrides) for words in word_lists
        ]
        if validation is None or fraction is not None:
            # The blend is validated on the held-out words that no source model was trained on.
            held_out = WordList(word for plan in plans for word in plan.validation_words)
            trained = (word for plan in plans for word in plan.training_words)
            validation = held_out.exclude_words(trained) or 0.0
        words = concatenate_weighted_lists([plan.training_words for plan in plans], mix_weights)
        self._initializer = _BlendInitializer(plans, mix_weights)
        self.plan = plan_word_training(words, self._initializer, validation, overrides)
        self._sources: list[Model] = []
        self._loop = self._create_source_loop()

    @property
    def step(self) -> int:
        return sum(source.settings.steps for source in self._sources) + self._loop.step

    @property
    def is_finished(self) -> bool:
        return self.step == sum(plan.settings.steps for plan in self._source_plans)

    @property
    def has_long_steps(self) -> bool:
        return self._loop.has_long_steps

    def advance(self) -> Progress:
        while self._loop.is_finished:
            self._start_next_source()
        return self._loop.advance()

    def finish(self) -> Model:
        while len(self._sources) + 1 < len(self._source_plans):  # these have no steps
            self._start_next_source()
        sources = [*self._sources, self._loop.finish()]
        merged = blend(sources, self._mix_weights, threads=self._thread_count)
        self._initializer.merged = merged.language_model
        return TrainingLoop(self.plan, self._thread_count).finish()

    def _start_next_source(self) -> None:
        self._sources.append(self._loop.finish())
        self._loop = self._create_source_loop()

    def _create_source_loop(self) -> TrainingLoop[Model]:
        return TrainingLoop(self._source_plans[len(self._sources)], self._thread_count)

    def get_checkpoint_tensors(self) -> dict[str, Matrix]:
        files = (serialize_model(each.language_model, each.history) for each in self._sources)
        tensors: dict[str, Any] = {
            f"sources.{i}": np.frombuffer(file, np.uint8) for i, file in enumerate(files)
        }
        return self._loop.get_checkpoint_tensors() | tensors

    def get_checkpoint_metadata(self) -> dict[str, Any]:
        return self._loop.get_checkpoint_metadata() | {"source_count": len(self._sources)}

    def load_checkpoint(self, tensors: Mapping[str, Matrix], metadata: Mapping[str, Any]) -> None:
        tensors, source_count = dict(tensors), get_typed_field(metadata, "source_count", int)
        if not 0 <= source_count < len(self._source_plans):
            raise CorruptFileError(f"'source_count' has the invalid value {source_count}")
        for index, plan in enumerate(self._source_plans[:source_count]):
            file = get_typed_field(tensors, f"sources.{index}", np.ndarray).tobytes()
            del tensors[f"sources.{index}"]
            content = deserialize_model("in the checkpoint", file)
            if not isinstance(content, WordModelContent):
                raise CorruptFileError(f"'sources.{index}' is not a word model")
            self._sources.append(Model(*content, plan.known_words))
        self._loop = self._create_source_loop()
        self._loop.load_checkpoint(tensors, metadata)
