"""The hyperparameters that the lab's form sets."""

from typing import NamedTuple

from numbagpt.settings import Component, OptimizerName


class Hyperparameters(NamedTuple):
    """The fields are keywords of `train` or `train_text`. The defaults are the reference's."""

    width: int = 16
    layers: int = 1
    heads: int = 4
    steps: int = 1000
    batch: int = 1
    learning_rate: float = 0.01
    context: int | None = None  # only for text
    vocab_size: int | None = None  # only for text
    seed: int = 1
    optimizer: OptimizerName = "adam"
    without: tuple[Component, ...] = ()


# Every value of "heads" divides every value of "width".
SLIDER_VALUES: dict[str, list[float]] = {
    "width": [8, 16, 24, 32, 48, 64, 96, 128],
    "layers": [1, 2, 3, 4],
    "heads": [1, 2, 4, 8],
    "context": [4, 8, 16, 32, 64, 128, 256],
    "vocab_size": [257, 384, 512, 1024, 2048, 4096],
    "steps": [0, 10, 30, 100, 300, 1000, 3000, 10_000, 30_000, 100_000],
    "batch": [1, 2, 4, 8, 16, 32, 64],
    "learning_rate": [0.001, 0.003, 0.005, 0.01, 0.03, 0.1, 0.3, 1, 3, 10],
    "seed": [*range(1, 21)],
}
SWEEP_WIDTHS = 8, 16, 24, 32, 48, 64
_TEXT_LEARNING_RATES = {"muon": 0.03, "adam": 0.01, "sgd": 0.3}


def get_text_defaults(optimizer: OptimizerName = "muon") -> Hyperparameters:
    """Return hyperparameters that learn the form of verse in a few seconds."""
    return Hyperparameters(
        width=32,
        layers=2,
        heads=2,
        batch=32,
        learning_rate=_TEXT_LEARNING_RATES[optimizer],
        context=32,
        vocab_size=512,
        optimizer=optimizer,
    )
