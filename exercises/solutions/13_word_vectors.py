"""The other animals are nearest. They never occur together, but the same words follow them.

So training gives them similar vectors, although nothing in the text says what an animal is. This
is the distributional hypothesis: words in similar contexts have similar meanings.
"""

import numpy as np


def find_nearest_neighbors(embeddings, token, count):
    normalized = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
    ranking = np.argsort(-normalized @ normalized[token])
    return ranking[ranking != token][:count]
