"""Names of several words: their structure, and the kind of word at each position."""

import logging
import math
import re
from collections import Counter
from pathlib import Path

import pytest

import numbagpt
from numbagpt.generation.names.common_words import load_common_words
from numbagpt.generation.names.composition import SlotPrefix, split_prefix
from numbagpt.generation.names.phrase_list import parse_phrase_list
from numbagpt.generation.names.word_kinds import are_names
from support import make_settings

ADJECTIVES = "Muddy Sleepy Brazen Hollow Purple Singing Tipsy Frozen Humble Painted Lonely Smoky"
NOUNS = "Badger Lantern Barrel Otter Piper Candle Falcon Miller Saddle Goose Thistle Hammer"
INNS = [f"The {a} {b}" for a, b in zip(ADJECTIVES.split(), NOUNS.split(), strict=True)]
GERMAN_INNS = [
    "Zum Grauen Esel",
    "Zum Frechen Spatz",
    "Zum Dicken Wirt",
    "Zum Müden Wanderer",
    "Zum Vollen Krug",
    "Zur Lahmen Ente",
    "Zur Hellen Kerze",
    "Zur Kleinen Brücke",
    "Zur Fetten Henne",
    "Zur Leeren Flasche",
]
GIVEN_NAMES = (
    "Marco Giulia Luca Matteo Chiara Francesca Paolo Giovanni Stefano Davide Enrico Silvia"
)
FAMILY_NAMES = (
    "Bianchi Ferrari Esposito Ricci Mancini Giordano Rizzo Lombardi Moretti Barbieri Santoro Caruso"
)
PEOPLE = list(map(" ".join, zip(GIVEN_NAMES.split(), FAMILY_NAMES.split(), strict=True)))


def train_quickly(words):
    return numbagpt.train(words, preset="quick", validation=0)


@pytest.fixture(scope="module")
def inn_model():
    return train_quickly(INNS)


@pytest.fixture(scope="module")
def people_model():
    return train_quickly(PEOPLE)


def test_ordinary_words_are_recombined_after_the_fixed_word(inn_model):
    names = inn_model.generate(60, seed=1)
    assert len(set(names) - set(INNS)) == 60 and names[:7] == inn_model.generate(7, seed=1)
    for article, adjective, noun in map(str.split, names):
        assert article == "The" and adjective in ADJECTIVES.split() and noun in NOUNS.split()
    assert all(map(math.isfinite, inn_model.score(names)))


def test_further_names_have_common_words(inn_model):
    words = [name.lower().split() for name in inn_model.generate(400, seed=1)]
    allowed = load_common_words().union(f"{ADJECTIVES} {NOUNS}".lower().split())
    assert all(len(each) == 3 and allowed.issuperset(each) for each in words)


def test_words_agree_with_their_article_until_the_combinations_run_out(caplog):
    model = train_quickly(GERMAN_INNS)
    allowed = {(row.split()[0], word) for row in GERMAN_INNS for word in row.split()}
    caplog.set_level(logging.INFO, "numbagpt")
    caplog.clear()
    names = model.generate(15, seed=1)
    assert all((name[:3], word) in allowed for name in names for word in name.split())
    assert not caplog.text
    assert all(re.fullmatch(r"Zu[mr] \w+ \w+", name) for name in model.generate(100, seed=1))
    assert caplog.text.count("some words are invented") == 1


def test_positions_of_names_get_new_names(people_model):
    words = [name.split() for name in people_model.generate(100, seed=1)]
    assert {len(each) for each in words} == {2}
    for column, examples in zip(zip(*words, strict=True), (GIVEN_NAMES, FAMILY_NAMES), strict=True):
        assert len(set(column) - set(examples.split())) > 90
        assert load_common_words().isdisjoint(map(str.lower, column))


def test_short_common_words_are_not_syllables():
    rows = "The Red Cow\nThe Old Ship\nThe Fat Cat"
    assert parse_phrase_list(rows, make_settings(start="base")).frames == [("The ", " ", "")] * 3


def test_word_counts_follow_the_list():
    ships = [inn.removeprefix("The ") for inn in INNS]
    ships += ["Fearless", "Radiant", "Patience", "Splendid", "Harmony", "Vigilant"]
    counts = Counter(len(name.split()) for name in train_quickly(ships).generate(120, seed=1))
    assert counts.keys() == {1, 2} and counts[1] == pytest.approx(40, abs=15)


@pytest.mark.parametrize(
    ("options", "expression"),
    [
        ({"prefix": "Marco "}, r"Marco \w+"),
        ({"prefix": "Gi"}, r"Gi\w* \w+"),
        ({"prefix": "Luca Ri"}, r"Luca Ri\w*"),
        ({"suffix": "elli"}, r"\w+ \w*elli"),
        ({"pattern": r"(.).* \1.*", "max_length": 13}, r"(?=.{,13}$)(.)\w* \1\w*"),
        ({"like": "Marco Rizzo"}, r"\w+ \w+"),
    ],
)
def test_constraints_apply_to_the_whole_phrase(people_model, options, expression):
    names = people_model.generate(8, seed=1, **options)
    assert len(names) == 8 and all(re.fullmatch(expression, name) for name in names)


def test_model_file_has_no_word_of_the_list_and_works_alone(inn_model):
    inn_model.save("inns.safetensors")
    content = Path("inns.safetensors").read_bytes()
    assert not any(word.encode() in content for word in f"{ADJECTIVES} {NOUNS}".split())
    assert numbagpt.load("inns.safetensors").generate(seed=1) == inn_model.generate(seed=1)
    Path("inns.safetensors.words").unlink()
    with pytest.warns(numbagpt.NumbaGPTWarning, match="no words file"):
        assert len(numbagpt.load("inns.safetensors").generate(5, seed=1)) == 5


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (GIVEN_NAMES, True),
        (FAMILY_NAMES, True),
        ("Петров Смирнов Кузнецов Соколов Лебедев Новиков Морозов Зайцев", True),
        (NOUNS, False),
        ("Весёлый Хромой Пьяный Старый Тихий Ржавый Хитрый Сонный", False),
        ("Gouden Zwarte Vrolijke Dronken Blauwe Groene Kromme Lachende", False),
    ],
)
def test_names_are_told_from_ordinary_words(words, expected):
    assert are_names(words.split()) == expected


@pytest.mark.parametrize(
    "rows",
    [
        ["Tan An", "Ben Tre", "My Tho", "Vinh Long"],
        ["12 + 7 = 19", "3 + 4 = 7", "20 + 1 = 21"],
        ["Ashby", "Thornton", "Kirby", "Market Deeping"],
        ["Ashby", "Thornton", "Little Budworth", "Kirby", "Market Deeping"],
    ],
)
def test_syllables_sums_and_single_words_are_not_composed(rows):
    assert parse_phrase_list("\n".join(rows), make_settings(start="base")) is None


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        ("th", [SlotPrefix(), SlotPrefix()]),
        ("The Ol", [SlotPrefix("Ol"), SlotPrefix()]),
        ("The Old O", [SlotPrefix("Old", True), SlotPrefix("O")]),
        ("A", None),
        ("The Old Oak Inn", None),
    ],
)
def test_a_prefix_is_split_among_the_slots(prefix, expected):
    assert split_prefix(("The ", " ", ""), prefix) == expected
