"""The word list reader of all commands: it detects a file's format and dispatches to a parser."""

import logging
import re
from array import array
from collections.abc import Iterable
from itertools import compress, count, repeat
from typing import BinaryIO, Literal

from numbagpt.data.text_io import (
    WORKBOOK_SIGNATURES,
    FilePath,
    decode_text,
    get_source_name,
    read_bytes,
    read_text,
)
from numbagpt.data.wordlists import content_checks, markup
from numbagpt.data.wordlists.documents import ARRAY_START_PATTERN, decode_document, detect_syntax
from numbagpt.data.wordlists.selection import Column, Selection, Where, build_selection
from numbagpt.data.wordlists.wordlist import ParsedWordList, WordList
from numbagpt.data.wordlists.words import (
    MAX_WORD_LENGTH,
    WHITESPACE,
    remove_invisible_characters,
    validate_characters,
    validate_lengths,
)
from numbagpt.errors import InputError, format_count

_logger = logging.getLogger("numbagpt")

UTF8_REMEDY = "Save the file as UTF-8."
_ENCODING_REMEDY = "Specify its encoding, such as --encoding cp1252, or save the file as UTF-8."
_TABLE_SUFFIXES = ".csv", ".tsv"
_TABLE_CHARACTERS = '\t;|,、，"'
_CHUNK_LENGTH = 2**16
SAMPLE_LENGTH = 4096  # of the file prefix that format detection inspects


def read_words(
    path: FilePath,
    *,
    column: Column | Iterable[Column] | None = None,
    where: Where | None = None,
    weight: Column | None = None,
    sheet: str | int | None = None,
    cells: bool = False,
    lines: bool = False,
    header: bool | None = None,
    encoding: str | None = None,
) -> WordList:
    """Return the words of a file: one per line, or a table column. Keep duplicates and case.

    Args:
        path: A text, CSV, JSON or YAML file, or a workbook.
        column: The table column, as a case-insensitive name or a 1-based number. Several columns
            are joined with a space.
        where: A row filter, such as `{"sex": "f"}`. A list of values matches any of them.
            A string such as `"name!=_RARE_NAMES"` excludes rows.
        weight: A column of counts. Each word is then returned once, with a sampling weight.
        sheet: The workbook's sheet, as a name or a 1-based number.
        cells: Read every cell as a word.
        lines: Read whole lines verbatim, even if the file is detected as a table.
        header: Whether there is a header row. By default this is inferred from the table.
        encoding: The encoding of a file that has no byte-order mark and is not UTF-8.

    Raises:
        InputError: The file is unreadable, ambiguous, too large, empty, or prose or code.
        SettingsError: The options contradict each other, or the encoding is unknown.
    """
    selection = build_selection(column, where, weight, sheet, header, cells, lines)
    return parse_word_list(path, selection, encoding).words


def parse_word_list(
    source: FilePath | BinaryIO,
    selection: Selection,
    encoding: str | None = None,
    max_length: int | None = MAX_WORD_LENGTH,
    encoding_remedy: str = _ENCODING_REMEDY,
) -> ParsedWordList:
    """Return the validated words with line numbers.

    `max_length=None` is for a list that is not trained on. It allows any length, and sentences.
    """
    source_name, content = get_source_name(source), read_bytes(source)
    if content.startswith(WORKBOOK_SIGNATURES):
        from numbagpt.data.wordlists.tables.workbook_parser import parse_workbook

        parsed = parse_workbook(content, source_name, selection)
    elif selection.sheet is not None:
        raise InputError(
            f"{source_name} is not a workbook, so it has no sheets. Omit --sheet.",
            code="not_workbook",
        )
    else:
        text = remove_invisible_characters(
            decode_text(content, source_name, encoding, encoding_remedy)
        )
        del content  # otherwise a large list is in memory as bytes, as text and as words
        parsed = _parse_text(text, source_name, selection, is_training_list=max_length is not None)
        del text

    def format_location(index: int) -> str:
        return f"{source_name}, {parsed.unit} {parsed.line_numbers[index]}"

    validate_characters(parsed.words, format_location)
    if max_length is not None:
        validate_lengths(parsed.words, max_length, format_location)
    return parsed


def read_lines(path: FilePath) -> list[str]:
    """Return the trimmed, non-empty lines of a file, as the Go reference reads them."""
    text, source_name = read_text(path, None, UTF8_REMEDY), get_source_name(path)
    words = _collect_lines(_split_trimmed_lines(text), source_name).words
    log_word_preview(source_name, words)
    return words


