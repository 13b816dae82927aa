"""Extraction of words from a table: skip non-data rows, apply `--where`, and read the columns."""

import logging
import math
import re
from array import array
from collections.abc import Iterable, Iterator
from itertools import chain

from numbagpt.data.wordlists.selection import Column, Selection
from numbagpt.data.wordlists.tables import header as header_detection
from numbagpt.data.wordlists.tables.columns import detect_word_column, resolve_columns
from numbagpt.data.wordlists.tables.counts import (
    DECIMAL_SEPARATORS,
    compute_weights,
    parse_count,
    parse_counts,
)
from numbagpt.data.wordlists.tables.table import (
    NUMBER_PATTERN,
    Row,
    Table,
    format_items,
    normalize_key,
)
from numbagpt.data.wordlists.wordlist import ParsedWordList, WordList
from numbagpt.data.wordlists.words import normalize_strings
from numbagpt.errors import InputError, format_count

_logger = logging.getLogger("numbagpt")

_TOTAL_PATTERN = re.compile(r"(grand )?totals?:?|sum(me)?:?|(ins)?gesamt:?", re.IGNORECASE)


def extract_words(table: Table, selection: Selection) -> ParsedWordList:
    """Return the words in the selected rows and columns. Infer what `selection` leaves unset."""
    if not table.sample:
        raise InputError(f"{table.name} is empty: it has no words.", code="empty")
    if selection.cells:
        return _extract_cells(table, selection.header)

    column_names = selection.column_names
    if column_names:
        header = header_detection.find_header_by_name(table, column_names[0])
    else:
        header = header_detection.find_header_candidate(table)
    blocks = resolve_columns(selection.referenced_columns, table, header)
    index_by_column = blocks[0]
    values_by_filter: dict[tuple[bool, int], list[str]] = {}
    for column, is_negated, value in selection.where:
        values_by_filter.setdefault((is_negated, index_by_column[column]), []).append(value)
    weight_column = index_by_column[selection.weight] if selection.weight else None
    reserved_columns = [index for is_negated, index in values_by_filter if not is_negated]
    # Report an ambiguous column before an ambiguous header, since a column name resolves both.
    word_columns = [index_by_column[column] for column in selection.columns] or [
        detect_word_column(table, header, [*reserved_columns, weight_column])
    ]
    has_header = True if column_names or table.explicit_header else selection.header
    if has_header is None:
        has_header = header_detection.has_header(table, word_columns[0])
    is_selected_by_name = selection.columns and set(selection.columns) <= set(column_names)
    if table.column_count > 1 and not is_selected_by_name:
        header_cell = header.get_cell(word_columns[0])[:40]
        suffix = f", below the header {header_cell!r}" if has_header else ""
        column_numbers = " and ".join(str(index + 1) for index in word_columns)
        _logger.info(f"{table.name}: reading column {column_numbers}{suffix}.")

    def iterate_block(block: dict[Column, int]) -> Iterator[Row]:
        """Return the data rows, with the cells of `block` at the indices of the first block."""
        rows = _iterate_data_rows(table, header if has_header else None, word_columns[0])
        if block is not index_by_column:
            source_by_index = {index_by_column[column]: block[column] for column in block}
            sources = [source_by_index.get(index, index) for index in range(len(header.cells))]
            rows = (Row(row.line_number, list(map(row.get_cell, sources))) for row in rows)
        return _skip_total_row(rows, table, word_columns)

    rows: Iterable[Row] = chain.from_iterable(map(iterate_block, blocks))
    for (is_negated, index), values in sorted(values_by_filter.items(), reverse=True):
        rows = _filter_rows(rows, table, index, values, is_negated)
    return _collect_words(rows, table, word_columns, weight_column)


def _extract_cells(table: Table, has_header: bool | None) -> ParsedWordList:
    """Return the cells below the header in row-major order. Skip numbers, unless all cells are."""
    header = table.explicit_header
    if has_header:
        header = header_detection.find_header_candidate(table)
    elif has_header is None and not header:
        header = header_detection.find_header_above_numbers(table)
    start = header.line_number if header else 0
    rows = (row for row in table.iterate_rows() if row.line_number > start)
    cells = [
        (row.line_number, cell) for row in rows for cell in normalize_strings(row.cells) if cell
    ]
    if not cells:
        raise InputError(f"{table.name} is empty: it has no words.", code="empty")
    word_cells = [pair for pair in cells if not NUMBER_PATTERN.fullmatch(pair[1])] or cells
    if start:
        _logger.info(f"{table.name}: reading the cells below the header in {table.unit} {start}.")
    if number_count := len(cells) - len(word_cells):
        _logger.info(f"{table.name}: skipping {format_count(number_count, 'numeric cell')}.")
    line_numbers, words = zip(*word_cells, strict=True)
    return ParsedWordList(WordList(words), line_numbers, table.unit)


def _get_word(row: Row, word_columns: list[int]) -> str:
    if len(word_columns) == 1:
        return row.get_cell(word_columns[0])
    return " ".join(filter(None, map(row.get_cell, word_columns)))


