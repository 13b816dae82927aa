"""Rejection of text that is not a word list: markup or code, prose, or words on a single line."""

import re

from numbagpt.errors import InputError

_SAMPLE_LENGTH = 2**14  # of the prefix and of the suffix that are checked
_MAX_LINE_LENGTH = 1000
# Braces, tags, assignments, keys, bold or quoted text, and brackets around a line or across lines.
_SYNTAX_PATTERN = (
    r"[{}]|</?\w[^<>]*>|^<[?!]|^\w[\w .]*:?=|^[a-z_]+:( |$)|\*\*\w|\[\[|^\[.*\],?$|[\[(]$|^[\])]"
    r"|\);$|^'.+',?$"
)
_CELL_BOUNDARY_PATTERN = r'\t|\||[^\W\d][,;][\w"]'
_SENTENCE_END_PATTERN = r"(?<!\S)[^\WA-Z\d]\S*[^\W\d][.!?][\"'’”»“]?( [^\Wa-z\d]|$)|[。！？।؟]"


def sample_lines(text: str) -> list[str]:
    """Return the first and last lines without comments, or none if they have only letters."""
    excerpt = text[:_SAMPLE_LENGTH] + text[max(_SAMPLE_LENGTH, len(text) - _SAMPLE_LENGTH) :]
    lines = map(str.strip, excerpt.split("\n")) if re.search(r"[^\w\n]", excerpt) else ()
    return [line[:_MAX_LINE_LENGTH] for line in lines if line and not line.startswith("#")]


def reject_code(sample: list[str], source_name: str) -> None:
    """Raise `InputError` if most lines, or the first and the last, have markup or code."""
    code_lines = list(filter(re.compile(_SYNTAX_PATTERN).search, sample)) if sample else []
    is_enclosed = code_lines and (code_lines[0], code_lines[-1]) == (sample[0], sample[-1])
    if is_enclosed or 2 * len(code_lines) > len(sample):
        raise InputError(
            f"{source_name} looks like markup or code: {code_lines[0][:40]!r}. Save only the "
            "words, one per line, or pass --lines to read whole lines.",
            code="markup",
            value=code_lines[0][:40],
        )


def reject_running_text(sample: list[str], source_name: str) -> None:
    """Raise `InputError` for prose, and for a single line of space-separated words."""
    if is_prose(sample):
        raise InputError(
            f"{source_name} looks like prose, not a word list. For running text, use "
            "`numbagpt train --text`. To read each line as one word, pass --lines.",
            code="prose",
        )
    if len(sample) == 1 and len(sample[0].split()) > 2 and not re.search("[,;|\t、，]", sample[0]):
        raise InputError(
            f"{source_name} has only one line. Pass --cells to split it at spaces, or --lines to "
            "read it as one word.",
            code="single_line",
        )


def is_prose(sample: list[str]) -> bool:
    """Return whether many lines are clauses, and some end a sentence, unlike lists of titles."""
    clauses = list(filter(_is_clause, sample))
    sentence_count = sum(bool(re.search(_SENTENCE_END_PATTERN, line)) for line in clauses)
    return len(clauses) > 0.4 * len(sample) and sentence_count > 0.1 * len(clauses)


def _is_clause(line: str) -> bool:
    """Return whether `line` has four words, two of them uncapitalized, and is no row or address."""
    words = line.split()
    if re.search("[。！？]", line):  # Chinese and Japanese have no spaces between words
        return len(line) >= 8
    if len(words) < 4 or (len(words) < 8 and re.search(r"\d", line)):
        return False
    lowercase_count = sum(w[0].isalpha() and not w[0].isupper() and w[-1] != "," for w in words)
    is_row = len(re.findall(_CELL_BOUNDARY_PATTERN, line)) > len(words) // 50
    return lowercase_count >= max(2, len(words) / 4) and not is_row
