"""Training into a file without losing work: when to checkpoint, and what may be replaced."""

import hashlib
import logging
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from numbagpt.data.text_io import FilePath
from numbagpt.errors import DivergedError, ModelFileError, OutputError, SettingsError
from numbagpt.model import Model, TextModel, load
from numbagpt.settings import Overrides
from numbagpt.storage.migrations import get_legacy_checkpoint_path, get_legacy_settings
from numbagpt.storage.safetensors_io import deserialize_tensors, read_tensor_file
from numbagpt.storage.words_file import get_words_path, validate_words_path
from numbagpt.system.files import (
    FileInUseError,
    parse_output_path,
    remove_file,
    remove_temporary_files,
    resolve_symlink,
    sync_directory,
    validate_output_path,
    write_atomically,
)
from numbagpt.system.lock import acquire_file_lock
from numbagpt.system.signals import defer_signals
from numbagpt.system.thread_pool import run_interruptible
from numbagpt.training.checkpoint import (
    build_identity,
    describe_difference,
    load_checkpoint,
    serialize_checkpoint,
)
from numbagpt.training.loop import ResumableLoop
from numbagpt.training.options import TrainingOptions
from numbagpt.training.plan import TrainingPlan
from numbagpt.training.progress import ProgressCallback

CHECKPOINT_INTERVAL_SECONDS = 3.0

_logger = logging.getLogger("numbagpt")


def get_output_paths(path: Path) -> tuple[Path, Path, Path]:
    """Return the paths of the model file, its words file and its checkpoint."""
    checkpoint_path = get_legacy_checkpoint_path(path)
    if not checkpoint_path.exists():
        checkpoint_path = Path(f"{resolve_symlink(path)}.checkpoint")
    return path, get_words_path(path), checkpoint_path


def open_training_output(options: TrainingOptions) -> TrainingOutput | None:
    if options.output is not None:
        return TrainingOutput(options.output, options.resume, options.force)
    if options.resume:
        raise SettingsError("--resume needs the -o of the training to continue.")
    return None


class TrainingOutput:
    """A run's output files. The constructor raises if the run could not save its model there."""

    def __init__(self, output: FilePath, resume: bool, force: bool) -> None:
        self._resume, self._force = resume, force
        self._paths = get_output_paths(parse_output_path(output))
        self._model_path, self._words_path, self._checkpoint_path = self._paths
        for path in self._paths:
            validate_output_path(path, force=True)
        with acquire_file_lock(self._model_path):
            self._validate_unused()
        # `force` applies to the files that exist now, and to none that replaces them later.
        self._replaceable_hashes = self._hash_existing_files() if force else []

    def read_inherited_settings(self) -> Overrides:
        """Return the settings that an older release chose for the run to resume, if any."""
        kind, path = "checkpoint", self._checkpoint_path
        if not (self._force or path.exists()):
            kind, path = "model", self._model_path
        with (
            suppress(ModelFileError),
            deserialize_tensors(kind, path, read_tensor_file(kind, path)) as (_, metadata),
        ):
            return get_legacy_settings(metadata)
        return {}

    def train[M: Model | TextModel](self, loop: ResumableLoop[M], callback: ProgressCallback) -> M:
        with acquire_file_lock(self._model_path), defer_signals() as signals:
            self._validate_unused()  # another run may have finished in the meantime
            model = self._resume_run(loop) if self._resume else None
            try:
                model = model or self._run_with_checkpoints(loop, callback, signals)
            except DivergedError:
                self._remove_temporary_files()  # resuming would diverge again
                raise
            if model:
                self._remove_temporary_files()
        assert model  # otherwise a signal stopped the run, and `defer_signals` has raised
        return model

    def _validate_unused(self) -> None:
        if self._resume or self._force:
            return
        if self._checkpoint_path.exists():
            raise OutputError(
                f"{self._checkpoint_path} holds an unfinished training. "
                "Use --resume to continue it, or --force to restart."
            )
        validate_output_path(self._model_path, force=False)
        validate_words_path(self._model_path)

    def _run_with_checkpoints[M: Model | TextModel](
        self, loop: ResumableLoop[M], callback: ProgressCallback, signals: Collection[int]
    ) -> M | None:
        """Return the saved model, or None if a signal stopped the run."""
        if not loop.step:
            self._save_checkpoint(loop)  # detects a full disk now, and replaces a stale checkpoint
        deadline = time.monotonic() + CHECKPOINT_INTERVAL_SECONDS
        while not (loop.is_finished or signals):
            callback(run_interruptible(loop.advance))
            if time.monotonic() > deadline and not signals:
                with suppress(FileInUseError):  # the previous checkpoint remains valid
                    self._save_checkpoint(loop)
                deadline = time.monotonic() + CHECKPOINT_INTERVAL_SECONDS
        can_replace = set(self._hash_existing_files()) <= set(self._replaceable_hashes)
        if signals or not can_replace:
            self._save_checkpoint(loop)
        if signals:
            _logger.info(f"Stopped at step {loop.step}. Add --resume to the command to continue.")
            return None
        model = loop.finish()
        model.save(self._model_path, force=can_replace and bool(self._replaceable_hashes))
        return model

    def _save_checkpoint(self, loop: ResumableLoop[Any]) -> None:
        content = serialize_checkpoint(loop, self._replaceable_hashes)
        write_atomically({self._checkpoint_path: content}, private=[self._checkpoint_path])

    def _resume_run[M: Model | TextModel](self, loop: ResumableLoop[M]) -> M | None:
        """Load the checkpoint if there is one. Return the model if the run is already complete."""
        if self._checkpoint_path.exists():
            self._replaceable_hashes += load_checkpoint(loop, self._checkpoint_path)
            _logger.info(f"Resuming from step {loop.step}.")
        elif not (self._force or self._model_path.exists()):
            validate_words_path(self._model_path)
        return self._load_completed_model(loop.plan) if self._model_path.exists() else None

    def _load_completed_model[M](self, plan: TrainingPlan[M]) -> M | None:
        """Return the existing model if it is the plan's result, or None if it may be replaced."""
        path = self._model_path
        try:
            model = load(path)
            if model.origin is None:
                raise ModelFileError(f"{path} has no words file that identifies its list.")
            stored = build_identity(model.origin, model.settings)
            if difference := describe_difference(
                stored, build_identity(plan.origin, plan.settings)
            ):
                raise ModelFileError(f"{path} is from another training: {difference}.")
        except ModelFileError as error:
            if _hash_file(path) in self._replaceable_hashes:
                return None
            raise ModelFileError(f"{error.for_command} Use --force to replace it.") from None
        _logger.info(f"{path} is already the result of this training.")
        return cast(M, model)  # equal identities imply the same kind of model

    def _hash_existing_files(self) -> list[str]:
        """Return the hashes. A words file's includes its model's, which may be renamed later."""
        hashes = [_hash_file(self._model_path)] if self._model_path.exists() else []
        if self._words_path.exists():
            hashes.append("+".join([*hashes, _hash_file(self._words_path)]))
        return hashes

    def _remove_temporary_files(self) -> None:
        sync_directory(self._words_path.parent)  # a killed run may have saved the model unsynced
        with suppress(PermissionError):  # a program that has them open must not fail the run
            remove_file(self._checkpoint_path)
            for path in self._paths:
                remove_temporary_files(path)


def _hash_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except PermissionError:  # such as another user's words file
        return f"{path.stat().st_size} bytes at {path.stat().st_mtime_ns}"
