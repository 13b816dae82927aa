"""Speed at other model shapes and under CPU contention, compared with the last release."""

import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numbagpt
from tools.bench.measure import (
    NUMBAGPT_COMMAND,
    Measurement,
    measure_interleaved,
    print_header,
    print_row,
    run_process,
    write_list,
)
from tools.bench.peers import Peers

# Both versions run this code, so it uses only the public API.
_TIMER_CODE = """
import sys, time, numbagpt
from numbagpt import load, read_words, train
words, call = read_words(sys.argv[1]), sys.argv[2]
model = load("standard.safetensors")
def time_call(steps):
    start_time = time.perf_counter()
    eval(call, globals(), {"steps": steps})
    return time.perf_counter() - start_time
steps, round_count = map(int, sys.argv[3:])
time_call(1)
if steps:  # the difference cancels the fixed overhead
    print(min((time_call(steps + 2) - time_call(2)) / steps for _ in range(round_count)))
else:
    print(sorted(time_call(0) for _ in range(round_count))[round_count // 2])
"""
_TRAIN_CALL = "train(words, {}, steps=steps, validation=0, dropout=0, threads=1)"
_SHAPE_OPTIONS = "layers=4, heads=4, learning_rate=0.001, width={}, batch={}"
_ROUND_COUNT = 9


def _build_environment(checkout: Path | None) -> dict[str, str]:
    return {"PYTHONPATH": str(checkout)} if checkout else {}


def _make_measurements(peers: Peers, *arguments: object) -> tuple[Measurement, Measurement]:
    """Return measurements of `_TIMER_CODE` in seconds, for this checkout and for the release."""

    def measure_seconds(checkout: Path | None) -> float:
        command = [sys.executable, "-c", _TIMER_CODE, *arguments]
        return float(run_process(command, _build_environment(checkout)).output)

    release = partial(measure_seconds, peers.release) if peers.release else None
    return partial(measure_seconds, None), release


def benchmark_shapes(peers: Peers) -> None:
    names, generator = numbagpt.read_words("names.txt"), random.Random(0)
    write_list(
        "long.txt", [" ".join(generator.choices(names, k=60))[:199] + "a" for _ in range(1100)]
    )
    letters = sorted(set("".join(names)))
    write_list("random.txt", ["".join(generator.choices(letters, k=15)) for _ in range(15_000)])
    # Both versions can load a model that the release trained.
    arguments = "train", "names.txt", "-o", "standard.safetensors", "--force"
    run_process([*NUMBAGPT_COMMAND, *arguments], _build_environment(peers.release))

    print_header(
        "Other shapes, on one thread",
        "Workload",
        "Current",
        "Last release",
        "Speedup",
        "Speedup over eager makemore",
    )
    for precision in ("float64", "float32"):
        step = _TRAIN_CALL.format(f"preset='reference', precision='{precision}'")
        _print_comparison(
            f"Reference step, {precision}",
            *_make_measurements(peers, "names.txt", step, 100_000, 1),
        )
    call = 'train(words, preset="reference")'
    _print_comparison(f"`{call}`", *_make_measurements(peers, "names.txt", call, 0, 41))
    for label, path in (("`names.txt`", "names.txt"), ("random words of 15 letters", "random.txt")):
        _print_comparison(
            f"`score` on {label}",
            *_make_measurements(peers, path, "model.score(words, threads=1)", 0, 3),
        )
    name_measurements = []
    for label, path, width, batch, steps in (
        ("Step on names", "names.txt", 64, 32, 400),
        ("Step on names", "names.txt", 256, 64, 20),
        ("Step on 200 characters", "long.txt", 64, 16, 20),
        ("Step on 200 characters", "long.txt", 128, 16, 10),
    ):
        current, release = _make_measurements(
            peers, path, _TRAIN_CALL.format(_SHAPE_OPTIONS.format(width, batch)), steps, 1
        )
        eager = peers.make_makemore_measurement("eager", 1, path, width, batch)
        _print_comparison(f"{label}, width {width}, batch {batch}", current, release, eager)
        name_measurements += [current] if path == "names.txt" else []
    narrow_seconds, wide_seconds = measure_interleaved(_ROUND_COUNT, *name_measurements)
    flop_ratio = 64 * 256**2 / (32 * 64**2)
    rate_ratio = flop_ratio * narrow_seconds / wide_seconds
    print_row("FLOP/s at width 256, relative to width 64", f"{rate_ratio:.0%}", "", "", "")
    _benchmark_contention(peers)


def _print_comparison(
    label: str, current: Measurement, release: Measurement, makemore: Measurement = None
) -> None:
    current_seconds, release_seconds, makemore_microseconds = measure_interleaved(
        _ROUND_COUNT, current, release, makemore
    )
    unit, scale = ("µs", 1e6) if current_seconds < 1e-4 else ("ms", 1e3)
    times = (f"{seconds * scale:.2f} {unit}" for seconds in (current_seconds, release_seconds))
    makemore_speedup = makemore_microseconds / 1e6 / current_seconds
    print_row(label, *times, f"{release_seconds / current_seconds:.2f}", f"{makemore_speedup:.1f}")


def _benchmark_contention(peers: Peers) -> None:
    def measure_seconds(checkout: Path | None, process_count: int, thread_count: int) -> float:
        def run_training(process_index: int) -> None:
            options = "-o", f"model-{process_index}", "--force", "--threads", thread_count
            run_process(
                [*NUMBAGPT_COMMAND, "train", "names.txt", *options], _build_environment(checkout)
            )

        start_time = time.perf_counter()
        with ThreadPoolExecutor(process_count) as pool:
            list(pool.map(run_training, range(process_count)))
        return time.perf_counter() - start_time

    print_header(
        "`train` on `names.txt`, under CPU contention",
        "Concurrent commands",
        "Threads",
        "Current",
        "Last release",
    )
    for case in ((1, 1), (2, 2), (1, 2), (1, 4)):
        release = partial(measure_seconds, peers.release, *case) if peers.release else None
        medians = measure_interleaved(3, partial(measure_seconds, None, *case), release)
        print_row(*case, *(f"{seconds:.1f} s" for seconds in medians))
