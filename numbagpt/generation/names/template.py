"""`--template`: composing each name from the names of several models."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from random import Random
from typing import Any, Protocol, runtime_checkable

from numbagpt.data.known_words import KnownWords
from numbagpt.data.profanity import is_profane
from numbagpt.data.word_dataset import encode_words
from numbagpt.data.wordlists.words import normalize_words
from numbagpt.errors import InputError, SettingsError, TooFewNamesError
from numbagpt.generation.automata import substrings
from numbagpt.generation.automata.dfa import Dfa
from numbagpt.generation.automata.profanity import build_profanity_prefilter
from numbagpt.generation.config import GenerationConfig, document_options, normalize_string
from numbagpt.generation.names.budget import SearchBudget
from numbagpt.generation.names.composition import (
    Frame,
    NamePool,
    SlotPrefix,
    fill_frame,
    split_prefix,
)
from numbagpt.generation.names.filters import NameFilter
from numbagpt.generation.names.generator import (
    UNLIMITED_COUNT,
    NameGenerator,
    collect_names,
    remove_duplicates,
)
from numbagpt.generation.names.rejection_sampling import PROFANITY_REASON
from numbagpt.settings import resolve_seed, validate_option
from numbagpt.tokenizers.char import CharTokenizer
from numbagpt.vocabulary_resizing import extend_vocabulary
from numbagpt.word_language_model import WordLanguageModel

_MIN_BATCH_SIZE, _MAX_BATCH_SIZE = 32, 4096


@runtime_checkable
class NameModel(Protocol):
    """What composing needs of a `numbagpt.Model`."""

    language_model: WordLanguageModel
    known_words: KnownWords | None


@document_options
def compose(
    template: str, models: Iterable[NameModel], n: int = 20, *, prefix: str = "", **options: Any
) -> list[str]:
    """Return `n` distinct names, in which `{1}`, `{2}` and so on are new names of the `models`.

    The constraints apply to the whole name. The options, except `like` and `likeliest`, are:

    {options}

    Raises:
        TooFewNamesError: The search ended early. Its `names` are those found.
    """
    models = list(models) if isinstance(models, Iterable) else []
    if not models or not all(isinstance(model, NameModel) for model in models):
        raise SettingsError("compose takes a template and a non-empty list of word models.")
    generator = TemplateGenerator(template, models, GenerationConfig(**options))
    return collect_names(generator.generate_batches(prefix, n))


def parse_template(
    template: str, model_count: int, config: GenerationConfig
) -> tuple[Frame, list[int]]:
    """Return the fixed text, and each field's model index. Raise for what cannot be composed."""
    if config.like or config.likeliest:
        raise SettingsError("--template cannot be combined with --like or --likeliest.")
    parts = re.split(r"\{([0-9]{1,9})\}", normalize_string(template))
    frame, numbers = tuple(parts[::2]), list(map(int, parts[1::2]))
    if set(numbers) != set(range(1, model_count + 1)) or re.search("[{}\r\n]", "".join(frame)):
        fields = " ".join(f"{{{number}}}" for number in range(1, model_count + 1))
        raise SettingsError(
            f"--template {template!r:.60} must be one line with a field for each style, list or "
            f"model, and no other braces, such as {fields!r}."
        )
    return frame, [number - 1 for number in numbers]


