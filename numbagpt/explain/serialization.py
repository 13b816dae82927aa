"""Convert arrays and tokens to the JSON values that the page's script reads."""

import unicodedata
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from numbagpt.tokenizers.bpe import BpeTokenizer
from numbagpt.tokenizers.char import CharTokenizer

type JsonObject = dict[str, Any]

_REPORT_DIGITS = 4
_WHITESPACE_LABELS = {" ": "␣", "\n": "↵", "\t": "⇥"}


def round_values(values: ArrayLike, digits: int = _REPORT_DIGITS) -> Any:
    """Return a float or nested lists of floats, rounded to keep the JSON short."""
    return np.round(np.asarray(values, np.float64), digits).tolist()


def serialize_causal_matrices(
    matrices: NDArray[Any], position_count: int
) -> list[list[list[float | None]]]:
    """Return the lower triangles of (H, T, T) `matrices`, as [head][query][key position].

    JSON has no -inf, so a score outside the attention window becomes None.
    """
    rounded = np.round(matrices[:, :position_count, :position_count].astype(float), _REPORT_DIGITS)
    squares = np.where(np.isfinite(rounded), rounded, np.array(None)).tolist()
    return [[row[: t + 1] for t, row in enumerate(square)] for square in squares]


def build_token_labels(tokenizer: CharTokenizer) -> list[str]:
    """Return a visible label for each token id."""
    return [*map(_format_character, tokenizer.characters), "BOS"]


def format_bpe_label(tokenizer: BpeTokenizer, token: int) -> str:
    """Return a visible label. Only a leading combining mark gets a dotted circle as its base."""
    if token == tokenizer.bos_token_id:
        return "BOS"
    text = tokenizer.format_token(token)
    return _format_character(text[0]) + "".join(
        character if _is_mark(character) else _format_character(character) for character in text[1:]
    )


def _is_mark(character: str) -> bool:
    return unicodedata.category(character).startswith("M")


def _format_character(character: str) -> str:
    if character in _WHITESPACE_LABELS:
        return _WHITESPACE_LABELS[character]
    if not character.isprintable():
        return f"U+{ord(character):04X}"
    return f"◌{character}" if _is_mark(character) else character
