"""The network in plain NumPy, for reading and experimenting. No command uses it.

It is standalone: copy it anywhere and run `python plain.py LIST`. The tests compare the kernels
with it.

It processes one sequence at a time. A row of `x` is a position, `w` maps a model file's tensor
names to weights, `a` maps names to activations, and `dx` is the loss's gradient with respect to
`x`. Shapes are written with these letters:

    T  sequence length    W  embedding dimension (width)    V  vocabulary size    H  attention heads

A text model has no position table `wpe`. It uses ALiBi in a sliding `window`, and token shift.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

type Array = Any  # a NumPy array
type Arrays = dict[str, Array]
BETA1, BETA2, EPSILON = 0.85, 0.99, 1e-8  # of Adam


def compute_rmsnorm_scale(x: Array) -> Array:  # [T, W] -> [T, 1]
    return 1 / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5)


def rmsnorm(x: Array) -> Array:  # [T, W] -> [T, W]
    return x * compute_rmsnorm_scale(x)


def rmsnorm_backward(dy: Array, x: Array) -> Array:
    y = rmsnorm(x)
    return compute_rmsnorm_scale(x) * (dy - y * (dy * y).mean(-1, keepdims=True))


def shift_rows(x: Array) -> Array:  # [T, W] -> [T, W]; row t is x[t - 1], and row 0 is zero
    return np.vstack([np.zeros_like(x[:1]), x[:-1]])


def token_shift(x: Array, weight: Array) -> Array:  # [T, W], [1, W] or 0 -> [T, W]
    return x + weight * shift_rows(x)


def token_shift_backward(dy: Array, x: Array, weight: Array) -> tuple[Array, Array]:  # dx, dweight
    return dy + weight * shift_rows(dy[::-1])[::-1], (dy * shift_rows(x)).sum(0, keepdims=True)


def linear(x: Array, weight: Array) -> Array:  # [T, in], [out, in] -> [T, out]
    return x @ weight.T


def linear_backward(dy: Array, x: Array, weight: Array) -> tuple[Array, Array]:  # dx, dweight
    return dy @ weight, dy.T @ x


def activation(x: Array) -> Array:
    return np.maximum(x, 0)


def activation_backward(dy: Array, x: Array) -> Array:
    return dy * (x > 0)


def softmax(x: Array) -> Array:
    exponentials = np.exp(x - x.max(-1, keepdims=True))
    return exponentials / exponentials.sum(-1, keepdims=True)


def softmax_backward(dp: Array, p: Array) -> Array:
    return p * (dp - (p * dp).sum(-1, keepdims=True))


def split_heads(x: Array, head_count: int) -> Array:  # [T, W] -> [H, T, W / H]; inverse: np.hstack
    return np.stack(np.split(x, head_count, axis=1))


def compute_attention_bias(length: int, head_count: int, window: int | None) -> Array:  # [H, T, T]
    """Return the causal mask as 0 or -inf, and with a `window` also ALiBi's penalty."""
    distance = np.subtract.outer(range(length), range(length))
    if window is None:
        return np.where(distance >= 0, 0.0, -np.inf)
    exponents = np.linspace(1, -6, head_count) if head_count > 1 else np.array([-2.5])
    slopes = np.round(2.0**exponents, 6)[:, None, None]
    return np.where((distance >= 0) & (distance < window), -slopes * distance, -np.inf)


def attention_forward(a: Arrays, head_count: int, window: int | None = None) -> None:
    """Compute causal self-attention, and add its activations to `a`."""
    q, k, v = (split_heads(a[name], head_count) for name in ("query", "key", "value"))
    bias = compute_attention_bias(q.shape[1], head_count, window)
    a["scores"] = q @ k.mT / np.sqrt(q.shape[2]) + bias  # [H, T, T]
    a["attention"] = softmax(a["scores"])
    a["attended"] = np.hstack(a["attention"] @ v)  # [T, W]


