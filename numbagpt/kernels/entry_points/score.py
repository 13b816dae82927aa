"""The log-probability of each sequence, and the distribution at its last position."""

from numbagpt.kernels.compiler.jit import kernel
from numbagpt.kernels.entry_points.prefix_scoring import score_sorted_sequences
from numbagpt.kernels.gpt.loss import cross_entropy_forward
from numbagpt.kernels.gpt.network import NO_DROPOUT, forward
from numbagpt.kernels.runtime.packing import pack_sequences
from numbagpt.kernels.structs.activations import Workspace
from numbagpt.kernels.structs.args import ScoreArgs


@kernel
def score(args: ScoreArgs, workspace: Workspace) -> int:
    if len(args.shared_lengths):
        score_sorted_sequences(args, workspace)
        return 0
    lengths, last_probabilities = args.spans.lengths, args.last_probabilities
    probabilities, start = workspace.probabilities, 0
    while start < len(lengths):
        end = pack_sequences(workspace, args.spans, start, len(lengths))
        forward(workspace, args.weights, args.temperature, NO_DROPOUT)
        t = 0
        for index in range(start, end):
            first = t + (args.skipped_lengths[index] if len(args.skipped_lengths) else 0)
            args.scores[index] = -cross_entropy_forward(workspace, first, t + lengths[index])
            t += lengths[index]
            for token in range(len(probabilities) if len(last_probabilities) else 0):
                last_probabilities[index, token] = probabilities[token, t - 1]
        start = end
    return 0
