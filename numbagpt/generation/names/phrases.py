"""Sampling phrases word by word, in the frames of a `PhraseList`.

A slot of names gets new names, from a model of that position alone. A slot of ordinary words gets
the list's words. Once a frame's combinations run out, its slots move to the next `_Source`.
"""

import logging
from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import cache
from random import Random

from numbagpt.data.known_words import fold_case
from numbagpt.generation.config import GenerationConfig
from numbagpt.generation.names.composition import (
    WORD_PATTERN,
    Frame,
    NamePool,
    SlotPrefix,
    choose_item,
    fill_frame,
    split_prefix,
)
from numbagpt.generation.names.phrase_list import PhraseList, Role, get_roles
from numbagpt.generation.names.rejection_sampling import CandidateBatches
from numbagpt.generation.names.word_kinds import find_analogues

# It yields new names like the given words, with a prefix and a suffix.
type NameSource = Callable[[tuple[str, ...], str, str], Iterator[list[str]]]
type SlotSampler = Callable[[], str | None]

_ATTEMPTS_PER_FRAME = 8  # so that rejections hardly change the frames' shares
_MAX_CONSECUTIVE_REPEATS = 200
_MAX_CONSECUTIVE_REJECTIONS = 30_000


class _Source(IntEnum):
    LIST = 0
    DICTIONARY = 1
    INVENTED = 2
    EXHAUSTED = 3


class PhraseSampler:
    def __init__(
        self,
        phrases: PhraseList,
        prefix: str,
        config: GenerationConfig,
        generate_names: NameSource,
        random: Random,
    ) -> None:
        self._phrases, self._config, self._generate_names = phrases, config, generate_names
        self._random = random
        self._slot_prefixes = {frame: split_prefix(frame, prefix) for frame in phrases.frames}
        self._frames = [frame for frame in phrases.frames if self._slot_prefixes[frame]]
        self._sources = dict.fromkeys(self._frames, _Source.LIST)
        self._seen_names = set[str]()
        self._get_slot_samplers = cache(self._create_slot_samplers)
        self._get_pool = cache(self._create_pool)
        self._has_reported_invention = False

    def sample_batches(
        self, is_new: Callable[[str], bool], is_accepted: Callable[[str], bool]
    ) -> CandidateBatches:
        """Yield accepted phrases, until the frames are exhausted or too many are rejected."""
        rejection_count = 0
        while self._frames and rejection_count < _MAX_CONSECUTIVE_REJECTIONS:
            frame = choose_item(self._frames, self._random)
            for _ in range(_ATTEMPTS_PER_FRAME):
                if not (name := self._sample_new_phrase(frame, is_new)):
                    self._frames = [other for other in self._frames if other != frame]
                    break
                if is_accepted(name):
                    rejection_count = 0
                    self._report_invention(frame)
                    yield [name], 1
                    break
                rejection_count += 1

    def _sample_new_phrase(self, frame: Frame, is_new: Callable[[str], bool]) -> str | None:
        while (source := self._sources[frame]) != _Source.EXHAUSTED:
            samplers = self._get_slot_samplers(frame, source)
            for _ in range(_MAX_CONSECUTIVE_REPEATS):
                words = [word for sample_word in samplers if (word := sample_word())]
                if len(words) < len(samplers):
                    break
                name = fill_frame(frame, words)
                if name not in self._seen_names and len(set(words)) == len(words) and is_new(name):
                    if not self._config.allow_repeats:
                        self._seen_names.add(name)
                    return name
            self._sources[frame] = _Source(source + 1)
        return None

    def _create_slot_samplers(self, frame: Frame, source: _Source) -> list[SlotSampler]:
        prefixes, suffix = self._slot_prefixes[frame] or [], self._config.suffix or ""
        suffixes = [""] * len(prefixes)
        if not frame[-1] and WORD_PATTERN.fullmatch(suffix):
            suffixes[-1] = suffix
        return [
            self._create_slot_sampler(frame, index, source, prefixes[index], suffixes[index])
            for index in range(len(prefixes))
        ]

    def _create_slot_sampler(
        self, frame: Frame, index: int, source: _Source, prefix: SlotPrefix, suffix: str
    ) -> SlotSampler:
        if prefix.is_complete:
            return lambda: prefix.text
        role = get_roles(frame)[index]
        if self._phrases.has_names(role):
            return self._get_pool(role, prefix.text, suffix).draw_name
        words = self._phrases.get_slot_words(frame, index)
        if source >= _Source.DICTIONARY:
            words += find_analogues(words)
        words = [
            word
            for word in words
            if word.startswith(prefix.text) and fold_case(word).endswith(fold_case(suffix))
        ]
        is_last = index == len(frame) - 2
        if source == _Source.INVENTED and (is_last or not words):
            return self._get_pool(role, prefix.text, suffix).draw_name
        return lambda: choose_item(words, self._random) if words else None

    def _create_pool(self, role: Role, prefix: str, suffix: str) -> NamePool:
        batches = self._generate_names(self._phrases.get_role_words(role), prefix, suffix)
        return NamePool(batches, self._random)

    def _report_invention(self, frame: Frame) -> None:
        if self._sources[frame] == _Source.INVENTED and not self._has_reported_invention:
            self._has_reported_invention = True
            logging.getLogger("numbagpt").info(
                "The list's ordinary words give too few new names, so some words are invented."
            )
