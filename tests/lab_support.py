"""A lab server on a free loopback port, for the duration of a test module."""

import signal
from contextlib import contextmanager

import pytest

from support import COMMAND, NAMES, start_process, wait_for_process, write_list


@contextmanager
def run_lab(directory, stop_signal=signal.SIGINT, options=("--no-open",), env=None):
    """Yield the lab's URL. Assert that it exits on `stop_signal`, with no stderr and no files."""
    write_list(directory / "input.txt", NAMES)
    process = start_process([*COMMAND, "lab", "--port=0", *options], env, cwd=directory)
    try:
        yield process.stdout.readline().decode().split()[-1]
    finally:
        process.send_signal(stop_signal)
        result = wait_for_process(process)
    assert (result.returncode, result.stderr) == (128 + stop_signal, "")
    assert [path.name for path in directory.iterdir()] == ["input.txt"]


@pytest.fixture(scope="module")
def lab_url(tmp_path_factory):
    with run_lab(tmp_path_factory.mktemp("lab")) as url:
        yield url
