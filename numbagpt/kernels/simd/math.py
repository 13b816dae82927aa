"""Portable `exp`, `log` and `power`. The results of libm would differ between systems."""

import math
from typing import Any

from llvmlite import ir
from numba import types

from numbagpt.kernels.compiler.jit import Emitter, Operand, inline, primitive
from numbagpt.kernels.simd.tiles import Tile, fma, is_float32, select_less, shift_into_exponent

LOG2_E = 1 / math.log(2)
# ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
LN2_HIGH = 0.693359375
LN2_LOW = -2.1219444005469058e-4
SQRT_HALF_BITS = 0x3FE6A09E667F3BCD


@inline
def exp(x: Tile) -> Tile:
    """Return e^x for x ≤ 0, within a few ulp. Results near the subnormal range flush to 0."""
    is_single = is_float32(x)
    min_input = -60.0 if is_single else -600.0
    # x = n·ln 2 + r. Adding `rounding_bias` leaves n, plus the exponent's bias, in the lowest bits.
    rounding_bias = 1.5 * 2.0**23 + 127 if is_single else 1.5 * 2.0**52 + 1023
    clamped = select_less(x, min_input, min_input, x)
    shifted = fma(clamped, LOG2_E, rounding_bias)
    n = shifted - rounding_bias
    r = fma(n, -LN2_LOW, fma(n, -LN2_HIGH, clamped))
    # Taylor's series for e^r: up to r^6 for float32, and up to r^12 for float64.
    if is_single:
        series = fma(r, 1 / 720, 1 / 120)
    else:
        series = fma(fma(fma(r, 1 / 479001600, 1 / 39916800), r, 1 / 3628800), r, 1 / 362880)
        series = fma(fma(fma(fma(series, r, 1 / 40320), r, 1 / 5040), r, 1 / 720), r, 1 / 120)
    series = fma(fma(fma(fma(fma(series, r, 1 / 24), r, 1 / 6), r, 1 / 2), r, 1.0), r, 1.0)
    return select_less(x, min_input, 0.0, series * shift_into_exponent(shifted))


@primitive(lambda x: types.int64 if x == types.float64 else types.float64)
def _bitcast(emitter: Emitter, x: Operand) -> Any:
    """Bitcast a float64 to an int64, or the reverse."""
    to_bits = emitter.result == types.int64
    return emitter.builder.bitcast(x.value, ir.IntType(64) if to_bits else ir.DoubleType())


@inline
def log(x: float) -> float:
    """Return ln x for a positive float64. It uses fdlibm's coefficients, and rounds as Go does."""
    # x = 2^n·(1 + f), with 1 + f between √½ and √2.
    n = (_bitcast(x) - SQRT_HALF_BITS) >> 52
    f = _bitcast(_bitcast(x) - (n << 52)) - 1.0
    s = f / (2.0 + f)
    z = s * s
    w = z * z
    odd = 0.2857142874366239 + w * (0.1818357216161805 + w * 0.14798198605116586)
    even = 0.3999999999940942 + w * (0.22222198432149784 + w * 0.15313837699209373)
    remainder = z * (0.6666666666666735 + w * odd) + w * even
    half_square = 0.5 * f * f
    correction = s * (half_square + remainder) + n * 1.9082149292705877e-10
    return float(n * 0.6931471803691238 - ((half_square - correction) - f))


@inline
def power(base: float, exponent: int) -> float:
    """Return base^exponent by squaring, for Adam's betas. Their 4095th power is negligible."""
    result = 1.0
    exponent = exponent if exponent < 4095 else 4095
    while exponent:
        result *= base if exponent & 1 else 1.0
        base *= base
        exponent >>= 1
    return result
