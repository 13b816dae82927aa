"""Detection of a table's header row, and of title rows above the data."""

import re

from numbagpt.data.wordlists.tables.table import MISSING_VALUE_PATTERN, NUMBER_PATTERN, Row, Table
from numbagpt.errors import InputError

_YEAR_PATTERN = re.compile(r"(?:18|19|20)\d\d")


def find_header_by_name(table: Table, column_name: str) -> Row:
    """Return the row that contains `column_name`. Raise `InputError` if there is none."""
    candidates = [table.explicit_header] if table.explicit_header else table.leading_rows
    rows = [row for row in candidates if row.find_cells(column_name)]
    if not rows:
        header = find_header_candidate(table)
        raise InputError(
            f"{table.name} has no column {column_name!r}. {table.format_columns(header)}",
            code="missing_column",
            column=column_name,
            columns=header.list_columns(),
        )
    # A single-cell title may equal the column name too.
    return next((row for row in rows if row.nonempty_count > 1), rows[0])


def find_header_candidate(table: Table) -> Row:
    """Return the row that is the header if the table has one."""
    return table.explicit_header or find_header_above_numbers(table) or find_first_full_row(table)


def has_header(table: Table, word_column: int) -> bool:
    """Return True if text precedes a numeric column, or False if the first row has numbers.

    Raise `InputError` if neither applies.
    """
    if find_header_above_numbers(table):
        return True
    first_row = find_first_data_row(table)
    if (
        len(first_row.cells) >= table.column_count
        and has_numeric_values(table, first_row)
        and not _has_column_names(table, first_row)
    ):
        return False
    candidate = find_header_candidate(table)
    cell = candidate.get_cell(word_column)[:40]
    raise InputError(
        f"{table.format_location(candidate.line_number)}: cannot determine whether "
        f"{cell!r} is a header or a word. "
        "Pass --header or --no-header, or pass the column name to --column.",
        code="ambiguous_header",
        value=cell,
    )


def find_header_above_numbers(table: Table) -> Row | None:
    """Return the row with text in numeric columns. A title may match too, but has fewer cells."""
    best_row, best_rank = None, (0, False)
    is_above_data, previous_line_number = True, table.leading_rows[0].line_number
    for row in table.leading_rows:
        follows_empty_line = row.line_number > previous_line_number + 1
        previous_line_number = row.line_number
        if has_numeric_values(table, row):
            is_above_data = is_above_data and row.nonempty_count < table.nonempty_count
        elif _has_column_names(table, row) and (is_above_data or follows_empty_line):
            is_repeated = best_row and row.cells == best_row.cells
            rank = row.nonempty_count, follows_empty_line
            if rank > best_rank and not is_repeated:
                best_row, best_rank = row, rank
    return best_row


def find_header_end(table: Table, header: Row, word_column: int) -> int:
    """Return the line number of the header's last row."""
    end = header.line_number + _has_second_header_row(table, header)
    if table.unit == "row" and len(header.cells) > 1:  # a workbook's cell may span several rows
        for row in table.leading_rows:
            is_merged = row.get_cell(word_column) == header.get_cell(word_column)
            end += row.line_number == end + 1 and is_merged
    return end


def _has_second_header_row(table: Table, header: Row) -> bool:
    """Return whether the row below `header`, and no later one, has words in all numeric columns."""

    def has_labels(row: Row) -> bool:
        cells = list(map(row.get_cell, table.numeric_columns))
        return bool(cells) and all(
            cell[:1].isalpha() and not MISSING_VALUE_PATTERN.fullmatch(cell) for cell in cells
        )

    rows = [row for row in table.leading_rows if row.line_number > header.line_number]
    return [row.line_number for row in rows if has_labels(row)] == [header.line_number + 1]


def find_first_full_row(table: Table) -> Row:
    """Return the first row that is not a title. A title is too short, or has only a first cell."""
    first_column = min(
        next(index for index, cell in enumerate(row.cells) if cell) for row in table.leading_rows
    )
    for row in table.leading_rows:
        if len(row.cells) >= table.column_count and (
            table.nonempty_count == 1 or any(row.cells[first_column + 1 :])
        ):
            return row
    return table.leading_rows[0]


def find_first_data_row(table: Table) -> Row:
    """Return the first data row of a table without a header.

    A title is skipped only if it starts with #, or if an empty row follows it.
    """
    full_row = find_first_full_row(table)
    title_rows = [row for row in table.leading_rows if row.line_number < full_row.line_number]
    is_comment = all(row.get_cell(0).startswith("#") for row in title_rows)
    if is_comment or title_rows[-1].line_number + 1 < full_row.line_number:
        return full_row
    return table.leading_rows[0]


def has_numeric_values(table: Table, row: Row) -> bool:
    """Return whether `row` has a number in a numeric column. A year above counts is a name."""
    last_row = table.sample[-1]
    return any(
        NUMBER_PATTERN.fullmatch(row.get_cell(index))
        and (
            not _YEAR_PATTERN.fullmatch(row.get_cell(index))
            or _YEAR_PATTERN.fullmatch(last_row.get_cell(index))
        )
        for index in table.numeric_columns
    )


def _has_column_names(table: Table, row: Row) -> bool:
    """Return whether `row` has text in a numeric column."""
    cells = (row.get_cell(index) for index in table.numeric_columns)
    return row.nonempty_count >= min(2, table.nonempty_count) and any(
        not MISSING_VALUE_PATTERN.fullmatch(cell) and not NUMBER_PATTERN.fullmatch(cell)
        for cell in cells
    )
