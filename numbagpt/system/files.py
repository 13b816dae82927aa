"""Atomic file writes: neither a reader nor a crash ever sees a partial file."""

import glob
import os
import stat
import time
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from numbagpt.errors import OutputError, SettingsError

_OWNER_ONLY_MODE, _DEFAULT_MODE = 0o600, 0o666
_MAX_SYMLINK_COUNT = 40
# Windows cannot replace or remove a file while another program, such as a virus scanner, reads it.
_RETRY_DELAYS_SECONDS = (0.01, 0.03, 0.1, 0.3, 1, 2) if os.name == "nt" else ()


class FileInUseError(OutputError):
    """The temporary file was written, but the operating system refused to replace the target."""


def parse_output_path(name: str | os.PathLike[str]) -> Path:
    """Return `name` as a path. Reject `out/`, which `Path` would turn into the file `out`."""
    if os.path.basename(name) in ("", "."):  # noqa: PTH119
        raise OutputError(f"Cannot write '{os.fspath(name)}': it names a directory, not a file.")
    return Path(name)


def validate_output_path(
    name: str | os.PathLike[str], force: bool, inputs: Iterable[Path] = ()
) -> Path:
    """Return the path, or raise early the error that `save_files` would raise.

    A path in `inputs` is rejected even with `force`.
    """
    path = parse_output_path(name)
    for source in inputs:
        if _is_same_file(path, source):
            raise SettingsError(f"-o would replace {source}, which is an input. Give another name.")
    with _create_temporary_path(path) as temporary_path:
        temporary_path.touch()
    if not force and path.exists():
        raise _create_exists_error(path)
    return path


def save_files(
    contents: Mapping[str | os.PathLike[str], bytes], force: bool, private: Container[Path] = ()
) -> None:
    """Write output files atomically. If the last one exists, it is replaced only with `force`."""
    files = {parse_output_path(name): content for name, content in contents.items()}
    if not write_atomically(files, replace=force, private=private):
        raise _create_exists_error([*files][-1])


def write_atomically(
    contents: Mapping[Path, bytes], *, replace: bool = True, private: Container[Path] = ()
) -> bool:
    """Write all contents to temporary files, then rename those in order.

    Without `replace`, rename nothing and return False if the last file exists by then.
    Only their owner can read the `private` files. The others keep their permissions and group.
    """
    with ExitStack() as stack:
        temporary_paths = {}
        for path, content in contents.items():
            temporary_paths[path] = stack.enter_context(_create_temporary_path(path))
            replaced = path.stat() if path.exists() else None
            _write_new_file(temporary_paths[path], content, replaced, path in private)
        if not replace and path.exists():
            return False
        for path, temporary_path in temporary_paths.items():
            try:
                _retry_with_backoff(partial(temporary_path.replace, resolve_symlink(path)))
            except PermissionError as error:
                raise FileInUseError(f"Cannot replace {path}: {error.strerror}.") from error
    for directory in {temporary_path.parent for temporary_path in temporary_paths.values()}:
        sync_directory(directory)
    return True


def sync_directory(directory: Path) -> None:
    """Make its renames durable, so that a power failure cannot keep a later deletion alone."""
    with suppress(OSError):  # Windows and some file systems cannot sync a directory
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def remove_file(path: Path) -> None:
    _retry_with_backoff(partial(path.unlink, missing_ok=True))


def remove_temporary_files(path: Path) -> None:
    """Remove the temporary files of a process that was killed while it wrote `path`."""
    target = resolve_symlink(path)
    for temporary_path in target.parent.glob(f".{glob.escape(target.name)}.{'[0-9a-f]' * 8}.tmp"):
        remove_file(temporary_path)


def resolve_symlink(path: Path) -> Path:
    """Return a symlink's target. Any other path is unchanged, so that messages show it as given."""
    return Path(os.path.realpath(path)) if os.path.islink(path) else path  # noqa: PTH114


def _create_exists_error(path: Path) -> OutputError:
    return OutputError(f"{path} exists. Use --force to replace it, or choose another name.")


def _is_same_file(path: Path, other: Path) -> bool:
    try:
        return path.samefile(other)  # also on a case-insensitive file system
    except OSError:
        return os.path.realpath(path) == os.path.realpath(other)


def _is_descriptor_path(path: Path) -> bool:
    """Return whether it is like `/dev/stdout`. Replacing the file behind that erases `>> log`."""
    with suppress(OSError):  # the last path is no symlink
        for _ in range(_MAX_SYMLINK_COUNT):
            if path.name.isdecimal() and path.parent.samefile("/dev/fd"):
                return True
            path = path.parent / path.readlink()
    return False


def _write_new_file(
    path: Path, content: bytes, replaced: os.stat_result | None, is_private: bool
) -> None:
    """Create the file as owner-only first, since `chmod` would not revoke open descriptors."""
    mode = _OWNER_ONLY_MODE if is_private or replaced else _DEFAULT_MODE
    with open(path, "xb", opener=partial(os.open, mode=mode)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if replaced and not is_private:
        _copy_permissions(path, replaced)


def _copy_permissions(path: Path, source: os.stat_result) -> None:
    mode = stat.S_IMODE(source.st_mode)
    if path.stat().st_gid != source.st_gid:
        try:
            os.chown(path, -1, source.st_gid)
        except OSError:  # the user is no member, so their own group gets no more than others
            mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    with suppress(OSError):  # not every file system has permissions
        path.chmod(mode)


def _retry_with_backoff(action: Callable[[], object]) -> object:
    for delay in _RETRY_DELAYS_SECONDS:
        with suppress(PermissionError):
            return action()
        time.sleep(delay)
    return action()


@contextmanager
def _create_temporary_path(path: Path) -> Iterator[Path]:
    target = resolve_symlink(path)
    temporary_path = target.parent / f".{target.name}.{os.urandom(4).hex()}.tmp"
    try:
        if _is_descriptor_path(path):
            raise OutputError(f"Cannot write {path}: it is an open stream. Give a file's name.")
        if target.exists() and not target.is_file():
            kind = "a directory" if target.is_dir() else "not a regular file"
            raise OutputError(f"Cannot write {path}: it is {kind}.")
        yield temporary_path
    except OSError as error:
        raise OutputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        with suppress(OSError):
            temporary_path.unlink()
