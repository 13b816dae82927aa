"""Plain lists and words from Python: decoding, normalization, validation and size limits."""

import codecs
import io
import random
import subprocess
import sys
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from in_memory_files import parse_stream

from numbagpt.data.text_io import MAX_FILE_BYTES
from numbagpt.data.wordlists.reader import read_lines, read_words
from numbagpt.data.wordlists.wordlist import WordList
from numbagpt.data.wordlists.words import (
    MAX_WORD_LENGTH,
    normalize_word,
    normalize_words,
    validate_words,
)
from numbagpt.errors import InputError, NumbaGPTError, SettingsError

WORDS = ["Zoé", "Mary Ann", "O'Neil", "Анна", "สมชาย", "花子", "👩\u200d🚀", "=1+1", "zoé", "Zoé"]
TEXT = "\n".join(WORDS)


@pytest.fixture
def write_file(tmp_path):
    def write_content(content):
        path = tmp_path / "list.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content


def parse_text(text, **options):
    return parse_stream(io.BytesIO(text.encode()), **options)


FILE_VARIANTS = {
    "no final newline": TEXT,
    "LF": TEXT + "\n",
    "CRLF": "\r\n".join(WORDS) + "\r\n",
    "CR": "\r".join(WORDS),
    "mixed": TEXT.replace("\n", "\r\n", 2).replace("l\n", "l\r"),
    "empty lines": "\n\n" + "\n \n".join(WORDS) + "\n\n",
    "spaces": "\n".join(f" \xa0{word}\u3000 " for word in WORDS),
    "tabs": "".join(f"\t{word}\t\n" for word in WORDS),
    "combining accents": unicodedata.normalize("NFD", TEXT),
    "UTF-8 with a BOM": TEXT.encode("utf-8-sig"),
    "concatenated files with BOMs": "".join(f"\ufeff{word}\n" for word in WORDS),
    "UTF-16 LE": codecs.BOM_UTF16_LE + TEXT.encode("utf-16-le"),
    "UTF-16 BE": codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
    "UTF-32": TEXT.encode("utf-32"),
}


@pytest.mark.parametrize("read_file", [read_lines, read_words])
@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_file_variants_yield_the_same_words(write_file, read_file, variant):
    assert read_file(write_file(FILE_VARIANTS[variant])) == WORDS


def test_read_lines_splits_and_trims_like_go(write_file):
    text = "a\u2028b\n\x85c\x0cd\x0b\n\x1ce\x1f\n\u200bf\nEmma,F,1\n" + "g" * 300
    lines = ["a\u2028b", "c\x0cd", "\x1ce\x1f", "\u200bf", "Emma,F,1", "g" * 300]
    assert read_lines(write_file(text)) == lines


def test_non_utf8_file_requires_an_encoding(write_file):
    path = write_file("Anna\r\n\rZoé\n".encode("cp1252"))
    with pytest.raises(InputError, match=r"list\.txt, line 3: .*encoding cp1252"):
        read_words(path)
    with pytest.raises(
        InputError, match=r"line 3: this is not UTF-8 text\. Save the file as UTF-8"
    ):
        read_lines(path)
    assert read_words(path, encoding="cp1252") == ["Anna", "Zoé"]


def test_byte_order_mark_overrides_the_encoding(write_file):
    assert read_words(write_file(TEXT.encode("utf-8-sig")), encoding="cp1252") == WORDS


@pytest.mark.parametrize("encoding", ["klingon", "hex", ""])
def test_unknown_encoding_raises(write_file, encoding):
    with pytest.raises(SettingsError, match=r"encoding .* is unknown"):
        read_words(write_file(TEXT), encoding=encoding)


@pytest.mark.parametrize("read_file", [read_lines, read_words])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \t\r\n\n", "empty"),
        (b"%PDF-1.7\n", "PDF"),
        (b"PK\x03\x04\x14\x00", "xlsx.*as CSV UTF-8"),
        (b"\xd0\xcf\x11\xe0\xa1", "xls.*as CSV UTF-8"),
        (b"{\\rtf1 Anna}", "plain text"),
        ("Anna\nBen".encode("utf-16-le"), "UTF-16 without a byte-order mark"),
        ("Anna\nBen".encode("utf-16")[:-1], "line 2: this is not UTF-16"),
    ],
)
def test_empty_or_non_text_file_raises(write_file, read_file, content, cause):
    with pytest.raises(InputError, match=rf"list\.txt.*{cause}"):
        read_file(write_file(content))


