"""Workbooks: sheet selection, cell values and resource limits."""

import datetime
import sys
import zipfile

import openpyxl
import pytest

from numbagpt import read_words
from numbagpt.errors import InputError
from support import write_list

NAMES = ["Alvara", "Borin", "Celix"]
BIRTH_DATE = datetime.date(2020, 1, 2)
ROWS = [["Elves"], [], ["name", "born", "n"], *([name, BIRTH_DATE, 4] for name in NAMES)]


def write_workbook(**sheets):
    workbook = openpyxl.Workbook()  # Its first sheet stays empty.
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    workbook.save("a.xlsx")
    return "a.xlsx"


def test_only_visible_non_empty_sheet_is_selected():
    path = write_workbook(elves=ROWS, hidden=[["lookup"]])
    assert read_words(path) == read_words(path, where={"n": 4, "born": BIRTH_DATE}) == NAMES


def test_row_and_column_numbers_match_the_sheet():
    path = write_workbook(elves=[[], [None, "Al", 1.125], [None, "Bo", 4.5], [None, "C\ny", 4.5]])
    with pytest.raises(InputError, match=r"a\.xlsx, row 4: .*U\+000A"):
        read_words(path, column=2, weight=3)


def test_several_sheets_require_the_sheet_option():
    path = write_workbook(Orcs=[["Grak", 1]], Elves=ROWS)
    assert read_words(path, sheet="elves") == read_words(path, sheet=3) == NAMES
    with pytest.raises(InputError, match=r"several non-empty sheets.*sheet: 'Orcs', 'Elves'"):
        read_words(path)
    with pytest.raises(InputError, match=r"no sheet 'Ents'.*'Orcs', 'Elves'"):
        read_words(path, sheet="Ents")


def test_sheet_option_applies_only_to_workbooks(cli, names_model_file):
    path, text_path = write_workbook(Orcs=[["Grak", 1]], Elves=ROWS), write_list("b.txt", ["ada"])
    options = "--known", path, "--known", text_path, "--sheet", "Elves"
    result = cli("generate", "--model", names_model_file, "-n", 1, *options)
    assert "a.xlsx: 3 words: 'Alvara', 'Borin', 'Celix'\nb.txt: 1 word: 'ada'" in result.stderr
    with pytest.raises(InputError, match="not a workbook"):
        read_words(text_path, sheet=1)


def write_ods(rows):
    """Write rows of cell texts. A cell `f` spans three rows, and None is a cell that it covers."""

    def format_cell(text):
        span = ' table:number-rows-spanned="3"' * (text == "f")
        cell = f'<table:table-cell office:value-type="string"{span}><text:p>{text}</text:p>'
        return f"{cell}</table:table-cell>" if text else "<table:covered-table-cell/>"

    rows = (f"<table:table-row>{''.join(map(format_cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile("a.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest/>")
        file.writestr("content.xml", f'<table:table table:name="a">{"".join(rows)}</table:table>')
    return "a.ods"


def test_ods_file_is_parsed():
    assert read_words(write_ods([word] for word in ["name", *NAMES]), column="name") == NAMES


def test_merged_cell_applies_to_all_its_rows():
    rows = [["name", "sex"], ["Alvara", "f"], ["Borin", None], ["Celix", None], ["Dorwen", None]]
    assert read_words(write_ods(rows), column="name", where="sex=f") == NAMES

    workbook = openpyxl.Workbook()
    for row in [["Elves"], ["name", "sex", "births"], [None, None, "2020"], *rows[1:]]:
        workbook.active.append(row)
    for cell_range in "A1:C1", "A2:A3", "B2:B3", "B4:B6":
        workbook.active.merge_cells(cell_range)
    workbook.save("a.xlsx")
    assert read_words("a.xlsx", column="name", where="sex=f") == NAMES
    assert read_words("a.xlsx", column="name") == [*NAMES, "Dorwen"]


@pytest.mark.parametrize("flush", [True, False])
def test_output_of_sitecustomize_is_ignored(tmp_path, monkeypatch, flush):
    code = f"import atexit; print('start', flush={flush}); atexit.register(print, 'exit')"
    (tmp_path / "sitecustomize.py").write_text(code)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert read_words(write_workbook(elves=ROWS)) == NAMES


def test_empty_workbook_and_other_zip_file_raise():
    with pytest.raises(InputError, match="is empty"):
        read_words(write_workbook())
    with zipfile.ZipFile("a.docx", "w") as file:
        file.writestr("word/document.xml", "<a/>")
    with pytest.raises(InputError, match=r"a\.docx cannot be read as a workbook"):
        read_words("a.docx")


def test_size_limit_applies_to_the_uncompressed_size():
    with zipfile.ZipFile(
        write_workbook(elves=ROWS), "a", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as file:
        file.writestr("xl/more.xml", bytes(64 * 2**20))
    with pytest.raises(InputError, match=r"decompresses to .* bytes, more than 64 MiB"):
        read_words("a.xlsx")


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems do not enforce the limit.")
@pytest.mark.parametrize("cell", ["BZ1048576", "XFD1048576"])
def test_sparse_sheet_exceeds_the_memory_limit(cell):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active[cell] = "Alvara"
    workbook.save("a.xlsx")
    with pytest.raises(InputError, match="very high row or column number"):
        read_words("a.xlsx")
