"""Resolution of a column option to an index, and detection of the word column."""

import re
from collections.abc import Collection

from numbagpt.data.wordlists.selection import Column
from numbagpt.data.wordlists.tables.header import has_numeric_values
from numbagpt.data.wordlists.tables.table import Row, Table
from numbagpt.errors import InputError

_MAX_SMALL_TABLE_ROW_COUNT = 4
# Addresses, URLs and codes: ann@example.org, example.org/ann, 12 Main Street, A-17, DEU.
_IDENTIFIER_PATTERN = re.compile(r"[\d@]|://|\w\.[a-z]{2,}(?:/|$)|^[A-Z]{2,3}$")


def resolve_columns(columns: list[Column], table: Table, header: Row) -> list[dict[Column, int]]:
    """Return the 0-based index of each column, once per side-by-side block of the table.

    `Year,Name,Count,Name,Count` has two blocks, which share the column `Year`.
    """
    indices_by_column: dict[Column, list[int]] = {}
    for column in columns:
        if isinstance(column, str):
            indices = header.find_cells(column)
        else:
            indices = [column - 1] if column <= max(table.column_count, len(header.cells)) else []
        indices_by_column[column] = indices
        if not indices:
            raise InputError(
                f"{table.name} has no column {column!r}. {table.format_columns(header)}",
                code="missing_column",
                column=column,
                columns=header.list_columns(),
            )
        if len(indices) not in (1, len(indices_by_column[columns[0]])):
            raise InputError(
                f"{table.name} has {len(indices)} columns named {column!r}. Pass the column's "
                f"number. {table.format_columns(header)}",
                code="duplicate_column",
                column=column,
                columns=header.list_columns(),
            )
    return [
        {column: indices[block % len(indices)] for column, indices in indices_by_column.items()}
        for block in range(max(map(len, indices_by_column.values()), default=1))
    ]


def detect_word_column(table: Table, header: Row, reserved_columns: Collection[int | None]) -> int:
    """Return the index of the text column with over twice the distinct values of any other."""
    excluded = {*reserved_columns, *table.numeric_columns, *_find_identifier_columns(table, header)}
    values_by_column: dict[int, set[str]] = {}
    # `header` is only a candidate. Count its cells if it is known to be a data row.
    is_data_row = has_numeric_values(table, header) or header is table.sample[-1]
    for row in table.iterate_rows():
        if row.line_number >= header.line_number and (is_data_row or row.cells != header.cells):
            for index, cell in enumerate(row.cells):
                if cell and index not in excluded:
                    values_by_column.setdefault(index, set()).add(cell)
    ranked = sorted(values_by_column, key=lambda index: -len(values_by_column[index]))
    if len(ranked) > 1:
        second_count = len(values_by_column[ranked[1]])
    else:
        # A sole candidate must not be a binary flag, such as F and M beside an empty name column.
        may_be_flag = table.column_count > 1 and len(table.sample) > _MAX_SMALL_TABLE_ROW_COUNT
        second_count = 1 if may_be_flag else 0
    if ranked and len(values_by_column[ranked[0]]) > 2 * second_count:
        return ranked[0]
    raise table.build_ambiguity_error(": the word column is ambiguous", header)


def _find_identifier_columns(table: Table, header: Row) -> list[int]:
    """Return the indices of columns with mostly identifiers, unless only one column has data."""
    votes: dict[int, int] = {}
    for row in table.sample:
        for index, cell in enumerate(row.cells):
            if cell and row.line_number > header.line_number:
                votes[index] = votes.get(index, 0) + (1 if _IDENTIFIER_PATTERN.search(cell) else -1)
    return [index for index in votes if votes[index] > 0 and len(votes) > 1]
