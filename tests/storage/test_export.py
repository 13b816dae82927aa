"""The ONNX file reproduces the kernels' probabilities.

The tests run it in onnxruntime, or in onnx's reference evaluator where that is not installed.
"""

import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnx
import pytest
import tokenizers
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from onnx.reference import ReferenceEvaluator

import numbagpt
from numbagpt import plain
from numbagpt.cli.export import export
from numbagpt.storage import onnx_export
from numbagpt.storage.onnx_export import export_onnx
from support import DATA, NAMES, TEXT, make_random_model, make_random_text_model, read_directory


def export_and_validate(language_model):
    """Return the exported file's `ModelProto`."""
    export_onnx(language_model, "model.onnx", force=True)
    onnx.checker.check_model("model.onnx", full_check=True)
    return onnx.load("model.onnx")


def create_session(language_model):
    onnx_model = export_and_validate(language_model)
    if not find_spec("onnxruntime"):
        return ReferenceEvaluator(onnx_model)
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession("model.onnx", options)


def get_exported_metadata(model):
    properties = export_and_validate(model.language_model).metadata_props
    return {entry.key: entry.value for entry in properties}


def assert_same_probabilities(language_model, words):
    """Compare with `trace_word`. All words form one batch, padded on the right."""
    tokenizer = language_model.tokenizer
    tokens = np.zeros((len(words), 1 + max(map(len, words))), np.int64)
    for row, word in zip(tokens, words, strict=True):
        row[: len(word) + 1] = [tokenizer.bos_token_id, *tokenizer.encode(word)]
    [logits] = create_session(language_model).run(["logits"], {"tokens": tokens})
    assert logits.shape == (*tokens.shape, tokenizer.vocab_size)
    for actual, word in zip(plain.softmax(logits.astype(float)), words, strict=True):
        expected = language_model.trace_word(word)["probabilities"]
        np.testing.assert_allclose(actual[: len(expected)], expected, rtol=0, atol=1e-5)


@given(
    precision=st.sampled_from(["float32", "float64"]),
    head_count=st.integers(1, 4),
    head_width=st.integers(1, 9),
    layer_count=st.integers(1, 3),
    words=st.lists(st.text("abcé", max_size=7), min_size=1, max_size=5),
)
def test_probabilities_match_for_any_config_and_batch(
    precision, head_count, head_width, layer_count, words
):
    dimensions = {"width": head_count * head_width, "heads": head_count, "layers": layer_count}
    assert_same_probabilities(make_random_model("abcé", precision=precision, **dimensions), words)


@pytest.mark.parametrize("preset", ["reference", "quick"])
def test_probabilities_match_for_trained_model(preset):
    model = numbagpt.train(NAMES[:100], preset=preset, validation=0, threads=1)
    assert_same_probabilities(model.language_model, NAMES[:100])


def test_metadata_separates_training_characters_from_vocabulary(names_model):
    words = ["Zoë", "Åsa", "Noa", "花子"]
    model = numbagpt.train(words, start=names_model, steps=1, validation=0, threads=1)
    metadata = get_exported_metadata(model)
    assert metadata == {
        "alphabet": model.alphabet,
        "characters": "NZaosÅë子花",
        "bos": str(len(model.alphabet)),
        "context": str(model.settings.context),
    }
    assert set(metadata["characters"]) < set(metadata["alphabet"])


def test_version_1_model_allows_entire_vocabulary():
    model = numbagpt.load(DATA / "version-1.safetensors")
    assert get_exported_metadata(model)["characters"] == model.alphabet


def test_sequence_longer_than_context_is_rejected():
    session = create_session(make_random_model("ab", context=4))
    with pytest.raises(Exception, match=r"out of (data )?bounds"):
        session.run(["logits"], {"tokens": np.zeros((1, 5), np.int64)})


def run_export(*arguments):
    return CliRunner().invoke(export, list(map(str, arguments)), catch_exceptions=False)


def test_exported_file_contains_no_training_word(names_model_file):
    assert run_export(names_model_file).exit_code == 0
    content = Path("model.onnx").read_bytes()
    assert onnx.load_from_string(content).graph.input[0].name == "tokens"
    assert [name for name in NAMES if len(name) > 4 and name.encode() in content] == []


def test_force_replaces_output_but_never_input(names_model):
    names_model.save("m.safetensors")
    Path("model.onnx").write_text("original")
    original_files = read_directory()
    with pytest.raises(numbagpt.OutputError, match="exists"):
        run_export("m.safetensors")
    for input_path in ("m.safetensors", "m.safetensors.words"):
        with pytest.raises(numbagpt.SettingsError, match="is an input"):
            run_export("m.safetensors", "-o", input_path, "--force")
    assert read_directory() == original_files
    run_export("m.safetensors", "--force")
    onnx.checker.check_model("model.onnx")


def test_missing_extra_error_gives_install_command(names_model, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(numbagpt.NumbaGPTError, match=r"python\S* -m pip install onnx$"):
        export_onnx(names_model.language_model, "model.onnx")
    assert read_directory() == {}


@pytest.mark.parametrize("token_shift", [False, True])
@pytest.mark.parametrize("text", ["a", TEXT[:70]], ids=["one token", "beyond the context"])
def test_text_network_matches_the_kernels(token_shift, text):
    model = make_random_text_model(layers=2, heads=4, token_shift=token_shift)
    trace = model.trace_text(text)
    [logits] = create_session(model).run(["logits"], {"tokens": trace["tokens"][None].astype(int)})
    np.testing.assert_allclose(logits[0], trace["logits"], atol=1e-4)


def test_text_model_writes_its_tokenizer(text_model):
    text_model.export("first.onnx")
    text_model.export("second.onnx")
    tokenizer = tokenizers.Tokenizer.from_file("tokenizer.json").compile()
    assert tokenizer.encode(TEXT).ids == text_model.encode(TEXT)
    files = read_directory()
    with pytest.raises(numbagpt.OutputError, match=r"tokenizer\.json exists"):
        numbagpt.train_text(TEXT, steps=0, vocab_size=260).export("third.onnx")
    assert read_directory() == files


def test_graph_that_differs_from_the_kernels_is_rejected(monkeypatch, names_model):
    template = onnx_export._LAYER_TEMPLATE.replace("Relu", "Abs")
    monkeypatch.setattr(onnx_export, "_LAYER_TEMPLATE", template)
    with pytest.raises(numbagpt.OutputError, match="differ from the kernels"):
        names_model.export("model.onnx")
    assert not read_directory()


@pytest.mark.parametrize("name", ["model.js", "model.gguf", "model"])
def test_other_file_formats_are_rejected(names_model, name):
    with pytest.raises(numbagpt.SettingsError, match=r"must end in \.onnx"):
        names_model.export(name)
    assert not read_directory()
