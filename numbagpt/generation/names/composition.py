"""Composing a name from fixed text and slots, for `phrases.py` and `template.py`."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from random import Random
from typing import NamedTuple

from numbagpt.data.known_words import fold_case
from numbagpt.errors import TooFewNamesError

type Frame = tuple[str, ...]  # the text before, between and after the slots: ("The ", " ", "")

WORD_PATTERN = re.compile(r'[^\s"„“”«»()\[\]{},.:;!?&/]+')
_FRESH_DRAW_COUNT = 400


class SlotPrefix(NamedTuple):
    text: str = ""
    is_complete: bool = False  # the prefix continues after this slot


def split_prefix(frame: Frame, prefix: str) -> list[SlotPrefix] | None:
    """Return the part of `prefix` in each slot, or None if the frame cannot start with it."""
    slot_prefixes = []
    for literal, next_literal in zip(frame, [*frame[1:], None], strict=True):
        if not fold_case(literal).startswith(fold_case(prefix[: len(literal)])):
            return None
        prefix = prefix[len(literal) :]
        if next_literal is None:
            break
        match = WORD_PATTERN.match(prefix)
        text = match[0] if match else ""
        if next_literal:
            text = text.partition(next_literal)[0]
        if prefix and not text:
            return None
        prefix = prefix[len(text) :]
        slot_prefixes.append(SlotPrefix(text, is_complete=bool(prefix)))
    return None if prefix else slot_prefixes


def fill_frame(frame: Frame, words: Sequence[str]) -> str:
    return "".join(chain.from_iterable(zip(frame, [*words, ""], strict=True)))


class NamePool:
    """The names for one slot. The first draws are all distinct, and later ones mostly reuse them.

    The pool grows with the square root of the draws, so a million pairs need 20,000 names a slot.
    """

    def __init__(self, batches: Iterator[list[str]], random: Random) -> None:
        self._fresh_names, self._random = chain.from_iterable(batches), random
        self._names, self._draw_count = list[str](), 0

    def draw_name(self) -> str | None:
        """Return a name, or None if `batches` has none."""
        names = self._names
        self._draw_count += 1
        if len(names) ** 2 < _FRESH_DRAW_COUNT * self._draw_count:
            try:
                names.append(next(self._fresh_names))
                return names[-1]
            except StopIteration, TooFewNamesError:
                pass
        return choose_item(names, self._random) if names else None


def choose_item[Item](items: Sequence[Item], random: Random) -> Item:
    """Return a uniform choice. Python guarantees the sequence of only `Random.random`."""
    return items[int(random.random() * len(items))]