class TemplateGenerator:
    """One template and config, for any number of prefixes. Names are distinct across all calls."""

    def __init__(
        self, template: str, models: Sequence[NameModel], config: GenerationConfig
    ) -> None:
        known = normalize_words(() if config.known is None else config.known)
        self._config = config = replace(config, known=known).validate()
        self._frame, model_indices = parse_template(template, len(models), config)
        self._models = [models[index] for index in model_indices]  # by field
        self._random = Random(str(resolve_seed(config.seed)))
        self._extra_words = KnownWords("\n".join(known))
        self._returned_names = set[str]()  # case-folded
        self._words_by_name: dict[str, list[str]] = {}  # of the latest batch

    def generate_batches(self, prefix: str, count: int) -> Iterator[list[str]]:
        """Yield `count` names in batches, as they are found."""
        count, prefix = validate_option("n", count), normalize_string(prefix).lstrip()
        if not (slot_prefixes := split_prefix(self._frame, prefix)):
            raise InputError(f"No name of this --template can begin with {prefix[:40]!r}.")
        generators = list(map(self._create_field_generator, range(len(self._models))))
        samplers = list(map(self._create_field_sampler, generators, slot_prefixes, strict=True))
        count = min(count, 1) if generators[0].is_greedy else count
        budget, filters = SearchBudget(self._models[0].language_model, count), self._build_filters()
        batch_size = _MIN_BATCH_SIZE
        while budget.should_continue():
            rows = [[sample_name() or "" for sample_name in samplers] for _ in range(batch_size)]
            if not all(rows[0]):
                raise TooFewNamesError(
                    f"Field {rows[0].index('') + 1} of --template has no new name that satisfies "
                    "the constraints."
                )
            names = [fill_frame(self._frame, words) for words in rows]
            self._words_by_name = dict(zip(names, rows, strict=True))
            for reason, name_filter in filters:
                names = budget.record_filter(reason, names, name_filter(names))
            returned_names = None if self._config.allow_repeats else self._returned_names
            names = remove_duplicates(names, returned_names, budget)
            budget.record_batch(len(names), batch_size)
            batch_size = min(2 * batch_size, _MAX_BATCH_SIZE)
            if names:
                yield names
        if budget.found_count < count:
            raise TooFewNamesError(budget.format_failure_message(prefix))

    def score_names(self, names: list[str]) -> list[float]:
        """Return the sum of the fields' log-probabilities, for names of the latest batch."""
        columns = zip(*map(self._words_by_name.__getitem__, names), strict=True)
        scores = (
            extend_vocabulary(model.language_model, "".join(words)).score_words(words).tolist()
            for model, words in zip(self._models, columns, strict=True)
        )
        return list(map(sum, zip(*scores, strict=True)))

    def is_known(self, name: str) -> bool:
        return name in self._extra_words

    def _create_field_generator(self, index: int) -> NameGenerator:
        config, model = self._config, self._models[index]
        ends_name = index == len(self._models) - 1 and not self._frame[-1]
        has_suffix = ends_name and not set(config.suffix or "") & set(self._frame[-2][-1:] + " ")
        field_config = replace(
            config,
            suffix=config.suffix if has_suffix else None,
            contains=(),
            pattern=None,
            min_length=None,
            seed=int(self._random.random() * 2**53),
        )
        return NameGenerator(model.language_model, model.known_words, field_config)

    def _create_field_sampler(
        self, generator: NameGenerator, prefix: SlotPrefix
    ) -> Callable[[], str | None]:
        prompt = generator.resolve_prompt(prefix.text)
        if prefix.is_complete:
            return lambda: prompt.text
        return NamePool(generator.generate_batches(prompt, UNLIMITED_COUNT), self._random).draw_name

    def _build_filters(self) -> list[tuple[str, NameFilter]]:
        """Return the checks of whole names. The fields' generators have checked each part."""
        config, checks = self._config, list[tuple[str, Callable[[str], bool]]]()
        if config.min_length or config.max_length:
            lengths = range(config.min_length or 0, (config.max_length or UNLIMITED_COUNT) + 1)
            checks.append(("--min-length or --max-length", lambda name: len(name) in lengths))
        if config.pattern is not None:
            from numbagpt.generation.automata.pattern import Pattern

            pattern = Pattern(config.compile_pattern(), not isinstance(config.pattern, str))
            checks.append(("--pattern", pattern.matches))
        if config.known and not config.allow_known:
            checks.append(("--known", lambda name: name not in self._extra_words))

        builders = [
            (f"--contains {s}", partial(substrings.build_contains_dfa, s)) for s in config.contains
        ]
        if config.suffix:
            builders.append(("--suffix", partial(substrings.build_suffix_dfa, config.suffix)))
        if forbidden := [*config.exclude, *config.block]:
            builders.append(
                ("--exclude or --block", partial(substrings.build_exclusion_dfa, forbidden))
            )
        filters: list[tuple[str, NameFilter]] = [
            *((reason, _DfaFilter(build)) for reason, build in builders),
            *((reason, partial(_select_by_check, check)) for reason, check in checks),
        ]
        if not config.allow_rude:
            lines = (model.known_words.lines for model in self._models if model.known_words)
            known_words = KnownWords("\n".join(lines))
            filters.append(
                (
                    PROFANITY_REASON,
                    _DfaFilter(
                        build_profanity_prefilter, lambda name: not is_profane(name, known_words)
                    ),
                )
            )
        return filters


def _select_by_check(check: Callable[[str], bool], names: list[str]) -> list[str]:
    return list(filter(check, names))


class _DfaFilter:
    """It keeps the names that a DFA accepts, and of the others those that pass `recheck`."""

    def __init__(
        self, build_dfa: Callable[[str], Dfa], recheck: Callable[[str], bool] = lambda _: False
    ) -> None:
        self._build_dfa, self._recheck = cache(build_dfa), recheck
        self._characters = ""  # of all names so far, so that the DFA is rarely rebuilt

    def __call__(self, names: list[str]) -> list[str]:
        if not names:
            return names
        tokenizer = CharTokenizer.from_texts([self._characters, *names])
        self._characters = tokenizer.characters
        is_accepted = self._build_dfa(self._characters).accepts_each(encode_words(tokenizer, names))
        pairs = zip(names, is_accepted.tolist(), strict=True)
        return [name for name, accepted in pairs if accepted or self._recheck(name)]
