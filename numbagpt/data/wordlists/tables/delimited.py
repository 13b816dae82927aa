"""Delimiter-separated text, such as CSV: delimiter detection, and parsing of malformed quotes."""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import islice

from numbagpt.data.text_io import MAX_FILE_BYTES
from numbagpt.data.wordlists.markup import COMMENT_PATTERN
from numbagpt.data.wordlists.tables.table import (
    LEADING_ROW_COUNT,
    SAMPLE_ROW_COUNT,
    Row,
    find_numeric_columns,
)

_DELIMITERS = "\t;|,，、"  # the first wins a tie, since later ones occur more often inside cells
NO_DELIMITER = "\0"  # for a single column: decoded text never contains NUL
DECIMAL_COMMA_PATTERN = re.compile(r"(?<=\d),(?=\d)")


def parse_rows(
    lines: list[str],
    delimiter: str,
    on_literal_quote: Callable[[int], None] = lambda line_number: None,
) -> Iterator[Row]:
    """Yield the non-empty rows. A quote that is unpaired or would merge rows is literal text."""
    # The limit is process-wide, and exceeding it would be mistaken for an unpaired quote.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    start = column_count = 0
    while start < len(lines):
        remaining_lines = (lines[index] + "\n" for index in range(start, len(lines)))
        reader = csv.reader(
            remaining_lines, delimiter=delimiter, skipinitialspace=True, strict=True
        )
        offset = start
        try:
            for cells in reader:
                end = offset + reader.line_num
                if end > start + 1 and _are_separate_rows(
                    lines[start:end], delimiter, column_count or len(cells)
                ):
                    break
                if any(cells := [cell.strip() for cell in cells]):
                    column_count = len(cells)
                    yield Row(start + 1, cells)
                start = end
            else:
                return
        except csv.Error:  # retry the failing line, because it may open a valid quoted cell
            end = max(offset + reader.line_num - 1, start + 1)
        on_literal_quote(start + 1)
        for index in range(start, end):
            cells = [_unquote_cell(cell.strip()) for cell in lines[index].split(delimiter)]
            if any(cells):
                yield Row(index + 1, cells)
        start = end


def _are_separate_rows(lines: list[str], delimiter: str, column_count: int) -> bool:
    """Return whether the lines that a quoted cell spans are actually separate rows.

    A cell rarely contains a tab. Free text may contain commas, but they are followed by a space,
    or by letters in a column where the rows have digits.
    """
    first_row, *other_rows = (line.split(delimiter) for line in lines if line.strip())
    if len(first_row) != column_count:
        return False

    def is_row(cells: list[str]) -> bool:
        return len(cells) == column_count and (
            delimiter == "\t" or not any(map(_is_free_text, cells, first_row, strict=True))
        )

    return sum(map(is_row, other_rows)) >= max(1, len(other_rows) / 2)


def _is_free_text(cell: str, cell_above: str) -> bool:
    return (cell[:1] == " " != cell_above[:1]) or (cell[:1].isalpha() and cell_above[:1].isdigit())


def _unquote_cell(cell: str) -> str:
    return cell[1:-1].strip() if re.fullmatch('"[^"]*"', cell) else cell


def detect_delimiter(lines: list[str], column_names: list[str]) -> str:
    """Return the delimiter with the highest score, or `NO_DELIMITER` if none is plausible."""
    sample = list(islice(filter(str.strip, lines), SAMPLE_ROW_COUNT))
    scores = {
        delimiter: _score_delimiter(delimiter, lines, column_names)
        for delimiter in _DELIMITERS
        if any(delimiter in line for line in sample)
    }
    if not scores:
        return NO_DELIMITER
    best = max(scores, key=scores.__getitem__)
    has_named_column, splits_most_rows, *_ = scores[best]
    # Rows may omit their trailing empty cells, but the header still has every column.
    is_in_header = best in sample[0] and not re.match(COMMENT_PATTERN, sample[0])
    return best if has_named_column or splits_most_rows or is_in_header else NO_DELIMITER


def _score_delimiter(delimiter: str, lines: list[str], column_names: list[str]) -> tuple[int, ...]:
    """Return the evidence for `delimiter` in order of priority, for a lexicographic comparison."""
    sample = list(islice(parse_rows(lines, delimiter), SAMPLE_ROW_COUNT))
    rows = [row for row in sample if not row.cells[0].startswith("# ")]
    split_rows = [row for row in rows if len(row.cells) > 1]
    # A split at a decimal comma or inside a quoted cell is not evidence for the delimiter.
    end = sample[-1].line_number if sample else 0
    sample_lines = [DECIMAL_COMMA_PATTERN.sub(".", line) for line in lines[:end]]
    well_formed_rows = [
        row
        for row in parse_rows(sample_lines, delimiter)
        if len(row.cells) > 1 and not any(cell.endswith('"') for cell in row.cells)
    ]
    leading_rows = split_rows[:LEADING_ROW_COUNT]
    return (
        any(row.find_cells(name) for name in column_names[:1] for row in leading_rows),
        2 * len(split_rows) > len(rows),
        bool(find_numeric_columns(well_formed_rows)),
        len(well_formed_rows),
    )
