"""Parsing of locale-formatted counts, and their conversion to sampling weights."""

import logging
import math
import re
from collections.abc import Callable, Sequence
from itertools import compress, islice

from numbagpt.data.wordlists.wordlist import NumericLiteral
from numbagpt.errors import InputError

_logger = logging.getLogger("numbagpt")

_MAX_RELATIVE_WEIGHT = 10  # the median word has weight 1
_MAX_NUMBER_LENGTH = 40

_WITHHELD_PATTERN = re.compile(r"[-–—.…*:]+|[\[(]?[xX][\])]?")

DECIMAL_SEPARATORS = ".,"
# The thousands separator is the other one of the two, an apostrophe or a space.
_COUNT_PATTERN_BY_SEPARATOR = {
    decimal: re.compile(
        rf"(?P<upper_bound><\s*)?(?=\{decimal}?\d)"
        rf"(?P<integer>\d*|[1-9]\d{{0,2}}(?:[{group}'’\s]\d{{2,3}})*[{group}'’\s]\d{{3}})"
        rf"(?:\{decimal}(?P<fraction>\d+))?(?P<exponent>[eE][-+]?\d\d?)?\s*%?"
    )
    for decimal, group in (".,", ",.")
}


def parse_count(cell: str, decimal_separator: str) -> float | None:
    """Return the count, or None if `cell` is not one. An upper bound such as <5 is halved."""
    if len(cell) > _MAX_NUMBER_LENGTH:
        return None
    if cell.isdecimal():
        return float(cell)
    separator = "." if isinstance(cell, NumericLiteral) else decimal_separator
    if not (match := _COUNT_PATTERN_BY_SEPARATOR[separator].fullmatch(cell)):
        return None
    integer_digits = re.sub(r"\D", "", match["integer"])
    count = float(f"0{integer_digits}.{match['fraction'] or 0}{match['exponent'] or ''}")
    return count / 2 if match["upper_bound"] else count


def parse_counts(cells: Sequence[str], format_location: Callable[[int], str]) -> list[float]:
    """Return one count per cell. Raise `InputError` if a cell is invalid or ambiguous.

    All cells share one decimal separator, so a 1,5 or a 1.234.567 disambiguates a 1.234.
    """
    withheld_cells = set(filter(_WITHHELD_PATTERN.fullmatch, set(cells)))
    with_point, with_comma = (
        [math.inf if cell in withheld_cells else parse_count(cell, separator) for cell in cells]
        for separator in DECIMAL_SEPARATORS
    )
    candidates = [counts for counts in (with_point, with_comma) if None not in counts]
    if not candidates:
        index = max(with_point.index(None), with_comma.index(None))
        raise InputError(
            f"{format_location(index)}: {cells[index][:40]!r} is not a count in the format of the "
            "preceding rows. For --weight, each row needs a non-negative number.",
            code="invalid_count",
            value=cells[index][:40],
        )
    if candidates[0] != candidates[-1]:
        index = next(index for index, count in enumerate(with_point) if count != with_comma[index])
        raise InputError(
            f"{format_location(index)}: {cells[index]!r} may be {with_point[index]:g} or "
            f"{with_comma[index]:g}. For --weight, save the counts without thousands separators, "
            "or the table as a workbook.",
            code="ambiguous_count",
            value=cells[index],
        )
    counts = [count or 0.0 for count in candidates[0]]
    min_count = min((count for count in counts if 0 < count < math.inf), default=1.0)
    for is_estimate, description in (
        (lambda cell: cell[0] == "<", "upper bound, as half of its value"),
        (withheld_cells.__contains__, f"withheld count, as the smallest count, {min_count:g}"),
    ):
        for index in islice(compress(range(len(cells)), map(is_estimate, cells)), 1):
            location = format_location(index)
            _logger.info(f"{location}: counting {cells[index]!r}, and any other {description}.")
    return [min_count if count == math.inf else count for count in counts]


def compute_weights(count_by_word: dict[str, float]) -> dict[str, float]:
    """Return sqrt(count / median count) for each word, capped at 10 and at sqrt(word count).

    A square root is rounded identically on every machine, unlike a logarithm or a power.
    """
    median = sorted(count_by_word.values())[(len(count_by_word) - 1) // 2]
    max_weight = float(min(_MAX_RELATIVE_WEIGHT, math.sqrt(len(count_by_word))))
    return {
        word: min(math.sqrt(count / median), max_weight) for word, count in count_by_word.items()
    }
