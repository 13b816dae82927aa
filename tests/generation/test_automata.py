"""Each DFA, compared with a naive definition of the language that it accepts."""

import re
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance.Levenshtein import distance

from numbagpt.data.known_words import KnownWords
from numbagpt.data.profanity import is_profane, load_profanity_entries
from numbagpt.data.word_dataset import encode_words
from numbagpt.data.word_format import WordFormat
from numbagpt.data.wordlists.wordlist import ValidatedWordList
from numbagpt.generation.automata.dfa import intersect_dfas
from numbagpt.generation.automata.edit_distance import build_levenshtein_dfa
from numbagpt.generation.automata.pattern import Pattern
from numbagpt.generation.automata.profanity import build_profanity_prefilter
from numbagpt.generation.automata.substrings import (
    build_contains_dfa,
    build_exclusion_dfa,
    build_suffix_dfa,
    contains_substring,
)
from numbagpt.generation.automata.word_format import build_word_format_dfa
from numbagpt.generation.names.min_distance import MinEditDistanceFilter
from numbagpt.tokenizers.char import CharTokenizer


def enumerate_words(characters, max_length=4):
    return ["".join(w) for n in range(1, max_length + 1) for w in product(characters, repeat=n)]


def select_accepted(dfas, characters, words):
    tokenizer = CharTokenizer(characters)
    accepted = [word for word in words if all(dfa.accepts(tokenizer.encode(word)) for dfa in dfas)]
    is_accepted = [dfa.accepts_each(encode_words(tokenizer, words)) for dfa in dfas]
    rows = zip(words, *is_accepted, strict=True)
    assert [word for word, *flags in rows if all(flags)] == accepted
    return accepted


def infer_format(words):
    return WordFormat.from_words(ValidatedWordList(words))


@given(st.lists(st.text("aSsß", min_size=1, max_size=3), min_size=1, max_size=4))
def test_substring_dfas_are_case_insensitive(substrings):
    characters, suffix = "Sabsß", substrings[0]
    words = enumerate_words(characters)
    suffix_dfa = build_suffix_dfa(suffix, characters)
    contains_dfa = build_contains_dfa(substrings[-1], characters)
    assert select_accepted([intersect_dfas(suffix_dfa, contains_dfa, 4)], characters, words) == [
        word
        for word in words
        if word.casefold().endswith(suffix.casefold())
        and substrings[-1].casefold() in word.casefold()
    ]
    assert select_accepted([build_exclusion_dfa(substrings, characters)], characters, words) == [
        word for word in words if not any(s.casefold() in word.casefold() for s in substrings)
    ]


@pytest.mark.parametrize(
    ("substring", "characters", "matches"),
    [
        ("Σ", "οςσΣ", "ςσΣ"),
        ("ς", "ΟΣ", "Σ"),
        ("i", "aiIİ", "iIİ"),
        ("i", "iIİı", "iIİ"),
        ("ı", "iIİı", "Iı"),
        ("I", "aiIİı", "iIİı"),
    ],
)
def test_case_folding_handles_final_sigma_and_turkish_i(substring, characters, matches):
    dfa = build_contains_dfa(substring, characters)
    assert select_accepted([dfa], characters, characters) == list(matches)
    assert [c for c in characters if contains_substring(c, substring)] == list(matches)


@pytest.mark.parametrize(
    ("word", "name"),
    [("ΟΔΟΣ", "οδος"), ("Straße", "STRASSE"), ("İrmar", "irmar"), ("ışık", "IŞIK")],
)
def test_known_word_lookup_is_case_insensitive(word, name):
    assert name in KnownWords(word) and word in KnownWords(name)


ATOMS = st.sampled_from(["a", "B", "b", ".", "[ab]", "[^a]", r"\w", "-", "^", "$", ""])
EXPRESSIONS = st.recursive(
    ATOMS,
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            ["{}{}", "(?:{}|{})", "({})*{}", "{}({})+?", "({}){{2,3}}{}", "({}){{,9}}(?i:{})"]
            + ["(?={}){}", "(?!{}){}", "(?>{}){}", "{}(?<!a)\\b{}", "(?:{})*+{}"] * 2
        ),
        inner,
        inner,
    ),
    max_leaves=6,
)


def check_pattern(expression, characters="-Bab", always_checks_matches=True):
    compiled = re.compile(expression)
    words, pattern = enumerate_words(characters), Pattern(compiled, preserves_case=True)
    dfas, is_exact = pattern.build_dfas(characters, 4)
    matches = select_accepted(dfas, characters, words)
    expected = list(filter(compiled.fullmatch, words))
    if always_checks_matches or not is_exact:
        assert list(filter(pattern.matches, words)) == expected
    assert matches == expected if is_exact else set(matches) >= set(expected)
    return is_exact


