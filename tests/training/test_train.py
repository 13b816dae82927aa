"""Training: options, validation, baselines, divergence and the summary."""

import json
import math
import pickle
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import numbagpt
import numpy_reference
from numbagpt.data.splits import split_holdout
from numbagpt.data.wordlists.wordlist import ValidatedWordList
from numbagpt.recipes.word_presets import REFERENCE
from numbagpt.settings import MAX_CHARACTER_COUNT
from support import NAMES, SMALL, get_float64_weights, get_small_flags, read_directory, write_list


def train_model(words=NAMES, **overrides):
    return numbagpt.train(words, **SMALL | overrides)


def serialize_weights(model):
    return b"".join(map(bytes, model.weights.values()))


def test_the_validation_loss_is_below_both_baselines(names_model):
    history = names_model.history
    assert history.validation_loss < history.bigram_loss < history.uniform_loss
    assert history.uniform_loss == round(math.log(len(names_model.alphabet) + 1), 4)


@pytest.mark.parametrize(
    "override",
    [
        {"width": 12},
        {"layers": 2},
        {"heads": 4},
        {"batch": 9},
        {"steps": 41},
        {"learning_rate": 0.02},
        {"dropout": 0.2},
        {"weight_decay": 0.2},
        {"precision": "float64"},
        {"seed": -7},
    ],
    ids=str,
)
def test_each_option_overrides_the_preset_and_changes_the_weights(cli, names_file, override):
    assert cli("train", names_file, *get_small_flags(**override)).exit_code == 0
    model = numbagpt.load("model.safetensors")
    assert override.items() <= model.settings._asdict().items()
    assert serialize_weights(model) == serialize_weights(train_model(**override))
    assert serialize_weights(model) != serialize_weights(train_model())


@pytest.mark.parametrize("preset", ["quick", "standard", "best"])
def test_presets_use_float32_and_fit_the_context_length_to_the_longest_word(preset):
    model = numbagpt.train(["ab", "ba" * 20], preset=preset, steps=2)
    assert model.settings.precision == "float32"
    assert np.isfinite(model.score(["ab" * 20, "ab" * 20 + "a"])).tolist() == [True, False]


def test_the_reference_preset_truncates_long_words_and_has_no_validation_set():
    with pytest.warns(numbagpt.NumbaGPTWarning, match="1 word is longer"):
        model = numbagpt.train([*NAMES, "a" * 30], preset="reference", steps=5)
    assert (model.settings.precision, model.settings.context) == ("float64", 16)
    assert model.history.validation_loss is None
    assert model.loss(["a" * 30]) == model.loss(["a" * 16])


@pytest.mark.parametrize("words", [["a"], ["banana"], ["x", "o"], NAMES[:30], ["a" * 255]], ids=len)
def test_a_very_short_list_selects_the_final_weights(words):
    model = train_model(words)
    assert model.history.training_words == len(words) and model.history.best_step == SMALL["steps"]
    assert model.loss(words) < model.history.uniform_loss


@pytest.mark.parametrize("fraction", [None, 0.25, 0.95])
def test_the_training_and_validation_sets_are_disjoint(fraction):
    words = ValidatedWordList(NAMES * 3)
    training_words, validation_words = split_holdout(words, fraction, seed=1)
    assert validation_words and len(set(validation_words)) == len(validation_words)
    expected_counts = Counter(word for word in words if word not in validation_words)
    assert Counter(training_words) == expected_counts
    assert fraction is None or len(validation_words) == fraction * len(NAMES)
    assert split_holdout(words, fraction, seed=2).validation_words != validation_words


def test_the_reference_preset_changes_only_overridden_settings():
    settings = numbagpt.train(NAMES, preset="reference", steps=7).settings
    assert settings == REFERENCE._replace(steps=7)


def test_a_validation_fraction_leaves_at_least_one_training_word():
    history = train_model(["ab", "ba"], validation=0.9).history
    assert (history.training_words, history.validation_words) == (1, 1)
    assert train_model(validation=0).history.validation_words == 0


