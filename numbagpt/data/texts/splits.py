"""Splitting texts into training segments and validation blocks."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_MIN_CHARACTERS_TO_SPLIT = 2000  # for the default fraction
_MAX_VALIDATION_CHARACTERS = 16_000  # for the default fraction
_BLOCK_LENGTH = 500  # characters, unless a text would get more than `_MAX_BLOCK_COUNT`
_MAX_BLOCK_COUNT = 64
_MAX_WORD_SEARCH_LENGTH = 20
_SPACE = re.compile(r"\s")


class Segment(NamedTuple):
    """A range of a text. It is not a copy, since a text can have a gigabyte."""

    text: str
    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start

    def read(self) -> str:
        return self.text[self.start : self.end]


def split_texts(
    texts: Sequence[str], fraction: float | None
) -> tuple[list[Segment], list[Segment]]:
    """Return the training segments, and validation blocks that are evenly spaced in each text.

    By default they hold a tenth of the characters, up to `_MAX_VALIDATION_CHARACTERS`.
    """
    if fraction is None:
        length = sum(map(len, texts))
        is_long = length >= _MIN_CHARACTERS_TO_SPLIT
        fraction = min(0.1, _MAX_VALIDATION_CHARACTERS / length) if is_long else 0
    training, validation = [], []
    for text in texts:
        offset = 0
        for block in _place_blocks(text, round(fraction * len(text))):
            training.append(Segment(text, offset, max(block.start, offset)))
            validation.append(block._replace(start=training[-1].end))
            offset = block.end
        training.append(Segment(text, offset, len(text)))
    return [each for each in training if each.length > 0], [
        each for each in validation if each.length > 0
    ]


def sample_segments(segments: Sequence[Segment], max_length: int) -> list[str]:
    """Return the segments' text, or evenly spaced blocks of about `max_length` in total."""
    fraction = max_length / sum(segment.length for segment in segments)
    if fraction >= 1:
        return [segment.read() for segment in segments]
    samples = []
    for segment in segments:
        for block in _place_blocks(segment.read(), round(fraction * segment.length) + 1):
            samples.append(block.read())
    return samples


def _place_blocks(text: str, total_length: int) -> Iterator[Segment]:
    """Yield a block in the middle of each of some equal parts, cut at whitespace if it is near."""
    block_count = min(-(-total_length // _BLOCK_LENGTH), _MAX_BLOCK_COUNT)

    def find_word_end(index: int) -> int:
        match = _SPACE.search(text, index, index + _MAX_WORD_SEARCH_LENGTH)
        return match.start() if match else index

    for index in range(block_count):
        start = ((2 * index + 1) * len(text) - total_length) // (2 * block_count)
        yield Segment(
            text, find_word_end(start), find_word_end(start + total_length // block_count)
        )
