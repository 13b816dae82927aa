"""Generating names: take candidates from a search, and keep the new ones that pass all filters."""

import logging
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from random import Random

from numbagpt.data.known_words import KnownWords, fold_case
from numbagpt.data.profanity import WILDCARD, find_profanity, is_profane
from numbagpt.engine.rng import Generator
from numbagpt.errors import InputError, SettingsError, TooFewNamesError
from numbagpt.generation.config import GenerationConfig
from numbagpt.generation.names.budget import SearchBudget
from numbagpt.generation.names.constraints import Constraints, DecodingProblem
from numbagpt.generation.names.filters import NameFilters
from numbagpt.generation.names.rejection_sampling import (
    PROFANITY_REASON,
    CandidateBatches,
    RejectionSampler,
)
from numbagpt.generation.names.structure import (
    add_structure_constraints,
    restrict_problem,
    split_by_script,
)
from numbagpt.generation.prompt import Prompt, resolve_prompt
from numbagpt.settings import resolve_seed, validate_option
from numbagpt.system.thread_pool import resolve_thread_count
from numbagpt.word_language_model import WordLanguageModel

UNLIMITED_COUNT = 10**9  # for a consumer that stops by itself
_MAX_PHRASE_COUNT = 2000  # from a longer list, the network learns the structure of the phrases
_GREEDY_TEMPERATURE = 1e-6
_DUPLICATE_REASON = "being duplicates (--allow-repeats keeps those)"


