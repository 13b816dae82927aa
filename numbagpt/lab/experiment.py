"""One training run, with the loss curves, metrics and samples that the page shows."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from numbagpt import DivergedError, Model, NumbaGPTError, Progress, TextModel, TooFewNamesError
from numbagpt.lab.dataset import SAMPLE_COUNT, LabDataset
from numbagpt.lab.hyperparameters import Hyperparameters
from numbagpt.lab.replay import build_stopped_model, get_snapshot_steps
from numbagpt.lab.toy_tasks import Prediction, compute_accuracy, predict_answer

type Curve = Sequence[tuple[int, float]]  # pairs of step and value
type Status = Literal["training", "done", "stopped", "diverged", "failed"]

_PROGRESS_INTERVAL_SECONDS = 0.2
_MIN_TRAINING_TIME_RATIO = 5  # to the time that a partial result takes; it can extend the interval
_EVALUATION_COUNT = 40  # approximate; the steep start of the validation curve gets more points
# The accuracy takes a forward pass for each example, so its curve has fewer points and examples.
_ACCURACY_EVALUATION_COUNT = 10
_MAX_ACCURACY_INTERVAL_SECONDS = 1
_ACCURACY_EXAMPLE_COUNT = 100
_PREDICTION_COUNT = 12
# The tensors that get no gradient if a component is ablated.
_TENSORS_BY_COMPONENT = {
    "positions": {"wpe"},
    "attention": {"qkv", "out", "attention_shift"},
    "mlp": {"up", "down", "mlp_shift"},
}


class ExperimentResult(NamedTuple):
    """The state of a run at `step`. A run that has not started or has no weights has no `model`."""

    dataset: LabDataset
    hyperparameters: Hyperparameters
    status: Status = "training"
    step: int = 0
    training_curve: Curve = ()
    validation_curve: Curve = ()
    accuracy_curve: Curve = ()  # only for a toy task
    error_message: str = ""
    model: Model | TextModel | None = None
    snapshots: Mapping[int, Model | TextModel] = {}  # by step
    training_loss: float | None = None
    validation_loss: float | None = None
    samples: Sequence[str] = ()
    predictions: Sequence[Prediction] = ()

    @property
    def accuracy(self) -> float | None:
        """The latest exact-match accuracy on a toy task's validation set, or else None."""
        return self.accuracy_curve[-1][1] if self.accuracy_curve else None

    @property
    def parameter_count(self) -> int:
        """The number of trainable parameters, or 0 without a model."""
        if not self.model:
            return 0
        config = self.model.language_model.config
        ablated = set().union(*map(_TENSORS_BY_COMPONENT.__getitem__, self.hyperparameters.without))
        return sum(
            math.prod(config.resolve_shape(spec))
            for name, spec in config.iter_parameter_specs()
            if name.rpartition(".")[2] not in ablated
        )

    def estimate_flops(self, step: int) -> float:
        """Return the compute up to `step`: 6 operations for each parameter and token."""
        token_count = step * self.dataset.count_tokens_per_step(self.hyperparameters)
        return 6 * self.parameter_count * token_count


class _TrainingStopped(Exception):
    """Raised in the progress callback to abort training."""

    def __init__(self, model: Model | TextModel, step: int) -> None:
        self.model, self.step = model, step


