"""Output files: path validation, permissions and atomic replacement."""

import os
from pathlib import Path

import pytest

from numbagpt import OutputError, SettingsError
from numbagpt.system import files
from numbagpt.system.files import save_files, validate_output_path, write_atomically
from support import read_directory
from systems import on_posix


@pytest.mark.parametrize("path", ["out/", "out//", "out/.", ""])
def test_directory_path_is_rejected(path):
    with pytest.raises(OutputError, match="a directory"):
        validate_output_path(path, force=True)
    with pytest.raises(OutputError, match="a directory"):
        save_files({path: b"content"}, force=True)
    assert not list(Path().iterdir())


def test_existing_file_requires_force():
    Path("out").write_bytes(b"original")
    with pytest.raises(OutputError, match="out exists"):
        validate_output_path("out", force=False)
    assert validate_output_path("out", force=True) == Path("out")
    assert read_directory() == {"out": b"original"}


@pytest.mark.parametrize("path", ["list", "./list", "link", "not yet downloaded"])
@on_posix
def test_input_path_is_rejected_even_with_force(path):
    Path("list").touch()
    Path("link").symlink_to("list")
    with pytest.raises(SettingsError, match="would replace"):
        validate_output_path(path, True, [Path("list"), Path("not yet downloaded")])


@pytest.mark.parametrize(
    ("existing_mode", "is_private", "expected_mode"),
    [(None, True, 0o600), (0o666, True, 0o600), (0o600, False, 0o600), (0o666, False, 0o666)],
)
@on_posix
def test_temporary_file_is_never_more_permissive_than_output(
    monkeypatch, existing_mode, is_private, expected_mode
):
    path, temporary_modes = Path("out"), []
    if existing_mode:
        path.touch()
        path.chmod(existing_mode)

    def record_mode(descriptor):
        temporary_modes.append(os.fstat(descriptor).st_mode & 0o777)

    monkeypatch.setattr(os, "fsync", record_mode)
    write_atomically({path: b"secret"}, private=[path] if is_private else [])
    assert temporary_modes[0] & ~expected_mode == 0
    assert path.stat().st_mode & 0o777 == expected_mode


def test_replace_is_retried_after_permission_error(monkeypatch):
    """Windows raises it while another process, such as a virus scanner, has the file open."""
    original_replace, pending_errors = Path.replace, [PermissionError(), PermissionError()]

    def replace_or_raise(source, destination):
        if pending_errors:
            raise pending_errors.pop()
        original_replace(source, destination)

    monkeypatch.setattr(Path, "replace", replace_or_raise)
    monkeypatch.setattr(files, "_RETRY_DELAYS_SECONDS", [0, 0])
    save_files({"out": b"new"}, force=True)
    assert read_directory() == {"out": b"new"}


@on_posix
def test_the_file_behind_a_descriptor_is_never_replaced(names_model):
    Path("log").write_text("earlier")
    with Path("log").open("ab") as log:
        Path("link").symlink_to(f"/dev/fd/{log.fileno()}")
        for path in (f"/dev/fd/{log.fileno()}", "link"):
            with pytest.raises(OutputError, match="open stream"):
                names_model.save(path, force=True)
    assert read_directory() == {"log": b"earlier"}


@pytest.mark.parametrize(("can_change_group", "expected_mode"), [(True, 0o660), (False, 0o600)])
@on_posix
def test_a_replaced_file_keeps_its_group_or_else_drops_its_permissions(
    monkeypatch, can_change_group, expected_mode
):
    path, original_stat, requested_groups = Path("out"), Path.stat, []
    path.touch()
    path.chmod(0o660)

    def stat_with_other_group(self, **options):
        result = original_stat(self, **options)
        return os.stat_result((*result[:5], 4321, *result[6:])) if self == path else result

    def record_group(path, owner, group):
        requested_groups.append(group)
        if not can_change_group:
            raise PermissionError

    monkeypatch.setattr(Path, "stat", stat_with_other_group)
    monkeypatch.setattr(os, "chown", record_group)
    write_atomically({path: b"new"})
    assert requested_groups == [4321] and path.stat().st_mode & 0o777 == expected_mode
