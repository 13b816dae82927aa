"""The axes of the charts. A position is a percentage of the plot area."""

import math
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from numbagpt.lab.experiment import ExperimentResult

_MAX_TICK_INTERVALS = 5
_MARGIN = 0.04  # at each end, as a fraction of the range
_MIN_LOSS, _MAX_LOSS = 0.01, 1000  # of a logarithmic axis; training diverges at the maximum
_MAX_LINEAR_LOSS_RATIO = 2  # to the uniform baseline
_MAX_LINEAR_STEP_RATIO = 20  # of the longest run to a run's end or its validation minimum


class Axis:
    """It covers `values`. A value outside of it is clamped."""

    def __init__(self, values: Iterable[float], is_log: bool = False, has_margin: bool = True):
        self.is_log = is_log
        scaled = [math.log10(value) if is_log else value for value in values]
        margin = (max(scaled) - min(scaled)) * _MARGIN + 0.005 if has_margin else 0
        self._start, self._end = min(scaled) - margin, max(scaled) + margin

    def compute_position(self, value: float) -> float:
        scaled = math.log10(max(value, 1e-300)) if self.is_log else value
        return round(100 * max(0, min(1, (scaled - self._start) / (self._end - self._start))), 2)

    def compute_ticks(self) -> list[float]:
        if not self.is_log:
            return _compute_linear_ticks(self._start, self._end)
        minimum, maximum = 10**self._start, 10**self._end
        if maximum < 6 * minimum:
            return _compute_linear_ticks(minimum, maximum)
        decade_count = self._end - self._start
        factors = (1, 2, 5) if decade_count < 2 else (1, 3) if decade_count < 3 else (1,)
        exponents = range(math.floor(self._start), math.ceil(self._end) + 1)
        ticks = (factor * 10.0**exponent for exponent in exponents for factor in factors)
        return [tick for tick in ticks if minimum <= tick <= maximum]


class Chart(NamedTuple):
    x: Axis
    y: Axis

    def format_points(self, curve: Sequence[tuple[float, float]]) -> str:
        """Return a polyline's `points`. The first is repeated, so that a single one is visible."""
        return " ".join(
            f"{self.x.compute_position(x)},{100 - self.y.compute_position(y):.2f}"
            for x, y in (*curve[:1], *curve)
        )


class SweepCharts(NamedTuple):
    by_parameters: Chart
    by_compute: Chart
    widths: list[int]  # of the completed runs
    final_losses: list[tuple[float, float]]  # by parameter count
    compute_curves: list[list[tuple[float, float]]]
    exponent: float | None  # of the power law that fits `final_losses`


def create_loss_chart(results: Sequence[ExperimentResult]) -> Chart:
    """Return axes that cover the curves and baselines of `results`, which share a dataset.

    An axis is logarithmic if a linear one would squeeze a curve against its edge.
    """
    baseline_losses = results[0].dataset.baseline_losses
    losses = [*baseline_losses.values()]
    for result in results:
        losses += [loss for _, loss in (*result.training_curve, *result.validation_curve)]
    losses = [max(_MIN_LOSS, min(_MAX_LOSS, loss)) for loss in losses]
    is_log = max(losses) > _MAX_LINEAR_LOSS_RATIO * baseline_losses["uniform"]
    return Chart(_create_step_axis(results), Axis(losses, is_log))


def create_accuracy_chart(results: Sequence[ExperimentResult]) -> Chart:
    return Chart(_create_step_axis(results), Axis([0, 1]))


def create_sweep_charts(results: Sequence[ExperimentResult]) -> SweepCharts | None:
    """Return log-log charts of the validation loss, or None before the first run is complete."""
    completed = [result for result in results if result.status == "done" and result.step]
    if not completed:
        return None
    curves = [
        # The first steps would take up most of a logarithmic axis.
        [
            (result.estimate_flops(step), max(loss, _MIN_LOSS))
            for step, loss in result.validation_curve
            if 20 * step >= result.step
        ]
        for result in completed
    ]
    final_losses = [
        (float(result.parameter_count), curve[-1][1])
        for result, curve in zip(completed, curves, strict=True)
    ]
    exponent = None
    if len(final_losses) > 2:
        log_counts, log_losses = (
            [*map(math.log, each)] for each in zip(*final_losses, strict=True)
        )
        exponent = statistics.linear_regression(log_counts, log_losses).slope
    by_compute = _create_log_log_chart([point for curve in curves for point in curve])
    by_parameters = _create_log_log_chart(final_losses)
    widths = [result.hyperparameters.width for result in completed]
    return SweepCharts(by_parameters, by_compute, widths, final_losses, curves, exponent)


def _create_log_log_chart(points: Sequence[tuple[float, float]]) -> Chart:
    return Chart(*(Axis(values, is_log=True) for values in zip(*points, strict=True)))


def _create_step_axis(results: Sequence[ExperimentResult]) -> Axis:
    """Return an axis over the steps that ran."""
    max_step = max(_MAX_TICK_INTERVALS, *(result.step for result in results))
    is_log = any(
        max(_find_turning_step(result), 1) * _MAX_LINEAR_STEP_RATIO < max_step
        for result in results
        if result.status != "training" and result.step
    )
    # A logarithmic axis has no step 0, so it is drawn at 0.5.
    steps = (max(step, 0.5) for result in results for step, _ in result.validation_curve)
    min_step = min(max_step / 10, *steps) if is_log else 0
    return Axis([min_step, max_step], is_log, has_margin=False)


def _find_turning_step(result: ExperimentResult) -> int:
    """Return the step at which the run diverged, or else that of its lowest validation loss."""
    if result.status == "diverged":
        return result.step
    return min(result.validation_curve, key=lambda point: point[1])[0]


def _compute_linear_ticks(minimum: float, maximum: float) -> list[float]:
    """Return ticks in [minimum, maximum], at an interval of 1, 2 or 5 times a power of 10."""
    min_interval = (maximum - minimum) / (_MAX_TICK_INTERVALS + 0.5)
    power = 10.0 ** math.floor(math.log10(min_interval))
    interval = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= min_interval)
    indices = range(math.ceil(minimum / interval), math.floor(maximum / interval) + 1)
    return [round(index * interval, 6) for index in indices]
