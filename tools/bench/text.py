"""Running text: each preset's loss and time beside nanoGPT, and the speed of steps and streams."""

import math
import time
from functools import partial
from pathlib import Path

import numpy as np

import numbagpt
from numbagpt.engine.rng import Generator
from numbagpt.engine.streaming import stream_tokens
from tools.bench.llama2 import CHECKPOINT_PATH, write_checkpoint
from tools.bench.measure import (
    NUMBAGPT_COMMAND,
    measure_interleaved,
    print_header,
    print_row,
    run_process,
)
from tools.bench.nanogpt import NanoGpt
from tools.bench.peers import TOKEN_RATE_PATTERN, Peers, make_peer_measurement

_PIECE_LENGTH = 256  # characters, the window of nanoGPT's best published result
_NANOGPT_SHAPE = {"width": 128, "layers": 4, "heads": 4, "batch": 12, "context": 64}
_STREAM_SHAPES = (
    {"width": 64, "layers": 2, "vocab_size": 400},
    {"width": 128, "layers": 4, "vocab_size": 257},
)
_STREAM_TOKEN_COUNT = 10_000


def _create_nanogpt(peers: Peers) -> NanoGpt | None:
    if not (peers.nanogpt and peers.torch_python):
        return None
    return NanoGpt(peers.nanogpt, peers.torch_python, numbagpt.default_text())


def benchmark_text_presets(peers: Peers) -> None:
    text, nanogpt = numbagpt.default_text(), _create_nanogpt(peers)
    split_index = len(text) * 9 // 10
    Path("training.txt").write_text(text[:split_index])
    pieces = [
        text[start:][:_PIECE_LENGTH] for start in range(split_index, len(text), _PIECE_LENGTH)
    ]
    command = *NUMBAGPT_COMMAND, "train", "--text", "training.txt", "--force"
    run_process([*command, "--steps", 1])  # fills the kernel cache

    print_header("Tiny Shakespeare", "Program", "Time", "Loss", "nanoGPT's time / ours")
    peer_seconds = math.nan
    if nanogpt:
        result = nanogpt.train()
        peer_seconds = result.seconds
        print_row(
            "nanoGPT's CPU recipe", f"{peer_seconds:.1f} s", result.parse_number("val loss #"), ""
        )
    for preset in ("quick", "standard", "best"):
        seconds = run_process([*command, "--preset", preset]).seconds
        loss = numbagpt.load("model.safetensors").loss(pieces)
        print_row(
            f"`--preset {preset}`",
            f"{seconds:.1f} s",
            f"{loss:.4f}",
            f"{peer_seconds / seconds:.2f}",
        )


def benchmark_text_speed(peers: Peers) -> None:
    text, nanogpt = numbagpt.default_text(), _create_nanogpt(peers)
    print_header(
        "A step at nanoGPT's CPU shape, two threads",
        "Optimizer",
        "numbagpt",
        "Eager",
        "Compiled",
        "Ratio",
    )
    adam, muon, eager, compiled = measure_interleaved(
        3,
        partial(_measure_step, text, "adam"),
        partial(_measure_step, text, "muon"),
        *(
            partial(nanogpt.measure_step, is_compiled) if nanogpt else None
            for is_compiled in (False, True)
        ),
    )
    for name, ours in ("AdamW, as nanoGPT", adam), ("Muon", muon):
        times = (f"{milliseconds:.1f} ms" for milliseconds in (ours, eager, compiled))
        print_row(name, *times, f"{min(eager, compiled) / ours:.2f}")

    print_header(
        "Streaming one text, in tokens per second", "Parameters", "numbagpt", "llama2.c", "Ratio"
    )
    for shape in _STREAM_SHAPES:
        model = numbagpt.train_text(text, **shape, heads=4, context=64, batch=16, steps=200)  # type: ignore[arg-type]
        peer_parameter_count = write_checkpoint(model.language_model.config)
        ours, theirs = measure_interleaved(
            7,
            partial(_measure_stream, model),
            make_peer_measurement(
                (peers.llama2, CHECKPOINT_PATH, _STREAM_TOKEN_COUNT), TOKEN_RATE_PATTERN
            ),
        )
        label = f"{model.parameters:,}; llama2.c {peer_parameter_count:,}"
        print_row(label, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}")


def _measure_step(text: str, optimizer: str) -> float:
    """Return the mean step time in milliseconds, between the first and the last callback."""
    points: list[tuple[int, float]] = []
    numbagpt.train_text(
        text,
        **_NANOGPT_SHAPE | {"optimizer": optimizer, "vocab_size": 257, "steps": 80},  # type: ignore[arg-type]
        threads=2,
        validation=0,
        progress=lambda progress: points.append((progress.step, time.perf_counter())),
    )
    step_count, seconds = np.subtract(points[-1], points[0])
    return float(1000 * seconds / step_count)


def _measure_stream(model: numbagpt.TextModel) -> float:
    """Return the tokens per second, with the decoder's set-up."""
    start_time, token_count = time.perf_counter(), 0
    mask = np.ones(model.vocab_size, bool)
    chunks = stream_tokens(
        model.language_model.network, np.empty(0, np.int32), mask, Generator(1), 0.8
    )
    while token_count < _STREAM_TOKEN_COUNT:
        token_count += len(next(chunks))
    return token_count / (time.perf_counter() - start_time)
