"""Attention's three products, for every head and each query t of a block. j is a key's distance."""

from numbagpt.arrays import Matrix
from numbagpt.kernels.attention import banded, blocked
from numbagpt.kernels.attention.layout import QueryBlock, RowView, is_blocked
from numbagpt.kernels.compiler.jit import kernel


@kernel
def compute_scores(
    scores: Matrix, query: RowView, key: RowView, block: QueryBlock, bias_scale: float
) -> None:
    """scores[t, j] = query[t]·key[t - j] + bias_scale·slope·j."""
    if is_blocked(block[0]):
        blocked.compute_scores(scores, query, key, block, bias_scale)
    else:
        banded.compute_scores(scores, query, key, block, bias_scale)


@kernel
def apply_attention(output: RowView, weights: Matrix, value: RowView, block: QueryBlock) -> None:
    """output[t] = Σ_j weights[t, j]·value[t - j]."""
    if is_blocked(block[0]):
        blocked.apply_attention(output, weights, value, block)
    else:
        banded.apply_attention(output, weights, value, block)


@kernel
def apply_attention_transposed(
    output: RowView, weights: Matrix, value: RowView, block: QueryBlock
) -> None:
    """output[t] = Σ_j weights[t + j, j]·value[t + j], up to the end of t's sequence."""
    if is_blocked(block[0]):
        blocked.apply_attention_transposed(output, weights, value, block)
    else:
        banded.apply_attention_transposed(output, weights, value, block)
