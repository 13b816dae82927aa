"""Its gradient is zero: the ReLU's derivative is 0 there, and it is a factor of every term.

Backpropagation is this calculation, with `doutput` computed once and reused for all neurons.
"""

import numpy as np


def compute_neuron_gradient(trace, weights, neuron):
    position_count, vocab_size = trace["probabilities"].shape
    dlogits = (trace["probabilities"] - np.eye(vocab_size)[trace["targets"]]) / position_count
    doutput = dlogits @ weights["head"]  # (T, W)
    dactive = doutput @ weights["layers.0.down"][:, neuron]  # (T,)
    dhidden = dactive * (trace["layers.0.hidden"][:, neuron] > 0)
    return dhidden @ trace["layers.0.mlp_input"]
