"""Reading and splitting running text."""

import hashlib
import logging
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import numbagpt
from numbagpt.baselines.text import compute_copied_fraction, compute_fourgram_loss
from numbagpt.data.text_dataset import TextDataset
from numbagpt.data.texts import default_text, reader
from numbagpt.data.texts.splits import split_texts
from numbagpt.engine.spans import TokenSpans
from numbagpt.system.cache import CACHE_VARIABLE
from support import TEXT, make_text

VARIANTS = {
    "byte-order mark": "\ufeff" + TEXT,
    "CRLF": TEXT.replace("\n", "\r\n"),
    "decomposed": unicodedata.normalize("NFD", TEXT),
    "no final newline": TEXT.rstrip(),
    "trailing empty lines": TEXT + "\n\n",
}
GUTENBERG = (
    "A title\nTerms\n*** START OF THE PROJECT GUTENBERG EBOOK X ***\n\n{}"
    "\n*** END OF THE PROJECT GUTENBERG EBOOK X ***\nLicence\n"
)


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_are_read_as_the_clean_text(variant):
    Path("book.txt").write_bytes(VARIANTS[variant].encode())
    assert numbagpt.read_text("book.txt") == TEXT


def test_latin_1_needs_its_encoding():
    Path("book.txt").write_bytes("Erste Zeile\nGrüße\n".encode("latin-1"))
    with pytest.raises(numbagpt.InputError, match="line 2") as error:
        numbagpt.read_text("book.txt")
    assert "--encoding" in error.value.for_command
    assert numbagpt.read_text("book.txt", encoding="latin-1") == "Erste Zeile\nGrüße\n"


@pytest.mark.parametrize("book_count", [1, 2])
def test_gutenberg_boilerplate_is_removed_with_a_note(caplog, book_count):
    Path("book.txt").write_text(GUTENBERG.format("One.\nTwo.\n") * book_count)
    with caplog.at_level(logging.INFO):
        assert numbagpt.read_text("book.txt") == "\n".join(["One.\nTwo.\n"] * book_count)
    assert f"removed {5 * book_count} lines" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [(" \n", "is empty"), ("x" * 2**21, "larger than 1 MiB")],
    ids=["empty", "large"],
)
def test_unusable_file_is_rejected(monkeypatch, content, message):
    monkeypatch.setattr(reader, "MAX_TEXT_BYTES", 2**20)
    Path("book.txt").write_text(content)
    with pytest.raises(numbagpt.InputError, match=message):
        numbagpt.read_text("book.txt")


def test_default_text_is_downloaded_once_and_checked(monkeypatch, tmp_path, text_file):
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path / "cache"))
    monkeypatch.setenv(default_text.TEXT_MIRROR_VARIABLE, text_file.resolve().as_uri())
    with pytest.raises(numbagpt.InputError, match=r"wrong checksum.*NUMBAGPT_TEXT_URL"):
        numbagpt.default_text()
    monkeypatch.setattr(default_text, "TEXT_SHA256", hashlib.sha256(TEXT.encode()).hexdigest())
    assert numbagpt.default_text() == TEXT
    text_file.unlink()
    assert numbagpt.default_text() == TEXT


@given(st.lists(st.integers(1, 9000), min_size=1, max_size=3), st.none() | st.floats(0, 0.95))
def test_split_partitions_each_text(lengths, fraction):
    texts = [f"{index}{TEXT[:length]}" for index, length in enumerate(lengths)]
    training, validation = split_texts(texts, fraction)
    for text in texts:
        segments = sorted(each for each in training + validation if each.text is text)
        assert "".join(segment.read() for segment in segments) == text


def test_validation_is_taken_from_every_text():
    texts = [make_text(300, seed) for seed in range(3)]
    _, validation = split_texts(texts, None)
    for text in texts:
        length = sum(block.length for block in validation if block.text is text)
        assert length == pytest.approx(len(text) / 10, rel=0.1)


@given(st.lists(st.integers(1, 90), min_size=1, max_size=5), st.integers(2, 20))
def test_windows_stay_inside_a_segment_and_cover_it(lengths, context_length):
    lengths = np.array(lengths)
    segment_ids = np.repeat(range(len(lengths)), lengths).astype(np.int32)
    dataset = TextDataset(
        TokenSpans(segment_ids, lengths.cumsum() - lengths, lengths), context_length, 1
    )
    spans, is_covered = dataset.get_spans(0, 6000), np.zeros(len(segment_ids), bool)
    assert (segment_ids[spans.starts] == segment_ids[spans.starts + spans.lengths - 1]).all()
    for start, length in set(zip(spans.starts, spans.lengths, strict=True)):
        is_covered[start : start + length] = True
    assert is_covered.all()
    assert (dataset.get_spans(5000, 1000).starts == spans.starts[5000:]).all()


@given(st.integers(0, 60), st.integers(1, 120))
def test_copied_fraction_counts_passages_of_40_characters(offset, length):
    sample = "#" * offset + TEXT[100 : 100 + length] + "#" * 9
    expected = length / len(sample) if length >= 40 else 0
    assert compute_copied_fraction(sample, ["other", TEXT]) == pytest.approx(expected)


def test_fourgram_loss_is_near_the_entropy_of_random_letters():
    letters = "".join(np.random.default_rng(0).choice(list("abcd"), 60_000))
    loss = compute_fourgram_loss([letters[:50_000]], [letters[50_000:55_000], letters[55_000:]])
    assert loss == pytest.approx(np.log(4), abs=0.02)
