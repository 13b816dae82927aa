"""The activations of the forward pass, and the rules by which they share buffers.

The layout is [feature][token]. The lanes of a vector are tokens, so no sum crosses lanes.
"""

from typing import Annotated, NamedTuple

from numbagpt.arrays import Float64Array, Int32Array, Int64Array, Matrix
from numbagpt.kernels.structs.base import Struct
from numbagpt.kernels.structs.weights import QKV

OVERWRITE, ACCUMULATE = 0, 1  # whether a kernel replaces its output or adds to it
BLOCKED_ATTENTION_MIN_LENGTH = 48  # tokens; from this sequence length on, it beats banded attention


class ActivationSpec(NamedTuple):
    """Activations share buffers to stay in the CPU cache, in two ways.

    One that is not `saved_for_backward` is overwritten by the next layer, and may use the buffer
    of the activation that it `aliases`. Inference saves none, and tracing saves all. One with no
    rows always uses the buffer that it aliases.
    """

    rows: str
    saved_for_backward: bool = True
    aliases: str | None = None
    fused_names: tuple[str, ...] = ()


class LayerActivations(Struct):
    """One layer's activations in the order of their computation, or their gradients."""

    input: Matrix  # the previous layer's `output`, or the workspace's `normed`
    attention_scale: Annotated[Matrix, ActivationSpec("1")]  # RMSNorm's reciprocal RMS
    attention_normed: Annotated[Matrix, ActivationSpec("SW", aliases="attention_input")]
    attention_input: Annotated[Matrix, ActivationSpec("W")]  # after the token shift
    qkv: Annotated[Matrix, ActivationSpec("3W", fused_names=QKV)]
    # Banded layout: row h·C + j is head h at key distance j. `attention/blocked.py` has the other.
    scores: Annotated[Matrix, ActivationSpec("HC", saved_for_backward=False, aliases="attention")]
    attention: Annotated[Matrix, ActivationSpec("HC")]  # softmax(scores)
    attended: Annotated[Matrix, ActivationSpec("W")]
    attention_output: Annotated[
        Matrix, ActivationSpec("W", saved_for_backward=False, aliases="mlp_output")
    ]
    # The residual stream between attention and the MLP.
    middle: Annotated[Matrix, ActivationSpec("W", saved_for_backward=False, aliases="output")]
    mlp_scale: Annotated[Matrix, ActivationSpec("1")]
    mlp_normed: Annotated[Matrix, ActivationSpec("SW", aliases="mlp_input")]
    mlp_input: Annotated[Matrix, ActivationSpec("W")]
    hidden: Annotated[Matrix, ActivationSpec("4W", aliases="active")]
    active: Annotated[Matrix, ActivationSpec("4W")]  # after the activation function
    mlp_output: Annotated[Matrix, ActivationSpec("W", saved_for_backward=False)]
    output: Annotated[Matrix, ActivationSpec("W", saved_for_backward=False)]


class CachedTensor(Struct):
    values: Matrix  # a view of activation rows, with the current step's columns first


class KVCache(Struct):
    """What decoding keeps of earlier tokens. `engine/kv_cache.py` defines the layout."""

    tensors: list[CachedTensor]  # empty unless the workspace is for decoding
    moves: Int64Array  # scratch: pairs of a target column and its source


class Workspace(Struct):
    """One thread's input tokens and activation buffers."""

    tokens: Int32Array  # (T)
    targets: Int32Array  # (T): the next token
    # The number of tokens before and after each in its sequence, up to C - 1. They are floats, for
    # vector comparisons.
    positions: Annotated[Matrix, ActivationSpec("1")]
    remaining: Annotated[Matrix, ActivationSpec("1")]
    kv_offsets: Int64Array  # (C): from a token's column to the key and value at distance j
    kv_cache: KVCache
    alibi_slopes: Float64Array  # (H): each head's penalty per token of distance; 0 without ALiBi

    embedded: Annotated[Matrix, ActivationSpec("W")]
    embedded_scale: Annotated[Matrix, ActivationSpec("1")]
    normed: Annotated[Matrix, ActivationSpec("W")]
    layers: list[LayerActivations]
    logits: Annotated[Matrix, ActivationSpec("V")]
    max_logit: Annotated[Matrix, ActivationSpec("1")]
    softmax_sum: Annotated[Matrix, ActivationSpec("1")]  # Σ exp(logit - max_logit)
    probabilities: Annotated[Matrix, ActivationSpec("V")]

    gradient: LayerActivations  # reused by every layer
    transposed: Matrix  # (T, 4W): scratch
    capacity: int  # T
    block_row_count: int  # of `scores` per head in blocked attention; 0 if only bands fit

    # Kernels set these.
    token_count: int = 0  # the columns in use
    max_length: int = 0  # of the packed sequences, in tokens
    gradient_mode: int = OVERWRITE  # ACCUMULATE after the first micro-batch of a shard
