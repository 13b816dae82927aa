"""Detection of overfitting and of unstable training, from a run's losses."""

from typing import Literal

from numbagpt.lab.experiment import ExperimentResult

_MIN_LOSS_RATIO = 1.1  # a smaller difference may be noise
_MIN_STEP_COUNT = 100  # before which a loss near that of guessing is normal


def diagnose_run(result: ExperimentResult) -> Literal["overfitting", "unstable"] | None:
    """Return the problem that the run's latest losses show, if any."""
    if result.training_loss is None or result.validation_loss is None:
        return None
    if result.training_loss > _MIN_LOSS_RATIO * result.dataset.baseline_losses["uniform"]:
        return "unstable" if result.step >= _MIN_STEP_COUNT else None
    min_validation_loss = min(loss for _, loss in result.validation_curve)
    if result.validation_loss > _MIN_LOSS_RATIO * max(min_validation_loss, result.training_loss):
        return "overfitting"
    return None
