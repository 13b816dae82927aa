"""The API for experiments: gradients, replaced weights, ablations, optimizers and callbacks."""

import json
import pickle
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import numbagpt
import numpy_reference
from numbagpt.engine.trainer import MAX_TRAINING_BYTES, estimate_training_bytes, limit_thread_count
from numbagpt.language_model import build_model_config, build_training_config
from support import NAMES, SMALL, get_float64_weights, get_small_flags, make_settings, write_list


def train_model(words=NAMES, **overrides):
    return numbagpt.train(words, **SMALL | overrides)


def test_zero_steps_return_the_initial_weights():
    untrained, frozen = train_model(steps=0), train_model(steps=3, learning_rate=0)
    for name, matrix in frozen.weights.items():
        assert np.array_equal(untrained.weights[name], matrix)
    untrained.save("model")
    [(step, loss)] = numbagpt.load("model").history.training_curve
    assert step == 0 and loss == pytest.approx(untrained.loss(NAMES), abs=1e-4)


@pytest.mark.parametrize("word_count", [1, 40, 1100])
def test_gradients_match_the_numpy_reference(word_count):
    model, words = train_model(precision="float64", dropout=0.3, width=4), (NAMES * 3)[:word_count]
    sequences = [numpy_reference.encode(model.alphabet, word) for word in words]
    weights = get_float64_weights(model.language_model)
    expected = numpy_reference.compute_gradients(weights, SMALL["heads"], sequences)
    for name, gradient in model.gradients(words).items():
        assert_allclose(gradient, expected[name], atol=1e-12)
    with pytest.raises(numbagpt.InputError, match="é"):
        model.gradients(["é"])


def test_sgd_matches_a_manual_gradient_descent_loop():
    words, options = NAMES[:32], {"batch": 32, "validation": 0, "precision": "float64"}
    expected = train_model(words, steps=0, **options)
    for step in range(5):
        learning_rate, gradients = 0.5 * (1 - step / 5), expected.gradients(words)
        expected = expected.with_weights(
            {name: w - learning_rate * gradients[name] for name, w in expected.weights.items()}
        )
    actual = train_model(words, steps=5, learning_rate=0.5, optimizer="sgd", **options)
    for name, matrix in actual.weights.items():
        assert_allclose(matrix, expected.weights[name], atol=1e-12)


def test_with_weights_does_not_modify_the_original(names_model):
    original_loss = names_model.loss(NAMES)
    uniform = names_model.with_weights({"head": np.zeros_like(names_model.weights["head"])})
    assert uniform.loss(NAMES) == pytest.approx(names_model.history.uniform_loss, abs=1e-4)
    assert names_model.loss(NAMES) == original_loss and uniform.history.validation_loss is None


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"wpx": 0}, "no tensor 'wpx'"),
        ({"layers.0.out": np.zeros((16, 15))}, r"\(16, 16\)"),
        ({"layers.0.out": np.full((16, 16), np.nan)}, "NaN"),
        ({"layers.0.out": np.full((16, 16), 1j)}, "real numbers"),
        ({"layers.0.out": "zero"}, "real numbers"),
        ([1], "dict"),
    ],
)
def test_with_weights_rejects_invalid_tensors(names_model, weights, message):
    with pytest.raises(numbagpt.InputError, match=message):
        names_model.with_weights(weights)


@pytest.mark.parametrize(
    ("component", "tensor_name"),
    [("positions", "wpe"), ("attention", "layers.1.out"), ("mlp", "layers.0.down")],
)
def test_an_ablated_component_stays_zero_during_training(cli, names_file, component, tensor_name):
    options = {"layers": 2, "batch": 400, "validation": 0, "steps": 60}
    model = train_model(**options, without=component, progress=lambda progress: progress.model())
    assert not model.weights[tensor_name].any() and model.weights["wte"].any()
    # The last update is tiny, so its loss matches the saved model's only if it was ablated too.
    assert model.history.training_curve[-1][1] == pytest.approx(model.loss(NAMES), abs=0.005)
    cli("train", names_file, *get_small_flags(**options), *["--without", component] * 2)
    assert numbagpt.load("model.safetensors").settings == model.settings


def test_keep_last_saves_overfitted_weights_and_still_validates():
    words, validation_words = NAMES[:20], NAMES[20:60]
    options = {"steps": 600, "validation": validation_words}
    best, last = train_model(words, **options), train_model(words, **options, keep="last")
    assert last.history.validation_curve[:-1] == best.history.validation_curve[:-1]
    assert last.history.validation_loss == last.loss(validation_words)
    assert last.history.validation_loss > best.history.validation_loss
    assert last.loss(words) < best.loss(words)


