"""Choosing the weights to save: the best by validation loss, the last, or their average."""

from collections.abc import Callable

import numpy as np

from numbagpt.arrays import Matrix
from numbagpt.engine.network import Network
from numbagpt.engine.parameters import Parameters
from numbagpt.settings import Settings
from numbagpt.storage.history import Curve
from numbagpt.training.metrics import get_evenly_spaced_steps

# Weight averaging over the last steps often gives a lower loss than any one of those steps.
_AVERAGED_FRACTION = 0.4
_MAX_AVERAGED_COUNT = 80


class WeightSelector:
    """Averaging needs a holdout set, on which the average must beat the last weights."""

    def __init__(self, network: Network, settings: Settings, has_holdout: bool) -> None:
        self._weights, self._keeps_last = network.parameters.flat, settings.keep == "last"
        self._best, self._sum = Parameters(network.config), Parameters(network.config)
        span = (
            int(_AVERAGED_FRACTION * settings.steps) if has_holdout and not self._keeps_last else 0
        )
        offsets = get_evenly_spaced_steps(span, _MAX_AVERAGED_COUNT)
        self.averaged_steps = [settings.steps - span + offset for offset in offsets]

    def accumulate(self, step: int) -> None:
        if step in self.averaged_steps:
            with np.errstate(all="ignore"):  # the next evaluation detects an overflow
                self._sum.flat += self._weights

    def apply_average_if_better(self, loss: float, compute_loss: Callable[[], float]) -> float:
        """Replace the weights by their average if its loss is below `loss`; return the lower."""
        if not self.averaged_steps:
            return loss
        last_weights = self._weights.copy()
        self._weights[:] = self._sum.flat / len(self.averaged_steps)
        if (average_loss := compute_loss()) < loss:
            return average_loss
        self._weights[:] = last_weights
        return loss

    def select_point(self, step: int, validation_curve: Curve) -> tuple[int, float | None]:
        """Return the step of the selected weights, and their validation loss if there is one."""
        if not validation_curve:
            return step, None
        if self._keeps_last:
            return validation_curve[-1]
        return min(validation_curve, key=lambda point: point[1])

    def save_if_selected(self, step: int, validation_curve: Curve) -> None:
        if self.select_point(step, validation_curve)[0] == step:
            self._best.flat[:] = self._weights

    def restore_selected(self) -> None:
        self._weights[:] = self._best.flat

    def get_state_dicts(self) -> dict[str, dict[str, Matrix]]:
        return {"best": self._best.get_state_dict(), "sum": self._sum.get_state_dict()}
