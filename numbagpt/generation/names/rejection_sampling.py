"""Sampling from the model's distribution, conditioned on the constraints.

Rejecting whole samples is exact. Where that would accept few, guidance biases the sampling
instead, and a second rejection step on the importance weights removes the bias.
"""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from itertools import count

import numpy as np
from numpy.typing import NDArray

from numbagpt.arrays import Float64Array, Int32Array
from numbagpt.data.known_words import KnownWords
from numbagpt.data.profanity import is_profane
from numbagpt.engine.kernel_loader import FILL_RANDOM, load_kernels
from numbagpt.engine.rng import Generator
from numbagpt.engine.sampler import Guidance, Sampler, Samples, SampleStatus
from numbagpt.generation.config import GenerationConfig
from numbagpt.generation.names.budget import SearchBudget
from numbagpt.generation.names.constraints import DecodingProblem

type CandidateBatches = Iterator[tuple[list[str], int]]  # names, and the attempts that they took

PROFANITY_REASON = "profanity (--allow-rude keeps those)"
_PILOT_SAMPLE_COUNT = 512  # these decide whether to use guidance, and fit its bigram
_MIN_PILOT_ACCEPTED_COUNT = 16
_MAX_GUIDED_BATCH_SIZE = 2048
_WEIGHT_WINDOW_BATCHES = 8
_REFINEMENT_BATCH_INDICES = 1, 4, 16
_MIN_SAMPLES_TO_REFINE = 256  # per name; below it, refining costs more than it saves
_ROULETTE_FRACTION = 1.0  # of the mean importance weight
_MIN_SAMPLES_PER_NAME, _MAX_SAMPLES_PER_NAME = 16, 1024