@given(st.lists(EXPRESSIONS, min_size=5, max_size=5))
def test_random_patterns_match_like_the_re_module(expressions):
    for expression in expressions:
        check_pattern(expression)


@given(EXPRESSIONS, st.sampled_from(["{}", r".*\W{}", r"{}.*(?<=\w)", r"{}.\B."]))
def test_patterns_classify_combining_marks_like_the_re_module(expression, template):
    devanagari = template.format(expression).replace("-", "ि").replace("[ab]", "[aक]")
    check_pattern(devanagari, "a²कि")


@given(st.text("aIiıİéÉσςΣ", min_size=1, max_size=2), st.sampled_from(["IaiÉİıςσΣ", "Iaiéİς"]))
def test_patterns_ignore_case_like_suffix_and_exclude(text, characters):
    characters = CharTokenizer.from_texts([characters, text]).characters
    words = enumerate_words(characters, 2)
    for expression, dfa in [
        (f".*{text}", build_suffix_dfa(text, characters)),
        (f".*(?<={text})", build_suffix_dfa(text, characters)),
        (f"[^{text}]*", build_exclusion_dfa(text, characters)),
    ]:
        pattern = Pattern(re.compile(expression, re.IGNORECASE), preserves_case=True)
        dfas, is_exact = pattern.build_dfas(characters, 2)
        expected = select_accepted([dfa], characters, words)
        assert list(filter(pattern.matches, words)) == expected
        assert not is_exact or select_accepted(dfas, characters, words) == expected


@pytest.mark.parametrize(
    ("expression", "is_exact"),
    [
        ("^(?=.*a)(?!.*bb)(?!B$).+$", True),
        ("(?ix) b {2} a  # a comment", True),
        ("a{1000000}|(b?){99}", True),
        ("(?=a$)^a", True),
        (r"(.)(?P<x>.)(?P=x)\1", False),
        ("(a)?(?(1)b|-)", False),
        (r"(?!(.)\1).*", False),
        (r"(?=(a|bb))\1-", False),
    ],
)
def test_pattern_dfas_report_whether_they_are_exact(expression, is_exact):
    assert check_pattern(expression, always_checks_matches=False) == is_exact


@given(st.text("abA", min_size=1, max_size=8))
def test_levenshtein_dfa_accepts_words_within_the_edit_distance(word):
    words, max_distance = enumerate_words("abc", 6), 1 + len(word) // 4
    expected = [other for other in words if 0 < distance(other, word.lower()) <= max_distance]
    assert select_accepted([build_levenshtein_dfa(word, "abc", 6)], "abc", words) == expected


@given(st.lists(st.text("abc", min_size=1, max_size=8), max_size=6), st.integers(1, 6))
def test_min_distance_filter_matches_a_naive_search(known, min_distance):
    names = enumerate_words("abC", 6)[::3]
    expected = [
        name
        for name in names
        if all(distance(name.lower(), word) >= min_distance for word in known)
    ]
    assert MinEditDistanceFilter(known, min_distance)(names) == expected


@given(st.lists(st.text("Aab-", min_size=1, max_size=5), min_size=1, max_size=4))
def test_word_format_dfa_accepts_words_that_leave_the_format_unchanged(training_words):
    word_format = infer_format(training_words)
    words = [word for word in enumerate_words("-Aab") if len(word) >= word_format.shortest]
    expected = [word for word in words if infer_format([*training_words, word]) == word_format]
    dfa = build_word_format_dfa(word_format, "-Aab", 4)
    assert select_accepted([dfa], "-Aab", words) == expected


@given(st.lists(st.text("Aaé9 -'.", min_size=1, max_size=5), min_size=1, max_size=4))
def test_word_format_has_the_class_trigrams_of_all_words(training_words):
    class_strings = ["||" + word.replace("é", "a") + "|" for word in training_words]
    trigrams = {classes[i : i + 3] for classes in class_strings for i in range(len(classes) - 2)}
    characters = "".join(sorted(set("".join(training_words))))
    min_length = min(map(len, training_words))
    assert infer_format(training_words) == WordFormat(characters, sorted(trigrams), min_length)


def test_profanity_prefilter_accepts_no_profane_name():
    entries = [entry.strip() for entry in load_profanity_entries()]
    templates = "{}", "Ana-{}", "a{}a", "{} A"
    names = [template.format(entry) for entry in entries for template in templates]
    names += [name.replace("u", "ü").replace("i", "i\N{COMBINING TILDE}") for name in names]
    characters = CharTokenizer.from_texts(names).characters
    accepted = select_accepted([build_profanity_prefilter(characters)], characters, names)
    assert "aassa" in accepted and not any(is_profane(name, None) for name in accepted)
    assert all(is_profane(entry.upper(), None) for entry in entries)
