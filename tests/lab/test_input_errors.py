"""Pasted and uploaded input: each error has a translated message, and remedies that work."""

import ast
import html
import io
import pickle
import re
from string import Formatter

import openpyxl
import pytest

from numbagpt import NumbaGPTError
from numbagpt.lab.page_settings import ENCODINGS, parse_query
from numbagpt.lab.remedies import iter_remedies
from numbagpt.lab.renderer import get_renderer
from numbagpt.lab.sources import DatasetRequest, InputFile, load_dataset
from support import TEXT
from tools.golden import ROOT

WORDS = ["Ada", "Bo", "Zoë"]
# They need `where`, `weight`, a path, a Python value, or options that the form cannot express.
UNREACHABLE_CODES = {
    *("invalid_condition", "unmatched_condition", "invalid_count", "ambiguous_count"),
    *("zero_counts", "invalid_weight", "missing_file", "directory", "unreadable_file"),
    *("not_string", "not_list", "unknown_encoding", "conflicting_options"),
}


def create_workbook(**rows_by_sheet):
    workbook, content = openpyxl.Workbook(), io.BytesIO()
    for name, rows in rows_by_sheet.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(content)
    return content.getvalue()


WORKBOOK = create_workbook(
    Notes=[["draft"]], People=[["Name", "Age"], ["Ada", 3], ["Bo", 4], ["Zoë", 5]]
)


def create_request(file_name, content, query):
    settings = parse_query({"source": "upload"} | query)
    file = InputFile(file_name, content.encode() if isinstance(content, str) else content)
    return DatasetRequest(settings.source, file, settings.read_options)


def get_error(request):
    with pytest.raises(NumbaGPTError) as error_info:
        load_dataset(request)
    return error_info.value


def get_words(request):
    dataset = load_dataset(request)
    return sorted(dataset.training + dataset.validation)


@pytest.mark.parametrize(
    ("file_name", "content", "column"),
    [
        ("a.txt", "Zoë\r\nAda\r\n\r\nBo".encode("utf-16"), ""),
        ("a.json", '["Zoë", "Ada", "Bo"]', ""),
        ("a: b?.csv", "x;y\nu;Zoë\nv;Ada\nw;Bo", " Y "),
        ("a.csv", "1,Zoë\n2,Ada\n3,Bo", "2"),
    ],
)
def test_upload_is_parsed_like_a_command_input(file_name, content, column):
    assert get_words(create_request(file_name, content, {"upload_column": column})) == WORDS


# Each step is an error's code, and the index of the remedy to apply.
@pytest.mark.parametrize(
    ("file_name", "content", "query", "steps"),
    [
        (
            "a.txt",
            "Ort\tName\nUlm\tAda\nKiel\tBo\nBonn\tZoë",
            {},
            [("ambiguous_column", 1), ("ambiguous_header", 0)],
        ),
        (
            "a.csv",
            "Zoë\nAda\nBo".encode("cp1252"),
            {},
            [("encoding", 0), ("ambiguous_header", 1)],
        ),
        ("a.txt", "Zoë\nAda\nBo".encode("utf-16-le"), {}, [("encoding", 0), ("binary", 0)]),
        ("a.txt", "Ada Bo Zoë", {}, [("single_line", 1)]),
        ("a.json", '{"a": ["x"], "b": ["Ada", "Bo", "Zoë"]}', {}, [("several_arrays", 1)]),
        ("a.json", '[{"a": 1, "b": ["Ada", "Bo", "Zoë"]}]', {}, [("nested_arrays", 1)]),
        ("a.json", "Ada\nBo\nZoë", {}, [("syntax", 0)]),
        ("a.xlsx", WORKBOOK, {}, [("several_sheets", 1)]),
        ("a.xlsx", WORKBOOK, {"upload_sheet": "x"}, [("missing_sheet", -2)]),
        ("a.txt", "Ada\nBo\nZoë", {"upload_sheet": "x"}, [("not_workbook", 0)]),
        ("a.txt", "Ada\nBo\nZoë", {"upload_column": "0"}, [("invalid_column", 0)]),
        ("a.txt", "Ada\nBo\nZoë", {"upload_column": "Name"}, [("missing_column", -1)]),
    ],
    ids=lambda value: value[0][0] if isinstance(value, list) else "",
)
def test_remedies_lead_to_the_words(file_name, content, query, steps):
    for code, remedy_index in steps:
        request = create_request(file_name, content, query)
        error = get_error(request)
        assert error.code == code
        message = get_renderer("de").render_input_error(error, request)
        assert f'data-code="{code}"' in message and 'lang="en"' not in message
        query = query | list(iter_remedies(error, request))[remedy_index].settings
    assert get_words(create_request(file_name, content, query)) == WORDS


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ("It was late, and we all went home.\nNobody saw the boat that night.\n" * 4, "prose"),
        ("".join(f"<li>item {index}</li>\n" for index in range(20)), "markup"),
    ],
    ids=["prose", "markup"],
)
def test_prose_and_markup_can_be_read_as_text_or_as_lines(content, code):
    error = get_error(request := create_request("a.txt", content, {}))
    as_text, as_lines = (
        create_request("a.txt", content, remedy.settings)
        for remedy in iter_remedies(error, request)
    )
    assert error.code == code and content.startswith(load_dataset(as_text).training)
    assert set(get_words(as_lines)) == set(content.splitlines())


