"""The training and validation loss curves of a run."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from numbagpt.arrays import Float64Array
from numbagpt.storage.history import Curve
from numbagpt.storage.schema import CorruptFileError, get_typed_field

LOSS_DIGITS = 4  # in the model file. Rounding hides the last bit of libm's logarithm.
_TRAINING_POINT_COUNT = 200


class LossCurves:
    def __init__(self, step_count: int) -> None:
        self._bucket_ends = np.array(
            get_evenly_spaced_steps(step_count, _TRAINING_POINT_COUNT), np.int64
        )
        self._loss_sums = np.zeros(len(self._bucket_ends))
        self.validation: Curve = []

    def add_training_losses(self, first_step: int, losses: Float64Array) -> None:
        buckets = np.searchsorted(self._bucket_ends, first_step + np.arange(len(losses)), "right")
        np.add.at(self._loss_sums, buckets, losses)

    def get_training_curve(self, step: int) -> Curve:
        """Return the curve up to `step`. Each point is the mean loss since the previous one."""
        ends = np.minimum(self._bucket_ends, step)
        counts = np.diff(ends, prepend=0)
        means = self._loss_sums[counts > 0] / counts[counts > 0]
        return list(zip(ends[counts > 0].tolist(), means.tolist(), strict=True))

    def get_checkpoint_metadata(self) -> dict[str, Any]:
        return {"loss_sums": self._loss_sums.tolist(), "validation_curve": self.validation}

    def load_checkpoint_metadata(self, metadata: Mapping[str, Any]) -> None:
        loss_sums = get_typed_field(metadata, "loss_sums", list[float])
        if len(loss_sums) != (expected := len(self._loss_sums)):
            raise CorruptFileError(f"'loss_sums' has {len(loss_sums)} entries, not {expected}")
        self._loss_sums[:] = loss_sums
        self.validation = get_typed_field(metadata, "validation_curve", Curve)


def get_evenly_spaced_steps(step_count: int, max_count: int) -> list[int]:
    """Return up to `max_count` step numbers, of which the last is `step_count`."""
    count = min(step_count, max_count)
    return [step_count * (index + 1) // count for index in range(count)]


def round_curve(curve: Curve) -> Curve:
    return [(step, round(loss, LOSS_DIGITS)) for step, loss in curve]
