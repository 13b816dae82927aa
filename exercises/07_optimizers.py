"""Gradient descent and Adam.

Train the GPT with your own optimizers. Gradient descent subtracts the gradient g times the
learning rate. Adam keeps two moving averages for each weight, which start at 0:

    m = 0.9 m + 0.1 g        v = 0.99 v + 0.01 g²

At step t, counted from 1, it subtracts learning_rate * m' / (√v' + 1e-8), where m' = m / (1 - 0.9ᵗ)
and v' = v / (1 - 0.99ᵗ).

Predict: how large is Adam's first update? Which optimizer is better?
"""

import numpy as np

import numbagpt


def apply_sgd(weight, gradient, learning_rate, state):
    """Return the updated weight matrix. `state` is unused."""
    raise NotImplementedError


def apply_adam(weight, gradient, learning_rate, state):
    """Return the updated weight matrix. Store m, v and t in the dict `state`, at first empty."""
    raise NotImplementedError


def main():
    assert np.isclose(apply_sgd(1.0, 2.0, 0.1, {}), 0.8)
    state = {}
    assert np.allclose([apply_adam(0.0, g, 1.0, state) for g in (5.0, -5.0)], [-1, 1 / 19])

    words, losses = numbagpt.default_words(), {}
    untrained, batch = numbagpt.train(words, preset="reference", steps=0), words[::100]
    for apply_update in apply_sgd, apply_adam:
        for learning_rate in 0.005, 0.5:
            model, states = untrained, {name: {} for name in untrained.weights}
            for _ in range(50):
                weights = model.weights
                for name, gradient in model.gradients(batch).items():
                    weights[name] = apply_update(
                        weights[name], gradient, learning_rate, states[name]
                    )
                model = model.with_weights(weights)
            loss = losses[apply_update, learning_rate] = model.loss(batch)
            print(f"{apply_update.__name__}, learning rate {learning_rate}: {loss:.2f}")
    assert losses[apply_adam, 0.005] < losses[apply_sgd, 0.005]
    assert losses[apply_sgd, 0.5] < losses[apply_adam, 0.5]


if __name__ == "__main__":
    main()
    print("All checks passed.")
