"""The CPU that the kernels are compiled for."""

import os
from contextlib import suppress
from functools import cache

import llvmlite.binding as llvm


@cache
def get_cpu() -> tuple[str, str]:
    """Return LLVM's CPU name and features: the host's, unless Numba's variables override them."""
    name = os.environ.get("NUMBA_CPU_NAME", "")
    features = ""
    if not name:
        with suppress(RuntimeError):  # LLVM cannot list the features of every kind of CPU
            features = llvm.get_host_cpu_features().flatten()
    return name or llvm.get_host_cpu_name(), os.environ.get("NUMBA_CPU_FEATURES", features)


def create_target_machine() -> llvm.TargetMachine:
    """Return a new code generator for that CPU."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name, features = get_cpu()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(name, features, opt=2, codemodel="jitdefault", jit=True)


def get_vector_bytes() -> int:
    """Return the width of the CPU's vector registers."""
    return 64 if "zmm" in _compile_probe() else 32 if "ymm" in _compile_probe() else 16


def has_fma() -> bool:
    return "fmaf" not in _compile_probe()


@cache
def _compile_probe() -> str:
    """Return the assembly of a wide x·x + x. It shows the features that a CPU name implies."""
    v = "<16 x float>"
    source = f"""
        declare {v} @llvm.fma.v16f32({v}, {v}, {v})
        define {v} @probe({v} %x) {{
            %y = call {v} @llvm.fma.v16f32({v} %x, {v} %x, {v} %x)
            ret {v} %y
        }}"""
    return str(create_target_machine().emit_assembly(llvm.parse_assembly(source)))
