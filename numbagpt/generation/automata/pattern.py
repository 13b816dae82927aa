"""Regular expressions as DFAs, built from the parse tree of Python's `re`.

Where a pattern is not regular, the DFAs accept a superset, and `Pattern.matches` decides. Both
take the meaning of a character test from `pattern_translation.py`.
"""

import re
import time
from collections.abc import Iterator
from functools import cache
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

from numbagpt.errors import SettingsError
from numbagpt.generation.automata.dfa import Dfa, TooManyStatesError, build_dfa
from numbagpt.generation.automata.pattern_translation import (
    ANCHORS,
    CHARACTER_TESTS,
    Items,
    find_matching_tokens,
    translate_pattern,
)

_MAX_NFA_NODE_COUNT = 2048
_MAX_UNROLLED_SIZE = 100_000
_MAX_MATCH_SECONDS, _SECONDS_PER_NAME = 1.0, 0.0002
_ASSERTIONS = "AT", "ASSERT", "ASSERT_NOT"
_MATCH_ANY: Items = _parser.parse(".*")
_END = 0  # the accepting NFA node


class Pattern:
    def __init__(self, compiled: re.Pattern[str], preserves_case: bool) -> None:
        self._flags = compiled.flags
        self._tree: Items = _parser.parse(compiled.pattern, self._flags)
        self.literals = "".join(_iter_literals(self._tree, ranges=False))
        self.first_literals = "".join(_iter_literals(self._tree, ranges=False, first=True))
        if not (preserves_case or any(map(str.isupper, _iter_literals(self._tree, ranges=True)))):
            self._flags |= re.IGNORECASE
        self.ignores_case = bool(self._flags & re.IGNORECASE)
        self._remaining_seconds = _MAX_MATCH_SECONDS
        self._characters = set[str]()  # for which `_timeout_pattern` is valid
        self._timeout_pattern: Any = None

    def build_dfas(self, characters: str, max_length: int) -> tuple[list[Dfa], bool]:
        """Return DFAs that accept every match, and whether together they accept nothing else."""
        self.add_characters(characters)
        # Leading lookaheads are further patterns, which must or must not match.
        remaining_items, lookaheads = list(self._tree), []
        while remaining_items and (operation := remaining_items[0][0].name) in _ASSERTIONS:
            argument = remaining_items[0][1]
            if operation != "AT" and argument[0] > 0:
                lookaheads.append(([*argument[1], *_MATCH_ANY], operation == "ASSERT"))
            elif operation != "AT" or ANCHORS.get(argument.name) != "^":
                break
            del remaining_items[0]
        dfas, is_exact = [], True
        for items, must_match in [(remaining_items, True), *lookaheads]:
            try:
                nfa = _Nfa(items, self._flags, characters, max_length)
                if must_match or nfa.is_exact:
                    dfas.append(nfa.to_dfa(must_match))
                is_exact &= nfa.is_exact
            except TooManyStatesError, RecursionError:
                is_exact = False
        return dfas, is_exact

    def add_characters(self, characters: str) -> None:
        """Declare the characters of future names, so that `matches` compiles only once."""
        if not self._characters.issuperset(characters):
            self._characters.update(characters)
            self._timeout_pattern = None

    def matches(self, name: str) -> bool:
        self.add_characters(name)
        self._timeout_pattern = self._timeout_pattern or self._compile_with_timeout()
        compiled, start = self._timeout_pattern, time.thread_time()
        try:
            match = compiled.fullmatch(name, timeout=max(self._remaining_seconds, 0.001))
        except TimeoutError:
            self._remaining_seconds = 0
        self._remaining_seconds += start - time.thread_time()
        if self._remaining_seconds <= 0:
            self._remaining_seconds = _MAX_MATCH_SECONDS
            raise SettingsError("--pattern takes too long to match. Avoid nested quantifiers.")
        self._remaining_seconds = min(
            self._remaining_seconds + _SECONDS_PER_NAME, _MAX_MATCH_SECONDS
        )
        return match is not None

    def _compile_with_timeout(self) -> Any:
        import regex  # type: ignore[import-untyped]

        if _compute_unrolled_size(self._tree) > _MAX_UNROLLED_SIZE:
            raise SettingsError(
                f"--pattern expands to more than {_MAX_UNROLLED_SIZE:,} elements. "
                "Use smaller repeat counts."
            )
        characters = "".join(sorted(self._characters))
        try:
            return regex.compile(translate_pattern(self._tree, self._flags, characters))
        except (regex.error, RecursionError) as error:
            raise SettingsError(f"--pattern is too complex to match: {error}.") from None


