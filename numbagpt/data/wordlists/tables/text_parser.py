"""Classification of text as a table, a delimited word sequence or a plain list.

Ambiguous input raises an error that names the options which resolve it.
"""

import logging
import re
from collections.abc import Iterator
from itertools import islice

from numbagpt.data.wordlists.selection import Selection
from numbagpt.data.wordlists.tables.delimited import (
    DECIMAL_COMMA_PATTERN,
    NO_DELIMITER,
    detect_delimiter,
    parse_rows,
)
from numbagpt.data.wordlists.tables.extraction import extract_words
from numbagpt.data.wordlists.tables.header import (
    find_first_full_row,
    find_header_above_numbers,
    find_header_candidate,
)
from numbagpt.data.wordlists.tables.space_separated import (
    build_space_separated_table,
    has_space_separated_columns,
)
from numbagpt.data.wordlists.tables.table import (
    LEADING_ROW_COUNT,
    SAMPLE_ROW_COUNT,
    Row,
    Table,
    compute_mode,
    normalize_key,
)
from numbagpt.data.wordlists.wordlist import ParsedWordList
from numbagpt.errors import InputError

_logger = logging.getLogger("numbagpt")

_SEP_DIRECTIVE_PATTERN = re.compile(r'"?sep=([^"\w ])"?\1*', re.IGNORECASE)
_MARKDOWN_RULE_PATTERN = re.compile(r"(?=.*---)[-|:+ ]+")  # the line below a table's header


def parse_text_table(
    lines: list[str], source_name: str, selection: Selection, is_table: bool
) -> ParsedWordList | None:
    """Return the words, or None for a plain list. `is_table` is True for a CSV or TSV suffix."""
    lines[:LEADING_ROW_COUNT] = [
        "" if _MARKDOWN_RULE_PATTERN.fullmatch(line) else line for line in lines[:LEADING_ROW_COUNT]
    ]
    if directive := _SEP_DIRECTIVE_PATTERN.fullmatch(lines[0].strip(" ")):
        lines[0], delimiter, is_table = "", directive[1], True
    else:
        delimiter = detect_delimiter(lines, selection.column_names)
    if selection.cells and delimiter == NO_DELIMITER and len([*filter(str.strip, lines)]) == 1:
        lines, delimiter = ["\t".join(line.split()) for line in lines], "\t"

    if (
        not is_table
        and not selection.cells
        and _is_space_separated(lines, delimiter, selection.column_names)
    ):
        table = build_space_separated_table(lines, source_name)
        if not selection.referenced_columns:  # a line such as "Apollo 11" may be one word
            raise _build_format_error(table, "its lines have numbers or repeated spaces")
        return extract_words(table, selection)

    table = _build_delimited_table(lines, delimiter, source_name)
    if selection.referenced_columns or selection.cells or not table.sample:
        return extract_words(table, selection)
    if not selection.header and _is_word_sequence(table, lines, is_table):
        _logger.info(f"{source_name}: reading words separated by {delimiter!r}.")
        return extract_words(table, selection._replace(cells=True, header=False))
    if is_table or _has_table_structure(table, lines, delimiter):
        return extract_words(table, selection)
    return None


def _is_space_separated(lines: list[str], delimiter: str, column_names: list[str]) -> bool:
    """Return False if `delimiter` splits most lines, or if the first line is a column name."""
    sample = [
        DECIMAL_COMMA_PATTERN.sub("", line)
        for line in islice(filter(str.strip, lines), SAMPLE_ROW_COUNT)
    ]
    is_delimited = 2 * sum(delimiter in line.strip() for line in sample) > len(sample)
    is_single_column = any(
        normalize_key(line) == normalize_key(name) for line in sample[:1] for name in column_names
    )
    return not is_delimited and not is_single_column and has_space_separated_columns(lines)


def _build_delimited_table(lines: list[str], delimiter: str, source_name: str) -> Table:
    sample = islice(parse_rows(lines, delimiter), SAMPLE_ROW_COUNT)
    column_count = compute_mode(
        len(row.cells) for row in sample if not row.cells[0].startswith("# ")
    )
    has_logged_quote = False

    def log_first_literal_quote(line_number: int) -> None:
        nonlocal has_logged_quote
        if not has_logged_quote and delimiter != NO_DELIMITER:
            _logger.info(
                f"{source_name}, line {line_number}: reading a quotation mark as literal text."
            )
        has_logged_quote = True

    def iterate_rows() -> Iterator[Row]:
        for row in parse_rows(lines, delimiter, log_first_literal_quote):
            # A header may start with # like a comment, but it has all the table's columns.
            if not row.cells[0].startswith("# ") or (
                len(row.cells) == column_count and row.nonempty_count > 1
            ):
                yield row

    return Table(source_name, iterate_rows)


def _is_word_sequence(table: Table, lines: list[str], is_table: bool) -> bool:
    """Return whether the text is one line of words, or ragged lines that wrap after a delimiter."""
    *previous_rows, last_row = table.sample
    if not previous_rows:
        may_be_header = is_table and ", " not in lines[last_row.line_number - 1]
        cell_count = last_row.nonempty_count
        return not may_be_header and cell_count > 2 and 3 * len(table.numeric_columns) < cell_count
    is_ragged = len({len(row.cells) for row in table.sample}) > 1
    is_wrapped = all(
        len(row.cells) - 1 == row.nonempty_count and not row.cells[-1] for row in previous_rows
    )
    return is_wrapped and is_ragged and not table.numeric_columns and not is_table


def _has_table_structure(table: Table, lines: list[str], delimiter: str) -> bool:
    """Distinguish a table from a list whose words contain `delimiter`. Raise if it is ambiguous."""
    if delimiter == "\t" and table.nonempty_count == 1:
        return False  # tabs around a word are whitespace
    if table.column_count == 1:
        if all(re.fullmatch(r'\s*(".*"\s*)?', line) for line in lines):
            raise _build_format_error(table, "every line is quoted")
        return False

    header = find_header_above_numbers(table)
    start = (header or find_first_full_row(table)).line_number if table.numeric_columns else 1
    rows = (row for row in table.iterate_rows() if row.line_number >= start)
    if ragged_row := next((row for row in rows if len(row.cells) != table.column_count), None):
        wide_row_count = sum(row.nonempty_count > 2 for row in table.sample)
        if 2 * wide_row_count >= len(table.sample) and not table.numeric_columns:
            raise _build_format_error(table, f"many lines have several {delimiter!r}")
        _logger.info(
            f"{table.name}: reading whole lines, because line {ragged_row.line_number} does not "
            f"split at {delimiter!r} into {table.column_count} cells. To split the lines, pass "
            "--column or --cells."
        )
        return False
    if table.numeric_columns and (header or len(table.leading_rows[0].cells) == table.column_count):
        return True
    raise _build_format_error(
        table,
        f"from line {start} on, every line splits at {delimiter!r} into {table.column_count} cells",
    )


def _build_format_error(table: Table, reason: str) -> InputError:
    header = find_header_candidate(table)
    return table.build_ambiguity_error(f" may be a table or a list: {reason}", header)
