"""The container of models and checkpoints: safetensors, with one JSON document as metadata."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from numbagpt.arrays import Matrix
from numbagpt.errors import ModelFileError
from numbagpt.settings import MAX_PARAMETER_COUNT
from numbagpt.storage.migrations import add_format_version, validate_format_version
from numbagpt.storage.schema import CorruptFileError, get_typed_field, parse_json

_METADATA_KEY = "numbagpt"
_LENGTH_PREFIX_BYTES = 8
_MAX_HEADER_BYTES = 2**21
# A checkpoint has five float64 copies of each parameter.
_MAX_FILE_BYTES = _MAX_HEADER_BYTES + 5 * 8 * MAX_PARAMETER_COUNT


def serialize_tensors(
    kind: str, tensors: Mapping[str, Matrix], metadata: Mapping[str, Any]
) -> bytes:
    # safetensors writes deterministic bytes only with one metadata key and contiguous arrays.
    document = json.dumps({"kind": kind, **add_format_version(metadata)}, allow_nan=False)
    contiguous = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    return safetensors.numpy.save(contiguous, {_METADATA_KEY: document})


def read_tensor_file(kind: str, path: Path) -> bytes:
    """Return the file's bytes, if its size and first bytes are those of a safetensors file."""
    try:
        with path.open("rb") as file:
            start, size = file.read(_LENGTH_PREFIX_BYTES + 1), path.stat().st_size
            is_too_large = _get_header_end(start) > _MAX_HEADER_BYTES or size > _MAX_FILE_BYTES
            if start.endswith(b"{") and not is_too_large:
                return start + file.read(size)
    except OSError as error:
        raise ModelFileError(f"Cannot read the {kind} {path}: {error.strerror}.") from None
    raise ModelFileError(f"{path} is not a numbagpt {kind}, as `numbagpt train` writes it.")


@contextmanager
def deserialize_tensors(
    kind: str, name: object, content: bytes
) -> Iterator[tuple[dict[str, Matrix], Any]]:
    """Yield the tensors and metadata. `CorruptFileError` in the block becomes `ModelFileError`."""
    try:
        metadata = _parse_metadata(kind, name, content)
        try:
            tensors = safetensors.numpy.load(content)
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            # The built-in exceptions come from unsupported dtypes.
            raise ModelFileError(f"The {kind} {name} is truncated or corrupt: {error}.") from None
        yield tensors, metadata
    except CorruptFileError as error:
        reason = str(error)[:300].rstrip(".")
        raise ModelFileError(f"The {kind} {name} is corrupt: {reason}.") from None


def _get_header_end(content: bytes) -> int:
    return _LENGTH_PREFIX_BYTES + int.from_bytes(content[:_LENGTH_PREFIX_BYTES], "little")


def _parse_metadata(kind: str, name: object, content: bytes) -> Any:
    if len(content) < _get_header_end(content):
        raise ModelFileError(f"The {kind} {name} is truncated.")
    header = parse_json(content[_LENGTH_PREFIX_BYTES : _get_header_end(content)])
    try:
        header_metadata = get_typed_field(header, "__metadata__", dict)
        document = get_typed_field(header_metadata, _METADATA_KEY, str)
    except CorruptFileError:
        message = f"{name} is a safetensors file of another program, not of numbagpt."
        raise ModelFileError(message) from None
    metadata = parse_json(document)
    if (actual_kind := get_typed_field(metadata, "kind", str)) != kind:
        raise ModelFileError(f"{name} is a numbagpt {actual_kind:.20}, not a {kind}.")
    validate_format_version(name, metadata)
    return metadata


def load_state_dict(
    matrices: Mapping[str, Matrix], tensors: Mapping[str, Matrix], limit: float
) -> None:
    """Copy `tensors` into `matrices`, after checking names, shapes, dtypes and `limit`."""
    if unexpected_names := tensors.keys() - matrices.keys():
        raise CorruptFileError(f"it has the unexpected tensor {min(unexpected_names)!r}")
    for name, matrix in matrices.items():
        tensor = get_typed_field(tensors, name, np.ndarray)
        if (tensor.shape, tensor.dtype) != (matrix.shape, matrix.dtype):
            raise CorruptFileError(
                f"tensor {name!r} is {tensor.dtype} {tensor.shape}, "
                f"not {matrix.dtype} {matrix.shape}"
            )
        if not is_bounded(tensor, limit):
            raise CorruptFileError(
                f"tensor {name!r} contains NaN or a value outside [-{limit:g}, {limit:g}]"
            )
        matrix[:] = tensor


def is_bounded(matrix: Matrix, limit: float) -> bool:
    return -limit <= float(matrix.min()) and float(matrix.max()) <= limit
