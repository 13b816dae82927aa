"""The lab's training runs without a browser: splits, metrics, charts and the Python snippet."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import numbagpt
from explain_support import parse_page_data
from numbagpt.lab import experiment
from numbagpt.lab.chart import create_loss_chart, create_sweep_charts
from numbagpt.lab.dataset import CorpusDataset, ListDataset
from numbagpt.lab.diagnosis import diagnose_run
from numbagpt.lab.experiment import Experiment
from numbagpt.lab.hyperparameters import SLIDER_VALUES, Hyperparameters, get_text_defaults
from numbagpt.lab.renderer import get_renderer
from numbagpt.lab.snippet import build_snippet
from numbagpt.lab.sources import DatasetRequest, InputFile, load_builtin_dataset, load_dataset
from numbagpt.lab.toy_tasks import TOY_TASKS, compute_accuracy, predict_answer
from support import NAMES, TEXT, write_list

SHORT_TEXT_RUN = get_text_defaults()._replace(width=16, layers=1, batch=4, steps=30)


@pytest.fixture(scope="module")
def dataset():
    return ListDataset(NAMES)


@pytest.fixture(scope="module")
def corpus():
    return CorpusDataset(TEXT)


def render_results(result):
    return get_renderer("en").render_results({"latest": result})


def run_until_step(dataset, hyperparameters, step, monkeypatch):
    """Return the partial results, and the result of a run that is stopped after `step`."""
    monkeypatch.setattr(experiment, "_PROGRESS_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(experiment, "_MIN_TRAINING_TIME_RATIO", 0)
    partials = []

    def should_stop():
        return bool(partials) and partials[-1].step >= step

    return partials, Experiment(dataset, hyperparameters, partials.append, should_stop).run()


@given(st.lists(st.text("abcé", min_size=1, max_size=4), min_size=2, unique=True))
def test_split_is_disjoint_despite_duplicate_words(words):
    dataset = ListDataset(words * 2)
    assert dataset.validation and dataset.training
    assert sorted(dataset.training + dataset.validation * 2) == sorted(words * 2)
    assert dataset.distinct_training_words.isdisjoint(dataset.validation)


@pytest.mark.parametrize(
    ("word_count", "expected_count"), [(2, 1), (11, 3), (400, 80), (2501, 500), (7919, 500)]
)
def test_validation_set_is_a_fifth_of_the_words_and_at_most_500(word_count, expected_count):
    dataset = ListDataset([str(number) for number in range(word_count)])
    assert len(dataset.validation) == expected_count


def test_metrics_match_the_public_api(dataset):
    hyperparameters = Hyperparameters(steps=300, optimizer="sgd", without=("mlp",), seed=7)
    result = Experiment(dataset, hyperparameters).run()
    model, settings = result.model, result.model.settings
    assert (settings.steps, settings.optimizer, settings.without) == (300, "sgd", ("mlp",))
    assert (settings.start, settings.dropout, settings.seed) == ("scratch", 0, 7)
    assert result.validation_curve[-1] == (300, model.loss(dataset.validation))
    assert len(result.validation_curve) > 10
    assert result.training_loss == pytest.approx(model.loss(dataset.training))
    baseline_losses = dataset.baseline_losses
    assert baseline_losses["uniform"] == math.log(len(model.alphabet) + 1)
    assert baseline_losses["fourgram"] == pytest.approx(model.history.fourgram_loss, abs=1e-4)
    assert diagnose_run(result) is None


def test_text_run_uses_its_context_vocabulary_and_optimizer(corpus):
    hyperparameters = SHORT_TEXT_RUN._replace(context=8, vocab_size=300, steps=100)
    result = Experiment(corpus, hyperparameters).run()
    model = result.model
    assert (model.settings.context, model.vocab_size, model.settings.optimizer) == (8, 300, "muon")
    assert corpus.training + corpus.validation == TEXT and len(corpus.validation) == len(TEXT) // 10
    assert result.validation_loss == model.loss(corpus.validation)
    assert result.validation_loss < corpus.baseline_losses["uniform"] / 2


@pytest.mark.parametrize(
    ("is_text", "component"),
    [
        (False, "positions"),
        (False, "attention"),
        (False, "mlp"),
        (True, "attention"),
        (True, "mlp"),
    ],
)
def test_trainable_parameters_are_those_that_training_changes(dataset, corpus, is_text, component):
    data, defaults = (corpus, SHORT_TEXT_RUN) if is_text else (dataset, Hyperparameters(steps=30))
    hyperparameters = defaults._replace(without=(component,))
    result = Experiment(data, hyperparameters).run()
    initial = data.train_model(hyperparameters._replace(steps=0)).weights
    trained = result.model.weights
    changed_count = sum(
        initial[name].size for name in initial if not np.allclose(initial[name], trained[name])
    )
    assert result.parameter_count == changed_count < result.model.parameters


@pytest.mark.parametrize("step_count", [1000, 30_000])
def test_overfitting_is_named_and_stays_inside_the_chart(step_count):
    dataset = ListDataset(NAMES[:40])
    result = Experiment(dataset, Hyperparameters(steps=step_count)).run()
    assert result.training_loss < 1 < dataset.baseline_losses["uniform"] < result.validation_loss
    assert sum(sample in dataset.distinct_training_words for sample in result.samples) >= 6
    assert re.search("Overfitting.*fewer steps", render_results(result))
    chart = create_loss_chart([result])
    assert all(0 < chart.y.compute_position(loss) < 100 for _, loss in result.validation_curve)
    best_step, _ = min(result.validation_curve, key=lambda point: point[1])
    assert step_count == 1000 or (chart.y.is_log and chart.x.is_log)
    assert chart.x.compute_position(2 * best_step) > 5


def test_diverged_run_is_readable_beside_a_long_pinned_run(dataset):
    diverged = Experiment(dataset, Hyperparameters(learning_rate=0.3)).run()
    pinned = Experiment(dataset, Hyperparameters(steps=10_000)).run()
    assert diverged.status == "diverged" and "Lower the learning rate" in render_results(diverged)
    for chart in (create_loss_chart([diverged]), create_loss_chart([diverged, pinned])):
        assert chart.x.compute_position(diverged.step) > 25
        assert all(0 < chart.y.compute_position(loss) < 100 for _, loss in diverged.training_curve)


@pytest.mark.parametrize("task_name", TOY_TASKS)
def test_toy_task_is_solved_with_its_defaults_but_not_without_attention(task_name):
    dataset, defaults = load_builtin_dataset(task_name), TOY_TASKS[task_name].hyperparameters
    assert all(getattr(defaults, name) in [*SLIDER_VALUES[name], None] for name in SLIDER_VALUES)
    result = Experiment(dataset, defaults).run()
    assert result.accuracy_curve[0][1] < 0.05 and result.accuracy > 0.95
    assert len(result.accuracy_curve) >= 10
    ablated = defaults._replace(steps=300, without=("attention",))
    assert Experiment(dataset, ablated).run().accuracy < 0.05


def test_prediction_may_be_a_training_word_and_must_match_exactly():
    model = numbagpt.train(["12=21", "34=43"], preset="reference", steps=300)
    assert predict_answer(model, "12=21") == ("12=", "21", "21")
    for example, expected in {"12=21": 1, "12=2": 0, "12=212": 0, "34=21": 0}.items():
        assert compute_accuracy(model, [example]) == expected
        assert predict_answer(model, example).is_correct == expected


@settings(max_examples=25)
@given(
    st.builds(
        Hyperparameters,
        **{
            name: st.sampled_from(SLIDER_VALUES[name])
            for name in SLIDER_VALUES.keys() - {"width", "steps", "batch"}
        },
        width=st.sampled_from(SLIDER_VALUES["width"][:3]),
        steps=st.sampled_from(SLIDER_VALUES["steps"][:4]),
        batch=st.sampled_from(SLIDER_VALUES["batch"][:3]),
        optimizer=st.sampled_from(["adam", "muon", "sgd"]),
        without=st.sets(st.sampled_from(["positions", "attention", "mlp"])).map(tuple),
    ),
    st.booleans(),
)
def test_any_slider_values_render_finite_results(dataset, hyperparameters, is_text):
    if is_text and "positions" not in hyperparameters.without:
        dataset = CorpusDataset(TEXT[:200])  # the minimum, which is shorter than a context
    else:
        hyperparameters = hyperparameters._replace(context=None, vocab_size=None)
    result = Experiment(dataset, hyperparameters).run()
    assert result.status in ("done", "diverged")
    assert not re.search(r"\b(nan|inf|None)\b", render_results(result))
    chart = create_loss_chart([result])
    assert len(chart.x.compute_ticks()) > 1 and len(chart.y.compute_ticks()) > 1
    assert all(
        0 < chart.y.compute_position(loss) < 100 for loss in dataset.baseline_losses.values()
    )


def test_training_error_is_rendered_with_its_message(dataset):
    result = Experiment(dataset, Hyperparameters(heads=3)).run()
    html = render_results(result)
    assert result.status == "failed"
    assert "Training failed." in html and "not divisible by heads 3" in html


def test_partial_results_have_losses_and_an_accuracy(monkeypatch):
    dataset = load_builtin_dataset("reversal")
    partials, _ = run_until_step(dataset, Hyperparameters(), 2, monkeypatch)
    assert [(each.status, each.step) for each in partials] == [("training", 1), ("training", 2)]
    for partial in partials:
        assert partial.validation_loss == partial.model.loss(dataset.validation)
        assert partial.training_loss > 2 and partial.accuracy == 0


@pytest.mark.parametrize("is_text", [False, True])
def test_stopped_run_has_the_steps_that_ran_and_their_replay(dataset, corpus, is_text, monkeypatch):
    data, defaults = (corpus, SHORT_TEXT_RUN) if is_text else (dataset, Hyperparameters())
    _, result = run_until_step(data, defaults._replace(steps=1000), 7, monkeypatch)
    assert (result.status, result.step, result.model.settings.steps) == ("stopped", 10, 10)
    page_data = parse_page_data(result.model.explain("emma"))
    assert page_data["step_count"] == 10
    assert [snapshot["step"] for snapshot in page_data["snapshots"]] == [0, 1, 2, 3, 5, 7, 10]
    assert create_loss_chart([result]).x.compute_position(10) == 100


def test_sweep_fits_a_power_law_on_logarithmic_axes(corpus):
    results = []
    for width in (8, 16, 32):
        result = Experiment(corpus, SHORT_TEXT_RUN._replace(width=width, steps=10)).run()
        results.append(result._replace(validation_curve=[(10, 9 * result.model.parameters**-0.1)]))
    sweep = create_sweep_charts([*results, results[0]._replace(status="stopped")])
    assert sweep.exponent == pytest.approx(-0.1) and sweep.widths == [8, 16, 32]
    assert sweep.compute_curves[0][-1][0] == 6 * results[0].model.parameters * 10 * 4 * 32
    assert all(axis.is_log for axis in (*sweep.by_parameters, *sweep.by_compute))


@pytest.mark.parametrize(
    ("source", "file_name", "content", "options"),
    [
        ("default", "", "", {}),
        ("reversal", "", "", {}),
        ("paste", "", "\n".join(NAMES[:50] * 2), {}),
        ("upload", "it's.csv", "x;y\nu;Zoë\nv;Ada\nw;Bo", {"column": "y", "encoding": "cp1252"}),
        ("paste_text", "", TEXT[:3000].replace("\n", "\r\n"), {}),
    ],
    ids=lambda value: str(value)[:10],
)
def test_snippet_prints_the_same_loss(source, file_name, content, options, capsys):
    write_list("input.txt", NAMES)
    load_builtin_dataset.cache_clear()
    file = InputFile(file_name, content.encode(options.get("encoding", "utf-8")))
    Path(file_name or "pasted.txt").write_bytes(file.content)
    request = DatasetRequest(source, file, options)
    defaults = SHORT_TEXT_RUN if source == "paste_text" else Hyperparameters(steps=30)
    result = Experiment(load_dataset(request), defaults._replace(seed=3, without=("mlp",))).run()
    exec(build_snippet(request, result, get_renderer("de").texts["snippet"]), {})
    assert float(capsys.readouterr().out) == result.validation_loss
