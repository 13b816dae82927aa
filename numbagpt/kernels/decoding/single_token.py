"""The forward pass of a text network for one token. It mirrors `gpt/network.py`.

There a lane is a token, so one sequence would fill one lane. Here a vector is a matrix of one row,
and a lane is a feature or a key. Sums across lanes span one cache line, so their order is the same
on every CPU.
"""

from numbagpt.arrays import Int64Array, Matrix
from numbagpt.kernels.attention.layout import MASKED
from numbagpt.kernels.compiler.jit import inline, kernel
from numbagpt.kernels.gpt.activation import activation_forward
from numbagpt.kernels.gpt.rmsnorm import EPSILON
from numbagpt.kernels.simd.gemv import find_nonzero, gemv, get_panel_width
from numbagpt.kernels.simd.math import exp
from numbagpt.kernels.simd.memory import make_strided_view, set_row_stride, splat_column
from numbagpt.kernels.simd.tiles import (
    LINE_VECTORS,
    TILE_ROWS,
    fma,
    full,
    get_lane_count,
    get_lane_indices,
    load,
    reduce_max,
    reduce_sum,
    select_less,
    sqrt,
    store,
)
from numbagpt.kernels.structs.activations import ACCUMULATE, OVERWRITE
from numbagpt.kernels.structs.streaming import Decoder, LayerCache


@kernel
def decode_token(decoder: Decoder, token: int, position: int) -> None:
    """Compute `decoder.logits` after `token`, and add the token to the caches."""
    weights, stream, x, hidden = decoder.weights, decoder.stream, decoder.normed, decoder.hidden
    width, all_rows = stream.shape[1], decoder.all_rows
    for feature in range(0, width, get_lane_count(stream)):
        indices = get_lane_indices(stream) + feature  # the padding must stay zero
        store(
            stream, 0, feature, select_less(indices, width, load(weights.wte, token, feature), 0.0)
        )
    _normalize(stream, stream)
    for layer in range(len(weights.layers)):
        w, cache = weights.layers[layer], decoder.caches[layer]

        _normalize(x, stream)
        _shift_token(x, cache.attention_previous, w.attention_shift)
        _apply_linear(decoder.qkv, x, w.qkv, all_rows, width, OVERWRITE)
        _attend(decoder, cache, position)
        _apply_linear(stream, decoder.attended, w.out, all_rows, width, ACCUMULATE)

        _normalize(x, stream)
        _shift_token(x, cache.mlp_previous, w.mlp_shift)
        _apply_linear(hidden, x, w.up, all_rows, width, OVERWRITE)
        # The activation kernel takes `TILE_ROWS` rows at once, so the vector is folded into those.
        folded = set_row_stride(hidden, decoder.fold_length)
        folded = make_strided_view(folded, 0, 0, TILE_ROWS, decoder.fold_length)
        activation_forward(folded, folded, decoder.fold_length)
        # ReLU zeroes most features, and their rows of `down` need not be read.
        active_count = find_nonzero(decoder.active_rows, hidden, hidden.shape[1])
        _apply_linear(stream, hidden, w.down, decoder.active_rows, active_count, ACCUMULATE)
    _apply_linear(decoder.logits, stream, weights.head, all_rows, width, OVERWRITE)


