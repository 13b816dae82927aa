"""One weight's gradient by backpropagation and by finite differences, and its Adam update."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from numbagpt.arrays import Matrix
from numbagpt.engine.optimizers import ADAM_BETAS, ADAM_EPSILON, EXP_AVG, EXP_AVG_SQ
from numbagpt.explain.inputs import ExplainedModel, trace_input
from numbagpt.explain.serialization import JsonObject, round_values
from numbagpt.word_language_model import WordLanguageModel

_FINITE_DIFFERENCE_STEPS = (1e-5, 1e-6, 1e-7, 1e-8)
_CURVE_POINT_COUNT = 25
# The kernel adds a smaller constant to each moment, to avoid subnormal numbers.
_MIN_MOMENT = 1e-30


class AdamState(NamedTuple):
    step: int
    moments: Matrix  # a copy of `Optimizer.moments.flat`


def check_gradient(
    model: ExplainedModel, text: str, adam_state: AdamState | None = None
) -> JsonObject:
    """Return both gradients of the loss on `text` for one weight, and the loss around that weight.

    The weight is the one with the largest absolute gradient in the first token's embedding.
    With `adam_state`, the result includes its update in a training step. `model` is not changed.
    """
    # In float32, the rounding error would exceed the finite difference.
    model = model.copy(precision="float64")
    # The only token of a prompt is a target and not an input, so BOS is used instead.
    wte, token = model.network.weights.wte, int(trace_input(model, text)["tokens"][:2][-1])
    gradients = model.compute_gradients([text])["wte"][token]
    feature = int(np.argmax(np.abs(gradients)))
    weight, gradient = float(wte[token, feature]), float(gradients[feature])
    adam = None
    if adam_state and isinstance(model, WordLanguageModel):
        adam = _trace_adam_step(model, text, (token, feature), adam_state)
    radius = max(float(np.linalg.norm(wte[token])), 0.1)
    curve_weights = np.linspace(weight - radius, weight + radius, _CURVE_POINT_COUNT)

    def compute_loss(value: float) -> float:
        wte[token, feature] = value
        return model.compute_loss([text])

    return {
        "token": token,
        "feature": feature,
        "weight": weight,
        "gradient": gradient,
        "adam": adam,
        **_compute_central_difference(compute_loss, weight, gradient),
        "loss": compute_loss(weight),
        "curve": round_values([(value, compute_loss(value)) for value in curve_weights]),
    }


def _compute_central_difference(
    compute_loss: Callable[[float], float], weight: float, gradient: float
) -> JsonObject:
    """Return the estimate from the largest step size that matches `gradient` in the printed digits.

    If a ReLU's input changes sign within the interval, the estimate mixes two slopes.
    """
    for delta in _FINITE_DIFFERENCE_STEPS:
        loss_plus, loss_minus = compute_loss(weight + delta), compute_loss(weight - delta)
        numerical_gradient = (loss_plus - loss_minus) / (2 * delta)
        if round_values(numerical_gradient) == round_values(gradient):
            break
    return {
        "delta": delta,
        "loss_plus": loss_plus,
        "loss_minus": loss_minus,
        "numerical_gradient": numerical_gradient,
    }


def _trace_adam_step(
    model: WordLanguageModel, word: str, index: tuple[int, int], state: AdamState
) -> JsonObject:
    """Train a copy on `word` once. Return the update of `wte[index]` in Adam's notation."""
    model = model.copy(batch=1, dropout=0.0)
    trainer = model.create_trainer(model.encode_words([word]))
    moments = trainer.optimizer.moments
    trainer.step, moments.flat[:] = state

    def get_moments() -> list[float]:
        # The kernel stores each moment without its factor (1 - beta).
        values = [
            (1 - beta) * float(moments.get_state_dict(set_index)["wte"][index])
            for set_index, beta in zip((EXP_AVG, EXP_AVG_SQ), ADAM_BETAS, strict=True)
        ]
        return [value if abs(value) >= _MIN_MOMENT else 0.0 for value in values]

    previous_moments = get_moments()
    trainer.run_steps(1)
    mean, variance = (
        {
            "beta": beta,
            "before": before,
            "after": after,
            "corrected": after / (1 - beta**trainer.step),
        }
        for beta, before, after in zip(ADAM_BETAS, previous_moments, get_moments(), strict=True)
    )
    return {
        "step": state.step,
        "learning_rate": float(trainer.config.get_learning_rate(state.step)),
        "epsilon": ADAM_EPSILON,
        "mean": mean,
        "variance": variance,
        "weight": float(model.network.weights.wte[index]),
    }
