"""The commands on running text."""

import json
import math
import signal
from pathlib import Path

import pytest

import numbagpt
from support import (
    COMMAND,
    NAMES,
    SMALL_TEXT_OPTIONS,
    TEXT,
    get_small_flags,
    start_process,
    wait_for_process,
)
from systems import on_posix

FLAGS = get_small_flags(**SMALL_TEXT_OPTIONS)


def test_train_saves_the_model_that_python_trains(cli, text_file):
    summary = json.loads(cli("train", "--text", text_file, *FLAGS, "--json").stdout)
    expected = numbagpt.train_text(TEXT, **SMALL_TEXT_OPTIONS)
    assert Path("model.safetensors").read_bytes() == expected.__getstate__()
    assert summary["validation_bits"] == expected.history.validation_loss / math.log(2)
    assert len(summary["sample"]) == 1000


def test_summary_reports_memorization(cli):
    Path("poem.txt").write_text(" ".join(NAMES[:150]))
    flags = get_small_flags(**SMALL_TEXT_OPTIONS | {"steps": 500, "width": 32, "context": 32})
    stdout = cli("train", "--text", "poem.txt", *flags).stdout
    assert "nats" in stdout and "bits" in stdout and "Sample:" in stdout
    assert int(stdout.splitlines()[-1].partition("%")[0]) > 50


def test_validation_file_and_several_texts(cli, text_file):
    Path("other.txt").write_text("Another text.\n" * 20)
    arguments = text_file, "-", "--validation", "other.txt", "--json"
    summary = json.loads(cli("train", "--text", *arguments, *FLAGS, stdin="From a pipe.").stdout)
    assert (summary["training_characters"], summary["validation_characters"]) == (
        len(TEXT) + 13,
        280,
    )


def test_generate_prints_what_python_returns(cli, text_model, text_model_file):
    arguments = (
        "generate",
        "The miller",
        "--model",
        text_model_file,
        "--seed",
        1,
        "--max-length",
        200,
    )
    expected = text_model.generate("The miller", seed=1, max_length=200)
    assert cli(*arguments).stdout == expected + "\n"
    assert cli(*arguments, "--stop", ".").stdout == expected.partition(".")[0] + "\n"
    first, second = map(json.loads, cli(*arguments, "-n", 2, "--json").stdout.splitlines())
    assert first["prompt"] + first["continuation"] == expected and first != second
    cli(*arguments, "-o", "out.txt")
    assert Path("out.txt").read_text("utf-8") == expected + "\n"


def test_interactive_continues_each_line(cli, text_model_file):
    arguments = "--model", text_model_file, "--interactive", "--stop", ".", "--temperature", 0
    stdout = cli("generate", *arguments, stdin="A grey\nThe mil\n").stdout
    assert "A grey heron " in stdout and "The miller " in stdout


def test_score_prints_a_row_for_each_text(cli, text_model, text_model_file, text_file):
    stdout = cli("score", "=1+1", "--model", text_model_file, "--file", text_file).stdout
    formula, book = (line.split("\t") for line in stdout.splitlines())
    assert formula[0] == "'=1+1" and (book[0], book[4]) == ("book.txt", str(len(TEXT)))
    assert float(book[2]) == pytest.approx(text_model.loss(TEXT), abs=1e-4)


def test_tokenize_prints_tokens_and_their_merges(cli, text_model, text_model_file):
    arguments = "tokenize", " the harbour", "--model", text_model_file
    rows = [line.split("\t") for line in cli(*arguments).stdout.splitlines()]
    assert [int(token) for token, _ in rows] == text_model.encode(" the harbour")
    assert "".join(json.loads(name) for _, name in rows) == " the harbour"
    merges = list(map(json.loads, cli(*arguments, "--merges", "--json").stdout.splitlines()))
    assert len(merges) == len(" the harbour") - len(rows)
    assert all(merge["left"] + merge["right"] == merge["token"] for merge in merges)


def test_tokenize_trains_a_tokenizer(cli, text_file):
    stdout = cli("tokenize", "--input", text_file, "--vocab-size", 260, "--merges").stdout
    assert [line.split("\t")[0] for line in stdout.splitlines()] == ["256", "257", "258"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("generate --model TEXT --suffix a", "--suffix applies to word lists"),
        ("generate --model TEXT --likeliest", "--likeliest applies to word lists"),
        ("generate --model WORDS --stop a", "--stop applies to running text"),
        ("score a --model TEXT --column 1", "--column applies to word lists"),
        ("train --text book.txt --mix 1", "--mix applies to word lists"),
        ("train book.txt --vocab-size 300", "--vocab-size applies to running text"),
        ("train --text book.txt -o book.txt --force", "which is an input"),
        ("train --text", "Could not load Tiny Shakespeare"),
        ("tokenize a --model WORDS", "is a word model"),
    ],
)
def test_invalid_command_is_rejected(
    cli, text_file, text_model_file, names_model_file, command, message
):
    paths = {"TEXT": text_model_file, "WORDS": names_model_file}
    result = cli(*(paths.get(argument, argument) for argument in command.split()))
    assert result.exit_code and message in result.stderr
    assert [path.name for path in Path().iterdir()] == ["book.txt"]


@on_posix
@pytest.mark.parametrize("exit_code", [130, 141], ids=["Ctrl-C", "closed pipe"])
def test_endless_stream_stops_without_a_traceback(text_model_file, exit_code):
    process = start_process(
        [*COMMAND, "generate", "--model", text_model_file, "--max-length", 10**12]
    )
    assert process.stdout.readline()
    if exit_code == 130:
        process.send_signal(signal.SIGINT)
    else:
        process.stdout.close()
    assert wait_for_process(process).returncode == exit_code
