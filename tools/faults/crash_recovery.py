"""Crash recovery: kill a training process at a random time, and resume it."""

import random
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import click

from numbagpt.data.wordlists.default_list import BUNDLED_LIST
from numbagpt.data.wordlists.reader import read_lines
from tools.faults.runner import FAILED, Trial, read_directory

RESUMED = "resumed from a checkpoint"

# With a checkpoint interval of 0, many kills interrupt the writing of a checkpoint.
_CHILD_CODE = (
    "from numbagpt import cli; from numbagpt.training import output; "
    "output.CHECKPOINT_INTERVAL_SECONDS = 0; cli.main()"
)
_TRAIN_ARGUMENTS = (
    "train list -o model --width 32 --layers 2 --heads 4 --batch 32 --steps 200 --dropout .1"
)


def _start_training(directory: Path, *options: str) -> subprocess.Popen[bytes]:
    (directory / "list").write_text("\n".join(read_lines(BUNDLED_LIST)[:500]))
    command = [sys.executable, "-c", _CHILD_CODE, *_TRAIN_ARGUMENTS.split(), *options]
    return subprocess.Popen(
        command, cwd=directory, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )


@cache
def _run_baseline() -> tuple[dict[str, bytes], float]:
    """Return the files of an uninterrupted run, and its seconds with a warm kernel cache."""
    with tempfile.TemporaryDirectory() as directory_name:
        for _ in range(2):
            start_time = time.monotonic()
            with _start_training(Path(directory_name), "--force") as child:
                child.communicate()
            if child.returncode:
                raise click.ClickException(
                    f"The baseline run `numbagpt {_TRAIN_ARGUMENTS}` exited with status "
                    f"{child.returncode}."
                )
        return read_directory(Path(directory_name)), time.monotonic() - start_time


def _wait_for_checkpoint(checkpoint: Path, child: subprocess.Popen[bytes]) -> None:
    """Wait until `checkpoint` records a step above 0, or `child` exits."""
    while child.poll() is None:
        with suppress(FileNotFoundError):
            if re.search(rb'step\\": [1-9]', checkpoint.read_bytes()):
                return
        time.sleep(0.002)


def kill_and_resume(generator: random.Random, directory: Path) -> str:
    """Return the outcome. The resumed run must write the same files as an uninterrupted one."""
    expected_files, seconds = _run_baseline()
    existing_model = generator.choice((None, b"an earlier model"))
    options = ["--force"] if existing_model else []
    if existing_model:
        (directory / "model").write_bytes(existing_model)
    with _start_training(directory, *options) as child:
        if generator.random() < 0.7:  # most trials first wait for a checkpoint
            _wait_for_checkpoint(directory / "model.checkpoint", child)
            seconds /= 10
        time.sleep(generator.uniform(0.1, 1.05) * seconds)
        child.kill()

    remaining_files = read_directory(directory)
    if remaining_files.get("model") not in (existing_model, expected_files["model"]):
        return f"{FAILED}: the model file is neither unchanged nor complete"
    with _start_training(directory, *options, "--resume") as child:
        _, error_output = child.communicate()
    if child.returncode or read_directory(directory) != expected_files:
        return (
            f"{FAILED}: resuming from {sorted(remaining_files)} did not produce the expected files"
        )
    if remaining_files.get("model") == expected_files["model"]:
        return "resumed after the model was written"
    return RESUMED if re.search(rb"Resuming from step [1-9]", error_output) else "restarted"


KILL_TRIAL = Trial("Killed training runs", "killed_training", kill_and_resume)
