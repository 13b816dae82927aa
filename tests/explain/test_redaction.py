"""Redaction of private and profane words on a page."""

import re
from pathlib import Path

import pytest

import numbagpt
from explain_support import make_untrained_model, parse_page_data, parse_report_samples
from numbagpt.data.known_words import KnownWords
from numbagpt.data.wordlists.default_list import BUNDLED_LIST
from numbagpt.explain import explain_reference
from numbagpt.explain.redaction import RedactionReason, Redactor
from numbagpt.model import Model
from support import NAMES, SMALL, write_list
from tools.golden import ROOT

PRIVATE_WORDS = ["Ana", *(name.capitalize() for name in NAMES[:30])]


def extract_words(page):
    """Return the lowercased letter sequences of `page`, without those of its texts and code."""
    boilerplate = explain_reference(["1"], [], "en", 1) + make_untrained_model("1").explain("1")
    boilerplate += (ROOT / "numbagpt" / "explain" / "texts" / "en.toml").read_text("utf-8")
    return set(re.findall("[a-z]{2,}", page.lower())) - set(
        re.findall("[a-z]{2,}", boilerplate.lower())
    )


def get_replay_samples(page):
    return {
        sample for snapshot in parse_page_data(page)["snapshots"] for sample in snapshot["samples"]
    }


def test_words_of_a_private_list_are_redacted(cli):
    write_list("list.txt", PRIVATE_WORDS)
    cli("explain", "--input", "list.txt")
    page = Path("explain.html").read_text("utf-8")
    assert not extract_words(page) & set(map(str.lower, PRIVATE_WORDS))
    samples = parse_report_samples(numbagpt.report(1, "list.txt"))
    expected = [
        RedactionReason.KNOWN_WORD if word.capitalize() in PRIVATE_WORDS else word
        for word in samples
    ]
    assert parse_page_data(page)["samples"] == expected and RedactionReason.KNOWN_WORD in expected


def test_a_requested_word_is_not_redacted():
    page = explain_reference(PRIVATE_WORDS[:4], PRIVATE_WORDS[1:2], "en", 1)
    assert get_replay_samples(page) & set(PRIVATE_WORDS) == {PRIVATE_WORDS[1]}


def test_a_trained_models_page_explains_a_new_name_and_contains_no_training_word():
    page = numbagpt.train(PRIVATE_WORDS, **SMALL | {"steps": 300}).explain()
    assert not extract_words(page) & set(map(str.lower, PRIVATE_WORDS))
    assert RedactionReason.KNOWN_WORD in get_replay_samples(page)
    assert parse_page_data(page)["words"][0]["text"] in parse_page_data(page)["samples"]


@pytest.mark.parametrize(
    "training_words", [["ANA", "nana", "an"], ["tom", "otto"], ["x", "y", "xy"]]
)
def test_the_probe_word_is_not_in_the_list(training_words):
    [word] = parse_page_data(explain_reference(training_words, [], "en", 1))["words"]
    assert word["text"].lower() not in map(str.lower, training_words)


@pytest.mark.filterwarnings("ignore:.*truncated to the context length")
def test_a_truncated_training_word_is_redacted():
    page = explain_reference(["bcdefghijklmopqrstu"], ["b"], "en", 1)
    assert (
        "bcdefghijklmopqr" not in page
        and RedactionReason.KNOWN_WORD in parse_page_data(page)["samples"]
    )


def test_redaction_is_case_insensitive():
    redactor = Redactor(make_untrained_model("a").language_model, KnownWords("Emma\nStraße"), [])
    assert redactor.redact_samples(["eMMA ", "STRASSE", "Emm"]) == [
        RedactionReason.KNOWN_WORD
    ] * 2 + ["Emm"]


def test_a_profane_sample_is_redacted_and_never_the_example_word():
    redactor = Redactor(make_untrained_model("a").language_model, KnownWords("Yamashita"), [])
    assert redactor.redact_samples(["Fuckel", "Kinoshita"]) == [
        RedactionReason.PROFANITY,
        "Kinoshita",
    ]
    assert redactor.select_example_word(["fuck", "mia"]) == "mia"


def test_only_the_reference_run_on_a_public_list_skips_redaction(monkeypatch):
    monkeypatch.setattr("numbagpt.explain.redaction.is_profane", lambda name, _: "e" in name)
    training_words = numbagpt.read_words(BUNDLED_LIST)
    assert RedactionReason.PROFANITY not in get_replay_samples(
        explain_reference(training_words, [], "en", 1)
    )
    assert RedactionReason.PROFANITY in get_replay_samples(
        explain_reference([*training_words, "qqq"], [], "en", 1)
    )
    assert RedactionReason.PROFANITY in get_replay_samples(
        numbagpt.train(training_words, preset="reference").explain()
    )


@pytest.mark.parametrize("path", [BUNDLED_LIST, ROOT / "input.txt"])
def test_the_default_lists_are_public_until_a_word_differs(path):
    if not path.exists():
        pytest.skip("no reference list: run `make input.txt`")
    model, words = make_untrained_model("a").language_model, numbagpt.read_words(path)
    assert Redactor(model, KnownWords("\n".join(words)), []).redact_samples(["emma"]) == ["emma"]
    changed = "\n".join(word.replace("zzyzx", "zzyzxx").replace("aaban", "aabn") for word in words)
    assert Redactor(model, KnownWords(changed), []).redact_samples(["emma"]) == [
        RedactionReason.KNOWN_WORD
    ]


def test_without_its_words_file_a_model_shows_no_names(names_model):
    model = Model(names_model.language_model, names_model.history, None)
    page = model.explain("emma")
    assert extract_words(page) == {"emma"} and "without its words file" in page
    assert extract_words(model.explain()) == {"ana"}


def test_a_mismatched_words_file_is_not_reported_as_missing(cli, names_model):
    names_model.save("model")
    numbagpt.train(PRIVATE_WORDS, **SMALL).save("other")
    Path("other.words").replace("model.words")
    result = cli("explain", "--model", "model", "--language", "de")
    assert "belongs to another model" in result.stderr and "without" not in result.stderr
    assert "gehört zu einem anderen Modell" in Path("explain.html").read_text("utf-8")
