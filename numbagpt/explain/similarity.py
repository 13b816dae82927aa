"""The cosine similarities of the token embeddings, and their projection onto two dimensions."""

from collections.abc import Sequence

import numpy as np

from numbagpt.arrays import Float64Array
from numbagpt.explain.inputs import ExplainedModel, get_token_sequence, trace_input
from numbagpt.explain.serialization import JsonObject, round_values

_MAX_PROJECTED_TOKEN_COUNT = 40
_NEIGHBOR_COUNT = 5


class EmbeddingProjection:
    """The first two principal components of a trained model's normalized embeddings.

    Of a large vocabulary it keeps the tokens of `inputs`, and the most probable ones in `inputs`.
    """

    def __init__(self, model: ExplainedModel, inputs: Sequence[str]) -> None:
        tokens, expected_counts = list[int](), np.zeros(model.config.vocab_size)
        for text in inputs:
            trace = trace_input(model, text)
            tokens += get_token_sequence(trace)
            expected_counts += trace["probabilities"].sum(axis=0)
        ranking = dict.fromkeys(tokens + np.argsort(-expected_counts, kind="stable").tolist())
        self.tokens = sorted(list(ranking)[:_MAX_PROJECTED_TOKEN_COUNT])

        embeddings = _normalize_embeddings(model)[self.tokens]
        components = np.linalg.svd(embeddings - embeddings.mean(axis=0), full_matrices=False).Vh[:2]
        self._components = np.zeros((2, model.config.width))  # at width 1 the second stays zero
        # A component's sign depends on the LAPACK build, and would mirror the plot.
        self._components[: len(components)] = components * np.where(components[:, :1] < 0, -1, 1)

    def project_embeddings(self, model: ExplainedModel) -> list[list[float]]:
        """Return [x, y] for each of `tokens`, with the embeddings of any snapshot `model`."""
        embeddings = _normalize_embeddings(model)[self.tokens]
        points: list[list[float]] = round_values(embeddings @ self._components.T, 3)
        return points


def find_nearest_neighbors(model: ExplainedModel, tokens: Sequence[int]) -> dict[int, JsonObject]:
    """Return each token's neighbors in the whole vocabulary, and the first cosine's operands."""
    wte, normalized = model.network.weights.wte.astype(np.float64), _normalize_embeddings(model)
    neighbors = {}
    for token in tokens:
        cosines = normalized @ normalized[token]
        ranking = np.argsort(-cosines, kind="stable")
        nearest = ranking[ranking != token][:_NEIGHBOR_COUNT]
        neighbors[token] = {
            "tokens": nearest.tolist(),
            "cosines": round_values(cosines[nearest]),
            "dot_product": round_values(wte[token] @ wte[nearest[0]]),
            "norms": round_values(np.linalg.norm(wte[[token, nearest[0]]], axis=1)),
        }
    return neighbors


def _normalize_embeddings(model: ExplainedModel) -> Float64Array:
    """Return `wte` with rows of unit length, of shape (vocab_size, width). Zero rows stay zero."""
    wte = model.network.weights.wte.astype(np.float64)
    normalized: Float64Array = wte / np.maximum(np.linalg.norm(wte, axis=1, keepdims=True), 1e-300)
    return normalized
