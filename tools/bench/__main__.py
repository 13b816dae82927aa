"""The benchmark's command line: `python -m tools.bench --help`."""

import contextlib
import os
import platform
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from numbagpt.data.wordlists.default_list import is_reference_list, locate_list
from numbagpt.kernels.compiler import target
from numbagpt.system.thread_pool import get_available_cores
from tools.bench.commands import benchmark_commands, benchmark_features
from tools.bench.constraints import benchmark_constraints
from tools.bench.cores import benchmark_cores
from tools.bench.lab import benchmark_lab
from tools.bench.losses import OTHER_LISTS, TEST_ROWS_FILE, benchmark_losses
from tools.bench.peers import Peers
from tools.bench.shapes import benchmark_shapes
from tools.bench.short_lists import SHORT_LIST_DIRECTORY, benchmark_short_lists
from tools.bench.speed import (
    benchmark_compilation,
    benchmark_sampling,
    benchmark_startup,
    benchmark_steps,
)
from tools.bench.text import benchmark_text_presets, benchmark_text_speed

SECTIONS: dict[str, Callable[[Peers], None]] = {
    "steps": benchmark_steps,
    "sampling": benchmark_sampling,
    "shapes": benchmark_shapes,
    "start": benchmark_startup,
    "compilation": benchmark_compilation,
    "losses": benchmark_losses,
    "text": benchmark_text_presets,
    "text_speed": benchmark_text_speed,
    "cores": benchmark_cores,
    "short_lists": benchmark_short_lists,
    "generating": benchmark_constraints,
    "lab": benchmark_lab,
    "commands": benchmark_commands,
    "features": benchmark_features,
}
_EXISTING_PATH = click.Path(exists=True, path_type=Path)


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option(
    "--data", type=_EXISTING_PATH, help="Directory with names.txt and the other public lists."
)
@click.option("--eemicrogpt-1000", type=_EXISTING_PATH, help="eemicrogpt binary for 1000 steps.")
@click.option(
    "--eemicrogpt-100000", type=_EXISTING_PATH, help="eemicrogpt binary for 100,000 steps."
)
@click.option("--talos", type=_EXISTING_PATH, help="Binary of talos-vs-macbook's C sampler.")
@click.option("--vixhal", type=_EXISTING_PATH, help="microgpt-c binary for width 64 and 4 layers.")
@click.option("--makemore", type=_EXISTING_PATH, help="Path of makemore.py.")
@click.option("--nanogpt", type=_EXISTING_PATH, help="Checkout of nanoGPT.")
@click.option("--llama2", type=_EXISTING_PATH, help="Binary of llama2.c that samples in a loop.")
@click.option(
    "--torch-python", type=_EXISTING_PATH, help="Python interpreter with PyTorch and requests."
)
@click.option(
    "--release", type=_EXISTING_PATH, help="Checkout of the last release, to compare with."
)
def main(sections: tuple[str, ...], data: Path | None, **paths: Any) -> None:
    """Run the given sections, or all, and print the results as Markdown tables."""
    peers = Peers(**{name: path and path.absolute() for name, path in paths.items()})
    names_path = data / "names.txt" if data else locate_list()
    if not is_reference_list(names_path):
        click.echo(f"{names_path} is not the reference list, so the results will differ.", err=True)
    os.environ["PYTHONPATH"] = str(Path(__file__).parents[2])
    click.echo(
        f"{target.get_cpu()[0]}, {8 * target.get_vector_bytes()}-bit vectors, "
        f"{get_available_cores()} cores, Python {platform.python_version()}"
    )
    with tempfile.TemporaryDirectory() as directory:
        for file_name in ("names.txt", "input.txt"):  # peers expect different names
            shutil.copyfile(names_path, Path(directory, file_name))
        for extra_file in (*OTHER_LISTS, TEST_ROWS_FILE):
            if data and (data / extra_file).exists():
                shutil.copyfile(data / extra_file, Path(directory, extra_file))
        if data and (data / SHORT_LIST_DIRECTORY).exists():
            shutil.copytree(
                data / SHORT_LIST_DIRECTORY,
                Path(directory, SHORT_LIST_DIRECTORY),
                copy_function=shutil.copyfile,
            )
            Path(directory, SHORT_LIST_DIRECTORY).chmod(0o700)
        with contextlib.chdir(directory):
            for name in sections or SECTIONS:
                SECTIONS[name](peers)


if __name__ == "__main__":
    main()
