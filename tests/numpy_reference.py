"""The expected results of the engine, computed with `numbagpt.plain`.

`w` is a state dict, and a `sequence` is the token ids of a word with BOS at both ends.
"""

import itertools

import numpy as np

from numbagpt import plain
from numbagpt.plain import encode as encode


def compute_token_losses(w, heads, sequence):
    sequence = sequence[: len(w["wpe"]) + 1]
    return plain.cross_entropy(plain.forward(w, heads, sequence[:-1])["logits"], sequence[1:])


def compute_loss(w, heads, sequences):
    return np.concatenate([compute_token_losses(w, heads, each) for each in sequences]).mean()


def compute_gradients(w, heads, sequences):
    """Return the gradient of `compute_loss`, which weights each sequence by its token count."""
    token_counts = [min(len(sequence) - 1, len(w["wpe"])) for sequence in sequences]
    gradients = [plain.compute_loss_and_gradient(w, heads, sequence)[1] for sequence in sequences]
    return {name: np.average([dw[name] for dw in gradients], 0, token_counts) for name in w}


def trace_forward(w, heads, tokens):
    """Return every activation under its key in `model.trace`."""
    trace = plain.forward(w, heads, tokens)
    trace["embedded_scale"] = plain.compute_rmsnorm_scale(trace["embedded"])[:, 0]
    for index, layer in enumerate(trace.pop("layers")):
        layer["attention_scale"] = plain.compute_rmsnorm_scale(layer["input"])[:, 0]
        layer["mlp_scale"] = plain.compute_rmsnorm_scale(layer["middle"])[:, 0]
        layer["attention_output"] = layer["middle"] - layer["input"]
        layer["mlp_output"] = layer["output"] - layer["middle"]
        trace |= {f"layers.{index}.{name}": value for name, value in layer.items()}
    return trace | {"probabilities": plain.softmax(trace["logits"])}


def apply_adamw(weight, gradients, peak_rate, weight_decay, warmup_steps, step_count):
    """Return the weight after one update for each of `gradients`."""
    weight, (exp_avg, exp_avg_sq) = weight.copy(), np.zeros((2, *weight.shape))
    for step, gradient in enumerate(gradients):
        rate = peak_rate * min(1, (step + 1) / max(warmup_steps, 1)) * (1 - step / step_count)
        weight *= 1 - rate * weight_decay
        plain.adam_step(weight, gradient, exp_avg, exp_avg_sq, step, rate)
    return weight


def compute_sampling_probabilities(logits, temperature=1.0, top_k=None, top_p=1.0):  # [V] -> [V]
    p = plain.softmax(logits / temperature)
    top_tokens = np.argsort(-p)[:top_k]
    top_probabilities = p[top_tokens] / p[top_tokens].sum()
    nucleus = top_tokens[np.cumsum(top_probabilities) - top_probabilities < top_p]
    return np.where(np.isin(range(len(p)), nucleus), p / p[nucleus].sum(), 0)


def enumerate_names(w, heads, alphabet, prefix="", **sampling):
    """Return the probability, given `prefix`, of every name that fits the context."""
    probabilities = {}
    for length in range(len(w["wpe"]) - len(prefix)):
        for continuation in itertools.product(alphabet, repeat=length):
            name = prefix + "".join(continuation)
            sequence = encode(alphabet, name)
            logits = plain.forward(w, heads, sequence[:-1])["logits"]
            probabilities[name] = np.prod(
                [
                    compute_sampling_probabilities(logits[t], **sampling)[sequence[t + 1]]
                    for t in range(len(prefix), len(name) + 1)
                ]
            )
    probabilities.pop("", None)
    return probabilities
