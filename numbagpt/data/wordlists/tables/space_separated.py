"""Space-separated columns, such as `Alvara 120` or the aligned output of a program."""

import re
from collections.abc import Iterator
from itertools import islice

from numbagpt.data.wordlists.tables.table import SAMPLE_ROW_COUNT, Row, Table, compute_mode

_GAP_PATTERN = re.compile(r"\s{2,}")
_NUMBER_PATTERN = re.compile(r"(?<!\S)([(<>+-]?\d[\d.,:/-]*%?\)?)(?!\S)")


def has_space_separated_columns(lines: list[str]) -> bool:
    """Return whether 90% of the lines below a possible header split at a gap or a number."""
    sample = _sample_lines(lines)
    body = sample[1:] if len(sample) > 2 or " " in "".join(sample[:1]) else sample
    return bool(body) and sum(len(_split_at_numbers(line)) > 1 for line in body) >= 0.9 * len(body)


def build_space_separated_table(lines: list[str], source_name: str) -> Table:
    column_count = _infer_column_count(_sample_lines(lines))

    def iterate_rows() -> Iterator[Row]:
        for line_number, line in enumerate(map(str.strip, lines), 1):
            if line and not line.startswith("# "):
                default_cells = _split_at_numbers(line)
                candidates = _GAP_PATTERN.split(line), default_cells, line.split()
                matches = (cells for cells in candidates if len(cells) == column_count)
                yield Row(line_number, next(matches, default_cells))

    return Table(source_name, iterate_rows)


def _sample_lines(lines: list[str]) -> list[str]:
    data_lines = (line for line in map(str.strip, lines) if line and not line.startswith("# "))
    return list(islice(data_lines, SAMPLE_ROW_COUNT))


def _split_at_numbers(line: str) -> list[str]:
    """Split at multi-space gaps and around numbers, so that `Mary Ann 12` has two cells."""
    segments = _GAP_PATTERN.split(line)
    cells = (cell.strip() for segment in segments for cell in _NUMBER_PATTERN.split(segment))
    return list(filter(None, cells))


def _infer_column_count(sample: list[str]) -> int:
    """Prefer a header with one name per cell, then gaps or spaces that all lines have in common."""
    header_count = 0 if _NUMBER_PATTERN.search(sample[0]) else len(sample[0].split())
    count_at_numbers = compute_mode(len(_split_at_numbers(line)) for line in sample)
    counts_at_gaps = {len(_GAP_PATTERN.split(line)) for line in sample}
    counts_at_spaces = [len(line.split()) for line in sample]
    if header_count == count_at_numbers:
        return header_count
    if len(counts_at_gaps) == 1 and counts_at_gaps != {1}:
        return counts_at_gaps.pop()
    if len(set(counts_at_spaces)) == 1 or header_count == compute_mode(counts_at_spaces):
        return counts_at_spaces[0]
    return count_at_numbers
