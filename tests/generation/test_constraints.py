"""The options of `generate`: word format, rare constraints, edit distance, filters and output."""

import json
import logging
import re
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from rapidfuzz.distance.Levenshtein import distance

import numbagpt
from numbagpt.cli import repl
from numbagpt.data.known_words import KnownWords
from numbagpt.data.profanity import is_profane
from numbagpt.data.word_format import WordFormat
from numbagpt.data.wordlists.wordlist import ValidatedWordList
from numbagpt.engine.sampler import Sampler
from numbagpt.generation.names import budget
from numbagpt.generation.prompt import normalize_word_case
from support import NAMES, SMALL, make_random_model, write_list

TRAINING_WORDS = ["Anna", "Bella", "Nella", "Lena-Alba", "Abel"]


def infer_format(words):
    return WordFormat.from_words(ValidatedWordList(words))


def make_untrained_model(words, extra_characters=""):
    """Return a model with random weights, so that only the DFAs can enforce the word format."""
    language_model = make_random_model(
        "".join(sorted(set("".join(words) + extra_characters))), context=10
    )
    language_model.word_format = infer_format(words)
    return numbagpt.Model(language_model, None, KnownWords("\n".join(words)))


@pytest.fixture(scope="module")
def untrained_model():
    return make_untrained_model(TRAINING_WORDS, extra_characters="Zz ")


@pytest.fixture
def run_generate(cli, names_model_file):
    return lambda *arguments: cli("generate", "--model", names_model_file, *arguments)


@pytest.mark.parametrize(
    "search_options", [{"seed": 1}, {"likeliest": True}, {"temperature": 0}], ids=str
)
def test_names_have_the_word_format_of_the_list(untrained_model, search_options):
    names = untrained_model.generate(200, **search_options)
    assert names and infer_format(TRAINING_WORDS + names) == infer_format(TRAINING_WORDS)


@pytest.mark.parametrize(
    ("options", "expression"),
    [
        ({"min_length": 1, "max_length": 2}, "[ABLN][abeln]?"),
        ({"max_length": 3}, "[ABLN][abeln]{2}"),
        ({"pattern": ".."}, "[ABLN][abeln]"),
        ({"pattern": "[A-Z]{3}.+"}, "[ABLN]{3}[abeln][-ABLNabeln]*"),
        ({"prefix": "LaB"}, "LaB[abeln][-ABLNabeln]*"),
        ({"prefix": "z"}, "Z[-ABLNabeln]+"),
        ({"prefix": "él"}, "Él[-ABLNabeln]+"),
        ({"prefix": "e"}, "E[-ABLNabeln]+"),
        ({"suffix": "X"}, "[-ABLNabelnx]+x"),
        ({"contains": " "}, "[-ABLNabeln]+ [ABLN][-ABLNabeln]*"),
        ({"pattern": "q.*ø"}, "Q[-ABLNQabelnqø]+ø"),
        ({"like": "xena"}, "[ABLNX][-ABLNXabeln]{3,}"),
    ],
    ids=str,
)
@pytest.mark.parametrize("search_options", [{"seed": 1}, {"likeliest": True}], ids=str)
def test_word_format_is_relaxed_only_as_far_as_constraints_require(
    untrained_model, options, expression, search_options
):
    for name in untrained_model.generate(15, **options, **search_options):
        assert re.fullmatch(expression, name)


def test_out_of_vocabulary_letter_has_probabilities_and_scores(run_generate, names_model):
    assert names_model.next_probabilities("é") == pytest.approx(
        names_model.next_probabilities("e"), rel=1e-4
    )
    lines = list(map(json.loads, run_generate("É", "--suffix", "ø", "--json").stdout.splitlines()))
    assert len(lines) == 20
    assert all(re.fullmatch("é.*ø", x["name"]) and -99 < x["log_probability"] < 0 for x in lines)


@pytest.mark.parametrize(
    ("words", "prefix", "expected_prefix"),
    [
        (["Maria", "Amma"], "ma", "Ma"),
        (["maria", "amma"], "Ma", "ma"),
        (["MARIA", "AMMA"], "Ma", "MA"),
        (["İrmar", "Kırmir"], "ir", "İr"),
        (["İrmar", "Kırmir"], "KIR", "Kır"),
        (["Οσμος", "Μοσος"], "ΟΣ", "Οσ"),
    ],
)
def test_case_normalization_is_the_same_for_all_methods(words, prefix, expected_prefix):
    model = make_untrained_model(words)
    assert all(
        name.startswith(expected_prefix) for name in model.generate(5, prefix=prefix, seed=1)
    )
    assert model.next_probabilities(prefix) == model.next_probabilities(expected_prefix)
    assert normalize_word_case(model.language_model, words[0].upper()) == words[0]


