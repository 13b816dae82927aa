"""Checkpoints and output files: existing files, signals, write errors and concurrent runs."""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import numbagpt
from numbagpt.system import files
from numbagpt.training import output
from support import (
    DATA,
    NAMES,
    SMALL,
    get_small_flags,
    read_directory,
    run_command,
    start_process,
    wait_for_process,
    write_list,
)
from systems import on_posix

SIGKILL = 9  # `signal` does not define it on Windows
OPTIONS = SMALL | {"steps": 200, "batch": 32, "dropout": 0.1}
EXISTING_CONTENT = b"existing content"


def build_train_command(**overrides):
    return "train", "names.txt", "-o", "model", *get_small_flags(**OPTIONS | overrides)


TRAIN_COMMAND = build_train_command()
# Runs the CLI, but blocks on stdin after writing the second checkpoint.
PAUSING_SCRIPT = """
import sys
from numbagpt import cli
from numbagpt.training import output
write_atomically, results = output.write_atomically, []
def write_and_pause(*arguments, **options):
    results.append(write_atomically(*arguments, **options))
    if len(results) == 2:
        print("paused", flush=True)
        sys.stdin.readline()
    return results[-1]
output.CHECKPOINT_INTERVAL_SECONDS, output.write_atomically = 0, write_and_pause
cli.main()
"""
# Runs the CLI, but deadlocks in native code after the first steps, to simulate a long kernel call.
DEADLOCKING_SCRIPT = """
import ctypes
from numbagpt import cli
from numbagpt.training.loop import TrainingLoop
advance = TrainingLoop.advance
def advance_or_deadlock(loop):
    if loop.step:
        print("deadlocked", flush=True)
        mutex = ctypes.create_string_buffer(256)
        for _ in range(2):
            ctypes.CDLL(None).pthread_mutex_lock(mutex)
    return advance(loop)
TrainingLoop.advance = advance_or_deadlock
cli.main()
"""
pytestmark = pytest.mark.usefixtures("names_file")


@pytest.fixture(scope="module")
def expected_files(tmp_path_factory):
    """Return the directory's contents after an uninterrupted run."""
    directory = tmp_path_factory.mktemp("uninterrupted")
    write_list(directory / "names.txt", NAMES)
    numbagpt.train(NAMES, **OPTIONS).save(directory / "model")
    return read_directory(directory)


def start_paused_training(*flags):
    command = [sys.executable, "-c", PAUSING_SCRIPT, *TRAIN_COMMAND, *flags]
    process = start_process(command, stdin=subprocess.PIPE)
    assert process.stdout.readline().strip() == b"paused"
    return process


def interrupt_training(min_step=50, words=NAMES, **overrides):
    """Train in this process, and raise SIGINT at the first callback from `min_step` on."""

    def raise_sigint(progress):
        if progress.step >= min_step:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        numbagpt.train(words, **OPTIONS | overrides, output="model", progress=raise_sigint)


def assert_rejected(cli, arguments, *expected_messages, exit_code=1):
    """Assert that the command fails, with `expected_messages` in stderr, and modifies no file."""
    original_files, result = read_directory(), cli(*arguments)
    assert (result.exit_code, result.stdout) == (exit_code, "")
    assert all(message in result.stderr for message in expected_messages), result.stderr
    assert read_directory() == original_files


def compute_weights_digest(model_path):
    weights = numbagpt.load(model_path).weights
    return hashlib.sha256(b"".join(weights[name].tobytes() for name in sorted(weights))).hexdigest()


@pytest.mark.parametrize(
    ("signal_number", "exit_code"),
    [(signal.SIGINT, 130), (signal.SIGTERM, 143), (SIGKILL, -SIGKILL)],
)
@on_posix
def test_resuming_after_a_signal_is_byte_identical(cli, expected_files, signal_number, exit_code):
    process = start_paused_training("--threads", 1)
    process.send_signal(signal_number)
    result = wait_for_process(process)
    assert result.returncode == exit_code
    assert ("Stopped at step" in result.stderr) == (exit_code > 0)
    stale_locks = {".model.lock"} if signal_number == SIGKILL else set()
    assert read_directory().keys() == {"names.txt", "model.checkpoint"} | stale_locks
    assert "Resuming from step" in cli(*TRAIN_COMMAND, "--resume", "--threads", 2).stderr
    assert read_directory() == expected_files


def test_resuming_after_repeated_interruptions_up_to_the_last_step(cli, expected_files):
    for step in (1, 70, 150, 200):
        interrupt_training(step, resume=True)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert "Resuming from step 200" in cli(*TRAIN_COMMAND, "--resume").stderr
    assert read_directory() == expected_files


