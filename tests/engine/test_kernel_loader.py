"""The cache of object code. Most tests compile only `fill_random`, which is the fastest."""

import shutil
import sys
from pathlib import Path

import pytest

from numbagpt.cli import main
from numbagpt.engine import kernel_loader
from numbagpt.kernels.compiler import target
from numbagpt.kernels.compiler.build import find_external_symbols
from numbagpt.system.cache import CACHE_VARIABLE
from support import (
    COMMAND,
    TIMEOUT_SECONDS,
    copy_patched_package,
    run_command,
    run_python,
    start_process,
    wait_for_process,
)
from systems import on_posix
from tools.golden import CASES

CASE = next(case for case in CASES if case.name == "umlauts")
RUN = "run", "-seed", CASE.seed, "-input", CASE.path
RUN_KERNELS = "train-float64", "score-float64", "sample-float64", kernel_loader.FILL_RANDOM
PRINT_FIRST_OUTPUT = (
    "from numbagpt.engine.rng import Generator; print(Generator(1).sample_bits(1)[0])"
)
FIRST_OUTPUT = b"17168285775449168363"  # in Go
PRINT_LOADED_MODULES = """
import sys
from numbagpt.cli import main
main(sys.argv[1:], standalone_mode=False)
print(*sys.modules, file=sys.stderr)
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """Return a private copy of the cache, warm for `run`."""
    kernel_loader.load_kernels(*RUN_KERNELS)
    directory = tmp_path / "cache"
    directory.mkdir()
    for name in RUN_KERNELS:
        shutil.copy(kernel_loader._get_cache_path(name), directory)
    monkeypatch.setenv(CACHE_VARIABLE, str(directory))
    return directory


def assert_golden_report(result):
    assert (result.returncode, result.stdout) == (0, CASE.golden.read_bytes())


def get_loaded_modules(*arguments):
    return set(run_python(PRINT_LOADED_MODULES, *arguments).stderr.split())


def test_corrupt_file_is_recompiled_with_one_line_on_stderr(cache):
    path = kernel_loader._get_cache_path(kernel_loader.FILL_RANDOM)
    path.write_bytes(path.read_bytes()[:-100])
    first, second = run_command(*RUN), run_command(*RUN)
    assert_golden_report(first)
    assert_golden_report(second)
    [added] = set(first.stderr.splitlines()) - set(second.stderr.splitlines())
    assert added.startswith("Compiling")


@pytest.mark.parametrize("corruption", ["empty", "flipped bit", "another kernel", "directory"])
def test_corrupt_code_is_never_loaded(cache, corruption):
    path = kernel_loader._get_cache_path(kernel_loader.FILL_RANDOM)
    assert kernel_loader._read_cache(kernel_loader.FILL_RANDOM)
    content = path.read_bytes()
    path.unlink()
    if corruption == "directory":
        path.mkdir()
    elif corruption == "another kernel":
        shutil.copy(kernel_loader._get_cache_path("score-float64"), path)
    elif corruption == "flipped bit":
        path.write_bytes(content[:500] + bytes([content[500] ^ 1]) + content[501:])
    else:
        path.touch()
    assert not kernel_loader._read_cache(kernel_loader.FILL_RANDOM)


@on_posix
def test_code_of_another_user_is_never_loaded(cache, monkeypatch):
    monkeypatch.setattr(kernel_loader.os, "geteuid", lambda: cache.stat().st_uid + 1)
    assert not kernel_loader._read_cache(kernel_loader.FILL_RANDOM)


def test_concurrent_first_runs_share_the_cache(cache):
    kernel_loader._get_cache_path(kernel_loader.FILL_RANDOM).unlink()
    processes = [start_process([*COMMAND, *RUN]) for _ in range(2)]
    for result in [wait_for_process(process) for process in processes]:
        assert_golden_report(result)
    assert kernel_loader._read_cache(kernel_loader.FILL_RANDOM)
    assert len(list(cache.iterdir())) == len(RUN_KERNELS)


FORK_WHILE_COMPILING = f"""
import os, signal, threading
from numbagpt.engine import kernel_loader
compiling, forked, compile = threading.Event(), threading.Event(), kernel_loader._compile_kernels
def compile_after_fork(names):
    compiling.set(), forked.wait()
    return compile(names)
kernel_loader._compile_kernels = compile_after_fork
threading.Thread(target=kernel_loader.load_kernels, args=[kernel_loader.FILL_RANDOM]).start()
compiling.wait()
child = os.fork()
if child:
    os.waitpid(child, 0), forked.set()
