"""A typed prefix, resolved once into its letter case, a vocabulary and token ids."""

import math
from typing import NamedTuple

from numbagpt.arrays import Int32Array
from numbagpt.errors import InputError
from numbagpt.generation.config import normalize_string
from numbagpt.generation.letter_case import find_case_variants, validate_supported
from numbagpt.vocabulary_resizing import extend_vocabulary
from numbagpt.word_language_model import WordLanguageModel

# The likelihood ratio by which another letter case must exceed the typed one to replace it.
_TYPED_CASE_PRIOR = 20.0


class Prompt(NamedTuple):
    text: str  # in the list's letter case
    tokens: Int32Array
    model: WordLanguageModel  # with any letters that the prefix or the constraints add


def resolve_prompt(model: WordLanguageModel, prefix: str, extra_characters: str = "") -> Prompt:
    """Return the prompt for `prefix`. Raise `InputError` if no name can start with it."""
    prefix = normalize_string(prefix).lstrip()
    if " " not in (model.word_format or model.tokenizer).characters:
        prefix = prefix.rstrip()
    text = _select_case_variant(model, prefix, is_prefix=True, can_extend=True)
    description = f"No name can begin with {prefix[:40]!r}"
    validate_supported(model, text, description)
    prompt = _build_prompt(model, text, extra_characters)
    if reason := prompt.model.get_encoding_error(text):
        raise InputError(f"{description}: {reason}.")
    return prompt


def normalize_word_case(model: WordLanguageModel, word: str, can_extend: bool = False) -> str:
    """Return `word` in the list's letter case. The model may still be unable to encode it."""
    return _select_case_variant(model, word, is_prefix=False, can_extend=can_extend)


def compute_next_probabilities(
    model: WordLanguageModel, prefix: str, temperature: float = 1
) -> dict[str, float]:
    """Return the probability of each of the model's characters, and of "" for the end."""
    prompt, characters = resolve_prompt(model, prefix), model.tokenizer.characters
    if prompt.model is model:
        [probabilities] = model.compute_next_token_probabilities([prompt.text], temperature)
    else:  # the temperature applies after the added letters are removed, as one may be the argmax
        [probabilities] = prompt.model.compute_next_token_probabilities([prompt.text])
        probabilities = probabilities[[*prompt.model.tokenizer.encode(characters), -1]]
        probabilities = (probabilities / probabilities.max()) ** (1 / max(temperature, 1e-30))
        probabilities /= math.fsum(probabilities)
    return dict(zip([*characters, ""], probabilities.tolist(), strict=True))


def _build_prompt(model: WordLanguageModel, text: str, extra_characters: str) -> Prompt:
    extended = extend_vocabulary(model, extra_characters + text)
    return Prompt(text, extended.tokenizer.encode(text), extended)


def _select_case_variant(
    model: WordLanguageModel, text: str, *, is_prefix: bool, can_extend: bool
) -> str:
    """Return the most probable of the case variants that fit the list equally well."""
    variants = find_case_variants(model, text, is_prefix=is_prefix, can_extend=can_extend)
    if len(variants) == 1:
        return variants[0]
    # The probabilities are comparable only within one vocabulary.
    extended = _build_prompt(model, "", "".join(variants)).model

    def compute_posterior(variant: str) -> float:
        trace = extended.trace_word(variant)
        probabilities = trace["probabilities"][range(len(variant)), trace["targets"][:-1]]
        prior = _TYPED_CASE_PRIOR if variant == text else 1.0
        return math.prod(probabilities.tolist(), start=prior)

    return max(variants, key=compute_posterior)