def test_resuming_restores_the_best_weights_from_before_the_interruption():
    overrides = {"validation": NAMES[20:60], "steps": 400}
    expected = numbagpt.train(NAMES[:20], **OPTIONS | overrides, output="expected")
    assert expected.history.best_step < 300
    interrupt_training(300, NAMES[:20], **overrides)
    numbagpt.train(NAMES[:20], **OPTIONS | overrides, output="model", resume=True)
    assert Path("model").read_bytes() == Path("expected").read_bytes()


def test_resume_trains_without_a_checkpoint_and_is_idempotent(cli, expected_files):
    assert cli(*TRAIN_COMMAND, "--resume").exit_code == 0
    inode = Path("model").stat().st_ino
    result = cli(*TRAIN_COMMAND, "--resume")
    assert result.exit_code == 0 and "already" in result.stderr
    assert read_directory() == expected_files and Path("model").stat().st_ino == inode


def test_stale_temporary_files_are_removed(cli, expected_files):
    Path(".model.checkpoint.0123abcd.tmp").touch()
    cli(*TRAIN_COMMAND, "--resume")
    assert read_directory() == expected_files


def test_an_existing_checkpoint_requires_resume_or_force(cli, expected_files):
    interrupt_training(seed=2)
    assert_rejected(cli, TRAIN_COMMAND, "model.checkpoint", "--resume", "--force")
    cli(*TRAIN_COMMAND, "--force")
    assert read_directory() == expected_files


@pytest.mark.parametrize("state", ["interrupted", "finished"])
@pytest.mark.parametrize(
    ("command", "message"),
    [
        (build_train_command(width=8), "width was 16 and is now 8"),
        (build_train_command(seed=2), "seed was 1 and is now 2"),
        (build_train_command(validation=0.5), "validation was"),
        ([*TRAIN_COMMAND, "--header"], "another word list"),
    ],
)
def test_resuming_with_other_inputs_reports_the_difference(cli, state, command, message):
    if state == "interrupted":
        interrupt_training()
    else:
        cli(*TRAIN_COMMAND)
    assert_rejected(cli, [*command, "--resume"], message)


def truncate_content(content):
    return content[:-9]


def flip_bit(content):
    return content[:-4] + bytes([content[-4] ^ 1]) + content[-3:]


@pytest.mark.parametrize("corrupt_content", [truncate_content, flip_bit])
def test_a_corrupt_checkpoint_is_rejected(cli, corrupt_content):
    interrupt_training()
    path = Path("model.checkpoint")
    path.write_bytes(corrupt_content(path.read_bytes()))
    assert_rejected(cli, [*TRAIN_COMMAND, "--resume"], "model.checkpoint", "corrupt")


@pytest.mark.parametrize("flags", [[], ["--resume"]])
def test_an_existing_file_is_not_replaced_without_force(cli, flags):
    Path("model").write_bytes(EXISTING_CONTENT)
    assert_rejected(cli, [*TRAIN_COMMAND, *flags], "model", "--force")


def test_a_word_list_at_the_words_file_path_is_not_replaced(cli):
    write_list("model.words", ["anna"])
    assert_rejected(cli, TRAIN_COMMAND, "model.words")


@pytest.mark.parametrize("file_name", ["model", "model.words", "model.checkpoint"])
def test_force_does_not_replace_an_input_file(cli, file_name):
    write_list(file_name, NAMES)
    for inputs in ([file_name], ["names.txt", "--validation", file_name]):
        command = ["train", *inputs, *TRAIN_COMMAND[2:], "--force"]
        assert_rejected(cli, command, "would replace", exit_code=2)


def test_force_replaces_the_output_only_after_training_succeeds(cli, expected_files):
    Path("model").write_bytes(EXISTING_CONTENT)
    assert_rejected(cli, [*build_train_command(learning_rate=1e9), "--force"], "diverged")
    interrupt_training(force=True)
    assert Path("model").read_bytes() == EXISTING_CONTENT
    cli(*TRAIN_COMMAND, "--resume")
    assert read_directory() == expected_files


@pytest.mark.parametrize("path", ["missing/model", "names.txt/model", ".", "m" * 300], ids=len)
def test_an_unwritable_output_path_is_reported_before_training(monkeypatch, path):
    monkeypatch.delattr("numbagpt.training.loop.TrainingLoop.advance")
    with pytest.raises(numbagpt.OutputError, match="Cannot write"):
        numbagpt.train(NAMES, **SMALL, output=path, force=True)


