"""`generate -o`: tables, and the names of standard output."""

import csv
import os
from pathlib import Path

import pytest

import numbagpt
from support import COMMAND, SMALL, start_process, wait_for_process

POSIX_ONLY = pytest.mark.skipif(os.name == "nt", reason="needs /dev/stdout")


@pytest.fixture
def formula_model_file():
    words = ["=A2", "=B1,2", '+A"1', "@B2;=A1", "-A1", "B=2"]
    numbagpt.train(words, **SMALL).save("formulas.safetensors")
    return "formulas.safetensors"


@pytest.mark.parametrize("delimiter", [",", ";"])
def test_csv_output_has_one_text_cell_per_name(cli, formula_model_file, delimiter):
    arguments = "generate", "--model", formula_model_file, "--seed", 1, "-n", 50
    names = cli(*arguments).stdout.splitlines()
    assert cli(*arguments, "-o", "out.CSV").exit_code == 0
    rows = list(csv.reader(Path("out.CSV").read_text().splitlines(), delimiter=delimiter))
    assert rows == [[name if name[0] == "B" else "'" + name] for name in names]


def test_plain_output_is_unescaped_and_can_be_excluded(cli, formula_model_file):
    arguments = "generate", "--model", formula_model_file, "--seed", 1, "--exclude", ","
    arguments += "--exclude", ";", "--exclude", '"'
    cli(*arguments, "-o", "out.txt")
    assert Path("out.txt").read_text() == cli(*arguments).stdout
    second = cli(*arguments, "--known", "out.txt").stdout.split()
    assert len(second) == 20 and not set(second) & set(Path("out.txt").read_text().split())


def test_csv_output_can_be_excluded(cli):
    arguments = "generate", "--style", "towns/japan", "--seed", 1
    cli(*arguments, "-o", "out.csv")
    second = cli(*arguments, "--known", "out.csv").stdout.split()
    assert len(second) == 20 and not set(second) & set(Path("out.csv").read_text("utf-8").split())


def test_csv_output_has_one_row_per_text(cli, text_model_file):
    cli("generate", "=1+", "--model", text_model_file, "-n", 2, "-o", "out.csv")
    rows = list(csv.reader(Path("out.csv").read_text("utf-8").splitlines()))
    assert [[cell[:4] for cell in row] for row in rows] == [["'=1+"]] * 2


@pytest.mark.parametrize("fixture", ["names_model_file", "text_model_file"])
@pytest.mark.parametrize("output", ["-", pytest.param("/dev/stdout", marks=POSIX_ONLY)])
def test_standard_output_is_appended_to(cli, request, fixture, output):
    arguments = "generate", "--model", request.getfixturevalue(fixture), "--seed", 1
    log = Path("log")
    log.write_bytes(b"earlier\n")
    with log.open("ab") as file:
        wait_for_process(
            start_process([*COMMAND, *arguments, "-o", output, "--force"], stdout=file)
        )
    assert log.read_text("utf-8") == "earlier\n" + cli(*arguments).stdout
    assert not Path("-").exists()


def test_commands_that_write_only_files_reject_standard_output(cli, names_file):
    result = cli("train", names_file, "-o", "-")
    assert result.exit_code == 2 and "- is standard output" in result.stderr
