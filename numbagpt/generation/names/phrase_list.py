"""The structure of a list of phrases, such as `The Green Dragon` or `Mary Holloway`.

Each row is a frame of fixed text, with slots for the other words. A slot's role is its position
among the row's slots. The words of one role are either ordinary words or names.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from statistics import median_low
from typing import Literal

from numbagpt.generation.automata.dfa import Dfa
from numbagpt.generation.automata.pattern import Pattern
from numbagpt.generation.names.composition import WORD_PATTERN, Frame
from numbagpt.generation.names.word_kinds import are_common_words, are_names
from numbagpt.pretrained.model import is_covered_by_pretrained
from numbagpt.settings import Settings

type Role = Literal["first", "middle", "last", "only"]

_MIN_PHRASE_SHARE = 1 / 3
_MIN_PHRASE_COUNT = 5  # unless every row is a phrase
_MIN_PHRASE_SHARE_OF_SEVERAL_LISTS = 0.9  # the known words then include those of source models
_MAX_MEAN_WORD_COUNT = 6
_MIN_MEAN_WORD_LENGTH = 4.5
_MIN_FIXED_COUNT, _MIN_FIXED_SHARE = 3, 0.02
_MIN_FRAME_ROW_COUNT = 3


class PhraseList:
    def __init__(self, rows: Sequence[str]) -> None:
        self.frames: list[Frame] = []  # one for each row that has a slot
        self._rows_by_frame = defaultdict[Frame, list[list[str]]](list)
        self._words_by_role = defaultdict[Role, list[str]](list)
        fixed_words = _find_fixed_words(rows)
        for row in rows:
            slots = [match for match in WORD_PATTERN.finditer(row) if match[0] not in fixed_words]
            if not slots:
                continue
            bounds = [0, *(index for match in slots for index in match.span()), len(row)]
            frame = tuple(row[a:b] for a, b in zip(bounds[::2], bounds[1::2], strict=True))
            self.frames.append(frame)
            self._rows_by_frame[frame].append([match[0] for match in slots])
            for role, match in zip(get_roles(frame), slots, strict=True):
                self._words_by_role[role].append(match[0])
        self.has_names = cache(lambda role: are_names(self.get_role_words(role)))

    def has_syllables(self) -> bool:
        """Return whether the slots hold the syllables of one name, as in `Ha Long`."""
        words = [word for words in self._words_by_role.values() for word in words]
        is_short = len("".join(words)) < _MIN_MEAN_WORD_LENGTH * len(words)
        return is_short and is_covered_by_pretrained(words) and not are_common_words(words)

    def get_role_words(self, role: Role) -> tuple[str, ...]:
        return tuple(self._words_by_role[role])

    def get_slot_words(self, frame: Frame, slot_index: int) -> list[str]:
        """Return the list's words for a slot.

        They come from rows with the same frame, or else the same leading text, so that they agree
        with an article: `Zur Goldenen Gans` and `Zum Roten Ochsen` exchange no words.
        """
        rows, role = self._rows_by_frame[frame], get_roles(frame)[slot_index]
        if len(rows) >= _MIN_FRAME_ROW_COUNT and len(rows[0]) > 1:
            return [row[slot_index] for row in rows]
        roles = {role, "last"} if role == "only" and not self.has_names("last") else {role}
        return [
            word
            for other, other_rows in self._rows_by_frame.items()
            if other[0] == frame[0]
            for row in other_rows
            for other_role, word in zip(get_roles(other), row, strict=True)
            if other_role in roles
        ]

    def build_dfa(self, characters: str, max_length: int) -> Dfa | None:
        """Return a DFA for the frames with any word in each slot, or None if it is too large."""
        frames = ("[^ ]+".join(map(re.escape, frame)) for frame in self._rows_by_frame)
        pattern = Pattern(re.compile("|".join(frames)), preserves_case=True)
        return next(iter(pattern.build_dfas(characters, max_length)[0]), None)


def get_roles(frame: Frame) -> list[Role]:
    if len(frame) > 2:
        return ["first", *["middle"] * (len(frame) - 3), "last"]  # type: ignore[list-item]
    has_leading_word, has_trailing_word = map(WORD_PATTERN.search, frame)
    return ["last" if has_leading_word else "first" if has_trailing_word else "only"]


@lru_cache(maxsize=4)
def parse_phrase_list(lines: str, settings: Settings) -> PhraseList | None:
    """Return the structure of the model's list, or None if the network should spell whole names."""
    rows = lines.split("\n")
    word_counts = [row.count(" ") + 1 for row in rows]
    phrase_count = len(rows) - word_counts.count(1)
    has_one_list = settings.start in ("base", "scratch")
    min_share = _MIN_PHRASE_SHARE if has_one_list else _MIN_PHRASE_SHARE_OF_SEVERAL_LISTS
    if (
        phrase_count < max(min_share * len(rows), min(_MIN_PHRASE_COUNT, len(rows)))
        or sum(word_counts) > _MAX_MEAN_WORD_COUNT * len(rows)
        # Such a network was chosen, or has enough rows to learn their structure.
        or (settings.start == "scratch" and is_covered_by_pretrained(rows))
        or settings.preset == "reference"
    ):
        return None
    phrases = PhraseList(rows)
    has_slots = 2 * len(phrases.frames) > len(rows) > 1
    return phrases if has_slots and not phrases.has_syllables() else None


def _find_fixed_words(rows: Sequence[str]) -> set[str]:
    """Return the frequent words, those with digits or no letter, and particles such as `von`."""
    counts = Counter(word for row in rows for word in dict.fromkeys(WORD_PATTERN.findall(row)))
    typical_count = median_low(counts.values() or [1])
    min_count = max(_MIN_FIXED_COUNT * typical_count, _MIN_FIXED_SHARE * len(rows))
    is_capitalized = 4 * sum(map(str.islower, counts)) < len(counts)
    return {
        word
        for word, count in counts.items()
        if count >= min(min_count, len(rows))
        or (is_capitalized and word.islower())
        or any(map(str.isdigit, word))
        or not any(map(str.isalpha, word))
    }
