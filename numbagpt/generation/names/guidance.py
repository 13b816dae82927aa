"""The lookahead: the probability that a prefix is completed to a name that the DFA accepts.

The network cannot compute that, but a bigram approximation can, by dynamic programming from the
end, as in Ctrl-G (Zhang et al., 2024). An error only costs speed, provided that it is zero exactly
where no name can follow. Every sum has a fixed order, so all machines get the same bits.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from numbagpt.arrays import Float64Array, Float64Matrix, Int32Array, sum_in_order
from numbagpt.generation.automata.dfa import Dfa, assign_classes
from numbagpt.generation.names.constraints import DecodingProblem

_FREQUENT_TOKEN_COUNT = 32  # these have their own row in the bigram; rarer tokens share rows
_PROBE_PREFIX_COUNT = 8
_PRIOR_COUNT = 10
_MIN_PROBABILITY = 1e-200
_MAX_TRIE_NODE_COUNT, _MAX_TRIE_SIZE = 1000, 2**22  # the size counts entries of the table


class Lookahead(NamedTuple):
    dfa: Dfa  # with a last class for the end of the name
    table: NDArray[Any]  # (length so far, state, class): the probability after that transition
    acceptance_probability: float  # after the prefix


def compute_upper_bound(problem: DecodingProblem) -> Lookahead:
    """Return the lookahead that is 1 wherever a name can follow."""
    dfa = problem.combined_dfa
    state_count, class_count = dfa.transitions.shape
    table = np.zeros((problem.max_length + 2, state_count, class_count + 1), bool)
    for length in range(problem.max_length, -1, -1):
        table[length, :, :-1] = table[length + 1].any(axis=1)[dfa.transitions]
        table[length, :, -1] = dfa.accepting & (length >= problem.min_length)
    return Lookahead(dfa._replace(classes=np.append(dfa.classes, class_count)), table, 1)


def estimate_lookahead(
    problem: DecodingProblem, samples: Sequence[str], temperature: float
) -> Lookahead:
    """Return the lookahead of a bigram that is fitted to unguided `samples`."""
    tokens = problem.model.encode_words(samples).tokens
    dfa = _refine_classes(problem.combined_dfa, tokens)
    bigram = _fit_bigram(problem, samples, dfa.classes, tokens, temperature)
    state_count, class_count = len(dfa.transitions), len(bigram)
    eos_factors = _estimate_eos_correction(samples, dfa.classes[tokens], bigram, problem.max_length)

    table = np.zeros((problem.max_length + 1, state_count, class_count))
    probabilities = np.zeros((state_count, class_count))  # by state and the last token's class
    for length in range(problem.max_length, len(problem.prefix) - 1, -1):
        table[length] = probabilities[dfa.transitions, np.arange(class_count)]
        table[length, :, -1] = dfa.accepting & (length >= problem.min_length)
        corrected = bigram * np.append(np.ones(class_count - 1), eos_factors[length])
        corrected /= sum_in_order(corrected, axis=1)[:, None]
        probabilities[:] = 0
        for next_class in range(class_count):
            probabilities += table[length, :, next_class, None] * corrected[:, next_class]
        probabilities[table[length].any(axis=1)] += _MIN_PROBABILITY
    last_class = dfa.classes[problem.prefix[-1] if len(problem.prefix) else -1]
    return Lookahead(dfa, table, probabilities[dfa.start, last_class])


def refine_lookahead(
    problem: DecodingProblem, lookahead: Lookahead, words: Sequence[str], temperature: float
) -> Lookahead:
    """Return a lookahead that uses the network instead of the bigram along accepted `words`.

    A bigram cannot see that `christ` starts long names. So the DFA gets one more state for each
    prefix of the words, whose value is the expectation over the network's next token.
    """
    dfa, model, prefix_length = lookahead.dfa, problem.model, len(problem.prefix)
    state_count, class_count = dfa.transitions.shape
    max_node_count = min(_MAX_TRIE_NODE_COUNT, _MAX_TRIE_SIZE // lookahead.table[:, 0].size)
    prefixes, states = [words[0][:prefix_length]], [dfa.start]  # by node; the first is the root
    children: dict[tuple[int, int], int] = {}  # by node and class
    for word in words:
        node = 0
        for column in dfa.classes[model.tokenizer.encode(word[prefix_length:])].tolist():
            if (node, column) not in children:
                if len(prefixes) >= max_node_count:
                    break
                children[node, column] = len(prefixes)
                prefixes.append(word[: len(prefixes[node]) + 1])
                states.append(dfa.transitions.item(states[node], column))
            node = children[node, column]

    lengths = np.array(list(map(len, prefixes)))
    values, transitions = lookahead.table[lengths, states], dfa.transitions[states]
    predictions = model.compute_next_token_probabilities(prefixes, temperature)

    def compute_expectation(node: int) -> float:
        return (
            math.fsum((predictions[node] * values[node, dfa.classes]).tolist()) + _MIN_PROBABILITY
        )

    for (node, column), child in reversed(children.items()):  # children before their parents
        values[node, column] = compute_expectation(child)
        transitions[node, column] = state_count + child
    table = np.zeros((len(lookahead.table), state_count + len(prefixes), class_count))
    table[:, :state_count] = lookahead.table
    table[lengths, state_count + np.arange(len(prefixes))] = values
    accepting = np.append(dfa.accepting, dfa.accepting[states])
    refined = Dfa(dfa.classes, np.vstack([dfa.transitions, transitions]), accepting, state_count)
    return Lookahead(refined, table, compute_expectation(0))


def _refine_classes(dfa: Dfa, tokens: Int32Array) -> Dfa:
    """Return an equivalent DFA with one class for each frequent token, and a last one for BOS."""
    counts = np.bincount(tokens, minlength=len(dfa.classes) + 1)[:-1]
    frequent = set(np.argsort(-counts, kind="stable")[:_FREQUENT_TOKEN_COUNT].tolist())
    keys = ((old, t if t in frequent else -1) for t, old in enumerate(dfa.classes.tolist()))
    classes, distinct_keys = assign_classes([*keys, (0, -2)])
    transitions = dfa.transitions.take([old for old, _ in distinct_keys], axis=1)
    return dfa._replace(classes=classes, transitions=transitions)


def _fit_bigram(
    problem: DecodingProblem,
    samples: Sequence[str],
    classes: Int32Array,
    tokens: Int32Array,
    temperature: float,
) -> Float64Matrix:
    """Return P(next class | class).

    Constraints may require pairs that no sample has. So the prior is the network's prediction
    after each class, for a few prefixes.
    """
    model, class_count = problem.model, int(classes[-1]) + 1
    representatives = dict(zip(classes.tolist(), model.tokenizer.characters, strict=False))
    prefixes = [
        word[: min(1 + i % 4, problem.max_length - 1)]
        for i, word in enumerate(samples[:_PROBE_PREFIX_COUNT])
    ]
    probes = [prefix + representatives[c] for c in range(class_count - 1) for prefix in prefixes]
    predictions = model.compute_next_token_probabilities(probes, temperature)
    rows, size = np.arange(len(probes)) * (class_count - 1) // len(probes), class_count**2
    prior = np.bincount((rows[:, None] * class_count + classes).ravel(), predictions.ravel(), size)
    counts = np.bincount(classes[tokens[:-1]] * class_count + classes[tokens[1:]], minlength=size)
    table = (counts + prior * (_PRIOR_COUNT / _PROBE_PREFIX_COUNT) + 1e-12).reshape(class_count, -1)
    return np.asarray(table / sum_in_order(table, axis=1)[:, None])


def _estimate_eos_correction(
    samples: Sequence[str], classes: Int32Array, bigram: Float64Matrix, max_length: int
) -> Float64Array:
    """Return, for each length, the observed over the expected number of samples that end there."""
    positions = np.concatenate([np.arange(len(word) + 1) for word in samples])
    expected = np.bincount(positions, bigram[classes[:-1], -1], max_length + 1)
    observed = np.bincount([len(word) for word in samples], minlength=max_length + 1)
    ratios = [1.0]
    for length in range(max_length + 1):  # the previous ratio is the prior where samples are few
        ratios.append((observed[length] + ratios[-1]) / (expected[length] + 1))
    return np.array(ratios[1:])