class NameGenerator:
    """One config, for any number of prompts. Names are distinct across all calls."""

    def __init__(
        self, model: WordLanguageModel, known_words: KnownWords | None, config: GenerationConfig
    ) -> None:
        config = config.validate()
        self._model, self._known_words, self._config = model, known_words, config
        self._constraints = Constraints(config, model)
        for flag, substring in self._constraints.required_substrings:
            fragment = WILDCARD + substring + WILDCARD * (flag != "--suffix")
            self._validate_not_profane(flag, fragment)
        self._thread_count = resolve_thread_count(config.threads)
        self._seed = resolve_seed(config.seed)
        self._returned_names: set[str] = set()  # case-folded
        self._generators: dict[str, Generator] = {}  # by prefix and script
        # Near temperature 0 there is only one name to find, unless duplicates are allowed.
        greedy_temperature = 0 if config.allow_repeats else _GREEDY_TEMPERATURE
        keeps_one_token = (config.top_k == 1 or config.top_p == 0) and not config.allow_repeats
        self.is_greedy = not config.likeliest and (
            config.temperature <= greedy_temperature or keeps_one_token
        )
        self.filters = NameFilters(model, known_words, config, self.is_greedy)

    def resolve_prompt(self, prefix: str) -> Prompt:
        """Return the prompt for `prefix`. Raise if no name can start with it."""
        prompt = resolve_prompt(self._model, prefix, self._constraints.extra_characters)
        self._constraints.validate_substring("The prefix", prompt.text)
        self._validate_not_profane("The prefix", prompt.text + WILDCARD)
        return prompt

    def score_names(self, prompt: Prompt, names: list[str]) -> list[float]:
        """Return the log-probability of names that were generated for `prompt`."""
        return list(prompt.model.score_words(names, self._thread_count).tolist())

    def generate_names(self, prefix: str, count: int) -> list[str]:
        """Return `count` names. A `TooFewNamesError` holds those that were found."""
        return collect_names(self.generate_batches(self.resolve_prompt(prefix), count))

    def generate_batches(self, prompt: Prompt, count: int) -> Iterator[list[str]]:
        """Yield `count` names in batches, as they are found."""
        count = validate_option("n", count)
        problem = self._build_problem(prompt)
        budget = SearchBudget(prompt.model, min(count, 1) if self.is_greedy else count)
        if self.is_greedy or self._config.likeliest or not (problems := split_by_script(problem)):
            yield from self._search_names(prompt, problem, budget)
        else:
            yield from self._interleave_scripts(prompt, problems, budget)
        if budget.found_count < budget.target_count:
            raise TooFewNamesError(budget.format_failure_message(prompt.text))

    def _build_problem(self, prompt: Prompt) -> DecodingProblem:
        if problem := self._constraints.build_problem(prompt):
            return add_structure_constraints(problem, self._known_words)
        message = self._constraints.format_unsatisfiable_message()
        if prompt.text:  # other prompts may still have names
            raise TooFewNamesError(f"There are no names for {prompt.text!r}. {message}")
        raise SettingsError(message)

    def _search_names(
        self, prompt: Prompt, problem: DecodingProblem, budget: SearchBudget, script: str = ""
    ) -> Iterator[list[str]]:
        batches = self._search_candidates(prompt, problem, budget, script)
        returned_names = (
            None if self._config.allow_repeats or self.is_greedy else self._returned_names
        )
        while budget.should_continue() and (batch := next(batches, None)):
            candidates, attempt_count = batch
            names = self._apply_filters(problem, candidates, budget)
            names = remove_duplicates(names, returned_names, budget)
            budget.record_batch(len(names), attempt_count)
            if names:
                yield names

    def _interleave_scripts(
        self,
        prompt: Prompt,
        problems: dict[str, tuple[float, DecodingProblem]],
        total_budget: SearchBudget,
    ) -> Iterator[list[str]]:
        """Yield names from one search per script, in the scripts' shares (Sainte-Laguë)."""
        streams, counts = {}, dict.fromkeys(problems, 0)
        for script, (_, problem) in problems.items():
            budget = SearchBudget(prompt.model, total_budget.target_count)
            budget.rejection_counts = total_budget.rejection_counts
            streams[script] = self._search_names(prompt, problem, budget, script)
        pending, names = {script: deque[str]() for script in problems}, list[str]()
        while streams and total_budget.found_count < total_budget.target_count:
            script = max(streams, key=lambda each: problems[each][0] / (2 * counts[each] + 1))
            if not pending[script]:
                if names:
                    yield names
                    names = []
                pending[script].extend(next(streams[script], ()))
            if pending[script]:
                names.append(pending[script].popleft())
                counts[script] += 1
                total_budget.found_count += 1
            else:
                del streams[script]
        self._returned_names.difference_update(map(fold_case, chain(*pending.values())))
        if names:
            yield names

    def _search_candidates(
        self, prompt: Prompt, problem: DecodingProblem, budget: SearchBudget, script: str
    ) -> CandidateBatches:
        """Return batches of candidates that satisfy the DFAs and contain no profanity."""
        config, prefix = self._config, prompt.text
        key = prefix + script
        is_first_call = key not in self._generators
        if is_first_call:
            self._generators[key] = Generator(self._seed, zlib.crc32(key.encode()))
        composed: CandidateBatches = iter(())
        if not (self.is_greedy or config.likeliest):
            composed, problem = self._compose_phrases(
                prompt, problem, budget, self._generators[key]
            )
        enumerated = self._enumerate_candidates(problem, budget)
        if config.likeliest and not prefix:
            return enumerated

        sampler = RejectionSampler(problem, config, self._known_words, self._thread_count, budget)
        if self.is_greedy:
            return chain([(sampler.decode_greedily(), 1)], enumerated)
        if (
            prefix
            and is_first_call
            and any(map(self.filters.is_excluded, sampler.decode_greedily()))
        ):
            logging.getLogger("numbagpt").info(
                f"The most probable continuation of {prefix!r} is known, so it is excluded. "
                "--allow-known keeps it."
            )
        if config.likeliest:
            return enumerated
        sampled = sampler.sample_batches(self._generators[key], self._is_new)
        if config.top_k or config.top_p is not None:
            return chain(composed, sampled)
        # Once sampling yields only duplicates, enumeration finds the few remaining names.
        return chain(composed, sampled, enumerated)

    def _compose_phrases(
        self, prompt: Prompt, problem: DecodingProblem, budget: SearchBudget, generator: Generator
    ) -> tuple[CandidateBatches, DecodingProblem]:
        """Return the phrases that are composed word by word, and the problem for further ones."""
        lines = self._known_words.lines if self._known_words else ""
        if " " not in lines or lines.count("\n") >= _MAX_PHRASE_COUNT:
            return iter(()), problem
        from numbagpt.generation.names.phrase_list import parse_phrase_list
        from numbagpt.generation.names.phrases import PhraseSampler

        if not (phrases := parse_phrase_list(lines, self._model.settings)):
            return iter(()), problem
        model, random = problem.model, Random(int(generator.sample_bits(1)[0]))

        def is_accepted(name: str) -> bool:
            if model.get_encoding_error(name) or not name.startswith(prompt.text):
                return False
            is_in_range = problem.min_length <= len(name) <= problem.max_length
            return is_in_range and bool(self._check_candidates(problem, [name], budget))

        generate_words = partial(self._generate_slot_names, random)
        sampler = PhraseSampler(phrases, prompt.text, self._config, generate_words, random)
        composed = sampler.sample_batches(self._is_new, is_accepted)
        restricted = None
        if dfa := phrases.build_dfa(model.tokenizer.characters, problem.max_length):
            restricted = restrict_problem(problem, "not having the list's structure", dfa)
        return iter(()) if self._config.like else composed, restricted or problem

    def _generate_slot_names(
        self, random: Random, words: tuple[str, ...], prefix: str, suffix: str
    ) -> Iterator[list[str]]:
        from numbagpt.generation.names.slot_model import train_slot_model

        options = (
            "temperature",
            "guidance",
            "top_k",
            "top_p",
            "threads",
            "allow_known",
            "allow_rude",
        )
        config = GenerationConfig(
            suffix=suffix,
            seed=int(random.random() * 2**53),
            **{name: getattr(self._config, name) for name in options},
        )
        if model := train_slot_model(words):
            with suppress(InputError, SettingsError):  # other frames or sources may have names
                generator = NameGenerator(model, KnownWords("\n".join(words)), config)
                yield from generator.generate_batches(
                    generator.resolve_prompt(prefix), UNLIMITED_COUNT
                )

    def _enumerate_candidates(
        self, problem: DecodingProblem, budget: SearchBudget
    ) -> CandidateBatches:
        from numbagpt.generation.names.best_first import enumerate_by_probability

        for names in enumerate_by_probability(problem, budget):
            yield self._check_candidates(problem, names, budget), 0  # it has its own node budget

    def _check_candidates(
        self, problem: DecodingProblem, names: list[str], budget: SearchBudget
    ) -> list[str]:
        """Return the names that satisfy the DFAs and contain no profanity."""
        encode, prefix_length = problem.model.tokenizer.encode, len(problem.prefix)
        for reason, dfa in problem.constraints:
            accepted = [name for name in names if dfa.accepts(encode(name[prefix_length:]))]
            names = budget.record_filter(reason, names, accepted)
        if self._config.allow_rude:
            return names
        accepted = [name for name in names if not is_profane(name, self._known_words)]
        return budget.record_filter(PROFANITY_REASON, names, accepted)

    def _validate_not_profane(self, description: str, fragment: str) -> None:
        if not self._config.allow_rude and (entry := find_profanity(fragment, self._known_words)):
            text = fragment.strip(WILDCARD)
            raise SettingsError(
                f"{description} {text!r} contains {entry!r}. --allow-rude permits that."
            )

    def _is_new(self, name: str) -> bool:
        return not (fold_case(name) in self._returned_names or self.filters.is_excluded(name))

    def _apply_filters(
        self, problem: DecodingProblem, names: list[str], budget: SearchBudget
    ) -> list[str]:
        if (pattern := self._constraints.pattern) and problem.needs_pattern_check:
            names = budget.record_filter("--pattern", names, list(filter(pattern.matches, names)))
        for reason, name_filter in self.filters.by_reason.items():
            names = budget.record_filter(reason, names, name_filter(names))
        return names


def remove_duplicates(
    names: list[str], returned_names: set[str] | None, budget: SearchBudget
) -> list[str]:
    """Return as many new names as the budget needs, and add them to `returned_names`, folded."""
    remaining_count, new_names = budget.target_count - budget.found_count, list[str]()
    if returned_names is None:
        return names[:remaining_count]
    for name, folded in zip(names, map(fold_case, names), strict=True):
        if folded not in returned_names and len(new_names) < remaining_count:
            returned_names.add(folded)
            new_names.append(name)
    return budget.record_filter(_DUPLICATE_REASON, names, new_names)


def collect_names(batches: Iterable[list[str]]) -> list[str]:
    """Return all names of `batches`. A `TooFewNamesError` gets those that were found."""
    names: list[str] = []
    try:
        for batch in batches:
            names += batch
    except TooFewNamesError as error:
        error.names = names
        raise
    return names
