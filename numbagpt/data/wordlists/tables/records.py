"""A decoded JSON or YAML document as a table: each object is a row, and the keys are the header."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any

from numbagpt.data.wordlists.selection import Selection
from numbagpt.data.wordlists.tables.extraction import extract_words
from numbagpt.data.wordlists.tables.table import Row, Table, format_items, normalize_key
from numbagpt.data.wordlists.wordlist import NumericLiteral, ParsedWordList
from numbagpt.data.wordlists.words import normalize_word
from numbagpt.errors import InputError

_MAX_CELL_COUNT = 2**25  # objects with disjoint keys would create a huge, sparse table
type Record = dict[str, Any]


def parse_document(document: Any, source_name: str, selection: Selection) -> ParsedWordList:
    try:
        items, selection = _select_items(document, source_name, selection)
        if items and all(isinstance(item, list) for item in items):
            table = build_table_from_rows(enumerate(items, 1), source_name, "item")
        else:
            table = _build_table_from_records(items, source_name, selection)
        return extract_words(table, selection)
    except RecursionError:
        raise InputError(
            f"{source_name} is nested too deeply to be a list of words.", code="too_deep"
        ) from None


def build_table_from_rows(
    numbered_rows: Iterable[tuple[Any, Any]], source_name: str, unit: str
) -> Table:
    """Return the table for pairs of a row number and a list of JSON values."""
    rows = [Row(int(number), list(map(_format_cell, values))) for number, values in numbered_rows]
    return Table(source_name, lambda: (row for row in rows if row.nonempty_count), unit)


def _select_items(
    document: Any, source_name: str, selection: Selection
) -> tuple[list[Any], Selection]:
    """Return the array that `selection` refers to, and the selection to apply to its items."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document], selection
    column_names = set(map(normalize_key, selection.column_names))
    fields = _flatten_record(document)
    arrays = {key: value for key, value in fields.items() if isinstance(value, list)}
    arrays = {key: array for key, array in arrays.items() if array} or arrays
    if not arrays and any(normalize_key(key) in column_names for key in document):
        return [document], selection  # JSON Lines with a single line
    if not arrays:  # such as {"Alvara": 120, "Borin": 95}
        return [{"key": key} | _to_record(value) for key, value in document.items()], selection

    named_arrays = {key: arrays[key] for key in arrays if normalize_key(key) in column_names}
    selected_arrays = named_arrays or arrays
    if len(selected_arrays) == 1:
        [(key, array)] = selected_arrays.items()
        if array and isinstance(array[0], dict | list):
            # The key selected the array. It selects a column only if the items have that key too.
            array_key = normalize_key(key)
            is_column = isinstance(array[0], dict) and array_key in map(normalize_key, array[0])
            columns = [
                column
                for column in selection.columns
                if is_column or normalize_key(str(column)) != array_key
            ]
            return array, selection._replace(columns=columns)
    elif not named_arrays and not selection.cells:
        raise InputError(
            f"{source_name} has several arrays. Select one with --column: "
            f"{format_items(map(repr, arrays))}.",
            code="several_arrays",
            keys=list(arrays),
        )
    rows = zip_longest(*selected_arrays.values())
    return [dict(zip(selected_arrays, row, strict=True)) for row in rows], selection


def _build_table_from_records(items: list[Any], source_name: str, selection: Selection) -> Table:
    records = [_to_record(item) for item in items]
    keys = list(dict.fromkeys(key for record in records for key in record))
    if (cell_count := len(keys) * len(records)) > _MAX_CELL_COUNT:
        raise InputError(
            f"{source_name} has {cell_count:,} cells, and the limit is {_MAX_CELL_COUNT:,}. "
            "Use a subset of it.",
            code="too_large",
        )
    array_keys = {key for record in records for key in record if isinstance(record[key], list)}
    if array_keys and not selection.columns:
        raise InputError(
            f"{source_name} has arrays within its objects. Select a key with --column: "
            f"{format_items(map(repr, keys))}.",
            code="nested_arrays",
            keys=keys,
        )
    column_names = set(map(normalize_key, selection.column_names))
    expanded_key = next(
        (key for key in keys if key in array_keys and normalize_key(key) in column_names), ""
    )

    def iterate_rows() -> Iterator[Row]:
        for item_number, record in enumerate(records, 1):
            array = record.get(expanded_key)  # each of its elements gets a row
            for value in array if isinstance(array, list) else [array]:
                row = record if value is array else record | {expanded_key: value}
                if any(cells := [_format_cell(row.get(key)) for key in keys]):
                    yield Row(item_number, cells)

    table = Table(source_name, iterate_rows, "item")
    table.explicit_header = Row(0, keys)
    return table


def _to_record(item: Any) -> Record:
    return _flatten_record(item) if isinstance(item, dict) else {"value": item}


def _flatten_record(record: Record, prefix: str = "") -> Record:
    """Return the record with the keys of nested objects joined by dots, as in `name.first`."""
    flattened: Record = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flattened |= _flatten_record(value, f"{prefix}{key}.")
        else:
            flattened[prefix + key] = value
    return flattened


def _format_cell(value: Any) -> str:
    """Return a JSON scalar as cell text, or "" for null, an array or an object."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return value if isinstance(value, NumericLiteral) else normalize_word(value)
    return ""
