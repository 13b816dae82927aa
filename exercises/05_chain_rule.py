"""The chain rule through one neuron.

In the last layer, the weights u = up[neuron] affect the loss along one path, at each position t:

    hidden = u · mlp_input[t]
    active = max(hidden, 0)
    output = ... + active * down[:, neuron]
    logits = head @ output
    loss   = the mean over t of -ln softmax(logits)[targets[t]]

The derivative of -ln softmax(logits)[target] with respect to the logits is the probabilities minus
the target's one-hot vector. Continue backwards from there.

Predict: what is the gradient of a neuron whose `hidden` is negative at every position?
"""

import numpy as np

import numbagpt


def compute_neuron_gradient(trace, weights, neuron):
    """Return the loss's gradient with respect to `weights["layers.0.up"][neuron]`, of shape (W,).

    From `trace` you need `probabilities` (T, V), `targets` (T,), `layers.0.hidden` (T, 4W) and
    `layers.0.mlp_input` (T, W). From `weights`, `head` (V, W) and `layers.0.down` (W, 4W).
    """
    raise NotImplementedError


def main():
    model = numbagpt.train(numbagpt.default_words(), preset="reference")
    trace, expected = model.trace("emma"), model.gradients(["emma"])["layers.0.up"]
    for neuron in range(len(expected)):
        assert np.allclose(compute_neuron_gradient(trace, model.weights, neuron), expected[neuron])
    zero_count = np.sum(~expected.any(axis=1))
    print(f"All {len(expected)} gradients match, and {zero_count} of them are zero.")


if __name__ == "__main__":
    main()
    print("All checks passed.")
