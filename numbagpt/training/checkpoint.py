"""The checkpoint file, and the check that it belongs to a run."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numbagpt.errors import ModelFileError
from numbagpt.settings import Settings
from numbagpt.storage.migrations import (
    add_format_version,
    upgrade_identity,
    upgrade_replaceable_hashes,
)
from numbagpt.storage.safetensors_io import deserialize_tensors, read_tensor_file, serialize_tensors
from numbagpt.storage.schema import CorruptFileError, get_typed_field
from numbagpt.training.loop import ResumableLoop


def serialize_checkpoint(loop: ResumableLoop[Any], replaceable_hashes: list[str]) -> bytes:
    """`replaceable_hashes` identify the output files that `--force` allowed the run to replace."""
    identity = add_format_version(
        {"identity": build_identity(loop.plan.origin, loop.plan.settings)}
    )["identity"]
    metadata = loop.get_checkpoint_metadata() | {"identity": identity, "force": replaceable_hashes}
    metadata |= {"checksum": _compute_checksum(loop, metadata), "inherited": loop.plan.is_inherited}
    return serialize_tensors("checkpoint", loop.get_checkpoint_tensors(), metadata)


def load_checkpoint(loop: ResumableLoop[Any], path: Path) -> list[str]:
    """Restore the loop's state, and return the checkpoint's `replaceable_hashes`."""
    content = read_tensor_file("checkpoint", path)
    with deserialize_tensors("checkpoint", path, content) as (tensors, metadata):
        identity = get_typed_field(metadata, "identity", dict)
        expected = build_identity(loop.plan.origin, loop.plan.settings)
        if difference := describe_difference(identity, expected):
            raise ModelFileError(
                f"{path} is from another training: {difference}. Repeat the "
                "command that started it, or restart with --force instead of --resume."
            )
        loop.load_checkpoint(tensors, metadata)
        force = get_typed_field(metadata, "force", Any)
        restored = loop.get_checkpoint_metadata() | {"identity": identity, "force": force}
        if get_typed_field(metadata, "checksum", str) != _compute_checksum(loop, restored):
            raise CorruptFileError("its checksum does not match")
        return upgrade_replaceable_hashes(force)


def build_identity(origin: Mapping[str, Any], settings: Settings) -> dict[str, Any]:
    """Return everything that determines a run's result."""
    return dict(origin) | settings._asdict()


def describe_difference(stored: Mapping[str, Any], current: Mapping[str, Any]) -> str:
    """Return how two identities differ, or "" if they are equal."""
    if "list" in current and stored.get("list") != current["list"]:
        return "it had another word list" if "list" in stored else "it was on running text"
    if "text" in current and stored.get("text") != current["text"]:
        if "text" not in stored:
            return "it was on a word list"
        return (
            f"it had another text, of {stored.get('characters')} characters; this one has "
            f"{current['characters']}"
        )
    # The round trip turns tuples into lists, as in a file.
    stored, current = (json.loads(json.dumps(upgrade_identity(each))) for each in (stored, current))
    return ", ".join(
        f"{key.replace('_', ' ')} was {stored.get(key)!s:.24} and is now {current[key]!s:.24}"
        for key in current
        if stored.get(key) != current[key]
    )


def _compute_checksum(loop: ResumableLoop[Any], metadata: Mapping[str, Any]) -> str:
    """Return a hash of the state. A flipped bit would otherwise silently change the result."""
    digest = hashlib.sha256(json.dumps(metadata).encode())
    for tensor in loop.get_checkpoint_tensors().values():
        digest.update(tensor.tobytes())
    return digest.hexdigest()
