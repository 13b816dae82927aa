"""Readers that yield (group, raw words) from the packages; a group may occur repeatedly."""

import ast
import json
import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import chain

from tools.pretrain import packages
from tools.pretrain.geonames import read_towns
from tools.pretrain.wordnet import read_nouns

type GroupedWords = Iterator[tuple[str, list[str]]]

# Locales whose names differ in style from the rest of their language.
REGIONAL_LOCALES = {"en_IE", "en_IN", "en_KE", "en_NG", "en_NZ", "en_PK", "en_TH", "fr_DZ", "es_CA"}
# Locales with too few names for a separate group.
MERGED_LOCALES = {"ha": "en_NG", "ig": "en_NG", "yo": "en_NG"}
FICTIONAL_STYLES = {
    "fantasy": "dragonborn drow dwarven elven erikson giant gnomish halfling jordan martin orc "
    "sapkowski tolkien",
    "historic": "arab aztec chinese germanic greek japanese mongolian norsemen roman slavic "
    "turkish viking",
}
# The target group for each file of Darius Kazemi's Corpora.
CORPORA_GROUPS = {
    "dinosaurs": "taxa/dinosaurs",
    "dog_names": "given/dogs",
    "drugs": "drugs/common",
    "greek_myths_master": "gods/classical",
    "roman_deities": "gods/classical",
    "norse_gods": "gods/world",
    "lovecraft": "myth/monsters",
    "greek_monsters": "myth/monsters",
    "minor_planets": "sky/asteroids",
    "curds": "terms/cheeses",
    "norwayLastNames": "family/no",
    "norwayFirstNamesBoys": "given/no",
    "norwayFirstNamesGirls": "given/no",
}
# Patterns for the FDA's substance names, each with the required name type.
SUBSTANCE_PATTERNS = {
    "drugs/generic": ("cn", r"([A-Z]{5,}) \[INN\]"),
    "drugs/brands": ("bn", r"([A-Z]{5,})"),
    "minerals/fda": ("cn", r"([A-Z]{3,}(?<!SULF)(?<!PHOSPH)ITE)"),
    "terms/compounds": ("cn", r"([A-Z]{5,}) \[MI\]"),
    "taxa/genera": ("cn", r"([A-Z]{4,}) [A-Z]+ WHOLE"),
    "taxa/species": ("cn", r"[A-Z]+ ([A-Z]{4,}) WHOLE"),
}
# The nominative ending by Whitaker's declension and variant; third-declension stems need none.
LATIN_ENDINGS = {"1 1": "a", "2 1": "us", "2 2": "um", "3 1": "", "3 2": "", "3 3": "", "4 1": "us"}


def _collect_strings(data: object) -> list[str]:
    """Return every string among the values of nested lists and dictionaries."""
    if isinstance(data, dict):
        data = list(data.values())
    if isinstance(data, list):
        return [string for item in data for string in _collect_strings(item)]
    return [data] if isinstance(data, str) else []


