"""Background execution of experiments, which keeps the page responsive."""

import threading
import uuid
from collections.abc import Callable, Sequence
from functools import partial

from numbagpt.lab.dataset import LabDataset
from numbagpt.lab.experiment import Experiment, ExperimentResult
from numbagpt.lab.hyperparameters import Hyperparameters


class Job:
    """A thread that runs one experiment, or those of a sweep in order.

    It calls `on_result` after each change of `results`. It waits for `predecessor`, a cancelled
    job, so that dragging a slider does not start many trainings at once.
    """

    def __init__(
        self,
        dataset: LabDataset,
        configurations: Sequence[Hyperparameters],
        on_result: Callable[[], object],
        is_abandoned: Callable[[], bool],
        predecessor: Job | None = None,
    ) -> None:
        self.id, self.dataset, self.configurations = uuid.uuid4().hex, dataset, configurations
        self.results = [ExperimentResult(dataset, each) for each in configurations]
        self.is_running = True
        self._on_result, self._is_abandoned = on_result, is_abandoned
        self._is_stopped = self._is_cancelled = False
        self._predecessor = predecessor
        self._thread = threading.Thread(target=self._run_experiments, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """End the current experiment with the result of its current step, and skip the others."""
        self._is_stopped = True

    def cancel(self) -> None:
        """End without a result."""
        self._is_cancelled = True

    def join(self) -> None:
        self._thread.join()

    def _should_stop(self) -> bool:
        if self._is_cancelled:
            raise _JobCancelled
        self._is_stopped = self._is_stopped or self._is_abandoned()
        return self._is_stopped

    def _publish_result(self, index: int, result: ExperimentResult) -> None:
        self.results[index] = result
        if result.status == "training":  # a final result is announced with the next change
            self._on_result()

    def _run_experiments(self) -> None:
        if self._predecessor:
            self._predecessor.join()
            self._predecessor = None
        try:
            for index, hyperparameters in enumerate(self.configurations):
                if self._should_stop() and index:
                    break
                publish_result = partial(self._publish_result, index)
                experiment = Experiment(
                    self.dataset, hyperparameters, publish_result, self._should_stop
                )
                publish_result(experiment.run())
        except _JobCancelled:
            return
        except Exception as error:  # such as MemoryError; the page must not show "Training"
            failed = ExperimentResult(self.dataset, hyperparameters, "failed")
            self.results[index] = failed._replace(error_message=repr(error))
            raise
        finally:
            self.is_running = False
            if not self._is_cancelled:
                self._on_result()


class _JobCancelled(Exception):
    """Raised in the progress callback to abort training without an evaluation."""
