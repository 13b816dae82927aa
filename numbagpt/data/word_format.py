"""The format of a list's words: their characters, letter case and punctuation.

Each character belongs to one class. A name matches the format if each of its trigrams of classes,
word boundaries included, occurs in the list. So the list `Anna` rejects `AnNa`, `anna` and `An-`.
A combining mark, such as a Hindi vowel sign, follows only the characters that it does in the list.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from numbagpt.data.scripts import ScriptShares, blend_script_shares, compute_script_shares
from numbagpt.data.wordlists.wordlist import ValidatedWordList
from numbagpt.tokenizers.code_points import (
    count_unique,
    encode_ngrams,
    gather_clipped,
    get_code_points,
)

BOUNDARY = "|"  # padding: twice before a word, and once after it
# After the boundary: uppercase letter, other letter, digit, three separators, any other character,
# combining mark.
OTHER_CLASS, MARK_CLASS = ".", "m"
CHARACTER_CLASSES = BOUNDARY + "Aa9 -'" + OTHER_CLASS + MARK_CLASS


def get_character_class(character: str) -> str:
    """Return the symbol in `CHARACTER_CLASSES` that represents `character`."""
    if character.isalpha():
        return "A" if character.istitle() else "a"
    if unicodedata.category(character).startswith("M"):
        return MARK_CLASS
    return "9" if character.isdigit() else character if character in " -'" else OTHER_CLASS


class WordFormat(NamedTuple):
    """The field names are JSON keys of the model file."""

    characters: str  # in ascending order; a model's vocabulary may have more
    runs: list[str]  # sorted trigrams of character classes, such as "||A", "|Aa" and "aa|"
    shortest: int  # the minimum word length
    mark_pairs: tuple[str, ...] = ()  # a character and the mark after it; if empty, any pair
    script_shares: ScriptShares = ()  # if the list has several scripts, but one per word

    @classmethod
    def from_words(cls, words: ValidatedWordList) -> Self:
        characters, class_count = words.characters, len(CHARACTER_CLASSES)
        max_code_point = ord(max(characters + "\n"))
        class_table = np.full(max_code_point + 1, CHARACTER_CLASSES.index(BOUNDARY), np.uint8)
        class_table[get_code_points(characters)] = [
            CHARACTER_CLASSES.index(get_character_class(character)) for character in characters
        ]
        class_indices = gather_clipped(class_table, get_code_points(words.lines))
        codes, _ = count_unique(encode_ngrams(class_indices, 3, class_count))
        trigrams = [_decode_trigram(code) for code in codes.tolist()]
        # In `words.lines` one boundary separates two words, but a word is padded with two.
        inner_trigrams = {trigram for trigram in trigrams if trigram[1] != BOUNDARY}
        start_trigrams = {BOUNDARY + trigram[:2] for trigram in trigrams if trigram[0] == BOUNDARY}
        marks = "".join(c for c in characters if get_character_class(c) == MARK_CLASS)
        mark_pairs = set(re.findall(f"(?=(.[{marks}]))", words.lines) if marks else ())
        runs = sorted(inner_trigrams | start_trigrams)
        pairs, shares = tuple(sorted(mark_pairs)), compute_script_shares(words)
        return cls(characters, runs, words.lengths.shortest, pairs, shares)

    @classmethod
    def from_union(cls, formats: Iterable[WordFormat], mix_weights: Sequence[float] = ()) -> Self:
        """Return the format of the concatenation of the lists that `formats` describe.

        The scripts' shares follow `mix_weights`, or else the first format.
        """
        character_sets, trigram_lists, min_lengths, pair_lists, shares = zip(*formats, strict=True)
        lists = list(zip(shares, character_sets, strict=True))
        script_shares = blend_script_shares(lists, mix_weights) if mix_weights else shares[0]
        characters = "".join(sorted(set("".join(character_sets))))
        runs, mark_pairs = (sorted(set().union(*lists)) for lists in (trigram_lists, pair_lists))
        return cls(characters, runs, min(min_lengths), tuple(mark_pairs), script_shares)

    def count_unseen_trigrams(self, prefix: str) -> int:
        """Return how many class trigrams of `prefix` do not occur in the list."""
        classes = 2 * BOUNDARY + "".join(map(get_character_class, prefix))
        return sum(classes[index : index + 3] not in self.runs for index in range(len(prefix)))


def _decode_trigram(code: int) -> str:
    base = len(CHARACTER_CLASSES)
    return "".join(CHARACTER_CLASSES[code // base**power % base] for power in (2, 1, 0))
