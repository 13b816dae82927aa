"""Which of a command's lists receive --encoding and --header, and standard input as a list."""

import json

import pytest

from support import get_small_flags, write_list

WORDS = ["zoé", "léa", "ada"]


@pytest.fixture
def generate(cli):
    return lambda *options, **arguments: cli("generate", "-n", 1, *options, **arguments)


def test_encoding_applies_only_to_the_training_lists(generate):
    training_path, known_path = write_list("a.txt", WORDS, "cp1252"), write_list("b.txt", WORDS)
    options = "--input", training_path, "--encoding", "cp1252", "--known"
    log = generate(*options, known_path).stderr
    assert "a.txt: 3 words: 'zoé', 'léa'" in log and "b.txt: 3 words: 'zoé', 'léa'" in log
    assert "not UTF-8 text. Save the file as UTF-8." in generate(*options, training_path).stderr


def test_scored_file_receives_the_options_only_without_a_training_list(cli, names_model_file):
    path, utf8_path = write_list("a.txt", WORDS, "cp1252"), write_list("b.txt", WORDS)
    options = "score", "--encoding", "cp1252", "--header"
    result = cli(*options, "--model", names_model_file, "--file", path)
    assert "a.txt: 2 words: 'léa', 'ada'" in result.stderr
    result = cli(*options, "--input", path, "--file", utf8_path)
    assert "a.txt: 2 words: 'léa'" in result.stderr and "b.txt: 3 words: 'zoé'" in result.stderr


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["al", "bo"], "2 words: 'al'"),
        (["al", "bo, jr.", "cy"], "3 words: 'al'"),
        (["al, bo, cy"], "3 words: 'al'"),
        (["name,n", "al,1", "bo,2"], "2 words: 'al'"),
    ],
)
def test_header_reaches_another_list_only_if_it_is_a_table(generate, lines, expected):
    options = "--input", write_list("a.txt", WORDS), "--block", write_list("b.txt", lines)
    assert f"b.txt: {expected}" in generate(*options, "--header").stderr


def test_training_list_is_read_from_standard_input(cli, generate):
    result = cli("train", "-", "--json", *get_small_flags(), stdin="\n".join(WORDS))
    assert json.loads(result.stdout)["training_words"] == 3
    options = "--input", "-", "--column", "name", "--known", write_list("b.txt", ["al"])
    result = generate(*options, stdin="name,n\nzoé,1\nléa,2\n")
    assert result.exit_code == 0 and "standard input: 2 words: 'zoé', 'léa'" in result.stderr


def test_standard_input_is_at_most_one_list(generate):
    result = generate("--input", "-", "--known", "-", stdin="al\n")
    assert result.exit_code == 2 and "Only one list can be -" in result.stderr
