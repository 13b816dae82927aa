"""A text's tokens, each with its loss and the most probable alternatives."""

import codecs

import numpy as np

from numbagpt.engine.tracing import trace_forward
from numbagpt.explain.serialization import JsonObject, round_values
from numbagpt.text_language_model import TextLanguageModel

MAX_TOKEN_COUNT = 512  # a trace's memory is quadratic in it
_PREDICTION_COUNT = 5


def serialize_paragraph(model: TextLanguageModel, text: str) -> list[JsonObject]:
    """Return an object for each of the first `MAX_TOKEN_COUNT` tokens of `text`.

    Its `text` has the characters that the token completes, so it is empty inside a character.
    """
    tokens = model.tokenizer.encode(text)[:MAX_TOKEN_COUNT].tolist()
    trace, decoder = trace_forward(model.network, tokens), codecs.getincrementaldecoder("utf-8")()
    rankings = np.argsort(-trace["logits"], kind="stable")[:, :_PREDICTION_COUNT]
    return [
        {
            "token": token,
            "text": decoder.decode(model.tokenizer.token_bytes[token]),
            "loss": round_values(trace["surprise"][t], 7),
            "predictions": rankings[t].tolist(),
            "probabilities": round_values(trace["probabilities"][t, rankings[t]]),
        }
        for t, token in enumerate(tokens)
    ]
