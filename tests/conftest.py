"""Shared fixtures. Every test runs offline, in an empty directory, with one kernel cache."""

import logging
import os
import signal
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import numbagpt
from numbagpt.cli import main
from numbagpt.data.texts.default_text import TEXT_MIRROR_VARIABLE
from numbagpt.data.wordlists.default_list import MIRROR_VARIABLE, is_reference_list
from numbagpt.system.cache import CACHE_VARIABLE
from support import KERNEL_CACHE, NAMES, SMALL, SMALL_TEXT_OPTIONS, TEXT, write_list
from tools.golden import REFERENCE_LIST

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--forbid-skips", action="store_true", help="Fail if any test is skipped.")


def pytest_configure(config):
    if config.getoption("--snapshot-update"):
        raise pytest.UsageError("The goldens come only from the Go reference. Run `make golden`.")
    # A shell's background job ignores Ctrl-C, and would pass that on to the commands under test.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Set for the whole process, because fixtures of any scope and child processes need them.
    os.environ[MIRROR_VARIABLE] = "file:///no/such/names.txt"
    os.environ[TEXT_MIRROR_VARIABLE] = "file:///no/such/text.txt"
    os.environ[CACHE_VARIABLE] = str(KERNEL_CACHE)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--forbid-skips") and reporter.stats.get("skipped"):
        reporter.write_line("\nA skipped test counts as a failure here.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True)
def _use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _reset_logger():
    """Undo the command line's configuration of the logger."""
    yield
    logger = logging.getLogger("numbagpt")
    logger.handlers, logger.propagate = [], True
    logger.setLevel(logging.NOTSET)


@pytest.fixture(scope="session")
def reference_list():
    if not is_reference_list(REFERENCE_LIST):
        pytest.skip("input.txt is missing, or is not the reference list: run `make input.txt`")
    return REFERENCE_LIST


@pytest.fixture
def cli():
    """Run a command in this process. An exception that would be a traceback fails the test."""

    def invoke(*arguments, stdin=None):
        return CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)

    return invoke


@pytest.fixture
def names_file():
    return write_list("names.txt", NAMES)


@pytest.fixture(scope="session")
def names_model():
    return numbagpt.train(NAMES, **SMALL | {"steps": 300})


@pytest.fixture(scope="session")
def names_model_file(names_model, tmp_path_factory):
    """Return a path that all tests share, so none may modify the file."""
    path = tmp_path_factory.mktemp("model") / "names.safetensors"
    names_model.save(path)
    return path


@pytest.fixture
def text_file():
    path = Path("book.txt")
    path.write_bytes(TEXT.encode())
    return path


@pytest.fixture(scope="session")
def text_model():
    return numbagpt.train_text(TEXT, **SMALL_TEXT_OPTIONS | {"steps": 200})


@pytest.fixture(scope="session")
def text_model_file(text_model, tmp_path_factory):
    """Return a path that all tests share, so none may modify the file."""
    path = tmp_path_factory.mktemp("model") / "book.safetensors"
    text_model.save(path)
    return path
