"""`score`: output formats, row order, and words that the model cannot encode."""

import json
import math
import shutil
import tracemalloc

import pytest

import numbagpt
from support import DATA, NAMES, write_list


@pytest.fixture
def run_score(cli, names_model_file):
    def invoke(*arguments, stdin=None):
        result = cli("score", "--model", names_model_file, *arguments, stdin=stdin)
        assert result.exit_code == 0
        return result.stdout.splitlines()

    return invoke


def parse_strict_json(line):
    return json.loads(line, parse_constant=pytest.fail)


def test_row_contains_word_log_probability_loss_and_known_flag(run_score, names_model):
    emma_score, xqz_score = names_model.score(["emma", "xqz"])
    assert run_score("xqz", "emma", "xqz") == [
        f"xqz\t{xqz_score:.4f}\t{-xqz_score / 4:.4f}\tno\t",
        f"emma\t{emma_score:.4f}\t{-emma_score / 5:.4f}\tyes\t",
        f"xqz\t{xqz_score:.4f}\t{-xqz_score / 4:.4f}\tno\t",
    ]
    assert list(map(parse_strict_json, run_score("emma", "--json"))) == [
        {
            "word": "emma",
            "log_probability": emma_score,
            "loss": -emma_score / 5,
            "known": True,
            "reason": None,
        }
    ]


def test_unencodable_word_reports_a_reason_and_other_words_are_scored(run_score):
    words = ["Emma", "a" * 300, 'a"\\\n\x1bb', "emma"]
    rows = list(map(parse_strict_json, run_score(*words, "--json")))
    assert [row["word"] for row in rows] == words
    assert [row["log_probability"] is row["loss"] is None for row in rows] == [1, 1, 1, 0]
    assert "'E'" in rows[0]["reason"] and rows[0]["known"] and "300 characters" in rows[1]["reason"]
    lines = run_score(*words)
    assert len(lines) == 4 and lines[0].startswith("Emma\t-inf\t") and "\x1b" not in lines[2]


def test_words_are_read_from_arguments_a_file_or_stdin(run_score):
    expected = run_score("ava", "bo", "cleo")
    assert run_score("ava", "--file", write_list("words.txt", ["bo", "", " cleo"])) == expected
    assert run_score("--file", "-", stdin=b"ava\r\nbo\r\ncleo") == expected
    table = write_list("words.csv", ["n;name", "1;ava", "2;bo", "3;cleo"])
    assert run_score("--file", table, "--column", 2) == expected


def test_long_list_preserves_input_order(run_score):
    words = NAMES * 60
    rows = run_score("--file", write_list("words.txt", words))
    assert rows == run_score(*NAMES) * 60 and [row.split("\t")[0] for row in rows] == words


@pytest.mark.parametrize("word", ["=1+1", "+1", "@a", '"a'])
def test_spreadsheet_formula_is_escaped(run_score, word):
    assert run_score(word)[0].startswith(f"'{word}\t")


def test_known_flag_is_null_without_the_words_file(cli):
    shutil.copy(DATA / "version-1.safetensors", "model.safetensors")
    assert cli("score", "anna").stdout.split("\t")[3] == "?"
    assert parse_strict_json(cli("score", "anna", "--json").stdout)["known"] is None


def test_missing_words_are_a_usage_error(cli):
    result = cli("score")
    assert result.exit_code == 2 and "--file" in result.stderr


def test_model_score_normalizes_and_validates_words():
    model = numbagpt.load(DATA / "version-1.safetensors")
    composed, decomposed, unencodable = model.score(iter(["zoé", " zoe\u0301", "zoë"]))
    assert composed == decomposed > unencodable == -math.inf
    assert model.score([]).shape == (0,)
    with pytest.raises(numbagpt.InputError, match=r"words\[1\]"):
        model.score(["anna", math.nan])


def test_scoring_peak_memory_is_below_60_bytes_per_word(names_model):
    words = NAMES * 1000
    tracemalloc.start()
    try:
        names_model.score(words, threads=2)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < 60 * len(words)
