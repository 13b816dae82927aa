"""Released names. Many derive from field names, so a refactoring could change them unnoticed."""

import inspect
import json
import pickle
from pathlib import Path

import click
import pytest
from safetensors import safe_open

import numbagpt
from numbagpt.cli import main
from support import NAMES, SMALL

LIST_OPTIONS = "--column --where --weight --sheet --cells --lines --header --no-header --encoding"
GENERATE_KEYWORDS = """like suffix contains exclude min_length max_length pattern known min_distance
    block allow_known allow_repeats allow_rude seed temperature top_k top_p likeliest threads"""
TRAIN_KEYWORDS = """start mix preset width layers heads batch steps warmup_steps learning_rate
    dropout weight_decay optimizer without precision seed threads validation keep output resume
    force"""
SETTINGS_KEYS = """preset width layers heads context batch steps warmup_steps learning_rate dropout
    weight_decay precision seed optimizer without keep folds start start_digest"""
HISTORY_KEYS = """training_words validation_words best_step validation_loss uniform_loss bigram_loss
    training_curve validation_curve fourgram_loss"""
LAYER_TENSORS = "query key value out up down"
TENSOR_NAMES = ["wte", "wpe", *(f"layers.0.{name}" for name in LAYER_TENSORS.split()), "head"]


def format_flags(keywords):
    return " ".join("--" + keyword.replace("_", "-") for keyword in keywords.split())


def read_header(path):
    with safe_open(path, "numpy") as file:
        return set(file.keys()), json.loads(file.metadata()["numbagpt"])


COMMAND_OPTIONS = {
    "explain": f"--model --input --seed --language -o --output --open --force {LIST_OPTIONS}",
    "export": "-o --output --force",
    "generate": "-n --input --model --start --mix -o --output --force --json --interactive "
    f"{format_flags(GENERATE_KEYWORDS)} {LIST_OPTIONS}",
    "lab": "--language --port --no-open",
    "run": "-seed --seed -input --input -h -help --help",
    "score": f"--input --model --start --mix --file --threads --json {LIST_OPTIONS}",
    "train": f"-o --json {format_flags(TRAIN_KEYWORDS)} {LIST_OPTIONS}",
}


@pytest.mark.parametrize("name", COMMAND_OPTIONS)
def test_command_keeps_its_options(name):
    command = main.get_command(click.Context(main), name)
    flags = {flag for option in command.params for flag in option.opts + option.secondary_opts}
    assert flags >= set(COMMAND_OPTIONS[name].split())


def test_package_keeps_its_exports():
    expected = """CompileError DivergedError InputError Model ModelFileError NGram NumbaGPTError
        NumbaGPTWarning OutputError Progress SettingsError TooFewNamesError WordList blend
        default_words load read_words report train"""
    assert set(numbagpt.__all__) >= set(expected.split())
    assert all(getattr(numbagpt, name).__name__ == name for name in expected.split())


def test_functions_keep_their_keywords(names_model):
    train_keywords = {"words", "progress", *TRAIN_KEYWORDS.split()}
    assert inspect.signature(numbagpt.train).parameters.keys() >= train_keywords
    assert all(f"{name}=" in names_model.generate.__doc__ for name in GENERATE_KEYWORDS.split())
    assert numbagpt.Progress._fields == ("step", "steps", "loss", "validation_loss")


def test_model_keeps_its_attributes_and_pickle_path(names_model):
    expected = """alphabet explain export generate gradients history loss next_probabilities
        parameters save score settings trace weights with_weights"""
    assert set(dir(names_model)) >= set(expected.split())
    assert pickle.dumps(names_model, protocol=0).count(b"cnumbagpt.model\nModel\n") == 1


def test_trace_keeps_its_keys(names_model):
    layer_keys = """input attention_scale attention_input query key value scores attention attended
        attention_output middle mlp_scale mlp_input hidden active mlp_output output"""
    assert list(names_model.trace("anna")) == [
        *("tokens", "targets", "embedded", "embedded_scale"),
        *(f"layers.0.{key}" for key in layer_keys.split()),
        *("logits", "probabilities", "surprise"),
    ]


def test_model_file_keeps_its_keys(names_model, names_model_file):
    tensor_names, metadata = read_header(names_model_file)
    assert list(names_model.weights) == TENSOR_NAMES and tensor_names == set(TENSOR_NAMES)
    assert list(metadata) == ["kind", "version", "alphabet", "form", "settings", "history"]
    assert list(metadata["form"]) == ["characters", "runs", "shortest"]
    assert list(metadata["settings"]) == SETTINGS_KEYS.split()
    assert list(metadata["history"]) == HISTORY_KEYS.split()
    words_header = Path(f"{names_model_file}.words").read_text().splitlines()[0]
    assert list(json.loads(words_header)) == ["format", "version", "list", "validation", "checksum"]


def test_checkpoint_keeps_its_keys():
    headers = []

    def record_header(_):
        headers.append(read_header("model.safetensors.checkpoint"))

    numbagpt.train(NAMES, **SMALL, output="model.safetensors", progress=record_header)
    tensor_names, metadata = headers[0]
    prefixes = ["weights", "mean", "variance", "best", "sum"]
    prefixes += [f"folds.{index}.{prefix}" for index in range(5) for prefix in prefixes[:3]]
    assert tensor_names == {f"{prefix}.{name}" for prefix in prefixes for name in TENSOR_NAMES}
    expected = "kind version step loss_sums validation_curve identity force checksum inherited"
    assert list(metadata) == expected.split()
