"""Allocation of activation buffers. Kernels check no bounds, so every size is derived here."""

from collections.abc import Mapping
from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from numbagpt.engine import kv_cache
from numbagpt.engine.config import ModelConfig
from numbagpt.engine.memory import (
    MAX_LANE_COUNT,
    BufferLayout,
    allocate_aligned,
    pad_activation_shape,
    round_up,
)
from numbagpt.kernels.structs.activations import (
    BLOCKED_ATTENTION_MIN_LENGTH,
    ActivationSpec,
    LayerActivations,
    Workspace,
)
from numbagpt.kernels.structs.base import get_field_metadata

_LAYER_SPECS: dict[str, ActivationSpec] = get_field_metadata(LayerActivations)
_WORKSPACE_SPECS: dict[str, ActivationSpec] = get_field_metadata(Workspace)


class ExecutionMode(Enum):
    """It determines which activations need a buffer of their own in each layer."""

    TRAIN = auto()  # those that the backward pass reads
    SCORE = auto()  # none
    DECODE = auto()  # those in the KV cache
    TRACE = auto()  # all


class _WorkspacePlan(NamedTuple):
    capacity: int
    block_row_count: int
    layer_buffers: list[dict[str, str]]  # for each layer, the buffer name by field
    gradient_buffers: dict[str, str]
    layout: BufferLayout


def _get_buffer_name(config: ModelConfig, mode: ExecutionMode, layer: int, field: str) -> str:
    """Return the buffer that holds a layer's activation, by the rules of `ActivationSpec`."""
    spec = _LAYER_SPECS[field]
    if not config.resolve_dimension(spec.rows):
        return _get_buffer_name(config, mode, layer, str(spec.aliases))
    is_saved = {
        ExecutionMode.TRAIN: spec.saved_for_backward,
        ExecutionMode.SCORE: False,
        ExecutionMode.DECODE: field in kv_cache.get_cached_rows(config),
        ExecutionMode.TRACE: True,
    }[mode]
    if is_saved:
        return f"{layer}.{field}"
    # Token shift reads the previous column, so it cannot work in place.
    is_aliased = spec.aliases and spec.rows != "SW"
    return _get_buffer_name(config, mode, layer, str(spec.aliases)) if is_aliased else field


def _get_block_row_count(context_length: int, mode: ExecutionMode) -> int:
    """Return the rows per head for blocked attention, or 0 if only banded attention is used.

    They are whole squares of lanes, plus one row that spreads the heads over the cache sets. A ring
    buffer cannot be read in blocks, and a trace needs bands, which are the same on every CPU.
    """
    is_banded = mode in (ExecutionMode.DECODE, ExecutionMode.TRACE)
    if is_banded or context_length < BLOCKED_ATTENTION_MIN_LENGTH:
        return 0
    return round_up(context_length - 1, MAX_LANE_COUNT) + MAX_LANE_COUNT + 1


@lru_cache(16)
def _plan_workspace(
    config: ModelConfig, mode: ExecutionMode, sequence_count: int, max_length: int = 0
) -> _WorkspacePlan:
    context_length = config.context_length
    capacity = min(sequence_count * context_length, 512, 2**19 // config.vocab_size)
    capacity = max(capacity, context_length, max_length)
    column_count = capacity + 2 * MAX_LANE_COUNT  # attention reads past both ends of a row
    if mode is ExecutionMode.DECODE:
        capacity = column_count = kv_cache.SLOT_WIDTH

    layers = [
        {field: _get_buffer_name(config, mode, layer, field) for field in _LAYER_SPECS}
        for layer in range(config.layer_count)
    ]
    gradient = layers[0]  # a placeholder, as only training uses it
    if mode is ExecutionMode.TRAIN:
        gradient = {
            field: "d" + _get_buffer_name(config, ExecutionMode.SCORE, 0, field)
            for field in _LAYER_SPECS
        }
    fields = [field for field, spec in _LAYER_SPECS.items() if config.resolve_dimension(spec.rows)]
    specs = {names[field]: _LAYER_SPECS[field] for names in (*layers, gradient) for field in fields}
    shapes = {
        name: (config.resolve_dimension(spec.rows), column_count)
        for name, spec in (specs | _WORKSPACE_SPECS).items()
    }
    if mode is ExecutionMode.DECODE:
        cached = (names[field] for names in layers for field in kv_cache.get_cached_rows(config))
        shapes |= {name: (shapes[name][0], kv_cache.get_column_count(config)) for name in cached}
    # Only bands have a sliding window.
    block_row_count = (
        0 if max_length > context_length else _get_block_row_count(context_length, mode)
    )
    if block_row_count:
        score_names = (name for name, spec in specs.items() if spec.rows == "HC")
        shapes |= dict.fromkeys(score_names, (config.head_count * block_row_count, column_count))
    input_sizes = (config.resolve_shape(spec)[1] for _, spec in config.iter_parameter_specs())
    shapes["transposed"] = column_count, max(input_sizes)

    padded_shapes = {name: pad_activation_shape(shapes[name], config.dtype) for name in shapes}
    layout = BufferLayout(shapes, padded_shapes)
    return _WorkspacePlan(capacity, block_row_count, layers, gradient, layout)


def get_workspace_bytes(config: ModelConfig, mode: ExecutionMode, sequence_count: int) -> int:
    plan = _plan_workspace(config, mode, sequence_count)
    return plan.layout.size * np.dtype(config.dtype).itemsize


def allocate_workspace(
    config: ModelConfig, mode: ExecutionMode, sequence_count: int = 1, max_length: int = 0
) -> Workspace:
    """Return buffers for about `sequence_count` sequences per forward pass, and at least one.

    `max_length` is needed only for sequences that exceed the context length.
    """
    plan = _plan_workspace(config, mode, sequence_count, max(max_length, config.context_length))
    views = plan.layout.create_views(allocate_aligned(plan.layout.size, config.dtype))

    def create_layer(input_name: str, names: Mapping[str, str]) -> LayerActivations:
        return LayerActivations(views[input_name], **{key: views[names[key]] for key in names})

    input_names = ["normed", *(names["output"] for names in plan.layer_buffers[:-1])]
    layers = list(map(create_layer, input_names, plan.layer_buffers, strict=True))
    # A tile reads up to 3 offsets past the end.
    kv_offsets = -np.arange(config.context_length + 3, dtype=np.int64)
    matrices: dict[str, Any] = {name: views[name] for name in (*_WORKSPACE_SPECS, "transposed")}
    return Workspace(
        tokens=np.zeros(plan.capacity, np.int32),
        targets=np.zeros(plan.capacity, np.int32),
        kv_offsets=kv_offsets[: config.context_length],
        kv_cache=kv_cache.create_kv_cache(config, layers if mode is ExecutionMode.DECODE else []),
        alibi_slopes=config.compute_alibi_slopes(),
        layers=layers,
        gradient=create_layer(plan.gradient_buffers["output"], plan.gradient_buffers),
        capacity=plan.capacity,
        block_row_count=plan.block_row_count,
        **matrices,
    )
