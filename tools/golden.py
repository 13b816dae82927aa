"""Regenerate `tests/golden/` and `example-output.md` from the Go reference: `make golden`.

The expected output never comes from the Python engine, so the tests have an independent oracle.
"""

import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import click

from numbagpt.data.wordlists.default_list import BUNDLED_LIST, is_reference_list

ROOT = Path(__file__).resolve().parent.parent
REFERENCE_LIST = ROOT / "input.txt"
SMALL_LISTS = ROOT / "tests" / "data" / "lists"
GOLDEN_DIRECTORY = ROOT / "tests" / "golden"
DRAWS_GOLDEN = GOLDEN_DIRECTORY / "draws.txt"
EXAMPLE_OUTPUT = ROOT / "example-output.md"
GO_MODULE = ROOT / "tools" / "reference"
BUILD_DIRECTORY = ROOT / "build"

INT64_MIN = -(2**63)
INT64_MAX = 2**63 - 1
MIN_GO_VERSION = (1, 22)
GO_INSTALL_HINT = (
    f"The reference requires Go {MIN_GO_VERSION[0]}.{MIN_GO_VERSION[1]} or later: "
    "add `go` to PATH, or set GO to its path."
)
EXAMPLE_INTRODUCTION = """\
# Example output

This is the whole report of `numbagpt run`, with seed 1 on the reference list, as the Go program in
`tools/reference/` prints it.
"""


class Case(NamedTuple):
    """The seed and the word list of one golden report."""

    name: str
    seed: int
    path: Path

    @property
    def golden(self) -> Path:
        """The path of the file with the expected report."""
        return GOLDEN_DIRECTORY / f"{self.name}.txt"


EXAMPLE_CASE = Case("reference-seed-1", 1, REFERENCE_LIST)
CASES = (
    EXAMPLE_CASE,
    Case("reference-seed-0", 0, REFERENCE_LIST),
    Case("reference-seed-2", 2, REFERENCE_LIST),
    Case("reference-seed-minus-5", -5, REFERENCE_LIST),
    Case("reference-seed-min", INT64_MIN, REFERENCE_LIST),
    Case("reference-seed-max", INT64_MAX, REFERENCE_LIST),
    Case("bundled", 1, BUNDLED_LIST),
    # The small lists repeat the boundary seeds, for machines without the reference list.
    Case("umlauts", 0, SMALL_LISTS / "umlauts.txt"),
    Case("no-a", -1, SMALL_LISTS / "no-a.txt"),
    Case("one-word", 42, SMALL_LISTS / "one-word.txt"),
    Case("two-letters", INT64_MIN, SMALL_LISTS / "two-letters.txt"),
    Case("long-words", INT64_MAX, SMALL_LISTS / "long-words.txt"),
    Case("many-characters", 7, SMALL_LISTS / "many-characters.txt"),
    # One of its logits prints as -0.0000.
    Case("negative-zero", 225, SMALL_LISTS / "two-letters.txt"),
    # This seed's first variate is so close to 1 that sample 0 starts with BOS, the last token.
    Case("empty-sample", 287298, SMALL_LISTS / "umlauts.txt"),
)


def build_go_programs() -> None:
    """Compile the Go programs `reference` and `draws` into `BUILD_DIRECTORY`."""
    go = _find_go()
    BUILD_DIRECTORY.mkdir(exist_ok=True)
    _capture_output(go, "build", "-C", GO_MODULE, "-buildvcs=false", "-o", BUILD_DIRECTORY, "./...")


def run_go_reference(seed: int, path: Path) -> str:
    """Return the Go program's report for the list at `path`. Call `build_go_programs` first."""
    return _capture_output(BUILD_DIRECTORY / "reference", f"-seed={seed}", f"-input={path}")


def _find_go() -> str:
    name = os.environ.get("GO") or "go"
    go = shutil.which(name)
    if go is None:
        raise click.ClickException(f"Cannot find `{name}`. {GO_INSTALL_HINT}")
    version_output = _capture_output(go, "version").strip()
    version = re.search(r"go(\d+)\.(\d+)", version_output)
    if version is None or (int(version[1]), int(version[2])) < MIN_GO_VERSION:
        raise click.ClickException(f"{go} reports version `{version_output}`. {GO_INSTALL_HINT}")
    return go


def _capture_output(*command: str | Path) -> str:
    # Text mode would translate line endings.
    result = subprocess.run(command, capture_output=True, check=False)
    if result.returncode != 0:
        error_output = result.stderr.decode(errors="replace").strip()
        raise click.ClickException(
            f"{command[0]} exited with status {result.returncode}: {error_output}"
        )
    return result.stdout.decode()


def _generate_golden_texts() -> dict[Path, str]:
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        reports = pool.map(lambda case: run_go_reference(case.seed, case.path), CASES)
        texts = {case.golden: report for case, report in zip(CASES, reports, strict=True)}
    texts[DRAWS_GOLDEN] = _capture_output(BUILD_DIRECTORY / "draws")
    texts[EXAMPLE_OUTPUT] = f"{EXAMPLE_INTRODUCTION}\n```text\n{texts[EXAMPLE_CASE.golden]}```\n"
    return texts


@click.command()
def main() -> None:
    """Regenerate tests/golden/ and example-output.md from the Go reference."""
    if not is_reference_list(REFERENCE_LIST):
        raise click.ClickException(
            f"{REFERENCE_LIST} is missing or is not the reference list, so nothing was changed. "
            "Rename any custom list at that path, then run `make input.txt`."
        )
    build_go_programs()
    # Generate all texts before writing any, so that a failing Go program changes no file.
    texts = _generate_golden_texts()
    GOLDEN_DIRECTORY.mkdir(parents=True, exist_ok=True)
    for stale_path in set(GOLDEN_DIRECTORY.iterdir()) - texts.keys():
        stale_path.unlink()
    for path, text in texts.items():
        path.write_bytes(text.encode())
    click.echo(f"Wrote {len(CASES)} reports, {DRAWS_GOLDEN.name} and {EXAMPLE_OUTPUT.name}.")


if __name__ == "__main__":
    main()