@kernel
def _apply_linear(
    y: Matrix, x: Matrix, panels: Matrix, rows: Int64Array, row_count: int, mode: int
) -> None:
    """`gemv` for all of y's columns."""
    input_size, panel_width = x.shape[1], get_panel_width(y)
    for index in range(len(panels) // input_size):
        panel = make_strided_view(panels, index * input_size, 0, input_size, panel_width)
        gemv(
            make_strided_view(y, 0, index * panel_width, 1, panel_width),
            x,
            panel,
            rows,
            row_count,
            mode,
        )


@kernel
def _normalize(y: Matrix, x: Matrix) -> None:
    """y = RMSNorm(x), for an x that is padded with zeros."""
    width, square_sums = x.shape[1], full(x, 0, 1, LINE_VECTORS)
    for feature in range(0, width, LINE_VECTORS * get_lane_count(x)):
        values = load(x, 0, feature, 1, LINE_VECTORS)
        square_sums = fma(values, values, square_sums)
    scale = 1 / sqrt(reduce_sum(square_sums) / width + EPSILON)
    for feature in range(0, width, get_lane_count(x)):
        store(y, 0, feature, load(x, 0, feature) * scale)


@inline
def _shift_token(x: Matrix, previous: Matrix, weight: Matrix) -> None:
    """x += weight·previous, and `previous` becomes the original x."""
    for feature in range(0, len(weight) * x.shape[1], get_lane_count(x)):
        value = load(x, 0, feature)
        store(x, 0, feature, fma(load(weight, 0, feature), load(previous, 0, feature), value))
        store(previous, 0, feature, value)


@kernel
def _attend(decoder: Decoder, cache: LayerCache, position: int) -> None:
    """Compute `decoder.attended`. The caches are ring buffers with one slot for each position."""
    qkv, scores, keys, values = decoder.qkv, decoder.scores, cache.keys, cache.values
    (context_length, width), slopes = values.shape, decoder.alibi_slopes
    head_size, slot = width // len(slopes), position % context_length
    key_count = position + 1 if position < context_length else context_length
    for feature in range(width):
        keys[feature, slot] = qkv[0, width + feature]
    for feature in range(0, width, get_lane_count(qkv)):
        store(values, slot, feature, load(qkv, 0, 2 * width + feature))

    panel_width = get_panel_width(qkv)
    for head in range(len(slopes)):
        first = head * head_size
        for column in range(0, key_count, get_lane_count(scores)):
            distance = (slot - column) - get_lane_indices(scores)
            distance = select_less(distance, 0.0, distance + context_length, distance)
            store(scores, head, column, distance * (-slopes[head] * sqrt(head_size)))
        query = make_strided_view(qkv, 0, first, 1, head_size)
        for column in range(0, key_count, panel_width):
            panel = make_strided_view(keys, first, column, head_size, panel_width)
            panel_scores = make_strided_view(scores, head, column, 1, panel_width)
            gemv(panel_scores, query, panel, decoder.all_rows, head_size, ACCUMULATE)
    for head in range(len(slopes)):
        softmax_row(make_strided_view(scores, head, 0, 1, key_count), 1 / sqrt(head_size))
    _average_values(decoder.attended, scores, values, key_count)


@inline
def _average_values(attended: Matrix, attention: Matrix, values: Matrix, key_count: int) -> None:
    """attended = Σ_j attention[head, j]·values[j]. A tile's rows are consecutive heads.

    A tile may overrun a head's features, so the features that it clobbers are computed after it.
    """
    head_size, line_size = values.shape[1] // len(attention), LINE_VECTORS * get_lane_count(values)
    for head in range(0, len(attention), TILE_ROWS):
        for feature in range((head_size - 1) & -line_size, -1, -line_size):
            total = full(values, 0, TILE_ROWS, LINE_VECTORS)
            for j in range(key_count):
                by_head = set_row_stride(make_strided_view(values, j, 0, 1, 1), head_size)
                tile = load(by_head, head, feature, TILE_ROWS, LINE_VECTORS)
                total = fma(splat_column(attention, head, j, TILE_ROWS), tile, total)
            store(set_row_stride(attended, head_size), head, feature, total)


@kernel
def softmax_row(x: Matrix, scale: float) -> None:
    """x[0] = softmax(scale·x[0]), followed by zeros up to the cache line's end."""
    size = x.shape[1]
    columns = range(0, size, LINE_VECTORS * get_lane_count(x))
    maxima, sums = full(x, MASKED, 1, LINE_VECTORS), full(x, 0, 1, LINE_VECTORS)
    store(x, 0, size, maxima)
    for column in columns:
        values = load(x, 0, column, 1, LINE_VECTORS)
        maxima = select_less(maxima, values, values, maxima)
    maximum = reduce_max(maxima)
    for column in columns:
        weights = exp((load(x, 0, column, 1, LINE_VECTORS) - maximum) * scale)
        store(x, 0, column, weights)
        sums += weights
    reciprocal = 1 / reduce_sum(sums)
    for column in columns:
        store(x, 0, column, load(x, 0, column, 1, LINE_VECTORS) * reciprocal)
