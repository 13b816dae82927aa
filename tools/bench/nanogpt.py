"""Runs an unmodified checkout of nanoGPT with the CPU recipe of its README."""

import contextlib
import re
import shutil
import statistics
from pathlib import Path

from tools.bench.measure import ProcessResult, run_process

_CPU_RECIPE = [
    *("config/train_shakespeare_char.py", "--device=cpu", "--compile=False", "--eval_iters=20"),
    *("--log_interval=1", "--block_size=64", "--batch_size=12", "--n_layer=4", "--n_head=4"),
    *("--n_embd=128", "--max_iters=2000", "--lr_decay_iters=2000", "--dropout=0.0"),
]
_WARMUP_STEP_COUNT = 20


class NanoGpt:
    def __init__(self, checkout: Path, python: Path, text: str) -> None:
        self._directory = shutil.copytree(checkout, Path("nanogpt"), dirs_exist_ok=True)
        self._python = python
        data_directory = self._directory / "data" / "shakespeare_char"
        (data_directory / "input.txt").write_text(text)  # so that it downloads nothing
        run_process([python, data_directory / "prepare.py"])

    def train(self, *options: str) -> ProcessResult:
        with contextlib.chdir(self._directory):
            return run_process([self._python, "train.py", *_CPU_RECIPE, *options])

    def measure_step(self, is_compiled: bool) -> float:
        """Return the median step time in milliseconds, as nanoGPT logs it."""
        options = f"--compile={is_compiled}", "--max_iters=80", "--eval_iters=1"
        times = re.findall(r"time ([\d.]+)ms", self.train(*options).output)
        return statistics.median(map(float, times[_WARMUP_STEP_COUNT:]))
