"""Compiles entry points to object code. `engine/kernel_loader.py` runs this as a subprocess.

The arguments are names such as `train-float32`. It writes each one's code to a file of that name.
"""

import gc
import importlib
import os
import struct
import sys
from pathlib import Path
from typing import NoReturn

import llvmlite.binding as llvm
from numba import types
from numba.core.codegen import JITCodeLibrary, JITCPUCodegen
from numba.core.errors import NumbaError

from numbagpt.kernels.compiler import jit, target
from numbagpt.kernels.compiler.struct_types import StructType

# These do no arithmetic. Windows requires a call to the last before a large stack frame.
_ALLOWED_SYMBOLS = {"memcpy", "memmove", "memset", "__chkstk"}
KERNEL_RESTRICTIONS = """\
A kernel runs without Python and without the C library, so it cannot print, allocate, raise, or call
`math` or NumPy functions. It may use loops, indexing, + - * /, other kernels, the operations of
kernels/simd/tiles.py (fma, sqrt, select_less, ...) and exp and log of kernels/simd/math.py.
To inspect a value, read it from model.trace(word), or print it in numbagpt/plain.py.
docs/changing-the-network.md has an example."""


def compile_entry_point(name: str) -> bytes:
    entry, precision = name.split("-")
    function = getattr(importlib.import_module(f"numbagpt.kernels.entry_points.{entry}"), entry)
    structs = [cls for key, cls in function.py_func.__annotations__.items() if key != "return"]
    signature = tuple(
        StructType(struct_class, getattr(types, precision)) for struct_class in structs
    )
    try:
        function.compile(signature)
    except NumbaError as error:
        _exit_with_error(str(error)[:1200])
    compiled = function.overloads[signature]

    module = llvm.parse_bitcode(compiled.library._final_module.as_bitcode())
    for symbol in (*module.functions, *module.global_variables):
        if symbol.name == compiled.fndesc.mangled_name:
            symbol.name = "entry"
        elif not symbol.is_declaration:
            symbol.linkage = "internal"
    for function in module.functions:
        # One huge function would spill more registers, and hide its parts from a profiler.
        # Numba's own helpers, such as the one behind `int`, must not stay calls.
        is_kernel = not function.is_declaration and function.name.startswith("_ZN8numbagpt")
        if is_kernel and b"alwaysinline" not in b" ".join(function.attributes):
            function.add_function_attribute("noinline")
    machine = target.create_target_machine()
    # The kernels are vectorised and unrolled by hand; more of either only lengthens short loops.
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_unrolling = tuning.loop_vectorization = tuning.slp_vectorization = False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)

    # Numba's runtime is absent when this code is loaded, and calling it would crash the process.
    for symbol in (*module.functions, *module.global_variables):
        if symbol.is_declaration and not symbol.name.startswith("llvm."):
            _exit_with_error(f"{name} needs the external symbol {symbol.name}.")
    # The code generator adds calls of its own, whose results could differ between systems.
    code = bytes(machine.emit_object(module))
    if calls := find_external_symbols(code) - _ALLOWED_SYMBOLS:
        _exit_with_error(f"On this CPU, {name} needs the external symbol {min(calls)}.")
    return code


def find_external_symbols(code: bytes) -> set[str]:
    """Return the undefined symbols. It reads ELF, which LLVM emits except on a Mac."""
    if not code.startswith(b"\x7fELF\2\1"):  # 64 bits, little-endian
        return set()
    table, size, count = struct.unpack_from("<Q10xHH", code, 0x28)
    sections = [struct.unpack_from("<4xI16xQQI", code, table + i * size) for i in range(count)]
    _, offset, length, names = next(section for section in sections if section[0] == 2)  # SYMTAB
    symbols = struct.iter_unpack("<I2xH16x", code[offset : offset + length])
    starts = [sections[names][1] + name for name, section in symbols if name and not section]
    return {code[start : code.index(0, start)].decode() for start in starts}


def _exit_with_error(reason: str) -> NoReturn:
    raise SystemExit(f"{reason}\n\n{KERNEL_RESTRICTIONS}")


def _skip_unused_work() -> None:
    """Disable Numba's Python wrappers, per-function code generation and optimization.

    This process calls no kernel, so none of them is needed. That saves about two seconds.
    """
    jit.OPTIONS["no_cpython_wrapper"] = True
    JITCodeLibrary._finalize_specific = JITCodeLibrary._optimize_final_module = lambda _: None
    JITCodeLibrary._optimize_functions = lambda *_: None
    JITCodeLibrary.get_pointer_to_function = lambda library, _: library._ensure_finalized() or 0
    JITCPUCodegen.set_env = lambda *_: None
    gc.disable()


if __name__ == "__main__":
    _skip_unused_work()
    for kernel_name in sys.argv[1:]:
        Path(kernel_name).write_bytes(compile_entry_point(kernel_name))
    os._exit(0)  # finalizing the interpreter would take a tenth of the time
