"""`numbagpt run`: Go's flag syntax, and the encodings and whitespace of input files."""

import unicodedata
from pathlib import Path

import pytest

import numbagpt
from support import write_list
from tools.golden import CASES, INT64_MAX, INT64_MIN, SMALL_LISTS

CASE_BY_NAME = {case.name: case for case in CASES}
UMLAUTS_CASE = CASE_BY_NAME["umlauts"]


@pytest.mark.parametrize(
    "flags",
    ["-seed -1 -input {}", "-seed=-1 -input={}", "--seed -1 --input {}", "--input={} --seed=-1"],
)
def test_go_flag_syntax_is_accepted(cli, flags):
    result = cli("run", *(flag.format(CASE_BY_NAME["no-a"].path) for flag in flags.split()))
    assert (result.exit_code, result.stdout_bytes) == (0, CASE_BY_NAME["no-a"].golden.read_bytes())


@pytest.mark.parametrize("seed", ["42", "+42", "052", "0o52", "0x2a", "0b101010", "4_2"])
def test_go_integer_literals_are_accepted(cli, seed):
    result = cli("run", "-seed", seed, "-input", CASE_BY_NAME["one-word"].path)
    assert result.stdout_bytes == CASE_BY_NAME["one-word"].golden.read_bytes()


def test_defaults_are_seed_1_and_input_txt(cli):
    path = write_list("input.txt", ["ada", "bob"])
    assert cli("run").stdout == numbagpt.report() == numbagpt.report(seed=1, input=path.resolve())


@pytest.mark.parametrize("flag", ["-h", "-help", "--help"])
def test_help_lists_exactly_the_go_flags(cli, flag):
    result = cli("run", flag)
    flags = [line.split(",")[0].strip() for line in result.stdout.splitlines() if line[:3] == "  -"]
    assert (result.exit_code, flags) == (0, ["-seed", "-input", "-h"])


@pytest.mark.parametrize(
    ("flags", "expected_text"),
    [
        ("-sed 2", "'-sed'"),
        ("--steps 5", "--steps"),
        ("-seed", "-seed"),
        ("-seed x", "'x'"),
        ("-seed 1.5", "'1.5'"),
        ("-seed 08", "'08'"),
        (f"-seed {INT64_MAX + 1}", str(INT64_MAX)),
        (f"-seed {INT64_MIN - 1}", str(INT64_MIN)),
        ("names.txt", "names.txt"),
    ],
)
def test_invalid_flag_exits_with_2(cli, flags, expected_text):
    result = cli("run", "-input", UMLAUTS_CASE.path, *flags.split())
    assert (result.exit_code, result.stdout) == (2, "") and expected_text in result.stderr


FILE_ENCODERS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").strip().encode(),
    "spaces": lambda text: text.replace("\n", "\xa0\n\n \t").encode(),
    "UTF-8 with BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "NFD": lambda text: unicodedata.normalize("NFD", text).encode(),
}


@pytest.mark.parametrize("variant", FILE_ENCODERS)
def test_encoding_and_whitespace_variants_give_the_same_report(variant):
    Path("list.txt").write_bytes(FILE_ENCODERS[variant](UMLAUTS_CASE.path.read_bytes().decode()))
    assert (
        numbagpt.report(UMLAUTS_CASE.seed, "list.txt").encode() == UMLAUTS_CASE.golden.read_bytes()
    )


def test_encoding_error_does_not_suggest_an_unsupported_option(cli):
    message = cli("run", "-input", write_list("list.txt", ["zoé"], "cp1252")).stderr
    assert "Save the file as UTF-8" in message and "--encoding" not in message


def test_table_is_read_as_whole_lines():
    report = numbagpt.report(input=write_list("list.csv", ["x,1", "y,2"]))
    assert report.startswith("Dokumente: 2\nVokabular: 6 ")


def test_truncated_word_count_is_reported(cli):
    path = write_list("list.txt", ["a" * 15, "b" * 16, "c" * 300])
    result = cli("run", "-input", path)
    assert result.exit_code == 0 and "2 words are longer than 15 characters" in result.stderr
    with pytest.warns(numbagpt.NumbaGPTWarning, match="longer than 15"):
        assert numbagpt.report(input=path) == result.stdout


def test_report_prints_nothing(capfd):
    numbagpt.report(input=SMALL_LISTS / "one-word.txt")
    assert capfd.readouterr() == ("", "")


def test_word_preview_is_logged_to_stderr(cli):
    result = cli("run", "-input", write_list("list.txt", ["# a", "1. b", "c", "d"]))
    assert result.stderr == "list.txt: 4 words: '# a', '1. b', 'c', ...\n"
