"""The command, the Python interface, and a page's content. None of these needs a browser."""

import html
import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

import numbagpt
from explain_support import (
    KANJI,
    MARKUP,
    make_untrained_model,
    parse_page_data,
    parse_report_samples,
)
from numbagpt.data.wordlists.default_list import BUNDLED_LIST
from numbagpt.explain import explain_reference
from numbagpt.explain.gradient_check import check_gradient
from support import NAMES, SMALL, read_directory, run_python, write_list
from tools.golden import ROOT

TEXT_DIRECTORY = ROOT / "numbagpt" / "explain" / "texts"


def read_page_data(path="explain.html"):
    return parse_page_data(Path(path).read_text(encoding="utf-8"))


def get_explained_words(data):
    return [word["text"] for word in data["words"]]


def test_without_options_it_explains_the_reference_run_and_not_a_saved_model(cli, names_model):
    names_model.save("model.safetensors")
    Path("input.txt").write_bytes(BUNDLED_LIST.read_bytes())
    result = cli("explain")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "add --model model.safetensors.\n" in result.stderr
    assert result.stderr.endswith("Wrote explain.html.\n")
    assert get_explained_words(read_page_data()) == ["ana"]
    assert read_page_data()["samples"] == parse_report_samples(numbagpt.report())
    assert '<html lang="en">' in Path("explain.html").read_text(encoding="utf-8")


def test_seed_input_language_and_output_options_take_effect(cli):
    write_list("list.txt", ["otto", "tom", "moto"])
    cli("explain", "--input", "list.txt", "--seed", -5, "--language", "de", "-o", "seite.html")
    losses = re.findall(r"Verlust (.*)", numbagpt.report(-5, "list.txt"))
    data = read_page_data("seite.html")
    assert [f"{loss:.4f}" for _, loss in data["history"]["training_curve"]] == losses
    assert get_explained_words(data) == ["ott"]
    assert "Residualstrom" in Path("seite.html").read_text(encoding="utf-8")


def test_list_options_select_a_column(cli):
    write_list("table.csv", ["stadt;name", "ulm;zoë", "bonn;leo"], "cp1252")
    cli("explain", "--input", "table.csv", "--column", "name", "--encoding", "cp1252")
    assert read_page_data()["labels"] == [*"elozë", "BOS"]


def test_the_command_writes_the_page_that_python_returns(cli, names_model, names_model_file):
    cli("explain", "emma", "--model", names_model_file, "--seed", 3)
    page = numbagpt.load(names_model_file).explain("emma", seed=3)
    assert Path("explain.html").read_bytes() == page.encode()
    assert parse_page_data(page)["samples"] == names_model.generate(seed=3)


def test_words_are_normalized_case_matched_and_deduplicated():
    page = explain_reference(["zoé", "leo"], [" Zoe\u0301", "zoé", "LEO"], "en", 1)
    assert get_explained_words(parse_page_data(page)) == ["zoé", "leo"]


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        (["Zoë"], 1, "'ë' is not in the model's vocabulary"),
        (["a" * 16], 1, "it has 16 characters, and the model's limit is 15"),
        ([" "], 1, "Cannot explain an empty word"),
        (list("abcdefghi"), 2, "9 words, and the limit is 8"),
        (["--seed", 2**63], 2, "--seed must be"),
        (["--language", "fr"], 2, "'fr' is not one of"),
        (["--model", "other"], 2, "contradict each other"),
        (["-o", "missing/page.html"], 1, "Cannot write missing/page.html"),
        (["-o", "."], 2, "directory"),
        (["-o", "./names.txt", "--force"], 2, "which is an input"),
        (["-o", "pages/"], 2, "directory"),
    ],
)
def test_invalid_arguments_report_the_cause_and_write_nothing(
    cli, names_file, arguments, exit_code, message
):
    before = read_directory()
    result = cli("explain", "--input", names_file, *arguments)
    assert result.exit_code == exit_code and message in result.stderr
    assert read_directory() == before


@pytest.mark.parametrize("output", ["model", "model.words"])
def test_the_page_never_replaces_the_model(cli, names_model, output):
    names_model.save("model")
    before = read_directory()
    assert cli("explain", "--model", "model", "-o", output, "--force").exit_code == 2
    assert read_directory() == before


