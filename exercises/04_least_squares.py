"""Least squares, in closed form and by gradient descent.

Fit the line y = w[0] + w[1] x, where x is a name's length and y its number of vowels. Each row of
the matrix `inputs` is (1, x), and the loss is the mean of (inputs @ w - targets)².

Derive the loss's gradient. Setting it to zero gives the normal equations.
Predict: does gradient descent converge faster with a higher learning rate?
"""

import numpy as np

import numbagpt


def compute_gradient(w, inputs, targets):
    """Return the gradient of the mean squared error with respect to `w`."""
    raise NotImplementedError


def solve_normal_equations(inputs, targets):
    """Return the `w` whose gradient is zero. Use `np.linalg.solve`."""
    raise NotImplementedError


def main():
    words = numbagpt.default_words()[::30]
    inputs = np.array([(1.0, len(word)) for word in words])
    targets = np.array([sum(map(word.count, "aeiouy")) for word in words])
    solution = solve_normal_equations(inputs, targets)
    print(f"vowels = {solution[0]:.2f} + {solution[1]:.2f} * length")
    assert np.allclose(solution, np.linalg.lstsq(inputs, targets)[0])
    assert np.allclose(compute_gradient(np.zeros(2), np.eye(2), np.array([1, 3])), [-1, -3])

    errors = []
    for learning_rate, step_count in (0.002, 5000), (0.02, 5000), (0.03, 50):
        w = np.zeros(2)
        for _ in range(step_count):
            w -= learning_rate * compute_gradient(w, inputs, targets)
        errors.append(np.linalg.norm(w - solution))
        print(f"learning rate {learning_rate}: error {errors[-1]:.2g} after {step_count} steps")
    assert errors[1] < 0.01 and errors[1] < errors[0] < 1 < errors[2]


if __name__ == "__main__":
    main()
    print("All checks passed.")