def _iterate_data_rows(table: Table, header: Row | None, word_column: int) -> Iterator[Row]:
    """Yield the rows below the title and the header. Raise if one has too many cells."""
    start = (header or header_detection.find_first_data_row(table)).line_number
    if start > table.leading_rows[0].line_number:
        _logger.info(f"{table.name}: skipping the title above {table.unit} {start}.")
    column_count = len(header.cells) if header else table.column_count
    # Concatenated exports repeat their header. In a single column, a repetition may be a word.
    repeated_header = header.cells if header and column_count > 1 else None
    header_end = (
        header_detection.find_header_end(table, header, word_column) if header else start - 1
    )
    if header_end > start:
        _logger.info(f"{table.name}: the header continues to {table.unit} {header_end}.")
    for row in table.iterate_rows():
        if row.line_number <= header_end or row.cells == repeated_header:
            continue
        if any(row.cells[column_count:]):
            raise InputError(
                f"{table.format_location(row.line_number)}: the row has {len(row.cells)} cells, "
                f"expected {column_count}. Quote a cell that contains the delimiter, or pass "
                "--cells for every cell or --lines for whole lines.",
                code="ragged_row",
                line_number=row.line_number,
                cell_count=len(row.cells),
                column_count=column_count,
            )
        yield row


def _skip_total_row(rows: Iterator[Row], table: Table, word_columns: list[int]) -> Iterator[Row]:
    """Yield all rows except a final total.

    A footnote is kept and logged: it is indistinguishable from a word whose other cells are empty.
    """
    if not (last_row := next(rows, None)):
        return
    start = last_row.line_number
    for row in rows:
        yield last_row
        last_row = row
    word, location = _get_word(last_row, word_columns), f"{table.unit} {last_row.line_number}"
    if _TOTAL_PATTERN.fullmatch(word) and _is_total_row(
        last_row, table, start, may_be_name=normalize_key(word) == "sum"
    ):
        _logger.info(f"{table.name}: skipping the total in {location}.")
        return
    if word and last_row.nonempty_count == 1 < table.nonempty_count and not table.explicit_header:
        _logger.info(
            f"{table.name}: reading {word[:40]!r} in {location} as a word. "
            "Remove it if it is a footnote."
        )
    yield last_row


def _is_total_row(last_row: Row, table: Table, start: int, may_be_name: bool) -> bool:
    """Return whether `last_row` totals the rows from line `start` on.

    A total may be missing, be rounded, or include rows that the file omits. With `may_be_name` it
    must equal the column's sum, because "Sum" is also a name.
    """
    totals = []  # pairs of the stated total and the computed sum
    for index in table.numeric_columns:
        cells = [
            row.get_cell(index)
            for row in table.iterate_rows()
            if start <= row.line_number < last_row.line_number
        ]
        for separator in DECIMAL_SEPARATORS:
            if (stated := parse_count(last_row.get_cell(index), separator)) is not None:
                totals.append((stated, sum(parse_count(cell, separator) or 0 for cell in cells)))
    if may_be_name:
        return any(math.isclose(stated, computed) for stated, computed in totals)
    is_at_least_sum = any(stated >= 0.99 * computed for stated, computed in totals)
    return bool(table.numeric_columns) and (is_at_least_sum or not totals)


def _filter_rows(
    rows: Iterable[Row], table: Table, column_index: int, values: list[str], is_negated: bool
) -> Iterator[Row]:
    """Yield the rows that match one of `values`, or the others. Raise for an unmatched value."""
    keys = set(map(normalize_key, values))
    is_match_by_cell: dict[str, bool] = {}
    for row in rows:
        if (cell := row.get_cell(column_index)) not in is_match_by_cell:
            is_match_by_cell[cell] = normalize_key(cell) in keys
        if is_match_by_cell[cell] != is_negated:
            yield row
    matched_keys = {normalize_key(cell) for cell, is_match in is_match_by_cell.items() if is_match}
    unmatched_values = [value for value in values if normalize_key(value) not in matched_keys]
    if unmatched_values and is_match_by_cell:
        raise InputError(
            f"{table.name}: --where matches no row with {unmatched_values[0]!r} in column "
            f"{column_index + 1}. The column's values are: "
            f"{format_items(repr(cell[:30]) for cell in is_match_by_cell)}.",
            code="unmatched_condition",
            value=unmatched_values[0],
        )


def _collect_words(
    rows: Iterable[Row], table: Table, word_columns: list[int], weight_column: int | None
) -> ParsedWordList:
    """Return one word per row, or with `weight_column` each distinct word once, with a weight."""
    word_cells, count_cells, line_numbers = [], [], array("I")
    for row in rows:
        if cell := _get_word(row, word_columns):
            word_cells.append(cell)
            line_numbers.append(row.line_number)
            if weight_column is not None:
                count_cells.append(row.get_cell(weight_column))
    if not word_cells:
        raise InputError(
            f"{table.name} has no words in column {word_columns[0] + 1}. Check --column.",
            code="empty_column",
            column=word_columns[0] + 1,
        )
    words = normalize_strings(word_cells)
    if weight_column is None:
        return ParsedWordList(WordList(words), line_numbers, table.unit)

    count_by_word: dict[str, float] = {}
    first_line_by_word: dict[str, int] = {}
    counts = parse_counts(count_cells, lambda index: table.format_location(line_numbers[index]))
    for word, line_number, count in zip(words, line_numbers, counts, strict=True):
        if count:
            count_by_word[word] = count_by_word.get(word, 0) + count
            first_line_by_word.setdefault(word, line_number)
    if not count_by_word:
        raise InputError(
            f"{table.name}: every count in column {weight_column + 1} is 0. Check --weight.",
            code="zero_counts",
            column=weight_column + 1,
        )
    weighted_words = WordList(count_by_word, compute_weights(count_by_word))
    return ParsedWordList(weighted_words, list(first_line_by_word.values()), table.unit)