def test_an_existing_output_is_rejected_before_the_list_is_read(cli, names_file):
    Path("explain.html").write_text("mine")
    result = cli("explain", "--input", "missing.txt")
    assert result.exit_code == 1 and "explain.html exists. Use --force" in result.stderr
    assert Path("explain.html").read_text() == "mine"
    cli("explain", "mia", "--input", names_file, "--force")
    assert get_explained_words(read_page_data()) == ["mia"]


@pytest.mark.parametrize("has_browser", [True, False])
def test_open_passes_the_file_to_the_browser(cli, names_file, monkeypatch, has_browser):
    opened = []
    monkeypatch.setattr("webbrowser.open", lambda url: opened.append(url) or has_browser)
    cli("explain", "--input", names_file, "-o", "closed.html")
    result = cli("explain", "--input", names_file, "-o", "my page.html", "--open")
    assert opened == [Path("my page.html").resolve().as_uri()]
    assert result.exit_code == 0 and ("no browser" in result.stderr) != has_browser


def test_help_imports_neither_numpy_nor_llvmlite_nor_jinja():
    code = (
        "import sys; from numbagpt.cli import main;"
        "main(['explain', '--help'], standalone_mode=False);"
        "print({'numpy', 'llvmlite', 'jinja2'} & set(sys.modules))"
    )
    lines = run_python(code).stdout.splitlines()
    assert b"[WORD]..." in lines[0] and lines[-1] == b"set()"


def test_a_page_is_a_string_and_save_overwrites_only_with_force(names_model):
    page = names_model.explain("emma")
    assert isinstance(page, str) and page.lstrip().startswith("<!DOCTYPE html>")
    page.save("page.html")
    with pytest.raises(numbagpt.OutputError, match="directory"):
        page.save("pages/")
    other = names_model.explain("mia")
    with pytest.raises(numbagpt.OutputError, match="exists"):
        other.save("page.html")
    assert get_explained_words(read_page_data("page.html")) == ["emma"]
    other.save("page.html", force=True)
    assert get_explained_words(read_page_data("page.html")) == ["mia"]


def test_repr_html_wraps_the_page_in_an_iframe(names_model):
    page = names_model.explain("emma")
    frame = re.fullmatch(r'<iframe [^>]*srcdoc="([^"<>]*)"></iframe>', page._repr_html_())
    assert html.unescape(frame[1]) == page
    assert len(repr(page)) < 80  # a notebook stores this as well


def test_python_rejects_an_unknown_language(names_model):
    with pytest.raises(numbagpt.SettingsError, match="de or en"):
        names_model.explain(language="fr")


def test_explain_does_not_change_the_weights(names_model):
    before = names_model.weights
    names_model.explain("emma")
    np.testing.assert_equal(names_model.weights, before)


def test_backpropagation_and_finite_differences_agree_for_a_float32_model_with_dropout():
    model = make_untrained_model(
        "abc", layers=2, dropout=0.5, weight_decay=0.1, precision="float32"
    )
    check = parse_page_data(model.explain("cab"))["words"][0]["gradient_check"]
    assert abs(check["gradient"]) > 0.01
    assert check["numerical_gradient"] == pytest.approx(check["gradient"], rel=1e-4)
    assert check["loss"] == pytest.approx(model.loss(["cab"]), rel=1e-5)
    assert check["weight"] == model.weights["wte"][2, check["feature"]]


def test_the_finite_difference_step_shrinks_at_a_relu_sign_change():
    model = make_untrained_model("ab", precision="float64")
    language_model = model.language_model
    network, feature = language_model.network, check_gradient(language_model, "ab")["feature"]
    # Choose one neuron's weights so that its input is zero when the weight is 3e-6 higher.
    before = model.trace("ab")["layers.0.mlp_input"][1]
    network.weights.wte[0, feature] += 3e-6
    after = model.trace("ab")["layers.0.mlp_input"][1]
    network.weights.wte[0, feature] -= 3e-6
    weights = network.get_state_dict()
    change = (after - before) - after * ((after - before) @ after) / (after @ after)
    weights["layers.0.up"][0] = change / np.linalg.norm(change) * 0.1
    check = check_gradient(language_model, "ab")
    assert check["feature"] == feature and check["delta"] < 3e-6
    assert f"{check['numerical_gradient']:.4f}" == f"{check['gradient']:.4f}"


def test_both_gradients_agree_to_four_decimals_for_every_word(names_model):
    checks = [check_gradient(names_model.language_model, name) for name in NAMES[:100]]
    numerical, analytical = (
        [f"{check[key]:.4f}" for check in checks] for key in ("numerical_gradient", "gradient")
    )
    assert numerical == analytical


