"""Adam's first update equals the learning rate, whatever the gradient's magnitude.

So it converges at learning rates at which gradient descent makes little progress, and fails at
those that suit gradient descent. Compare two optimizers only after tuning both.
"""

import numpy as np


def apply_sgd(weight, gradient, learning_rate, state):
    return weight - learning_rate * gradient


def apply_adam(weight, gradient, learning_rate, state):
    t = state["t"] = state.get("t", 0) + 1
    m = state["m"] = 0.9 * state.get("m", 0) + 0.1 * gradient
    v = state["v"] = 0.99 * state.get("v", 0) + 0.01 * gradient**2
    return weight - learning_rate * (m / (1 - 0.9**t)) / (np.sqrt(v / (1 - 0.99**t)) + 1e-8)
