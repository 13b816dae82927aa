"""The pretraining corpus: normalization and exclusion, on synthetic words and offline."""

import hashlib
import zipfile
from itertools import product

import pytest

from tools.pretrain import corpus, packages
from tools.pretrain.normalization import LETTERS, compute_match_key, normalize_word


def make_words(count, suffix="a"):
    syllables = product("BDKLMNPRST", "aeiou", "bdklmnprst", "aeiou", "lmnr")
    return ["".join(letters) + suffix for letters in syllables][:count]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Zu\u0308mbel", "Zümbel"),
        ("  Val  d’Orba ", "Val d'Orba"),
        ("‘Ambara", "Ambara"),
        ("İzbel", "Izbel"),
        ("Ḩalābin", "Halabin"),
        ("Phước Lẫm", "Phước Lẫm"),
        ("Зорянка", "Зорянка"),
        ("Λυθρός", "Λυθρός"),
    ],
)
def test_words_are_normalized(text, expected):
    assert normalize_word(text) == expected


@pytest.mark.parametrize(
    "text",
    ["", "A", "a" * 32, "Zone 4", "Orba (old)", "Orba, Val", "Or--ba", "-ba", "Зоpя", "東京"],
)
def test_malformed_text_is_rejected(text):
    assert normalize_word(text) is None


def test_alphabet_is_bounded_and_has_no_duplicates():
    letters = "".join(LETTERS.values())
    assert len(set(letters)) == len(letters) <= 232


def test_groups_are_split_by_script_and_deduplicated():
    raw = [("towns/X", ["Orba", "Зорянка", "NATO", "4th"]), ("towns/X", ["Orba", "Belun"])]
    assert corpus.collect_groups(raw) == {
        "towns/X": ["Belun", "Orba"],
        "towns/X-cyrillic": ["Зорянка"],
    }


def test_phrases_are_at_most_a_quarter():
    words = corpus.limit_phrases(make_words(30) + [f"San {word}" for word in make_words(90, "o")])
    assert 0 < sum(" " in word for word in words) <= len(words) / 4


@pytest.mark.parametrize("variant", ["SØRBÆK", "sorbaek", "Sör-Baek", "So\u0308r baek"])
def test_every_variant_of_a_test_word_is_excluded(variant):
    groups = {"towns/X": ["Orba", "Sørbæk"], "family/x": ["Sorbaek"]}
    digests = corpus.compute_excluded_digests(groups, [variant, "Unknown"])
    assert len(digests) == 1
    assert corpus.exclude_words(groups, digests) == {"towns/X": ["Orba"], "family/x": []}


def test_only_held_out_rows_of_names_are_test_words(tmp_path):
    (tmp_path / "names.txt").write_text("ana\nbo\ncy")
    (tmp_path / "makemore-test-rows.txt").write_text("2\n0\n")
    with pytest.raises(FileNotFoundError):
        corpus.read_test_words(tmp_path)
    (tmp_path / "short-lists").mkdir()
    (tmp_path / "short-lists" / "x.txt").write_text("Orba\nVal Belun\n")
    assert corpus.read_test_words(tmp_path) == ["cy", "ana", "Orba", "Val Belun"]


def test_tuning_words_are_removed_from_every_group():
    words = make_words(300)
    groups = {"a/x": words, "b/x": make_words(250, "o"), "c/x": [word.lower() for word in words]}
    remaining, tuning = corpus.split_tuning_lists(
        groups, held_out_groups=["b/x"], sampled_groups=["a/x"]
    )
    assert {name: len(words) for name, words in tuning.items()} == {
        "unseen-b-x": 200,
        "seen-a-x": 200,
    }
    assert {group: len(words) for group, words in remaining.items()} == {"a/x": 100, "c/x": 100}
    assert not set(map(compute_match_key, tuning["seen-a-x"])) & set(
        map(compute_match_key, remaining["c/x"])
    )


def test_only_accented_groups_are_split_independently_of_word_order():
    assert list(corpus.split_accented_group("x", make_words(100))) == ["x"]
    words = make_words(2400, "é")
    split = corpus.split_accented_group("x", words)
    assert split == corpus.split_accented_group("x", words[::-1])
    assert all(word.isascii() for word in split["x-plain"])
    assert sorted(map(compute_match_key, split["x"] + split["x-plain"])) == sorted(
        map(compute_match_key, words)
    )


def test_archive_with_wrong_checksum_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(packages, "DOWNLOAD_DIRECTORY", tmp_path)
    path = tmp_path / "example_data-1.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("example/words.txt", "Orba")
    sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    assert (
        packages.Package("pypi", "example-data", "1.0", sha256).read_text(r"words\.txt") == "Orba"
    )
    with pytest.raises(ValueError, match="not the pinned archive"):
        packages.Package("pypi", "example-data", "1.0", "0" * 64).read_text(r"words\.txt")
