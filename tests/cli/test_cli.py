"""Behavior common to all commands: help, exit codes, encodings and write errors."""

import errno
import os
import shutil
import signal
import sys
import sysconfig
from pathlib import Path

import click
import pytest

import numbagpt
from numbagpt.cli import main
from numbagpt.cli.options import OUTPUT
from support import (
    COMMAND,
    get_small_flags,
    read_directory,
    run_command,
    start_process,
    wait_for_process,
    write_list,
)
from systems import on_posix

MULTILINGUAL_NAMES = ["Анна", "สมชาย", "花子", "🐍🐍", "Mary Ann", "Jean-Luc", "O'Neil"]
requires_dev_full = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")


@pytest.fixture(params=["run", "train", "generate", "score"])
def command(request, names_file, names_model_file):
    """Return each command, with valid arguments."""
    return {
        "run": ["run", "-input", names_file],
        "train": ["train", names_file, *get_small_flags()],
        "generate": ["generate", "--model", names_model_file],
        "score": ["score", "anna", "--model", names_model_file],
    }[request.param]


def test_script_and_module_print_the_version():
    script = shutil.which("numbagpt", path=sysconfig.get_path("scripts"))
    for program in ([script], COMMAND):
        result = wait_for_process(start_process([*program, "--version"]))
        assert result.stdout.decode().strip() == f"numbagpt, version {numbagpt.__version__}"


def test_help_lists_the_commands(cli):
    command_rows = cli("-h").stdout.partition("Commands:\n")[2].splitlines()
    names = " ".join(line.split()[0] for line in command_rows)
    assert names == "explain export generate lab run score styles tokenize train"


def test_unknown_option_exits_with_2(cli, command):
    result = cli(*command, "--colour")
    assert (result.exit_code, result.stdout) == (2, "") and "--colour" in result.stderr


@pytest.mark.parametrize("name", sorted(main.commands.keys() - {"run", "styles"}))
def test_repeated_single_value_option_is_rejected(cli, name):
    parameters = main.get_command(None, name).params
    options = [parameter for parameter in parameters if isinstance(parameter, click.Option)]
    single_value_options = [option for option in options if not (option.multiple or option.is_flag)]
    assert single_value_options
    for option in single_value_options:
        result = cli(name, option.opts[0], "1", option.opts[-1], "2")
        assert (result.exit_code, result.stdout) == (2, "")
        assert f"{option.opts[-1]} may be given only once" in result.stderr
    assert not read_directory()


def test_flags_may_be_repeated_but_not_contradicted(cli, names_file):
    arguments = "train", names_file, *get_small_flags()
    assert "--header / --no-header may be" in cli(*arguments, "--header", "--no-header").stderr
    assert cli(*arguments, "--force", "--force").exit_code == 0


def test_positional_argument_is_not_counted_as_a_repeated_option(cli, names_model_file):
    result = cli("score", "--model", names_model_file, "--", "--model", "--model")
    assert "only once" not in result.stderr and "--model" in result.stdout


def test_run_uses_the_last_value_of_a_repeated_flag_like_go(cli, names_file):
    result = cli("run", "-input", names_file, "-seed", 5, "-seed", 2)
    assert result.stdout == numbagpt.report(2, names_file)


def test_seed_is_validated_before_the_download(cli, monkeypatch):
    monkeypatch.delattr("numbagpt.data.wordlists.default_list.download_file")
    result = cli("run", "-seed", 2**63)
    assert result.exit_code == 2 and "seed" in result.stderr


@pytest.mark.parametrize("path", ["out/", "out/.", ""])
def test_output_path_must_not_be_a_directory(path):
    with pytest.raises(click.BadParameter, match="names a directory"):
        OUTPUT.convert(path, None, None)


def test_windows_glob_expansion_is_disabled(monkeypatch):
    captured_options = {}
    monkeypatch.setattr(click.Group, "main", lambda _, **options: captured_options.update(options))
    main()
    assert captured_options["windows_expand_args"] is False


@pytest.mark.parametrize(("platform", "exit_code"), [("win32", 141), ("linux", 1)])
def test_einval_is_treated_as_a_broken_pipe_only_on_windows(cli, monkeypatch, platform, exit_code):
    def raise_einval(*_):
        monkeypatch.setattr(sys, "platform", platform)
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(numbagpt, "report", raise_einval, raising=False)
    assert cli("run").exit_code == exit_code


