"""Causal self-attention: each token takes a weighted mean of the values up to its position.

Below, t is a query's column, j is a key's distance from it, and every formula is per head. ALiBi
(Press et al., 2022) subtracts slope·j from each score. That is a constant, so it has no gradient.
"""

from numbagpt.kernels.attention.dispatch import (
    apply_attention,
    apply_attention_transposed,
    compute_scores,
)
from numbagpt.kernels.attention.layout import (
    get_block_columns,
    get_head_groups,
    get_reversed_block_columns,
    get_score_matrices,
    get_score_rows,
    make_query_block,
    make_row_view,
    split_qkv,
)
from numbagpt.kernels.compiler.jit import kernel
from numbagpt.kernels.gpt.softmax import make_softmax_forward, softmax_backward
from numbagpt.kernels.simd.tiles import TILE_ROWS, sqrt
from numbagpt.kernels.structs.activations import LayerActivations, Workspace

_softmax_forward = make_softmax_forward(TILE_ROWS)


@kernel
def attention_forward(a: LayerActivations, workspace: Workspace, head_count: int) -> None:
    query, key, value = split_qkv(a.qkv)
    scores, attention = get_score_matrices(a, workspace)
    head_size = len(a.attended) // head_count
    scale = 1 / sqrt(head_size)
    for t in get_block_columns(workspace):
        block = make_query_block(workspace, t, head_count, head_size)
        # scores[t, j] = query[t]·key[t - j] - slope·j / scale
        compute_scores(scores, query, key, block, -sqrt(head_size))
        # attention[t] = softmax(scale·scores[t])
        for head in get_head_groups(head_count):
            _softmax_forward(attention, scores, get_score_rows(block, head), scale)
        # attended[t] = Σ_j attention[t, j]·value[t - j]
        apply_attention(make_row_view(a.attended), attention, value, block)


@kernel
def attention_backward(
    d: LayerActivations, a: LayerActivations, workspace: Workspace, head_count: int
) -> None:
    query, key, value = split_qkv(a.qkv)
    dquery, dkey, dvalue = split_qkv(d.qkv)
    _, attention = get_score_matrices(a, workspace)
    dscores, dattention = get_score_matrices(d, workspace)
    head_size = len(a.attended) // head_count
    scale = 1 / sqrt(head_size)
    for t in get_reversed_block_columns(workspace):
        block = make_query_block(workspace, t, head_count, head_size)
        # dattention[t, j] = dattended[t]·value[t - j]
        compute_scores(dattention, make_row_view(d.attended), value, block, 0.0)
        # dscores[t] = scale·attention[t]·(dattention[t] - attention[t]·dattention[t])
        for head in get_head_groups(head_count):
            softmax_backward(dscores, dattention, attention, get_score_rows(block, head), scale)
        # dquery[t] = Σ_j dscores[t, j]·key[t - j]
        apply_attention(dquery, dscores, key, block)
        # A key or value accumulates gradients from the later queries that attended to it.
        # dkey[t] = Σ_j dscores[t + j, j]·query[t + j]
        apply_attention_transposed(dkey, dscores, query, block)
        # dvalue[t] = Σ_j attention[t + j, j]·dattended[t + j]
        apply_attention_transposed(dvalue, attention, make_row_view(d.attended), block)
