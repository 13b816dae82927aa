"""The catalogue of the pretrained model's styles. `tools/pretrain` builds the file."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

from numbagpt.errors import InputError, SettingsError

STYLES_FILE = Path(__file__).with_name("styles.json")
FREQUENCY_UNIT = 1e-6
_SUGGESTION_COUNT = 5
# A query for any word of a set also finds the others.
_SYNONYMS = (
    {"elf", "elves", "elven", "elvish"},
    {"dwarf", "dwarves", "dwarven", "dwarvish"},
    {"norse", "viking", "nordic", "north-atlantic"},
    {"towns", "town", "cities", "city", "villages", "village"},
    {"given", "first"},
    {"family", "surnames", "surname", "last"},
    {"halfling", "hobbit"},
    {"gnomish", "gnome"},
    {"orc", "orcs", "orcish"},
    {"brands", "company", "startup"},
    {"china", "chinese"},
    {"france", "french"},
    {"greece", "greek"},
    {"italy", "italian"},
    {"japan", "japanese"},
    {"spain", "spanish"},
)


class Style(NamedTuple):
    """The field names are keys of the file, whose rows are in the order of the style embeddings."""

    name: str
    word_count: int
    frequencies: dict[str, int]  # of its lower-case characters, in FREQUENCY_UNIT
    min_length: int
    is_capitalized: bool
    particles: list[str]  # the parts of a name that stay in lower case, such as "de"
    samples: list[str]  # generated names


@cache
def load_styles() -> list[Style]:
    return [Style(**row) for row in json.loads(STYLES_FILE.read_bytes())]


def search_styles(query: str = "") -> list[Style]:
    """Return the styles whose names contain each word of `query` or a synonym, sorted by name."""
    if not isinstance(query, str):
        raise InputError(f"query must be a string, not {query!r:.40}.")
    styles = sorted(load_styles())
    for word in query.lower().replace("/", " ").split():
        terms = next((each for each in _SYNONYMS if word in each), {word})
        styles = [style for style in styles if any(term in style.name for term in terms)]
    return styles


def list_styles(query: str = "") -> list[str]:
    """Return the names of the built-in styles that match `query`; by default, all of them."""
    return [style.name for style in search_styles(query)]


def find_style_index(name: str) -> int:
    """Return the index of the style's embedding. Raise `SettingsError` with suggestions."""
    names = [style.name for style in load_styles()]
    if (key := str(name).strip().lower()) not in names:
        raise SettingsError(f"There is no style {name!r:.60}. {format_suggestions(key)}")
    return names.index(key)


def format_suggestions(query: str) -> str:
    """Return sentences that name the styles closest to `query`."""
    from difflib import get_close_matches

    names = list_styles()
    matches = list_styles(query) or get_close_matches(query, names, _SUGGESTION_COUNT)
    if not matches:
        subjects = get_close_matches(query, {name.partition("/")[2] for name in names}, cutoff=0.7)
        matches = [name for name in names if name.partition("/")[2] in subjects]
    question = f"Did you mean {', '.join(matches[:_SUGGESTION_COUNT])}? " if matches else ""
    return f"{question}`numbagpt styles` lists all of them."
