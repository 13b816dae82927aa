"""Sampling one sequence of any length, with a sliding attention window."""

from numbagpt.kernels.attention.layout import MASKED
from numbagpt.kernels.compiler.jit import kernel
from numbagpt.kernels.decoding.multinomial import sample_from_row
from numbagpt.kernels.decoding.single_token import decode_token, softmax_row
from numbagpt.kernels.gpt.loss import get_logit_scale
from numbagpt.kernels.runtime.pcg import sample_uniform
from numbagpt.kernels.structs.streaming import Decoder, StreamArgs


@kernel
def stream(args: StreamArgs, decoder: Decoder) -> int:
    """Feed `tokens[:-1]` one at a time, and sample those from `first_sampled_index` on."""
    tokens, logits = args.tokens, decoder.logits
    for index in range(1, len(tokens)):
        decode_token(decoder, int(tokens[index - 1]), args.first_position + index - 1)
        if index == args.first_sampled_index:
            for token in range(len(args.first_mask)):
                if args.first_mask[token] == 0:
                    logits[0, token] = MASKED
        if index >= args.first_sampled_index:
            softmax_row(logits, get_logit_scale(args.temperature))
            uniform = sample_uniform(args.generator, 0)
            tokens[index] = sample_from_row(logits, args.top_k, args.top_p, uniform)
    return 0
