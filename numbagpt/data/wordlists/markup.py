"""Removal of markup from a word list: code fences, comments, list markers and Hunspell flags.

A removed line becomes an empty line, which preserves the line numbers.
"""

import logging
import re

from numbagpt.data.wordlists.selection import Selection
from numbagpt.errors import format_count

_logger = logging.getLogger("numbagpt")

COMMENT_PATTERN = r"#+(?:\s|$)"
LIST_MARKER_PATTERN = (
    r"(?m)^[ \t]*(?:\(?\d+[.)](?=[^\S\n]|[^\W\d]{2})|[-*+–—](?=[^\S\n])|[•◦▪‣·・])"
    r"[^\S\n]*(?:\[[ xX]\] )?"
)
# Markdown's emphasis, code or link at the start of an item, and a description after it.
_EMPHASIS_PATTERN = r"(?:(\*{1,3}|__?|`)(.+?):?\1(?:[\s:,].*)?|\[(.+?)\]\(.*)$"
_SAMPLE_LENGTH = 2**14
_HUNSPELL_SUFFIX_PATTERN = r"(?<!\\)/.*|\t.*| \w\w:.*"  # flags, and fields such as po:noun


def extract_code_blocks(text: str, source_name: str) -> str:
    """Return the content of Markdown's fenced code blocks, or all text if there is none."""
    if "`" not in text and "~" not in text:
        return text
    segments = re.split(r"(?m)^ *(?:```+|~~~+)[\w ]*$", text)  # odd indices are code blocks
    if len(segments) < 3 or len(segments) % 2 == 0 or not any(map(str.strip, segments[1::2])):
        return "".join(segments)
    if any(map(str.strip, segments[::2])):
        _logger.info(f"{source_name}: reading only the lines between the code fences.")
    segments[::2] = ["\n" * segment.count("\n") for segment in segments[::2]]
    return "".join(segments)


def remove_list_markers(text: str, source_name: str, selection: Selection) -> str:
    """Return the items of a numbered or bulleted list, or `text` if too few lines have a marker.

    A line without a marker is an item only directly below another one, and if it is no sentence.
    """
    if not re.search(LIST_MARKER_PATTERN, text[:_SAMPLE_LENGTH]):
        return text
    has_header = selection.header
    items, skipped_lines, unmarked_count, marked_count = [""], [], 0, 0
    for line in map(str.strip, text.split("\n")):
        if marker := re.match(LIST_MARKER_PATTERN, line):
            marked_count, line = marked_count + 1, line[marker.end() :]
            if emphasis := re.match(_EMPHASIS_PATTERN, line):
                line = emphasis[2] or emphasis[3]
        elif line and not line.startswith("#"):
            unmarked_count += not line.endswith((":", "**"))
            if has_header and not marked_count:
                has_header = False  # the caller removes this line
            elif not (marked_count and items[-1]) or line.endswith(tuple(":*.!?")):
                skipped_lines.append(line)
                line = ""
        items.append(line)
    # With a column option, an unmarked line is a table's header, and `1.` is a rank.
    if unmarked_count and (
        selection.referenced_columns or marked_count < max(2, 2 * unmarked_count - 3)
    ):
        return text
    if skipped_lines:
        _logger.info(
            f"{source_name}: skipping {format_count(len(skipped_lines), 'line')} without a list "
            f"marker, starting with {skipped_lines[0][:40]!r}."
        )
    return "\n".join(items[1:])


def clear_comments(lines: list[str], source_name: str) -> None:
    """Clear comments in place. Among hashtags or hex colors, a comment needs a space after #."""
    hash_indices = [index for index, line in enumerate(lines) if line.startswith("#")]
    comment_indices = [index for index in hash_indices if re.match(COMMENT_PATTERN, lines[index])]
    other_line_count = len(lines) - lines.count("") - len(hash_indices)
    if len(hash_indices) - len(comment_indices) < other_line_count:
        comment_indices = hash_indices
    if comment_indices and len(comment_indices) < len(hash_indices) + other_line_count:
        suffix = f" and {len(comment_indices) - 1:,} more" if len(comment_indices) > 1 else ""
        _logger.info(
            f"{source_name}: skipping the comment in line {comment_indices[0] + 1}{suffix}."
        )
        for index in comment_indices:
            lines[index] = ""


def is_hunspell_dictionary(text: str, source_name: str) -> bool:
    """Return whether this is a `.dic` file that starts with its word count."""
    return source_name.lower().endswith(".dic") and bool(re.match(r"\s*\d+(?:\s|$)", text))


def remove_hunspell_markup(text: str) -> str:
    """Return the dictionary without its word count, affix flags and morphological fields."""
    entries = re.sub(r"\d.*", "", text, count=1)
    return re.sub(_HUNSPELL_SUFFIX_PATTERN, "", entries).replace("\\/", "/")
