"""The words file: its path, its permissions and its encodings."""

import shutil
from pathlib import Path

import pytest

import numbagpt
from numbagpt.data.known_words import KnownWords
from numbagpt.data.text_io import MAX_FILE_BYTES
from numbagpt.storage.saving import save_model
from support import DATA, read_directory
from systems import on_posix

VERSION_1 = DATA / "version-1.safetensors"
ORIGIN = {"list": "a digest", "validation": 0}


def load_word_lines(model_path):
    return numbagpt.load(model_path).known_words.lines


@on_posix
def test_only_owner_has_access(names_model):
    Path("model.words").touch(0o644)
    names_model.save("model", force=True)
    assert Path("model.words").stat().st_mode & 0o777 == 0o600


def test_existing_words_file_requires_force_unless_identical(names_model):
    names_model.save("model")
    Path("model").rename("first")
    original_files = read_directory()
    with pytest.raises(numbagpt.OutputError, match=r"move model\.words"):
        numbagpt.load(VERSION_1).save("model")
    assert read_directory() == original_files
    names_model.save("model")


@pytest.mark.parametrize("words_path", ["store/real.words", "link.words"])
@on_posix
def test_symlinked_model_finds_words_at_current_or_legacy_path(words_path):
    Path("store").mkdir()
    shutil.copy(VERSION_1, "store/real")
    Path("link").symlink_to("store/real")
    for stale_path in ("store/real.words", "link.words"):
        Path(stale_path).write_text("of an earlier model")
    shutil.copy(f"{VERSION_1}.words", words_path)
    assert load_word_lines("link") == load_word_lines(VERSION_1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_other_encodings_and_line_endings_load(encoding, newline):
    shutil.copy(VERSION_1, "model")
    text = Path(f"{VERSION_1}.words").read_text("utf-8")
    Path("model.words").write_text(text, encoding, newline=newline)
    assert load_word_lines("model") == load_word_lines(VERSION_1)


@pytest.mark.parametrize(
    ("line", "line_count"),
    [("a\u200e e\u0301\u2028\n", 1), ("é" * 255 + "\n", MAX_FILE_BYTES // 256)],
    ids=["unnormalized word", "largest cp1252 list"],
)
def test_round_trip_preserves_words(line, line_count):
    known_words = KnownWords((line * line_count).removesuffix("\n"), ORIGIN)
    save_model("model", VERSION_1.read_bytes(), known_words, force=False)
    is_equal = load_word_lines("model") == known_words.lines  # too long for pytest's diff
    assert is_equal
