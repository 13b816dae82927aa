"""XOR without and with a hidden layer.

XOR is 1 if exactly one of its two inputs is 1. The linear model `inputs @ w + b` is given.
Write a network with one hidden layer, like the GPT's MLP, and its backward pass:

    outputs = max(inputs @ w["up"] + w["bias"], 0) @ w["down"]

Predict: what does the best linear model output for the four inputs?
"""

import numpy as np

INPUTS = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
TARGETS = np.array([0.0, 1.0, 1.0, 0.0])


def compute_outputs(w, inputs):
    """Return an array of shape (4,). `up` has the shape (2, H); `bias` and `down` have (H,)."""
    raise NotImplementedError


def compute_gradients(w, inputs, targets):
    """Return the gradient of the mean squared error, as a dict with the keys of `w`."""
    raise NotImplementedError


def main():
    linear_inputs = np.column_stack([INPUTS, np.ones(4)])
    linear_outputs = linear_inputs @ np.linalg.lstsq(linear_inputs, TARGETS)[0]

    rng = np.random.default_rng(1)
    shapes = {"up": (2, 16), "bias": 16, "down": 16}
    w = {name: rng.normal(0, 0.5, shape) for name, shape in shapes.items()}
    for _ in range(2000):
        gradients = compute_gradients(w, INPUTS, TARGETS)
        w = {name: w[name] - 0.05 * gradients[name] for name in w}
    outputs = compute_outputs(w, INPUTS)
    print("linear:", linear_outputs.round(2), "with a hidden layer:", outputs.round(2))
    assert np.allclose(outputs, TARGETS, atol=0.01)


if __name__ == "__main__":
    main()
    print("All checks passed.")