def test_duplicates_are_removed_case_insensitively():
    names = make_untrained_model(["abAB", "ABab", "aAaB", "AAAA", "aaaa"]).generate(300, seed=1)
    assert len({name.lower() for name in names}) == 300


@pytest.mark.parametrize("pattern", [".*dottir", ".*zz.*to", "x.{5}o", "[a-z]{3}q.z.*"])
def test_guided_sampling_is_independent_of_the_thread_count(names_model, pattern):
    names = names_model.generate(60, pattern=pattern, seed=1, threads=1)
    assert all(re.fullmatch(pattern, name) for name in names) and len(set(names)) == 60
    assert names_model.generate(7, pattern=pattern, seed=1, threads=3) == names[:7]


def test_guided_sampling_supports_a_large_vocabulary():
    characters = "".join(map(chr, range(0x4E00, 0x4E00 + 2400)))
    model = numbagpt.Model(make_random_model(characters, context=6), None, KnownWords(""))
    names = model.generate(suffix=characters[-2:], contains=characters[7], seed=1)
    assert all(name.endswith(characters[-2:]) and characters[7] in name for name in names)


def test_small_solution_set_is_enumerated_exhaustively(names_model):
    with pytest.raises(numbagpt.TooFewNamesError, match="no others") as raised:
        names_model.generate(99, pattern="zz.", seed=1)
    assert sorted(raised.value.names) == ["zz" + c for c in names_model.alphabet]


def test_likeliest_warns_when_it_falls_back_to_beam_search(names_model, monkeypatch, caplog):
    exact = names_model.generate(5, likeliest=True, suffix="ton")
    assert not caplog.text
    monkeypatch.setattr(budget, "_MAX_ATTEMPTS", 5000)
    assert names_model.generate(5, likeliest=True, suffix="ton") == exact
    assert "beam search" in caplog.text


@pytest.mark.parametrize(
    "options",
    [
        {"pattern": "((.*)*)*!"},
        {"pattern": "a.*", "exclude": "a"},
        {"pattern": ".*b", "suffix": "a"},
        {"contains": ["ab", "cd"], "max_length": 3},
        {"pattern": "..", "min_length": 3},
        {"like": "ann", "suffix": "ton"},
        {"suffix": "fuck"},
    ],
    ids=str,
)
def test_unsatisfiable_constraints_fail_before_sampling(names_model, monkeypatch, options):
    monkeypatch.delattr(Sampler, "sample")
    with pytest.raises(numbagpt.SettingsError, match=next(iter(options))):
        names_model.generate(**options)


def test_lowercase_pattern_is_case_insensitive_unless_compiled(untrained_model):
    assert all(name.startswith("Ab") for name in untrained_model.generate(pattern=r"ab\S*", seed=1))
    assert all(name[:2] == "AB" for name in untrained_model.generate(pattern="AB.*", seed=1))
    assert all(
        name[:2] == "ab" for name in untrained_model.generate(pattern=re.compile("ab.*"), seed=1)
    )


def test_non_regular_patterns_are_matched_with_a_timeout(names_model):
    names = names_model.generate(pattern=r".*(.)\1.*(?<!a)", seed=1)
    assert all(re.search(r"(.)\1", name) and name[-1] != "a" for name in names)
    with pytest.raises(numbagpt.SettingsError, match="too long"):
        make_untrained_model(["a" * 9]).generate(pattern=r"(.?|.?|.?|.?|.?){30}\1(?<=!)", seed=1)


def test_pattern_above_the_unrolled_size_limit_is_rejected(names_model):
    with pytest.raises(numbagpt.SettingsError, match="Use smaller repeat counts"):
        names_model.generate(pattern=r"((b?){99999}){99999}.*(?<!a)")


def test_like_edits_both_ends_of_the_word(names_model):
    names = names_model.generate(50, like="Emilia", seed=1)
    assert {distance(name, "emilia") for name in names} <= {1, 2} and min(map(len, names)) >= 5
    assert sum(name[0] != "e" for name in names) > 5 < sum(name[-1] != "a" for name in names)


def test_min_distance_applies_to_training_and_extra_words(names_model):
    extra_words = names_model.generate(100, seed=1)
    names = names_model.generate(100, seed=1, min_distance=3, known=map(str.upper, extra_words))
    assert min(distance(name, word) for name in names for word in NAMES + extra_words) == 3


@pytest.mark.parametrize("search_options", [{"seed": 1}, {"likeliest": True}], ids=str)
def test_profanity_is_excluded_unless_a_known_word_has_it_in_the_same_context(search_options):
    def generate_names(words, **options):
        model = make_untrained_model(words)
        return set(model.generate(pattern=".?[hs][hs]it", **search_options, **options))

    words = ["this", "hiss", "tis"]
    with pytest.raises(numbagpt.TooFewNamesError) as raised:
        generate_names(words)
    assert len(raised.value.names) == 15 and not any("shit" in n for n in raised.value.names)
    assert {"shit", "ishit"} <= generate_names(words, allow_rude=True)
    with pytest.raises(numbagpt.TooFewNamesError) as raised:
        generate_names([*words, "tishit"])
    assert {name for name in raised.value.names if "shit" in name} == {"ishit"}


