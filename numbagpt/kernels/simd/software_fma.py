"""a·b + c with one rounding, for CPUs that have no such instruction.

LLVM would call the system's `fma`, and not every system's rounds correctly. This is the method of
Boldo and Melquiond, "Emulation of FMA and correctly rounded sums" (2008). It is exact for float32,
and for float64 unless a·b and c are both below 1e-270, which is far below Adam's floors.
"""

from typing import Any

from llvmlite import ir

_SPLITTER = 2.0**27 + 1


def emit_software_fma(builder: Any, *values: Any) -> Any:
    """Emit a·b + c on LLVM scalars or vectors. A module gets one function for each type."""
    value_type = values[0].type
    element_type = getattr(value_type, "element", value_type)
    name = f"emit_software_fma.{getattr(value_type, 'count', 1)}.{element_type}"
    if name not in builder.module.globals:
        function = ir.Function(builder.module, ir.FunctionType(value_type, [value_type] * 3), name)
        function.linkage = "linkonce_odr"
        body = ir.IRBuilder(function.append_basic_block())
        emit = _emit_float32_fma if element_type == ir.FloatType() else _emit_float64_fma
        body.ret(emit(body, *function.args))
    return builder.call(builder.module.globals[name], values)


def _emit_float32_fma(builder: Any, *values: Any) -> Any:
    a, b, c = (builder.fpext(value, _with_element_type(value, ir.DoubleType())) for value in values)
    return builder.fptrunc(_emit_round_to_odd_sum(builder, builder.fmul(a, b), c), values[0].type)


def _emit_float64_fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    product, product_error = _emit_two_product(builder, a, b)
    total, total_error = _emit_two_sum(builder, product, c)
    residual = _emit_round_to_odd_sum(builder, total_error, product_error)
    # Adding a residual of 0 would turn -0 into 0, and one of NaN would do that to an infinity.
    has_residual = builder.fcmp_ordered("!=", residual, residual.type(0))
    return builder.select(has_residual, builder.fadd(total, residual), total)


def _emit_two_sum(builder: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """Return the rounded sum and its rounding error (Knuth's TwoSum)."""
    total = builder.fadd(a, b)
    from_b = builder.fsub(total, a)
    from_a = builder.fsub(total, from_b)
    return total, builder.fadd(builder.fsub(a, from_a), builder.fsub(b, from_b))


def _emit_two_product(builder: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """Return the rounded product and its rounding error (Dekker). The halves multiply exactly."""

    def split(x: Any) -> tuple[Any, Any]:
        scaled = builder.fmul(x, x.type(_SPLITTER))
        high = builder.fsub(scaled, builder.fsub(scaled, x))
        return high, builder.fsub(x, high)

    product, (a_high, a_low), (b_high, b_low) = builder.fmul(a, b), split(a), split(b)
    error = builder.fsub(builder.fmul(a_high, b_high), product)
    for pair in ((a_high, b_low), (a_low, b_high), (a_low, b_low)):
        error = builder.fadd(error, builder.fmul(*pair))
    return product, error


def _emit_round_to_odd_sum(builder: Any, a: Any, b: Any) -> Any:
    """Return a + b rounded to odd: truncated, with the last bit set if it is inexact.

    A later rounding to fewer bits then cannot mistake it for a tie.
    """
    total, error = _emit_two_sum(builder, a, b)
    int_type = _with_element_type(total, ir.IntType(64))
    bits = builder.bitcast(total, int_type)
    was_rounded_up = builder.lshr(builder.xor(bits, builder.bitcast(error, int_type)), int_type(63))
    odd = builder.bitcast(builder.or_(builder.sub(bits, was_rounded_up), int_type(1)), total.type)
    return builder.select(builder.fcmp_ordered("!=", error, error.type(0)), odd, total)


def _with_element_type(value: Any, element: Any) -> Any:
    is_vector = isinstance(value.type, ir.VectorType)
    return ir.VectorType(element, value.type.count) if is_vector else element
