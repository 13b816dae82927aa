"""A checkpoint of random weights for llama2.c."""

import struct
from pathlib import Path

import numpy as np

from numbagpt.arrays import Float64Array
from numbagpt.engine.config import ModelConfig

CHECKPOINT_PATH = Path("llama.bin")


def write_checkpoint(config: ModelConfig) -> int:
    """Write a Llama of the same dimensions, and return its parameter count.

    Its three MLP matrices are 8/3 times as wide as the network, which equals our two.
    """
    width, layer_count, vocab_size = config.width, config.layer_count, config.vocab_size
    hidden_size = 8 * width // 3 // 8 * 8
    generator = np.random.default_rng(1)

    def sample_weights(count: int) -> Float64Array:
        return generator.normal(0, 0.05, count)

    norm_weights = np.ones(layer_count * width)
    head = sample_weights(vocab_size * width)
    tensors = [
        *(sample_weights(vocab_size * width), norm_weights),
        *(sample_weights(4 * layer_count * width**2), norm_weights),
        *(sample_weights(3 * layer_count * width * hidden_size), np.ones(width)),
        *(np.zeros(config.context_length * config.head_size), head),
    ]
    # A negative vocabulary size marks a head that is not tied to the embedding.
    dimensions = width, hidden_size, layer_count, config.head_count, config.head_count
    header = struct.pack("7i", *dimensions, -vocab_size, config.context_length)
    CHECKPOINT_PATH.write_bytes(header + np.concatenate(tensors).astype("f4").tobytes())
    return sum(map(len, tensors)) - config.context_length * config.head_size
