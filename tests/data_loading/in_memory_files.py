"""Helpers that parse a stream or a string as if it were a named file."""

import io

from numbagpt.data.wordlists.reader import parse_word_list
from numbagpt.data.wordlists.selection import build_selection
from numbagpt.data.wordlists.words import MAX_WORD_LENGTH


def parse_stream(stream, encoding=None, max_length=MAX_WORD_LENGTH, **options):
    return parse_word_list(stream, build_selection(**options), encoding, max_length)


def parse_words(text, file_name="table.csv", file_encoding="utf-8", **options):
    stream = io.BytesIO(text.encode(file_encoding))
    stream.name = file_name
    return parse_stream(stream, **options).words