class _Nfa:
    """Thompson's construction, from the end backwards. A DFA state is a bit set of nodes."""

    def __init__(self, items: Items, flags: int, characters: str, max_length: int) -> None:
        self._max_length, self.is_exact = max_length, True
        self._get_tokens = cache(
            lambda item, flags: find_matching_tokens(self._items_by_key[item], flags, characters)
        )
        self._items_by_key: dict[str, Any] = {}
        self._consumers = [0] * len(characters)  # by token: the bit set of nodes that consume it
        # A node consumes a character ("read"), asserts "^" or "$", or is an ε-transition ("").
        self._nodes: list[tuple[str, list[int]]] = [("end", [])]
        self._group_lengths = dict(_iter_group_lengths(items))
        self._start_node = self._add_sequence(items, flags, _END)

    def to_dfa(self, must_match: bool) -> Dfa:
        get_successors = cache(lambda node: self._compute_closure(self._nodes[node][1], ""))
        accepting_nodes = sum(1 << n for n in range(len(self._nodes)) if self._is_accepting_node(n))

        def get_next_state(state: int, consumers: int) -> int | None:
            successors, consuming = 0, state & consumers
            while consuming:
                node = consuming.bit_length() - 1
                successors, consuming = successors | get_successors(node), consuming ^ 1 << node
            return successors if successors or not must_match else None

        def is_accepting(state: int) -> bool:
            return bool(state & accepting_nodes) == must_match

        start = self._compute_closure([self._start_node], "^")
        return build_dfa(self._consumers, start, get_next_state, is_accepting, self._max_length)

    def _is_accepting_node(self, node: int) -> bool:
        return self._nodes[node][0] in ("end", "$") and bool(
            self._compute_closure([node], "$") & 1 << _END
        )

    def _compute_closure(self, nodes: list[int], anchor: str) -> int:
        """Return the ε-closure of `nodes` as a bit set, at a position where `anchor` holds."""
        stack, visited, reached = list(nodes), set(), 0
        while stack:
            if (node := stack.pop()) not in visited:
                visited.add(node)
                kind, successors = self._nodes[node]
                if kind in ("", anchor):
                    stack += successors
                else:
                    reached |= 1 << node
        return reached

    def _add_node(self, kind: str, *successors: int) -> int:
        if len(self._nodes) == _MAX_NFA_NODE_COUNT:
            raise TooManyStatesError
        self._nodes.append((kind, list(successors)))
        return len(self._nodes) - 1

    def _add_sequence(self, items: Items, flags: int, successor: int) -> int:
        for operation, argument in reversed(items):
            successor = self._add_item(operation, argument, flags, successor)
        return successor

    def _add_item(self, operation: Any, argument: Any, flags: int, successor: int) -> int:
        name = operation.name
        if name in CHARACTER_TESTS:
            node, key = self._add_node("read", successor), f"{name} {argument}"
            self._items_by_key[key] = operation, argument
            for token in self._get_tokens(key, flags):
                self._consumers[token] |= 1 << node
            return node
        if name == "BRANCH":
            return self._add_node(
                "", *(self._add_sequence(items, flags, successor) for items in argument[1])
            )
        if name == "SUBPATTERN":
            _, added, removed, items = argument
            return self._add_sequence(
                items, _compiler._combine_flags(flags, added, removed), successor
            )
        if name in ("MAX_REPEAT", "MIN_REPEAT"):
            return self._add_repeat(argument, flags, successor)
        if name == "AT" and argument.name in ANCHORS:
            return self._add_node(ANCHORS[argument.name], successor)

        self.is_exact = False
        if name in _ASSERTIONS:
            return successor
        if name == "POSSESSIVE_REPEAT":
            return self._add_repeat(argument, flags, successor)
        if name == "ATOMIC_GROUP":
            return self._add_sequence(argument, flags, successor)
        if name == "GROUPREF" and argument in self._group_lengths:
            # A backreference has as many characters as its group.
            repeat = *self._group_lengths[argument], _parser.parse(".")
            return self._add_repeat(repeat, flags, successor)
        return self._add_sequence(_MATCH_ANY, flags, successor)

    def _add_repeat(self, repeat: tuple[int, int, Items], flags: int, successor: int) -> int:
        """Add a quantifier. All counts above the maximum name length are equivalent."""
        (min_count, max_count, items), first = repeat, successor
        if max_count > self._max_length:
            first = self._add_node("", successor)
            self._nodes[first][1].append(self._add_sequence(items, flags, first))
        else:
            for _ in range(max_count - min_count):
                first = self._add_node("", successor, self._add_sequence(items, flags, first))
        for _ in range(min(min_count, self._max_length + 1)):
            first = self._add_sequence(items, flags, self._add_node("", first))
        return first


def _iter_subtrees(argument: Any) -> Iterator[Items]:
    if isinstance(argument, _parser.SubPattern):
        yield argument
    elif isinstance(argument, tuple | list):
        for part in argument:
            yield from _iter_subtrees(part)


def _compute_unrolled_size(items: Items) -> int:
    """Return the size once `regex` has unrolled each minimum count, which no timeout bounds."""
    size = 0
    for operation, argument in items:
        repeat_count = max(argument[0], 1) if operation.name.endswith("_REPEAT") else 1
        size += 1 + repeat_count * sum(map(_compute_unrolled_size, _iter_subtrees(argument)))
    return size


def _iter_group_lengths(items: Items) -> Iterator[tuple[int, tuple[int, int]]]:
    """Yield each group's number, with its minimum and maximum length."""
    for operation, argument in items:
        if operation.name == "SUBPATTERN":
            yield argument[0], argument[3].getwidth()
        for subtree in _iter_subtrees(argument):
            yield from _iter_group_lengths(subtree)


def _iter_literals(items: Items, ranges: bool, first: bool = False) -> Iterator[str]:
    """Yield the pattern's literal characters, or only those of its `first` item.

    With `ranges`, also yield the bounds of ranges and the negated characters.
    """
    for operation, argument in items:
        name = operation.name
        if name == "LITERAL" or (ranges and name == "NOT_LITERAL"):
            yield chr(argument)
        elif name == "RANGE" and ranges:
            yield from map(chr, argument)
        elif name == "IN" and (ranges or argument[0][0].name != "NEGATE"):
            yield from _iter_literals(argument, ranges)
        elif ranges or name != "ASSERT_NOT":
            for subtree in _iter_subtrees(argument):
                yield from _iter_literals(subtree, ranges, first)
        if first and name not in _ASSERTIONS:
            return
