"""Ridge regression with the same bits on every machine: on integers, BLAS's products are exact."""

import numpy as np

from numbagpt.arrays import Float64Matrix, sum_in_order

_QUANTIZATION_LEVELS = 2.0**16


def solve_ridge_regression(x: Float64Matrix, y: Float64Matrix, penalty: float) -> Float64Matrix:
    """Return one row of coefficients for each column of `y`, whose values must be integers.

    `penalty` is relative to the mean sum of squares of a column of `x`.
    """
    scale = _QUANTIZATION_LEVELS / max(float(np.abs(x).max()), 1e-30)
    x = np.rint(x * scale)
    system = x.T @ np.column_stack([x, y])
    size = len(system)
    system[range(size), range(size)] += penalty * sum_in_order(system.diagonal()) / size + 1
    for pivot in range(size):  # Gauss-Jordan elimination
        row = system[pivot] / system[pivot, pivot]
        system -= system[:, pivot, None] * row
        system[pivot] = row
    return np.asarray(system[:, size:].T * scale)
