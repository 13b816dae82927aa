"""Timing of processes, and Markdown tables of the results."""

import json
import os
import re
import statistics
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import click

NUMBAGPT_COMMAND = sys.executable, "-m", "numbagpt"
type Command = Sequence[object]
type Measurement = Callable[[], float] | None  # None for a peer that is not available

# A child inherits its parent's peak RSS, so a minimal launcher process spawns the command.
_LAUNCHER_CODE = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n[{time.perf_counter() - start}, {usage.ru_maxrss}]", file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""
_MAXRSS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


class ProcessResult(NamedTuple):
    seconds: float
    peak_megabytes: float
    output: str

    def parse_number(self, pattern: str) -> float:
        """Return the number at the placeholder `#` in the last match of `pattern` in the output."""
        matches = re.findall(pattern.replace("#", r"(\d[\d.]*)"), self.output)
        if not matches:
            raise click.ClickException(f"Expected `{pattern}` in:\n{self.output[-500:]}")
        return float(matches[-1])


def run_process(command: Command, environment: Mapping[str, str] = {}) -> ProcessResult:
    """Return the wall time, peak RSS and stdout of `command`, run in the working directory."""
    process = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER_CODE, *map(str, command)],
        env=os.environ | dict(environment),
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    if process.returncode:
        raise click.ClickException(
            f"{' '.join(map(str, command))} failed:\n{process.stderr[-1000:]}"
        )
    seconds, max_rss = json.loads(process.stderr.splitlines()[-1])
    return ProcessResult(seconds, max_rss / _MAXRSS_PER_MB, process.stdout)


def time_process(command: Command) -> float:
    """Return the wall time of `command` in seconds."""
    return run_process(command).seconds


def measure_interleaved(round_count: int, *measurements: Measurement) -> list[float]:
    """Return each measurement's median over `round_count` rounds, or NaN if it is None.

    The rounds are interleaved, so that transient load affects all measurements equally.
    """
    values = [
        [measure() if measure else float("nan") for measure in measurements]
        for _ in range(round_count)
    ]
    return [statistics.median(column) for column in zip(*values, strict=True)]


def write_list(name: str, words: Sequence[str]) -> Path:
    Path(name).write_text("\n".join(words), encoding="utf-8")
    return Path(name)


def print_header(title: str, *columns: str) -> None:
    click.echo(f"\n### {title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_row(*cells: object) -> None:
    """Print a row of a Markdown table. A cell that starts with NaN is left empty."""
    texts = ("" if re.match(r"nan\b", str(cell)) else str(cell) for cell in cells)
    click.echo(f"| {' | '.join(texts)} |")