def _parse_string_assignments(source: str) -> GroupedWords:
    """Yield (variable, string literals in its value) for each assignment in Python `source`."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Assign) and isinstance(variable := node.targets[0], ast.Name):
            values = [
                child.value for child in ast.walk(node.value) if isinstance(child, ast.Constant)
            ]
            yield variable.id, _collect_strings(values)


def _get_language(locale: str) -> str:
    language = locale if locale in REGIONAL_LOCALES else locale[:2]
    return MERGED_LOCALES.get(language, language)


def _romanize_hangul(name: str) -> str:
    """Return Hangul in Latin letters, from the Unicode character names; other text unchanged."""
    if not re.fullmatch("[가-힣]+", name):
        return name
    syllables = [unicodedata.name(syllable).split()[-1].lower() for syllable in name]
    return "".join(re.sub("(?<!n)g$", "k", syllable) for syllable in syllables).capitalize()


def read_faker() -> GroupedWords:
    for match, source in packages.FAKER.read_files(r"providers/person/(\w+)/__init__\.py"):
        for variable, names in _parse_string_assignments(source):
            if category := re.match("(first|last)_(romanized_)?name", variable):
                group = (
                    f"{'given' if category[1] == 'first' else 'family'}/{_get_language(match[1])}"
                )
                yield group, [name.title() if name.isupper() else name for name in names]


def read_mimesis() -> GroupedWords:
    for match, text in packages.MIMESIS.read_files(r"datasets/(\w\w)[\w-]*/(person|text)\.json"):
        data = json.loads(text)
        for key, category in {"names": "given", "surnames": "family"}.items():
            yield (
                f"{category}/{match[1]}",
                [_romanize_hangul(name) for name in _collect_strings(data.get(key))],
            )
        if match[1] not in ("en", "hu"):  # the list labelled Hungarian is Danish
            yield f"words/{match[1]}", _collect_strings(data.get("words"))


def read_us_names() -> GroupedWords:
    rows = [row.split(",") for row in packages.US_NAMES.read_text(r"yob2018\.txt").split()]
    for sex, group in {"F": "given/US-girls", "M": "given/US-boys"}.items():
        yield group, [name for name, row_sex, _ in rows if row_sex == sex]


def read_fictional_names() -> GroupedWords:
    for category, styles in FICTIONAL_STYLES.items():
        for match, source in packages.FICTIONAL_NAMES.read_files(
            rf"/({styles.replace(' ', '|')})\.py"
        ):
            for variable, names in _parse_string_assignments(source):
                if variable.endswith("names"):
                    # Keep "Lemnos" from "of Lemnos", and drop "the Impaler".
                    names = [name.removeprefix("of ") for name in names]
                    yield f"{category}/{match[1]}", [name for name in names if " " not in name]


def read_wyrdbound() -> GroupedWords:
    for match, text in packages.WYRDBOUND.read_files(r"/(?:ancestry-(\w+)|japanese)-[\w-]+\.yaml"):
        names = re.findall(r"^ +- (\w+)\s*$", text.partition("\nnames:")[2], re.MULTILINE)
        yield f"fantasy/{match[1]}-folk" if match[1] else "historic/japanese", names


def read_corpora() -> GroupedWords:
    for match, text in packages.CORPORA.read_files(r"corpora-original/data/\w+/(\w+)\.json"):
        if match[1] == "egyptian_gods":
            yield "gods/egyptian", list(json.loads(text)["egyptian_gods"])
        elif group := CORPORA_GROUPS.get(match[1]):
            lists = [value for value in json.loads(text).values() if not isinstance(value, str)]
            yield group, [name.lstrip("0123456789 ") for name in _collect_strings(lists)]


def read_monsters() -> GroupedWords:
    files = packages.DND_MONSTERS.read_files(r"/monsters/([a-z-]+)\.json")
    yield "myth/monsters", [word.title() for match, _ in files for word in match[1].split("-")]


def read_bible_names() -> GroupedWords:
    variables = dict(_parse_string_assignments(packages.BIBLE_NAMES.read_text(r"\.py")))
    yield "historic/bible", variables["BIBLE_MALE_NAMES"]


def read_substances() -> GroupedWords:
    table = packages.SUBSTANCES.read_text(r"UNII_Names\.txt")
    for group, (name_type, pattern) in SUBSTANCE_PATTERNS.items():
        yield group, [name.title() for name in re.findall(rf"\n{pattern}\t{name_type}\t", table)]


def read_brands() -> GroupedWords:
    icons = json.loads(packages.BRANDS.read_text(r"data/simple-icons\.json"))
    yield "brands/companies", [icon["title"] for icon in icons]


def read_rwandan_villages() -> GroupedWords:
    for _, source in packages.RWANDA.read_files(r"/sectors/\w+/index\.js"):
        yield "towns/RW", re.findall(r'"([A-Z][a-z]+)"', source)


def read_latin() -> GroupedWords:
    for line in packages.LATIN.read_text(r"DICTLINE\.GEN").splitlines():
        stem, part_of_speech, declension = line[:19].strip(), line[76:83].strip(), line[83:86]
        if part_of_speech == "N" and declension in LATIN_ENDINGS and stem != "zzz":
            group = "historic/latin" if stem[0].isupper() else "words/la"
            yield group, [stem + LATIN_ENDINGS[declension]]


def read_old_norse() -> GroupedWords:
    entries = json.loads(packages.OLD_NORSE.read_text(r"no-markup\.json"))
    # The dictionary prints root words in capitals, and hyphens between the parts of a compound.
    yield "words/old-norse", [entry["word"].lower().replace("-", "") for entry in entries]


def read_spelling_dictionaries() -> GroupedWords:
    dictionaries = {"lt": packages.LITHUANIAN, "ru": packages.RUSSIAN, "tr": packages.TURKISH}
    for language, package in dictionaries.items():
        # Entries without affix flags are mostly inflected forms.
        stems = re.findall(r"^(\w+)/", package.read_text(r"index\.dic"), re.MULTILINE)
        yield f"words/{language}", [stem for stem in stems if stem.islower() and len(stem) <= 10]
        yield f"names/{language}", [stem for stem in stems if stem.istitle()]


READERS: list[Callable[[], GroupedWords]] = [
    read_towns,
    read_rwandan_villages,
    read_faker,
    read_mimesis,
    read_us_names,
    read_fictional_names,
    read_wyrdbound,
    read_corpora,
    read_monsters,
    read_bible_names,
    read_nouns,
    read_substances,
    read_brands,
    read_latin,
    read_old_norse,
    read_spelling_dictionaries,
]


def read_source_words() -> GroupedWords:
    return chain.from_iterable(reader() for reader in READERS)