def test_adams_moments_are_zero_before_a_tokens_first_gradient():
    training_words = [*("a" * length for length in range(1, 10))] * 2000 + ["z"]
    [word] = parse_page_data(explain_reference(training_words, ["z"], "en", 1))["words"]
    adam = word["gradient_check"]["adam"]
    assert adam["mean"]["before"] == adam["variance"]["before"] == 0
    assert adam["mean"]["after"] == pytest.approx(0.15 * word["gradient_check"]["gradient"])


def test_neighbors_are_those_with_the_highest_cosine(names_model):
    wte = names_model.weights["wte"].astype(float)
    cosines = [wte[0] @ row / np.linalg.norm(wte[0]) / np.linalg.norm(row) for row in wte]
    neighbors = parse_page_data(names_model.explain("emma"))["neighbors"]["0"]
    assert neighbors["tokens"] == np.argsort(cosines)[::-1][1:6].tolist()
    assert neighbors["cosines"] == pytest.approx(sorted(cosines)[::-1][1:6], abs=1e-4)


def test_the_page_reports_when_no_new_name_is_sampled():
    model = numbagpt.train(["a"], **SMALL)
    assert "sampled none that is absent from its list" in model.explain("a")
    assert [word["text"] for word in parse_page_data(model.explain())["words"]] == ["a"]


def test_markup_in_words_is_escaped():
    page = explain_reference(MARKUP, MARKUP, "en", 1)
    assert get_explained_words(parse_page_data(page)) == MARKUP
    assert not any(word in page for word in MARKUP[:3])


def test_invisible_characters_get_a_label():
    labels = parse_page_data(make_untrained_model(" a\u0e31\u200d").explain("a"))["labels"]
    assert labels == ["␣", "a", "◌\u0e31", "U+200D", "BOS"]


def test_the_reference_page_is_under_one_megabyte():
    page = explain_reference(numbagpt.read_words(BUNDLED_LIST), [], "de", 1)
    assert len(page.encode()) < 1_000_000


@pytest.mark.parametrize(
    ("width", "length", "word_count", "min_position_count"),
    [(32, 12, 1, 13), (128, 255, 1, 32), (128, 8, 8, 4), (256, 30, 1, 20)],
)
def test_a_large_model_stays_under_five_megabytes(width, length, word_count, min_position_count):
    model = make_untrained_model(KANJI, layers=4, width=width, heads=8, context=length + 1)
    page = model.explain(*(KANJI[start : start + length] for start in range(word_count)))
    assert len(page.encode()) < 5_000_000
    for word in parse_page_data(page)["words"]:
        assert (
            word["position_count"] >= min_position_count and len(word["token_losses"]) == length + 1
        )


def test_a_replay_of_many_long_words_in_a_large_vocabulary_stays_under_five_megabytes():
    training_words = [KANJI[start : start + 15] for start in range(0, len(KANJI), 15)]
    assert len(explain_reference(training_words, training_words[:8], "en", 1).encode()) < 5_000_000


def test_a_replay_of_many_layers_and_heads_stays_under_five_megabytes():
    training_words = [KANJI[start : start + 40] for start in range(8)]
    model = numbagpt.train(
        training_words, **SMALL | {"width": 32, "layers": 8, "heads": 32, "steps": 30}
    )
    page = model.explain(*training_words)
    assert len(page.encode()) < 5_000_000 and len(parse_page_data(page)["snapshots"]) > 10


@pytest.mark.parametrize("directory", [TEXT_DIRECTORY, TEXT_DIRECTORY / "text_model"])
def test_both_languages_have_the_same_keys_and_slots(directory):
    def extract_slots(texts):
        if isinstance(texts, dict):
            return {key: extract_slots(text) for key, text in texts.items()}
        if isinstance(texts, list):
            return list(map(extract_slots, texts))
        return sorted(re.findall(r"\{\w+\}", texts))

    english, german = ((directory / f"{name}.toml").read_text("utf-8") for name in ("en", "de"))
    assert extract_slots(tomllib.loads(english)) == extract_slots(tomllib.loads(german))


def test_the_manual_lists_every_value_of_a_trace():
    manual = (ROOT / "docs" / "explain.md").read_text("utf-8").partition("## `model.trace`")[2]
    documented = re.findall(r"`(.*?)`", "".join(re.findall(r"(?m)^\| `[^|]*", manual)))
    traced = make_untrained_model("a").trace("a")
    assert documented == [name.replace("layers.0.", "layers.i.") for name in traced]
