"""Dividing a batch into shards, independently of the number of threads."""

import numpy as np

from numbagpt.kernels.compiler.jit import inline
from numbagpt.kernels.runtime.pcg import mix_bits
from numbagpt.kernels.structs.args import TrainArgs


@inline
def get_shard_range(args: TrainArgs, step: int, shard: int) -> tuple[int, int, int]:
    """Return the shard's first and end index in `args.spans`, and the batch's token count.

    Shards have about equal token counts: a sequence belongs to the one that contains its midpoint.
    """
    lengths, shard_count = args.spans.lengths, len(args.gradients)
    batch_start, batch_end = step * args.batch_size, (step + 1) * args.batch_size
    token_count = 0
    for index in range(batch_start, batch_end):
        token_count += lengths[index]
    start, end, offset = batch_start, batch_start, 0
    for index in range(batch_start, batch_end):
        midpoint = (2 * offset + lengths[index]) * shard_count
        start += midpoint < 2 * token_count * shard
        end += midpoint < 2 * token_count * (shard + 1)
        offset += lengths[index]
    return start, end, token_count


@inline
def compute_dropout_key(args: TrainArgs, index: int) -> int:
    """Return a hash of the seed and of the sequence's index in the whole training run."""
    global_index = np.uint64(args.first_step * args.batch_size + index)
    seed = np.uint64(args.dropout_seed)
    return int(np.int64(mix_bits(mix_bits(global_index, np.uint64(1)) ^ seed, np.uint64(1))))
