"""Built-in styles, the corpus's membership filter, and the sources of a command's model."""

import json
import random
import re
import string

import numpy as np
import pytest

import numbagpt
from numbagpt.data import corpus_filter
from numbagpt.pretrained.model import load_pretrained
from numbagpt.pretrained.styles import load_styles
from support import write_list

EXAMPLES = ["Gruzak", "Mogdush", "Brakgul", "Uzgash", "Nurgdub"]
EXAMPLE_FLAGS = [f"--example={name}" for name in EXAMPLES]


@pytest.fixture(scope="module")
def japan_model():
    return numbagpt.load_style("towns/japan")


def test_each_embedding_has_a_plain_name_and_three_samples():
    names = numbagpt.list_styles()
    assert len(set(names)) == len(load_pretrained().styles) - 1
    assert {"given/german", "family/german", "fantasy/dwarven", "drugs/generic"} <= set(names)
    assert all(re.fullmatch("[a-z-]+/[a-z-]{3,}", name) for name in names)
    assert all(len(style.samples) == 3 for style in load_styles())


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("norse", "historic/viking"),
        ("Japan", "towns/japan"),
        ("elf", "fantasy/elven"),
        ("german surnames", "family/german"),
    ],
)
def test_a_query_finds_styles(cli, query, expected):
    rows = [json.loads(line) for line in cli("styles", query, "--json").stdout.splitlines()]
    assert expected in [row["style"] for row in rows] == numbagpt.list_styles(query)
    assert len(rows) < 12 and ", ".join(rows[0]["samples"]) in cli("styles", query).stdout


@pytest.mark.parametrize("name", ["japan", "town/japn", "japn"])
def test_an_unknown_style_gets_suggestions(cli, name):
    result = cli("generate", "--style", name)
    assert result.exit_code == 2 and "towns/japan" in result.stderr
    assert cli("styles", "qqqq").exit_code == 1


def test_a_style_prefers_its_own_names(japan_model):
    german_model = numbagpt.load_style("towns/germany")
    words = ["Kitayamamura", "Niederhausberg"]
    differences = japan_model.score(words) - german_model.score(words)
    assert differences[0] > 5 and differences[1] < -5


def test_a_style_takes_constraints_and_can_be_saved(cli, japan_model):
    names = japan_model.generate(10, prefix="ka", suffix="mura", min_length=9, seed=1)
    assert all(re.fullmatch("Ka.{3,}mura", name) for name in names)
    japan_model.save("japan")
    arguments = "generate", "ka", "--suffix=mura", "--min-length=9", "--seed=1", "-n", 10
    for source in ("--style=towns/japan", "--model=japan"):
        assert cli(*arguments, source).stdout.splitlines() == names


def test_words_of_the_corpus_are_known(cli):
    for model in (numbagpt.load_style("brands/companies"), numbagpt.train(EXAMPLES, steps=1)):
        assert model.known_words.look_up_names(["SHOPIFY", "Shopifyra"]) == [True, False]
        model.save("model", force=True)
        command = "generate", "Shopif", "--model=model", "--likeliest", "--pattern=.{6}[xy]"
        assert "Shopify" in cli(*command, "--allow-known").stdout.split()
        assert "Shopify" not in cli(*command).stdout.split()


def test_the_membership_filter_has_no_false_negatives_and_few_false_positives(monkeypatch):
    generator = random.Random(0)
    words = ["".join(generator.choices(string.ascii_lowercase + "я", k=9)) for _ in range(40_000)]
    assert corpus_filter.find_corpus_words(words).mean() < 0.002
    content = memoryview(corpus_filter.build_corpus_filter(words[:5000]))
    monkeypatch.setattr(corpus_filter, "_load_corpus_filter", lambda: np.asarray(content))
    assert corpus_filter.find_corpus_words(words[:5000]).all()
    assert corpus_filter.find_corpus_words(words[5000:]).mean() < 0.002


def test_examples_and_standard_input_stand_in_for_a_file(cli):
    path = write_list("orcs.txt", EXAMPLES)
    expected = cli("generate", "--seed=1", "--input", path).stdout
    assert len(expected.splitlines()) == 20
    assert cli("generate", "--seed=1", *EXAMPLE_FLAGS).stdout == expected
    assert cli("generate", "--seed=1", "--input=-", stdin=path.read_bytes()).stdout == expected


def test_mix_weights_follow_the_order_of_the_command_line(cli):
    def score_example(*arguments):
        result = cli("score", "Gruzak", "--json", "--mix=9,1", *arguments)
        return json.loads(result.stdout)["log_probability"]

    examples_first = score_example(*EXAMPLE_FLAGS, "--style=towns/japan")
    assert examples_first > score_example("--style=towns/japan", *EXAMPLE_FLAGS) + 3


@pytest.mark.parametrize("flag", ["--model=model", "--start=scratch", "--mix=1,1", "--example= "])
def test_options_that_contradict_a_style_are_rejected(cli, flag):
    result = cli("generate", "--style=towns/japan", flag)
    assert result.exit_code and not result.stdout
