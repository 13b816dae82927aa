"""`train_text`, its checkpoints and its model file."""

import json
import pickle
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from safetensors import safe_open

import numbagpt
from numbagpt.training import output
from support import NAMES, SMALL, SMALL_TEXT_OPTIONS, TEXT, make_text, read_directory


def train(text=TEXT, *more, **changes):
    return numbagpt.train_text(text, *more, **SMALL_TEXT_OPTIONS | changes)


def get_bytes(model):
    return model.__getstate__()


def read_metadata(path):
    with safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["numbagpt"])


def interrupt_training(monkeypatch, **changes):
    def raise_halfway(progress):
        if progress.step > progress.steps // 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(output, "CHECKPOINT_INTERVAL_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        train(output="model.safetensors", progress=raise_halfway, **changes)


def test_model_learns_the_grammar(text_model):
    history, unseen = text_model.history, make_text(100, seed=1)
    assert history.validation_loss < history.uniform_loss / 5
    assert text_model.loss(unseen) == pytest.approx(history.validation_loss, rel=0.15)
    assert history.training_characters + history.validation_characters == len(TEXT)
    assert (text_model.settings.optimizer, text_model.vocab_size) == ("muon", 300)


def test_validation_loss_is_that_of_the_saved_weights():
    unseen = make_text(50, seed=1)
    model = train(validation=unseen)
    assert model.history.validation_loss == pytest.approx(model.loss(unseen), abs=1e-9)


def test_overfitting_run_keeps_the_best_weights():
    names = " ".join(NAMES)
    model = train(names[:600], validation=names[600:], steps=300, width=32)
    losses = [loss for _, loss in model.history.validation_curve]
    assert model.history.best_step < 150 and losses[-1] > min(losses) + 0.5
    assert model.loss(names[600:] + "\n") == pytest.approx(min(losses), abs=1e-4)


def test_result_depends_on_the_seed_but_not_on_threads_or_text_format():
    expected = get_bytes(train(threads=1))
    variant = "\ufeff" + unicodedata.normalize("NFD", TEXT).rstrip().replace("\n", "\r\n")
    assert get_bytes(train(variant, threads=2)) == expected != get_bytes(train(seed=2))


@pytest.mark.parametrize("preset", ["quick", "standard", "best"])
def test_short_text_gets_a_smaller_vocabulary(preset):
    model = numbagpt.train_text("Fifty characters are very little text to train on.", preset=preset)
    assert 257 <= model.vocab_size < 280 and model.history.validation_loss is None
    assert len(model.generate(max_length=30, seed=1)) == 30


@pytest.mark.parametrize(
    ("text", "changes", "message"),
    [
        ("", {}, "text is empty"),
        ("abc", {}, "has 4 characters.*minimum is 10"),
        (b"bytes", {}, "must be a string"),
        (["a", "list"], {}, "must be a string"),
        ("abc\ud800" * 9, {}, "lone surrogate"),
        (TEXT, {"vocab_size": 256}, "vocab_size must be an integer from 257"),
        (TEXT, {"context": 1}, "context must be at least 2"),
        (TEXT, {"preset": "reference"}, "is for word lists"),
        (TEXT, {"without": "positions"}, "position table"),
        (TEXT, {"start": "base"}, "scratch or a text model"),
    ],
    ids=range(10),
)
def test_invalid_input_is_rejected(text, changes, message):
    with pytest.raises(numbagpt.NumbaGPTError, match=message):
        train(text, **changes)


@pytest.mark.parametrize(
    "changes",
    [{"optimizer": "adam"}, {"optimizer": "sgd", "learning_rate": 0.5}, {"without": "attention"}],
)
def test_other_optimizers_and_ablations_reduce_the_loss(changes):
    history = train(**changes).history
    assert history.validation_loss < history.uniform_loss - 0.1


def test_resumed_run_gives_the_same_file(monkeypatch):
    interrupt_training(monkeypatch, dropout=0.1)
    steps = []
    model = train(
        output="model.safetensors",
        resume=True,
        dropout=0.1,
        progress=lambda p: steps.append(p.step),
    )
    assert steps[0] > 10 and read_directory() == {
        "model.safetensors": get_bytes(train(dropout=0.1))
    }
    assert get_bytes(train(output="model.safetensors", resume=True, dropout=0.1)) == get_bytes(
        model
    )


def test_resume_with_other_data_names_the_difference_and_changes_nothing(monkeypatch):
    interrupt_training(monkeypatch)
    files, options = read_directory(), {"output": "model.safetensors", "resume": True}
    with pytest.raises(numbagpt.ModelFileError, match=f"another text, of {len(TEXT)} characters"):
        train(TEXT[1:], **options)
    with pytest.raises(numbagpt.ModelFileError, match="vocab size was 300 and is now 280"):
        train(vocab_size=280, **options)
    with pytest.raises(numbagpt.ModelFileError, match="it was on running text"):
        numbagpt.train(NAMES, **SMALL, **options)
    assert read_directory() == files


def test_finetuning_starts_from_the_model_and_keeps_its_tokenizer(text_model, text_model_file):
    text = make_text(200, seed=2).replace("bridge", "tower")
    unchanged = numbagpt.train_text(text, start=text_model_file, steps=0)
    assert unchanged.score(text) == text_model.score(text)
    tuned = numbagpt.train_text(text, start=text_model)
    assert tuned.encode(text) == text_model.encode(text) and tuned.loss(text) < text_model.loss(
        text
    )
    with pytest.raises(numbagpt.SettingsError, match="vocab_size 400 does not match"):
        numbagpt.train_text(text, start=text_model, vocab_size=400)


def test_word_and_text_models_cannot_start_each_other(text_model, names_model):
    with pytest.raises(numbagpt.SettingsError, match="is a text model"):
        numbagpt.train(NAMES, start=text_model)
    with pytest.raises(numbagpt.SettingsError, match="scratch or a text model"):
        numbagpt.train_text(TEXT, start=names_model)


def test_file_and_pickle_round_trip(text_model, text_model_file):
    for model in (numbagpt.load(text_model_file), pickle.loads(pickle.dumps(text_model))):
        assert get_bytes(model) == text_model_file.read_bytes()
    assert not Path(f"{text_model_file}.words").exists()


def test_only_files_that_need_it_have_format_version_3(text_model_file, names_model_file):
    numbagpt.train(NAMES, **SMALL, optimizer="muon").save("muon.safetensors")
    paths = text_model_file, "muon.safetensors", names_model_file
    assert [read_metadata(path)["version"] for path in paths] == [3, 3, 2]


@pytest.mark.parametrize(
    "changes",
    [
        {"merges": [[256, 1]]},
        {"merges": [[-1, 1]]},
        {"merges": [[255, 1]]},
        {"merges": [[255 + i] * 2 if i else [97, 97] for i in range(43)]},
        {"merges": [[97, 98]]},
        {"origin": 1},
        {"history": {}},
    ],
    ids=str,
)
def test_corrupt_metadata_is_rejected(text_model, text_model_file, changes):
    metadata = {"numbagpt": json.dumps(read_metadata(text_model_file) | changes)}
    safetensors.numpy.save_file(text_model.weights, "corrupt.safetensors", metadata)
    with pytest.raises(numbagpt.ModelFileError, match="is corrupt"):
        numbagpt.load("corrupt.safetensors")


def test_progress_callback_gets_the_current_text_model():
    models = []
    train(progress=lambda progress: models.append(progress.model()))
    losses = np.array([model.loss(TEXT[:500]) for model in models])
    assert losses[-1] < losses[0] / 2
