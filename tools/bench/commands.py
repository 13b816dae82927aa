"""Time and memory of every command and its Python call, on small and large inputs."""

import json
import random
import sys
import tempfile
from pathlib import Path

import numbagpt
from numbagpt.system.cache import CACHE_VARIABLE
from tools.bench.losses import OTHER_LISTS
from tools.bench.measure import NUMBAGPT_COMMAND, print_header, print_row, run_process, write_list
from tools.bench.peers import Peers

MODEL_FILE = "model.safetensors"
# `train` comes first, because the others load its model. LIST is a placeholder for the list's path.
PYTHON_CALLS = {
    "train LIST --preset quick --force": (
        f"train(read_words(LIST), preset='quick').save({MODEL_FILE!r}, force=True)"
    ),
    "run -input LIST": "report(input=LIST)",
    f"generate --model {MODEL_FILE} -n 1000": f"load({MODEL_FILE!r}).generate(1000)",
    f"score --model {MODEL_FILE} --file LIST": f"load({MODEL_FILE!r}).score(read_words(LIST))",
    f"explain --model {MODEL_FILE} --force": f"load({MODEL_FILE!r}).explain()",
}
# Further features, each on a small and a large input. `benchmark_features` writes the files.
_STYLE, _TEXT_MODEL = "load_style('towns/japan')", "load('text.safetensors')"
_NAME_PARTS = "[load_style('given/german'), load_style('family/german')]"
FEATURE_CALLS = {
    "styles": "list_styles()",
    "generate --style towns/japan": f"{_STYLE}.generate()",
    "generate --style towns/japan -n 100000": f"{_STYLE}.generate(100_000)",
    "generate --style towns/japan --suffix yama -n 300": f"{_STYLE}.generate(300, suffix='yama')",
    "generate --style towns/japan --likeliest": f"{_STYLE}.generate(likeliest=True)",
    **{
        f"generate --style given/german --style family/german --template {{1}}-{{2}} -n {count}": (
            f"compose('{{1}}-{{2}}', {_NAME_PARTS}, {count})"
        )
        for count in (20, 1_000_000)
    },
    **{f"train {count}.txt --force": f"train(read_words('{count}.txt'))" for count in (100, 3000)},
    "export model.safetensors --force": f"load({MODEL_FILE!r}).export('model.onnx', force=True)",
    "generate --model text.safetensors": f"{_TEXT_MODEL}.generate()",
    "generate --model text.safetensors --max-length 200000 --top-k 40": (
        f"{_TEXT_MODEL}.generate(max_length=200_000, top_k=40)"
    ),
    "score --model text.safetensors --file book.txt": f"{_TEXT_MODEL}.score(read_text('book.txt'))",
    "tokenize --model text.safetensors --file books.txt": (
        f"{_TEXT_MODEL}.encode(read_text('books.txt'))"
    ),
    "explain --model text.safetensors --force": f"{_TEXT_MODEL}.explain()",
}
# It prints the seconds of the second call, in total and in kernels on the main thread.
_TIMER_CODE = """
import json, sys, threading, time
from numbagpt import *
from numbagpt.engine import network, rng
LIST, code = sys.argv[1:]
exec(code)
call_kernel, kernel_durations = network.call_kernel, []
def time_kernel_call(*arguments):
    start_time, result = time.perf_counter(), call_kernel(*arguments)
    if threading.current_thread() is threading.main_thread():
        kernel_durations.append(time.perf_counter() - start_time)
    return result
network.call_kernel = rng.call_kernel = time_kernel_call  # each module imports it by name
start_time = time.perf_counter()
exec(code)
print(json.dumps([time.perf_counter() - start_time, sum(kernel_durations)]))
"""


def benchmark_commands(_: Peers) -> None:
    names, generator = numbagpt.read_words("names.txt"), random.Random(0)
    spliced = [
        generator.choice(names)[:4] + generator.choice(names)[3:] for _ in range(10 * len(names))
    ]
    paths = write_list("30-names.txt", generator.sample(names, 30)), Path("names.txt")
    extra_paths = write_list("320330-names.txt", spliced), *map(Path, OTHER_LISTS)
    columns = "Cold", "Warm", "Memory", "Python call", "In kernels", "Python memory"
    print_header("Every command", "List", "Command", *columns)
    for path in filter(Path.exists, paths + extra_paths):
        for arguments, code in PYTHON_CALLS.items():
            command = [*NUMBAGPT_COMMAND, *arguments.replace("LIST", str(path)).split()]
            with tempfile.TemporaryDirectory() as empty_cache:
                cold = run_process(command, {CACHE_VARIABLE: empty_cache})
            run_process(command)
            warm = sorted(run_process(command) for _ in range(3))[1]
            python_call = run_process([sys.executable, "-c", _TIMER_CODE, path, code])
            seconds, kernel_seconds = json.loads(python_call.output)
            print_row(
                f"`{path}`",
                arguments.split()[0],
                f"{cold.seconds:.1f} s",
                f"{warm.seconds:.2f} s",
                f"{warm.peak_megabytes:.0f} MB",
                f"{seconds * 1000:.0f} ms",
                f"{kernel_seconds / seconds:.0%}",
                f"{python_call.peak_megabytes:.0f} MB",
            )


def benchmark_features(_: Peers) -> None:
    names, text = numbagpt.read_words("names.txt"), numbagpt.default_text()
    for count in (100, 3000):
        write_list(f"{count}.txt", random.Random(0).sample(names, count))
    Path("book.txt").write_text(text)
    Path("books.txt").write_text(10 * text)
    numbagpt.train_text(text, steps=200).save("text.safetensors", force=True)
    print_header("Features", "Command", "Time", "Memory", "Python call", "In kernels")
    for arguments, code in FEATURE_CALLS.items():
        # This runs first, and so fills the kernel cache.
        python_call = run_process([sys.executable, "-c", _TIMER_CODE, "", code])
        seconds, kernel_seconds = json.loads(python_call.output)
        command = run_process([*NUMBAGPT_COMMAND, *arguments.split()])
        print_row(
            f"`{arguments}`",
            *(f"{command.seconds:.2f} s", f"{command.peak_megabytes:.0f} MB"),
            *(f"{seconds:.2f} s", f"{kernel_seconds / seconds:.0%}"),
        )
