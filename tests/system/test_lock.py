"""The output lock, with another user's lock file and without support from the file system."""

import errno
from pathlib import Path

import pytest
from filelock import FileLock

from numbagpt import OutputError
from numbagpt.system.lock import acquire_file_lock
from systems import on_posix


def make_acquire_fail(monkeypatch, error_number):
    def raise_error(*arguments, **options):
        raise OSError(error_number, "refused")

    monkeypatch.setattr(FileLock, "acquire", raise_error)


@on_posix
def test_another_users_lock_file_blocks_only_while_it_is_held(monkeypatch):
    Path(".model.lock").touch()
    make_acquire_fail(monkeypatch, errno.EACCES)
    with (
        acquire_file_lock(Path("model")),
        pytest.raises(OutputError, match="still running"),
        acquire_file_lock(Path("model")),
    ):
        pass


@pytest.mark.parametrize("error_number", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_does_not_block(monkeypatch, error_number):
    make_acquire_fail(monkeypatch, error_number)
    with acquire_file_lock(Path("model")):
        Path("model").touch()
    assert list(Path().iterdir()) == [Path("model")]


def test_an_unwritable_directory_is_reported(monkeypatch):
    make_acquire_fail(monkeypatch, errno.EACCES)
    with pytest.raises(OutputError, match="Cannot write"), acquire_file_lock(Path("model")):
        pass
