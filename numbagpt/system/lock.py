"""Mutual exclusion between processes that write the same output file."""

import errno
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from numbagpt.errors import OutputError
from numbagpt.system.files import resolve_symlink

_UNSUPPORTED_ERRNOS = errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP


@contextmanager
def acquire_file_lock(path: Path) -> Iterator[None]:
    """Lock `path`. The lock ends with the process, so a stale lock file blocks nobody."""
    from filelock import FileLock

    target = resolve_symlink(path).absolute()
    lock_path = target.with_name(f".{target.name}.lock")
    with ExitStack() as stack:
        try:
            try:
                stack.enter_context(FileLock(lock_path, blocking=False, fallback_to_soft=False))
            except PermissionError:
                if not lock_path.is_file():
                    raise
                _lock_foreign_file(lock_path, stack)
        except TimeoutError, BlockingIOError:
            raise OutputError(
                f"A training into {path} is still running. Wait for it, or choose another name."
            ) from None
        except OSError as error:
            if error.errno not in _UNSUPPORTED_ERRNOS:
                raise OutputError(f"Cannot write {lock_path}: {error.strerror}.") from None
            logging.getLogger("numbagpt").debug(f"The file system of {path} has no locks.")
        try:
            yield
        finally:
            # Unlink before the release, or it could be the next holder's.
            # On Windows, filelock removes it.
            with suppress(OSError):
                lock_path.unlink()


def _lock_foreign_file(lock_path: Path, stack: ExitStack) -> None:
    """Lock another user's file, which filelock cannot open for writing, if it is readable."""
    if sys.platform != "win32":
        import fcntl

        with suppress(PermissionError):
            descriptor = os.open(lock_path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
