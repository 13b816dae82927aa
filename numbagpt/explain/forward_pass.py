"""The activations of one forward pass, from its tokens to its loss."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from numbagpt.arrays import Matrix
from numbagpt.engine.config import ModelConfig
from numbagpt.engine.tracing import Trace
from numbagpt.explain.inputs import ExplainedModel, get_token_sequence, trace_input
from numbagpt.explain.serialization import JsonObject, round_values, serialize_causal_matrices

# A larger attention matrix is unreadable. A sentence needs more positions than a word.
_MAX_WORD_POSITION_COUNT, _MAX_TEXT_POSITION_COUNT = 32, 64
_MAX_JSON_BYTES = 4_000_000  # for all words together
_BYTES_PER_NUMBER, _BYTES_PER_LOGIT = 7.5, 11.5
_LOGIT_DIGITS = 7  # enough for the script's softmax to reproduce the report's digits
_VECTOR_NAMES = (
    *("input", "query", "key", "value", "attended", "attention_output"),
    *("middle", "mlp_input", "hidden", "active", "mlp_output", "output"),
)


def compute_max_position_count(config: ModelConfig, word_count: int, snapshot_count: int) -> int:
    """Return the number of positions per word that fit `_MAX_JSON_BYTES`; at least 1."""
    # `hidden` and `active` have 4 * width values, and the top neuron adds its row of weights.
    values_per_layer = (len(_VECTOR_NAMES) + 2 * 3 + 1) * config.width + 8
    # A token's loss is not rounded, so it counts as three values.
    values_per_snapshot = config.width + get_candidate_count(config) + 3
    values_per_position = (
        4 * config.width
        + config.layer_count * values_per_layer
        + snapshot_count * values_per_snapshot
    )
    # The score, and the attention weight of the final model and of each snapshot.
    values_per_pair = config.layer_count * config.head_count * (2 + snapshot_count)

    def estimate_bytes(count: int) -> float:
        value_count = count * values_per_position + count * (count + 1) / 2 * values_per_pair
        word_bytes = value_count * _BYTES_PER_NUMBER + count * config.vocab_size * _BYTES_PER_LOGIT
        return word_count * word_bytes

    max_count = _MAX_TEXT_POSITION_COUNT if config.has_alibi else _MAX_WORD_POSITION_COUNT
    counts = range(1, max_count + 1)
    return max((count for count in counts if estimate_bytes(count) <= _MAX_JSON_BYTES), default=1)


def get_candidate_count(config: ModelConfig) -> int:
    """Return the number of tokens in a chart of probabilities, which must fit a phone's width."""
    return config.vocab_size if config.vocab_size <= 32 else 20


def serialize_forward_pass(model: ExplainedModel, text: str, max_position_count: int) -> JsonObject:
    """Return every token's loss, and the activations at the first `max_position_count` tokens."""
    trace, weights = trace_input(model, text), model.network.get_state_dict()
    tokens = trace["tokens"]
    position_count = min(len(tokens), max_position_count)
    embedded, logits = trace["embedded"][:position_count], trace["logits"][:position_count]
    return {
        "text": text,
        "title": text,
        "tokens": get_token_sequence(trace),
        "position_count": position_count,
        "wte": round_values(weights["wte"][tokens[:position_count]]),
        "wpe": None if model.config.has_alibi else round_values(weights["wpe"][:position_count]),
        "embedded": round_values(embedded),
        "norm": _serialize_rmsnorm(embedded, trace["embedded_scale"][:position_count]),
        "layers": [
            _serialize_layer(weights, trace, layer_index, position_count)
            for layer_index in range(model.config.layer_count)
        ],
        "logits": round_values(logits, _LOGIT_DIGITS),
        "top_tokens": _serialize_argmax_rows(logits, weights["head"]),
        "token_losses": trace["surprise"].tolist(),
    }


def _serialize_layer(
    weights: dict[str, Matrix], trace: Trace, layer_index: int, position_count: int
) -> JsonObject:
    prefix = f"layers.{layer_index}."

    def get_activation(name: str) -> NDArray[Any]:
        return trace[prefix + name][:position_count]

    layer = {name: round_values(get_activation(name)) for name in _VECTOR_NAMES}
    for name in "scores", "attention":
        layer[name] = serialize_causal_matrices(trace[prefix + name], position_count)
    for sublayer, input_name in ("attention", "input"), ("mlp", "middle"):
        scales = get_activation(f"{sublayer}_scale")
        layer[f"{sublayer}_norm"] = _serialize_rmsnorm(get_activation(input_name), scales)
        if (shift := weights.get(f"{prefix}{sublayer}_shift")) is not None:
            layer[f"{sublayer}_norm"]["shift"] = {
                "weight": round_values(shift[0, 0]),
                "first_outputs": round_values(get_activation(f"{sublayer}_input")[:, 0]),
            }
    hidden = get_activation("hidden")
    layer["active_counts"] = np.count_nonzero(hidden > 0, axis=1).tolist()
    layer["top_neurons"] = _serialize_argmax_rows(hidden, weights[prefix + "up"])
    return layer


def _serialize_rmsnorm(inputs: NDArray[Any], scales: NDArray[Any]) -> JsonObject:
    """Return for each position the sum of squares, the divisor, and the first output."""
    return {
        "square_sums": round_values(np.square(inputs, dtype=float).sum(axis=1)),
        "rms": round_values(1 / scales),
        "first_outputs": round_values(inputs[:, 0] * scales),
    }


def _serialize_argmax_rows(outputs: NDArray[Any], matrix: Matrix) -> list[JsonObject]:
    """Return for each position the row of `matrix` that produced the largest of `outputs`."""
    rows = np.argmax(outputs, axis=1).tolist()
    return [{"row": row, "weights": round_values(matrix[row])} for row in rows]
