"""A network with its tokenizer and settings. Strings and option names end here."""

import copy
from typing import Any, Self

from numbagpt.engine.config import ModelConfig, TrainingConfig
from numbagpt.engine.network import Network
from numbagpt.engine.sharding import get_default_shard_count
from numbagpt.engine.spans import Dataset
from numbagpt.engine.trainer import MAX_TRAINING_BYTES, Trainer, estimate_training_bytes
from numbagpt.errors import SettingsError
from numbagpt.settings import MAX_PARAMETER_COUNT, Settings, validate_option
from numbagpt.tokenizers.protocol import Tokenizer

# By position encoding. A text network starts with larger embeddings and a zero head.
ADAM_RATE_FACTORS = {"learned": 0.3, "alibi": 0.6}


def build_model_config(settings: Settings, vocab_size: int) -> ModelConfig:
    """Return the network's dimensions. Raise `SettingsError` if any setting is invalid."""
    for name, value in settings._asdict().items():
        if name not in ("start_digest", "token_shift"):
            validate_option(name, value)
    if settings.width % settings.heads:
        raise SettingsError(
            f"--width {settings.width} is not divisible by --heads {settings.heads}. "
            "Choose --heads so that it divides the width."
        )
    config = ModelConfig(
        vocab_size,
        settings.context,
        settings.width,
        settings.layers,
        settings.heads,
        settings.precision,
        has_alibi=settings.position_encoding == "alibi",
        has_token_shift=settings.token_shift,
    )
    if config.parameter_count > MAX_PARAMETER_COUNT:
        raise SettingsError(
            f"This network would have {config.parameter_count:,} parameters, and the limit is "
            f"{MAX_PARAMETER_COUNT:,}. Lower --width or --layers."
        )
    return config


def build_training_config(settings: Settings) -> TrainingConfig:
    return TrainingConfig(
        batch_size=settings.batch,
        step_count=settings.steps,
        learning_rate=settings.learning_rate,
        warmup_steps=settings.warmup_steps,
        dropout=settings.dropout,
        weight_decay=settings.weight_decay,
        optimizer=settings.optimizer,
        adam_rate_factor=ADAM_RATE_FACTORS[settings.position_encoding],
        ablated_components=settings.without,
        seed=settings.seed,
        shard_count=settings.shards or get_default_shard_count(settings.batch),
    )


def validate_training_memory(config: ModelConfig, settings: Settings) -> int:
    """Return the bytes for training on one thread. Raise `SettingsError` above the limit."""
    byte_count = sum(estimate_training_bytes(config, build_training_config(settings)))
    if byte_count > MAX_TRAINING_BYTES:
        raise SettingsError(
            f"This training would need {byte_count / 2**30:.1f} GiB of memory, and the limit "
            f"is {MAX_TRAINING_BYTES >> 30} GiB. Lower --width, --layers, --heads or --batch, or "
            "the context length: --context for text, or the longest word for a list."
        )
    return byte_count


class LanguageModel[TokenizerType: Tokenizer]:
    """Without `network`, the weights are zero."""

    def __init__(
        self, tokenizer: TokenizerType, settings: Settings, network: Network | None = None
    ) -> None:
        self.tokenizer, self.settings = tokenizer, settings
        self.network = network or Network(build_model_config(settings, tokenizer.vocab_size))

    @property
    def config(self) -> ModelConfig:
        return self.network.config

    def copy(self, **changes: Any) -> Self:
        """Return a deep copy. `changes` replace settings other than the tensors' shapes."""
        settings = self.settings._replace(**changes)
        model = self.with_network(Network(build_model_config(settings, self.tokenizer.vocab_size)))
        model.settings = settings
        model.network.load_state_dict(self.network.get_state_dict())
        return model

    def with_network(self, network: Network) -> Self:
        """Return a model that uses `network`, whose tensors must have the same shapes."""
        model = copy.copy(self)
        model.network = network
        return model

    def create_trainer(self, dataset: Dataset, thread_count: int = 1) -> Trainer:
        """Return a trainer that updates this model's weights in place, as its settings specify."""
        validate_training_memory(self.config, self.settings)
        return Trainer(self.network, build_training_config(self.settings), dataset, thread_count)
