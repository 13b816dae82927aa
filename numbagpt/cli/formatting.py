"""Escaping users' text for tables and spreadsheets."""

import re
from pathlib import Path

_TABLE_EXTENSIONS = ".csv", ".tsv"
_ESCAPES = {code: repr(chr(code))[1:-1] for code in (*range(32), *range(127, 160))}
# A spreadsheet would read these as the start of a formula, or of a quoted cell.
_FORMULA_PREFIXES = "=", "+", "-", "@", '"'


def escape_controls(text: str) -> str:
    """Return `text` with its control characters escaped, as they would break a table."""
    return text.translate(_ESCAPES)


def escape_cell(text: str) -> str:
    """Return `text` as a cell that a spreadsheet reads as text."""
    if text.isalpha():
        return text
    return "'" * text.startswith(_FORMULA_PREFIXES) + escape_controls(text)


def is_table_path(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() in _TABLE_EXTENSIONS


def format_table_row(text: str) -> str:
    """Return a CSV or TSV row of one text cell. Spreadsheets also split rows at semicolons."""
    cell = escape_cell(text)
    return '"' + cell.replace('"', '""') + '"' if re.search('[,;"]', cell) else cell
