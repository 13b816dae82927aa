"""The file format versions, and everything that differs between them. No other module knows them.

Version 1 was written by numbagpt 0.1. It lacks `form`, and the fields of `Settings` and `History`
that have a default. Version 3 adds text models, Muon, `_VERSION_3_SETTINGS`, `_VERSION_3_KEYS` and
the class of combining marks. A file that needs none of these is still written as version 2, so that
older programs can read it.
"""

from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any, cast

from numbagpt.data.word_format import MARK_CLASS, OTHER_CLASS, WordFormat, get_character_class
from numbagpt.errors import ModelFileError
from numbagpt.settings import Overrides, Settings
from numbagpt.storage.schema import get_typed_field

FORMAT_VERSION = 3  # the latest, of model files and checkpoints
_VERSION_3_SETTINGS = "position_encoding", "token_shift", "shards"
_VERSION_3_KEYS = {"has_guidance", "source_count"}
WORDS_FORMAT_VERSION = 1


def validate_format_version(name: object, metadata: Any) -> None:
    if not 1 <= (version := get_typed_field(metadata, "version", int)) <= FORMAT_VERSION:
        raise ModelFileError(
            f"{name} has format version {version!r:.20}, and this numbagpt reads up to "
            f"version {FORMAT_VERSION}. Upgrade numbagpt."
        )


def add_format_version(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Return `metadata` in the oldest version that can hold it, with that `version` first."""
    key = "identity" if "identity" in metadata else "settings"
    settings, defaults = metadata.get(key, {}), Settings._field_defaults
    is_default = all(
        settings.get(name, defaults[name]) == defaults[name] for name in _VERSION_3_SETTINGS
    )
    form = metadata.get("form")
    has_marks = form and MARK_CLASS in "".join(form["runs"])
    has_scripts = form and form.get("script_shares")
    has_new_keys = has_scripts or not _VERSION_3_KEYS.isdisjoint(metadata)
    if not is_default or has_marks or has_new_keys or settings.get("optimizer") == "muon":
        return {"version": FORMAT_VERSION, **metadata}
    if form:
        old_form = {name: form[name] for name in ("characters", "runs", "shortest")}
        metadata = {**metadata, "form": old_form}
    settings = {name: settings[name] for name in settings if name not in _VERSION_3_SETTINGS}
    return {"version": 2, **metadata, key: settings}


def upgrade_model_metadata(metadata: Mapping[str, Any]) -> dict[str, Any]:
    return {"form": None} | dict(metadata)


def upgrade_word_format(word_format: WordFormat) -> WordFormat:
    """Return the format with the class of combining marks, which version 2 counts as "other"."""
    has_marks = MARK_CLASS in map(get_character_class, word_format.characters)
    if not has_marks or MARK_CLASS in "".join(word_format.runs):
        return word_format
    alternatives = {OTHER_CLASS: OTHER_CLASS + MARK_CLASS}
    products = (product(*(alternatives.get(c, c) for c in run)) for run in word_format.runs)
    return word_format._replace(runs=sorted("".join(run) for runs in products for run in runs))


def upgrade_identity(identity: Mapping[str, Any]) -> dict[str, Any]:
    """Return a checkpoint's `identity` with the defaults of the settings that it lacks."""
    return Settings._field_defaults | dict(identity)


def upgrade_replaceable_hashes(force: Any) -> list[Any]:
    """Return a checkpoint's `force` as file hashes. Version 1's boolean identifies no file."""
    return force if isinstance(force, list) else []


def get_legacy_settings(metadata: Mapping[str, Any]) -> Overrides:
    """Return the settings of a stored run for which today's defaults may differ.

    That is all of them for a run of version 1, and for one from the pretrained model without
    `start_digest`. Otherwise it is Adam, if the run uses it: version 2 had no other default.
    `metadata` is that of a model or a checkpoint. A resumed run's checkpoint is `inherited`.
    """
    key = "settings" if metadata["kind"] == "model" else "identity"
    stored = get_typed_field(metadata, key, dict)
    is_legacy_finetuning = stored.get("start") == "base" and not stored.get("start_digest")
    if metadata["version"] != 1 and not (is_legacy_finetuning or metadata.get("inherited")):
        return {"optimizer": "adam"} if stored.get("optimizer") == "adam" else {}
    fields = {name: stored[name] for name in Settings._fields if name in stored}
    return cast(Overrides, get_typed_field({"settings": fields}, "settings", Settings)._asdict())


def get_legacy_words_path(model_path: Path) -> Path:
    """Return the path that version 1 used, which is beside a symlink and not beside its target."""
    return Path(f"{model_path}.words")


def get_legacy_checkpoint_path(model_path: Path) -> Path:
    """Return version 1's checkpoint path, which is also beside a symlink."""
    return Path(f"{model_path}.checkpoint")
