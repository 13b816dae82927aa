"""Strided views, prefetching and special loads. `tiles.py` has the plain loads and stores."""

from typing import Any

from llvmlite import ir
from numba import types

from numbagpt.kernels.compiler.jit import Emitter, Operand, primitive
from numbagpt.kernels.compiler.tile_type import (
    I8,
    I32,
    I64,
    TileType,
    get_register_pointers,
    infer_tile_type,
    shuffle,
    splat,
)


@primitive(lambda matrix, *rest: infer_tile_type(matrix, rest[-1]))
def load_shifted(
    emitter: Emitter, matrix: Operand, row: Operand, column: Operand, *rest: Operand
) -> Any:
    """`load_shifted(matrix, row, column, shifts, first, rows)`: a tile whose rows all come from one
    row of the matrix, the i-th at column + shifts[first + i]."""
    builder, (shifts, first, _), registers = emitter.builder, rest, []
    for i in range(emitter.result.shape[0]):
        shift = builder.load(
            builder.gep(emitter.get_array(shifts).data, [builder.add(first.value, I64(i))])
        )
        shifted = Operand(types.int64, builder.add(column.value, shift))
        [pointer] = get_register_pointers(
            emitter, TileType(matrix.type.dtype), matrix, row, shifted
        )
        registers.append(builder.load(pointer, align=4))
    return emitter.pack(registers)


def _get_element_pointer(emitter: Emitter, array: Operand, *indices: Operand) -> Any:
    """Return a byte pointer to an element of an array with any strides."""
    builder, fields = emitter.builder, emitter.get_array(array)
    address = builder.bitcast(fields.data, I8.as_pointer())
    for index, stride in zip(indices, emitter.unpack(fields.strides), strict=True):
        address = builder.gep(address, [builder.mul(emitter.cast(index, types.int64), stride)])
    return address


@primitive(lambda matrix, *_: matrix)
def make_strided_view(
    emitter: Emitter, matrix: Operand, row: Operand, column: Operand, *sizes: Operand
) -> Any:
    """`make_strided_view(matrix, row, column, rows, columns)`: a view from that element.

    A negative size reverses the axis. Unlike a slice, it may be returned, and is never clipped.
    """
    builder, view = emitter.builder, emitter.get_array(matrix)
    view.data = builder.bitcast(_get_element_pointer(emitter, matrix, row, column), view.data.type)

    def apply_signs(values: list[Any]) -> Any:
        is_negative = (builder.icmp_signed("<", size.value, I64(0)) for size in sizes)
        return emitter.pack(
            map(builder.select, is_negative, map(builder.neg, values), values, strict=True)
        )

    view.shape = apply_signs([size.value for size in sizes])
    view.strides = apply_signs(emitter.unpack(view.strides))
    return view._getvalue()


@primitive(lambda matrix, *_: matrix)
def set_row_stride(emitter: Emitter, matrix: Operand, columns: Operand) -> Any:
    """Return a view of the same memory with `columns` elements per row. Its `shape` is invalid."""
    builder, view = emitter.builder, emitter.get_array(matrix)
    view.strides = builder.insert_value(view.strides, builder.mul(columns.value, view.itemsize), 0)
    return view._getvalue()


@primitive(lambda *_: types.none)
def prefetch(emitter: Emitter, array: Operand, *indices: Operand) -> None:
    """Prefetch an element into the cache. The indices may be out of bounds."""
    address = _get_element_pointer(emitter, array, *indices)
    is_write = I32(0)
    locality = I32(3)
    is_data = I32(1)
    signature = ir.FunctionType(ir.VoidType(), [address.type, I32, I32, I32])
    function = emitter.builder.module.declare_intrinsic("llvm.prefetch", [address.type], signature)
    emitter.builder.call(function, [address, is_write, locality, is_data])


@primitive(lambda *_: types.none)
def copy_column(emitter: Emitter, target: Operand, target_column: Operand, *rest: Operand) -> None:
    """`copy_column(target, column, source, column, rows)`, between matrices with any strides."""
    builder, (source, source_column, row_count) = emitter.builder, rest
    rows = [Operand(types.int64, I64(row)) for row in range(row_count.type.literal_value)]

    def get_pointers(matrix: Operand, column: Operand) -> list[Any]:
        pointer_type = emitter.get_array(matrix).data.type
        addresses = (_get_element_pointer(emitter, matrix, row, column) for row in rows)
        return [builder.bitcast(address, pointer_type) for address in addresses]

    elements = list(map(builder.load, get_pointers(source, source_column)))
    for pointer, element in zip(get_pointers(target, target_column), elements, strict=True):
        builder.store(element, pointer)


@primitive(lambda matrix, row, column, rows: infer_tile_type(matrix, rows))
def splat_column(
    emitter: Emitter, matrix: Operand, row: Operand, column: Operand, _: Operand
) -> Any:
    """Broadcast `rows` elements of a column, one per register. The matrix may have any strides."""
    builder, array = emitter.builder, emitter.get_array(matrix)
    origin = _get_element_pointer(emitter, matrix, row, column)
    row_stride = builder.extract_value(array.strides, 0)
    addresses = (
        builder.gep(origin, [builder.mul(row_stride, I64(i))])
        for i in range(emitter.result.shape[0])
    )
    elements = (builder.load(builder.bitcast(address, array.data.type)) for address in addresses)
    return emitter.pack(
        [splat(builder, element, emitter.result.lane_count) for element in elements]
    )


@primitive(lambda *_: types.none)
def transpose_square(
    emitter: Emitter, out: Operand, x: Operand, row: Operand, column: Operand
) -> None:
    """Transpose the square of one register's width at x[row, column] to out[column, row]."""
    builder, size = emitter.builder, TileType(x.type.dtype).lane_count
    square = TileType(x.type.dtype, size)
    rows = [
        builder.load(p, align=4) for p in get_register_pointers(emitter, square, x, row, column)
    ]
    # Swap the off-diagonal halves, then the off-diagonal quarters within each, and so on.
    for span in (size >> level for level in range(1, size.bit_length())):
        upper = [lane - span + size if lane & span else lane for lane in range(size)]
        lower = [lane + span for lane in upper]
        for i in (i for i in range(size) if not i & span):
            a, b = rows[i], rows[i + span]
            rows[i], rows[i + span] = (shuffle(builder, a, b, half) for half in (upper, lower))
    pointers = get_register_pointers(emitter, square, out, column, row)
    for pointer, register in zip(pointers, rows, strict=True):
        builder.store(register, pointer, align=4)
