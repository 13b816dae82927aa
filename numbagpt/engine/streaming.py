"""Sampling one endless sequence from a network with a sliding attention window."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from numbagpt.arrays import Int32Array, Matrix
from numbagpt.engine.config import DType
from numbagpt.engine.kv_cache import MAX_PANEL_WIDTH, allocate_layer_cache
from numbagpt.engine.memory import (
    CACHE_LINE_BYTES,
    MAX_LANE_COUNT,
    allocate_aligned,
    allocate_matrix,
    round_up,
)
from numbagpt.engine.network import Network
from numbagpt.engine.rng import Generator
from numbagpt.engine.sampler import resolve_top_k_top_p
from numbagpt.engine.sharding import MULTIPLY_ADDS_PER_CALL, estimate_sequence_count
from numbagpt.kernels.structs.streaming import PANEL_LINES, PREFETCH_DISTANCE, Decoder, StreamArgs

_FIRST_CHUNK_LENGTH = 16  # it doubles, so that a caller that stops early wastes little


def stream_tokens(
    network: Network,
    prompt: Int32Array,
    first_mask: NDArray[np.bool_],
    generator: Generator,
    temperature: float,
    top_k: int | None = None,
    top_p: float | None = None,
) -> Iterator[Int32Array]:
    """Yield the continuation of `prompt` in chunks, at a constant cost per token.

    `first_mask`, of shape (vocab_size,), selects the candidates for the first token.
    """
    config = network.config
    assert config.has_alibi
    decoder = _create_decoder(network)
    filters = resolve_top_k_top_p(config, top_k, top_p)
    # Memory bandwidth bounds the decoder, so a token costs as much as several in a batch.
    max_chunk_length = estimate_sequence_count(config, MULTIPLY_ADDS_PER_CALL, 4)
    inputs = np.insert(prompt, 0, config.bos_token_id)[-config.receptive_field - 1 :]
    position, chunk_length, mask = 0, _FIRST_CHUNK_LENGTH, first_mask.astype(np.int32)
    while True:
        tokens = np.append(inputs, np.zeros(chunk_length, np.int32))
        args = StreamArgs(
            tokens,
            len(inputs),
            mask,
            position,
            temperature,
            *filters,
            generator.state,
        )
        network.call_kernel("stream", args, decoder)
        yield tokens[len(inputs) :]
        position, inputs, mask = position + len(tokens) - 1, tokens[-1:], mask[:0]
        chunk_length = min(2 * chunk_length, max_chunk_length)


def _create_decoder(network: Network) -> Decoder:
    config, parameters, width = network.config, network.parameters, network.config.width
    replacements = {
        name: _pack_panels(matrix.T, config.dtype)
        for name, matrix in parameters.get_fused_tensors().items()
        if name == "head" or "W" in parameters.specs[name].rows
    }

    def allocate_vector(size: int) -> Matrix:
        return allocate_matrix((1, size), config.dtype, column_padding=MAX_PANEL_WIDTH)

    return Decoder(
        weights=parameters.to_struct(replacements=replacements),
        alibi_slopes=config.compute_alibi_slopes(),
        caches=[allocate_layer_cache(config) for _ in range(config.layer_count)],
        stream=allocate_vector(width),
        normed=allocate_vector(width),
        qkv=allocate_vector(3 * width),
        scores=allocate_matrix(
            (config.head_count, config.context_length), config.dtype, MAX_PANEL_WIDTH
        ),
        attended=allocate_vector(width),
        hidden=allocate_vector(4 * width),
        logits=allocate_vector(config.vocab_size),
        fold_length=round_up(width, MAX_LANE_COUNT),
        all_rows=np.arange(max(width, config.context_length) + PREFETCH_DISTANCE, dtype=np.int64),
        active_rows=np.zeros(4 * width + PREFETCH_DISTANCE, np.int64),
    )


def _pack_panels(matrix: Matrix, dtype: DType) -> Matrix:
    """Return the column panels one below the other, so that `gemv` reads memory sequentially."""
    row_count, panel_width = len(matrix), PANEL_LINES * CACHE_LINE_BYTES // matrix.itemsize
    columns = range(0, matrix.shape[1], panel_width)
    packed = allocate_aligned(len(columns) * row_count * panel_width, dtype)
    for panel, column in zip(packed.reshape(-1, row_count, panel_width), columns, strict=True):
        source = matrix[:, column : column + panel_width]
        panel[:, : source.shape[1]] = source
    return packed.reshape(-1, panel_width)
