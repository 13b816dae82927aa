"""The dimensions of a network, and the hyperparameters of a training run."""

import math
import sys
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np

from numbagpt.arrays import Float64Array
from numbagpt.kernels.structs.base import get_field_metadata
from numbagpt.kernels.structs.weights import LayerWeights, ParameterSpec, Weights

type MatrixShape = tuple[int, int]
type DType = Literal["float32", "float64"]


class ModelConfig(NamedTuple):
    vocab_size: int  # the last token is BOS
    context_length: int
    width: int  # the embedding dimension
    layer_count: int
    head_count: int
    dtype: DType = "float32"
    has_alibi: bool = False  # instead of the position table; attention then has a sliding window
    has_token_shift: bool = False

    @property
    def bos_token_id(self) -> int:
        return self.vocab_size - 1

    @property
    def head_size(self) -> int:
        return self.width // self.head_count

    @property
    def parameter_count(self) -> int:
        return _count_parameters(self)

    @property
    def max_sequence_length(self) -> int:
        """In tokens. Longer sequences are truncated."""
        return sys.maxsize if self.has_alibi else self.context_length

    @property
    def receptive_field(self) -> int:
        """The number of earlier tokens that can affect a position's output."""
        return self.layer_count * (self.context_length - 1 + 2 * self.has_token_shift)

    def compute_alibi_slopes(self) -> Float64Array:
        """Return a geometric series from 2 to 1/64, with one entry for each head; or zeros."""
        fractions = np.linspace(0, 1, self.head_count) if self.head_count > 1 else np.array([0.5])
        # Rounding hides the last bit of libm's power function.
        return np.round(2 ** (1 - 7 * fractions), 6) * self.has_alibi

    def resolve_dimension(self, expression: str) -> int:
        """Return the value of a product of the structs' dimension letters, such as "4W"."""
        sizes = {
            "V": self.vocab_size,
            "C": self.context_length,
            "W": self.width,
            "H": self.head_count,
            "P": 0 if self.has_alibi else self.context_length,
            "S": int(self.has_token_shift),
        }
        return math.prod(sizes[factor] if factor in sizes else int(factor) for factor in expression)

    def resolve_shape(self, spec: ParameterSpec) -> MatrixShape:
        return self.resolve_dimension(spec.rows), self.resolve_dimension(spec.columns)

    def iter_parameter_specs(self) -> Iterator[tuple[str, ParameterSpec]]:
        """Yield the name and spec of each fused tensor, in the order of initialization."""
        for name, field in Weights.FIELDS.items():
            if field.metadata:
                yield name, field.metadata
            elif name == "layers":
                for layer in range(self.layer_count):
                    for layer_name, spec in get_field_metadata(LayerWeights).items():
                        yield f"layers.{layer}.{layer_name}", spec


@lru_cache
def _count_parameters(config: ModelConfig) -> int:
    return sum(math.prod(config.resolve_shape(spec)) for _, spec in config.iter_parameter_specs())


class TrainingConfig(NamedTuple):
    batch_size: int  # sequences per step
    step_count: int
    learning_rate: float  # the peak
    warmup_steps: int = 0
    dropout: float = 0.0
    weight_decay: float = 0.0
    optimizer: Literal["adam", "sgd", "muon"] = "adam"
    adam_rate_factor: float = 1.0  # with Muon, for the tensors that AdamW still updates
    ablated_components: tuple[str, ...] = ()  # see `ParameterSpec.component`
    seed: int = 0  # of the dropout masks
    shard_count: int = 1  # of each batch; it fixes the summation order of the gradient
    max_length: int = 0  # of a sequence, if it can exceed the context length

    def get_learning_rate(self, step: Any) -> Any:
        """Return the rate of a step or an array of steps: linear warm-up times linear decay."""
        warmup_factor = np.minimum((step + 1) / max(self.warmup_steps, 1), 1.0)
        return self.learning_rate * warmup_factor * (1 - step / self.step_count)
