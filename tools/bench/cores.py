"""Scaling with the number of cores: measured on one and two, and estimated for sixteen."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from unittest.mock import patch

import numpy as np

import numbagpt
from numbagpt.cli import main
from numbagpt.engine.network import Network
from numbagpt.engine.sharding import MULTIPLY_ADDS_PER_CALL
from numbagpt.engine.spans import TokenSpans
from numbagpt.language_model import LanguageModel
from numbagpt.training import output
from tools.bench.measure import NUMBAGPT_COMMAND, print_header, print_row, run_process, time_process
from tools.bench.peers import Peers

_CORE_COUNT, _TARGET_SPEEDUP = 16, 10
_OPTIMIZER_STEP_COUNT = 100
# The child reports the time in its kernels, so that both times are from one run.
_TIMED_COMMAND = "from tools.bench.cores import run_timed_command; run_timed_command()"


def benchmark_cores(_: Peers) -> None:
    print_header(
        "`standard` on several cores",
        *("Data", "One thread", "Two threads", "Speedup", "Two commands at once"),
        *("Shards", "Serial", "Optimizer", f"Estimate for {_CORE_COUNT} cores"),
    )
    for label, arguments in ("`names.txt`", ["names.txt"]), ("Tiny Shakespeare", ["--text"]):
        train = ["train", *arguments, "--force"]
        time_process([*NUMBAGPT_COMMAND, *train, "--steps", 1])  # fills the kernel cache
        result = run_process([sys.executable, "-c", _TIMED_COMMAND, *train, "--threads", 1])
        one_thread, kernel_seconds = result.seconds, result.parse_number("Kernels: # s")
        two_threads = time_process([*NUMBAGPT_COMMAND, *train, "--threads", 2])
        with ThreadPoolExecutor() as pool:
            commands = ([*NUMBAGPT_COMMAND, *train, "-o", name] for name in ("a", "b"))
            concurrent = max(pool.map(time_process, commands))

        model = numbagpt.load("model.safetensors").language_model
        optimizer_seconds, optimizer_speedup = _measure_optimizer(model)
        serial_seconds = one_thread - kernel_seconds
        estimate = serial_seconds + optimizer_seconds / optimizer_speedup
        estimate += (kernel_seconds - optimizer_seconds) / min(model.settings.shards, _CORE_COUNT)
        print_row(
            *(
                label,
                f"{one_thread:.1f} s",
                f"{two_threads:.1f} s",
                f"{one_thread / two_threads:.2f}",
            ),
            *(f"{concurrent:.1f} s", model.settings.shards),
            *(f"{seconds / one_thread:.1%}" for seconds in (serial_seconds, optimizer_seconds)),
            f"{one_thread / estimate:.1f} times",
        )


def run_timed_command() -> None:
    """Run the command line, and then print the total time in the network's kernels."""
    durations, call_kernel = [], Network.call_kernel

    def call_and_time(*arguments: Any) -> int:
        start_time = time.perf_counter()
        result = call_kernel(*arguments)
        if arguments[1] in ("train", "score"):  # which run in parallel
            durations.append(time.perf_counter() - start_time)
        return result

    with (
        patch.object(Network, "call_kernel", call_and_time),
        # As many kernel calls and checkpoints as there would be on all cores.
        patch(
            "numbagpt.engine.trainer.MULTIPLY_ADDS_PER_CALL", _CORE_COUNT * MULTIPLY_ADDS_PER_CALL
        ),
        patch.object(
            output,
            "CHECKPOINT_INTERVAL_SECONDS",
            _TARGET_SPEEDUP * output.CHECKPOINT_INTERVAL_SECONDS,
        ),
    ):
        main(standalone_mode=False)
    print(f"Kernels: {sum(durations)} s")


def _measure_optimizer(model: LanguageModel[Any]) -> tuple[float, float]:
    """Return the seconds of all optimizer steps, and the speedup that its largest part allows.

    With one token per shard, a step is little more than the optimizer, so this is an upper bound.
    """
    shard_count = model.settings.shards
    spans = TokenSpans.from_rows(np.zeros((shard_count, 1), np.int32))
    trainer = model.copy(batch=shard_count).create_trainer(spans)
    start_time = time.perf_counter()
    trainer.run_steps(_OPTIMIZER_STEP_COUNT)
    seconds = (time.perf_counter() - start_time) / _OPTIMIZER_STEP_COUNT * model.settings.steps
    # Muon takes two products with a matrix, and 17 of its Gram matrix; all but one are halved.
    matrices = trainer.optimizer.struct.muon_matrices
    costs = [
        3 * max(each.row_count, each.column_count) + 17 * model.config.width for each in matrices
    ]
    period = 2 * shard_count  # as in `optimizer_step`
    loads = (
        sum(costs[part::period] + costs[period - 1 - part :: period]) for part in range(shard_count)
    )
    return seconds, sum(costs) / max(loads)