class RejectionSampler:
    """Each sample has its own generator, so it depends on neither lanes nor threads."""

    def __init__(
        self,
        problem: DecodingProblem,
        config: GenerationConfig,
        known_words: KnownWords | None,
        thread_count: int,
        budget: SearchBudget,
    ) -> None:
        self._problem, self._config, self._known_words = problem, config, known_words
        self._thread_count, self._budget = thread_count, budget
        self._decode = problem.model.tokenizer.decode_rows
        self._dfas = [dfa for _, dfa in problem.constraints]
        self._prefilter_status = SampleStatus.FIRST_CONSTRAINT + len(self._dfas)
        if problem.profanity_prefilter:
            self._dfas.append(problem.profanity_prefilter)
        length_reason = f"being empty or longer than {problem.max_length} characters"
        reasons = [length_reason, *(reason for reason, _ in problem.constraints), PROFANITY_REASON]
        self._reason_by_status = dict(enumerate(reasons, SampleStatus.EMPTY_OR_TRUNCATED))
        load_kernels(problem.model.network.get_kernel_name("sample"), FILL_RANDOM)

    def decode_greedily(self) -> list[str]:
        """Return the result of greedy decoding if it satisfies the constraints, or else nothing."""
        problem = self._problem
        sampler = Sampler(
            problem.model.network, 0, problem.prefix, max_length=problem.max_length + 1
        )
        return self._select_accepted(sampler.sample(Generator(0).spawn_states(1), 1, self._dfas))

    def sample_batches(
        self, generator: Generator, is_new: Callable[[str], bool]
    ) -> CandidateBatches:
        """Yield accepted names. It ends only if guided sampling finds no new name."""
        sampler, pilot_samples, accepted_count = self._create_sampler(), list[str](), 0

        def sample_batch(size: int) -> Samples:
            return sampler.sample(generator.spawn_states(size), self._thread_count, self._dfas)

        while missing_count := _PILOT_SAMPLE_COUNT - len(pilot_samples):
            samples = sample_batch(min(self._budget.get_next_batch_size(), missing_count))
            names = self._select_accepted(samples)
            pilot_samples += self._decode(samples.tokens).tolist()
            accepted_count += len(names)
            yield names, len(samples.tokens)
        while accepted_count >= _MIN_PILOT_ACCEPTED_COUNT:
            samples = sample_batch(self._budget.get_next_batch_size())
            yield self._select_accepted(samples), len(samples.tokens)
        yield from self._sample_guided_batches(generator, pilot_samples, is_new)

    def _sample_guided_batches(
        self, generator: Generator, pilot_samples: list[str], is_new: Callable[[str], bool]
    ) -> CandidateBatches:
        from numbagpt.generation.names.guidance import estimate_lookahead, refine_lookahead

        problem, temperature = self._problem, self._config.temperature
        lookahead = bigram_lookahead = estimate_lookahead(problem, pilot_samples, temperature)
        total_weights = defaultdict[str, float](float)  # of the words that refine the lookahead
        sampler = self._create_sampler(Guidance(lookahead.dfa, lookahead.table))
        budget = self._budget
        batch_size = min(max(budget.block_size, _PILOT_SAMPLE_COUNT), _MAX_GUIDED_BATCH_SIZE)
        roulette_threshold = 0.0
        recent_weights: deque[Float64Array] = deque(maxlen=_WEIGHT_WINDOW_BATCHES)
        for batch_index in count():
            states = generator.spawn_states(batch_size)
            samples = sampler.sample(states, self._thread_count, self._dfas, roulette_threshold)
            completed = np.flatnonzero(samples.importance_weights)
            words = self._decode(samples.tokens[completed])
            is_accepted = self._check_status(words, samples.status_codes[completed])
            is_candidate = is_accepted & np.array(list(map(is_new, words.tolist())), bool)
            if is_accepted.any() and not is_candidate.any() and not roulette_threshold:
                yield words[is_accepted].tolist(), batch_size  # so that the filters count them
                return
            if batch_index <= _REFINEMENT_BATCH_INDICES[-1]:
                weights = samples.importance_weights[completed][is_accepted]
                for word, weight in zip(words[is_accepted].tolist(), weights.tolist(), strict=True):
                    total_weights[word] += weight
            words = words[is_candidate]
            weights = samples.importance_weights[completed][is_candidate]
            recent_weights.append(weights)
            if batch_index % 2 and len(recent_weights) > 2:  # the weights fall as names are used up
                recent_weights.popleft()
            sorted_weights = np.sort(np.concatenate(recent_weights))
            mean_weight = math.fsum(sorted_weights.tolist()) / (batch_size * len(recent_weights))
            bound = _compute_rejection_bound(sorted_weights, mean_weight, budget)
            typical_weight = min(mean_weight, lookahead.acceptance_probability) if len(words) else 0
            roulette_threshold = _ROULETTE_FRACTION * typical_weight
            uniform = (generator.sample_bits(len(words)) >> 11) / 2**53
            yield words[uniform * bound < weights].tolist(), batch_size
            is_slow = bound > _MIN_SAMPLES_TO_REFINE * mean_weight
            if is_slow and batch_index in _REFINEMENT_BATCH_INDICES:
                heaviest = sorted(total_weights, key=total_weights.__getitem__, reverse=True)
                lookahead = refine_lookahead(problem, bigram_lookahead, heaviest, temperature)
                sampler = self._create_sampler(Guidance(lookahead.dfa, lookahead.table))
                recent_weights.clear()

    def _create_sampler(self, guidance: Guidance | None = None) -> Sampler:
        problem, config = self._problem, self._config
        options = config.temperature, problem.prefix, config.top_k, config.top_p
        return Sampler(problem.model.network, *options, problem.max_length + 1, guidance)

    def _select_accepted(self, samples: Samples) -> list[str]:
        words = self._decode(samples.tokens)
        names: list[str] = words[self._check_status(words, samples.status_codes)].tolist()
        return names

    def _check_status(self, words: NDArray[np.str_], status_codes: Int32Array) -> NDArray[np.bool_]:
        """Return which words are accepted after the exact profanity check, and count the others."""
        for index in np.flatnonzero(status_codes == self._prefilter_status).tolist():
            if not is_profane(words.item(index), self._known_words):
                status_codes[index] = SampleStatus.ACCEPTED
        for status, status_count in enumerate(np.bincount(status_codes).tolist()):
            if status != SampleStatus.ACCEPTED:
                self._budget.rejection_counts[self._reason_by_status[status]] += status_count
        return np.asarray(status_codes == SampleStatus.ACCEPTED)


def _compute_rejection_bound(
    sorted_weights: Float64Array, mean_weight: float, budget: SearchBudget
) -> float:
    """Return the bound M such that a sample is accepted with probability weight / M.

    The maximum weight would be exact, but can be so high that almost nothing is accepted. Names
    above a lower bound are undersampled, so the mass lost must stay below the sampling error of
    the names found so far. If even that takes too many samples per name, speed takes priority.
    """
    if not len(sorted_weights):
        return 0
    descending = sorted_weights[::-1]
    sums = descending.cumsum()
    lost_mass = sums - descending * np.arange(1, len(descending) + 1)  # for each weight as M
    tolerance = sums[-1] / math.sqrt(100 + budget.found_count)
    bound = max(
        descending[np.count_nonzero(lost_mass <= tolerance) - 1],
        _MIN_SAMPLES_PER_NAME * mean_weight,
    )
    max_samples_per_name = min(_MAX_SAMPLES_PER_NAME, budget.attempts_per_name // 2 + 1)
    return float(min(bound, descending[0], max_samples_per_name * mean_weight))
