"""Format detection: JSON, space-separated columns, markup, malformed quotes and ambiguous input."""

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from in_memory_files import parse_words

from numbagpt.errors import InputError

NAMES = ["Alvara", "Borin", "Celix"]
PEOPLE = [{"id": n, "name": name, "sex": "f", "alive": True} for n, name in enumerate(NAMES)]
NAME_COLUMN = {"column": "name"}

CASES = {
    "array": ("a.json", json.dumps(NAMES, indent=1), {}),
    "array in a text file": ("a.txt", json.dumps(NAMES), {}),
    "array with missing values": ("a.json", '[" Alvara\\u200e", null, "Borin", "", "Celix"]', {}),
    "array with metadata": ("a.json", json.dumps({"description": "Elves", "names": NAMES}), {}),
    "nested array": ("a.json", json.dumps({"data": {"people": PEOPLE}, "errors": []}), {}),
    "objects": ("a.json", json.dumps(PEOPLE), {}),
    "objects by key": ("a.json", json.dumps({"people": PEOPLE}), NAME_COLUMN),
    "one of two arrays": ("a.json", json.dumps({"orc": ["Grak"], "Name": NAMES}), NAME_COLUMN),
    "one of two object arrays": (
        "a.json",
        json.dumps({"orc": ["Grak"], "elf": PEOPLE}),
        {"column": "elf"},
    ),
    "nested objects": (
        "a.json",
        json.dumps([{"a": person} for person in PEOPLE]),
        {"column": "a.name"},
    ),
    "arrays in objects": (
        "a.json",
        json.dumps([{"name": NAMES[:2]}, {"name": "Celix"}]),
        NAME_COLUMN,
    ),
    "counts by name": ("a.json", json.dumps(dict.fromkeys(NAMES, 5)), {}),
    "rows": ("a.json", json.dumps([["name", "n"], *([name, 1] for name in NAMES)]), {}),
    "JSON Lines": ("a.jsonl", "\n\n".join(map(json.dumps, PEOPLE)), {}),
    "JSON Lines in a text file": ("a.txt", "\n".join(map(json.dumps, PEOPLE)), {}),
    "JSON Lines of strings": ("a.jsonl", "\n".join(map(json.dumps, NAMES)), {}),
    "fenced JSON": ("a.md", f"```json\n{json.dumps(NAMES)}\n```", {}),
    "trailing numbers": ("a.txt", "Alvara 120\nBorin 95\nCelix 7", {"column": 1}),
    "leading numbers": ("a.txt", "    120 Alvara\n     95 Borin\n      7 Celix", {"column": 2}),
    "thousands separators": ("a.txt", "Alvara 1,200\nBorin 1,095\nCelix 1,007", {"column": 1}),
    "aligned": ("a.txt", "name    home\nAlvara  Old Town\nBorin   Hill\nCelix   Bay", NAME_COLUMN),
    "single spaces": ("a.txt", "name sex n\nAlvara f 12\nBorin m 9\nCelix m 7", NAME_COLUMN),
    "aligned right": (
        "a.txt",
        "  name sex n\nAlvara   f 3\n Borin   m 2\n Celix   m 1",
        NAME_COLUMN,
    ),
    "one line": ("a.txt", "Alvara, Borin, Celix\n", {}),
    "one line of CSV": ("a.csv", '"Alvara", "Borin", "Celix"', {}),
    "fenced CSV": ("a.csv", "```csv\nAlvara,1\nBorin,2\nCelix,3\n```", {}),
    "printed data frame": (
        "a.txt",
        "  name     born\nAlvara 2020-1-2\n Borin 2021-3-4\n Celix 2022-5-6",
        NAME_COLUMN,
    ),
    "wrapped": ("a.txt", "Alvara, Borin,\nCelix", {}),
    "a comma on each line": ("a.txt", '"Alvara",\n"Borin",\n"Celix"', {}),
    "cells": ("a.txt", "Alvara, Borin\nCelix", {"cells": True}),
    "cells below a header": ("a.csv", "f,m\nAlvara,Borin\n,Celix", {"cells": True, "header": True}),
    "numbered": ("a.txt", "1. Alvara\n2. Borin\n\n10. Celix\n", {}),
    "numbered without a plain space": ("a.txt", "1)Alvara\n2)\tBorin\n3)\xa0Celix", {}),
    "bullets": ("a.txt", "# Elves\n- Alvara\n  * Borin\n•Celix", {}),
    "bullets below a heading": ("a.txt", "Here are names:\n\n- Alvara\n- Borin\n- Celix", {}),
    "comments": ("a.txt", "# my elves, 2024\nAlvara\n#Dara\nBorin\n#\nCelix", {}),
    "comments in a table": ("a.csv", "# a, b\nname,n,m\nAlvara,1,1\n# c\nBorin,2,1\nCelix,3,1", {}),
    "header as a comment": ("a.csv", "# n,name\n1,Alvara\n2,Borin\n3,Celix", NAME_COLUMN),
    "code fence": ("a.md", "Sure!\n```text\nAlvara\nBorin\nCelix\n```\nEnjoy, friend.", {}),
    "Markdown table": ("a.md", "| name | n |\n|:--|---|\n| Alvara | 1 |\n|Borin|2|\n|Celix|3|", {}),
    "Hunspell": ("a.dic", "3\n\ta remark\nAlvara/MS\nBorin/M po:noun\nCelix\tst:x", {}),
    "paired quotes": (
        "a.tsv",
        'id\tname\talt\n1\tAlvara\t"x\n2\tBorin\ty"\n3\tCelix\tz',
        NAME_COLUMN,
    ),
    "unpaired quote": (
        "a.tsv",
        'id\tname\talt\n1\tAlvara\t"x\n2\tBorin\ty\n3\tCelix\tz',
        NAME_COLUMN,
    ),
    "quotes among commas": ("a.csv", 'name,alt\nAlvara,"x\nBorin,y"\nCelix,z', NAME_COLUMN),
    "free text in a cell": ("a.csv", 'name,alt\nAlvara,"x\ny, z"\nBorin,y\nCelix,z', NAME_COLUMN),
    "unpaired quote above a quoted cell": (
        "a.csv",
        'name,alt\nAlvara,"x\nBorin,"y\nz"\nCelix,z',
        NAME_COLUMN,
    ),
    "Sum": ("a.csv", "name;n\nAlvara;1.200\nBorin;95\nCelix;7\nSum;1.302", {}),
    "total that includes omitted rows": (
        "a.csv",
        "name,n\nAlvara,3\nBorin,2\nCelix,1\nTotal,900",
        {},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_each_format_yields_the_same_words(case):
    file_name, text, options = CASES[case]
    assert parse_words(text, file_name, **options) == NAMES
    assert parse_words(text.replace("\n", "\r\n"), file_name, "utf-16", **options) == NAMES


@pytest.mark.parametrize(
    "text",
    [
        "#ff0000\n#00ff00\nblue",
        "Apollo 11\nGemini\nSkylab",
        "Gemini\nApollo 11",
        "- Alvara\nBorin",
        "-ton\n-ham",
        "[unknown]\nBorin",
        "3\nAC/DC",
        "C#\nF#",
    ],
)
def test_words_that_resemble_markup_are_preserved(text):
    assert parse_words(text, "a.txt") == text.split("\n")


def test_hashtags_below_a_comment_are_preserved():
    assert parse_words("# tags\n#elf\n#orc", "a.txt") == ["#elf", "#orc"]


@pytest.mark.parametrize("text", ["1. Alvara\n# Borin", "Apollo 11\nApollo 12", '["a",\n"b"]'])
def test_lines_option_reads_lines_verbatim(text):
    assert parse_words(text, "a.txt", lines=True) == text.split("\n")


def test_space_separated_columns_preserve_spaces_in_words():
    words = parse_words("Mary Ann 12\nBo 9\nJo van Dam 7", "a.txt", column=1)
    assert words[::2] == ["Mary Ann", "Jo van Dam"]
    assert parse_words("ship\nApollo 11\nApollo 12", "a.txt", column="ship") == [
        "Apollo 11",
        "Apollo 12",
    ]


@pytest.mark.parametrize(
    ("file_name", "text", "message"),
    [
        ("a.txt", "Alvara 120\nBorin 95\nCelix 7", "Pass column.*lines=True"),
        ("a.txt", "Alvara, Borin\nCelix, Dara", "cells=True"),
        ("a.txt", "Alvara, Borin, Celix\nDara, Eve", "cells=True"),
        ("a.json", '{"elf": ["a"], "orc": ["b"]}', "several arrays.*column: 'elf', 'orc'"),
        ("a.json", '[{"race": "elf", "names": ["a"]}]', "arrays within.*'race', 'names'"),
        ("a.json", '[\n"a",\n"b"\n"c"]', "line 4: this is not JSON"),
        ("a.jsonl", '{"a": 1}\n\n{"a"', "line 3: this is not JSON"),
        ("a.json", '["a", "b\\nc"]', r"item 2: .*U\+000A"),
        ("a.csv", "name,sex,count", "cells=True"),
        ("a.json", "[]", "empty"),
        pytest.param("a.json", "[" * 100_000, "nested too deeply", id="deep"),
        ("a.csv", "id,mail\nA-1,a@example.org\nA-2,b@example.org", "the word column is ambiguous"),
    ],
)
def test_ambiguous_or_invalid_input_raises(file_name, text, message):
    with pytest.raises(InputError, match=f"{file_name}.*{message}"):
        parse_words(text, file_name)


@pytest.mark.parametrize(
    "template", ["{}@example.org", "https://example.org/{}", "{}-17", "{}.org"]
)
def test_identifier_column_is_used_only_if_selected(template):
    codes = [template.format(letter) for letter in "abcdefghi"]
    rows = [f"{name},{code},30" for name, code in zip(NAMES * 3, codes, strict=True)]
    text = "\n".join(["name,email,age", *rows])
    assert (parse_words(text), parse_words(text, column="email")) == (NAMES * 3, codes)


@pytest.mark.parametrize(("name", "count"), [("Sum", 4), ("Sum", 900), ("Total", 4)])
def test_last_row_is_kept_if_it_is_not_a_total(name, count):
    assert parse_words(f"name,n\nAl,3\nBo,2\n{name},{count}") == ["Al", "Bo", name]


@given(st.lists(st.text('"x 5', max_size=4), min_size=1, max_size=8), st.sampled_from("\t,;"))
def test_literal_quotes_never_merge_rows(remarks, delimiter):
    rows = [f"{n}{delimiter}Al{delimiter}{remark.strip()}" for n, remark in enumerate(remarks)]
    text = "\n".join([delimiter.join(["id", "name", "remark"]), *rows])
    assert parse_words(text, **NAME_COLUMN) == ["Al"] * len(rows)


@given(st.lists(st.lists(st.sampled_from(["a", "b, c", '"d"', ""]), max_size=3), min_size=1))
def test_multiline_cells_add_no_rows(remarks):
    text = io.StringIO()
    csv.writer(text).writerows(
        [("name", "remark"), *(("Al", "\n".join(lines)) for lines in remarks)]
    )
    assert parse_words(text.getvalue(), **NAME_COLUMN) == ["Al"] * len(remarks)
