"""Time makemore. This script runs in a Python environment that has PyTorch.

Arguments: the path of makemore.py, a word list, `step` (compiled), `eager` or `sample`, and the
thread count, width and batch size.
"""

import importlib
import runpy
import statistics
import sys
import time
from typing import Any

torch = importlib.import_module("torch")
WARMUP_STEP_COUNT, STEP_COUNT, SAMPLE_COUNT = 3, 100, 500
MAX_SECONDS = 2


def main(
    script: str, list_path: str, task: str, thread_count: str, width: str, batch_size: str
) -> None:
    makemore = runpy.run_path(script)
    torch.set_num_threads(int(thread_count))
    torch.manual_seed(3407)
    dataset, _ = makemore["create_datasets"](list_path)
    sizes = {"vocab_size": dataset.get_vocab_size(), "block_size": dataset.get_output_length()}
    model = makemore["Transformer"](makemore["ModelConfig"](**sizes, n_embd=int(width)))
    loader = makemore["InfiniteDataLoader"](dataset, batch_size=int(batch_size), num_workers=0)
    seconds = measure_step_seconds(torch.compile(model) if task == "step" else model, loader)
    if task != "sample":
        print(f"Average step: {seconds * 1e6:.1f} us")
        return
    start_time = time.perf_counter()
    prompts = torch.zeros(SAMPLE_COUNT, 1, dtype=torch.long)
    generated = makemore["generate"](model, prompts, sizes["block_size"] - 1, do_sample=True)
    rows = [[*tokens[1:], 0] for tokens in generated.tolist()]
    samples = [dataset.decode(tokens[: tokens.index(0)]) for tokens in rows]
    token_count = sum(map(len, samples)) + SAMPLE_COUNT
    print(f"{token_count / (time.perf_counter() - start_time):.0f} tok/sec")


def measure_step_seconds(model: Any, loader: Any) -> float:
    """Return the median seconds per step. Data loading is excluded, in makemore's favour."""
    optimizer = torch.optim.AdamW(model.parameters(), 5e-4, (0.9, 0.99), weight_decay=0.01)
    durations = []
    for _ in range(WARMUP_STEP_COUNT + STEP_COUNT):
        batch, start_time = loader.next(), time.perf_counter()
        optimizer.zero_grad()
        model(*batch)[1].backward()
        optimizer.step()
        durations.append(time.perf_counter() - start_time)
        if sum(durations[WARMUP_STEP_COUNT:]) > MAX_SECONDS:
            break
    return statistics.median(durations[WARMUP_STEP_COUNT:])


if __name__ == "__main__":
    main(*sys.argv[1:])
