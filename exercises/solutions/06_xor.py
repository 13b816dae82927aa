"""The best linear model outputs 0.5 for every input: no line separates the two classes.

Two ReLU neurons suffice: with s = x0 + x1, XOR is max(s, 0) - 2 max(s - 1, 0). Without the
activation function, two layers would multiply into one linear model.
"""

import numpy as np


def compute_outputs(w, inputs):
    return np.maximum(inputs @ w["up"] + w["bias"], 0) @ w["down"]


def compute_gradients(w, inputs, targets):
    active = np.maximum(inputs @ w["up"] + w["bias"], 0)
    doutputs = 2 * (active @ w["down"] - targets) / len(targets)
    dhidden = np.outer(doutputs, w["down"]) * (active > 0)
    return {"up": inputs.T @ dhidden, "bias": dhidden.sum(axis=0), "down": active.T @ doutputs}
