"""The memory layout of a struct. A kernel receives one pointer, and reads the fields by name."""

import struct
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, dataclass_transform, get_args, get_origin

import numpy as np

from numbagpt.arrays import (
    Float64Array,
    Float64Matrix,
    Int32Array,
    Int64Array,
    Matrix,
    UInt64Array,
)

# The rank and dtype of each array annotation. None stands for the model's precision.
ARRAY_TYPES: dict[Any, tuple[int, str | None]] = {
    Matrix: (2, None),
    Float64Matrix: (2, "float64"),
    Float64Array: (1, "float64"),
    Int64Array: (1, "int64"),
    Int32Array: (1, "int32"),
    UInt64Array: (1, "uint64"),
}


class Field(NamedTuple):
    annotation: Any
    metadata: Any  # the second argument of `Annotated`, or None
    slots: slice  # a slot has eight bytes


def _compute_layout(annotations: dict[str, Any]) -> dict[str, Field]:
    """Return each field's slots.

    A scalar or a struct pointer takes one slot. An array takes its address, shape and strides. A
    list of structs is an array of their addresses.
    """
    fields, end = {}, 0
    for name, annotation in annotations.items():
        metadata = None
        if hasattr(annotation, "__metadata__"):
            annotation, metadata = get_args(annotation)
        rank = 1 if get_origin(annotation) is list else ARRAY_TYPES.get(annotation, [0])[0]
        start, end = end, end + 1 + 2 * rank
        fields[name] = Field(annotation, metadata, slice(start, end))
    return fields


def get_field_metadata(struct_class: type[Struct]) -> dict[str, Any]:
    """Return the `Annotated` metadata by field name, for the fields that have any."""
    return {name: field.metadata for name, field in struct_class.FIELDS.items() if field.metadata}


@dataclass_transform()
class Struct:
    """A dataclass that kernels can read. They see the values that it was constructed with."""

    FIELDS: ClassVar[dict[str, Field]]

    def __init_subclass__(cls) -> None:
        cls.FIELDS = _compute_layout(cls.__annotations__)
        # Only `__init__` is needed, and each generated method adds to the start-up time.
        dataclass(cls, repr=False, eq=False)

    def __post_init__(self) -> None:
        slots: list[int] = []
        self._address_arrays: list[Int64Array] = []  # referenced to keep them allocated
        for name, (annotation, _, field_slots) in self.FIELDS.items():
            value = getattr(self, name)
            if isinstance(value, list):
                value = np.array([item.address for item in value], np.int64)
                self._address_arrays.append(value)
            if isinstance(value, np.ndarray):
                slots[field_slots] = value.ctypes.data, *value.shape, *value.strides
            elif annotation is float:
                slots[field_slots] = struct.unpack("q", struct.pack("d", value))
            else:
                slots[field_slots] = [value if annotation is int else value.address]
        self._slots = np.array(slots, np.int64)
        self.address: int = self._slots.ctypes.data
