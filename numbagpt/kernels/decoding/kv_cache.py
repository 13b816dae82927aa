"""The KV cache as a ring buffer of slots, one for each earlier step.

`engine/kv_cache.py` defines which rows are cached, and allocates the slots.
"""

from numbagpt.arrays import Matrix
from numbagpt.kernels.compiler.jit import inline, kernel
from numbagpt.kernels.simd.gemm import NR_VECTORS
from numbagpt.kernels.simd.memory import copy_column, make_strided_view, prefetch
from numbagpt.kernels.simd.tiles import get_lane_count, load, store
from numbagpt.kernels.structs.activations import Workspace

_COPIED_ROWS = 8  # at once; the last ones may be padding
_PREFETCH_DISTANCE = 48  # in values


@inline
def get_slot_width(workspace: Workspace) -> int:
    """Return the number of sequences decoded at once: one GEMM panel, which suits the cache."""
    return int(NR_VECTORS * get_lane_count(workspace.positions))


@inline
def _get_slot_column(workspace: Workspace, slot: int, distance: int) -> int:
    """Return the first column of the slot at `distance`, when `slot` is the latest."""
    wraparound = len(workspace.kv_offsets) if distance > slot + 1 else 0
    return (slot + 2 - distance + wraparound) * get_slot_width(workspace)


@kernel
def append_kv_cache(workspace: Workspace, slot: int) -> None:
    """Copy the current step's columns to `slot`, which is then at distance 1."""
    kv_offsets, tensors = workspace.kv_offsets, workspace.kv_cache.tensors
    column = _get_slot_column(workspace, slot, 1)
    for i in range(len(tensors)):
        values = tensors[i].values
        for row in range(len(values)):
            store(values, row, column, load(values, row, 0, 1, NR_VECTORS))
    for distance in range(1, len(kv_offsets)):
        kv_offsets[distance] = _get_slot_column(workspace, slot, distance)


@inline
def plan_crop(workspace: Workspace, move_end: int, slot: int, t: int, length: int) -> int:
    """Append the moves that crop lane t's cache to its first `length` tokens.

    A move is a target and a source column. Return the new end index in `kv_cache.moves`.
    """
    moves, dropped_count = workspace.kv_cache.moves, int(workspace.positions[0, t]) + 1 - length
    for distance in range(1, length + 1 if dropped_count else 1):
        moves[move_end] = _get_slot_column(workspace, slot, distance) + t
        moves[move_end + 1] = _get_slot_column(workspace, slot, distance + dropped_count) + t
        move_end += 2
    return move_end


@kernel
def crop_kv_cache(workspace: Workspace, move_end: int) -> None:
    """Apply the planned moves, a few rows at a time, since each row has its own cache lines."""
    tensors, moves = workspace.kv_cache.tensors, workspace.kv_cache.moves
    for i in range(len(tensors)):
        values = tensors[i].values
        for row in range(0, len(values), _COPIED_ROWS):
            rows = make_strided_view(values, row, 0, _COPIED_ROWS, values.shape[1])
            for move in range(0, move_end, 2):
                copy_column(rows, moves[move], rows, moves[move + 1], _COPIED_ROWS)


@inline
def save_kv_entry(out: Matrix, out_row: int, offset: int, workspace: Workspace, t: int) -> None:
    """Copy lane t's entry of the current step to `out[out_row, offset:]`."""
    tensors = workspace.kv_cache.tensors
    for i in range(len(tensors)):
        values = tensors[i].values
        for row in range(len(values)):
            out[out_row, offset] = values[row, t]
            offset += 1


@kernel
def load_kv_entries(workspace: Workspace, move_end: int, source: Matrix, offset: int) -> None:
    """Copy `source[row, offset:]` to the cache for each planned pair of a column and a row."""
    tensors, moves = workspace.kv_cache.tensors, workspace.kv_cache.moves
    for i in range(len(tensors)):
        values = tensors[i].values
        for row in range(0, len(values), _COPIED_ROWS):
            rows = make_strided_view(values, row, 0, _COPIED_ROWS, values.shape[1])
            entries = make_strided_view(source.T, offset + row, 0, _COPIED_ROWS, len(source))
            for move in range(0, move_end, 2):
                prefetch(entries, _PREFETCH_DISTANCE, moves[move + 1])
                copy_column(rows, moves[move], entries, moves[move + 1], _COPIED_ROWS)
        offset += len(values)
