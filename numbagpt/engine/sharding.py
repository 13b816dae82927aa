"""Dividing work among kernel calls, threads and shards."""

import math

from numbagpt.engine.config import ModelConfig

# Python handles Ctrl-C only between kernel calls. This much arithmetic takes about 30 ms.
MULTIPLY_ADDS_PER_CALL = 10**9
_MIN_MULTIPLY_ADDS_PER_THREAD = MULTIPLY_ADDS_PER_CALL // 30  # less costs more than it saves
TYPICAL_SEQUENCE_LENGTH = 8  # tokens
# Each shard has its own gradient, so smaller shards would spend more on the reduction.
_SEQUENCES_PER_SHARD = 16
_MIN_TOKENS_PER_SHARD = 96
_MAX_SHARD_COUNT = 16


def estimate_sequence_count(
    config: ModelConfig, multiply_adds: int, sequence_length: float = TYPICAL_SEQUENCE_LENGTH
) -> int:
    """Return how many sequences a forward pass processes with `multiply_adds`; at least 1."""
    return max(1, int(multiply_adds / (sequence_length * (config.parameter_count + 2000))))


def partition_sequences(
    config: ModelConfig,
    sequence_count: int,
    max_parts: int,
    sequence_length: float = TYPICAL_SEQUENCE_LENGTH,
) -> list[slice]:
    """Return up to `max_parts` equal index ranges, each large enough to be worth a thread."""
    min_size = estimate_sequence_count(config, _MIN_MULTIPLY_ADDS_PER_THREAD, sequence_length)
    part_count = max(1, min(max_parts, sequence_count // min_size))
    bounds = [sequence_count * index // part_count for index in range(part_count + 1)]
    return list(map(slice, bounds[:-1], bounds[1:], strict=True))


def get_default_shard_count(batch_size: int) -> int:
    """Return the number of shards for a batch of short sequences."""
    return max(1, min(batch_size // _SEQUENCES_PER_SHARD, _MAX_SHARD_COUNT))


def get_shard_count_by_tokens(batch_size: int, sequence_length: float) -> int:
    """Return a power of two, so that the shards divide evenly among most thread counts."""
    limit = batch_size // math.ceil(_MIN_TOKENS_PER_SHARD / sequence_length)
    return 1 << min(max(limit, 1), _MAX_SHARD_COUNT).bit_length() - 1
