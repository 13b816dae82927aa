"""Attention by hand.

For one head of size d, position t scores each position s ≤ t with query[t] · key[s] / √d. Softmax
turns these scores into weights, and the output is the weighted sum of the values.

On paper first, with d = 1: the queries are (1, 1), the keys (0, ln 3) and the values (4, 8). What
are the two outputs? Then: what is the first row of every attention matrix?
"""

import numpy as np

import numbagpt


def compute_attention(query, key, value):
    """Return the weights, of shape (T, T), and the outputs, (T, d). Each argument is (T, d)."""
    raise NotImplementedError


def main():
    _, outputs = compute_attention(*np.array([[1, 1], [0, np.log(3)], [4, 8]])[..., None])
    assert np.allclose(outputs, [[4], [7]])

    model = numbagpt.train(numbagpt.default_words(), preset="reference")
    trace = model.trace("emma")
    query, key, value, attended = (
        np.split(trace[f"layers.0.{name}"], model.settings.heads, axis=1)
        for name in ("query", "key", "value", "attended")
    )
    for head in range(model.settings.heads):
        weights, outputs = compute_attention(query[head], key[head], value[head])
        assert np.allclose(weights, trace["layers.0.attention"][head])
        assert np.allclose(outputs, attended[head])
    print("The last head's weights for BOS, e, m, m, a:", weights.round(2), sep="\n")


if __name__ == "__main__":
    main()
    print("All checks passed.")
