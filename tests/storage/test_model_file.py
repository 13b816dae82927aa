"""The model file and its words file: their content, and validation on loading."""

import json
import pickle
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import numbagpt
import numpy_reference
from support import DATA, NAMES, SMALL, get_small_flags, read_directory, run_python, write_list
from systems import on_posix

# Earlier releases wrote these files. Never regenerate them.
VERSION_1 = DATA / "version-1.safetensors"
VERSION_2 = DATA / "version-2.safetensors"
VERSION_1_WORDS = ["zoé", "anna", "noa", "zena", "enzo"]
VERSION_2_WORDS = "Néva Anvo Ovena Vona Neo-Va Avén Onna Venno Évo Nava Anéo Vanéo Novan Évé"


def read_with_numpy(path):
    """Return the metadata and the tensors, parsed without numbagpt."""
    content = Path(path).read_bytes()
    header_end = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:header_end])
    metadata, tensors = json.loads(header.pop("__metadata__")["numbagpt"]), {}
    for name, entry in header.items():
        data = content[header_end:][slice(*entry["data_offsets"])]
        dtype = {"F32": "<f4", "F64": "<f8"}[entry["dtype"]]
        tensors[name] = np.frombuffer(data, dtype).reshape(entry["shape"]).copy()
    return metadata, tensors


def test_version_1_file_gives_recorded_scores_and_names():
    model = numbagpt.load(VERSION_1)
    assert model.known_words.folded == set(VERSION_1_WORDS)
    assert model.score(["zoé", "ana"]).tolist() == [-2.1589278597521147, -3.4197205256578664]
    assert model.generate(4, seed=1, temperature=1) == ["ena", "ana", "nena", "anzo"]


def test_version_2_file_gives_recorded_scores_and_names():
    model = numbagpt.load(VERSION_2)
    assert model.score(["Néva", "Ona"]).tolist() == [-5.786329328407808, -6.480652018818743]
    assert model.generate(4, seed=1, temperature=1) == ["Nann", "Nnéen", "Vova", "Névo"]


def test_version_2_file_loads_completely():
    model = numbagpt.load(VERSION_2)
    metadata, tensors = read_with_numpy(VERSION_2)
    loaded_metadata = {
        "kind": "model",
        "version": 2,
        "alphabet": model.alphabet,
        "form": model.language_model.word_format._asdict(),
        "settings": model.settings._asdict(),
        "history": model.history._asdict(),
    }
    metadata["form"] |= {"mark_pairs": [], "script_shares": []}
    metadata["settings"] |= {"position_encoding": "learned", "token_shift": False, "shards": 0}
    assert json.loads(json.dumps(loaded_metadata)) == metadata  # JSON has no tuples
    np.testing.assert_equal(model.weights, tensors)
    header = json.loads(Path(f"{VERSION_2}.words").read_text("utf-8").partition("\n")[0])
    assert model.known_words.origin == {key: header[key] for key in ("list", "validation")}
    assert model.known_words.lines.split("\n") == VERSION_2_WORDS.split()


def test_version_2_files_are_saved_byte_for_byte():
    numbagpt.load(VERSION_2).save("model")
    assert read_directory() == {
        "model": VERSION_2.read_bytes(),
        "model.words": Path(f"{VERSION_2}.words").read_bytes(),
    }


def test_version_1_file_is_usable_with_numpy_alone():
    metadata, tensors = read_with_numpy(VERSION_1)
    sequence = numpy_reference.encode(metadata["alphabet"], "zoé")
    losses = numpy_reference.compute_token_losses(tensors, metadata["settings"]["heads"], sequence)
    assert metadata["version"] == 1
    assert -losses.sum() == pytest.approx(numbagpt.load(VERSION_1).score(["zoé"])[0], rel=1e-5)


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_round_trip_preserves_model(precision):
    model = numbagpt.train(NAMES, **SMALL | {"precision": precision, "width": 6, "steps": 2000})
    model.save("first")
    loaded = numbagpt.load("first")
    assert (loaded.settings, loaded.history) == (model.settings, model.history)
    assert np.array_equal(loaded.score(NAMES), model.score(NAMES))
    loaded.save("second")
    files = read_directory()
    assert (files["first"], files["first.words"]) == (files["second"], files["second.words"])
    history = read_with_numpy("first")[0]["history"]
    assert 1 < len(history["training_curve"]) < 1000 and history["bigram_loss"]


