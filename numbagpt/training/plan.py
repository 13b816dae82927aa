"""What the training loop needs to know about a dataset and its model."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from numbagpt.engine.network import Network
from numbagpt.engine.snapshots import Snapshots
from numbagpt.engine.spans import TokenSpans
from numbagpt.engine.trainer import Trainer
from numbagpt.settings import Settings
from numbagpt.storage.history import Curve


class TrainingResult(NamedTuple):
    network: Network
    step: int  # of its weights
    validation_loss: float | None  # of its weights
    training_curve: Curve  # empty before the first step
    validation_curve: Curve
    snapshots: Snapshots | None


class TrainingPlan[ModelType](Protocol):
    @property
    def settings(self) -> Settings: ...

    @property
    def origin(self) -> Mapping[str, Any]:
        """Fingerprints of the dataset and its split, which `--resume` compares."""

    @property
    def is_inherited(self) -> bool:
        """Whether the settings are from `storage.migrations.get_legacy_settings`."""

    @property
    def loss_scales(self) -> tuple[float, float]:
        """Factors from nats per token to the reported unit, for training and for validation."""

    @property
    def max_evaluation_count(self) -> int: ...

    def create_trainers(self, thread_count: int) -> list[Trainer]:
        """Return the model's trainer, followed by one for each cross-validation fold."""

    def encode_validation_sets(self) -> list[TokenSpans]:
        """Return one set for each fold, or else the model's holdout set, or else none."""

    def build_model(self, result: TrainingResult) -> ModelType: ...