@pytest.mark.parametrize(
    ("content", "source", "expected"),
    [
        (b"", "upload", "<b>mine.txt:</b> The input has no words"),
        (" \n\t\n", "upload", "no words"),
        (" \n\t\n", "upload_text", "no words"),
        (b"a\nZo\xeb", "upload", "mine.txt, Line 2:</b> This is not UTF-8"),
        ("a\na", "upload", "at least two"),
        ("a\nb\x07", "upload", "U+0007"),
        ("a\n" + "b" * 300, "upload", "300 characters, and the limit for a word is 255"),
        (TEXT[:20] + "a", "upload_text", "22 characters. The lab needs at least 200"),
        (WORKBOOK, "upload_text", "not plain text"),
        (WORKBOOK[:100], "upload", "cannot be read as a workbook"),
    ],
    ids=lambda value: ascii(value[:12]),
)
def test_invalid_input_has_a_message(content, source, expected):
    error = get_error(request := create_request("mine.txt", content, {"source": source}))
    assert expected in html.unescape(get_renderer("en").render_input_error(error, request))
    copy = pickle.loads(pickle.dumps(error))
    assert (copy.code, copy.fields, str(copy)) == (error.code, error.fields, str(error))


def test_every_reader_error_has_a_code_and_the_fields_of_its_message():
    messages, package = get_renderer("en").texts["input_errors"], ROOT / "numbagpt"
    paths = [package / "data/text_io.py", *(package / "data/wordlists").rglob("*.py")]
    calls = [
        node
        for path in paths
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("InputError", "SettingsError")
    ]
    assert len(calls) > 40
    for call in calls:
        keywords = {keyword.arg: ast.unparse(keyword.value) for keyword in call.keywords}
        assert "code" in keywords, ast.unparse(call)
        for code in set(re.findall(r"'(\w+)'", keywords["code"])) - UNREACHABLE_CODES:
            placeholders = {name for _, name, _, _ in Formatter().parse(messages[code]) if name}
            assert placeholders <= keywords.keys(), code


def test_both_languages_have_the_same_keys_and_placeholders():
    def extract_placeholders(texts):
        if isinstance(texts, str):
            return sorted(re.findall(r"\{\w*\}", texts))
        return {key: extract_placeholders(value) for key, value in texts.items()}

    english, german = (get_renderer(language).texts for language in ("en", "de"))
    assert extract_placeholders(english) == extract_placeholders(german)
    assert tuple(english["encodings"]) == ENCODINGS
