"""Paired brackets and quotation marks, and one script per name."""

import re
from collections import Counter

import pytest

import numbagpt
from numbagpt.data.scripts import compute_script_shares
from numbagpt.data.wordlists.wordlist import ValidatedWordList
from numbagpt.generation.automata.brackets import build_bracket_dfa, find_bracket_pairs
from numbagpt.tokenizers.char import CharTokenizer
from support import NAMES, SMALL

CYRILLIC = [
    "анна",
    "борис",
    "вера",
    "глеб",
    "дарья",
    "егор",
    "жанна",
    "зоя",
    "иван",
    "кира",
    "лев",
    "мария",
    "нина",
    "олег",
    "павел",
]


def count_scripts(names):
    patterns = {"latin": "[a-z]+", "cyrillic": "[а-яё]+", "mixed": ".*"}
    return Counter(next(k for k in patterns if re.fullmatch(patterns[k], name)) for name in names)


@pytest.mark.parametrize(
    ("examples", "accepted", "rejected"),
    [
        (['a "b" c', "a (b)"], ['"a (b)" c', "a"], ['a "b', "a)", "(a", 'a "(b") c', "()", 'a"b"']),
        (["a „b“"], ["„a“ „b“"], ["“a„", "„a"]),
        (["a »b«"], ["»a«"], ["«a»"]),
        (["a 'b' c", "d'e"], ["'a' d'e"], ["a 'b c"]),
        (["'a", "b'c", '5" d', ":)", ":("], ["'b", '"', "(("], []),
    ],
)
def test_marks_are_paired_as_in_the_list(examples, accepted, rejected):
    tokenizer = CharTokenizer.from_texts(examples)
    pairs = find_bracket_pairs(tokenizer.characters, "\n".join(examples))
    dfa = build_bracket_dfa(pairs, tokenizer.characters, 12)
    assert [name for name in accepted + rejected if dfa.accepts(tokenizer.encode(name))] == accepted


@pytest.mark.filterwarnings("ignore:The model has no words file")
@pytest.mark.parametrize("has_words_file", [True, False])
def test_generated_names_have_paired_marks(has_words_file):
    rows = [
        f'{a} "{b}"' if len(a) % 2 else f"{a} ({b})"
        for a, b in zip(NAMES[:30], NAMES[30:60], strict=True)
    ]
    model = numbagpt.train(rows, **SMALL)
    model.known_words = model.known_words if has_words_file else None
    names = model.generate(200, seed=1)
    assert sum('"' in name for name in names) > 10 and sum("(" in name for name in names) > 10
    for name in names:
        assert name.count('"') % 2 == 0 and name.count("(") == name.count(")")


@pytest.mark.parametrize(("mix", "latin_count"), [([1, 1], 60), ([2, 1], 80), ([1, 5], 20)])
def test_a_blend_has_one_script_per_name_in_the_shares_of_mix(mix, latin_count):
    numbagpt.train(NAMES[:40], CYRILLIC, mix=mix, preset="quick", validation=0).save("blend")
    model = numbagpt.load("blend")
    names = model.generate(120, seed=1)
    assert count_scripts(names) == {"latin": latin_count, "cyrillic": 120 - latin_count}
    assert names[:9] == model.generate(9, seed=1)
    assert count_scripts(model.generate(5, prefix="ка", seed=1)) == {"cyrillic": 5}
    assert count_scripts(model.generate(5, suffix="na", seed=1)) == {"latin": 5}


def test_blended_models_have_the_shares_of_mix():
    models = [numbagpt.train(each, preset="quick", validation=0) for each in (NAMES[:40], CYRILLIC)]
    names = numbagpt.blend(models, [1, 3]).generate(40, seed=1)
    assert count_scripts(names) == {"latin": 10, "cyrillic": 30}


@pytest.mark.parametrize(
    "words", [["山田さくら", "ケン", "太郎"], ["Tシャツ", "Xбокс", "abc", "где"]]
)
def test_lists_that_mix_scripts_within_words_are_not_constrained(words):
    assert compute_script_shares(ValidatedWordList(words)) == ()
