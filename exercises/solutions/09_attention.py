"""Position 0 sees only itself, so its weights are (1, 0, ...) and its output is 4.

Position 1 has the weights softmax(0, ln 3) = (1/4, 3/4), so its output is 1 + 6 = 7.
"""

import numpy as np


def compute_attention(query, key, value):
    length, head_size = query.shape
    scores = np.where(np.tri(length), query @ key.T / np.sqrt(head_size), -np.inf)
    exponentials = np.exp(scores - scores.max(axis=1, keepdims=True))
    weights = exponentials / exponentials.sum(axis=1, keepdims=True)
    return weights, weights @ value
