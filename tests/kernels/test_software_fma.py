"""The software fused multiply-add, compared with exact rational arithmetic."""

from fractions import Fraction

import numpy as np
import pytest

from numbagpt.kernels.compiler.jit import kernel, primitive
from numbagpt.kernels.simd.software_fma import emit_software_fma


@primitive(lambda a, b, c: a)
def software_fma(emitter, *operands):
    return emit_software_fma(emitter.builder, *(operand.value for operand in operands))


@kernel
def apply_elementwise(out, a, b, c):
    for i in range(len(out)):
        out[i] = software_fma(a[i], b[i], c[i])


def compute_fma(a, b, c):
    out = np.empty_like(a)
    apply_elementwise(out, a, b, c)
    return out


def make_edge_cases(precision, count=3000):
    """Return operands a, b and c with cancellation, and near ties, where double rounding fails."""
    rng, significand_bits = np.random.default_rng(0), np.finfo(precision).nmant + 1
    a, b, c = rng.normal(size=(3, count)) * 2.0 ** rng.integers(-40, 40, (3, count))
    a, b, c = (x.astype(precision) for x in (a, b, c))
    delta = 2.0 ** -rng.integers(significand_bits // 2, significand_bits, count)
    half_ulp = np.spacing(c) / 2 * rng.choice([-1, 1], count)
    scale = np.sqrt(np.finfo(precision).tiny if precision == "float32" else 1e-200)
    cases = [
        (a, b, c),
        (a, b, -a * b),
        (1 + delta, (1 - delta) * half_ulp, c),
        (1 + delta, 1 + 2.0**-significand_bits / delta, half_ulp * 2.0**-120),
        (a * scale, b * scale, c * scale * scale),
    ]
    return [np.concatenate(column).astype(precision) for column in zip(*cases, strict=True)]


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_fma_rounds_once_to_nearest_with_ties_to_even(precision):
    operands = make_edge_cases(precision)
    results = compute_fma(*operands)
    assert np.mean(results != operands[0] * operands[1] + operands[2]) > 0.2
    neighbors = (np.nextafter(results, results.dtype.type(limit)) for limit in (-np.inf, np.inf))
    even_mask = results.view(f"i{results.itemsize}") % 2 == 0
    for is_even, *row in zip(even_mask, *operands, results, *neighbors, strict=True):
        a, b, c, *candidates = (Fraction(float(x)) for x in row)
        error, *neighbor_errors = (abs(x - (a * b + c)) for x in candidates)
        assert error < min(neighbor_errors) or (error == min(neighbor_errors) and is_even), row


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_fma_propagates_signed_zeros_infinities_and_nan(precision):
    values = np.array([0.0, -0.0, 1.5, -2.0, np.inf, -np.inf, np.nan], precision)
    a, b, c = (grid.ravel() for grid in np.meshgrid(values, values, values))
    with np.errstate(invalid="ignore"):
        assert list(map(repr, compute_fma(a, b, c))) == list(map(repr, a * b + c))
