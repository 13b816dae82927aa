"""The input embedding: the token's row of `wte` plus the position's row of `wpe`, if any."""

from numbagpt.arrays import Matrix
from numbagpt.kernels.compiler.jit import kernel
from numbagpt.kernels.simd.gemm import fill_zeros, transpose
from numbagpt.kernels.simd.tiles import get_lane_count, load, store
from numbagpt.kernels.structs.activations import OVERWRITE, Workspace
from numbagpt.kernels.structs.weights import Weights


@kernel
def embedding_forward(embedded: Matrix, weights: Weights, workspace: Workspace) -> None:
    """embedded[t] = wte[token] + wpe[position]."""
    wte, wpe, rows = weights.wte, weights.wpe, workspace.transposed
    tokens, positions = workspace.tokens, workspace.positions
    for t in range(workspace.token_count):
        token, position = int(tokens[t]), int(positions[0, t])
        for feature in range(0, len(embedded), get_lane_count(wte)):
            embedding = load(wte, token, feature)
            if len(wpe):
                embedding += load(wpe, position, feature)
            store(rows, t, feature, embedding)
    transpose(embedded, rows, workspace.token_count, len(embedded))


@kernel
def embedding_backward(dweights: Weights, dembedded: Matrix, workspace: Workspace) -> None:
    """dwte[token] and dwpe[position] = Σ dembedded[t], over the t that used that row."""
    dwte, dwpe, rows = dweights.wte, dweights.wpe, workspace.transposed
    tokens, positions = workspace.tokens, workspace.positions
    if workspace.gradient_mode == OVERWRITE:
        fill_zeros(dwte, len(dembedded))
        fill_zeros(dwpe, len(dembedded))
    transpose(rows, dembedded, len(dembedded), workspace.token_count)
    for t in range(workspace.token_count):
        token, position = int(tokens[t]), int(positions[0, t])
        for feature in range(0, len(dembedded), get_lane_count(dwte)):
            gradient = load(rows, t, feature)
            store(dwte, token, feature, load(dwte, token, feature) + gradient)
            if len(dwpe):
                store(dwpe, position, feature, load(dwpe, position, feature) + gradient)
