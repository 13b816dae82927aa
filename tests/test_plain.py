"""The NumPy model against finite differences, and against the Go program's report."""

import re
import shutil
import sys

import numpy as np
import pytest

import numbagpt
from numbagpt import plain
from numbagpt.reference.run import create_reference_run
from numpy_reference import compute_loss
from support import get_float64_weights, make_random_model, start_process, wait_for_process
from tools.golden import EXAMPLE_CASE


@pytest.mark.parametrize(("width", "layer_count", "head_count"), [(4, 1, 1), (6, 2, 3)])
def test_gradients_match_finite_differences(width, layer_count, head_count):
    model = make_random_model("abc", width=width, layers=layer_count, heads=head_count, context=5)
    w, sequence, step_size = get_float64_weights(model), plain.encode("abc", "abaccb"), 1e-6
    loss, gradients = plain.compute_loss_and_gradient(w, head_count, sequence)
    assert loss == compute_loss(w, head_count, [sequence])
    for name, matrix in w.items():
        for index in np.ndindex(matrix.shape):
            delta = np.zeros_like(matrix)
            delta[index] = step_size
            loss_plus = compute_loss(w | {name: matrix + delta}, head_count, [sequence])
            loss_minus = compute_loss(w | {name: matrix - delta}, head_count, [sequence])
            expected = (loss_plus - loss_minus) / (2 * step_size)
            assert gradients[name][index] == pytest.approx(expected, abs=1e-8), name


def test_training_reproduces_the_losses_of_the_report(reference_list):
    model, trainer = create_reference_run(numbagpt.read_words(reference_list), seed=1)
    tokens, starts, lengths, _ = trainer.dataset.get_spans(0, 1000)
    sequences = [
        [model.config.bos_token_id, *tokens[start : start + length].tolist()]
        for start, length in zip(starts, lengths, strict=True)
    ]
    losses = plain.train(get_float64_weights(model), model.config.head_count, sequences)
    expected = re.findall(r"Verlust (\S+)", EXAMPLE_CASE.golden.read_text("utf-8"))
    assert [f"{loss:.4f}" for loss in losses] == expected


def test_standalone_copy_runs_and_reduces_the_loss(names_file):
    script = shutil.copy(plain.__file__, ".")
    result = wait_for_process(start_process([sys.executable, script, names_file]))
    first_loss, *_, last_loss = map(float, re.findall(rb"\d\.\d*", result.stdout))
    assert last_loss < first_loss - 0.3