@pytest.mark.parametrize("uses_legacy_path", [False, True], ids=["current", "version 1"])
@on_posix
def test_output_files_are_written_beside_the_symlink_target(cli, expected_files, uses_legacy_path):
    Path("target").mkdir()
    Path("link").symlink_to("target/model")
    Path("model").symlink_to("link")
    interrupt_training()
    assert read_directory("target").keys() == {"model.checkpoint"}
    if uses_legacy_path:
        Path("target/model.checkpoint").rename("model.checkpoint")
    assert "Resuming from step" in cli(*TRAIN_COMMAND, "--resume").stderr
    assert Path("model").is_symlink() and read_directory().keys() == {"names.txt", "link", "model"}
    assert read_directory("target") == {
        name: expected_files[name] for name in ("model", "model.words")
    }


@on_posix
def test_a_full_disk_corrupts_no_file(cli, expected_files):
    import resource

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))

    Path("model").write_bytes(EXISTING_CONTENT)
    # With --force, writing the first checkpoint fails. With --resume, writing the model fails.
    for flag in ("--force", "--resume"):
        original_files = read_directory()
        result = run_command(*TRAIN_COMMAND, flag, preexec_fn=limit_file_size)
        assert result.returncode == 1 and "Cannot write model" in result.stderr
        assert read_directory() == original_files
        interrupt_training(200, force=True)
    cli(*TRAIN_COMMAND, "--resume")
    assert read_directory() == expected_files


@pytest.mark.parametrize("flags", [[], ["--resume"], ["--force"]])
def test_a_concurrent_run_with_the_same_output_is_rejected(cli, expected_files, flags):
    process = start_paused_training("--resume")
    try:
        assert_rejected(cli, [*TRAIN_COMMAND, *flags], "still running")
    finally:
        assert wait_for_process(process).returncode == 0
    assert read_directory() == expected_files


@pytest.mark.parametrize("flags", [[], ["--force"]])
def test_a_file_created_during_training_and_the_checkpoint_are_kept(cli, expected_files, flags):
    process = start_paused_training(*flags)
    Path("model").write_bytes(EXISTING_CONTENT)
    result = wait_for_process(process)
    assert result.returncode == 1 and "model exists" in result.stderr
    assert Path("model").read_bytes() == EXISTING_CONTENT
    Path("model").unlink()
    assert "Resuming from step 200" in cli(*TRAIN_COMMAND, "--resume").stderr
    assert read_directory() == expected_files


@pytest.mark.parametrize("output_existed", [False, True])
def test_force_applies_only_to_the_files_present_at_the_start(
    cli, expected_files, names_model_file, output_existed
):
    if output_existed:
        Path("model").write_bytes(EXISTING_CONTENT)
    interrupt_training(force=True)
    shutil.copy(names_model_file, "model")
    assert_rejected(cli, [*TRAIN_COMMAND, "--resume"], "model", "--force")
    cli(*TRAIN_COMMAND, "--resume", "--force")
    assert read_directory() == expected_files


def test_a_version_1_checkpoint_does_not_imply_force(cli, expected_files, monkeypatch):
    Path("model").write_bytes(EXISTING_CONTENT)
    with monkeypatch.context() as patch:
        # Version 1 stored `force` as a boolean, not as file hashes.
        serialize = output.serialize_checkpoint
        patch.setattr(output, "serialize_checkpoint", lambda loop, _: serialize(loop, True))
        interrupt_training(force=True)
    assert_rejected(cli, [*TRAIN_COMMAND, "--resume"], "model", "--force")
    assert "Resuming from step" in cli(*TRAIN_COMMAND, "--force", "--resume").stderr
    assert read_directory() == expected_files


def test_a_version_1_checkpoint_resumes_to_the_weights_of_its_release(cli):
    shutil.copytree(DATA / "version-1-interrupted", ".", dirs_exist_ok=True)
    assert "Resuming from step" in cli("train", "list.txt", "--resume").stderr
    expected_digest = Path("final-weights.sha256").read_text().strip()
    assert compute_weights_digest("model.safetensors") == expected_digest


@pytest.mark.parametrize(
    ("model_name", "flags"),
    [
        ("cross-validation", ""),
        ("holdout", "--validation=0.25 --seed=5 --batch=4 --learning-rate=0.05 --weight-decay=1"),
    ],
)
def test_a_version_2_checkpoint_resumes_to_the_weights_of_its_release(cli, model_name, flags):
    """The first run selects a step before its checkpoint; the second, the averaged weights."""
    shutil.copytree(DATA / "version-2-interrupted", ".", dirs_exist_ok=True)
    flags = ["--width=8", "--steps=400", "--dropout=0.1", *flags.split()]
    result = cli("train", "list.txt", "-o", model_name, *flags, "--resume")
    assert "Resuming from step 350" in result.stderr
    assert compute_weights_digest(model_name) == Path(f"{model_name}.sha256").read_text().strip()