def test_the_selected_weights_have_the_lowest_validation_loss():
    validation_words = NAMES[20:60]
    model = train_model(NAMES[:20], validation=validation_words, steps=600)
    history = model.history
    assert history.best_step < 600
    assert history.validation_loss == model.loss(validation_words)
    assert round(history.validation_loss, 4) == min(loss for _, loss in history.validation_curve)


def test_validation_words_extend_the_vocabulary_and_the_context_length():
    assert math.isfinite(train_model(validation=["é" * 30]).history.validation_loss)


def test_the_bigram_baseline_uses_additive_smoothing_on_the_same_split():
    def get_bigrams(words):
        return [bigram for word in words for bigram in pairwise(f".{word}.")]

    model = train_model(NAMES[:300], validation=NAMES[300:])
    bigram_counts, vocab_size = Counter(get_bigrams(NAMES[:300])), len(model.alphabet) + 1
    context_counts = Counter(context for context, _ in bigram_counts.elements())

    def compute_loss(smoothing):
        probabilities = [
            (bigram_counts[context, target] + smoothing)
            / (context_counts[context] + smoothing * vocab_size)
            for context, target in get_bigrams(NAMES[300:])
        ]
        return -np.log(probabilities).mean()

    min_loss = min(map(compute_loss, np.logspace(-3, 0, 31)))
    assert min_loss - 1e-3 < model.history.bigram_loss < min_loss + 0.02


def test_loss_is_the_mean_over_tokens_including_the_end_token(names_model):
    words = ["anna", "bo", "anna"]
    sequences = [numpy_reference.encode(names_model.alphabet, word) for word in words]
    weights = get_float64_weights(names_model.language_model)
    expected = numpy_reference.compute_loss(weights, SMALL["heads"], sequences)
    assert names_model.loss([*words, ""]) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("words", "message"),
    [(["anna", "é"], "'é'"), ([], "words is empty"), ("anna", "list of words")],
)
def test_loss_rejects_invalid_words(names_model, words, message):
    with pytest.raises(numbagpt.InputError, match=message):
        names_model.loss(words)


def test_training_calls_the_progress_callback_and_writes_no_output(capfd):
    events = []
    train_model(steps=300, progress=events.append)
    steps = [progress.step for progress in events]
    assert len(steps) > 1 and steps == sorted(set(steps)) and steps[-1] == events[-1].steps == 300
    assert events[-1].loss < events[0].loss and events[-1].validation_loss
    assert capfd.readouterr() == ("", "") and not read_directory()


def test_train_accepts_any_iterable_of_words():
    from_iterator, from_array = train_model(iter(NAMES)), train_model(np.array(NAMES))
    assert serialize_weights(from_iterator) == serialize_weights(from_array)


@pytest.mark.parametrize(
    "overrides", [{"learning_rate": 1e9}, {"learning_rate": 1e299, "steps": 1}]
)
def test_divergence_stops_training_and_saves_no_file(cli, names_file, overrides):
    with pytest.raises(numbagpt.DivergedError):
        train_model(**overrides)
    result = cli("train", names_file, *get_small_flags(**overrides))
    assert result.exit_code == 1 and "--learning-rate" in result.stderr
    assert list(read_directory()) == [names_file.name]


@pytest.mark.parametrize(
    "flags",
    [
        "--width 0",
        "--width 15",
        "--width 1024 --layers 32",
        "--layers 0",
        "--heads 0",
        "--batch 0",
        "--steps 0",
        "--steps many",
        "--learning-rate -1",
        "--learning-rate nan",
        "--learning-rate inf",
        "--dropout 1",
        "--weight-decay -0.1",
        "--precision float16",
        "--preset fastest",
        f"--seed {2**63}",
        "--threads 0",
        "--validation 1",
        "--column 1 --lines",
        "--encoding klingon",
    ],
)
def test_an_invalid_option_is_named_and_exits_with_code_2(cli, names_file, flags):
    result = cli("train", names_file, *get_small_flags(), *flags.split())
    assert (result.exit_code, result.stdout) == (2, "") and flags.split()[0] in result.stderr
    assert list(read_directory()) == [names_file.name]


