"""Compiling the options of `generate` to DFAs that a name must satisfy."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from numbagpt.arrays import Int32Array
from numbagpt.errors import SettingsError
from numbagpt.generation import letter_case
from numbagpt.generation.automata import substrings
from numbagpt.generation.automata.dfa import (
    Dfa,
    TooManyStatesError,
    build_min_length_dfa,
    intersect_dfas,
)
from numbagpt.generation.automata.profanity import build_profanity_prefilter
from numbagpt.generation.automata.word_format import build_word_format_dfa
from numbagpt.generation.config import GenerationConfig
from numbagpt.generation.prompt import Prompt, normalize_word_case
from numbagpt.word_language_model import WordLanguageModel

if TYPE_CHECKING:
    from numbagpt.generation.automata.pattern import Pattern

type LabelledDfas = list[tuple[str, Dfa]]  # each with the reason to report for a rejection

_FORMAT_VIOLATION_LIMITS = 0, 1, 2, 3, None
_MAX_LOOKAHEAD_SIZE = 2**23  # it has every transition of `combined_dfa` for each position
_LOOKAHEAD_EXTRA_CLASSES = 32


class DecodingProblem(NamedTuple):
    """The search for one prompt. Every DFA starts in its state after `prefix`."""

    model: WordLanguageModel
    prefix: Int32Array
    min_length: int  # in characters, including the prefix
    max_length: int
    constraints: LabelledDfas
    combined_dfa: Dfa  # their intersection, without the length and those that exceed the size limit
    profanity_prefilter: Dfa | None
    needs_pattern_check: bool  # the DFAs accept a superset of the pattern's matches


class Constraints:
    def __init__(self, config: GenerationConfig, model: WordLanguageModel) -> None:
        """`config` must be validated."""
        self._config, self._model = config, model
        # The most probable names are those of the model's own distribution, as `score` reports it.
        self._guidance_scale = 0 if config.likeliest or not config.temperature else config.guidance
        self.max_length = min(config.max_length or model.max_word_length, model.max_word_length)
        self._limit_text = f"the model's limit of {self.max_length} characters"
        if self.max_length == config.max_length:
            self._limit_text = f"--max-length {self.max_length}"
        if (config.min_length or 0) > self.max_length:
            raise SettingsError(f"--min-length {config.min_length} exceeds {self._limit_text}.")

        self.required_substrings = [("--suffix", config.suffix)] if config.suffix else []
        self.required_substrings += [("--contains", substring) for substring in config.contains]
        self.extra_characters = ""  # that the constraints add to those of the list
        for flag, substring in self.required_substrings:
            self.validate_substring(flag, substring)
            letters = letter_case.find_missing_letters(model, substring)
            self._add_characters(letters, f"{flag} {substring!r}")
        if config.like:
            if len(config.like) > 2 * self.max_length + 1:
                raise SettingsError(
                    f"--like {config.like[:40]!r} is longer than {self._limit_text}."
                )
            like = normalize_word_case(model, config.like, can_extend=True)
            self._add_characters(like, f"--like {config.like!r}")
        self.pattern = None if config.pattern is None else self._parse_pattern()

    def validate_substring(self, description: str, text: str) -> None:
        """Raise `SettingsError` if no name can contain `text`."""
        if len(text) > self.max_length:
            raise SettingsError(f"{description} {text[:40]!r} is longer than {self._limit_text}.")
        for flag, substring in self._iter_forbidden_substrings():
            if substrings.contains_substring(text, substring):
                raise SettingsError(
                    f"{description} {text!r} contains {substring!r}, which {flag} forbids."
                )

    def build_problem(self, prompt: Prompt) -> DecodingProblem | None:
        """Return the problem for `prompt`, or None if no name satisfies the constraints.

        The list's format and minimum length are relaxed, but only as far as necessary.
        """
        characters = prompt.model.tokenizer.characters
        remaining_length = self.max_length - len(prompt.tokens)
        dfas, is_exact = self._compile_constraints(characters)
        constraints = [(reason, dfa.advance(prompt.tokens)) for reason, dfa in dfas]
        required_dfa = self._intersect(
            build_min_length_dfa(0, characters), (dfa for _, dfa in constraints)
        )
        for format_dfas in self._iter_format_dfas(prompt, remaining_length):
            combined_dfa = self._intersect(required_dfa, format_dfas)
            for min_length in self._get_min_lengths():
                missing_length = max(min_length - len(prompt.tokens), 0)
                if not combined_dfa.is_satisfiable(missing_length, remaining_length):
                    continue
                constraints += [("not having the list's format", dfa) for dfa in format_dfas]
                if missing_length and min_length > 1:
                    reason = f"being shorter than {min_length} (--min-length sets that)"
                    constraints.append((reason, build_min_length_dfa(missing_length, characters)))
                prefilter = None
                if not self._config.allow_rude:
                    prefilter = build_profanity_prefilter(characters).advance(prompt.tokens)
                return DecodingProblem(
                    prompt.model.apply_guidance(self._guidance_scale),
                    prompt.tokens,
                    min_length,
                    self.max_length,
                    constraints,
                    combined_dfa,
                    prefilter,
                    not is_exact,
                )
        return None

    def format_unsatisfiable_message(self) -> str:
        options = "pattern", "like", "suffix", "contains", "exclude", "block", "min_length"
        names = [name for name in options if getattr(self._config, name) not in (None, ())]
        flags = " and ".join("--" + name.replace("_", "-") for name in names) or "the constraints"
        return f"No word of the list's characters can satisfy {flags} within {self._limit_text}."

    def _add_characters(self, characters: str, description: str) -> None:
        letter_case.validate_supported(self._model, characters, description)
        self.extra_characters += characters

    def _parse_pattern(self) -> Pattern:
        from numbagpt.generation.automata.pattern import Pattern

        model, is_compiled = self._model, not isinstance(self._config.pattern, str)
        pattern = Pattern(self._config.compile_pattern(), preserves_case=is_compiled)
        letters = pattern.literals
        if pattern.ignores_case:
            letters = letter_case.find_missing_letters(model, letters)
            for literal in pattern.first_literals:
                letters += normalize_word_case(model, literal, can_extend=True)
        # An unsupported character is no error, since it may be one alternative of several.
        unsupported = letter_case.find_unsupported_characters(model, letters)
        self.extra_characters += "".join(set(letters) - set(unsupported))
        return pattern

    def _iter_forbidden_substrings(self) -> Iterator[tuple[str, str]]:
        yield from (("--exclude", substring) for substring in self._config.exclude)
        yield from (("--block", substring) for substring in self._config.block)

    def _compile_constraints(self, characters: str) -> tuple[LabelledDfas, bool]:
        """Return the DFAs, those that most need guidance first, and whether they are exact."""
        config, is_exact = self._config, True
        dfas: LabelledDfas = []
        if self.pattern:
            pattern_dfas, is_exact = self.pattern.build_dfas(characters, self.max_length)
            dfas += [("--pattern", dfa) for dfa in pattern_dfas]
        if config.like:
            from numbagpt.generation.automata.edit_distance import build_levenshtein_dfa

            dfas.append(("--like", build_levenshtein_dfa(config.like, characters, self.max_length)))
        for flag, substring in self.required_substrings:
            is_suffix = flag == "--suffix"
            build = substrings.build_suffix_dfa if is_suffix else substrings.build_contains_dfa
            dfas.append((f"{flag} {substring}", build(substring, characters)))
        for flag, forbidden in ("--exclude", config.exclude), ("--block", config.block):
            if forbidden:
                dfas.append((flag, substrings.build_exclusion_dfa(forbidden, characters)))
        return dfas, is_exact

    def _iter_format_dfas(self, prompt: Prompt, remaining_length: int) -> Iterator[list[Dfa]]:
        """Yield the word format's DFA, from strictest to most lenient, or one empty list."""
        if not (word_format := prompt.model.word_format):
            yield []
            return
        for max_violations in _FORMAT_VIOLATION_LIMITS:
            dfa = build_word_format_dfa(
                word_format,
                prompt.model.tokenizer.characters,
                remaining_length,
                extra_characters=self.extra_characters,
                prefix=prompt.text,
                max_violations=max_violations,
            )
            yield [dfa]

    def _get_min_lengths(self) -> list[int]:
        """Return the minimum lengths to try, in order."""
        if self._config.min_length is not None:
            return [max(self._config.min_length, 1)]
        # Short names are so much more probable that variants would mostly be deletions.
        like, word_format = self._config.like or "", self._model.word_format
        default = max(word_format.shortest if word_format else 1, len(like) - 1)
        return [min(default, self.max_length), 1]

    def _intersect(self, combined: Dfa, dfas: Iterable[Dfa]) -> Dfa:
        """Return the intersection with those of `dfas` that keep it within the size limits."""
        for dfa in dfas:
            with suppress(TooManyStatesError):
                product = intersect_dfas(combined, dfa, self.max_length)
                state_count, class_count = product.transitions.shape
                size = state_count * (class_count + _LOOKAHEAD_EXTRA_CLASSES) * self.max_length
                if size <= _MAX_LOOKAHEAD_SIZE:
                    combined = product
        return combined
