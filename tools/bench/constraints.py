"""Speed of constrained generation, for constraints that few unconstrained samples satisfy."""

import random
import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numbagpt
from tools.bench.measure import measure_interleaved, print_header, print_row
from tools.bench.peers import Peers

NORDIC_LIST = Path("short-lists/nordic.txt")
RARE_PATTERNS = ".*dottir", ".*zz.*ton", "x.{9}o", "[a-z]{3}q.z.*"
REJECTION_PATTERNS = ".*wyn", ".*zz.*", ".*ette", "...q.*", ".{12,}"
_REJECTION_TIMEOUT_SECONDS = 10


def benchmark_constraints(_: Peers) -> None:
    names = numbagpt.read_words("names.txt")
    model = numbagpt.train(names, preset="standard", seed=1)
    print_header("Low-probability constraints", "List", "Constraint", "Names", "Time")
    for pattern in RARE_PATTERNS:
        print_row(
            "`names.txt`",
            f"`--pattern '{pattern}'`",
            20,
            _format_generation_time(model, 20, pattern=pattern),
        )
    if NORDIC_LIST.exists():
        nordic = numbagpt.train(numbagpt.read_words(NORDIC_LIST), seed=1)
        print_row(
            f"`{NORDIC_LIST.name}`",
            "`--suffix heim`",
            20,
            _format_generation_time(nordic, 20, suffix="heim"),
        )
    known = _splice_names(names, 100_000)
    duration = _format_generation_time(model, 10_000, min_distance=2, known=known)
    print_row(
        "`names.txt`", f"`--min-distance 2`, {len(known):,} more known words", "10,000", duration
    )

    print_header(
        "200 names, by guided and by rejection sampling",
        "Pattern",
        "Guided",
        "Rejection sampling",
        "Ratio",
    )
    for pattern in REJECTION_PATTERNS:
        guided = _measure_median_seconds(partial(model.generate, 200, pattern=pattern))
        seconds, name_count = _time_rejection_sampling(model, pattern, set(names), 200)
        qualifier = "" if name_count >= 200 else "over "
        rejection = f"{seconds:.2f} s" + (f" for only {name_count}" if qualifier else "")
        print_row(
            f"`{pattern}`", f"{guided:.2f} s", rejection, f"{qualifier}{seconds / guided:.1f}"
        )


def _format_generation_time(model: numbagpt.Model, count: int, **options: Any) -> str:
    return f"{_measure_median_seconds(partial(model.generate, count, **options)):.2f} s"


def _measure_median_seconds(generate: Callable[..., object]) -> float:
    seeds = iter(range(5))

    def measure_seconds() -> float:
        start_time = time.perf_counter()
        generate(seed=next(seeds))
        return time.perf_counter() - start_time

    return measure_interleaved(5, measure_seconds)[0]


def _time_rejection_sampling(
    model: numbagpt.Model, pattern: str, known: set[str], count: int
) -> tuple[float, int]:
    """Return the seconds to find `count` new matches, and the number found before the timeout."""
    start_time, seed, matches = time.perf_counter(), 0, set[str]()
    while len(matches) < count and time.perf_counter() - start_time < _REJECTION_TIMEOUT_SECONDS:
        samples = model.generate(30_000, seed=seed, allow_known=True, allow_repeats=True)
        matches |= set(filter(re.compile(pattern).fullmatch, samples)) - known
        seed += 1
    return time.perf_counter() - start_time, len(matches)


def _splice_names(names: list[str], count: int) -> list[str]:
    """Return `count` distinct words, each a prefix of one name and a suffix of another."""
    generator, words = random.Random(0), set[str]()
    while len(words) < count:
        words.add(generator.choice(names)[:4] + generator.choice(names)[3:])
    return sorted(words)
