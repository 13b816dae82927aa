"""CSV exports: detection of the delimiter, header and word column, and the errors if it fails."""

import csv
import io
import logging
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from in_memory_files import parse_words

import numbagpt
from numbagpt.errors import InputError, SettingsError

NAMES = ["Zoé", "Ben", "Eve", "Ole", "Ida"]
ROWS = "Zoé,f,18770\nBen,m,900\nEve,f,80\nOle,m,7\nIda,f,6\n"
TABLE = "name,sex,count\n" + ROWS


@pytest.fixture
def info_log(caplog):
    caplog.set_level(logging.INFO, "numbagpt")
    return caplog


EXPORT_VARIANTS = {
    "commas": TABLE,
    "semicolons": TABLE.replace(",", ";"),
    "tabs": TABLE.replace(",", "\t"),
    "pipes": TABLE.replace(",", "|"),
    "CRLF": TABLE.replace("\n", "\r\n"),
    "quoted": '"' + TABLE.replace(",", '","').replace("\n", '"\n"')[:-1],
    "padded": TABLE.replace(",", " , "),
    "decimal commas": "name;sex;count\n" + ROWS.replace(",", ";").replace("\n", ",5\n"),
    "trailing delimiters": TABLE.replace("\n", ",,\n"),
    "empty rows": TABLE.replace("Ben", "\n,,\nBen") + ",,\n",
    "empty cells": TABLE.replace("Eve,f,80", ",f,3\nEve,,"),
    "sep directive": "sep=;\n" + TABLE.replace(",", ";"),
    "title": "First names\n" + TABLE,
    "padded title": "Name,,\n,,\n" + TABLE,
    "title with commas": "Names, by count\nBerlin, 2023\n" + TABLE.replace(",", ";"),
    "title with cells": "Year,,2023\nSource,,Registry\n\n" + TABLE,
    "repeated header": TABLE.replace("Eve", "\nname,sex,count\nEve"),
    "sum": TABLE + "Total,,19763\n",
    "line break in another cell": TABLE.replace("Ben,m", 'Ben,"m\n"'),
}


@pytest.mark.parametrize("column", [None, "NAME", 1, "1"])
@pytest.mark.parametrize("file_name", ["table.csv", "table.txt"])
@pytest.mark.parametrize("variant", EXPORT_VARIANTS)
def test_export_variants_yield_the_same_column(variant, file_name, column):
    assert parse_words(EXPORT_VARIANTS[variant], file_name, column=column) == NAMES


def test_utf16_tab_separated_export_is_parsed():
    assert (
        parse_words(EXPORT_VARIANTS["tabs"].replace("\n", "\r\n"), "table.txt", "utf-16") == NAMES
    )


def test_detected_column_is_logged(info_log):
    assert parse_words("n;born;vorname\n3;2020-01-02;Zoé\n2;2021-03-04;Ben\n") == ["Zoé", "Ben"]
    assert "column 3, below the header 'vorname'" in info_log.text


@pytest.mark.parametrize("file_name", ["table.csv", "table.txt"])
def test_numbers_in_the_first_row_imply_no_header(file_name):
    assert parse_words(ROWS, file_name) == NAMES
    assert parse_words("Zoé,2018\nBen,2019\n", file_name) == ["Zoé", "Ben"]


@pytest.mark.parametrize("title", ["# exported today\n", "First names\n\n"])
def test_separated_title_is_skipped_without_a_header(title):
    assert parse_words(title + ROWS) == NAMES


@pytest.mark.parametrize(
    "text",
    [
        "name\nZoé\nBen\n",
        '"name"\n"Zoé"\n"Ben"\n',
        "name;\nZoé;\nBen;\n",
        "name,sex\nZoé,f\nBen,m\n",
        "name,2022,2023\nZoé,5,6\nBen,7,8\n",
        "name,all,1\nZoé,5,6\nBen,7,8\n",
        "name,#DIV/0!\nZoé,5\nBen,7\n",
    ],
)
def test_ambiguous_header_requires_an_option(text):
    with pytest.raises(InputError, match=r"line 1: .*'name'.*header=True or header=False"):
        parse_words(text, column=1)
    assert (
        parse_words(text, column="Name")
        == parse_words(text, column=1, header=True)
        == ["Zoé", "Ben"]
    )
    assert parse_words(text, column=1, header=False) == ["name", "Zoé", "Ben"]


def test_unnamed_index_column_is_skipped():
    assert parse_words(",name\n0,Zoé\n1,Ben\n", header=True) == ["Zoé", "Ben"]


def test_single_column_preserves_commas():
    cities = ["Paris", "Washington, D.C.", "city"]
    assert parse_words('city\nParis\n"Washington, D.C."\ncity\n', header=True) == cities
    assert parse_words("city\nParis\nWashington, D.C.\ncity\n", column="city") == cities


