"""The pretraining corpus: `python -m tools.pretrain.corpus` writes build/corpus.tsv.

After changing a source or the normalization, run it with `--leave-out DATA_DIRECTORY`: left-out.txt
has the hashes of only those test words that the sources contained when it was written.
"""

import argparse
import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path

from tools.pretrain.normalization import (
    compute_match_key,
    detect_script,
    hash_text,
    normalize_word,
    strip_accents,
)
from tools.pretrain.packages import BUILD_DIRECTORY, OBSCENITIES, SCOWL
from tools.pretrain.sources import read_source_words

type Groups = dict[str, list[str]]

EXCLUDED_DIGESTS_FILE = Path(__file__).with_name("left-out.txt")
MIN_GROUP_SIZE, MAX_GROUP_SIZE = 80, 5500
MULTI_WORD_GROUPS = {"towns/VN", "towns/hong-kong", "towns/TH", "towns/KH", "towns/LA"}
MAX_ACCENTED_FRACTION = 0.3
MIN_SPLIT_SIZE = 1000
# The published blocklists match only whole words.
OFFENSIVE_SUBSTRING = re.compile(r"squaw|faggot|fuck|nigger|\bcoon\b", re.IGNORECASE)
TUNING_LIST_SIZE = 200
# Tuning lists from groups that are excluded from pretraining.
HELD_OUT_GROUPS = (
    "towns/AM towns/AZ towns/MM towns/SI towns/timor towns/AO given/lv given/hr given/sl "
    "given/dogs family/ga family/et family/hr fantasy/drow fantasy/erikson fantasy/halfling-folk "
    "words/hr terms/cheeses"
)
# Tuning lists from groups whose remaining words are in the corpus.
SAMPLED_GROUPS = (
    "towns/DE towns/JP towns/TR towns/nahuatl towns/china-east towns/tamil towns/berber towns/GB "
    "towns/RU-cyrillic towns/GR-greek given/fi family/it gods/world drugs/generic taxa/dinosaurs "
    "fantasy/elf-folk fantasy/goblin-folk brands/companies"
)


@cache
def load_common_words() -> frozenset[str]:
    """Return common English words and their inflections, in lower case: SCOWL up to size 40."""
    lists = SCOWL.read_files(r"(english|american|british)-words-(10|20|35|40)\.json")
    return frozenset(word.lower() for _, text in lists for word in json.loads(text))


def load_profane_words() -> frozenset[str]:
    lists = OBSCENITIES.read_files(r"package/[a-z]{2}\.json")
    return frozenset(word.lower() for _, text in lists for word in json.loads(text))


def shuffle_words(words: Iterable[str], salt: str) -> list[str]:
    """Return `words` in a pseudorandom order that depends only on the words and `salt`."""
    return sorted(words, key=lambda word: (hash_text(f"{salt} {word}"), word))


def collect_groups(raw_groups: Iterable[tuple[str, list[str]]]) -> Groups:
    """Return normalized, deduplicated words by group. Each non-Latin script has separate groups."""
    words_by_group: dict[str, dict[str, str]] = defaultdict(dict)
    for group, texts in raw_groups:
        for word in filter(None, map(normalize_word, texts)):
            if word.isupper() or OFFENSIVE_SUBSTRING.search(word):  # upper case: an abbreviation
                continue
            script = detect_script(word)
            variants = words_by_group[group if script == "latin" else f"{group}-{script}"]
            variants[word.lower()] = max(word, variants.get(word.lower(), word))
    return {group: sorted(words_by_group[group].values()) for group in sorted(words_by_group)}


def limit_phrases(words: list[str]) -> list[str]:
    """Return `words` with at most 25% phrases.

    Each surplus phrase is replaced by its longest word, if that has at least 6 characters and is
    in title case.
    """
    phrases = shuffle_words((word for word in words if " " in word), "phrases")
    single_words = {word.lower(): word for word in words if " " not in word}
    phrase_count = len(single_words) // 3
    for phrase in phrases[phrase_count:]:
        word = max(phrase.split(), key=len)
        if len(word) >= 6 and word.istitle():
            single_words.setdefault(word.lower(), word)
    return sorted([*single_words.values(), *phrases[:phrase_count]])


def exclude_words(groups: Groups, digests: Collection[str]) -> Groups:
    """Return `groups` without the words whose match key hashes to one of `digests`."""
    return {
        group: [word for word in words if hash_text(compute_match_key(word)) not in digests]
        for group, words in groups.items()
    }


def hash_words(words: Iterable[str]) -> set[str]:
    return {hash_text(compute_match_key(word)) for word in words}


