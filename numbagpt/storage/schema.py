"""Type-checked access to untrusted JSON.

Only `CorruptFileError` indicates an invalid file. Any other exception is a bug, and propagates.
"""

import json
from annotationlib import get_annotations
from types import NoneType
from typing import Any, Literal, Union, get_args, get_origin


class CorruptFileError(Exception):
    """The message completes the sentence "The file is corrupt: ..."."""


def parse_json(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        raise CorruptFileError("its JSON is invalid") from None


def get_typed_field(document: Any, key: str, annotation: Any) -> Any:
    """Return `document[key]` converted to the type `annotation`."""
    if not isinstance(document, dict) or key not in document:
        raise CorruptFileError(f"the key {key!r} is missing")
    return _convert_value(document[key], annotation, key)


def _convert_value(value: Any, annotation: Any, key: str) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation is Any or (origin is Literal and value in arguments):
        return value
    if origin is Union:  # always `x | None`
        return _convert_value(value, NoneType if value is None else arguments[0], key)
    if origin is list and isinstance(value, list):
        return [_convert_value(item, arguments[0], key) for item in value]
    if origin is tuple and arguments[-1] is ... and isinstance(value, list | tuple):
        return tuple(_convert_value(item, arguments[0], key) for item in value)
    if origin is tuple and isinstance(value, list) and len(value) == len(arguments):
        return tuple(_convert_value(*pair, key) for pair in zip(value, arguments, strict=True))
    if (
        hasattr(annotation, "_fields")
        and isinstance(value, dict)
        and value.keys() <= set(annotation._fields)
    ):
        fields = annotation._field_defaults | value
        return annotation(
            *(get_typed_field(fields, *field) for field in get_annotations(annotation).items())
        )
    if annotation is float and type(value) in (int, float) and abs(value) < 1e300:
        return float(value)
    if annotation is not float and type(value) is annotation:
        return value
    raise CorruptFileError(f"{key!r} has the invalid value {value!r:.40}")
