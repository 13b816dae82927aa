"""A scaling law.

The loss of a model with N parameters roughly follows floor + a * N ** -alpha. For a given floor,
ln(loss - floor) is linear in ln N, so least squares finds a and alpha. Try many floors, and keep
the fit with the smallest squared error in the loss.

Fit four small models, and predict the loss of a fifth before it is trained.
Predict: does each doubling of the width lower the loss by the same amount?
"""

import numpy as np

import numbagpt


def fit_power_law(sizes, losses):
    """Return (floor, a, alpha) for two arrays. Search the floor in steps of 0.01 or less."""
    raise NotImplementedError


def main():
    sizes = np.array([1e2, 1e3, 1e4, 1e5])
    assert np.allclose(fit_power_law(sizes, 2 + 5 * sizes**-0.3), [2, 5, 0.3], rtol=0.1)

    words, sizes, losses = numbagpt.default_words(), [], []
    options = {"preset": "reference", "batch": 16, "steps": 3000, "validation": 0.05}
    for width in 4, 8, 16, 32, 64:
        # A wider network needs a lower learning rate.
        model = numbagpt.train(words, width=width, learning_rate=0.16 / width, **options)
        sizes.append(model.parameters)
        losses.append(model.history.validation_loss)
        print(f"{sizes[-1]:,} parameters: {losses[-1]:.3f}")
    floor, a, alpha = fit_power_law(np.array(sizes[:-1]), np.array(losses[:-1]))
    prediction = floor + a * sizes[-1] ** -alpha
    print(
        f"loss = {floor:.2f} + {a:.1f} * N ** -{alpha:.2f} predicts {prediction:.3f} for the last"
    )
    assert abs(prediction - losses[-1]) < 0.04


if __name__ == "__main__":
    main()
    print("All checks passed.")
