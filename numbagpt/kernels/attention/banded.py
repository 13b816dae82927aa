"""Attention's products for short sequences. Row j of a head's band holds the keys at distance j.

Sequences are packed end to end, so distance j is one unaligned load for all lanes. A score is
masked where j exceeds the query's position.

Tiles may overrun a head's rows. The next head then overwrites them.
"""

import numpy as np

from numbagpt.arrays import Matrix
from numbagpt.kernels.attention.layout import MASKED, QueryBlock, RowView
from numbagpt.kernels.compiler.jit import inline
from numbagpt.kernels.simd.memory import load_shifted
from numbagpt.kernels.simd.tiles import (
    TILE_ROWS,
    fma,
    full,
    get_row_indices,
    load,
    reduce_max,
    select_less,
    store,
)


@inline
def compute_scores(
    band: Matrix, query: RowView, key: RowView, block: QueryBlock, bias_scale: float
) -> None:
    (q, q_row), (k, k_row), (workspace, t, row_count, head_count, head_size) = query, key, block
    positions, kv_offsets = workspace.positions, workspace.kv_offsets
    for head in range(head_count):
        slope = bias_scale * workspace.alibi_slopes[head]
        for j in range(0, row_count, TILE_ROWS):
            distance = get_row_indices(band, TILE_ROWS) + j
            total = distance * slope
            for feature in range(head * head_size, (head + 1) * head_size):
                keys = load_shifted(k, k_row + feature, t, kv_offsets, j, TILE_ROWS)
                total = fma(load(q, q_row + feature, t), keys, total)
            total = select_less(load(positions, 0, t), distance, MASKED, total)
            store(band, head * len(kv_offsets) + j, t, total)


@inline
def apply_attention(output: RowView, band: Matrix, value: RowView, block: QueryBlock) -> None:
    (y, y_row), (v, v_row), (workspace, t, row_count, head_count, head_size) = output, value, block
    kv_offsets = workspace.kv_offsets
    for head in range(head_count):
        for feature in range(head * head_size, (head + 1) * head_size, TILE_ROWS):
            total = full(y, 0, TILE_ROWS, 1)
            for j in range(row_count):
                weight = load(band, head * len(kv_offsets) + j, t)
                values = load(v, v_row + feature, t + kv_offsets[np.uint64(j)], TILE_ROWS, 1)
                total = fma(weight, values, total)
            store(y, y_row + feature, t, total)


@inline
def apply_attention_transposed(
    output: RowView, band: Matrix, value: RowView, block: QueryBlock
) -> None:
    (y, y_row), (v, v_row), (workspace, t, _, head_count, head_size) = output, value, block
    remaining = load(workspace.remaining, 0, t)
    context_length, distance_count = len(workspace.kv_offsets), int(reduce_max(remaining)) + 1
    for head in range(head_count):
        for feature in range(head * head_size, (head + 1) * head_size, TILE_ROWS):
            total = full(y, 0, TILE_ROWS, 1)
            for j in range(distance_count):
                weight = load(band, head * context_length + j, t + j)
                weight = select_less(remaining, j, 0.0, weight)
                total = fma(weight, load(v, v_row + feature, t + j, TILE_ROWS, 1), total)
            store(y, y_row + feature, t, total)