def attention_backward(dattended: Array, a: Arrays, head_count: int) -> Arrays:
    q, k, v = (split_heads(a[name], head_count) for name in ("query", "key", "value"))
    dy = split_heads(dattended, head_count)
    dscores = softmax_backward(dy @ v.mT, a["attention"]) / np.sqrt(q.shape[2])
    dq, dk, dv = dscores @ k, dscores.mT @ q, a["attention"].mT @ dy
    return {"query": np.hstack(dq), "key": np.hstack(dk), "value": np.hstack(dv)}


def layer_forward(x: Array, w: Arrays, head_count: int, window: int | None = None) -> Arrays:
    a = {"input": x, "attention_input": token_shift(rmsnorm(x), w.get("attention_shift", 0))}
    a |= {name: linear(a["attention_input"], w[name]) for name in ("query", "key", "value")}
    attention_forward(a, head_count, window)
    a["middle"] = x + linear(a["attended"], w["out"])

    a["mlp_input"] = token_shift(rmsnorm(a["middle"]), w.get("mlp_shift", 0))
    a["hidden"] = linear(a["mlp_input"], w["up"])  # [T, 4W]
    a["active"] = activation(a["hidden"])
    a["output"] = a["middle"] + linear(a["active"], w["down"])
    return a


def layer_backward(dx: Array, a: Arrays, w: Arrays, head_count: int) -> tuple[Array, Arrays]:
    """Return the gradients of the layer's input and weights, given `dx` for its output."""
    dw = {}
    dactive, dw["down"] = linear_backward(dx, a["active"], w["down"])
    dhidden = activation_backward(dactive, a["hidden"])
    dinput, dw["up"] = linear_backward(dhidden, a["mlp_input"], w["up"])
    dnormed, dw["mlp_shift"] = token_shift_backward(
        dinput, rmsnorm(a["middle"]), w.get("mlp_shift", 0)
    )
    dx = dx + rmsnorm_backward(dnormed, a["middle"])

    dattended, dw["out"] = linear_backward(dx, a["attended"], w["out"])
    dinput = np.zeros_like(dx)
    for name, dy in attention_backward(dattended, a, head_count).items():
        dterm, dw[name] = linear_backward(dy, a["attention_input"], w[name])
        dinput += dterm
    shift = w.get("attention_shift", 0)
    dnormed, dw["attention_shift"] = token_shift_backward(dinput, rmsnorm(a["input"]), shift)
    return dx + rmsnorm_backward(dnormed, a["input"]), {name: dw[name] for name in w}


def get_layer_weights(w: Arrays) -> list[Arrays]:
    """Return each layer's weights, without the prefix `layers.<index>.` in their names."""
    prefixes = [f"layers.{i}." for i in range(sum(name.endswith("query") for name in w))]
    return [{name.removeprefix(p): w[name] for name in w if name.startswith(p)} for p in prefixes]


def forward(w: Arrays, head_count: int, tokens: list[int], window: int | None = None) -> Arrays:
    """Return all activations, with the logits last."""
    positions = w["wpe"][: len(tokens)] if "wpe" in w else 0
    a: Arrays = {"embedded": w["wte"][tokens] + positions, "layers": []}
    x = rmsnorm(a["embedded"])
    for layer_w in get_layer_weights(w):
        a["layers"].append(layer_forward(x, layer_w, head_count, window))
        x = a["layers"][-1]["output"]
    return a | {"logits": linear(x, w["head"])}  # [T, V]


def backward(dlogits: Array, a: Arrays, w: Arrays, head_count: int, tokens: list[int]) -> Arrays:
    dw = {name: np.zeros_like(w[name]) for name in w}
    dx, dw["head"] = linear_backward(dlogits, a["layers"][-1]["output"], w["head"])
    for i, layer_w in reversed(list(enumerate(get_layer_weights(w)))):
        dx, layer_dw = layer_backward(dx, a["layers"][i], layer_w, head_count)
        dw |= {f"layers.{i}.{name}": layer_dw[name] for name in layer_dw}
    dembedded = rmsnorm_backward(dx, a["embedded"])
    np.add.at(dw["wte"], tokens, dembedded)
    if "wpe" in w:
        dw["wpe"][: len(tokens)] = dembedded
    return dw


