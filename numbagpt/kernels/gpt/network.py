"""The GPT: its forward pass, and the same operations in reverse for the backward pass.

In every call the outputs come first. `w` holds a layer's weights and `a` its activations; a name
that starts with `d` is the loss's gradient with respect to that value. `structs/` has the shapes,
`entry_points/train.py` a whole training step, and `numbagpt/plain.py` all of it in NumPy.
"""

from numbagpt.kernels.compiler.jit import kernel
from numbagpt.kernels.gpt.activation import activation_backward, activation_forward
from numbagpt.kernels.gpt.attention import attention_backward, attention_forward
from numbagpt.kernels.gpt.embedding import embedding_backward, embedding_forward
from numbagpt.kernels.gpt.linear import linear_backward, linear_forward
from numbagpt.kernels.gpt.loss import compute_probabilities, cross_entropy_backward
from numbagpt.kernels.gpt.residual import Dropout, residual_backward, residual_forward
from numbagpt.kernels.gpt.rmsnorm import rmsnorm_backward, rmsnorm_forward
from numbagpt.kernels.gpt.token_shift import token_shift_backward, token_shift_forward
from numbagpt.kernels.simd.gemm import fill_zeros
from numbagpt.kernels.structs.activations import Workspace
from numbagpt.kernels.structs.weights import Weights

NO_DROPOUT = (0.0, 0)


@kernel
def forward(workspace: Workspace, weights: Weights, temperature: float, dropout: Dropout) -> None:
    """Compute the next-token probabilities for each of the workspace's tokens."""
    n, a = workspace.token_count, workspace.layers[0]
    embedding_forward(workspace.embedded, weights, workspace)
    rmsnorm_forward(workspace.normed, workspace.embedded_scale, workspace.embedded, n)

    for layer in range(len(weights.layers)):
        w, a = weights.layers[layer], workspace.layers[layer]

        # middle = input + out·attention(qkv·shift(rmsnorm(input)))
        rmsnorm_forward(a.attention_normed, a.attention_scale, a.input, n)
        token_shift_forward(a.attention_input, a.attention_normed, w.attention_shift, workspace)
        linear_forward(a.qkv, w.qkv, a.attention_input, n)
        attention_forward(a, workspace, weights.head_count)
        linear_forward(a.attention_output, w.out, a.attended, n)
        residual_forward(a.middle, a.input, a.attention_output, n, dropout, 2 * layer)

        # output = middle + down·activation(up·shift(rmsnorm(middle)))
        rmsnorm_forward(a.mlp_normed, a.mlp_scale, a.middle, n)
        token_shift_forward(a.mlp_input, a.mlp_normed, w.mlp_shift, workspace)
        linear_forward(a.hidden, w.up, a.mlp_input, n)
        activation_forward(a.active, a.hidden, n)
        linear_forward(a.mlp_output, w.down, a.active, n)
        residual_forward(a.output, a.middle, a.mlp_output, n, dropout, 2 * layer + 1)

    linear_forward(workspace.logits, weights.head, a.output, n)
    compute_probabilities(workspace, temperature)


@kernel
def backward(
    dweights: Weights, workspace: Workspace, weights: Weights, loss_scale: float, dropout: Dropout
) -> None:
    """Compute the gradient of `loss_scale` times the summed cross-entropy."""
    n, d, a = workspace.token_count, workspace.gradient, workspace.layers[len(weights.layers) - 1]
    dstream = d.output  # the residual stream's gradient, which every branch adds to
    scratch = d.mlp_output
    # These two gradients overwrite activations that are no longer needed.
    dlogits, dembedded = workspace.probabilities, workspace.embedded
    cross_entropy_backward(dlogits, workspace, loss_scale)
    linear_backward(dstream, dweights.head, dlogits, weights.head, a.output, workspace)

    for layer in range(len(weights.layers) - 1, -1, -1):
        dw, w, a = dweights.layers[layer], weights.layers[layer], workspace.layers[layer]

        # output = middle + down·activation(up·shift(rmsnorm(middle)))
        dbranch = residual_backward(scratch, dstream, n, dropout, 2 * layer + 1)
        linear_backward(d.active, dw.down, dbranch, w.down, a.active, workspace)
        activation_backward(d.hidden, d.active, a.hidden, n)
        linear_backward(d.mlp_input, dw.up, d.hidden, w.up, a.mlp_input, workspace)
        token_shift_backward(
            d.mlp_input, dw.mlp_shift, scratch, a.mlp_normed, w.mlp_shift, workspace
        )
        rmsnorm_backward(dstream, d.mlp_input, a.mlp_normed, a.mlp_scale, n)

        # middle = input + out·attention(qkv·shift(rmsnorm(input)))
        dbranch = residual_backward(scratch, dstream, n, dropout, 2 * layer)
        linear_backward(d.attended, dw.out, dbranch, w.out, a.attended, workspace)
        attention_backward(d, a, workspace, weights.head_count)
        linear_backward(d.attention_input, dw.qkv, d.qkv, w.qkv, a.attention_input, workspace)
        token_shift_backward(
            d.attention_input,
            dw.attention_shift,
            scratch,
            a.attention_normed,
            w.attention_shift,
            workspace,
        )
        rmsnorm_backward(dstream, d.attention_input, a.attention_normed, a.attention_scale, n)

    fill_zeros(dembedded, n)
    rmsnorm_backward(dembedded, dstream, workspace.normed, workspace.embedded_scale, n)
    embedding_backward(dweights, dembedded, workspace)
