"""The arguments of the entry point `stream`."""

from numbagpt.arrays import Float64Array, Int32Array, Int64Array, Matrix, UInt64Array
from numbagpt.kernels.structs.base import Struct
from numbagpt.kernels.structs.weights import Weights

PANEL_LINES = 4  # cache lines: the width of the column panel that `gemv` keeps in registers
PREFETCH_DISTANCE = 12  # in rows of a panel


class LayerCache(Struct):
    """A layer's KV cache for one sequence, and the inputs of its token shifts."""

    keys: Matrix  # (W, C)
    values: Matrix  # (C, W)
    attention_previous: Matrix  # (1, W)
    mlp_previous: Matrix  # (1, W)


class Decoder(Struct):
    """The state of `decoding/single_token.py`."""

    weights: Weights  # each linear layer's matrix is transposed, with its column panels stacked
    alibi_slopes: Float64Array  # (H)
    caches: list[LayerCache]
    stream: Matrix  # (1, W): the residual stream
    normed: Matrix  # (1, W)
    qkv: Matrix  # (1, 3W)
    scores: Matrix  # (H, C)
    attended: Matrix  # (1, W)
    hidden: Matrix  # (1, 4W)
    logits: Matrix  # (1, V)
    fold_length: int  # W, rounded up to whole vectors
    all_rows: Int64Array  # 0, 1, 2, ...; like `active_rows`, padded by `PREFETCH_DISTANCE`
    active_rows: Int64Array  # (4W): scratch


class StreamArgs(Struct):
    tokens: Int32Array  # input up to `first_sampled_index`, and output from there on
    first_sampled_index: int
    first_mask: Int32Array  # (V) or empty: zero for tokens that the first sample must not be
    first_position: int  # of `tokens[0]`: the number of tokens that earlier calls have fed
    temperature: float
    top_k: int
    top_p: float
    generator: UInt64Array  # input and output, (2): the PCG state
