"""The table of parameters. Allocation, initialization, the model file and all counts follow it."""

from typing import Annotated, NamedTuple

from numbagpt.arrays import Matrix
from numbagpt.kernels.structs.base import Struct

QKV = ("query", "key", "value")
ADAM, SGD = 0, 1
MUON_MOMENTUM = 0.9
ADAM_BETA1, ADAM_BETA2, ADAM_EPSILON = 0.85, 0.99, 1e-8


class ParameterSpec(NamedTuple):
    rows: str  # output features
    columns: str  # input features
    is_residual_projection: bool = False  # its output is added to the residual stream
    fused_names: tuple[str, ...] = ()  # the state dict splits its rows into these matrices
    component: str | None = None  # the part of the network that is ablated by zeroing it


class LayerWeights(Struct):
    qkv: Annotated[Matrix, ParameterSpec("3W", "W", fused_names=QKV)]
    out: Annotated[Matrix, ParameterSpec("W", "W", True, component="attention")]
    up: Annotated[Matrix, ParameterSpec("4W", "W")]
    down: Annotated[Matrix, ParameterSpec("W", "4W", True, component="mlp")]
    attention_shift: Annotated[Matrix, ParameterSpec("S", "W")]
    mlp_shift: Annotated[Matrix, ParameterSpec("S", "W")]


class Weights(Struct):
    """A network's parameters in the order of their initialization, or their gradients."""

    wte: Annotated[Matrix, ParameterSpec("V", "W")]  # token embeddings
    wpe: Annotated[Matrix, ParameterSpec("P", "W", component="positions")]  # position embeddings
    layers: list[LayerWeights]
    head: Annotated[Matrix, ParameterSpec("V", "W")]
    head_count: int  # of attention


class ParameterRange(Struct):
    """Consecutive elements of the flattened parameters, padding included."""

    weights: Matrix  # (1, size)
    exp_avg: Matrix  # (1, size): the first moment
    exp_avg_sq: Matrix  # (1, size): Adam's second moment
    gradients: Matrix  # (shards, size)


class MuonMatrix(Struct):
    state: ParameterRange  # exactly the matrix's rows
    row_count: int
    column_count: int


class MuonScratch(Struct):
    update: Matrix  # (4W, 4W): a tall or a wide matrix
    result: Matrix  # (4W, 4W)
    gram: Matrix  # (W, W), as are the others
    factor: Matrix
    inverse_sqrt: Matrix
    temporary: Matrix


class OptimizerState(Struct):
    algorithm: int  # for `ranges`: ADAM or SGD
    ranges: list[ParameterRange]  # all parameters that are not in `muon_matrices`
    range_rate_factor: float  # their learning rate, relative to the schedule's
    muon_matrices: list[MuonMatrix]
    muon_scratch: list[MuonScratch]  # one for each part of a step
    weight_decay: float
