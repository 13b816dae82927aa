"""Quality and speed of fine-tuning on short lists. No hyperparameter is tuned on these lists."""

import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

import numbagpt
from tools.bench.measure import (
    NUMBAGPT_COMMAND,
    measure_interleaved,
    print_header,
    print_row,
    run_process,
    time_process,
    write_list,
)
from tools.bench.peers import Peers
from tools.bench.speed import measure_tokens_per_second
from tools.pretrain.corpus import load_common_words

SHORT_LIST_DIRECTORY = Path("short-lists")
TRAINING_SIZES = 30, 120
NAMES_PER_LIST = 200
BLEND_PAIRS = ("japanese", "german"), ("elven", "nahuatl"), ("italian", "orc"), ("finnic", "arabic")
TRAINING_OPTIONS: dict[str, dict[str, Any]] = {
    "`--start scratch`": {"start": "scratch"},
    "`--preset quick`": {"preset": "quick", "validation": 0},  # same weights, no validation
    "`--preset standard`, the default": {},
    "`--preset best`": {"preset": "best"},
}


def benchmark_short_lists(_: Peers) -> None:
    if SHORT_LIST_DIRECTORY.exists():
        _benchmark_quality()
        _benchmark_blends()
        _benchmark_latency()
        _benchmark_finetuning()


def _load_splits(size: int) -> Iterator[tuple[list[str], list[str]]]:
    """Yield each list's first `size` words, and the test words that their model can encode."""
    for path in sorted(SHORT_LIST_DIRECTORY.glob("*.txt")):
        words = numbagpt.read_words(path, lines=True)
        training_words = words[:size]
        characters, max_length = set("".join(training_words)), max(map(len, training_words))
        candidates = words[max(TRAINING_SIZES) :]
        yield (
            training_words,
            [word for word in candidates if set(word) <= characters and len(word) <= max_length],
        )


def _is_miscased(name: str, training_words: list[str]) -> bool:
    """Return whether a part of `name` has a case pattern that no part of `training_words` has."""

    def get_case_patterns(word: str) -> set[tuple[bool, bool, bool]]:
        parts = enumerate(word.replace("-", " ").split(" "))
        return {(i == 0, part[:1].isupper(), part[1:] == part[1:].lower()) for i, part in parts}

    return not get_case_patterns(name) <= set().union(*map(get_case_patterns, training_words))


def _benchmark_quality() -> None:
    columns = "Loss", "Beats the 4-gram on", "Miscased", "Common English words"
    print_header("Short lists", "Words", "Model", *columns)
    for size in TRAINING_SIZES:
        splits = list(_load_splits(size))
        ngram_losses = [
            numbagpt.NGram(map(str.lower, training_words)).loss(map(str.lower, test_words))
            for training_words, test_words in splits
        ]
        print_row(size, "4-gram, lower-cased", f"{mean(ngram_losses):.3f}", "", "", "")
        for label, options in TRAINING_OPTIONS.items():
            losses, miscased_flags, common_flags = [], [], []
            for training_words, test_words in splits:
                model = numbagpt.train(training_words, **options)
                losses.append(model.loss(test_words))
                for name in model.generate(NAMES_PER_LIST, seed=1):
                    miscased_flags.append(_is_miscased(name, training_words))
                    common_flags.append(name.lower() in load_common_words())
            wins = f"{np.less(losses, ngram_losses).sum()} of {len(splits)}"
            fractions = f"{mean(miscased_flags):.2%}", f"{mean(common_flags):.2%}"
            print_row(size, label, f"{mean(losses):.3f}", wins, *fractions)


def compute_hybrid_fraction(a: numbagpt.Model, b: numbagpt.Model, blend: numbagpt.Model) -> float:
    """Return the fraction of `blend`'s names whose log-likelihood ratio is in [0.25, 0.75].

    The ratio is per token, and scaled so that its median is 1 for `a`'s names and 0 for `b`'s.
    """

    def sample_log_ratios(model: numbagpt.Model) -> Any:
        names = model.generate(1000, seed=1)
        with np.errstate(invalid="ignore"):
            values = (a.score(names) - b.score(names)) / [len(name) + 1 for name in names]
        return values[np.isfinite(values)]  # only names that both models can encode

    median_a, median_b = np.median(sample_log_ratios(a)), np.median(sample_log_ratios(b))
    normalized = (sample_log_ratios(blend) - median_b) / (median_a - median_b)
    return float(np.mean(np.abs(normalized - 0.5) <= 0.25))


def _benchmark_blends() -> None:
    print_header("Blends of two whole lists", "Lists", "Hybrids")
    fractions = []
    for pair in BLEND_PAIRS:
        a, b = (
            numbagpt.train(numbagpt.read_words(SHORT_LIST_DIRECTORY / f"{name}.txt"))
            for name in pair
        )
        fractions.append(compute_hybrid_fraction(a, b, numbagpt.blend([a, b])))
        print_row(" and ".join(pair), f"{fractions[-1]:.0%}")
    print_row("Mean", f"{mean(fractions):.0%}")


def _benchmark_latency() -> None:
    print_header(
        "Latency on a short list", "Command", "Time minus the import baseline", "Peak memory"
    )
    path = write_list(
        "100-words.txt", numbagpt.read_words(SHORT_LIST_DIRECTORY / "nordic.txt")[:100]
    )
    baseline = [sys.executable, "-c", "import numpy, click"]
    for arguments in (["generate", "--input", path], ["train", path, "--force"]):
        command = [*NUMBAGPT_COMMAND, *arguments]
        memory = max(run_process(command).peak_megabytes for _ in range(2))
        seconds, baseline_seconds = measure_interleaved(
            9, partial(time_process, command), partial(time_process, baseline)
        )
        print_row(
            f"`{arguments[0]}`, 100 words",
            f"{seconds - baseline_seconds:.2f} s",
            f"{memory:.0f} MB",
        )


def _benchmark_finetuning() -> None:
    print_header("Fine-tuning on 100 words, in Python and on one thread", "Workload", "Speed")
    words = numbagpt.read_words("100-words.txt")
    finetune = partial(numbagpt.train, words, validation=0, threads=1)
    model = finetune()

    def measure_seconds() -> float:
        start_time = time.perf_counter()
        finetune()
        return time.perf_counter() - start_time

    seconds, rate = measure_interleaved(
        5, measure_seconds, partial(measure_tokens_per_second, model, 20_000, 1)
    )
    print_row(f"Fine-tuning for {model.settings.steps} steps", f"{seconds:.2f} s")
    print_row("Sampling 20,000 names", f"{rate:,.0f} tokens per second")