def test_progress_model_returns_a_snapshot_only_during_the_callback():
    events, snapshots = [], []

    def record_progress(progress):
        events.append(progress)
        snapshots.append(progress.model())

    model = train_model(keep="last", progress=record_progress)
    assert snapshots[0].loss(NAMES) > snapshots[-1].loss(NAMES) == model.loss(NAMES)
    assert pickle.loads(pickle.dumps(events[0])) == events[0]
    with pytest.raises(numbagpt.SettingsError, match="callback"):
        events[0].model()


def test_progress_true_writes_a_progress_bar_to_stderr(capsys):
    train_model(progress=True)
    stdout, stderr = capsys.readouterr()
    assert not stdout and "100%" in stderr and "\n" not in stderr
    *_, last_line, final_write = stderr.strip("\r").split("\r\r")
    assert final_write == " " * len(last_line)


def test_the_progress_bar_uses_stdout_in_a_notebook(capsys, monkeypatch):
    """A notebook renders stderr as an error."""
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    monkeypatch.setenv("FORCE_COLOR", "1")  # as ipykernel does
    train_model(progress=True)
    stdout, stderr = capsys.readouterr()
    assert "100%" in stdout and not stderr and "\x1b" not in stdout


def test_diverged_error_contains_the_training_curve():
    with pytest.raises(numbagpt.DivergedError, match="learning_rate") as error_info:
        train_model(learning_rate=30, warmup_steps=30)
    curve = pickle.loads(pickle.dumps(error_info.value)).training_curve
    assert curve[0][0] == 1 and curve[0][1] < 5 < curve[-1][1] < np.inf


def test_the_html_repr_shows_the_width_and_both_loss_curves(names_model):
    html = names_model._repr_html_()
    assert "width 16" in html and html.count("<polyline") == 2


@pytest.mark.parametrize(
    ("numpy_options", "builtin_options"),
    [
        ({"precision": np.dtype("float64")}, {"precision": "float64"}),
        ({"precision": np.float64}, {"precision": "float64"}),
        ({"dropout": np.float32(0.25)}, {"dropout": 0.25}),
        ({"steps": np.int64(7), "seed": np.uint8(3)}, {"steps": 7, "seed": 3}),
        ({"validation": np.float32(0.5)}, {"validation": 0.5}),
        ({"without": np.array(["mlp"]), "progress": False}, {"without": "mlp"}),
    ],
)
def test_options_accept_numpy_values(numpy_options, builtin_options):
    actual, expected = train_model(**numpy_options), train_model(**builtin_options)
    assert pickle.dumps(actual) == pickle.dumps(expected)


def test_seed_none_records_a_random_seed_that_reproduces_the_model():
    first, second = train_model(seed=None), train_model(seed=None)
    assert first.settings.seed != second.settings.seed
    assert pickle.dumps(train_model(seed=first.settings.seed)) == pickle.dumps(first)


def test_the_memory_limit_is_enforced_before_allocation():
    settings = make_settings(width=32, layers=32, heads=32, context=256, batch=64)
    config = build_model_config(settings, 27)
    training_config = build_training_config(settings)
    shared_bytes, bytes_per_thread = estimate_training_bytes(config, training_config)
    total_bytes = shared_bytes + limit_thread_count(config, training_config, 4) * bytes_per_thread
    assert total_bytes <= MAX_TRAINING_BYTES < total_bytes + bytes_per_thread
    with pytest.raises(numbagpt.SettingsError, match="GiB"):
        train_model(["a" * 255] * 64, width=128, layers=32, heads=32, batch=64, precision="float64")


@pytest.mark.parametrize("flags", [get_small_flags(steps=900), ["--preset", "reference"]])
def test_the_summary_describes_the_saved_weights(cli, names_file, flags):
    summary = json.loads(cli("train", names_file, *flags, "--json").stdout)
    model = numbagpt.load("model.safetensors")
    assert summary["training_loss"] == round(model.loss(NAMES), 4)
    names = model.generate(5000, seed=7, allow_known=True, allow_repeats=True)
    assert summary["known_share"] == pytest.approx(np.isin(names, NAMES).mean(), abs=0.03)
    stdout = cli("train", names_file, *flags, "--force").stdout
    assert f"{summary['training_loss']:.4f}" in stdout and "model.safetensors.words" in stdout


def test_the_summary_does_not_run_the_name_search(cli, monkeypatch):
    """For a model that generates no valid name, the search would take longer than training."""
    monkeypatch.delattr("numbagpt.generation.names.generator.NameGenerator.generate_batches")
    path = write_list("long.txt", ["ab" * 100, "ba" * 100])
    summary = json.loads(cli("train", path, *get_small_flags(steps=1), "--json").stdout)
    assert summary["known_share"] == 0


@pytest.mark.filterwarnings("ignore:Could not load")
def test_default_words_returns_the_default_list_of_the_commands(names_file):
    assert numbagpt.default_words()[:3] == NAMES[:3]
    names_file.rename("input.txt")
    assert numbagpt.default_words() == NAMES
