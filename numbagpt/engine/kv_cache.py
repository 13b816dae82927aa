"""The layout of the KV cache.

Decoding advances up to `SLOT_WIDTH` sequences by one token per step, one in each column. The
cached activations get `context_length` further slots of columns to the right of the current
step's, which `kernels/decoding/kv_cache.py` uses as a ring buffer. Attention then finds a key at
a column offset, exactly as in training. One stream of text instead has the compact `LayerCache`.
"""

from collections.abc import Iterable

import numpy as np

from numbagpt.engine.config import ModelConfig
from numbagpt.engine.memory import MAX_LANE_COUNT, allocate_matrix
from numbagpt.kernels.structs.activations import CachedTensor, KVCache, LayerActivations
from numbagpt.kernels.structs.streaming import PANEL_LINES, LayerCache

SLOT_WIDTH = 64  # columns: the most that the kernels use on any CPU
MAX_PANEL_WIDTH = PANEL_LINES * MAX_LANE_COUNT  # by which `gemv` may overrun a row


def get_cached_rows(config: ModelConfig) -> dict[str, slice]:
    """Return the rows to cache, by field of `LayerActivations`: the keys and the values."""
    return {"qkv": slice(config.width, 3 * config.width)}


def get_column_count(config: ModelConfig) -> int:
    return (config.context_length + 1) * SLOT_WIDTH


def count_values_per_token(config: ModelConfig) -> int:
    row_count = sum(rows.stop - rows.start for rows in get_cached_rows(config).values())
    return config.layer_count * row_count


def create_kv_cache(config: ModelConfig, layers: Iterable[LayerActivations]) -> KVCache:
    """Return views of these layers' activations, which must have `get_column_count` columns."""
    tensors = [
        CachedTensor(getattr(layer, name)[rows])
        for layer in layers
        for name, rows in get_cached_rows(config).items()
    ]
    max_move_count = SLOT_WIDTH * config.context_length if tensors else 0
    return KVCache(tensors, moves=np.empty(2 * max_move_count, np.int64))


def allocate_layer_cache(config: ModelConfig) -> LayerCache:
    width, context_length = config.width, config.context_length
    shapes = (width, context_length), (context_length, width), (1, width), (1, width)
    return LayerCache(*(allocate_matrix(shape, config.dtype, MAX_PANEL_WIDTH) for shape in shapes))
