"""The options of `generate`. Each is declared once, for Python and for the command line."""

import inspect
import re
import unicodedata
from annotationlib import Format
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from numbagpt.errors import InputError, SettingsError
from numbagpt.settings import DEFAULT_TEMPERATURE, validate_option

type Substrings = str | Iterable[str]

CONSTRAINT_GROUP, FILTER_GROUP, SAMPLING_GROUP = "Constraints", "Filters", "Sampling"


def _option[Value](group: str, default: Value, metavar: str | None, help: str) -> Value:
    """Return a field. The metavar N is an integer, X a float, LIST a file, and None a flag."""
    return field(default=default, metadata={"group": group, "metavar": metavar, "help": help})


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class GenerationConfig:
    like: str | None = _option(
        CONSTRAINT_GROUP, None, "NAME", "Variants of this name, by edit distance."
    )
    suffix: str | None = _option(CONSTRAINT_GROUP, None, "S", "Names with this suffix.")
    contains: Substrings = _option(CONSTRAINT_GROUP, (), "S", "Required substring. Repeatable.")
    exclude: Substrings = _option(CONSTRAINT_GROUP, (), "S", "Forbidden substring. Repeatable.")
    min_length: int | None = _option(
        CONSTRAINT_GROUP, None, "N", "Default: the list's shortest word."
    )
    max_length: int | None = _option(
        CONSTRAINT_GROUP, None, "N", "In characters. For text: to add; default 500."
    )
    pattern: str | re.Pattern[str] | None = _option(
        CONSTRAINT_GROUP, None, "REGEX", "Names that match it in full."
    )
    known: Iterable[str] = _option(FILTER_GROUP, (), "LIST", "More names to exclude. Repeatable.")
    min_distance: int | None = _option(
        FILTER_GROUP, None, "N", "Minimum edit distance from every known name."
    )
    block: Substrings = _option(FILTER_GROUP, (), "LIST", "Forbidden substrings. Repeatable.")
    allow_known: bool = _option(FILTER_GROUP, False, None, "Allow names from the lists.")
    allow_repeats: bool = _option(FILTER_GROUP, False, None, "Allow duplicate names.")
    allow_rude: bool = _option(FILTER_GROUP, False, None, "Turn the profanity filter off.")
    seed: int | None = _option(SAMPLING_GROUP, None, "N", "Default: a random seed.")
    temperature: float = _option(
        SAMPLING_GROUP,
        DEFAULT_TEMPERATURE,
        "X",
        f"Lower gives more typical names; 0 is greedy. Default: {DEFAULT_TEMPERATURE}.",
    )
    guidance: float = _option(
        SAMPLING_GROUP, 1.0, "X", "Bias towards a short list's style; 0 is none. Default: 1."
    )
    top_k: int | None = _option(
        SAMPLING_GROUP, None, "N", "Sample from the N most probable tokens."
    )
    top_p: float | None = _option(
        SAMPLING_GROUP, None, "X", "Nucleus sampling with probability mass X."
    )
    likeliest: bool = _option(
        SAMPLING_GROUP, False, None, "List the most probable names, in order."
    )
    threads: int | None = _option(
        SAMPLING_GROUP, None, "N", "Default: all cores. The result is the same."
    )

    def __new__(cls, **options: object) -> Self:
        for name in options:
            if name not in cls.__dataclass_fields__:
                valid_names = ", ".join(["n", "prefix", *cls.__dataclass_fields__])
                raise SettingsError(f"generate has no option {name!r}. It has {valid_names}.")
        return super().__new__(cls)

    def validate(self) -> GenerationConfig:
        """Return a copy with built-in numbers, NFC text, and tuples of substrings.

        It rejects what is invalid for any model, so that the error comes before any training.
        """
        numeric_names = "seed", "top_k", "top_p", "min_length", "max_length", "min_distance"
        numbers = {
            name: value for name in numeric_names if (value := getattr(self, name)) is not None
        }
        numbers |= {"temperature": self.temperature, "guidance": self.guidance}
        values: dict[str, Any] = {
            name: validate_option(name, value) for name, value in numbers.items()
        }
        values |= {
            name: _normalize_substrings(getattr(self, name))
            for name in ("contains", "exclude", "block")
        }
        values["suffix"] = None if self.suffix is None else normalize_string(self.suffix)
        values["like"] = None if self.like is None else normalize_string(self.like).strip()
        config = replace(self, **values)
        min_length, max_length = config.min_length, config.max_length
        if min_length and max_length and min_length > max_length:
            raise SettingsError(f"--min-length {min_length} exceeds --max-length {max_length}.")
        if config.like == "":
            raise SettingsError("--like must not be empty.")
        if self.pattern is not None:
            self.compile_pattern()
        return config

    def compile_pattern(self) -> re.Pattern[str]:
        try:
            if isinstance(self.pattern, re.Pattern) and isinstance(self.pattern.pattern, str):
                return self.pattern
            return re.compile(unicodedata.normalize("NFC", self.pattern))  # type: ignore[arg-type]
        except (re.error, OverflowError, RecursionError, TypeError) as error:
            message = f"--pattern {self.pattern!r:.80} is not a regular expression: {error}."
            raise SettingsError(message) from None


def normalize_string(text: object) -> str:
    if not isinstance(text, str):
        raise InputError(f"Expected a string, not {text!r:.40} ({type(text).__name__}).")
    return unicodedata.normalize("NFC", text)


def _normalize_substrings(items: Any) -> tuple[str, ...]:
    """Return them sorted, so that a set's iteration order cannot change a seeded result."""
    if hasattr(items, "columns"):  # iterating over a data frame yields its column names
        from numbagpt.data.wordlists.words import normalize_words

        items = normalize_words(items)
    if isinstance(items, str | bytes) or not isinstance(items, Iterable):
        items = [] if items is None else [items]
    return tuple(sorted(set(map(normalize_string, items)) - {""}))


def document_options[Function: Callable[..., Any]](function: Function) -> Function:
    """Show each option in place of the signature's `**options` and the docstring's `{options}`."""
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    keywords = [
        inspect.Parameter(
            o.name, inspect.Parameter.KEYWORD_ONLY, default=o.default, annotation=o.type
        )
        for o in fields(GenerationConfig)
    ]
    parameters = [*list(signature.parameters.values())[:-1], *keywords]
    function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    lines = (f"    {o.name}={o.default!r}: {o.metadata['help']}" for o in fields(GenerationConfig))
    indent = "\n" + (function.__doc__ or "").partition("{options}")[0].rpartition("\n")[2]
    function.__doc__ = (function.__doc__ or "").replace("{options}", indent.join(lines))
    return function
