"""The PCG generator of Go's `math/rand/v2`, and its distributions. NumPy's PCG64 differs.

A generator is two adjacent entries of an array: the high and the low half of its state.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from numbagpt.arrays import Int64Array, UInt64Array
from numbagpt.kernels.compiler.jit import Emitter, Operand, inline, kernel, primitive
from numbagpt.kernels.simd.math import exp, log

U64 = np.uint64
MULTIPLIER_HIGH, MULTIPLIER_LOW = U64(2549297995355413924), U64(4865540595714422341)
INCREMENT_HIGH, INCREMENT_LOW = U64(6364136223846793005), U64(1442695040888963407)
DXSM_MULTIPLIER = U64(0xDA942042E4DD58B5)


@primitive(lambda *_: types.uint64)
def _multiply_high(emitter: Emitter, a: Operand, b: Operand) -> Any:
    """Return the upper half of a 128-bit product."""
    builder, wide = emitter.builder, ir.IntType(128)
    product = builder.mul(builder.zext(a.value, wide), builder.zext(b.value, wide))
    return builder.trunc(builder.lshr(product, wide(64)), a.value.type)


@inline
def mix_bits(high: np.uint64, low: np.uint64) -> np.uint64:
    """Return 64 mixed bits from 128: PCG's output function DXSM."""
    high = (high ^ (high >> U64(32))) * DXSM_MULTIPLIER
    return (high ^ (high >> U64(48))) * (low | U64(1))


@inline
def next_uint64(generators: UInt64Array, index: int) -> np.uint64:
    high, low = generators[2 * index], generators[2 * index + 1]
    high = _multiply_high(low, MULTIPLIER_LOW) + high * MULTIPLIER_LOW + low * MULTIPLIER_HIGH
    low = low * MULTIPLIER_LOW + INCREMENT_LOW
    high += INCREMENT_HIGH + U64(low < INCREMENT_LOW)
    generators[2 * index], generators[2 * index + 1] = high, low
    return mix_bits(high, low)


@inline
def sample_uniform(generators: UInt64Array, index: int) -> float:
    return float(np.int64(next_uint64(generators, index) & U64(0x1F_FFFF_FFFF_FFFF))) * 2.0**-53


@kernel
def sample_bounded_integer(generator: UInt64Array, bound: np.uint64) -> np.uint64:
    """Return an integer in [0, bound), without bias (Lemire 2019)."""
    bits = next_uint64(generator, 0)
    if bound & (bound - U64(1)) == U64(0):
        return bits & (bound - U64(1))
    # The first test is cheap, and nearly always avoids the division in the second.
    while bits * bound < bound and bits * bound < (U64(0) - bound) % bound:
        bits = next_uint64(generator, 0)
    return U64(_multiply_high(bits, bound))


@kernel
def shuffle(generator: UInt64Array, items: Int64Array) -> None:
    for i in range(len(items) - 1, 0, -1):
        j = sample_bounded_integer(generator, U64(i + 1))
        items[i], items[j] = items[j], items[i]


TAIL_START = 3.442619855899  # the right edge of the ziggurat's lowest layer
LAYER_AREA = 9.91256303526217e-3


def _build_ziggurat_tables() -> tuple[Any, Any, Any]:
    """Return each of 128 layers' fast-path threshold, width per integer unit, and height."""
    edges = [TAIL_START]
    while len(edges) < 127:
        height = LAYER_AREA / edges[0] + math.exp(-(edges[0] ** 2) / 2)
        edges.insert(0, math.sqrt(-2 * math.log(height)))
    widths = np.array([LAYER_AREA / math.exp(-(TAIL_START**2) / 2), *edges])
    thresholds = 2**31 * np.array([TAIL_START, 0, *edges[:-1]]) / widths
    heights = np.exp(-np.square([0, *edges]) / 2)
    return (
        thresholds.astype(np.int64),
        (widths / 2**31).astype(np.float32),
        heights.astype(np.float32),
    )


ZIGGURAT_THRESHOLDS, ZIGGURAT_WIDTHS, ZIGGURAT_HEIGHTS = _build_ziggurat_tables()


@kernel
def sample_normal(generator: UInt64Array) -> float:
    """Return a standard normal sample, by the ziggurat of Marsaglia and Tsang (2000)."""
    while True:
        bits = next_uint64(generator, 0)
        position = np.int64(np.int32(bits))
        layer = np.int64(bits >> U64(32)) & 127
        z = float(position * np.float64(ZIGGURAT_WIDTHS[layer]))
        if abs(position) < ZIGGURAT_THRESHOLDS[layer]:
            return z
        while layer == 0:
            excess = -log(sample_uniform(generator, 0)) * (1 / TAIL_START)
            if -2 * log(sample_uniform(generator, 0)) >= excess * excess:
                return TAIL_START + excess if position > 0 else -TAIL_START - excess
        y_offset = np.float32(sample_uniform(generator, 0)) * (
            ZIGGURAT_HEIGHTS[layer - 1] - ZIGGURAT_HEIGHTS[layer]
        )
        if ZIGGURAT_HEIGHTS[layer] + y_offset < np.float32(exp(-0.5 * z * z)):
            return z
