"""The edits of `docs/changing-the-network.md`, applied to a copy of the project."""

import re
import shutil
from pathlib import Path

import pytest

from support import run_python
from tools.golden import ROOT

GUIDE = (ROOT / "docs" / "changing-the-network.md").read_text("utf-8")
PLAIN_MODULE = "numbagpt/plain.py"
ACTIVATION_MODULE = "numbagpt/kernels/gpt/activation.py"
EXPORT_MODULE = "numbagpt/storage/onnx_export.py"
EXPORT_RANDOM_MODEL = """
from numbagpt.errors import OutputError
from numbagpt.storage.onnx_export import export_onnx
from tests.support import make_random_model
try:
    export_onnx(make_random_model("abc", precision="float64"), "model.onnx")
except OutputError as error:
    print(error)
"""
RUN_PYTEST = "import pytest; raise SystemExit(pytest.main())"
PRINT_COMPILE_ERROR = """
from numbagpt.engine.kernel_loader import load_kernels
from numbagpt.errors import CompileError
try:
    load_kernels("score-float32")
except CompileError as error:
    print(error)
"""


@pytest.fixture
def run_in_copy(tmp_path):
    """Copy the project to the working directory, and return a `run_python` that imports it."""
    for directory in ("numbagpt", "tests", "tools"):
        shutil.copytree(ROOT / directory, directory, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    return lambda code, *arguments: run_python(code, *arguments, env={"PYTHONPATH": tmp_path})


def replace_once(path, old, new):
    source = Path(path).read_text("utf-8")
    assert source.count(old) == 1
    Path(path).write_text(source.replace(old, new), "utf-8")


def test_diffs_of_the_guide_pass_the_gradient_checks_and_the_export(run_in_copy):
    def run_gradient_checks(path):
        return run_in_copy(RUN_PYTEST, path, "-xk", "gradient and not float32").returncode

    forward_edit, backward_edit, *kernel_edits, export_edit = (
        (old, new.replace("\n+", "\n").removeprefix("\n"))
        for old, new in re.findall(r"^-(.+)((?:\n\+.+)+)", GUIDE, re.M)
    )
    replace_once(PLAIN_MODULE, *forward_edit)
    assert run_gradient_checks("tests/test_plain.py") == pytest.ExitCode.TESTS_FAILED
    replace_once(PLAIN_MODULE, *backward_edit)
    assert run_gradient_checks("tests/test_plain.py") == pytest.ExitCode.OK
    for edit in kernel_edits:
        replace_once(ACTIVATION_MODULE, *edit)
    assert run_gradient_checks("tests/kernels/test_kernels.py") == pytest.ExitCode.OK

    assert EXPORT_MODULE in run_in_copy(EXPORT_RANDOM_MODEL).stdout.decode()
    assert not Path("model.onnx").exists()
    replace_once(EXPORT_MODULE, *export_edit)
    assert run_in_copy(EXPORT_RANDOM_MODEL).stdout == b"" and Path("model.onnx").exists()


def test_every_file_that_the_guide_names_exists():
    paths = re.findall(r"`(numbagpt/[^`]+)`", GUIDE)
    assert EXPORT_MODULE in paths and [path for path in paths if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("statement", ["print(t)", "y = math.tanh(x)"])
def test_compile_error_lists_the_kernel_restrictions(run_in_copy, statement):
    store_call = "store(active, feature, t, y)"
    replace_once(ACTIVATION_MODULE, "import Matrix", "import Matrix\nimport math")
    replace_once(ACTIVATION_MODULE, store_call, f"{store_call}; {statement}")
    message = run_in_copy(PRINT_COMPILE_ERROR).stdout.decode()
    assert "It may use" in message and "model.trace" in message