@pytest.mark.parametrize(
    ("name", "expected"),
    [("Cassandra", False), ("Titus", False), ("Ass", True), ("Ann-Tit", True), ("SCHEISSEL", True)],
)
def test_short_profanity_entries_match_only_whole_words(name, expected):
    assert is_profane(name, None) == expected


def test_blocked_substrings_are_excluded_even_if_the_list_contains_them(run_generate, names_model):
    path = write_list("substrings.txt", ["AN", "e"])
    stdout = run_generate("--block", path, "-n", 200, "--seed", 1).stdout
    assert stdout.split() == names_model.generate(200, seed=1, block=["an", "e"])
    assert not re.search("an|e", stdout)


def test_temperature_0_excludes_extra_known_words(names_model):
    [first] = names_model.generate(temperature=0)
    [second] = names_model.generate(temperature=0, known=[first.upper()])
    assert first != second
    assert names_model.generate(temperature=0, known=[first], allow_known=True) == [first]


def test_known_continuation_is_logged_without_its_text(caplog):
    model = numbagpt.train(["anna", "anna", "anne", "bob"], **SMALL | {"steps": 200})
    caplog.set_level(logging.INFO, "numbagpt")
    model.generate(1, seed=1, temperature=2)
    model.generate(1, prefix="a", allow_known=True)
    assert not caplog.text
    model.generate(1, prefix="a", seed=1, temperature=2)
    assert "continuation of 'a' is known" in caplog.text and "ann" not in caplog.text


@pytest.mark.parametrize(
    "collection_type", [set, iter, np.array, pd.Series, pd.Index, pd.DataFrame]
)
def test_list_options_accept_any_collection(names_model, collection_type):
    options = {"exclude": ["e", "o"], "contains": ["a", "l"], "known": ["ala"], "block": ["ll"]}
    converted_options = {name: collection_type(words) for name, words in options.items()}
    expected = names_model.generate(seed=1, **options)
    assert names_model.generate(seed=1, **converted_options) == expected


def test_options_accept_numpy_scalars(names_model):
    options = {"n": np.int8(5), "seed": np.uint64(1), "temperature": np.float32(0.5)}
    options |= {"top_p": np.float16(0.75), "suffix": np.str_("a"), "allow_known": np.True_}
    options |= {"min_length": np.int32(4), "min_distance": np.uint8(1), "threads": np.int64(1)}
    builtin_options = {name: value.item() for name, value in options.items()}
    assert names_model.generate(**options) == names_model.generate(**builtin_options)


def test_unknown_keyword_error_lists_the_valid_keywords(names_model):
    with pytest.raises(numbagpt.SettingsError, match=r"'sufix'.* suffix,"):
        names_model.generate(sufix="a")


def test_output_file_is_replaced_only_with_force_and_a_nonempty_result(
    run_generate, names_model_file
):
    stdout = run_generate("ü", "--seed", 1).stdout
    assert run_generate("ü", "--seed", 1, "-o", "out.txt").stdout == ""
    assert "--force" in run_generate("-o", "out.txt").stderr
    assert "input" in run_generate("-o", "out.txt", "--force", "--known", "out.txt").stderr
    assert run_generate("b", "--pattern", "a", "-o", "out.txt", "--force").exit_code == 1
    assert Path("out.txt").read_bytes() == stdout.encode()
    assert run_generate("--pattern", "zz[ab]", "-o", "out.txt", "--force").exit_code == 1
    assert sorted(Path("out.txt").read_text().split()) == ["zza", "zzb"]


def test_help_lists_constraints_first_and_table_options_last(cli):
    text = cli("generate", "--help").stdout
    headings = re.findall(r"^(.*):$", text, re.MULTILINE)
    assert headings[:2] == ["Options", "Constraints"] and "table" in headings[-1]
    assert text.index("--help") < text.index("--suffix S")


@pytest.mark.parametrize(("platform", "keys"), [("linux", "Ctrl-D"), ("win32", "Ctrl-Z and Enter")])
def test_interactive_mode_shows_the_eof_keys_of_the_platform(
    run_generate, monkeypatch, platform, keys
):
    monkeypatch.setattr(repl, "sys", SimpleNamespace(platform=platform, stdin=Mock()))
    stdout = run_generate("é", "--interactive").stdout
    assert keys in " ".join(stdout.split()) and stdout.count("Ctrl") == 1
    assert stdout.count(" é") > 20