else:
    signal.alarm({TIMEOUT_SECONDS // 2})
    kernel_loader._compile_kernels = compile
    {PRINT_FIRST_OUTPUT}
"""


@on_posix
def test_fork_during_compilation_does_not_deadlock(cache):
    kernel_loader._get_cache_path(kernel_loader.FILL_RANDOM).unlink()
    assert run_python(FORK_WHILE_COMPILING).stdout.strip() == FIRST_OUTPUT


def test_editing_an_inlined_kernel_invalidates_the_cache(cache, tmp_path):
    assert run_python(PRINT_FIRST_OUTPUT).stdout.strip() == FIRST_OUTPUT
    edit = "@inline\ndef mix_bits(high, low): return U64(42)"
    env = copy_patched_package(tmp_path / "edited", "kernels/runtime/pcg.py", edit)
    assert run_python(PRINT_FIRST_OUTPUT, env=env).stdout.strip() == b"42"


def test_compile_error_includes_the_cause(cache, tmp_path):
    env = copy_patched_package(
        tmp_path / "edited", "kernels/runtime/pcg.py", "raise SystemExit('a typo')"
    )
    code = "from numbagpt.engine.kernel_loader import *\ntry: load_kernels(FILL_RANDOM)\n"
    code += "except CompileError as error: print(error)"
    assert b"a typo" in run_python(code, env=env).stdout


def test_cache_key_depends_on_the_cpu():
    code = "import numbagpt.engine.kernel_loader as k; print(k._get_cache_path(k.FILL_RANDOM))"
    environments = [{}, {"NUMBA_CPU_NAME": "generic"}, {"NUMBA_CPU_FEATURES": "-avx"}]
    assert len({run_python(code, env=env).stdout for env in environments}) == 3


@on_posix
def test_unwritable_home_and_numba_disable_jit_are_tolerated(tmp_path, monkeypatch):
    """Root may write anywhere, except below a file."""
    monkeypatch.delenv(CACHE_VARIABLE)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    Path("file").touch()
    env = {"HOME": tmp_path / "file" / "home", "NUMBA_DISABLE_JIT": 1}
    assert run_python(PRINT_FIRST_OUTPUT, env=env).stdout.strip() == FIRST_OUTPUT
    assert list(tmp_path.iterdir()) == [tmp_path / "file"]


@on_posix
def test_default_cache_directory_is_private(tmp_path, monkeypatch):
    monkeypatch.delenv(CACHE_VARIABLE)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    kernel_loader._write_cache(kernel_loader.FILL_RANDOM, b"code")
    [path] = tmp_path.rglob("*.bin")
    assert path.parent.stat().st_mode & 0o077 == 0


def test_warm_commands_import_no_numba(names_model_file):
    kernel_loader.load_kernels(*RUN_KERNELS)
    for command in (
        RUN,
        *([name, "a", "--model", names_model_file] for name in ("generate", "score")),
    ):
        modules = get_loaded_modules(*command)
        assert "llvmlite" in modules and not modules & {"numba", "rich", "urllib.request"}


@pytest.mark.parametrize("command", ["", *main.commands])
def test_help_loads_neither_numpy_nor_llvm(command):
    modules = get_loaded_modules(*command.split(), "--help")
    assert "click" in modules and not modules & {"numpy", "llvmlite", "numba"}


@pytest.mark.skipif(sys.platform == "darwin", reason="reads ELF")
@pytest.mark.parametrize("name", [*RUN_KERNELS, "train-float32", "score-float32", "sample-float32"])
def test_object_code_does_not_call_libm(name):
    kernel_loader.load_kernels(name)
    symbols = find_external_symbols(kernel_loader._read_cache(name))
    assert symbols <= {"memcpy", "memmove", "memset", "__chkstk"}


@pytest.mark.skipif(
    sys.platform == "darwin" or "+sse2" not in target.get_cpu()[1], reason="x86 ELF"
)
def test_external_call_from_the_code_generator_is_rejected(cache, tmp_path):
    env = copy_patched_package(tmp_path / "edited", "kernels/simd/tiles.py", "HAS_FMA = True")
    code = "from numbagpt.engine.kernel_loader import *\ntry: load_kernels('score-float32')\n"
    code += "except CompileError as error: print(error)"
    result = run_python(code, env=env | {"NUMBA_CPU_NAME": "generic"})
    assert b"needs the external symbol fma" in result.stdout


@pytest.mark.parametrize("option", ["disable_jit: 1", "boundscheck: 1"])
def test_numba_config_file_in_the_working_directory_is_ignored(cache, option):
    def measure_recompiled_size():
        kernel_loader._get_cache_path(kernel_loader.FILL_RANDOM).unlink()
        assert run_python(PRINT_FIRST_OUTPUT).stdout.strip() == FIRST_OUTPUT
        return len(kernel_loader._read_cache(kernel_loader.FILL_RANDOM))

    expected = measure_recompiled_size()
    Path(".numba_config.yaml").write_text(option)
    assert measure_recompiled_size() == expected


def test_sitecustomize_may_print(cache):
    kernel_loader._get_cache_path(kernel_loader.FILL_RANDOM).unlink()
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text("print('hello', flush=True)")
    result = run_python(PRINT_FIRST_OUTPUT, env={"PYTHONPATH": "site"})
    assert result.stdout.split() == [b"hello", FIRST_OUTPUT]


def test_exception_in_a_kernel_is_an_error(cache, tmp_path):
    edit = "@kernel\ndef fill_random(args: RandomFillArgs) -> int:\n"
    edit += "    return len(range(0, 5, len(args.normals)))"
    env = copy_patched_package(tmp_path / "edited", "kernels/entry_points/fill_random.py", edit)
    code = f"try: {PRINT_FIRST_OUTPUT}\nexcept Exception as error: print(error)"
    assert b"fill_random-float64 raised an exception" in run_python(code, env=env).stdout
