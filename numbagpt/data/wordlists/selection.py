"""The options that select the sheet, columns and rows of a file, and their validation."""

import re
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, NamedTuple

from numbagpt.errors import SettingsError

Column = str | int  # a case-insensitive name, or a 1-based number
Where = Mapping[Any, Any] | Iterable[str]


class Condition(NamedTuple):
    column: Column
    is_negated: bool
    value: str


class Selection(NamedTuple):
    columns: list[Column]
    where: list[Condition]
    weight: Column | None
    sheet: str | None
    header: bool | None
    cells: bool
    lines: bool

    @property
    def referenced_columns(self) -> list[Column]:
        """The columns in `columns`, `where` and `weight`."""
        return [*self.columns, *(each.column for each in self.where), *_to_list(self.weight)]

    @property
    def column_names(self) -> list[str]:
        """The columns that are referenced by name, which the header must contain."""
        return [column for column in self.referenced_columns if isinstance(column, str)]


def build_selection(
    column: Column | Iterable[Column] | None = None,
    where: Where | None = None,
    weight: Column | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
    cells: bool = False,
    lines: bool = False,
) -> Selection:
    """Return the validated options. Each may be a command-line string or a Python value."""
    selection = Selection(
        [_parse_column("--column", item) for item in _to_list(column)],
        list(_parse_conditions(where)),
        None if weight is None else _parse_column("--weight", weight),
        None if sheet is None else str(sheet),
        header,
        cells,
        lines,
    )
    value_by_flag = {
        "--column": selection.columns,
        "--where": selection.where,
        "--weight": selection.weight,
        "--cells": cells,
        "--lines": lines,
    }
    flags = [flag for flag, value in value_by_flag.items() if value]
    if len(flags) > 1 and (cells or lines):
        raise SettingsError(
            f"{flags[0]} and {flags[-1]} contradict each other. Pass only one.",
            code="conflicting_options",
        )
    if selection.column_names and header is False:
        raise SettingsError(
            f"The column name {selection.column_names[0]!r} requires a header, which contradicts "
            f"--no-header. Pass the column's number to {flags[0]}.",
            code="column_name_without_header",
            column=selection.column_names[0],
        )
    return selection


def _to_list(value: Any) -> list[Any]:
    """Return the items of an iterable, [] for None, or `[value]` for a scalar or a string."""
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return list(value)
    return [] if value is None else [value]


def _parse_conditions(where: Where | None) -> Iterable[Condition]:
    """Yield the conditions of a mapping, or of COLUMN=VALUE and COLUMN!=VALUE strings."""
    if isinstance(where, Mapping):
        for key, values in where.items():
            column = _parse_column("--where", key)
            yield from (Condition(column, False, str(value)) for value in _to_list(values))
        return
    for text in _to_list(where):
        if not (match := isinstance(text, str) and re.fullmatch("(?s)(.*?)(!?)=(.*)", text)):
            raise SettingsError(
                f"--where takes COLUMN=VALUE or COLUMN!=VALUE, not {text!r}.",
                code="invalid_condition",
            )
        yield Condition(_parse_column("--where", match[1]), bool(match[2]), match[3])


def _parse_column(flag: str, column: Any) -> Column:
    # At most three digits, because a year such as 2023 is a column name.
    if isinstance(column, str) and re.fullmatch(r"\s*-?\d{1,3}\s*", column):
        column = int(column)
    if isinstance(column, str) and column.strip():
        return column
    if isinstance(column, Integral) and not isinstance(column, bool) and int(column) >= 1:
        return int(column)
    raise SettingsError(
        f"{flag} takes a column name or a 1-based number, not {column!r}.",
        code="invalid_column",
        column=column,
    )
