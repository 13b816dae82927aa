"""The common representation of all table formats: rows of strings, and statistics of a sample."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from numbagpt.data.wordlists.words import normalize_word
from numbagpt.errors import InputError

SAMPLE_ROW_COUNT = 1000  # rows that determine the delimiter, column count and numeric columns
LEADING_ROW_COUNT = 20  # rows that are searched for the header
_MAX_LISTED_ITEM_COUNT = 20

# Any numeric notation, such as 1.234,5 or 12 % or 1e-5, including dates and times.
NUMBER_PATTERN = re.compile(r"\W*\d(?:[\W\d]|[eET][-+\d])*Z?")
MISSING_VALUE_PATTERN = re.compile(
    r"[-\u2013\u2014.…?*:]*|\[?x\]?|#?n/?a|nan|null|none|-?inf(inity)?|#\S+[!?]", re.IGNORECASE
)


class Row(NamedTuple):
    line_number: int  # 1-based, of the row's first line
    cells: list[str]

    def get_cell(self, index: int) -> str:
        """Return the cell, or "" if `index` is past the end of the row."""
        return self.cells[index] if index < len(self.cells) else ""

    def find_cells(self, text: str) -> list[int]:
        """Return the indices of the cells that equal `text` after `normalize_key`."""
        key = normalize_key(text)
        return [index for index, cell in enumerate(self.cells) if normalize_key(cell) == key]

    def list_columns(self) -> list[tuple[int, str]]:
        """Return the 1-based number and the truncated text of each non-empty cell."""
        return [(number, cell[:30]) for number, cell in enumerate(self.cells, 1) if cell]

    @property
    def nonempty_count(self) -> int:
        return len(self.cells) - self.cells.count("")


class Table:
    """`iterate_rows()` yields the non-empty rows. Only a sample of them is kept in memory."""

    def __init__(
        self, name: str, iterate_rows: Callable[[], Iterator[Row]], unit: str = "line"
    ) -> None:
        self.name, self.iterate_rows, self.unit = name, iterate_rows, unit
        self.explicit_header: Row | None = None  # set if the format defines one, as JSON keys do
        self.sample = list(islice(iterate_rows(), SAMPLE_ROW_COUNT))
        self.leading_rows = self.sample[:LEADING_ROW_COUNT]
        # The numbers of cells and of non-empty cells in a typical row.
        self.column_count = compute_mode(len(row.cells) for row in self.sample)
        self.nonempty_count = compute_mode(row.nonempty_count for row in self.sample)
        self.numeric_columns = find_numeric_columns(
            [row for row in self.sample if row.nonempty_count >= self.nonempty_count]
        )

    def format_location(self, line_number: int) -> str:
        return f"{self.name}, {self.unit} {line_number}"

    def format_columns(self, header: Row) -> str:
        """Return a sentence that lists the numbers and names of the columns."""
        columns = (f"{number} {cell!r}" for number, cell in header.list_columns())
        location = f" in {self.unit} {header.line_number}" if header.line_number else ""
        return f"The columns{location} are: {format_items(columns)}."

    def build_ambiguity_error(self, reason: str, header: Row) -> InputError:
        """Return an error that lists the options. `reason` directly follows the table's name."""
        lines_option = ", or --lines for whole lines" if self.unit == "line" else ""
        return InputError(
            f"{self.name}{reason}. Pass --column with a name or a number, --cells for every "
            f"cell{lines_option}. {self.format_columns(header)}",
            code="ambiguous_column",
            columns=header.list_columns(),
            has_lines=bool(lines_option),
        )


def find_numeric_columns(rows: list[Row]) -> list[int]:
    """Return the indices of mostly numeric columns. The first row, maybe a header, is ignored."""
    votes: Counter[int] = Counter()
    for row in rows[1:] or rows:
        for index, cell in enumerate(row.cells):
            if cell and not MISSING_VALUE_PATTERN.fullmatch(cell):
                votes[index] += 1 if NUMBER_PATTERN.fullmatch(cell) else -1
    return sorted(index for index in votes if votes[index] > 0)


def compute_mode(values: Iterable[int]) -> int:
    """Return the most frequent value, the largest in a tie, or 0 if there are no values."""
    frequencies = Counter(values)
    return max(frequencies, key=lambda value: (frequencies[value], value), default=0)


def normalize_key(text: str) -> str:
    """Return the comparison key of a column name or value: case-folded, whitespace collapsed."""
    return " ".join(normalize_word(text).casefold().split())


def format_items(items: Iterable[str]) -> str:
    """Return the items separated by commas, truncated with an ellipsis if there are too many."""
    limit = _MAX_LISTED_ITEM_COUNT
    first_items = list(islice(items, limit + 1))
    return ", ".join(first_items[:limit] + ["..."] * (len(first_items) > limit))
