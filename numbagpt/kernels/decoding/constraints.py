"""DFAs in the sampling loop: one may guide the sampling, and all validate the samples."""

from numbagpt.arrays import Matrix
from numbagpt.kernels.compiler.jit import inline, kernel
from numbagpt.kernels.runtime.pcg import sample_uniform
from numbagpt.kernels.structs.sampling import (
    ACCEPTED,
    EMPTY_OR_TRUNCATED,
    FIRST_CONSTRAINT,
    DfaTable,
    SampleArgs,
)


@kernel
def sample_guided_token(args: SampleArgs, index: int, position: int, p: Matrix, column: int) -> int:
    """Return a token sampled in proportion to p · lookahead, and update the importance weight."""
    dfa, lookahead = args.guidance[0].dfa, args.guidance[0].lookahead
    classes = dfa.classes
    state = args.dfa_states[index]
    importance_weights = args.importance_weights
    offset = ((position - 1) * len(dfa.accepting) + state) * dfa.class_count
    total = 0.0
    for token in range(len(classes)):
        total += p[token, column] * lookahead[offset + classes[token]]
    # Russian roulette: if importance_weight * total < roulette_threshold, continue with probability
    # q = importance_weight * total / roulette_threshold, and divide importance_weight by q.
    if importance_weights[index] * total < args.roulette_threshold:
        total = args.roulette_threshold / importance_weights[index]
    threshold, cumulative = sample_uniform(args.generators, index) * total, 0.0
    for token in range(len(classes)):
        cumulative += p[token, column] * lookahead[offset + classes[token]]
        if cumulative > threshold:
            importance_weights[index] *= total / lookahead[offset + classes[token]]
            args.dfa_states[index] = dfa.transitions[state * dfa.class_count + classes[token]]
            return token
    importance_weights[index] = 0
    return len(classes) - 1


@kernel
def validate_samples(args: SampleArgs) -> None:
    """Set each sample's status code, from its length and the first constraint that rejects it."""
    samples, constraints, bos = args.samples, args.constraints, len(args.weights.head) - 1
    for index in range(len(args.status_codes)):
        start = end = index * args.max_length
        while end < start + args.max_length and samples[end] != bos:
            end += 1
        status = ACCEPTED if start < end < start + args.max_length else EMPTY_OR_TRUNCATED
        start += len(args.prefix)
        for i in range(len(constraints)):
            if status == ACCEPTED and not _is_accepted(constraints[i], args, start, end):
                status = FIRST_CONSTRAINT + i
        args.status_codes[index] = status


@inline
def _is_accepted(dfa: DfaTable, args: SampleArgs, start: int, end: int) -> bool:
    samples, transitions, classes, state = args.samples, dfa.transitions, dfa.classes, dfa.start
    for offset in range(start, end):
        state = transitions[state * dfa.class_count + classes[samples[offset]]]
    return bool(dfa.accepting[state] != 0)
