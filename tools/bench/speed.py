"""Training steps, sampling and start-up, each compared with a peer."""

import sys
import tempfile
import time
from functools import partial

import numbagpt
from numbagpt.data.wordlists.wordlist import WordList
from numbagpt.engine.trainer import Trainer
from numbagpt.recipes.initialization import initialize_from_scratch
from numbagpt.recipes.word_presets import REFERENCE
from numbagpt.settings import Settings
from numbagpt.system.cache import CACHE_VARIABLE
from numbagpt.tokenizers.char import CharTokenizer
from tools.bench.measure import (
    NUMBAGPT_COMMAND,
    measure_interleaved,
    print_header,
    print_row,
    run_process,
    time_process,
)
from tools.bench.peers import STEP_TIME_PATTERN, TOKEN_RATE_PATTERN, Peers, make_peer_measurement

REFERENCE_FLOAT32 = REFERENCE._replace(precision="float32")
MAKEMORE_SHAPE = REFERENCE_FLOAT32._replace(
    width=64, layers=4, batch=32, steps=300, learning_rate=0.003
)


def _create_trainer(
    words: list[str], tokenizer: CharTokenizer, settings: Settings, thread_count: int = 1
) -> Trainer:
    model, dataset = initialize_from_scratch(WordList(words), tokenizer, settings)
    return model.create_trainer(dataset, thread_count)


def measure_step_microseconds(settings: Settings = MAKEMORE_SHAPE, thread_count: int = 1) -> float:
    """Return the mean time per step. As for the peers, it excludes loading and initialization."""
    words = numbagpt.read_words("names.txt")
    tokenizer = CharTokenizer.from_texts(words)
    _create_trainer(words[:1], tokenizer, settings).run_steps(1)  # loads the kernels
    trainer = _create_trainer(words, tokenizer, settings, thread_count)
    start_time = time.perf_counter()
    trainer.run_steps(settings.steps)
    return (time.perf_counter() - start_time) / settings.steps * 1e6


def benchmark_steps(peers: Peers) -> None:
    print_header("Training steps", "Step", "numbagpt", "Peer", "Peer time", "Speedup")
    for settings, binary, round_count in (
        (REFERENCE, peers.eemicrogpt_1000, 21),
        (REFERENCE_FLOAT32, peers.eemicrogpt_1000, 21),
        (REFERENCE_FLOAT32._replace(steps=100_000), peers.eemicrogpt_100000, 5),
    ):
        *own_times, peer_time = measure_interleaved(
            round_count,
            partial(measure_step_microseconds, settings),
            partial(_measure_haswell_step, settings),
            make_peer_measurement([binary], STEP_TIME_PATTERN),
        )
        for step_time, cpu in zip(own_times, ("", ", for `haswell`"), strict=True):
            label = f"Reference shape, {settings.precision}, {settings.steps:,} steps{cpu}"
            print_row(
                label,
                f"{step_time:.2f} µs",
                "eemicrogpt",
                f"{peer_time:.2f} µs",
                f"{peer_time / step_time:.2f}",
            )

    one_thread, two_threads, *makemore, haswell = measure_interleaved(
        3,
        *(partial(measure_step_microseconds, thread_count=count) for count in (1, 2)),
        *(peers.make_makemore_measurement("step", count) for count in (1, 2)),
        _measure_haswell_step,
    )
    for variant, own_time, peer_name, peer_time in (
        ("one thread", one_thread, "makemore, compiled", makemore[0]),
        ("two threads", two_threads, "makemore, compiled", makemore[1]),
        ("two threads", two_threads, "numbagpt, one thread", one_thread),
        ("for `haswell`", haswell, "numbagpt for this CPU", one_thread),
    ):
        times = f"{own_time / 1000:.2f} ms", peer_name, f"{peer_time / 1000:.2f} ms"
        print_row(f"Width 64, 4 layers, batch 32, {variant}", *times, f"{peer_time / own_time:.2f}")


def _measure_haswell_step(settings: Settings = MAKEMORE_SHAPE) -> float:
    """Return the microseconds per step with kernels that are limited to AVX2."""
    code = (
        f"from {__name__} import Settings, measure_step_microseconds; "
        f"print(measure_step_microseconds({settings}))"
    )
    return run_process([sys.executable, "-c", code], {"NUMBA_CPU_NAME": "haswell"}).parse_number(
        "#"
    )


