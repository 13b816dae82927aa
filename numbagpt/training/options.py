"""The options of a training run, as the caller gave them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, cast

from numbagpt.data.text_io import FilePath
from numbagpt.model import Model, TextModel
from numbagpt.settings import (
    Component,
    Keep,
    OptimizerName,
    Overrides,
    Precision,
    Preset,
    Settings,
    resolve_seed,
    validate_option,
)
from numbagpt.training.progress import ProgressCallback

type StartOption = Literal["base", "scratch"] | FilePath | Model | TextModel | None
type MixOption = Iterable[float] | None
type ValidationOption = Iterable[str] | float | None


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class TrainingOptions:
    """`train` and `train_text` document the fields. None leaves a setting to the preset."""

    start: StartOption = None
    mix: MixOption = None
    preset: Preset = "standard"
    width: int | None = None
    layers: int | None = None
    heads: int | None = None
    context: int | None = None
    vocab_size: int | None = None
    batch: int | None = None
    steps: int | None = None
    warmup_steps: int | None = None
    learning_rate: float | None = None
    dropout: float | None = None
    weight_decay: float | None = None
    optimizer: OptimizerName | None = None
    without: Component | Iterable[Component] | None = None
    precision: Precision | None = None
    seed: int | None = 1
    threads: int | None = None
    validation: ValidationOption = None
    keep: Keep | None = None
    progress: ProgressCallback | bool | None = None
    output: FilePath | None = None
    resume: bool = False
    force: bool = False

    def resolve_overrides(self) -> Overrides:
        """Return the validated settings that were specified. They include `preset` and `seed`."""
        overrides: dict[str, Any] = {"preset": validate_option("preset", self.preset)}
        for name in Settings._fields:
            value = getattr(self, name, None)
            if (
                name != "start"
                and value is not None
                and (value := validate_option(name, value)) != ()
            ):
                overrides[name] = value
        return cast(Overrides, overrides | {"seed": resolve_seed(self.seed)})
