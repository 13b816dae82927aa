"""Detection and decoding of JSON, JSON Lines, YAML, and arrays of strings in source code."""

import ast
import json
import re
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from numbagpt.data.wordlists.wordlist import NumericLiteral
from numbagpt.errors import InputError

_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`[^`\\\n]*`"""
_GAP = r"(?:[\s,;]|(?:#|//|package ).*)*+"  # between strings: separators and comments
# An optional declaration, such as `ELVES =` or `var elves = []string`, and a bracket.
ARRAY_START_PATTERN = rf"{_GAP}(?:\w[^'\"\n]{{0,200}}?[=\]][\w ]*[\[{{(]+|[\[(])(?={_GAP}['\"`])"
_ARRAY_PATTERN = rf"{ARRAY_START_PATTERN}((?:{_GAP}(?:{_STRING}))++){_GAP}[\]}})]+[\w ]*{_GAP}"
_JSON_START_PATTERN = r'\s*(?:\[\s*["\[{]|\{\s*")'
# A document marker, a lowercase key, or an item that is quoted, a row or a record.
_YAML_START_PATTERN = (
    r"""(?:\s|#.*)*+(?:---|%YAML|[a-z_][\w-]*:\s|- +(?:['"\[{]|- |\w+: .*\n  +\w+:))"""
)
_SYNTAX_BY_SUFFIX = {
    "json": "JSON",
    "jsonl": "JSON",
    "ndjson": "JSON",
    "yaml": "YAML",
    "yml": "YAML",
}
JSON_DECODER = json.JSONDecoder(
    parse_int=NumericLiteral, parse_float=NumericLiteral, parse_constant=lambda _: None
)


def detect_syntax(text: str, source_name: str) -> str | None:
    """Return "JSON" or "YAML", from the file suffix or the first characters, or else None."""
    if syntax := _SYNTAX_BY_SUFFIX.get(Path(source_name).suffix[1:].lower()):
        return syntax
    if re.match(_JSON_START_PATTERN, text):
        return "JSON"
    return "YAML" if re.match(_YAML_START_PATTERN, text) else None


def decode_document(text: str, source_name: str) -> Any:
    """Return the lists, dicts and scalars that `text` encodes, or None if it is no document."""
    syntax = detect_syntax(text, source_name)
    has_suffix = detect_syntax("", source_name)
    try:
        if syntax == "JSON":
            return _decode_json(text)
        if syntax == "YAML":
            from numbagpt.data.wordlists.yaml_loader import decode_yaml

            document = decode_yaml(text)
            return None if isinstance(document, str) else document
    except RecursionError:
        raise InputError(
            f"{source_name} is nested too deeply to be a list of words.", code="too_deep"
        ) from None
    except json.JSONDecodeError as error:  # `decode_yaml` raises it too
        if has_suffix or (syntax == "JSON" and not re.fullmatch(_ARRAY_PATTERN, text)):
            raise InputError(
                f"{source_name}, line {error.lineno}: this is not {syntax} ({error.msg}). "
                "Correct it, or pass --lines for whole lines.",
                code="syntax",
                syntax=syntax,
                line_number=error.lineno,
            ) from None
    return _decode_array(text)


def _decode_json(text: str) -> Any:
    """Return the document, or a list of documents if there are several, as in JSON Lines."""
    documents, offset, non_whitespace = [], 0, re.compile(r"\S")
    while match := non_whitespace.search(text, offset):
        document, offset = JSON_DECODER.raw_decode(text, match.start())
        documents.append(document)
    return documents[0] if len(documents) == 1 else documents


def _decode_array(text: str) -> list[str] | None:
    """Return the strings of an array literal in Python, JavaScript or Go, or else None."""
    if not (re.search(r"[\[({]", text[:4096]) and (array := re.fullmatch(_ARRAY_PATTERN, text))):
        return None
    # Each literal is evaluated alone, because Python concatenates those without a comma.
    literals = re.findall(f"{_GAP}({_STRING})", array[1])
    with warnings.catch_warnings(action="error"), suppress(SyntaxError):  # an invalid escape
        return [ast.literal_eval(item) if "\\" in item else item[1:-1] for item in literals]
    return None
