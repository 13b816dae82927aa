"""Vector registers for Numba. The network's loops are too short for the auto-vectorizer.

A `Tile` is a small grid of registers, by default just one. Arithmetic is elementwise and
broadcasts as in NumPy, also over scalars. Every operation rounds as IEEE 754 specifies, so the
register width never affects a result. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from numbagpt.kernels.compiler import struct_types, target  # noqa: F401  (all kernels need them)
from numbagpt.kernels.compiler.jit import Emitter, Operand, primitive
from numbagpt.kernels.compiler.tile_type import (
    I32,
    I64,
    VECTOR_BYTES,
    TileType,
    call_intrinsic,
    get_register_pointers,
    infer_tile_type,
    shuffle,
    splat,
    unpack_registers,
)
from numbagpt.kernels.simd.software_fma import emit_software_fma

HAS_FMA = target.has_fma()
TILE_ROWS = 4  # per iteration of an elementwise loop; the last ones may be padding
LINE_VECTORS = 64 // VECTOR_BYTES  # the registers in a cache line
Tile = Any  # for annotations; the real type exists only inside Numba


def _emit_fma(builder: Any, *values: Any) -> Any:
    return (
        call_intrinsic(builder, "fma", *values) if HAS_FMA else emit_software_fma(builder, *values)
    )


# Memory. Tile sizes must be compile-time constants.


@primitive(lambda _: types.int64)
def get_lane_count(_: Emitter, matrix: Operand) -> Any:
    """Return the number of this matrix's elements in one register."""
    return I64(TileType(matrix.type.dtype).lane_count)


@primitive(lambda matrix, _, *sizes: infer_tile_type(matrix, *sizes))
def full(emitter: Emitter, _: Operand, value: Operand, *sizes: Operand) -> Any:
    """`full(matrix, value[, rows, vectors])`: a tile of one value, in the matrix's precision."""
    return emitter.pack(
        [unpack_registers(emitter, value, emitter.result).item()] * emitter.result.aggregate.count,
    )


@primitive(lambda matrix, row, column, *rest: infer_tile_type(matrix, *rest[:2]))
def load(emitter: Emitter, matrix: Operand, row: Operand, column: Operand, *rest: Operand) -> Any:
    """`load(matrix, row, column[, rows, vectors[, row_stride]]])`: the tile that starts at
    matrix[row, column]."""
    pointers = get_register_pointers(emitter, emitter.result, matrix, row, column, *rest[2:])
    return emitter.pack([emitter.builder.load(pointer, align=4) for pointer in pointers])


@primitive(infer_tile_type)
def get_row_indices(emitter: Emitter, _: Operand, rows: Operand) -> Any:
    """Return a tile of `rows` registers, each filled with its row index."""
    return emitter.pack(map(emitter.result.register, range(rows.type.literal_value)))


@primitive(infer_tile_type)
def get_lane_indices(emitter: Emitter, _: Operand) -> Any:
    """Return a register with each lane's index."""
    return emitter.pack(
        [emitter.result.register(list(map(float, range(emitter.result.lane_count))))]
    )


@primitive(lambda *_: types.none)
def store(
    emitter: Emitter,
    matrix: Operand,
    row: Operand,
    column: Operand,
    tile: Operand,
    *row_stride: Operand,
) -> None:
    pointers = get_register_pointers(emitter, tile.type, matrix, row, column, *row_stride)
    for pointer, register in zip(
        pointers, unpack_registers(emitter, tile, tile.type).flat, strict=True
    ):
        emitter.builder.store(register, pointer, align=4)


# Arithmetic


def _broadcast_types(*operands: Any) -> TileType | None:
    tiles = [operand for operand in operands if isinstance(operand, TileType)]
    if not tiles:
        return None
    return TileType(tiles[0].dtype, *np.broadcast_shapes(*(tile.shape for tile in tiles)))


def _infer_result_type(*operands: Any) -> Any:
    return _broadcast_types(*operands) or types.float64


def _map_registers(emitter: Emitter, operation: Callable[..., Any], *operands: Operand) -> Any:
    if not isinstance(emitter.result, TileType):
        return operation(*(emitter.cast(operand, emitter.result) for operand in operands))
    grids = [unpack_registers(emitter, operand, emitter.result) for operand in operands]
    return emitter.pack(np.frompyfunc(operation, len(grids), 1)(*grids).flat)


def _define_operator(instruction: str, *operators: Callable[..., Any]) -> None:
    operand_types = [(TileType, TileType), (TileType, types.Number), (types.Number, TileType)]

    @primitive(_broadcast_types, operators, operand_types)
    def emit_operator(emitter: Emitter, left: Operand, right: Operand) -> Any:
        return _map_registers(emitter, getattr(emitter.builder, instruction), left, right)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub)
_define_operator("fmul", operator.mul)
_define_operator("fdiv", operator.truediv)


@primitive(_infer_result_type)
def fma(emitter: Emitter, a: Operand, b: Operand, c: Operand) -> Any:
    """Return a·b + c, rounded once."""
    return _map_registers(emitter, lambda *values: _emit_fma(emitter.builder, *values), a, b, c)


