"""Compile the kernels once per machine, cache their object code, and call it.

Importing Numba takes many times as long as the reference training. So it runs only in a child
process on first use, and later starts load the object code with llvmlite alone.
"""

import ctypes
import hashlib
import logging
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from numbagpt.errors import CompileError, NumbaGPTError
from numbagpt.kernels.compiler import target
from numbagpt.kernels.structs.base import Struct
from numbagpt.system.cache import get_cache_directory, write_cache_file
from numbagpt.system.thread_pool import get_available_cores, run_parallel

FILL_RANDOM = "fill_random-float64"
_KERNEL_DIRECTORY = Path(target.__file__).parents[1]
_CHECKSUM_BYTES = 32

_entry_points: dict[str, tuple[Callable[..., int], Any]] = {}
_load_lock, _llvm_lock = threading.Lock(), threading.Lock()
_logger = logging.getLogger("numbagpt")


def _reset_locks_in_child() -> None:
    """Release the locks: a fork copies them, but not the threads that hold them."""
    global _load_lock
    _load_lock = threading.Lock()
    _llvm_lock.release()


if sys.platform != "win32":
    # LLVM has locks of its own, so a fork waits until no thread is inside LLVM.
    os.register_at_fork(
        before=_llvm_lock.acquire,
        after_in_parent=_llvm_lock.release,
        after_in_child=_reset_locks_in_child,
    )


def call_kernel(name: str, *arguments: Struct) -> int:
    """Run an entry point, such as `train-float32`, without the GIL, and return its result."""
    if name not in _entry_points:
        load_kernels(name)
    # Numba's calling convention: pointers to the result and to an exception come first.
    result, exception = ctypes.c_int64(), ctypes.c_void_p()
    addresses = [ctypes.c_void_p(argument.address) for argument in arguments]
    if status := _entry_points[name][0](ctypes.byref(result), ctypes.byref(exception), *addresses):
        raise NumbaGPTError(
            f"The kernel {name} raised an exception (status {status}), so its results are invalid. "
            "If you changed a kernel, check for a `range` with step 0."
        )
    return result.value


def load_kernels(*names: str) -> None:
    """Load these entry points. Those missing from the cache are compiled in parallel, so a command
    should name all that it needs in one call."""
    with _load_lock:
        with _llvm_lock:
            target.get_cpu()  # the first call queries LLVM
        codes = {name: _read_cache(name) for name in names if name not in _entry_points}
        if missing := [name for name, code in codes.items() if not code]:
            _log_compilation_once()
            codes |= _compile_kernels(missing)
        with _llvm_lock:
            _entry_points.update({name: _link_object_code(code) for name, code in codes.items()})


@cache
def _log_compilation_once() -> None:
    _logger.info("Compiling kernels for this machine. That takes a few seconds, once.")


def _link_object_code(code: bytes) -> tuple[Callable[..., int], Any]:
    """Return the entry point, and the execution engine that owns its memory."""
    machine = target.create_target_machine()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return ctypes.CFUNCTYPE(ctypes.c_int32)(engine.get_function_address("entry")), engine


def _compile_kernels(names: list[str]) -> dict[str, bytes]:
    import subprocess
    import tempfile

    # `train` takes as long to compile as all others together, which share their forward pass.
    train_names = [name for name in names if name.startswith("train")] or names[:1]
    other_names = [name for name in names if name not in train_names]
    groups = [train_names, other_names] if other_names and get_available_cores() > 1 else [names]
    # Numba's debugging options would change or break the code that every later run uses.
    # Its optimiser is off, because `build` optimises once, at the end.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("NUMBA_")}
    cpu_name, cpu_features = target.get_cpu()
    environment |= {"NUMBA_CPU_NAME": cpu_name, "NUMBA_CPU_FEATURES": cpu_features}
    environment |= {
        "NUMBA_OPT": "0",
        "PYTHONPATH": os.pathsep.join(_get_import_path()),
    }
    codes = {}

    def compile_group(index: int) -> None:
        command = [sys.executable, "-P", "-m", "numbagpt.kernels.compiler.build", *groups[index]]
        # Numba would read a `.numba_config.yaml` in the working directory. The code comes back in
        # files, since a `sitecustomize.py` may write to stdout.
        with tempfile.TemporaryDirectory() as directory:
            child = subprocess.run(
                command, cwd=directory, env=environment, capture_output=True, check=False
            )
            if child.returncode:
                reason = child.stderr.decode(errors="replace").strip()[-2000:]
                raise CompileError(f"The kernels did not compile for the CPU {cpu_name}:\n{reason}")
            for name in groups[index]:
                codes[name] = Path(directory, name).read_bytes()
                _write_cache(name, codes[name])

    run_parallel(compile_group, len(groups))
    return codes


def _get_import_path() -> list[str]:
    """Return a path on which the child finds this process's packages, even if not installed."""
    package_parent = str(_KERNEL_DIRECTORY.parent.parent)
    return list(dict.fromkeys([*map(os.path.abspath, filter(None, sys.path)), package_parent]))


@cache
def _compute_cache_key() -> str:
    """Return a hash of everything that determines the object code."""
    numba = find_spec("numba")  # without importing it
    if numba is None or numba.origin is None:
        raise CompileError("Numba is not installed. Install numbagpt with its dependencies.")
    digest = hashlib.sha256(repr((llvmlite.__version__, sys.platform, target.get_cpu())).encode())
    for source in (
        Path(numba.origin).with_name("_version.py"),
        *sorted(_KERNEL_DIRECTORY.rglob("*.py")),
    ):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:24]


def _get_cache_path(name: str) -> Path:
    return get_cache_directory() / f"{name}-{_compute_cache_key()}.bin"


def _compute_checksum(path: Path, code: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + code).digest()


def _read_cache(name: str) -> bytes:
    """Return the object code, or b"" if the file is missing, corrupt, or another user's."""
    path = _get_cache_path(name)
    with suppress(OSError), path.open("rb") as file:
        is_own_file = os.name != "posix" or os.fstat(file.fileno()).st_uid == os.geteuid()
        checksum, code = file.read(_CHECKSUM_BYTES), file.read()
        if is_own_file and checksum == _compute_checksum(path, code):
            return code
    return b""


def _write_cache(name: str, code: bytes) -> None:
    path = _get_cache_path(name)
    write_cache_file(path, _compute_checksum(path, code) + code)
