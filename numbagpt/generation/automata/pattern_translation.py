"""The meaning of a pattern's character tests, and its translation for the package `regex`.

`re` has no timeout. `regex` has one, but other rules for letter case and for `\\w`. So the
translation replaces every character test with the explicit set of characters that it matches.
"""

import re
from collections.abc import Sequence
from functools import cache
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

from numbagpt.data.known_words import fold_case
from numbagpt.generation.automata.substrings import is_same_letter

Items = Sequence[tuple[Any, Any]]  # a parse subtree: opcodes and their arguments

CHARACTER_TESTS = "LITERAL", "NOT_LITERAL", "ANY", "IN"
ANCHORS = {"AT_BEGINNING": "^", "AT_BEGINNING_STRING": "^", "AT_END": "$", "AT_END_STRING": "$"}
_QUANTIFIER_SUFFIXES = {"MAX_REPEAT": "", "MIN_REPEAT": "?", "POSSESSIVE_REPEAT": "+"}
_IRREGULAR_CASE_VARIANTS = {"i": "iIıİ", "σ": "ς", "ss": "ßẞ", "μ": "µ", "s": "ſ"}  # by folded form


def find_matching_tokens(item: tuple[Any, Any], flags: int, characters: str) -> list[int]:
    """Return the indices of the `characters` that a one-character item matches.

    `re` decides, except that letter case is ignored by the rule of `--suffix`.
    """
    ignores_case = flags & re.IGNORECASE and not flags & re.ASCII
    if ignores_case:
        flags ^= re.IGNORECASE.value
    test = _compiler.compile(_parser.SubPattern(_parser.State(), [item]), flags)
    if not ignores_case:
        return [match.start() for match in test.finditer(characters)]
    name, argument = item[0].name, item[1]
    is_negated = name == "NOT_LITERAL" or (name == "IN" and argument[0][0].name == "NEGATE")
    combine = all if is_negated else any
    return [i for i, c in enumerate(characters) if combine(map(test.match, _get_case_variants(c)))]


def translate_pattern(items: Items, flags: int, characters: str) -> str:
    """Return an equivalent pattern for `regex`, valid for text of the sorted `characters`."""
    return "".join(_translate_item(item, flags, characters) for item in items)


@cache
def _get_case_variants(character: str) -> set[str]:
    folded = fold_case(character)
    variants = {character, character.lower(), character.upper(), character.title(), folded}
    variants.update(_IRREGULAR_CASE_VARIANTS.get(folded, ""))
    return {each for each in variants if len(each) == 1 and is_same_letter(each, character)}


def _translate_item(item: tuple[Any, Any], flags: int, characters: str) -> str:
    def translate(items: Items) -> str:
        return translate_pattern(items, flags, characters)

    match item[0].name, item[1]:
        case name, _ if name in CHARACTER_TESTS:
            return _format_set(find_matching_tokens(item, flags, characters), characters)
        case "BRANCH", (_, alternatives):
            return f"(?:{'|'.join(map(translate, alternatives))})"
        case "SUBPATTERN", (group, added, removed, items):
            flags = _compiler._combine_flags(flags, added, removed)
            return f"({'' if group else '?:'}{translate(items)})"
        case name, (min_count, max_count, items) if name in _QUANTIFIER_SUFFIXES:
            counts = f"{min_count},{'' if max_count == _parser.MAXREPEAT else max_count}"
            return f"(?:{translate(items)}){{{counts}}}{_QUANTIFIER_SUFFIXES[name]}"
        case "AT", anchor if anchor.name in ANCHORS:
            return ANCHORS[anchor.name]
        case "AT", anchor:
            word = translate(_parser.parse(r"\w"))
            boundary = f"(?<={word})(?!{word})|(?<!{word})(?={word})"
            return f"(?{':' if anchor.name == 'AT_BOUNDARY' else '!'}{boundary})"
        case "ASSERT" | "ASSERT_NOT" as name, (direction, items):
            return f"(?{'<' * (direction < 0)}{'=' if name == 'ASSERT' else '!'}{translate(items)})"
        case "ATOMIC_GROUP", items:
            return f"(?>{translate(items)})"
        case "GROUPREF", group:
            return rf"(?{'i' if flags & re.IGNORECASE else ''}:\g<{group}>)"
        case "GROUPREF_EXISTS", (group, if_matched, otherwise):
            return f"(?({group}){translate(if_matched)}|{translate(otherwise or [])})"
    return "(?!)"  # the opcode FAILURE


def _format_set(indices: list[int], characters: str) -> str:
    """Return a character class, with one range for each run of consecutive `indices`."""
    members = set(indices)
    starts = (ord(characters[i]) for i in indices if i - 1 not in members)
    ends = (ord(characters[i]) for i in indices if i + 1 not in members)
    ranges = "".join(rf"\U{a:08x}-\U{b:08x}" for a, b in zip(starts, ends, strict=True))
    return f"[{ranges}]" if ranges else "(?!)"