@primitive(_infer_result_type)
def sqrt(emitter: Emitter, x: Operand) -> Any:
    return _map_registers(emitter, lambda value: call_intrinsic(emitter.builder, "sqrt", value), x)


@primitive(_broadcast_types)
def approximate_sqrt(emitter: Emitter, pair: Operand) -> Any:
    """Return the square root of two registers, at half the cost and half the precision."""
    builder, count = emitter.builder, pair.type.lane_count
    low, high = unpack_registers(emitter, pair, pair.type).flat
    x = shuffle(builder, low, high, list(range(2 * count)))
    if pair.type.dtype == types.float64:
        narrow = builder.fptrunc(x, ir.VectorType(ir.FloatType(), 2 * count))
        root = builder.fpext(call_intrinsic(builder, "sqrt", narrow), x.type)
    else:
        # An estimate of 1/√x from the bits, and one Newton step with Jan Kadlec's constants. The
        # hardware's own estimate would differ between CPUs.
        int_vector = ir.VectorType(I32, 2 * count)
        halved = builder.lshr(builder.bitcast(x, int_vector), int_vector(1))
        inverse = builder.bitcast(builder.sub(int_vector(0x5F1FFFF9), halved), x.type)
        estimate = builder.fmul(x, inverse)
        step = builder.fmul(estimate, inverse), x.type(-0.703952253), x.type(1.681914091)
        root = builder.fmul(estimate, _emit_fma(builder, *step))
    halves = (list(range(first, first + count)) for first in (0, count))
    return emitter.pack([shuffle(builder, root, root, half) for half in halves])


def _fold_lanes(emitter: Emitter, tile: Operand, combine: Callable[[Any, Any], Any]) -> Any:
    """Combine the first half of all lanes with the second, until one lane is left."""
    builder, count = emitter.builder, tile.type.lane_count
    registers = emitter.unpack(tile.value)
    while half := len(registers) // 2:
        registers = list(map(combine, registers[:half], registers[half:], strict=True))
    [x] = registers
    for level in range(1, count.bit_length()):
        x = combine(x, shuffle(builder, x, x, [lane ^ (count >> level) for lane in range(count)]))
    return builder.extract_element(x, I32(0))


@primitive(lambda tile: tile.dtype)
def reduce_sum(emitter: Emitter, tile: Operand) -> Any:
    """Return the sum of all lanes. With `LINE_VECTORS` registers, it is the same on every CPU."""
    return _fold_lanes(emitter, tile, emitter.builder.fadd)


@primitive(lambda tile: tile.dtype)
def reduce_max(emitter: Emitter, tile: Operand) -> Any:
    builder = emitter.builder
    return _fold_lanes(
        emitter, tile, lambda a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a)
    )


@primitive(_infer_result_type)
def select_less(emitter: Emitter, a: Operand, b: Operand, then: Operand, otherwise: Operand) -> Any:
    """Return `then if a < b else otherwise`, elementwise."""

    def emit_select(left: Any, right: Any, *choices: Any) -> Any:
        return emitter.builder.select(emitter.builder.fcmp_ordered("<", left, right), *choices)

    return _map_registers(emitter, emit_select, a, b, then, otherwise)


@primitive(lambda *_: types.boolean)
def is_float32(_: Emitter, x: Operand) -> Any:
    return ir.IntType(1)(getattr(x.type, "dtype", x.type) == types.float32)


@primitive(_infer_result_type)
def shift_into_exponent(emitter: Emitter, x: Operand) -> Any:
    """Return the power of two whose exponent field is the lowest bits of x."""
    width = getattr(emitter.result, "dtype", emitter.result).bitwidth

    def emit_shift(value: Any) -> Any:
        bits = ir.IntType(width)
        if isinstance(value.type, ir.VectorType):
            bits = ir.VectorType(bits, value.type.count)
        shifted = emitter.builder.shl(
            emitter.builder.bitcast(value, bits), bits(23 if width == 32 else 52)
        )
        return emitter.builder.bitcast(shifted, value.type)

    return _map_registers(emitter, emit_shift, x)


@primitive(lambda matrix, counter, rows: infer_tile_type(matrix, rows))
def hash_to_uniform(emitter: Emitter, _: Operand, counter: Operand, rows: Operand) -> Any:
    """Return uniform values in [0, 1): a hash of `counter + 1024·row + lane`."""
    builder, count = emitter.builder, emitter.result.lane_count
    int_vector = ir.VectorType(I32, count)
    first = splat(builder, builder.trunc(counter.value, I32), count)

    def hash_row(row: int) -> Any:
        x = builder.add(first, int_vector([1024 * row + lane for lane in range(count)]))
        # The constants are those of Chris Wellons's "lowbias32" hash.
        for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B)):
            x = builder.mul(builder.xor(x, builder.lshr(x, int_vector(shift))), int_vector(factor))
        mantissa = builder.sitofp(builder.lshr(x, int_vector(8)), emitter.result.register)
        return builder.fmul(mantissa, emitter.result.register(2.0**-24))

    return emitter.pack(map(hash_row, range(rows.type.literal_value)))