def test_broken_pipe_exits_with_141_and_no_error(command):
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    result = run_command(*command, stdout=write_descriptor)
    os.close(write_descriptor)
    assert result.returncode == 141 and "Error" not in result.stderr


def start_unbounded_generation(model_file):
    arguments = "generate", "--model", model_file, "-n", 10**15, "--allow-repeats"
    process = start_process([*COMMAND, *arguments])
    assert process.stdout.readline().strip().isalpha()
    return process


def test_names_are_streamed_until_the_pipe_closes(names_model_file):
    process = start_unbounded_generation(names_model_file)
    process.stdout.close()
    process.stdout = None
    assert wait_for_process(process).returncode == 141


@pytest.mark.parametrize(
    ("stop_signal", "exit_code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)]
)
@on_posix
def test_sigint_and_sigterm_exit_without_a_message(names_model_file, stop_signal, exit_code):
    process = start_unbounded_generation(names_model_file)
    process.send_signal(stop_signal)
    result = wait_for_process(process)
    assert (result.returncode, result.stderr) == (exit_code, "")


def assert_disk_full_error(*arguments):
    with Path("/dev/full").open("wb") as full_device:
        result = run_command(*arguments, stdout=full_device)
    assert result.returncode == 1 and "No space left" in result.stderr


@requires_dev_full
def test_output_to_a_full_disk_is_an_error(command):
    assert_disk_full_error(*command)


@requires_dev_full
@pytest.mark.parametrize("option", ["--help", "--version"])
def test_help_to_a_full_disk_is_an_error(option):
    assert_disk_full_error(option)


@on_posix
def test_closed_standard_streams_act_as_the_null_device(names_file):
    def run_with_closed_descriptor(descriptor, *arguments):
        return run_command(*arguments, preexec_fn=lambda: os.close(descriptor))

    assert run_with_closed_descriptor(1, "train", names_file, *get_small_flags()).returncode == 0
    assert "is empty" in run_with_closed_descriptor(0, "score", "--file", "-").stderr
    stdout = run_with_closed_descriptor(2, "generate", "-n", 3).stdout
    assert len(stdout.splitlines()) == 3  # log messages must not fall back to stdout


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_output_is_utf8_regardless_of_the_stdout_encoding(encoding):
    def capture_stdout(*arguments):
        result = run_command(*arguments, env={"PYTHONIOENCODING": encoding, "LC_ALL": "C"})
        assert result.returncode == 0
        return result.stdout.decode()

    path = write_list("list.txt", MULTILINGUAL_NAMES)
    assert capture_stdout("run", "-input", path) == numbagpt.report(input=path)
    assert "模型" in capture_stdout("train", path, "-o", "模型", *get_small_flags(steps=400))
    names = capture_stdout("generate", "--model", "模型", "--likeliest", "--allow-known", "-n", 7)
    assert sorted(names.splitlines()) == sorted(MULTILINGUAL_NAMES)
    rows = capture_stdout("score", "--model", "模型", "--file", path).splitlines()
    assert [row.split("\t")[0] for row in rows] == MULTILINGUAL_NAMES


@pytest.fixture(
    params=[
        "run -input",
        "train",
        "train names.txt --validation",
        "generate --input",
        "generate --input names.txt --known",
        "score anna --input",
        "score --input names.txt --file",
    ]
)
def list_command(request, names_file):
    """Return each command line whose next argument is the path of a list."""
    return request.param.split()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "does not exist"),
        ("directory", "is a directory"),
        (b" \n\n", "is empty"),
        (b"%PDF-1.7\n", "PDF"),
        (b"PK\x03\x04", "save as CSV UTF-8"),
        ("anna\nzoé\n".encode("cp1252"), "line 2"),
    ],
)
def test_invalid_list_exits_with_1_and_reports_the_file_and_the_cause(
    cli, list_command, content, cause
):
    if content == "directory":
        Path("bad.txt").mkdir()
    elif content:
        Path("bad.txt").write_bytes(content)
    result = cli(*list_command, "bad.txt")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "bad.txt" in result.stderr and cause in result.stderr
    assert not list(Path().glob("*model*"))
