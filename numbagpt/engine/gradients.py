"""The gradient of the loss without an update, from the training kernel."""

import numpy as np

from numbagpt.arrays import Matrix
from numbagpt.engine.config import TrainingConfig
from numbagpt.engine.network import Network
from numbagpt.engine.sharding import get_default_shard_count
from numbagpt.engine.spans import TokenSpans
from numbagpt.engine.trainer import Trainer

_MAX_BATCH_SIZE = 1024


def compute_gradients(
    network: Network, spans: TokenSpans, thread_count: int = 1
) -> dict[str, Matrix]:
    """Return the gradient of the mean cross-entropy on `spans`, for each tensor of the state dict.

    It takes training steps with learning rate 0 on a copy of `network`.
    """
    max_length = min(network.config.max_sequence_length, int(spans.lengths.max()))
    sums = {name: np.zeros(matrix.shape) for name, matrix in network.get_state_dict().items()}
    for first in range(0, spans.sequence_count, _MAX_BATCH_SIZE):
        batch = spans.select(slice(first, first + _MAX_BATCH_SIZE))
        config = TrainingConfig(
            batch.sequence_count,
            1,
            learning_rate=0.0,
            optimizer="sgd",
            shard_count=get_default_shard_count(batch.sequence_count),
            max_length=max_length,
        )
        trainer = Trainer(network.copy(), config, batch, thread_count)
        trainer.run_steps(1)
        gradients, token_count = trainer.optimizer.gradients, batch.count_tokens(max_length)
        for shard in range(len(gradients.flat)):
            for name, gradient in gradients.get_state_dict(shard).items():
                sums[name] += gradient.astype(float) * token_count
    token_count = spans.count_tokens(max_length)
    return {name: (sums[name] / token_count).astype(network.config.dtype) for name in sums}
