"""--where, --weight and joined columns, in Python and in commands with several lists."""

import json
import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from in_memory_files import parse_words

from numbagpt.cli.lists import ListReader
from numbagpt.errors import InputError, SettingsError
from support import get_small_flags, write_list

TABLE = "n;first;last;sex\n9;Zoé;Roy;w\n50;Ben;Li;m\n4;Eve;;W\n7;Zoé;Li;w\n1;Ida;Roy;w\n2;Kim;Li;d"


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"SEX": "w"}, ["Zoé", "Eve", "Zoé", "Ida"]),
        (["sex=w", "last = roy"], ["Zoé", "Ida"]),
        (["sex=m", "4=d"], ["Ben", "Kim"]),
        ({"sex": ["m", "d"], "n": 2}, ["Kim"]),
        ("last=", ["Eve"]),
        (["first!=zoé", "first != Kim", "sex=w"], ["Eve", "Ida"]),
        ("last!=", ["Zoé", "Ben", "Zoé", "Ida", "Kim"]),
    ],
)
def test_where_filters_rows(where, expected):
    assert parse_words(TABLE, column="first", where=where) == expected


def test_excluded_value_may_be_in_the_detected_word_column():
    assert parse_words("name,n\nAl,2\n_RARE,9\nBo,1", where="name!=_RARE") == ["Al", "Bo"]


@pytest.mark.parametrize("count", ["..", "-", "*", "x", "[x]", "…"])
def test_withheld_count_is_the_smallest_count(count, caplog):
    caplog.set_level("INFO", "numbagpt")
    assert compute_first_weight(count, 0, 25) == 0.5
    assert (
        f"line 2: counting {count!r}, and any other withheld count, as the smallest" in caplog.text
    )


def test_where_value_without_a_match_raises():
    with pytest.raises(InputError, match=r"no row with 'f' in column 4.*'w', 'm', 'W', 'd'"):
        parse_words(TABLE, column="first", where=["sex=m", "sex=f"])


@pytest.mark.parametrize(
    "options",
    [{"where": "sex"}, {"where": "=w"}, {"weight": 1.5}, {"weight": 1, "cells": True}],
)
def test_invalid_options_raise(options):
    with pytest.raises(SettingsError, match=next(iter(options))):
        parse_words(TABLE, **options)


def test_two_columns_are_joined():
    assert parse_words(TABLE, column=["first", 3])[:3] == ["Zoé Roy", "Ben Li", "Eve"]


def test_weights_are_capped_square_roots_of_summed_counts():
    words = parse_words(TABLE + "\n0;Noa;Li;w", column="first", where={"sex": "w"}, weight="n")
    assert words == ["Zoé", "Eve", "Ida"]
    assert words.get_weights() == [math.sqrt(3), 1, 0.5]  # 16, 4 and 1; the first is capped


def compute_first_weight(*counts):
    """Return the first word's weight, in a table that is padded to a median count of 100."""
    rows = [
        f"w{chr(0x4E00 + index)};{count}" for index, count in enumerate([*counts, *[100] * 200])
    ]
    return parse_words("\n".join(["name;n", *rows]), weight="n").get_weights()[0]


@pytest.mark.parametrize(
    ("counts", "expected_count"),
    [
        (["1 600"], 1600),
        (["1'600"], 1600),
        (["1.600", "1.234.567"], 1600),
        (["1,600", "2.5"], 1600),
        (["1,600", "2,5"], 1.6),
        (["1.600,00"], 1600),
        (["0.125"], 0.125),
        (["12,5 %"], 12.5),
        (["1e3"], 1000),
        (["<5"], 2.5),
        (["9999999"], 10_000),
    ],
)
def test_locale_formatted_counts_are_parsed(counts, expected_count):
    assert compute_first_weight(*counts) == math.sqrt(expected_count / 100)


@pytest.mark.parametrize("count", ["1.234", "1,234"])
def test_ambiguous_decimal_separator_raises(count):
    with pytest.raises(InputError, match=r"line 2: .* may be (1234 or 1.234|1.234 or 1234)\."):
        compute_first_weight(count)


def test_json_numbers_are_unambiguous():
    text = json.dumps({"Al": 1.125, "Bo": 4.5, "Cy": 4.5})
    assert parse_words(text, "a.json", weight="value").get_weights() == [0.5, 1, 1]


@pytest.mark.parametrize("count", ["", "many", "-3", "1e999", "9" * 400, "3-5", "1.2.3", "²"])
def test_invalid_count_raises(count):
    with pytest.raises(InputError, match=r"line 3: .* is not a count"):
        compute_first_weight(5, count)


@given(st.lists(st.integers(1, 10**12), min_size=2, max_size=40))
def test_weights_are_monotonic_and_capped(counts):
    rows = [f"{chr(0x4E00 + index)},{count}" for index, count in enumerate(sorted(counts))]
    weights = parse_words("\n".join(rows), column=1, weight=2, header=False).get_weights()
    assert weights == sorted(weights) and weights[0] > 0
    assert weights[-1] <= min(10, math.sqrt(len(weights))) and weights[(len(weights) - 1) // 2] == 1


def make_lists(training_paths, other_paths, **options):
    keys = "column", "where", "weight", "sheet", "cells", "lines", "header", "encoding"
    return ListReader(
        dict.fromkeys(keys) | options, map(Path, training_paths), map(Path, other_paths)
    )


def test_where_applies_only_to_training_tables():
    write_list("a.csv", [TABLE])
    write_list("b.txt", ["first sex n", "Ada w 1", "Bob m 2"])
    write_list("plain.txt", ["# a, b", "1. Uma", "2. Ute"])
    write_list("known.json", ['["Al", "Bo"]'])
    other_paths = ["a.csv", "known.json"]
    lists = make_lists(
        ["a.csv", "b.txt", "plain.txt"], other_paths, column="first", where="sex=w", weight="n"
    )
    training_words = [parsed.words for parsed in lists.read_training_lists()]
    assert training_words == [["Zoé", "Eve", "Ida"], ["Ada"], ["Uma", "Ute"]]
    known_words = lists.read_other_lists(map(Path, other_paths))
    assert known_words == ["Zoé", "Ben", "Eve", "Zoé", "Ida", "Kim", "Al", "Bo"]


def test_inapplicable_where_is_an_error(cli, names_model_file):
    table, plain = write_list("a.csv", [TABLE]), write_list("plain.txt", ["Uma", "Ute"])
    result = cli("score", "--model", names_model_file, "--file", table, "--where", "sex=w")
    assert result.exit_code == 2 and "--where applies to a table to train on" in result.stderr
    result = cli("generate", "--input", plain, "--known", table, "--column", 1, "--where", "sex=w")
    assert result.exit_code == 1 and "plain.txt has no column 'sex'" in result.stderr


def test_command_logs_a_word_preview(cli):
    options = ["--column", "first", "--column", "last", "--where", "sex=w", "--weight", "n"]
    result = cli("train", write_list("a.csv", [TABLE]), *options, *get_small_flags())
    assert result.exit_code == 0
    assert "a.csv: 4 words: 'Zoé Roy', 'Eve', 'Zoé Li', ...\n" in result.stderr
