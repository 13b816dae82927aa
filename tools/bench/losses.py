"""Held-out loss of each preset, and the wall time of the whole command."""

import json
import random
from pathlib import Path

import numbagpt
from tools.bench.measure import NUMBAGPT_COMMAND, print_header, print_row, run_process, write_list
from tools.bench.peers import Peers

MAKEMORE_LOSS = 1.97
TEST_ROWS_FILE = Path("makemore-test-rows.txt")
OTHER_LISTS = "berlin-mitte-2023.csv", "french-words.txt", "japanese-names.txt"


def benchmark_losses(peers: Peers) -> None:
    names = numbagpt.read_words("names.txt")
    if TEST_ROWS_FILE.exists():
        _benchmark_makemore_split(names, peers)
    # From scratch, because the pretraining corpus contains many of these lists' words.
    print_header(
        "`standard` from scratch, on other lists",
        "List",
        "Time",
        "Peak memory",
        "Validation loss",
        "Bigram",
    )
    subset_path = write_list("300-names.txt", random.Random(0).sample(names, 300))
    for path in filter(Path.exists, (subset_path, *map(Path, OTHER_LISTS))):
        result = run_process(
            [*NUMBAGPT_COMMAND, "train", path, "--start", "scratch", "--force", "--json"]
        )
        summary = json.loads(result.output)
        losses = (f"{summary[key]:.3f}" for key in ("validation_loss", "bigram_loss"))
        print_row(
            f"`{path}`", f"{result.seconds:.1f} s", f"{result.peak_megabytes:.0f} MB", *losses
        )


def _benchmark_makemore_split(names: list[str], peers: Peers) -> None:
    test_rows = set(map(int, TEST_ROWS_FILE.read_text().split()))
    training_path = write_list(
        "split.txt", [name for i, name in enumerate(names) if i not in test_rows]
    )
    print_header("Loss on makemore's 1000 test rows", "Program", "Time", "Loss", "Speedup")
    makemore_seconds = peers.time_makemore_to_loss(MAKEMORE_LOSS)
    print_row(
        f"makemore, until it reaches {MAKEMORE_LOSS}",
        f"{makemore_seconds:.0f} s",
        MAKEMORE_LOSS,
        "",
    )
    run_process([*NUMBAGPT_COMMAND, "train", "--steps", 1, "--force"])  # fills the kernel cache
    for preset in ("quick", "standard", "best"):
        seconds = run_process(
            [*NUMBAGPT_COMMAND, "train", training_path, "--preset", preset, "--force"]
        ).seconds
        loss = numbagpt.load("model.safetensors").loss(names[i] for i in test_rows)
        print_row(
            f"`--preset {preset}`",
            f"{seconds:.1f} s",
            f"{loss:.4f}",
            f"{makemore_seconds / seconds:.1f}",
        )
