"""The direction of imports, and the absence of import cycles."""

import ast
from graphlib import TopologicalSorter

import pytest

from tools.golden import ROOT

# A package imports only from those after it.
LAYERS = [
    *("__main__", "cli", "lab", "__init__", "training", "model", "explain", "reference"),
    *("generation", "recipes", "pretrained", "baselines", "storage", "vocabulary_resizing"),
    *("word_language_model", "text_language_model", "language_model"),
    *("data", "tokenizers", "engine", "system", "kernels"),
    *("settings", "errors", "arrays", "plain"),
]
KERNEL_LAYERS = [
    *("entry_points", "decoding", "optim", "gpt", "runtime", "attention", "simd", "compiler"),
    "structs",
]
# All other kernel modules import Numba, which a warm start must not wait for.
NUMBA_FREE_KERNELS = "numbagpt.kernels.structs", "numbagpt.kernels.compiler.target"
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "numbagpt").rglob("*.py")
}


def get_layer(module, depth=1):
    return [*module.split("."), "__init__"][depth]


def iter_imports(module):
    """Yield every imported module, also inside functions and under `TYPE_CHECKING`."""
    for node in ast.walk(ast.parse(MODULES[module].read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import."
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                yield name if name in MODULES else node.module


@pytest.mark.parametrize("module", sorted(MODULES))
def test_imports_point_to_lower_layers(module):
    layer = get_layer(module)
    for name in iter_imports(module):
        library = name.partition(".")[0]
        if library == "numbagpt":
            assert LAYERS.index(layer) <= LAYERS.index(get_layer(name)) < len(LAYERS) - 1, name
        if name.startswith("numbagpt.kernels"):
            assert layer in ("engine", "kernels"), name
            if layer == "kernels":
                own_index = KERNEL_LAYERS.index(get_layer(module, 2))
                assert KERNEL_LAYERS.index(get_layer(name, 2)) >= own_index, name
        if layer != "kernels" or module.startswith(NUMBA_FREE_KERNELS):
            assert library != "numba", name
            assert not name.startswith("numbagpt.kernels") or name.startswith(NUMBA_FREE_KERNELS)
        assert layer != "engine" or name != "numbagpt.settings"
        assert library != "click" or layer == "cli", name
        assert library not in ("tools", "tests"), name


def test_modules_have_no_import_cycle():
    graph = {module: MODULES.keys() & iter_imports(module) for module in MODULES}
    assert set(TopologicalSorter(graph).static_order()) == set(MODULES)  # or it raises CycleError