def split_accented_group(group: str, words: list[str]) -> Groups:
    """Return the group, split into an accented and an unaccented one if accents are frequent.

    Many users type words without their accents.
    """
    accented_count = sum(not word.isascii() for word in words)
    if accented_count <= MAX_ACCENTED_FRACTION * len(words) or detect_script(words[0]) != "latin":
        return {group: words}
    words = shuffle_words(words, "plain")
    # The halves of a small group overlap, so that each remains representative of the style.
    split_size = max(len(words) // 2, MIN_SPLIT_SIZE)
    stripped = filter(None, map(normalize_word, map(strip_accents, words[:split_size])))
    unaccented = {word.lower(): word for word in stripped}
    return {group: words[-split_size:], f"{group}-plain": list(unaccented.values())}


def limit_group_sizes(groups: Groups) -> Groups:
    """Return the groups with at least `MIN_GROUP_SIZE` words, subsampled to `MAX_GROUP_SIZE`."""
    return {
        group: sorted(shuffle_words(words, group)[:MAX_GROUP_SIZE])
        for group, words in sorted(groups.items())
        if len(words) >= MIN_GROUP_SIZE
    }


def split_tuning_lists(
    groups: Groups, held_out_groups: list[str], sampled_groups: list[str]
) -> tuple[Groups, Groups]:
    """Return the groups that remain for the corpus, and the tuning lists."""
    tuning: Groups = {}
    for prefix, group_names in (("unseen", held_out_groups), ("seen", sampled_groups)):
        for group in group_names:
            list_name = f"{prefix}-{group.replace('/', '-')}"
            tuning[list_name] = shuffle_words(groups[group], "tuning")[:TUNING_LIST_SIZE]
    remaining = {group: words for group, words in groups.items() if group not in held_out_groups}
    tuning_digests = hash_words(word for words in tuning.values() for word in words)
    return exclude_words(remaining, tuning_digests), tuning


@cache
def _build_candidate_groups() -> Groups:
    return {
        group: words if group in MULTI_WORD_GROUPS else limit_phrases(words)
        for group, words in collect_groups(read_source_words()).items()
    }


@cache
def _build_corpus_and_tuning_lists() -> tuple[Groups, Groups]:
    excluded_digests = hash_words(load_common_words() | load_profane_words())
    excluded_digests.update(EXCLUDED_DIGESTS_FILE.read_text(encoding="ascii").split())
    allowed = exclude_words(_build_candidate_groups(), excluded_digests)
    remaining, tuning = split_tuning_lists(allowed, HELD_OUT_GROUPS.split(), SAMPLED_GROUPS.split())
    corpus: Groups = {}
    for group, words in remaining.items():
        corpus |= split_accented_group(group, words)
    return limit_group_sizes(corpus), tuning


def build_corpus() -> Groups:
    """Return the words of each group, in their original letter case."""
    return _build_corpus_and_tuning_lists()[0]


def build_tuning_lists() -> Groups:
    """Return shuffled lists for hyperparameter tuning: `seen-…` if the style is in the corpus,
    otherwise `unseen-…`."""
    return _build_corpus_and_tuning_lists()[1]


def read_test_words(directory: Path) -> list[str]:
    """Return the short lists' words, and the rows of names.txt that makemore holds out."""

    def read_lines(path: Path) -> list[str]:
        return [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines()]

    short_lists = sorted((directory / "short-lists").glob("*.txt"))
    if not short_lists:
        raise FileNotFoundError(f"{directory / 'short-lists'} contains no *.txt files")
    names = read_lines(directory / "names.txt")
    rows = (directory / "makemore-test-rows.txt").read_text(encoding="ascii").split()
    test_names = [names[int(row)] for row in rows]
    return test_names + [word for path in short_lists for word in read_lines(path)]


def compute_excluded_digests(groups: Groups, test_words: Iterable[str]) -> list[str]:
    """Return the hashes of the `test_words` in `groups`. Other words leave no trace in the file."""
    source_digests = hash_words(word for words in groups.values() for word in words)
    return sorted(source_digests & hash_words(test_words))


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", newline="\n")


def write_corpus() -> Path:
    """Write build/corpus.tsv and build/tuning/, and return the path of the former."""
    path = BUILD_DIRECTORY / "corpus.tsv"
    rows = (f"{group}\t{word}" for group, words in build_corpus().items() for word in words)
    _write_lines(path, rows)
    for stale_path in (BUILD_DIRECTORY / "tuning").glob("*.txt"):
        stale_path.unlink()
    for name, words in build_tuning_lists().items():
        _write_lines(BUILD_DIRECTORY / "tuning" / f"{name}.txt", words)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--leave-out",
        type=Path,
        metavar="DATA_DIRECTORY",
        help="first rewrite left-out.txt from the benchmark's lists in this directory",
    )
    if directory := parser.parse_args().leave_out:
        test_words = read_test_words(directory)
        _write_lines(
            EXCLUDED_DIGESTS_FILE, compute_excluded_digests(_build_candidate_groups(), test_words)
        )
    path = write_corpus()
    corpus = build_corpus()
    print(f"{path}: {sum(map(len, corpus.values())):,} words in {len(corpus)} groups")


if __name__ == "__main__":
    main()
