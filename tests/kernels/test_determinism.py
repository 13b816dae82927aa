"""Results are bit-identical for every CPU, vector width and thread count."""

import platform
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import numbagpt
from engine_digests import UNALIGNED, compute_digests
from numbagpt.engine.sharding import partition_sequences
from numbagpt.kernels.compiler import target
from numbagpt.storage.model_file import serialize_model
from support import NAMES, copy_patched_package, run_python
from tools.golden import ROOT

PRINT_DIGESTS = """
import sys
sys.path.append(sys.argv[1])
from engine_digests import compute_digests
from numbagpt.kernels.compiler import target
digests = compute_digests("float32") + compute_digests("float64")
print(target.get_cpu()[0], target.get_vector_bytes(), *digests, sep="\\n")
"""
PRINT_ASSEMBLY = """
import llvmlite.binding as llvm
from numbagpt.kernels.compiler import build, jit
jit.OPTIONS["no_cpython_wrapper"] = True
llvm.TargetMachine.emit_object = lambda machine, module: machine.emit_assembly(module).encode()
print(build.compile_entry_point("train-float32").decode())
"""
requires_x86 = pytest.mark.skipif(
    platform.machine() not in ("x86_64", "AMD64"), reason="requires x86-64"
)
requires_avx2 = pytest.mark.skipif("+avx2" not in target.get_cpu()[1], reason="requires AVX2")


@pytest.fixture(scope="module")
def host_digests():
    return compute_digests("float32") + compute_digests("float64")


def compute_subprocess_digests(env):
    """Return the CPU name, the vector width in bytes and the digests, under these variables."""
    result = run_python(PRINT_DIGESTS, ROOT / "tests", env=env)
    cpu_name, vector_bytes, *digests = result.stdout.decode().splitlines()
    return cpu_name, int(vector_bytes), digests


@requires_x86
def test_generic_cpu_matches_the_host(host_digests):
    actual = compute_subprocess_digests({"NUMBA_CPU_NAME": "generic"})
    assert actual == ("generic", 16, host_digests)


@requires_avx2
def test_haswell_matches_the_host(host_digests):
    actual = compute_subprocess_digests({"NUMBA_CPU_NAME": "haswell"})
    assert actual == ("haswell", 32, host_digests)


def test_64_byte_vectors_match_the_host(host_digests, tmp_path):
    """On a CPU with narrower registers, LLVM splits each vector; the kernels' logic is the same."""
    patch = "def get_vector_bytes(): return 64"
    env = copy_patched_package(tmp_path / "patched", "kernels/compiler/target.py", patch)
    assert compute_subprocess_digests(env)[1:] == (64, host_digests)


@requires_x86
def test_avx512_code_uses_zmm_registers():
    env = {"NUMBA_CPU_NAME": "skylake-avx512", "NUMBA_OPT": 0}
    lines = run_python(PRINT_ASSEMBLY, env=env).stdout.decode().splitlines()
    fma_instructions = [line for line in lines if "vfmadd" in line and "ps" in line.split()[0]]
    assert len(fma_instructions) > 100
    assert all("zmm" in line for line in fma_instructions)


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_model_file_is_independent_of_thread_count(precision, monkeypatch):
    monkeypatch.setattr("numbagpt.engine.trainer.get_available_cores", lambda: 64)
    options = UNALIGNED | {"batch": 130, "precision": precision}
    models = [numbagpt.train(NAMES, **options, threads=count) for count in (1, 2, 3, 7, 64)]
    assert len({serialize_model(model.language_model, model.history) for model in models}) == 1


def test_scores_and_names_are_independent_of_thread_count():
    model, words = numbagpt.train(NAMES, **UNALIGNED), NAMES * 20
    assert len(partition_sequences(model.language_model.config, len(words), 5)) == 5
    scores, names = model.score(words, threads=1), model.generate(4000, seed=1, threads=1)
    for thread_count in (2, 5):
        assert np.array_equal(model.score(words, threads=thread_count), scores)
        assert model.generate(4000, seed=1, threads=thread_count) == names


def test_generating_and_scoring_are_thread_safe(names_model):
    def generate_and_score(seed):
        return names_model.generate(300, seed=seed), names_model.score(NAMES[seed:]).tolist()

    with ThreadPoolExecutor(4) as pool:
        actual = list(pool.map(generate_and_score, range(12)))
    assert actual == list(map(generate_and_score, range(12)))
