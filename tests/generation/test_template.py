"""`--template` and `compose`."""

import json
import re

import pytest

import numbagpt
from numbagpt import compose
from support import NAMES, SMALL, write_list

FAMILY_NAMES = [name.upper() + "SON" for name in NAMES[:60]]


@pytest.fixture(scope="module")
def models(names_model):
    return [names_model, numbagpt.train(FAMILY_NAMES, **SMALL | {"steps": 200})]


def test_each_field_has_new_names_of_its_model(models):
    names = compose("{2}, {1} {1}!", models, 3000, seed=1)
    fields = [re.fullmatch(r"([A-Z]+), ([a-z]+) ([a-z]+)!", name).groups() for name in names]
    family, first, second = zip(*fields, strict=True)
    assert len(set(names)) == 3000 and len(set(first[:300])) == 300 and first[:9] != second[:9]
    assert set(family).isdisjoint(FAMILY_NAMES) and set(first + second).isdisjoint(NAMES)
    assert compose("{2}, {1} {1}!", models, 10, seed=1, threads=1) == names[:10]


@pytest.mark.parametrize(
    ("options", "expression"),
    [
        ({"prefix": "Ma"}, r"ma\w* \w+"),
        ({"prefix": "anna k"}, r"anna K\w*"),
        ({"suffix": "ason"}, r"\w+ \w*ASON"),
        ({"contains": "a a", "exclude": "e"}, "[^eE]*a A[^eE]*"),
        ({"block": ["a "], "min_length": 15, "max_length": 16}, r"(?!.*a ).{15,16}"),
        ({"pattern": r"(.).* \1.*"}, r"(?i)(.).* \1.*"),
    ],
)
def test_constraints_apply_to_the_whole_name(models, options, expression):
    names = compose("{1} {2}", models, 10, seed=1, **options)
    assert len(names) == 10 and all(re.fullmatch(expression, name) for name in names)


def test_known_and_profane_whole_names_are_excluded(models):
    names = compose("{1} {2}", models, seed=1)
    assert set(compose("{1} {2}", models, seed=1, known=iter(names))).isdisjoint(names)
    assert any(
        "shit" in name for name in compose("shi{1}", models[:1], 300, allow_rude=True, seed=1)
    )
    assert not any("shit" in name for name in compose("shi{1}", models[:1], 300, seed=1))


def test_temperature_0_gives_one_name(models):
    expected = " ".join(model.generate(temperature=0)[0] for model in models)
    assert compose("{1} {2}", models, temperature=0) == [expected]


@pytest.mark.parametrize(
    "template", ["{1}", "{0} {1}", "{1} {2} {3}", "{} {}", "{1}\n{2}", "{1}{2}}"]
)
def test_a_template_needs_one_field_for_each_model(models, template):
    with pytest.raises(numbagpt.SettingsError, match=r"such as '\{1\} \{2\}'"):
        compose(template, models)


def test_command_composes_its_lists_in_order(cli):
    write_list("a.txt", NAMES[:20])
    write_list("b.txt", FAMILY_NAMES[:20])
    arguments = "generate", "--input", "a.txt", "--input", "b.txt", "--template", "{2}: {1}"
    rows = list(map(json.loads, cli(*arguments, "--json", "-n", 5).stdout.splitlines()))
    assert len(rows) == 5
    for row in rows:
        assert re.fullmatch("[A-Z]+: [a-z]+", row["name"])
        assert row["log_probability"] < 0 and row["known"] is False
    for extra in ["--mix", "1,1"], ["--likeliest"], ["--interactive"], ["--input", "a.txt"]:
        result = cli(*arguments, *extra)
        assert result.exit_code == 2 and "--template" in result.stderr
