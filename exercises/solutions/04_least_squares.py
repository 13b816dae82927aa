"""A higher learning rate converges faster, up to a limit. Above it, each update overshoots the
minimum by more than the previous one did, and the weights diverge.

A neural network's loss has no closed-form minimum, so only gradient descent remains.
"""

import numpy as np


def compute_gradient(w, inputs, targets):
    return 2 * inputs.T @ (inputs @ w - targets) / len(targets)


def solve_normal_equations(inputs, targets):
    return np.linalg.solve(inputs.T @ inputs, inputs.T @ targets)
