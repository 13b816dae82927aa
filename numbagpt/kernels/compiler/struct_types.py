"""Numba types that read the structs of `kernels/structs/` through a pointer."""

import operator
from functools import cache
from typing import Any, get_args, get_origin

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    NativeValue,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)
from numba.np.arrayobj import populate_array

from numbagpt.arrays import Matrix
from numbagpt.kernels.compiler.jit import Emitter, Operand, primitive
from numbagpt.kernels.structs.base import ARRAY_TYPES, Struct

SLOT = ir.IntType(64)
_SCALAR_TYPES = {int: types.int64, float: types.float64}


class StructType(types.Type):  # type: ignore[misc]
    def __init__(self, struct_class: type[Struct], float_type: Any) -> None:
        self.struct_class, self.float_type = struct_class, float_type
        super().__init__(f"{struct_class.__name__}_{float_type}")


class ListType(types.Type):  # type: ignore[misc]
    def __init__(self, item: StructType) -> None:
        self.item = item
        super().__init__(f"list_of_{item}")


def _get_numba_type(annotation: Any, float_type: Any) -> Any:
    if annotation in ARRAY_TYPES:
        rank, dtype_name = ARRAY_TYPES[annotation]
        item = getattr(types, dtype_name) if dtype_name else float_type
        return types.Array(item, rank, "C" if rank == 1 else "A")
    if get_origin(annotation) is list:
        return ListType(StructType(get_args(annotation)[0], float_type))
    return _SCALAR_TYPES.get(annotation) or StructType(annotation, float_type)


@cache
def _get_fields(struct_type: StructType) -> dict[str, tuple[int, Any]]:
    """Return each field's first slot index and Numba type."""
    return {
        name: (field.slots.start, _get_numba_type(field.annotation, struct_type.float_type))
        for name, field in struct_type.struct_class.FIELDS.items()
    }


@register_model(StructType)
@register_model(ListType)
class _PointerModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, SLOT.as_pointer())


@infer_getattr
class _FieldTypes(AttributeTemplate):  # type: ignore[misc]
    key = StructType

    def generic_resolve(self, struct_type: StructType, name: str) -> Any:
        return _get_fields(struct_type)[name][1]


def _get_slot_pointer(builder: Any, slots: Any, index: int, value_type: Any = SLOT) -> Any:
    return builder.bitcast(builder.gep(slots, [SLOT(index)]), value_type.as_pointer())


@lower_getattr_generic(StructType)  # type: ignore[untyped-decorator]
def _read_field(context: Any, builder: Any, struct_type: StructType, slots: Any, name: str) -> Any:
    first, field = _get_fields(struct_type)[name]
    if isinstance(field, ListType):
        return _get_slot_pointer(builder, slots, first)
    if not isinstance(field, types.Array):
        return builder.load(_get_slot_pointer(builder, slots, first, context.get_value_type(field)))
    array = context.make_array(field)(context, builder)
    item = context.get_data_type(field.dtype)
    data = builder.load(_get_slot_pointer(builder, slots, first, item.as_pointer()))
    sizes = [
        builder.load(_get_slot_pointer(builder, slots, first + 1 + i))
        for i in range(2 * field.ndim)
    ]
    shape, strides = sizes[: field.ndim], sizes[field.ndim :]
    populate_array(array, data, shape, strides, context.get_abi_sizeof(item), meminfo=None)
    return array._getvalue()


@lower_setattr_generic(StructType)  # type: ignore[untyped-decorator]
def _write_scalar(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    first, field = _get_fields(signature.args[0])[name]
    value = context.cast(builder, args[1], signature.args[1], field)
    builder.store(value, _get_slot_pointer(builder, args[0], first, value.type))


@primitive(
    lambda items, _: getattr(items, "item", None), [operator.getitem], [(ListType, types.Integer)]
)
def _get_list_item(emitter: Emitter, items: Operand, index: Operand) -> Any:
    addresses = emitter.builder.load(
        _get_slot_pointer(emitter.builder, items.value, 0, SLOT.as_pointer())
    )
    address = emitter.builder.load(emitter.builder.gep(addresses, [index.value]))
    return emitter.builder.inttoptr(address, SLOT.as_pointer())


@primitive(lambda items: types.int64 if isinstance(items, ListType) else None, [len], [(ListType,)])
def _get_list_length(emitter: Emitter, items: Operand) -> Any:
    return emitter.builder.load(_get_slot_pointer(emitter.builder, items.value, 1))


# The rest lets Python call a kernel with structs directly, as the tests do.


@typeof_impl.register(Struct)  # type: ignore[untyped-decorator]
def _infer_struct_type(struct: Struct, _: Any) -> StructType:
    container = getattr(struct, "weights", struct)
    matrices = (name for name, field in container.FIELDS.items() if field.annotation == Matrix)
    dtypes = (getattr(container, name).dtype for name in matrices)
    return StructType(type(struct), from_dtype(next(dtypes, np.dtype(float))))


@unbox(StructType)  # type: ignore[untyped-decorator]
def _unbox(_: StructType, struct: Any, boxing: Any) -> Any:
    address = boxing.pyapi.object_getattr_string(struct, "address")
    slots = boxing.builder.inttoptr(boxing.pyapi.long_as_longlong(address), SLOT.as_pointer())
    boxing.pyapi.decref(address)
    return NativeValue(slots)