@pytest.mark.parametrize("flags", [[], ["--resume"]])
def test_the_words_file_of_a_renamed_model_is_not_replaced(cli, expected_files, names_model, flags):
    names_model.save("model")
    Path("model").rename("renamed")
    assert_rejected(cli, [*TRAIN_COMMAND, *flags], "move model.words", "--force")
    cli(*TRAIN_COMMAND, "--force")
    assert expected_files.items() <= read_directory().items()


def test_the_words_file_is_not_replaced_if_its_model_is_renamed_after_force(cli, names_model):
    names_model.save("model")
    interrupt_training(force=True)
    Path("model").rename("renamed")
    assert "move model.words" in cli(*TRAIN_COMMAND, "--resume").stderr
    Path("model.words").rename("renamed.words")
    assert "Resuming from step 200" in cli(*TRAIN_COMMAND, "--resume").stderr
    assert numbagpt.load("renamed").known_words and numbagpt.load("model").known_words


def test_resuming_after_a_crash_between_writing_the_words_file_and_the_model(cli, expected_files):
    interrupt_training()
    Path("model.words").write_bytes(expected_files["model.words"])
    cli(*TRAIN_COMMAND, "--resume")
    assert read_directory() == expected_files


def test_training_continues_if_the_checkpoint_cannot_be_replaced(expected_files, monkeypatch):
    """Windows cannot replace a file that another process, such as a virus scanner, has open."""
    denied_paths = []

    def replace_unless_existing(source, destination):
        if destination.exists():
            denied_paths.append(destination)
            raise PermissionError(13, "Access is denied")
        os.rename(source, destination)  # noqa: PTH104

    monkeypatch.setattr(Path, "replace", replace_unless_existing)
    monkeypatch.setattr(files, "_RETRY_DELAYS_SECONDS", [0])
    monkeypatch.setattr(output, "CHECKPOINT_INTERVAL_SECONDS", 0)
    numbagpt.train(NAMES, **OPTIONS, output="model")
    assert denied_paths and read_directory() == expected_files


@pytest.mark.skipif(sys.platform != "linux", reason="a zeroed mutex is valid only on Linux")
def test_a_second_sigint_does_not_wait_for_the_kernel(cli, expected_files):
    process = start_process([sys.executable, "-c", DEADLOCKING_SCRIPT, *TRAIN_COMMAND])
    assert process.stdout.readline() == b"deadlocked\n"
    for _ in range(20):
        process.send_signal(signal.SIGINT)
        time.sleep(0.3)
        if process.poll() is not None:
            break
    process.kill()
    assert wait_for_process(process).returncode == 130
    assert read_directory().keys() == {"names.txt", "model.checkpoint"}
    cli(*TRAIN_COMMAND, "--resume")
    assert read_directory() == expected_files


@on_posix
def test_the_checkpoint_is_readable_only_by_its_owner():
    interrupt_training()
    assert Path("model.checkpoint").stat().st_mode & 0o777 == 0o600


@on_posix
def test_the_directory_is_synced_between_saving_the_model_and_deleting_the_checkpoint(monkeypatch):
    listings = []

    def record_listing(descriptor):
        if os.path.samestat(os.fstat(descriptor), Path().stat()):
            listings.append(read_directory().keys())

    monkeypatch.setattr(os, "fsync", record_listing)
    numbagpt.train(NAMES, **SMALL, output="model")
    assert listings[-1] >= {"model", "model.words", "model.checkpoint"}


@pytest.mark.parametrize("interrupted_source", [0, 1])
def test_a_blend_is_locked_and_resumes_byte_identically(names_model, interrupted_source):
    word_lists, finished_counts = (NAMES[:30], NAMES[30:50]), []
    options = {"start": names_model, "steps": 40, "validation": 0.2, "mix": [2, 1]}

    def raise_sigint(progress):
        with pytest.raises(numbagpt.OutputError, match="still running"):
            numbagpt.train(*word_lists, **options, output="model", force=True)
        if len(finished_counts) == interrupted_source:
            signal.raise_signal(signal.SIGINT)
        if progress.step == progress.steps:
            finished_counts.append(progress.step)

    with pytest.raises(KeyboardInterrupt):
        numbagpt.train(*word_lists, **options, output="model", progress=raise_sigint)
    with pytest.raises(numbagpt.ModelFileError, match="another training"):
        numbagpt.train(*word_lists, **options | {"steps": 41}, output="model", resume=True)
    resumed_events = []
    for _ in range(2):  # the second run finds the finished model
        numbagpt.train(
            *word_lists, **options, output="model", resume=True, progress=resumed_events.append
        )
    numbagpt.train(*word_lists, **options).save("expected")
    assert resumed_events[0].step > 1
    assert sum(event.step == 40 for event in resumed_events) == 2 - interrupted_source
    assert Path("model").read_bytes() == Path("expected").read_bytes()
