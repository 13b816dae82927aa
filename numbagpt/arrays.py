"""Array types that all layers share, and a sum with a fixed order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = np.ndarray[tuple[int, int], np.dtype[np.floating[Any]]]  # in the model's precision
Float64Matrix = np.ndarray[tuple[int, int], np.dtype[np.float64]]
Float64Array = NDArray[np.float64]
Int64Array = NDArray[np.int64]
Int32Array = NDArray[np.int32]
UInt64Array = NDArray[np.uint64]


def sum_in_order(array: NDArray[Any], axis: int = 0) -> Any:
    """Return the sum along `axis`, added in index order.

    The order of `np.sum` depends on the CPU's vector width, and so would the rounding.
    """
    return array.cumsum(axis).take(-1, axis)
