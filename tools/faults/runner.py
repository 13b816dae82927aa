"""Running trials in a worker process with a timeout and a memory limit."""

import multiprocessing
import random
import resource
import shutil
import signal
import tempfile
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any, NamedTuple

import numbagpt
from tools.golden import BUILD_DIRECTORY

FAILED = "FAILED"  # the prefix of an outcome that indicates a bug in the package
FAILURE_DIRECTORY = BUILD_DIRECTORY / "faults"
TIMEOUT_SECONDS, MAX_MEMORY_BYTES = 30, 2**30  # for one trial

TINY_OPTIONS: dict[str, Any] = {
    "width": 6,
    "layers": 2,
    "heads": 2,
    "batch": 4,
    "steps": 3,
    "threads": 1,
}
WORDS = ["Zoé", "Anna", "Mary Ann", "O'Neil", "Анна", "花子", "Noa", "Enzo"]


class Trial(NamedTuple):
    title: str
    seed_prefix: str  # changing it changes every generated input
    run: Callable[[random.Random, Path], str]  # takes an empty directory, returns the outcome


def read_directory(directory: Path) -> dict[str, bytes]:
    """Return the content of each file, by name."""
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def _initialize_worker() -> None:
    # Compile any missing kernels before the limits apply.
    numbagpt.train(WORDS, **TINY_OPTIONS, validation=0.25)
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    warnings.simplefilter("error")
    warnings.simplefilter("ignore", numbagpt.NumbaGPTWarning)


def _run_trial(trial: Trial, seed: str, directory: Path) -> str:
    signal.alarm(TIMEOUT_SECONDS)  # SIGALRM terminates the process, even inside a kernel
    try:
        return trial.run(random.Random(seed), directory)
    except Exception as error:
        return f"{FAILED}: {error!r:.200}"
    finally:
        signal.alarm(0)


def run_trials(
    trial: Trial, trial_count: int, seed: int, failure_directory: Path = FAILURE_DIRECTORY
) -> Iterator[str]:
    """Yield each trial's outcome. After a crash or a timeout, a new worker continues."""
    pending_seeds = [f"{trial.seed_prefix}-{seed}-{i}" for i in reversed(range(trial_count))]
    context = multiprocessing.get_context("spawn")
    while pending_seeds:
        with ProcessPoolExecutor(1, context, _initialize_worker) as worker:
            is_alive = True
            while pending_seeds and is_alive:
                trial_seed = pending_seeds.pop()
                with tempfile.TemporaryDirectory() as directory:
                    try:
                        future = worker.submit(_run_trial, trial, trial_seed, Path(directory))
                        outcome = future.result()
                    except BrokenProcessPool:
                        outcome, is_alive = f"{FAILED}: the worker crashed or timed out", False
                    if outcome.startswith(FAILED):
                        destination = failure_directory / trial_seed
                        shutil.copytree(directory, destination, dirs_exist_ok=True)
                        outcome += f" ({destination})"
                yield outcome