def cross_entropy(logits: Array, targets: list[int]) -> Array:  # [T, V], [T] -> -ln P(target), [T]
    return np.logaddexp.reduce(logits, axis=1) - logits[range(len(targets)), targets]


def cross_entropy_backward(logits: Array, targets: list[int]) -> Array:
    return softmax(logits) - np.equal.outer(targets, range(logits.shape[1]))


def compute_loss_and_gradient(
    w: Arrays, head_count: int, sequence: list[int], window: int | None = None
) -> tuple[float, Arrays]:
    """Return the mean cross-entropy of a sequence from `encode`, in nats, and its gradients."""
    if "wpe" in w:
        sequence = sequence[: len(w["wpe"]) + 1]  # truncated to the context length
    tokens, targets = sequence[:-1], sequence[1:]
    a = forward(w, head_count, tokens, window)
    dlogits = cross_entropy_backward(a["logits"], targets) / len(targets)
    return cross_entropy(a["logits"], targets).mean(), backward(dlogits, a, w, head_count, tokens)


def adam_step(
    weight: Array, dweight: Array, exp_avg: Array, exp_avg_sq: Array, step: int, lr: float
) -> None:
    """Update `weight` and its first and second moments in place. `lr` is the learning rate."""
    exp_avg += (1 - BETA1) * (dweight - exp_avg)
    exp_avg_sq += (1 - BETA2) * (dweight**2 - exp_avg_sq)
    m, v = exp_avg / (1 - BETA1 ** (step + 1)), exp_avg_sq / (1 - BETA2 ** (step + 1))
    weight -= lr * m / (np.sqrt(v) + EPSILON)


def muon_step(weight: Array, dweight: Array, exp_avg: Array, lr: float) -> None:
    """Update a matrix in place by its orthogonalized Nesterov momentum."""
    exp_avg[:] = 0.9 * exp_avg + dweight
    x = dweight + 0.9 * exp_avg
    x = x / (np.linalg.norm(x) + 1e-7)
    for _ in range(5):  # Newton-Schulz iterations
        gram = x.T @ x
        x = 3.4445 * x + x @ (-4.775 * gram + 2.0315 * gram @ gram)
    weight -= lr * np.sqrt(max(1, x.shape[0] / x.shape[1])) * x


def train(
    w: Arrays, head_count: int, sequences: list[list[int]], step_count: int = 1000
) -> Iterator[float]:
    """Update `w` with one sequence per step and linear learning-rate decay. Yield each loss."""
    moments = {name: np.zeros((2, *w[name].shape)) for name in w}
    for step in range(step_count):
        loss, dw = compute_loss_and_gradient(w, head_count, sequences[step % len(sequences)])
        learning_rate = 0.01 * (1 - step / step_count)
        for name, (exp_avg, exp_avg_sq) in moments.items():
            adam_step(w[name], dw[name], exp_avg, exp_avg_sq, step, learning_rate)
        yield loss


def encode(characters: str, word: str) -> list[int]:
    """Return the word's token ids, with BOS at both ends. BOS follows `characters` in id order."""
    return [len(characters), *map(characters.index, word), len(characters)]


def main(path: str, width: int = 16, context_length: int = 16, head_count: int = 4) -> None:
    rng, words = np.random.default_rng(1), Path(path).read_text("utf-8-sig").split()
    characters = "".join(sorted(set("".join(words))))
    shapes = {"wte": (len(characters) + 1, width), "wpe": (context_length, width)}
    shapes |= {f"layers.0.{name}": (width, width) for name in ("query", "key", "value", "out")}
    shapes |= {"layers.0.up": (4 * width, width), "layers.0.down": (width, 4 * width)}
    shapes["head"] = shapes["wte"]
    w = {name: rng.normal(0, 0.08, shape) for name, shape in shapes.items()}
    sequences = [encode(characters, word) for word in rng.permutation(words)]
    losses = list(train(w, head_count, sequences))
    print("Mean loss of each 100 steps:", np.reshape(losses, (-1, 100)).mean(1).round(2))


if __name__ == "__main__":
    main(sys.argv[1])
