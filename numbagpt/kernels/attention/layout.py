"""Attention processes queries in blocks of one vector. Their scores are `banded` or `blocked`."""

from numbagpt.arrays import Matrix
from numbagpt.kernels.compiler.jit import inline
from numbagpt.kernels.simd.memory import set_row_stride
from numbagpt.kernels.simd.tiles import TILE_ROWS, get_lane_count, load, reduce_max
from numbagpt.kernels.structs.activations import (
    BLOCKED_ATTENTION_MIN_LENGTH,
    LayerActivations,
    Workspace,
)

MASKED = -1e30

RowView = tuple[Matrix, int]  # a matrix and a first row: the queries, the keys or the values
# The workspace, the first column, the score rows per head, the head count and the head size.
QueryBlock = tuple[Workspace, int, int, int, int]
# The first row, the end row, the row stride between parallel softmaxes, and the column.
RowRange = tuple[int, int, int, int]


@inline
def make_row_view(matrix: Matrix) -> RowView:
    return matrix, 0


@inline
def split_qkv(qkv: Matrix) -> tuple[RowView, RowView, RowView]:
    width = len(qkv) // 3
    return (qkv, 0), (qkv, width), (qkv, 2 * width)


@inline
def is_blocked(workspace: Workspace) -> bool:
    return workspace.max_length >= BLOCKED_ATTENTION_MIN_LENGTH and workspace.block_row_count > 0


@inline
def get_score_matrices(layer: LayerActivations, workspace: Workspace) -> tuple[Matrix, Matrix]:
    """Return `scores` and `attention`. The blocked layout views them as one vector per row."""
    scores, attention = layer.scores, layer.attention
    if is_blocked(workspace):
        lane_count = get_lane_count(scores)
        return set_row_stride(scores, lane_count), set_row_stride(attention, lane_count)
    return scores, attention


@inline
def get_block_columns(workspace: Workspace) -> range:
    return range(0, workspace.token_count, get_lane_count(workspace.positions))


@inline
def get_reversed_block_columns(workspace: Workspace) -> range:
    lane_count = get_lane_count(workspace.positions)
    return range((workspace.token_count - 1) & -lane_count, -1, -lane_count)


@inline
def make_query_block(workspace: Workspace, t: int, head_count: int, head_size: int) -> QueryBlock:
    positions = workspace.positions
    if is_blocked(workspace):  # whole squares, which `apply_attention_transposed` transposes
        lane_count = get_lane_count(positions)
        row_count = (int(positions[0, t]) + 2 * lane_count - 1) & -lane_count
        return workspace, t, row_count, head_count, head_size
    return workspace, t, int(reduce_max(load(positions, 0, t))) + 1, head_count, head_size


@inline
def get_panel_row(block: QueryBlock, t: int, head: int) -> int:
    """Return the first row of a head's panel for the query block at column t (blocked layout)."""
    workspace, _, _, head_count, _ = block
    block_index = t // get_lane_count(workspace.positions)
    return int(block_index * head_count + head) * workspace.block_row_count


@inline
def get_head_groups(head_count: int) -> range:
    """Return each tile's first head. Unless heads fill whole tiles, all rows repeat one head."""
    return range(0, head_count, 1 if head_count % TILE_ROWS else TILE_ROWS)


@inline
def get_score_rows(block: QueryBlock, head: int) -> RowRange:
    workspace, t, row_count, head_count, _ = block
    context_length = len(workspace.kv_offsets)
    first_row, row_stride, column = head * context_length, context_length, t
    if is_blocked(workspace):
        first_row, row_stride, column = get_panel_row(block, t, head), workspace.block_row_count, 0
    return first_row, first_row + row_count, 0 if head_count % TILE_ROWS else row_stride, column
