"""Attention's products for long sequences, as ordinary matrix products.

Row r of a head's panel holds a block's queries against one key: the r-th before the block's last
column. So a lane has the same scores as in a band, in the same order and between masked rows, and
the sums round identically. A band's loads would straddle cache lines, and take twice as long.
"""

from numbagpt.arrays import Matrix
from numbagpt.kernels.attention.layout import MASKED, QueryBlock, RowView, get_panel_row
from numbagpt.kernels.compiler.jit import inline
from numbagpt.kernels.simd.gemm import gemm
from numbagpt.kernels.simd.memory import make_strided_view, prefetch, splat_column, transpose_square
from numbagpt.kernels.simd.tiles import (
    Tile,
    fma,
    get_lane_count,
    get_lane_indices,
    get_row_indices,
    load,
    select_less,
    store,
)
from numbagpt.kernels.structs.activations import OVERWRITE, Workspace

_KEYS_PER_TILE = 8


@inline
def _get_last_column(workspace: Workspace, t: int) -> int:
    end = t + int(get_lane_count(workspace.positions))
    return (end if end < workspace.token_count else workspace.token_count) - 1


@inline
def _get_diagonal_rows(matrix: Matrix) -> Tile:
    """Return, for each lane, the panel row whose key is the query's own token."""
    return get_lane_count(matrix) - 1 - get_lane_indices(matrix)


@inline
def compute_scores(
    scores: Matrix, query: RowView, key: RowView, block: QueryBlock, bias_scale: float
) -> None:
    (q, q_row), (k, k_row), (workspace, t, row_count, head_count, head_size) = query, key, block
    lane_count, last = get_lane_count(q), _get_last_column(workspace, t)
    key_count = lane_count + int(workspace.positions[0, t])  # that any query attends to
    common_key_count = lane_count + int(workspace.positions[0, last]) - (last - t)  # that all do
    for head in range(head_count):
        feature = head * head_size
        panel = make_strided_view(scores, get_panel_row(block, t, head), 0, row_count, lane_count)
        keys = make_strided_view(k, k_row + feature, t + lane_count - 1, head_size, -key_count).T
        slope = bias_scale * workspace.alibi_slopes[head]
        for row in range(0, key_count, _KEYS_PER_TILE):
            total = (get_row_indices(q, _KEYS_PER_TILE) + (row - _get_diagonal_rows(q))) * slope
            for i in range(_KEYS_PER_TILE):  # the panels exceed the cache: prefetch the next head's
                prefetch(panel, workspace.block_row_count + row + i, 0)
            for i in range(head_size):
                queries = load(q, q_row + feature + i, t)
                total = fma(splat_column(keys, row, i, _KEYS_PER_TILE), queries, total)
            store(panel, row, 0, total)
        _apply_causal_mask(panel, workspace, t, 0, lane_count)
        _apply_causal_mask(panel, workspace, t, common_key_count, row_count)


@inline
def _apply_causal_mask(panel: Matrix, workspace: Workspace, t: int, start: int, end: int) -> None:
    """In rows `start` to `end`, mask the keys after each query and those before its sequence."""
    diagonal_row = _get_diagonal_rows(panel)
    bos_row = diagonal_row + load(workspace.positions, 0, t)
    for row in range(start, end):
        score = select_less(row, diagonal_row, MASKED, load(panel, row, 0))
        store(panel, row, 0, select_less(bos_row, row, MASKED, score))


@inline
def apply_attention(output: RowView, weights: Matrix, value: RowView, block: QueryBlock) -> None:
    (y, y_row), (v, v_row), (workspace, t, _, head_count, head_size) = output, value, block
    lane_count = get_lane_count(v)
    key_count = lane_count + int(workspace.positions[0, t])
    for head in range(head_count):
        feature = head * head_size
        panel = make_strided_view(weights, get_panel_row(block, t, head), 0, key_count, lane_count)
        outputs = make_strided_view(y, y_row + feature, t, head_size, lane_count)
        values = make_strided_view(v, v_row + feature, t + lane_count - 1, head_size, -key_count)
        gemm(outputs, values, panel, key_count, lane_count, OVERWRITE)


@inline
def apply_attention_transposed(
    output: RowView, weights: Matrix, value: RowView, block: QueryBlock
) -> None:
    (y, y_row), (v, v_row), (workspace, t, _, head_count, head_size) = output, value, block
    lane_count, last = get_lane_count(v), _get_last_column(workspace, t)
    panel, query_count = workspace.transposed, last + 1 - t + int(workspace.remaining[0, last])
    for head in range(head_count):
        # This panel and each later one has one square of rows whose keys are in this block.
        for offset in range(0, query_count, lane_count):
            first_key_row = get_panel_row(block, t + offset, head) + offset + lane_count - 1
            square = make_strided_view(weights, first_key_row, 0, -lane_count, lane_count)
            target = make_strided_view(panel, offset, 0, lane_count, lane_count)
            transpose_square(target, square, 0, 0)
        feature = head * head_size
        outputs = make_strided_view(y, y_row + feature, t, head_size, lane_count)
        values = make_strided_view(v, v_row + feature, t, head_size, query_count)
        gemm(outputs, values, panel, query_count, lane_count, OVERWRITE)
