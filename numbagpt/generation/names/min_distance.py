"""A filter on the edit distance from a set of words."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import pairwise

from rapidfuzz.distance.Levenshtein import distance
from rapidfuzz.process import extract_iter

from numbagpt.data.known_words import fold_case


class MinEditDistanceFilter:
    """It keeps the names that are at least `min_distance` edits from all of the folded `words`.

    Each word is split into `min_distance` segments. Fewer edits leave one segment intact and near
    its offset, so a name is compared only with words that share one (Pass-Join, Li et al., 2011).
    """

    def __init__(self, words: Iterable[str], min_distance: int) -> None:
        self._max_edits, self._word_lengths = min_distance - 1, set[int]()
        self._index: dict[tuple[int, int, str], list[str]] = defaultdict(list)
        self._get_segments, self._get_probes = cache(self._split_range), cache(self._list_probes)
        for word in filter(None, words):
            self._word_lengths.add(len(word))
            for start, end in self._get_segments(len(word)):
                self._index[len(word), start, word[start:end]].append(word)

    def __call__(self, names: list[str]) -> list[str]:
        return [name for name in names if self._is_distant(fold_case(name))]

    def _is_distant(self, name: str) -> bool:
        for length, start, segment in self._get_probes(len(name)):
            words = self._index.get((length, start, name[segment]))
            if words and any(
                extract_iter(name, words, scorer=distance, score_cutoff=self._max_edits)
            ):
                return False
        return True

    def _split_range(self, length: int) -> list[tuple[int, int]]:
        """Return the segments' bounds. A word that is too short has one empty segment."""
        segment_count = self._max_edits + 1
        bounds = [length * i // segment_count for i in range(segment_count + 1)]
        return list(pairwise(bounds)) if length >= segment_count else [(0, 0)]

    def _list_probes(self, name_length: int) -> list[tuple[int, int, slice]]:
        """Return each word length and segment start, with a slice of the name that may match."""
        return [
            (length, start, slice(start + shift, end + shift))
            for length in sorted(self._word_lengths, key=lambda length: abs(length - name_length))
            if abs(length - name_length) <= self._max_edits
            for i, (start, end) in enumerate(self._get_segments(length))
            for shift in range(-i, i + 1)
            if abs(name_length - length - shift) <= self._max_edits - i
            and end + shift <= name_length
        ]
