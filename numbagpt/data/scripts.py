"""The scripts of a list's words, such as Latin and Cyrillic."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from numbagpt.data.wordlists.wordlist import ValidatedWordList

ScriptShares = tuple[tuple[str, float], ...]  # by script name; they sum to 1

_EAST_ASIAN_SCRIPTS = "CJK", "HIRAGANA", "KATAKANA", "IDEOGRAPHIC"  # one word may have them all
_MAX_MIXED_SHARE = 0.1  # above it, mixing scripts within a word is the list's style
_SHARE_DIGITS = 6


def get_script(character: str) -> str | None:
    """Return the script of a letter or a mark, such as "LATIN", or None if it belongs to none."""
    script = re.split("[ -]", unicodedata.name(character, ""))[0]
    if unicodedata.category(character)[0] not in "LM" or script == "COMBINING":
        return None
    return "CJK" if script in _EAST_ASIAN_SCRIPTS else script


def compute_script_shares(words: ValidatedWordList) -> ScriptShares:
    """Return each script's weighted share of the words; nothing for one script, or mixed words."""
    script_by_character = {character: get_script(character) for character in words.characters}
    if len(set(script_by_character.values()) - {None}) < 2:
        return ()
    totals, mixed_weight = Counter[str](), 0.0
    for word, weight in zip(words, words.get_weights(), strict=True):
        scripts = set(filter(None, map(script_by_character.get, word)))
        if len(scripts) > 1:
            mixed_weight += weight
        elif scripts:
            totals.update({scripts.pop(): weight})
    is_mixed = mixed_weight > _MAX_MIXED_SHARE * (mixed_weight + totals.total())
    return () if is_mixed else _normalize_shares(totals)


def blend_script_shares(
    lists: Sequence[tuple[ScriptShares, str]], mix_weights: Sequence[float]
) -> ScriptShares:
    """Return the shares of a blend, from each list's own shares and its characters."""
    totals = Counter[str]()
    for (shares, characters), mix_weight in zip(lists, mix_weights, strict=True):
        main_scripts = Counter(filter(None, map(get_script, characters))).most_common(1)
        for script, share in shares or [(script, 1.0) for script, _ in main_scripts]:
            totals.update({script: mix_weight * share})
    return _normalize_shares(totals)


def _normalize_shares(totals: Counter[str]) -> ScriptShares:
    if len(totals) < 2:
        return ()
    total = math.fsum(totals.values())
    return tuple((each, round(totals[each] / total, _SHARE_DIGITS)) for each in sorted(totals))