def measure_tokens_per_second(model: numbagpt.Model, count: int, thread_count: int) -> float:
    """Return the sampling rate for `count` names. The end of a name counts as one token."""
    start_time = time.perf_counter()
    names = model.generate(
        count, seed=1, allow_known=True, allow_repeats=True, threads=thread_count
    )
    seconds = time.perf_counter() - start_time
    return (sum(map(len, names)) + count) / seconds


def benchmark_sampling(peers: Peers) -> None:
    print_header(
        "Sampling, in tokens per second", "Model", "numbagpt", "Peer", "Peer rate", "Speedup"
    )
    train = partial(numbagpt.train, numbagpt.read_words("names.txt"), precision="float32")
    small = partial(measure_tokens_per_second, train(preset="reference"), 500_000)
    large = partial(
        measure_tokens_per_second, train(width=64, layers=4, heads=4, steps=300), 20_000
    )
    for label, measure, name, peer in (
        (
            "Reference shape",
            small,
            "talos",
            make_peer_measurement([peers.talos], TOKEN_RATE_PATTERN),
        ),
        (
            "Width 64, 4 layers",
            large,
            "vixhal",
            make_peer_measurement([peers.vixhal], TOKEN_RATE_PATTERN),
        ),
        ("Width 64, 4 layers", large, "makemore", peers.make_makemore_measurement("sample", 1)),
        ("Reference shape, two threads", small, "numbagpt, one thread", partial(small, 1)),
        ("Width 64, 4 layers, two threads", large, "numbagpt, one thread", partial(large, 1)),
    ):
        rate, peer_rate = measure_interleaved(
            3, partial(measure, 2 if "threads" in label else 1), peer
        )
        print_row(label, f"{rate:,.0f}", name, f"{peer_rate:,.0f}", f"{rate / peer_rate:.2f}")


def benchmark_startup(_: Peers) -> None:
    print_header("Start-up", "Command", "Time", "Peak memory", "Relative to the import baseline")
    run_process([*NUMBAGPT_COMMAND, "train", "--force"])
    commands = {
        'python -c "import numpy, click"': [sys.executable, "-c", "import numpy, click"],
        "numbagpt --help": [*NUMBAGPT_COMMAND, "--help"],
        "numbagpt run": [*NUMBAGPT_COMMAND, "run"],
        "numbagpt generate --model FILE": [
            *NUMBAGPT_COMMAND,
            "generate",
            "--model",
            "model.safetensors",
        ],
        "numbagpt explain": [*NUMBAGPT_COMMAND, "explain", "--force"],
    }
    for command in commands.values():
        run_process(command)  # fills the kernel cache
    times = measure_interleaved(
        21, *(partial(time_process, command) for command in commands.values())
    )
    for (label, command), seconds in zip(commands.items(), times, strict=True):
        memory = f"{run_process(command).peak_megabytes:.0f} MB"
        print_row(f"`{label}`", f"{seconds * 1000:.0f} ms", memory, f"{seconds / times[0]:.2f}")


def benchmark_compilation(peers: Peers) -> None:
    print_header("Extra time with an empty kernel cache", "Command", "Time", "Relative")
    text_arguments = "train", "--text", "--steps", "1", "--force"
    *extra_times, release_time = measure_interleaved(
        3,
        partial(_measure_compilation, {}, "run"),
        partial(_measure_compilation, {}, *text_arguments),
        partial(_measure_compilation, {"PYTHONPATH": str(peers.release)}, "run")
        if peers.release
        else None,
    )
    labels = "`run`", "`train --text`", "The last release's `run`"
    for label, seconds in zip(labels, [*extra_times, release_time], strict=True):
        print_row(label, f"{seconds:.1f} s", f"{seconds / release_time:.2f}")


def _measure_compilation(environment: dict[str, str], *arguments: str) -> float:
    with tempfile.TemporaryDirectory() as cache:
        command, environment = (
            [*NUMBAGPT_COMMAND, *arguments],
            environment | {CACHE_VARIABLE: cache},
        )
        return run_process(command, environment).seconds - run_process(command, environment).seconds