def test_model_file_contains_no_words_or_paths(cli, tmp_path):
    words = [f"{name}qq" for name in NAMES]
    path = write_list(tmp_path / "private-list.txt", words)
    cli("train", path, "-o", "private-model", *get_small_flags())
    content = Path("private-model").read_bytes()
    for secret in (*words, "private", tmp_path.name):
        assert secret.encode() not in content
    # These are the metadata's only string fields, so it cannot contain a hash either.
    metadata, strings = read_with_numpy("private-model")[0], set()
    json.loads(
        json.dumps(metadata),
        object_pairs_hook=lambda pairs: strings.update(
            value for _, value in pairs if isinstance(value, str)
        ),
    )
    enum_values = {"model", "standard", "float32", "adam", "best", "scratch", ""}
    assert strings == enum_values | {"".join(sorted(set("".join(words))))}
    assert Path("private-model.words").read_text().splitlines()[1:] == words


def test_generate_warns_without_words_file(cli):
    shutil.copy(VERSION_1, "model")
    result = cli("generate", "--model", "model", "-n", 2, "--json")
    assert [json.loads(line)["known"] for line in result.stdout.splitlines()] == [None, None]
    assert "known names cannot be" in result.stderr and result.stderr.count("\n") == 1


@pytest.mark.parametrize("case", ["other model", "edited", "no header", "binary"])
def test_mismatched_words_file_is_ignored(case, names_model_file):
    shutil.copy(VERSION_1, "model")
    contents = {
        "other model": Path(f"{names_model_file}.words").read_bytes(),
        "edited": Path(f"{VERSION_1}.words").read_bytes() + b"more\n",
        "no header": b"anna\nbob\n",
        "binary": b"\xff\0",
    }
    Path("model.words").write_bytes(contents[case])
    with pytest.warns(numbagpt.NumbaGPTWarning, match="Ignoring model.words"):
        assert numbagpt.load("model").known_words is None


@on_posix
def test_save_replaces_file_only_with_force(names_model):
    Path("model").write_bytes(b"original")
    with pytest.raises(numbagpt.OutputError, match="force"):
        names_model.save("model")
    assert read_directory() == {"model": b"original"}
    Path("model").chmod(0o600)
    names_model.save("model", force=True)
    assert numbagpt.load("model").known_words and Path("model").stat().st_mode & 0o777 == 0o600


def test_new_file_has_default_permissions(names_model):
    names_model.save("model")
    assert Path("model").stat().st_mode == write_list("other", []).stat().st_mode


def test_pickled_model_works_in_another_process(names_model):
    Path("pickled").write_bytes(pickle.dumps(names_model))
    code = """
import pathlib, pickle
model = pickle.loads(pathlib.Path("pickled").read_bytes())
print(model.generate(50, seed=1), model.loss(["anna"]), model.history)
"""
    expected = names_model.generate(50, seed=1), names_model.loss(["anna"]), names_model.history
    assert run_python(code).stdout.decode().strip() == " ".join(map(str, expected))


def test_pickle_contains_model_file_and_references_only_public_class(names_model):
    names_model.save("model")
    pickled = pickle.dumps(names_model)
    assert Path("model").read_bytes() in pickled
    assert re.findall(rb"numbagpt\.[a-z.]+", pickled) == [b"numbagpt.model"]


@pytest.mark.parametrize("error_type", [TypeError, KeyError, ValueError])
def test_internal_error_is_not_reported_as_corrupt_file(monkeypatch, error_type):
    def raise_error(*_):
        raise error_type

    monkeypatch.setattr("numbagpt.storage.model_file.WordLanguageModel", raise_error)
    with pytest.raises(error_type):
        numbagpt.load(VERSION_1)


