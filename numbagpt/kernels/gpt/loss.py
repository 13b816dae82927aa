"""From logits to probabilities, and to the cross-entropy loss of the targets."""

from numbagpt.arrays import Matrix
from numbagpt.kernels.compiler.jit import inline, kernel
from numbagpt.kernels.gpt.softmax import make_softmax_forward
from numbagpt.kernels.simd.math import log
from numbagpt.kernels.simd.tiles import TILE_ROWS, get_lane_count, load, store
from numbagpt.kernels.structs.activations import Workspace

MIN_TEMPERATURE = 1e-20  # equivalent to greedy decoding, but with a finite reciprocal
_softmax_forward = make_softmax_forward(1)


@inline
def get_logit_scale(temperature: float) -> float:
    return 1 / (temperature if temperature > MIN_TEMPERATURE else MIN_TEMPERATURE)


@kernel
def compute_probabilities(workspace: Workspace, temperature: float) -> None:
    """probabilities = softmax(logits / temperature)."""
    probabilities, logits = workspace.probabilities, workspace.logits
    scale = get_logit_scale(temperature)
    for t in range(0, workspace.token_count, get_lane_count(logits)):
        maximum, total = _softmax_forward(probabilities, logits, (0, len(logits), 0, t), scale)
        store(workspace.max_logit, 0, t, maximum)
        store(workspace.softmax_sum, 0, t, total)


@inline
def compute_token_nll(workspace: Workspace, t: int, target: int) -> float:
    """Return -ln P(target) in column t, after `compute_probabilities` at temperature 1.

    It is computed from the logits, so it is also correct where the probability underflows.
    """
    logit_gap = workspace.max_logit[0, t] - workspace.logits[target, t]
    return log(workspace.softmax_sum[0, t] + 0.0) + logit_gap  # type: ignore[no-any-return]


@kernel
def cross_entropy_forward(workspace: Workspace, start: int, end: int) -> float:
    """Return the summed negative log-likelihood of the targets in columns `start` to `end`."""
    loss = 0.0
    for t in range(start, end):
        loss += compute_token_nll(workspace, t, workspace.targets[t])
    return loss


@kernel
def cross_entropy_backward(dlogits: Matrix, workspace: Workspace, loss_scale: float) -> None:
    """dlogits = loss_scale·(probabilities - one_hot(target))."""
    probabilities, targets = workspace.probabilities, workspace.targets
    for t in range(workspace.token_count):
        probabilities[targets[t], t] -= 1
    for t in range(0, workspace.token_count, get_lane_count(dlogits)):
        for token in range(0, len(dlogits), TILE_ROWS):
            store(dlogits, token, t, load(probabilities, token, t, TILE_ROWS, 1) * loss_scale)