def test_unreadable_path_raises(tmp_path):
    with pytest.raises(InputError, match=r"absent\.txt does not exist"):
        read_words(tmp_path / "absent.txt")
    with pytest.raises(InputError, match="is a directory"):
        read_words(tmp_path)


def test_stream_read_error_raises_input_error():
    class FailingStream(io.RawIOBase):
        def readinto(self, buffer):
            raise PermissionError(13, "Permission denied")

    with pytest.raises(InputError, match="cannot be read: Permission denied"):
        parse_stream(FailingStream())


def test_infinite_stream_is_rejected_at_the_size_limit():
    class InfiniteStream(io.RawIOBase):
        byte_count = 0

        def readinto(self, buffer):
            self.byte_count += len(buffer)
            return len(buffer)

    stream = InfiniteStream()
    with pytest.raises(InputError, match="larger than 64 MiB"):
        parse_stream(stream)
    assert stream.byte_count <= MAX_FILE_BYTES + 2**20


def test_length_limit_counts_nfc_characters():
    assert parse_text("e\u0301" * MAX_WORD_LENGTH).words == ["é" * MAX_WORD_LENGTH]
    text = "a\n\n" + "b" * (MAX_WORD_LENGTH + 1)
    with pytest.raises(InputError, match=r"line 3: .* 256 characters, .* 255"):
        parse_text(text)
    assert len(parse_text(text, max_length=None).words) == 2


def test_control_character_error_has_the_line_number():
    with pytest.raises(InputError, match=r"line 3: .*U\+001B"):
        parse_text("Anna\n\n\x1b[32mBen\n")


def test_header_option_drops_the_first_word():
    parsed = parse_text("\nName\nAnna\n\nBen", header=True)
    assert (parsed.words, list(parsed.line_numbers)) == (["Anna", "Ben"], [3, 5])


def test_plain_list_does_not_import_the_table_parsers(write_file):
    code = (
        "import sys; from numbagpt.data.wordlists.reader import read_words;"
        "read_words(sys.argv[1]);"
        "assert 'numbagpt.data.wordlists.tables' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, write_file(TEXT)], check=True)


def test_rare_categories_are_reported_among_rare_kanji():
    names = [f"山{chr(0x4E00 + index)}" for index in range(2000)]
    message = parse_text("\n".join(["By@me", "", "2.0", *names])).describe_rare_characters()
    assert message == "Rare characters: line 1 has 'B' 'y' '@' 'm' 'e'; line 3 has '2' '.' '0'."


def test_rare_letters_are_reported_only_in_a_long_list():
    assert parse_text("anna\n" * 30 + "zoë").describe_rare_characters() is None
    assert (
        "line 1 has '%' ' '." in parse_text("% names\n" + "anna\n" * 30).describe_rare_characters()
    )
    assert "line 1001 has 'ä'." in parse_text("anna\n" * 1000 + "änna").describe_rare_characters()


def test_rare_character_message_is_truncated():
    arrows = "".join(map(chr, range(0x2190, 0x21F0)))
    text = "\n".join([arrows, *"!$%(-_", *["anna"] * 50, "1", "Z"])
    message = parse_text(text).describe_rare_characters()
    assert "..." in message and message.endswith("more.") and len(message) < 300


def test_python_words_are_normalized():
    assert normalize_word(" Zoe\u0301\xa0") == "Zoé"
    assert validate_words(iter(["\ufeffAnna\n", "", " ", "Zoe\u0301"])) == ["Anna", "Zoé"]
    assert validate_words(["a", "", "b"]) == ["a", "b"]
    assert validate_words(WORDS) == WORDS


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.text("ae \xa0\xad\u0301", max_size=3), max_size=3))
def test_list_normalization_equals_per_word_normalization(words):
    words = ["first", *words]
    assert validate_words(words) == [word for word in map(normalize_word, words) if word]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("names.txt", "not one str.*read_words"),
        (None, "Expected a list"),
        (["a", float("nan")], r"words\[1\] is nan \(float\)"),
        ([b"a"], r"words\[0\] .*bytes"),
        (["", "a\nb"], r"words\[1\].*U\+000A"),
        (["a\nb", "c"], r"words\[0\].*U\+000A"),
        (["a\0"], r"U\+0000"),
        (["a\udc80"], r"U\+DC80"),
        (["a", "b" * 256], r"words\[1\].*limit for a word is 255"),
        ([], "no words"),
        (["", " "], "no words"),
    ],
)
def test_invalid_python_words_raise(words, message):
    with pytest.raises(InputError, match=message):
        validate_words(words)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(st.text(st.characters(categories=["L", "M", "N", "S", "Zs"]), max_size=8)),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_file_and_python_words_normalize_equally(words, newline, encoding):
    words = ["first", *words]
    stream = io.BytesIO(newline.join(words).encode(encoding))
    validated = validate_words(words)
    assert parse_stream(stream, lines=True).words == validated == validate_words(validated)


