"""Unit tests that call single kernels as ordinary `@njit` functions, without the kernel cache."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from numbagpt import plain
from numbagpt.engine.workspace import ExecutionMode, allocate_workspace
from numbagpt.kernels.compiler.jit import kernel
from numbagpt.kernels.gpt.residual import residual_forward
from numbagpt.kernels.gpt.rmsnorm import rmsnorm_forward
from numbagpt.kernels.runtime.packing import pack_sequences
from numbagpt.kernels.simd.gemm import gemm
from numbagpt.kernels.simd.math import exp, log
from numbagpt.kernels.simd.tiles import get_lane_count, load, store
from numbagpt.kernels.structs.activations import ACCUMULATE, OVERWRITE
from support import make_random_model


def pad_matrix(matrix):
    """Return a copy of the same shape, with padding for the tiles that overrun its edge."""
    row_count, column_count = matrix.shape
    return np.pad(matrix, ((0, 16), (0, 64)))[:row_count, :column_count]


@kernel
def apply_exp_in_place(x):
    for column in range(0, x.shape[1], get_lane_count(x)):
        store(x, 0, column, exp(load(x, 0, column)))


def compute_simd_exp(values, precision):
    matrix = pad_matrix(np.array([values] * 2, precision))
    apply_exp_in_place(matrix)
    return matrix[0]


@pytest.mark.parametrize(("precision", "min_input"), [("float32", -60), ("float64", -600)])
def test_exp_is_within_four_ulp_and_never_subnormal(precision, min_input):
    inputs = np.concatenate([np.linspace(min_input, 0, 50_001), -np.logspace(-30, 0, 999)])
    inputs = inputs.astype(precision)
    actual, expected = compute_simd_exp(inputs, precision), np.exp(inputs.astype(float))
    ulp_errors = np.abs(actual - expected) / np.spacing(expected.astype(precision))
    assert ulp_errors.max() <= 4
    assert compute_simd_exp([0, min_input - 1, -1e30, -np.inf], precision).tolist() == [1, 0, 0, 0]


def test_log_is_within_one_ulp():
    for x in [*np.logspace(-300, 300, 5001), *np.linspace(0.5, 2, 5001), 1 - 2**-53, 1 + 2**-52]:
        assert abs(log(x) - math.log(x)) <= math.ulp(math.log(x)), x
    assert log(1.0) == 0


def test_gemm_matches_numpy_at_every_panel_width():
    rng = np.random.default_rng(0)
    for column_count in range(1, 100):
        row_count, k_count = rng.integers(1, [20, 20 if column_count % 5 else 500])
        shapes = (row_count, column_count), (row_count, k_count), (k_count, column_count)
        c, a, b = (pad_matrix(rng.normal(size=shape)) for shape in shapes)
        mode = ACCUMULATE if column_count % 2 else OVERWRITE
        expected = a @ b + (c if mode == ACCUMULATE else 0)
        gemm(c, a, b, k_count, column_count, mode)
        assert_allclose(c, expected, rtol=0, atol=1e-12)


def test_rmsnorm_matches_numpy():
    x = pad_matrix(np.random.default_rng(0).normal(size=(7, 21)))
    y, scales = pad_matrix(np.zeros_like(x)), pad_matrix(np.zeros((2, 21)))
    rmsnorm_forward(y, scales, x, 21)
    assert_allclose(y.T, plain.rmsnorm(x.T), rtol=1e-14)
    assert_allclose(scales[0], plain.compute_rmsnorm_scale(x.T)[:, 0], rtol=1e-14)


def test_dropout_masks_are_unbiased_and_uncorrelated():
    def compute_mask(key, site):
        y, x, branch = (pad_matrix(np.full((200, 500), value)) for value in (0.0, 0.0, 1.0))
        residual_forward(y, x, branch, 500, (0.25, key), site)
        return y

    mask = compute_mask(12345, 0)
    assert_allclose(np.unique(mask), [0, 4 / 3])
    assert np.mean(mask == 0) == pytest.approx(0.25, abs=0.005)
    for other_mask in (
        np.roll(mask, 1, 0),
        np.roll(mask, 1, 1),
        compute_mask(12345, 1),
        compute_mask(2**40 - 1, 0),
    ):
        assert abs(np.corrcoef(mask.ravel(), other_mask.ravel())[0, 1]) < 0.015


def test_pack_sequences_concatenates_spans_up_to_the_capacity():
    model = make_random_model("abc", context=4)
    workspace = allocate_workspace(model.config, ExecutionMode.SCORE, 2)
    spans = model.encode_words(["ab", "ccccc", "b"]).select(np.array([1, 0, 2]))
    assert pack_sequences(workspace, spans.to_struct(model.config.context_length), 0, 3) == 2
    assert_array_equal(workspace.tokens[:7], [3, 2, 2, 2, 3, 0, 1])
    assert_array_equal(workspace.targets[:7], [2, 2, 2, 2, 0, 1, 3])
    assert_array_equal(workspace.positions[0, :7], [0, 1, 2, 3, 0, 1, 2])