class Experiment:
    """`on_progress` gets partial results. Training ends as soon as `should_stop` returns True."""

    def __init__(
        self,
        dataset: LabDataset,
        hyperparameters: Hyperparameters,
        on_progress: Callable[[ExperimentResult], object] = lambda _: None,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> None:
        self._dataset, self._hyperparameters = dataset, hyperparameters
        self._on_progress, self._should_stop = on_progress, should_stop
        self._validation_losses: dict[int, float] = {}  # by step, like the next two
        self._accuracies: dict[int, float] = {}
        self._snapshots: dict[int, Model | TextModel] = {}
        self._snapshot_steps: list[int] | None = None
        self._accuracy_time = time.monotonic()
        self._next_report_time = time.monotonic() + _PROGRESS_INTERVAL_SECONDS

    def run(self) -> ExperimentResult:
        """Train and evaluate a model. A `NumbaGPTError` becomes the result's `status`."""
        result = ExperimentResult(self._dataset, self._hyperparameters)
        try:
            return self._evaluate_model(*self._train_model())
        except DivergedError as error:
            # A run may diverge before its first evaluation, so add the loss of step 0.
            initial_loss = self._create_untrained_model().loss(self._dataset.validation)
            validation_curve = [(0, initial_loss), *self._validation_losses.items()]
            return result._replace(
                status="diverged",
                step=max(step for step, _ in (*error.training_curve, *validation_curve)),
                training_curve=error.training_curve,
                validation_curve=validation_curve,
            )
        except NumbaGPTError as error:
            return result._replace(status="failed", error_message=str(error))

    def _train_model(self) -> tuple[Model | TextModel, int, Status]:
        try:
            model = self._dataset.train_model(self._hyperparameters, self._handle_progress)
        except _TrainingStopped as stopped:
            snapshots = {0: self._create_untrained_model(), **self._snapshots}
            model = build_stopped_model(stopped.model, stopped.step, snapshots)
            return model, stopped.step, "stopped"
        return model, self._hyperparameters.steps, "done"

    def _create_untrained_model(self) -> Model | TextModel:
        return self._dataset.train_model(self._hyperparameters._replace(steps=0))

    def _handle_progress(self, progress: Progress) -> None:
        step, dataset = progress.step, self._dataset
        if step == progress.steps:
            return
        if self._should_stop():
            raise _TrainingStopped(progress.model(), step)
        if self._snapshot_steps is None:
            self._snapshot_steps = get_snapshot_steps(progress.model())
        if step in self._snapshot_steps:
            self._snapshots[step] = progress.model()

        last_step = max(self._validation_losses, default=0)
        is_due = step >= last_step + min(last_step, progress.steps / _EVALUATION_COUNT)
        if is_due and math.isfinite(loss := progress.model().loss(dataset.validation)):
            self._validation_losses[step] = loss
        if dataset.is_toy_task:
            self._update_accuracy_curve(progress)
        if (start_time := time.monotonic()) >= self._next_report_time:
            self._on_progress(self._evaluate_model(progress.model(), step, "training"))
            interval = _MIN_TRAINING_TIME_RATIO * (time.monotonic() - start_time)
            self._next_report_time = time.monotonic() + max(interval, _PROGRESS_INTERVAL_SECONDS)

    def _update_accuracy_curve(self, progress: Progress) -> None:
        last_step = max(self._accuracies, default=-math.inf)
        if (
            progress.step >= last_step + progress.steps / _ACCURACY_EVALUATION_COUNT
            or time.monotonic() >= self._accuracy_time + _MAX_ACCURACY_INTERVAL_SECONDS
        ):
            model, examples = progress.model(), self._dataset.validation[:_ACCURACY_EXAMPLE_COUNT]
            assert isinstance(model, Model)
            self._accuracies[progress.step] = compute_accuracy(model, examples)
            self._accuracy_time = time.monotonic()

    def _evaluate_model(
        self, model: Model | TextModel, step: int, status: Status
    ) -> ExperimentResult:
        dataset, accuracies = self._dataset, self._accuracies
        validation_loss, samples, predictions = model.loss(dataset.validation), [], []
        if not math.isfinite(validation_loss):  # training would notice it in the next step
            raise DivergedError(f"The loss is {validation_loss}.", model.history.training_curve)
        if isinstance(model, Model):
            samples = _generate_samples(model, self._hyperparameters.seed)
            if dataset.is_toy_task:
                examples = dataset.validation
                predictions = [predict_answer(model, each) for each in examples[:_PREDICTION_COUNT]]
                if status != "training":
                    accuracies = accuracies | {step: compute_accuracy(model, examples)}
        return ExperimentResult(
            dataset,
            self._hyperparameters,
            status,
            step,
            training_curve=model.history.training_curve,
            validation_curve=[*(self._validation_losses | {step: validation_loss}).items()],
            accuracy_curve=[*accuracies.items()],
            model=model,
            snapshots=self._snapshots.copy(),
            training_loss=model.loss(dataset.training_subset),
            validation_loss=validation_loss,
            samples=samples,
            predictions=predictions,
        )


def _generate_samples(model: Model, seed: int) -> list[str]:
    """Sample as the n-gram baselines do, known words included, so that memorization is visible."""
    try:
        return model.generate(
            SAMPLE_COUNT,
            seed=seed,
            temperature=1,
            min_length=1,
            allow_known=True,
            allow_repeats=True,
        )
    except TooFewNamesError as error:
        return error.names
