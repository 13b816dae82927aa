"""Storage for weights, and for gradients and optimizer moments of the same shapes."""

from collections.abc import Mapping

from numbagpt.arrays import Matrix
from numbagpt.engine.config import ModelConfig
from numbagpt.engine.memory import BufferLayout, allocate_aligned, pad_parameter_shape
from numbagpt.kernels.structs.base import get_field_metadata
from numbagpt.kernels.structs.weights import LayerWeights, Weights


class Parameters:
    """`set_count` sets of a network's tensors, initially zero. Each is one row of `flat`."""

    def __init__(self, config: ModelConfig, set_count: int = 1) -> None:
        self.config, self.specs = config, dict(config.iter_parameter_specs())
        shapes = {name: config.resolve_shape(spec) for name, spec in self.specs.items()}
        padded_shapes = {name: pad_parameter_shape(shapes[name], config.dtype) for name in shapes}
        self.layout = BufferLayout(shapes, padded_shapes)
        flat = allocate_aligned(set_count * self.layout.size, config.dtype)
        self.flat: Matrix = flat.reshape(set_count, -1)

    def get_fused_tensors(self, set_index: int = 0) -> dict[str, Matrix]:
        """Return views of the tensors as the kernels use them, with `qkv` as one matrix."""
        return self.layout.create_views(self.flat[set_index])

    def get_state_dict(self, set_index: int = 0) -> dict[str, Matrix]:
        """Return views of the tensors under their names in the model file, except empty ones."""
        return {
            name: matrix
            for fused_name, fused in self.get_fused_tensors(set_index).items()
            for name, matrix in split_fused_tensor(
                fused_name, fused, self.specs[fused_name].fused_names
            ).items()
            if len(matrix)
        }

    def is_indexed_by_token(self, name: str) -> bool:
        return name in self.specs and self.specs[name].rows == "V"

    def to_struct(self, set_index: int = 0, replacements: Mapping[str, Matrix] = {}) -> Weights:
        views = self.get_fused_tensors(set_index) | dict(replacements)
        layer_names = get_field_metadata(LayerWeights)
        layers = [
            LayerWeights(**{name: views[f"layers.{layer}.{name}"] for name in layer_names})
            for layer in range(self.config.layer_count)
        ]
        tensors = {name: views[name] for name in get_field_metadata(Weights)}
        return Weights(**tensors, layers=layers, head_count=self.config.head_count)


def split_fused_tensor(name: str, matrix: Matrix, names: tuple[str, ...]) -> dict[str, Matrix]:
    """Return equal row ranges of `matrix` under `names`, or the whole matrix if there are none."""
    if not names:
        return {name: matrix}
    prefix, row_count = name.rpartition(".")[0], len(matrix) // len(names)
    return {f"{prefix}.{part}": matrix[i * row_count :][:row_count] for i, part in enumerate(names)}
