"""Multinomial sampling by inverse CDF, with top-k and nucleus (top-p) filtering."""

from collections.abc import Callable

from numbagpt.arrays import Matrix
from numbagpt.kernels.compiler.jit import inline, kernel
from numbagpt.kernels.simd.memory import make_strided_view, set_row_stride
from numbagpt.kernels.simd.tiles import (
    LINE_VECTORS,
    Tile,
    full,
    get_lane_count,
    load,
    reduce_sum,
    select_less,
    store,
)

_BY_COUNT, _BY_MASS = 0, 1


@kernel
def compute_cdf(p: Matrix, token_count: int) -> None:
    """Replace the probabilities, of shape (V, T), with their cumulative sums."""
    for t in range(0, token_count, get_lane_count(p)):
        total = full(p, 0)
        for token in range(len(p)):
            total += load(p, token, t)
            store(p, token, t, total)


@inline
def search_cdf(cdf: Matrix, column: int, vocab_size: int, threshold: float) -> int:
    """Return the first token whose cumulative probability exceeds `threshold`, by binary search.

    If rounding leaves the total below it, return the last token with a nonzero probability.
    """
    total, token, candidate_count = cdf[vocab_size - 1, column], 0, vocab_size
    while candidate_count > 1:
        half = candidate_count >> 1
        value = cdf[token + half - 1, column]
        token += half * ((value <= threshold) & (value < total))  # a branch would mispredict
        candidate_count -= half
    return token


def _make_filter(
    vector_count: int, reduce: Callable[[Tile], Tile]
) -> Callable[[Matrix, int, float, int], None]:
    """Return a kernel for one tile of columns. `reduce` turns its sums over rows into totals."""

    @kernel
    def filter_tokens(p: Matrix, t: int, minimum: float, criterion: int) -> None:
        """Zero the probabilities below a threshold, and renormalize.

        Lanes cannot sort, so they bisect for the highest threshold that keeps `minimum`.
        """
        zero, one = full(p, 0, 1, vector_count), full(p, 1, 1, vector_count)
        low, high, mass = zero, one, zero
        for _ in range(30):
            threshold, kept = (low + high) * 0.5, zero
            for row in range(len(p)):
                probability = load(p, row, t, 1, vector_count)
                term = one if criterion == _BY_COUNT else probability
                kept += select_less(probability, threshold, 0.0, term)
            total = reduce(kept)
            low = select_less(total, minimum, low, threshold)
            high = select_less(total, minimum, threshold, high)
        for row in range(len(p)):
            probability = load(p, row, t, 1, vector_count)
            mass += select_less(probability, low, 0.0, probability)
        total = reduce(mass)
        for row in range(len(p)):
            probability = load(p, row, t, 1, vector_count)
            store(p, row, t, select_less(probability, low, 0.0, probability / total))

    return filter_tokens


_filter_each_column = _make_filter(1, inline(lambda sums: sums))
_filter_all_columns = _make_filter(LINE_VECTORS, reduce_sum)


@kernel
def apply_top_k_top_p(p: Matrix, token_count: int, top_k: int, top_p: float) -> None:
    """Keep the `top_k` most probable tokens, and of those the fewest with the mass `top_p`."""
    for t in range(0, token_count, get_lane_count(p)):
        if top_k < len(p):
            _filter_each_column(p, t, top_k * 1.0, _BY_COUNT)
        if top_p < 1:
            _filter_each_column(p, t, top_p, _BY_MASS)


@inline
def sample_from_row(p: Matrix, top_k: int, top_p: float, uniform: float) -> int:
    """Filter and sample one distribution of shape (1, V), whose last cache line ends in zeros."""
    vocab_size, line_size = p.shape[1], LINE_VECTORS * get_lane_count(p)
    line_count = (vocab_size + line_size - 1) // line_size
    lines = make_strided_view(set_row_stride(p, line_size), 0, 0, line_count, line_size)
    if top_k < vocab_size:
        _filter_all_columns(lines, 0, top_k * 1.0, _BY_COUNT)
    if top_p < 1:
        _filter_all_columns(lines, 0, top_p, _BY_MASS)
    total = p[0, 0]
    for token in range(1, vocab_size):
        total += p[0, token]
        p[0, token] = total
    return search_cdf(p.T, 0, vocab_size, uniform)