@pytest.mark.parametrize(
    "override",
    [{"width": 16.0}, {"steps": True}, {"seed": "1"}, {"preset": None}, {"resume": True}],
)
def test_an_invalid_keyword_argument_raises_settings_error(override):
    with pytest.raises(numbagpt.SettingsError):
        train_model(**override)


def test_a_vocabulary_above_the_limit_is_rejected():
    with pytest.raises(numbagpt.InputError, match=f"{MAX_CHARACTER_COUNT:,}"):
        train_model(chr(0x20000 + index) for index in range(MAX_CHARACTER_COUNT + 1))


def test_errors_share_a_base_class_and_can_be_pickled():
    errors = [getattr(numbagpt, name) for name in numbagpt.__all__ if name.endswith("Error")]
    assert len(errors) > 1 and all(issubclass(error, numbagpt.NumbaGPTError) for error in errors)
    error = pickle.loads(pickle.dumps(numbagpt.TooFewNamesError("few", ["ada"])))
    assert (str(error), error.names) == ("few", ["ada"])


def test_the_package_has_a_py_typed_marker():
    assert Path(numbagpt.__file__).with_name("py.typed").exists()


def test_the_json_summary_is_one_object(cli, names_file):
    summary = json.loads(cli("train", names_file, *get_small_flags(), "--json").stdout)
    model = numbagpt.load("model.safetensors")
    assert summary["steps"] == SMALL["steps"] and summary["seconds"] >= 0
    assert summary["parameters"] == sum(matrix.size for matrix in model.weights.values())
    assert summary["validation_loss"] == model.history.validation_loss


def test_the_summary_compares_the_loss_with_the_baselines(cli, names_file):
    result = cli("train", names_file, *get_small_flags(), "--validation", 0.25)
    history = numbagpt.load("model.safetensors").history
    assert "100 validation words" in result.stdout and "Samples" not in result.stdout
    for loss in (history.validation_loss, history.bigram_loss, history.uniform_loss):
        assert f"{loss:.4f}" in result.stdout


def test_the_summary_reports_rare_characters(cli):
    path = write_list("list.txt", ["(2018)", *NAMES])
    assert "line 1 has '('" in cli("train", path, *get_small_flags()).stdout


def test_a_table_can_be_combined_with_a_plain_validation_list(cli):
    rows = [f"{count};{name}é" for count, name in enumerate(NAMES)]
    table_path = write_list("list.csv", ["Anzahl;Vorname", *rows], "cp1252")
    validation_path = write_list("validation.txt", ["zoé", NAMES[0] + "é"])
    flags = "--column", "vorname", "--encoding", "cp1252", "--validation", validation_path, "--json"
    result = cli("train", table_path, *get_small_flags(), *flags)
    summary = json.loads(result.stdout)
    assert (summary["training_words"], summary["validation_words"]) == (len(NAMES), 2)
    assert "1 of the validation words" in result.stderr


def test_averaged_weights_are_selected_only_if_their_loss_is_lower(monkeypatch):
    words, validation_words = NAMES[::2], NAMES[1::2]

    def compute_final_losses():
        # The first run overfits; the second, with a low learning rate, underfits.
        for learning_rate, step_count in ((0.01, 2000), (0.0002, 100)):
            options = {"learning_rate": learning_rate, "steps": step_count, "batch": 8}
            model = train_model(words, validation=validation_words, **options)
            assert model.loss(validation_words) == model.history.validation_loss
            yield model.history.validation_curve[-1][1]

    overfit_loss, underfit_loss = compute_final_losses()
    monkeypatch.setattr("numbagpt.training.weight_selection._AVERAGED_FRACTION", 0)
    unaveraged_overfit_loss, unaveraged_underfit_loss = compute_final_losses()
    assert overfit_loss < unaveraged_overfit_loss and underfit_loss == unaveraged_underfit_loss
