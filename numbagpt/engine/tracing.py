"""All activations of one forward pass, by name."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from numbagpt.arrays import Int32Array, Matrix
from numbagpt.engine.config import ModelConfig
from numbagpt.engine.network import Network
from numbagpt.engine.parameters import split_fused_tensor
from numbagpt.engine.scoring import run_forward
from numbagpt.engine.spans import TokenSpans
from numbagpt.engine.workspace import ExecutionMode, allocate_workspace
from numbagpt.kernels.structs.activations import LayerActivations

type Trace = dict[str, NDArray[Any]]


def trace_forward(
    network: Network, targets: Sequence[int] | Int32Array, temperature: float = 1
) -> Trace:
    """Return every activation, with a row for each of `targets`: at most `max_sequence_length`.

    The inputs are BOS and all targets but the last. `scores` and `attention` have the shape
    (head_count, length, length), and "surprise" is each target's cross-entropy in nats.
    """
    config, length = network.config, len(targets)
    workspace = allocate_workspace(config, ExecutionMode.TRACE, max_length=length)
    run_forward(network, TokenSpans.from_rows(np.array([targets])), workspace, temperature)
    matrices = {"embedded": workspace.embedded, "embedded_scale": workspace.embedded_scale}
    for index, layer in enumerate(workspace.layers):
        for name, (_, spec, _) in LayerActivations.FIELDS.items():
            if spec and not config.resolve_dimension(spec.rows):
                continue
            matrix, fused_names = getattr(layer, name), spec.fused_names if spec else ()
            matrices |= split_fused_tensor(f"layers.{index}.{name}", matrix, fused_names)
    matrices |= {"logits": workspace.logits, "probabilities": workspace.probabilities}

    trace: Trace = {"tokens": workspace.tokens[:length], "targets": workspace.targets[:length]}
    for name, matrix in matrices.items():
        columns = matrix[:, :length]
        if name.endswith(".scores"):
            trace[name] = _expand_band(config, columns, -np.inf) / config.head_size**0.5
        elif name.endswith(".attention"):
            trace[name] = _expand_band(config, columns, 0)
        else:
            trace[name] = (columns[0] if name.endswith("scale") else columns.T).copy()
    # As in the loss kernel, it is computed from the logits, since a probability can underflow.
    statistics = np.vstack([workspace.max_logit, workspace.softmax_sum], dtype=float)
    max_logits, softmax_sums = statistics[:, :length]
    target_logits = trace["logits"][range(length), trace["targets"]]
    trace["surprise"] = np.log(softmax_sums) + (max_logits - target_logits) / temperature
    return trace


def _expand_band(config: ModelConfig, band: Matrix, masked_value: float) -> NDArray[Any]:
    """Convert [head · distance][query] to [head][query][key], with `masked_value` where masked."""
    query_positions = np.arange(band.shape[1])[:, None]
    distances = query_positions - query_positions.T
    bands = band.reshape(config.head_count, config.context_length, -1)
    is_visible = (distances >= 0) & (distances < config.context_length)
    return np.where(is_visible, bands[:, distances * is_visible, query_positions], masked_value)