def test_rows_may_omit_trailing_empty_cells():
    assert parse_words("name,note\nZoé\nBen,short\nEve\nOle\nIda\n", column="name") == NAMES


@pytest.mark.parametrize(
    "text",
    ["Washington, D.C.\nParis\nRome", 'Al "Ace\nBo\n"Cy"', "a,1\nb,2\nc\nd,4", "a;b\nc,d\ne"],
)
def test_ragged_lines_are_parsed_as_a_list(text):
    assert parse_words(text, "list.txt") == text.split("\n")


def test_fallback_to_whole_lines_is_logged(info_log):
    parse_words(ROWS + "Jo\n", "list.txt")
    assert "line 6 does not split at ',' into 3 cells" in info_log.text


@pytest.mark.parametrize(
    "text", ["Washington, D.C.\nParis, Texas", '"Zoé"\n"Ben"', "Zoé, Ben", "Title\na,1\nb,2"]
)
def test_ambiguous_text_file_requires_an_option(text):
    with pytest.raises(
        InputError, match=r"list\.txt may be a table or a list.*column.*cells=True.*lines=True"
    ):
        parse_words(text, "list.txt")
    assert parse_words(text, "list.txt", lines=True) == text.split("\n")


def test_possible_footnote_is_kept_and_logged(info_log):
    assert parse_words(TABLE + "Jo,,\n") == [*NAMES, "Jo"]
    assert "'Jo' in line 7" in info_log.text


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        ("first,last,n\nZoé,Roy,1\nBen,Li,2\n", None, "Pass column.*1 'first', 2 'last', 3 'n'"),
        (TABLE, "vorname", "no column 'vorname'.*1 'name', 2 'sex', 3 'count'"),
        (TABLE, 4, "no column 4.*3 'count'"),
        ("first,name,Name\na,b,c\n", ["first", "name"], "2 columns named 'name'"),
        ("name,count\n", "name", "no words in column 1"),
        (",,\n,,\n", None, "empty"),
        ("city\nParis, Texas\nRome, Ohio\n", "city", "line 2: the row has 2 cells, expected 1"),
        (TABLE + "Roy, Jr.,m,1\n", "name", "line 7: the row has 4 cells, expected 3"),
        (TABLE + '"Jo\nAl",m,1\n', "name", r"line 7: .*U\+000A"),
        pytest.param("a" * 200_000, 1, "line 1: cannot determine", id="huge cell"),
    ],
)
def test_invalid_table_error_states_the_cause(text, column, message):
    with pytest.raises(InputError, match=rf"table\.csv.*{message}"):
        parse_words(text, column=column)


@pytest.mark.parametrize(
    "options",
    [
        {"column": 1, "lines": True},
        {"column": "name", "header": False},
        {"column": 0},
        {"column": "-1"},
        {"column": " "},
    ],
)
def test_invalid_column_options_raise(options):
    with pytest.raises(SettingsError, match="column"):
        parse_words(TABLE, **options)


def test_year_is_parsed_as_a_column_name():
    assert parse_words("2022,2023\nZoé,Ben\n", column="2023") == ["Ben"]


CELL_STRATEGY = st.text("abé花 ,;|\t\"'1", min_size=1, max_size=6).map(str.strip).filter(bool)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.tuples(CELL_STRATEGY, CELL_STRATEGY, st.integers(0, 99)), min_size=1, max_size=8),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    st.permutations(range(3)),
)
def test_csv_writer_output_round_trips(rows, delimiter, quoting, order):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting)
    writer.writerows([row[index] for index in order] for row in [("word", "note", "n"), *rows])
    assert parse_words(text.getvalue(), column="word") == [row[0] for row in rows]


def test_flag_column_is_not_detected_as_the_word_column(tmp_path):
    path = tmp_path / "blank.csv"
    path.write_text("name,sex,count\n" + ",F,3\n,M,4\n" * 5)
    with pytest.raises(InputError, match="the word column is ambiguous"):
        numbagpt.read_words(path)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("Vorname,Anzahl\nName,Count\nAnna,3\nBo,4", ["Anna", "Bo"]),
        ("Name,Count\nAnna,<5\nBo,4", ["Anna", "Bo"]),
        ("Name,Count\nAnna,n/a\nBo,4", ["Anna", "Bo"]),
    ],
)
def test_a_second_header_row_is_skipped_but_a_withheld_count_is_not(rows, expected):
    Path("table.csv").write_text(f"{rows}\nCarl,5\nDora,7\n")
    assert numbagpt.read_words("table.csv") == [*expected, "Carl", "Dora"]