def test_weights_are_read_only(names_model):
    with pytest.raises(ValueError, match="read-only"):
        names_model.weights["head"][:] = 0


def assert_rejected(cli, expected_message):
    """Assert that the API and the command reject the path `input-file`, and modify no file."""
    original_files = read_directory()
    with pytest.raises(numbagpt.ModelFileError, match=expected_message):
        numbagpt.load("input-file")
    result = cli("score", "anna", "--model", "input-file")
    assert (result.exit_code, result.stdout) == (1, "") and "input-file" in result.stderr
    assert read_directory() == original_files


INVALID_FILES = {
    "empty": (lambda: b"", "not a numbagpt model"),
    "word list": (lambda: b"anna\nbob\ncarla\n", "not a numbagpt model"),
    "pickle": (lambda: pickle.dumps({"weights": [1.0]}), "not a numbagpt model"),
    "other tensors": (lambda: safetensors.numpy.save({"x": np.zeros(3)}), "another program"),
    "truncated header": (lambda: VERSION_1.read_bytes()[:100], "truncated"),
    "truncated tensors": (lambda: VERSION_1.read_bytes()[:-1], "truncated"),
}


@pytest.mark.parametrize("case", INVALID_FILES)
def test_other_format_or_truncated_file_is_rejected(cli, case):
    get_content, expected_message = INVALID_FILES[case]
    Path("input-file").write_bytes(get_content())
    assert_rejected(cli, expected_message)


def test_missing_file_and_directory_are_rejected(cli):
    assert_rejected(cli, "No such file")
    Path("input-file").mkdir()
    assert_rejected(cli, "Cannot read")


WORD_FORMAT = {"characters": "a", "runs": ["|a|", "||a"], "shortest": 1}


@pytest.mark.parametrize(
    ("section", "changes", "expected_message"),
    [
        ("metadata", {"version": 4}, "version 4.*Upgrade"),
        ("metadata", {"kind": "checkpoint"}, "checkpoint, not a model"),
        ("metadata", {"alphabet": "aen"}, r"wte.*\(7, 6\).*\(4, 6\)"),
        ("metadata", {"alphabet": "ézonea"}, "ascending"),
        ("metadata", {"alphabet": "\x1benozé"}, "U\\+001B"),
        ("metadata", {"form": WORD_FORMAT | {"characters": ""}}, "'form' is invalid"),
        ("metadata", {"form": WORD_FORMAT | {"characters": "ax"}}, "'form' is invalid"),
        ("metadata", {"form": WORD_FORMAT | {"runs": ["|a"]}}, "'form' is invalid"),
        ("metadata", {"form": WORD_FORMAT | {"shortest": 0}}, "'form' is invalid"),
        ("settings", {"width": 12}, r"wte.*\(7, 6\).*\(7, 12\)"),
        ("settings", {"heads": 4}, "heads"),
        ("settings", {"layers": 1}, r"unexpected tensor 'layers\.1\.down'"),
        ("settings", {"layers": 3}, r"'layers\.2\.query' is missing"),
        ("settings", {"context": 10**9}, "context"),
        ("settings", {"precision": "float64"}, "float32"),
        ("history", {"best_step": "late"}, "corrupt.*best_step"),
        ("tensors", {"head": np.full((7, 6), np.nan, np.float32)}, "head.*NaN"),
        ("tensors", {"head": np.full((7, 6), 1e30, np.float32)}, "head.*outside"),
    ],
)
def test_inconsistent_file_is_rejected(cli, section, changes, expected_message):
    metadata, tensors = read_with_numpy(VERSION_1)
    {"metadata": metadata, "tensors": tensors, **metadata}[section].update(changes)
    content = safetensors.numpy.save(tensors, {"numbagpt": json.dumps(metadata)})
    Path("input-file").write_bytes(content)
    assert_rejected(cli, expected_message)