def log_word_preview(source_name: str, words: list[str]) -> None:
    """Log the word count and the first three words, so that the user notices a parsing error."""
    preview = [repr(word[:40]) for word in words[:3]] + ["..."] * (len(words) > 3)
    _logger.info(f"{source_name}: {format_count(len(words), 'word')}: {', '.join(preview)}")


def detect_format(sample: bytes, source_name: str) -> Literal["workbook", "table", "list"]:
    """Return the likely format, from the file name and the first `SAMPLE_LENGTH` bytes."""
    from numbagpt.data.wordlists.tables.space_separated import has_space_separated_columns

    if sample.startswith(WORKBOOK_SIGNATURES):
        return "workbook"
    # This preserves the ASCII delimiters in any encoding, UTF-16 included.
    text = sample.replace(b"\0", b"").decode(errors="ignore").lstrip("\ufeff")
    if re.match(ARRAY_START_PATTERN, text) or markup.is_hunspell_dictionary(text, source_name):
        return "list"
    lines = [
        re.sub(markup.LIST_MARKER_PATTERN, "", line)
        for line in text.splitlines()
        if line.strip() and not re.match(markup.COMMENT_PATTERN, line)
    ]
    is_table = (
        source_name.lower().endswith(_TABLE_SUFFIXES)
        or detect_syntax(text, source_name)
        or 2 * sum(not set(line).isdisjoint(_TABLE_CHARACTERS) for line in lines) > len(lines) > 1
        or has_space_separated_columns(lines)
    )
    return "table" if is_table else "list"


def _parse_text(
    text: str, source_name: str, selection: Selection, is_training_list: bool
) -> ParsedWordList:
    is_table = source_name.lower().endswith(_TABLE_SUFFIXES)
    is_plain = selection.lines or markup.is_hunspell_dictionary(text, source_name)
    if is_plain:
        text = text if selection.lines else markup.remove_hunspell_markup(text)
    else:
        if not is_table or text.startswith("```"):  # a later code fence may be inside a cell
            text = markup.extract_code_blocks(text, source_name)
        if (document := decode_document(text, source_name)) is not None:
            from numbagpt.data.wordlists.tables.records import parse_document

            return parse_document(document, source_name, selection)
        if not is_table:
            text = markup.remove_list_markers(text, source_name, selection)
        is_requested = is_table or selection.referenced_columns or selection.cells
        sample = [] if is_requested else content_checks.sample_lines(text)
        content_checks.reject_code(sample, source_name)
        if is_training_list:
            content_checks.reject_running_text(sample, source_name)
        # A sentence that is only scored must not be split at its commas.
        if is_requested or (_may_have_columns(text) and not content_checks.is_prose(sample)):
            from numbagpt.data.wordlists.tables.text_parser import parse_text_table

            if parsed := parse_text_table(text.split("\n"), source_name, selection, is_table):
                return parsed

    lines = _split_trimmed_lines(text)
    if "#" in text and not selection.lines:
        markup.clear_comments(lines, source_name)
    if selection.header and any(lines):
        lines[next(compress(count(), lines))] = ""
    return _collect_lines(lines, source_name)


def _may_have_columns(text: str) -> bool:
    """Return False for most plain lists, which then need not import the table parsers."""
    has_delimiter = any(character in text for character in _TABLE_CHARACTERS)
    return has_delimiter or bool(re.search(r"\S  |\d | \W?\d", text[:SAMPLE_LENGTH]))


def _split_trimmed_lines(text: str) -> WordList:
    has_whitespace = any(character in text for character in WHITESPACE if character != "\n")
    lines, start = WordList(), 0
    while start < len(text):  # in chunks, to avoid an untrimmed copy of every line
        end = text.find("\n", start + _CHUNK_LENGTH) + 1 or len(text)
        chunk = text[start:end].removesuffix("\n").split("\n")
        lines += map(str.strip, chunk, repeat(WHITESPACE)) if has_whitespace else chunk
        start = end
    return lines


def _collect_lines(lines: WordList, source_name: str) -> ParsedWordList:
    """Return the non-empty lines with their line numbers. `lines` is modified and may be reused."""
    while lines and not lines[-1]:
        lines.pop()
    if not lines:
        raise InputError(
            f"{source_name} is empty: it has no words. Write one word per line.", code="empty"
        )
    if all(lines):
        return ParsedWordList(lines, range(1, len(lines) + 1))
    return ParsedWordList(WordList(filter(None, lines)), array("I", compress(count(1), lines)))
