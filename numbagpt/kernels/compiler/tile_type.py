"""The Numba type of a tile, and conversions between operands and LLVM vector registers."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from numbagpt.kernels.compiler import target
from numbagpt.kernels.compiler.jit import Emitter, Operand

VECTOR_BYTES = target.get_vector_bytes()
I8, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)


class TileType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, rows: int = 1, vectors: int = 1) -> None:
        self.dtype, self.shape = dtype, (rows, vectors)
        self.lane_count = 8 * VECTOR_BYTES // dtype.bitwidth
        element = ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType()
        self.register = ir.VectorType(element, self.lane_count)
        self.aggregate = ir.ArrayType(self.register, rows * vectors)
        super().__init__(f"tile_{dtype}_{rows}x{vectors}")


@register_model(TileType)
class _TileModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, tile: TileType) -> None:
        super().__init__(manager, tile, tile.aggregate)


def shuffle(builder: Any, low: Any, high: Any, indices: list[int]) -> Any:
    return builder.shuffle_vector(low, high, ir.VectorType(I32, len(indices))(indices))


def splat(builder: Any, value: Any, lane_count: int) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, 1)(ir.Undefined), value, I32(0))
    return shuffle(builder, single, single, [0] * lane_count)


def unpack_registers(emitter: Emitter, operand: Operand, tile: TileType) -> Any:
    if not isinstance(operand.type, TileType):
        return np.array(
            [[splat(emitter.builder, emitter.cast(operand, tile.dtype), tile.lane_count)]]
        )
    values = emitter.unpack(operand.value)
    return np.array(values).reshape(operand.type.shape)


def call_intrinsic(builder: Any, name: str, *values: Any) -> Any:
    """Emit `llvm.<name>` on scalars or vectors that all have the type of the result."""
    value_type = values[0].type
    suffix = getattr(value_type, "element", value_type).intrinsic_name
    if isinstance(value_type, ir.VectorType):
        suffix = f"v{value_type.count}{suffix}"
    signature = ir.FunctionType(value_type, [value_type] * len(values))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, values)


def get_register_pointers(
    emitter: Emitter,
    tile: TileType,
    matrix: Operand,
    row: Operand,
    column: Operand,
    *row_stride: Operand,
) -> list[Any]:
    """Return the address of each register of a tile, in a matrix with contiguous rows."""
    builder, array = emitter.builder, emitter.get_array(matrix)
    stride = builder.extract_value(array.strides, 0)
    start = builder.gep(array.data, [emitter.cast(column, types.int64)])
    row_offset = builder.mul(emitter.cast(row, types.int64), stride)
    origin = builder.gep(builder.bitcast(start, I8.as_pointer()), [row_offset])
    step = builder.mul(stride, row_stride[0].value) if row_stride else stride
    offsets = (
        builder.add(builder.mul(step, I64(i)), I64(vector * VECTOR_BYTES))
        for i, vector in np.ndindex(tile.shape)
    )
    pointer = tile.register.as_pointer()
    return [builder.bitcast(builder.gep(origin, [offset]), pointer) for offset in offsets]


def infer_tile_type(matrix: Any, *sizes: Any) -> TileType | None:
    if all(isinstance(size, types.IntegerLiteral) for size in sizes):
        return TileType(matrix.dtype, *(size.literal_value for size in sizes))
    return None
