"""Synthetic datasets of the form `prompt=answer`, evaluated by exact-match accuracy."""

import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

from numbagpt import Model
from numbagpt.lab.hyperparameters import Hyperparameters


class ToyTask(NamedTuple):
    generate_examples: Callable[[], list[str]]
    hyperparameters: Hyperparameters  # sufficient for an accuracy above 95%


class Prediction(NamedTuple):
    prompt: str
    expected: str
    predicted: str

    @property
    def is_correct(self) -> bool:
        return self.predicted == self.expected


def generate_additions() -> list[str]:
    return [f"{a}+{b}={a + b}" for a in range(10, 100) for b in range(10, 100)]


def generate_reversals() -> list[str]:
    rng = random.Random(0)
    sequences = ("".join(rng.choices("0123456789", k=3 + index % 4)) for index in range(8000))
    return [f"{digits}={digits[::-1]}" for digits in dict.fromkeys(sequences)]


TOY_TASKS = {
    "addition": ToyTask(
        generate_additions,
        Hyperparameters(width=32, layers=2, steps=3000, batch=32, learning_rate=0.005),
    ),
    "reversal": ToyTask(generate_reversals, Hyperparameters(width=32, layers=2, batch=32)),
}


def predict_answer(model: Model, example: str) -> Prediction:
    """Complete the prompt of `example` by greedy decoding.

    `Model.generate` is unsuitable, because it applies the constraints and filters for names.
    """
    operands, separator, expected = example.partition("=")
    prompt, predicted = operands + separator, ""
    for _ in range(model.settings.context - len(prompt)):
        probabilities = model.next_probabilities(prompt + predicted)
        if not (character := max(probabilities, key=probabilities.__getitem__)):
            break  # "" is the end of the word
        predicted += character
    return Prediction(prompt, expected, predicted)


def compute_accuracy(model: Model, examples: Sequence[str]) -> float:
    """Return the fraction of `examples` that `predict_answer` gets right, in one pass for each."""

    def is_correct(example: str) -> bool:
        trace, answer_start = model.trace(example), example.index("=") + 1
        is_match = trace["probabilities"].argmax(axis=1) == trace["targets"]
        return bool(is_match[answer_start:].all())

    return sum(map(is_correct, examples)) / len(examples)
