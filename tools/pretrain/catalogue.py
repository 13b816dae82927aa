"""The files that describe the corpus without its words: the styles, and the membership filter."""

import json
from collections import Counter
from collections.abc import Sequence

from numbagpt.data.corpus_filter import CORPUS_FILTER_FILE, build_corpus_filter
from numbagpt.data.known_words import fold_case
from numbagpt.pretrained.styles import FREQUENCY_UNIT, STYLES_FILE, Style, load_styles
from numbagpt.training.styles import load_style
from tools.pretrain.corpus import Groups
from tools.pretrain.style_names import get_style_name

_SAMPLE_COUNT = 3
_MIN_PARTICLE_COUNT = 3
_MAX_PARTICLE_LENGTH = 5
_MIN_LENGTH_QUANTILE = 0.02


def describe_style(group: str, words: Sequence[str]) -> Style:
    """Return the group's entry of the catalogue, without samples."""
    counts = Counter("".join(words).lower())
    unit = counts.total() * FREQUENCY_UNIT
    parts = Counter(part for word in words for part in word.replace("-", " ").split()[1:])
    is_capitalized = 2 * sum(word[0].isupper() for word in words) > len(words)
    particles = [
        part
        for part, count in sorted(parts.items())
        if part.islower()
        and len(part) <= _MAX_PARTICLE_LENGTH
        and count >= max(_MIN_PARTICLE_COUNT, parts[part.capitalize()])
    ]
    return Style(
        name=get_style_name(group),
        word_count=len(words),
        frequencies={character: round(counts[character] / unit) for character in sorted(counts)},
        min_length=sorted(map(len, words))[int(_MIN_LENGTH_QUANTILE * len(words))],
        is_capitalized=is_capitalized,
        particles=particles if is_capitalized else [],
        samples=[],
    )


def write_catalogue(corpus: Groups) -> None:
    """Write both files. The samples need the pretrained model of this corpus."""
    folded_words = {fold_case(word) for words in corpus.values() for word in words}
    CORPUS_FILTER_FILE.write_bytes(build_corpus_filter(sorted(folded_words)))
    styles = [describe_style(group, words) for group, words in corpus.items()]
    _write_styles(styles)
    for seed, style in enumerate(styles):  # with one seed, all samples would look alike
        style.samples.extend(load_style(style.name).generate(_SAMPLE_COUNT, seed=seed))
    _write_styles(styles)


def _write_styles(styles: Sequence[Style]) -> None:
    rows = (
        json.dumps(each._asdict(), ensure_ascii=False, separators=(",", ":")) for each in styles
    )
    STYLES_FILE.write_bytes(("[\n" + ",\n".join(rows) + "\n]\n").encode())
    load_styles.cache_clear()