def test_corrupt_file_yields_valid_words_or_numbagpt_error():
    generator = random.Random(1)
    table = 'Title;;\n\nname;sex;count\n"Zoé; Jo";f;1,5\nBen;m;2\nEve;f;3\nAl;m;4\nTotal;;9\n'
    samples = [TEXT.encode(), table.encode(), table.encode("utf-16"), b"sep=,\na,1\nb,2\n", b"a\t1"]
    for _ in range(3000):
        content = bytearray(generator.choice(samples))
        for _ in range(generator.randint(1, 4)):
            start = generator.randrange(len(content) + 1)
            byte_values = generator.choice([b'\n\r\t,;|" 1#', range(256)])
            patch = generator.choices(byte_values, k=generator.randint(0, 2))
            content[start : start + generator.choice([0, 1, 5, 40])] = patch
        try:
            parsed = parse_stream(
                io.BytesIO(content),
                column=generator.choice([None, None, 1, 3, "name"]),
                header=generator.choice([None, None, True, False]),
                encoding=generator.choice([None, "cp1252"]),
            )
        except NumbaGPTError:
            continue
        assert validate_words(parsed.words) == parsed.words
        assert len(parsed.line_numbers) == len(parsed.words)
        parsed.describe_rare_characters()


@pytest.mark.parametrize(
    ("raw_word", "expected"),
    [
        ("\u200eAl\xadva\u200bra \u202c", "Alvara"),
        ("Zoe\u200e\u0301", "Zoé"),
        ("\u200dAl\u200cvara\u200d", "Alvara"),
        ("க\u0bc6\u200b\u0bbe", "க\u0bca"),
        ("q\u0307\u0323", "q\u0323\u0307"),
        ("علی\u200cرضا\u200f", "علی\u200cرضا"),
        ("ශ්\u200dරී", "ශ්\u200dරී"),
        ("❤\ufe0f\u200d🔥", "❤\ufe0f\u200d🔥"),
    ],
)
def test_invisible_characters_are_removed_and_required_joiners_kept(raw_word, expected):
    assert parse_text(raw_word).words == validate_words([raw_word]) == [expected]
    assert normalize_word(expected) == expected
    assert parse_text(f"n,\u200ename\n1,{raw_word}", column="name").words == [expected]


@pytest.mark.parametrize("convert_words", [validate_words, normalize_words])
def test_data_frames_series_and_arrays_are_accepted(convert_words):
    frame = pd.DataFrame({"name": ["Zoe\u0301", "Ben"], "n": [1, 2]}, index=[7, 3])
    array = np.array(["Zoe\u0301", "Ben"])
    for words in frame[["name"]], frame["name"], frame["name"].astype("category"), array[:, None]:
        assert convert_words(words) == ["Zoé", "Ben"]
    assert type(convert_words(array[1:])[0]) is str
    with pytest.raises(InputError, match=r"one column of words, not a DataFrame of shape \(2, 2\)"):
        convert_words(frame)
    with pytest.raises(InputError, match="not one ndarray"):
        convert_words(np.array("Ben"))


def test_normalization_averages_the_weights_of_merged_words():
    words = validate_words(WordList([" Zoé", "Zoe\u0301", "Ben", ""], {" Zoé": 5, "Ben": 0.5}))
    assert (words, words.get_weights()) == (["Zoé", "Zoé", "Ben"], [3, 3, 0.5])


@pytest.mark.parametrize("weight", [0, -1, float("nan"), float("inf"), "2", None])
def test_invalid_weight_raises(weight):
    with pytest.raises(InputError, match="The weight of 'Ben'"):
        validate_words(WordList(["Ben"], {"Ben": weight}))


def test_line_numbers_are_preserved_across_chunks():
    parsed = parse_text("".join(f" a{index}\n\n" for index in range(30_000)), lines=True)
    assert parsed.words == [f"a{index}" for index in range(30_000)]
    assert list(parsed.line_numbers) == list(range(1, 60_000, 2))
