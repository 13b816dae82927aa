"""Word lists, small models and subprocess helpers that several test modules share."""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from numbagpt.data.wordlists.default_list import BUNDLED_LIST
from numbagpt.settings import Settings
from numbagpt.text_language_model import TextLanguageModel
from numbagpt.tokenizers.bpe import BpeTokenizer
from numbagpt.tokenizers.char import CharTokenizer
from numbagpt.word_language_model import WordLanguageModel
from tools.golden import BUILD_DIRECTORY, ROOT

KERNEL_CACHE = BUILD_DIRECTORY / "test-kernels"
DATA = ROOT / "tests" / "data"
COMMAND = [sys.executable, "-m", "numbagpt"]
TIMEOUT_SECONDS = 300  # a subprocess may have to compile the kernels on a busy machine

NAMES = list(dict.fromkeys(BUNDLED_LIST.read_text().split()))[:400]
# Every option that a preset would choose, so that tuning the presets breaks no test.
SMALL = {
    "width": 16,
    "layers": 1,
    "heads": 2,
    "batch": 8,
    "steps": 40,
    "learning_rate": 0.01,
    "dropout": 0.0,
    "weight_decay": 0.0,
    "precision": "float32",
}


SMALL_TEXT_OPTIONS = SMALL | {"vocab_size": 300, "context": 16, "batch": 16, "learning_rate": 0.04}


def make_text(sentence_count, seed=0):
    """Return sentences from a small grammar, with characters of one to four bytes."""
    choose = random.Random(seed).choice
    subjects = "The miller", "A grey heron", "Björn", "Old Ирина", "The 猫", "My neighbour 🙂"
    verbs = "paints", "follows", "remembers", "counts", "repairs", "sells"
    objects = "the bridge", "seven lanterns", "a wooden boat", "the harbour", "12 apples"
    endings = ". ", ".\n", " at dawn. ", ", slowly.\n\n"
    parts = (subjects, verbs, objects)
    sentences = (" ".join(map(choose, parts)) + choose(endings) for _ in range(sentence_count))
    return "".join(sentences).rstrip() + "\n"


TEXT = make_text(600)


def get_small_flags(**changes):
    return [f"--{name.replace('_', '-')}={value}" for name, value in (SMALL | changes).items()]


def write_list(name, words, encoding="utf-8"):
    path = Path(name)
    path.write_bytes("".join(f"{word}\n" for word in words).encode(encoding))
    return path


def read_directory(directory="."):
    return {path.name: path.read_bytes() for path in Path(directory).iterdir() if path.is_file()}


def make_settings(**changes):
    defaults = {"preset": "standard", "context": 8, "warmup_steps": 0, "seed": 1}
    return Settings(**SMALL | defaults | changes)


def randomize_weights(language_model, seed=0):
    """Return the model, with weights large enough that no softmax is close to uniform."""
    generator = np.random.default_rng(seed)
    for matrix in language_model.network.get_state_dict().values():
        matrix[:] = generator.normal(0, 0.7 / np.sqrt(matrix.shape[1]), matrix.shape)
    return language_model


def make_random_model(characters, seed=0, **changes):
    language_model = WordLanguageModel(CharTokenizer(characters), make_settings(**changes))
    return randomize_weights(language_model, seed)


def make_random_text_model(seed=0, **changes):
    settings = make_settings(**{"position_encoding": "alibi", "token_shift": True} | changes)
    return randomize_weights(TextLanguageModel(BpeTokenizer(), settings), seed)


def get_float64_weights(language_model):
    state_dict = language_model.network.get_state_dict()
    return {name: matrix.astype(float) for name, matrix in state_dict.items()}


def start_process(command, env=None, **options):
    """Start a subprocess with pipes for its output. `env` extends this process's environment."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    environment = {name: str(value) for name, value in (os.environ | (env or {})).items()}
    return subprocess.Popen(list(map(str, command)), env=environment, **pipes | options)


def wait_for_process(process):
    """Return the result, with stdout as bytes and stderr as text. Fail on a traceback."""
    with process:
        try:
            stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
        finally:
            process.kill()
    stderr = (stderr or b"").decode(errors="replace")
    assert "Traceback" not in stderr and "Exception ignored" not in stderr, stderr
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def run_command(*arguments, **options):
    return wait_for_process(start_process([*COMMAND, *arguments], **options))


def run_python(code, *arguments, **options):
    return wait_for_process(start_process([sys.executable, "-c", code, *arguments], **options))


def copy_patched_package(directory, module, appended_code):
    """Copy the package, append code to one module, and return the environment that imports it."""
    copy = shutil.copytree(ROOT / "numbagpt", directory / "numbagpt")
    with (copy / module).open("a") as source:
        source.write(f"\n{appended_code}\n")
    return {"PYTHONPATH": directory}
