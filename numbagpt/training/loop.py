"""The training loop: steps, evaluations and divergence checks, for any kind of dataset.

With cross-validation, each fold trains its own network in lockstep with the model's. Their
validation loss estimates that of the model, which trains on all data.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from numbagpt.arrays import Float64Array, Matrix
from numbagpt.engine.network import Network
from numbagpt.engine.scoring import compute_mean_loss, score_spans
from numbagpt.engine.snapshots import Snapshots
from numbagpt.engine.trainer import Trainer
from numbagpt.errors import DivergedError, SettingsError
from numbagpt.model import Model, TextModel
from numbagpt.storage.model_file import MAX_WEIGHT_MAGNITUDE
from numbagpt.storage.safetensors_io import is_bounded, load_state_dict
from numbagpt.storage.schema import CorruptFileError, get_typed_field
from numbagpt.system.thread_pool import run_interruptible, run_parallel
from numbagpt.training.metrics import LossCurves, get_evenly_spaced_steps, round_curve
from numbagpt.training.plan import TrainingPlan, TrainingResult
from numbagpt.training.progress import Progress, ProgressCallback
from numbagpt.training.weight_selection import WeightSelector

_MIN_EVALUATIONS_FOR_CURVE = 10  # where they select no weights, and only produce the curve
_DIVERGENCE_LOSS = 1000


class ResumableLoop[ModelType: Model | TextModel](ABC):
    """What `TrainingOutput` needs to checkpoint a run."""

    plan: TrainingPlan[ModelType]

    @property
    @abstractmethod
    def step(self) -> int: ...

    @property
    @abstractmethod
    def is_finished(self) -> bool: ...

    @property
    @abstractmethod
    def has_long_steps(self) -> bool:
        """Whether one step takes so long that Ctrl-C must not wait for it."""

    @abstractmethod
    def advance(self) -> Progress: ...

    @abstractmethod
    def finish(self) -> ModelType: ...

    @abstractmethod
    def get_checkpoint_tensors(self) -> dict[str, Matrix]: ...

    @abstractmethod
    def get_checkpoint_metadata(self) -> dict[str, Any]: ...

    @abstractmethod
    def load_checkpoint(
        self, tensors: Mapping[str, Matrix], metadata: Mapping[str, Any]
    ) -> None: ...

    def run(self, callback: ProgressCallback) -> ModelType:
        """Train to the end, without checkpoints."""
        while not self.is_finished:
            callback(run_interruptible(self.advance) if self.has_long_steps else self.advance())
        return self.finish()


class TrainingLoop[ModelType: Model | TextModel](ResumableLoop[ModelType]):
    def __init__(self, plan: TrainingPlan[ModelType], thread_count: int) -> None:
        self.plan, self._thread_count, settings = plan, thread_count, plan.settings
        self._trainers = plan.create_trainers(thread_count)
        self._network = self._trainers[0].network
        self._validation_sets = plan.encode_validation_sets()
        self._has_holdout = bool(self._validation_sets) and len(self._trainers) == 1
        self._selector = WeightSelector(self._network, settings, self._has_holdout)
        self._curves = LossCurves(settings.steps)
        self._snapshots = Snapshots(self._network, settings.steps)
        self._evaluation_steps = get_evenly_spaced_steps(settings.steps, self._count_evaluations())
        self._event_steps = sorted(
            self._evaluation_steps + self._selector.averaged_steps + self._snapshots.steps
        )
        self._snapshots.capture(0)
        if not settings.steps:
            self._evaluate()

    def _count_evaluations(self) -> int:
        """Return a count that costs about a tenth of the run: scoring is a third of training."""
        settings = self.plan.settings
        if not self._validation_sets:
            return 1
        max_length = self._network.config.max_sequence_length
        lengths = np.concatenate(
            [each.truncate(max_length).lengths for each in self._validation_sets]
        )
        validation_size = int(np.ceil(lengths / settings.context).sum())  # in training sequences
        training_size = settings.steps * settings.batch * len(self._trainers)
        min_count = (
            _MIN_EVALUATIONS_FOR_CURVE if settings.keep == "last" and self._has_holdout else 1
        )
        count = training_size // (3 * validation_size + 1) + 1
        return min(max(count, min_count), self.plan.max_evaluation_count)

    @property
    def step(self) -> int:
        return self._trainers[0].step

    @property
    def is_finished(self) -> bool:
        return self.step == self.plan.settings.steps

    @property
    def has_long_steps(self) -> bool:
        return self._trainers[0].steps_per_call == 1

    def advance(self) -> Progress:
        """Train for one kernel call. The number of steps in a call has no effect on the result."""
        first_step = self.step
        event_step = next(step for step in self._event_steps if step > first_step)
        losses = self._run_steps(min(self._trainers[0].steps_per_call, event_step - first_step))
        is_below_limit = losses < _DIVERGENCE_LOSS
        if not is_below_limit.all():
            self._curves.add_training_losses(first_step, losses[: is_below_limit.argmin()])
            raise self._create_diverged_error(first_step + int(is_below_limit.argmin()))
        self._curves.add_training_losses(first_step, losses)
        self._snapshots.capture(self.step)
        self._selector.accumulate(self.step)
        if self.step in self._evaluation_steps:
            self._evaluate()
        validation_loss = self._curves.validation[-1][1] if self._curves.validation else None
        mean_loss = float(losses.sum()) / len(losses)
        progress = Progress(self.step, self.plan.settings.steps, mean_loss, validation_loss)
        progress.model = partial(self._copy_model, self.step)
        return progress

    def finish(self) -> ModelType:
        """Return the model with the selected weights."""
        curve = self._curves.get_training_curve(self.step)
        final_losses = [loss for _, loss in curve[-len(curve) // 10 :]]
        uniform_loss = math.log(self._network.config.vocab_size) * self.plan.loss_scales[0]
        # On out-of-distribution data, pretrained weights can be far worse than uniform.
        initial_loss = curve[0][1] if curve and self.plan.settings.start != "scratch" else 0
        if sum(final_losses) > len(final_losses) * (2 * uniform_loss + 1 + initial_loss):
            raise self._create_diverged_error(self.step)
        self._selector.restore_selected()
        step, loss = self._selector.select_point(self.step, self._curves.validation)
        return self._build_model(self._network, step, loss, self._snapshots)

    def _run_steps(self, step_count: int) -> Float64Array:
        """Advance all trainers, and return the losses of the model's."""
        losses: dict[Trainer, Float64Array] = {}
        thread_count = min(self._thread_count, len(self._trainers))

        def run_trainers(thread_index: int) -> None:
            for trainer in self._trainers[thread_index::thread_count]:
                losses[trainer] = trainer.run_steps(step_count)

        run_parallel(run_trainers, thread_count)
        return losses[self._trainers[0]] * self.plan.loss_scales[0]

    def _evaluate(self) -> None:
        if not is_bounded(self._network.parameters.flat, MAX_WEIGHT_MAGNITUDE):
            raise self._create_diverged_error(self.step)
        if self._validation_sets:
            loss = self._compute_validation_loss()
            if self.is_finished:
                loss = self._selector.apply_average_if_better(loss, self._compute_validation_loss)
            self._curves.validation.append((self.step, loss))
        self._selector.save_if_selected(self.step, self._curves.validation)

    def _compute_validation_loss(self) -> float:
        trainers = self._trainers[1:] or self._trainers
        max_length = self._network.config.max_sequence_length
        scores = [
            score_spans(trainer.network, spans, self._thread_count)
            for trainer, spans in zip(trainers, self._validation_sets, strict=True)
        ]
        token_count = sum(spans.count_tokens(max_length) for spans in self._validation_sets)
        loss = compute_mean_loss(np.concatenate(scores), token_count) * self.plan.loss_scales[1]
        if not loss < _DIVERGENCE_LOSS:
            raise self._create_diverged_error(self.step)
        return loss

    def _create_diverged_error(self, step: int) -> DivergedError:
        rate, decay = self.plan.settings.learning_rate, self.plan.settings.weight_decay
        decay_hint = f", or a --weight-decay below {decay:g}" if rate * decay > 1 else ""
        return DivergedError(
            f"Training diverged by step {self.step}, so nothing was saved. Try a "
            f"--learning-rate below {rate:g}{decay_hint}.",
            round_curve(self._curves.get_training_curve(step)),
            round_curve(self._curves.validation),
        )

    def _copy_model(self, step: int) -> ModelType:
        if step != self.step:
            raise SettingsError(
                f"progress.model() for step {step} was called at step {self.step}. "
                "Call it before the progress callback returns."
            )
        return self._build_model(
            self._network.copy(), step, dict(self._curves.validation).get(step)
        )

    def _build_model(
        self, network: Network, step: int, loss: float | None, snapshots: Snapshots | None = None
    ) -> ModelType:
        curves = self._curves.get_training_curve(self.step), self._curves.validation
        return self.plan.build_model(TrainingResult(network, step, loss, *curves, snapshots))

    def get_checkpoint_tensors(self) -> dict[str, Matrix]:
        """Return views of all state that is not in `get_checkpoint_metadata`."""
        trainer, *fold_trainers = self._trainers
        state_dicts = trainer.get_state_dicts() | self._selector.get_state_dicts()
        for index, fold_trainer in enumerate(fold_trainers):
            for prefix, state_dict in fold_trainer.get_state_dicts().items():
                state_dicts[f"folds.{index}.{prefix}"] = state_dict
        return {
            f"{prefix}.{name}": tensor
            for prefix, state_dict in state_dicts.items()
            for name, tensor in state_dict.items()
        }

    def get_checkpoint_metadata(self) -> dict[str, Any]:
        return {"step": self.step} | self._curves.get_checkpoint_metadata()

    def load_checkpoint(self, tensors: Mapping[str, Matrix], metadata: Mapping[str, Any]) -> None:
        load_state_dict(self.get_checkpoint_tensors(), tensors, math.inf)
        step, step_count = get_typed_field(metadata, "step", int), self.plan.settings.steps
        if not 0 <= step <= step_count:
            raise CorruptFileError(f"'step' is {step}, outside 0 to {step_count}")
        for trainer in self._trainers:
            trainer.step = step
        self._curves.load_checkpoint_metadata(metadata)
