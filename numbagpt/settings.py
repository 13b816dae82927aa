"""The hyperparameters of a model and its training, and the valid range of every option."""

import math
import os
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Literal, NamedTuple, TypedDict, cast, get_args

from numbagpt.errors import SettingsError

Preset = Literal["reference", "quick", "standard", "best"]
Precision = Literal["float32", "float64"]
OptimizerName = Literal["adam", "muon", "sgd"]
PositionEncoding = Literal["learned", "alibi"]
Component = Literal["positions", "attention", "mlp"]
Keep = Literal["best", "last"]
StartKind = Literal["scratch", "base", "model", "blend"]
Language = Literal["de", "en"]

MAX_CHARACTER_COUNT = 30_000
MAX_PARAMETER_COUNT = 20_000_000
DEFAULT_TEMPERATURE = 0.8
DEFAULT_TEXT_LENGTH = 500  # characters
DEFAULT_MODEL_FILE = "model.safetensors"


class Settings(NamedTuple):
    """With the dataset, these determine a model bit for bit. The field names are file keys."""

    preset: Preset
    width: int
    layers: int
    heads: int
    context: int
    batch: int
    steps: int
    warmup_steps: int
    learning_rate: float
    dropout: float
    weight_decay: float
    precision: Precision
    seed: int
    optimizer: OptimizerName = "adam"
    without: tuple[Component, ...] = ()
    keep: Keep = "best"
    folds: int = 0  # of the cross-validation
    start: StartKind = "scratch"
    start_digest: str = ""  # identifies initial weights from a user's model or a blend
    position_encoding: PositionEncoding = "learned"
    token_shift: bool = False
    shards: int = 0  # of a batch, which fix the gradient's summation order; 0: one per 16 words


class Overrides(TypedDict, total=False):
    """The settings that a caller specified. The preset derives all others."""

    preset: Preset
    width: int
    layers: int
    heads: int
    context: int
    batch: int
    steps: int
    warmup_steps: int
    learning_rate: float
    dropout: float
    weight_decay: float
    precision: Precision
    seed: int
    optimizer: OptimizerName
    without: tuple[Component, ...]
    keep: Keep
    folds: int
    start: StartKind
    start_digest: str
    position_encoding: PositionEncoding
    token_shift: bool
    shards: int


_CHOICES = {
    "preset": get_args(Preset),
    "precision": get_args(Precision),
    "optimizer": get_args(OptimizerName),
    "keep": get_args(Keep),
    "start": get_args(StartKind),
    "position_encoding": get_args(PositionEncoding),
    "language": get_args(Language),
}
# Inclusive bounds. An integer lower bound makes the option an integer.
_RANGES: dict[str, tuple[float, float]] = {
    "width": (1, 1024),
    "layers": (1, 32),
    "heads": (1, 32),
    "context": (1, 1024),  # dropout masks repeat beyond that
    "vocab_size": (257, 2**15),  # the bytes, the merges and BOS
    "shards": (0, 64),
    "batch": (1, 4096),
    "steps": (0, 10**9),
    "warmup_steps": (0, 10**9),
    "learning_rate": (0.0, math.inf),
    "dropout": (0.0, 0.95),
    "weight_decay": (0.0, math.inf),
    "folds": (0, 10),
    "order": (1, 4),
    "validation": (0.0, 0.95),
    "seed": (-(2**63), 2**63 - 1),
    "threads": (1, 1024),
    "n": (0, math.inf),
    "temperature": (0.0, math.inf),
    "guidance": (0.0, 4.0),
    "top_k": (1, math.inf),
    "top_p": (0.0, 1.0),
    "min_length": (0, math.inf),
    "max_length": (1, math.inf),
    "min_distance": (0, 255),
}


def validate_option[Value](name: str, value: Value) -> Value:
    """Return `value` as a built-in Python type. Raise `SettingsError` if it is out of range."""
    flag = ("-" if name == "n" else "--") + name.replace("_", "-")
    if name == "without":
        items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        components = {_validate_choice(flag, item, get_args(Component)) for item in items}
        return cast(Value, tuple(sorted(components)))
    if name in _CHOICES:
        return cast(Value, _validate_choice(flag, value, _CHOICES[name]))
    minimum, maximum = _RANGES[name]
    is_integer = isinstance(minimum, int)
    if isinstance(value, Integral if is_integer else Real) and not isinstance(value, bool):
        number = int(value) if isinstance(value, Integral) else float(value)
        if minimum <= number <= maximum and number < 1e300:
            return cast(Value, number if is_integer else float(number))
    expected = "an integer" if is_integer else "a number"
    bounds = f"of {minimum:g} or more" if maximum == math.inf else f"from {minimum} to {maximum}"
    raise SettingsError(f"{flag} must be {expected} {bounds}, not {value!r}.")


def _validate_choice(flag: str, value: object, choices: tuple[str, ...]) -> str:
    text = str(getattr(value, "__name__", value))  # so np.float64 and its dtype are "float64"
    if text not in choices:
        raise SettingsError(f"{flag} must be {' or '.join(choices)}, not {value!r:.40}.")
    return text


def resolve_seed(seed: int | None) -> int:
    """Return the validated `seed`, or a random one for None."""
    return int.from_bytes(os.urandom(7)) if seed is None else validate_option("seed", seed)
