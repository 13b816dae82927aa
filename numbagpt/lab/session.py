"""The state of one browser tab. It outlives a reload, and exists only in memory."""

import threading
import time
from collections.abc import Iterable, Sequence

from numbagpt import NumbaGPTError
from numbagpt.lab.dataset import LabDataset
from numbagpt.lab.hyperparameters import SWEEP_WIDTHS, Hyperparameters
from numbagpt.lab.page_settings import INPUT_BY_SOURCE, InputName, PageSettings
from numbagpt.lab.runner import Job
from numbagpt.lab.sources import DatasetRequest, InputFile, load_dataset

_IDLE_TIMEOUT_SECONDS = 10  # a closed tab's training stops after this time


class Session:
    """A request holds `lock` while it reads or changes the attributes."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.files: dict[InputName, InputFile] = {"paste": InputFile(), "upload": InputFile()}
        self.request: DatasetRequest | None = None
        self.dataset: LabDataset | None = None
        self.error: NumbaGPTError | None = None  # instead of `dataset`
        self.latest: Job | None = None
        self.pinned: Job | None = None
        self.sweep: Job | None = None
        self._pinned_request: DatasetRequest | None = None
        self._cancelled: Job | None = None
        self._result_event = threading.Event()
        self._access_time = time.monotonic()

    @property
    def is_training(self) -> bool:
        return any(job.is_running for job in self._get_jobs())

    def apply_settings(self, settings: PageSettings, actions: Iterable[str] = ()) -> None:
        """Retrain if the dataset or a hyperparameter changed, and then perform `actions`."""
        input_name = INPUT_BY_SOURCE.get(settings.source)
        file = self.files[input_name] if input_name else InputFile()
        if (
            request := DatasetRequest(settings.source, file, settings.read_options)
        ) != self.request:
            self._select_dataset(request)
        self._access_time = time.monotonic()
        hyperparameters = settings.hyperparameters
        if not self.latest or self.latest.configurations != [hyperparameters]:
            self._restart_training(hyperparameters)
        for action in actions:
            self._perform_action(action, hyperparameters)

    def wait_for_result(self, timeout: float) -> None:
        """Return when a job has a new result, or at once if none is running."""
        if self.is_training:
            self._result_event.wait(timeout)
        self._result_event.clear()

    def _get_jobs(self) -> list[Job]:
        return [job for job in (self.latest, self.pinned, self.sweep) if job]

    def _perform_action(self, action: str, hyperparameters: Hyperparameters) -> None:
        match action:
            case "pin" | "unpin":
                previous, self.pinned = self.pinned, self.latest if action == "pin" else None
                self._pinned_request = self.request
                self._cancel_if_unused(previous)
            case "stop":
                for job in self._get_jobs():
                    job.stop()
            case "restart":
                self._restart_training(hyperparameters)
            case "sweep":
                self._replace_sweep([hyperparameters._replace(width=w) for w in SWEEP_WIDTHS])

    def _select_dataset(self, request: DatasetRequest) -> None:
        self.request, self.dataset, self.error = request, None, None
        previous, self.latest = self.latest, None
        self._cancel_if_unused(previous)
        self._replace_sweep([])
        if self.pinned and request == self._pinned_request:
            self.dataset = self.pinned.dataset
            return
        try:
            self.dataset = load_dataset(request)
        except NumbaGPTError as error:
            self.error = error

    def _restart_training(self, hyperparameters: Hyperparameters) -> None:
        previous, self.latest = self.latest, None
        self._cancel_if_unused(previous)
        self.latest = self._start_job([hyperparameters])

    def _replace_sweep(self, configurations: Sequence[Hyperparameters]) -> None:
        previous, self.sweep = self.sweep, None
        self._cancel_if_unused(previous)
        self.sweep = self._start_job(configurations) if configurations else None

    def _cancel_if_unused(self, job: Job | None) -> None:
        if job and job.is_running and job not in self._get_jobs():
            job.cancel()
            self._cancelled = job

    def _start_job(self, configurations: Sequence[Hyperparameters]) -> Job | None:
        if not self.dataset:
            return None
        self._result_event.clear()
        predecessor, self._cancelled = self._cancelled, None
        on_result = self._result_event.set
        return Job(self.dataset, configurations, on_result, self._is_abandoned, predecessor)

    def _is_abandoned(self) -> bool:
        idle_seconds = time.monotonic() - self._access_time
        return idle_seconds > _IDLE_TIMEOUT_SECONDS and not self.lock.locked()
