"""Matching typed text to a model's vocabulary: its letter case, and letters that it lacks."""

from numbagpt.data.known_words import fold_case
from numbagpt.data.scripts import get_script
from numbagpt.data.word_format import get_character_class
from numbagpt.errors import InputError
from numbagpt.word_language_model import WordLanguageModel


def find_missing_letters(model: WordLanguageModel, substring: str) -> str:
    """Return the letters that the list lacks for `substring`, in the case of a word's interior."""
    characters = _get_list_characters(model)
    is_upper = any(map(str.isupper, characters)) and not any(map(str.islower, characters))
    keys = {(fold_case(c), get_character_class(c)) for c in characters if c not in "iı"}
    return "".join(
        c
        for c in (substring.upper() if is_upper else _to_lower(substring))
        if c not in characters and (fold_case(c), get_character_class(c)) not in keys
    )


def find_unsupported_characters(model: WordLanguageModel, text: str) -> str:
    """Return the characters that are neither in the vocabulary nor letters of the list's script."""
    if not (unknown := [c for c in text if c not in model.tokenizer.characters]):
        return ""
    scripts = set(map(get_script, _get_list_characters(model))) - {None}
    return "".join(c for c in unknown if get_script(c) not in scripts)


def validate_supported(model: WordLanguageModel, text: str, description: str) -> None:
    for character in find_unsupported_characters(model, text):
        raise InputError(f"{description}: {character!r} is not in the model's vocabulary.")


def find_case_variants(
    model: WordLanguageModel, text: str, *, is_prefix: bool, can_extend: bool
) -> list[str]:
    """Return the variants of `text` in the letter cases that fit the list best.

    Mixed case is kept if the list has its characters. Otherwise prefer a variant that the model
    can encode, then one with the list's format, and then one with the list's characters. The result
    has several entries only if the model can score them all, with an extended vocabulary.
    """
    characters = set(_get_list_characters(model))
    if not (text.islower() or text.isupper()) and characters.issuperset(text):
        return [text]
    # The appended letter keeps a Greek sigma from taking its word-final form.
    lower = _to_lower(text + "a")[:-1] if is_prefix else _to_lower(text)
    variants = [text, lower.capitalize(), lower.title(), lower, text.upper()]
    if characters & {"ı", "İ"}:
        dotless = _to_lower(text.replace("I", "ı"))
        dotted = dotless.replace("i", "İ")
        variants += [dotless, dotted[:1].upper() + dotless[1:], dotted.upper()]

    def rank_variant(variant: str) -> tuple[bool, int, int]:
        if can_extend:
            is_invalid = bool(find_unsupported_characters(model, variant))
        else:
            is_invalid = bool(model.get_encoding_error(variant))
        violations = model.word_format.count_unseen_trigrams(variant) if model.word_format else 0
        return is_invalid, violations, len(set(variant) - characters)

    ranks = {variant: rank_variant(variant) for variant in variants}
    best_rank = min(ranks.values())
    candidates = [variant for variant in ranks if ranks[variant] == best_rank]
    is_unscorable = best_rank[0] or max(map(len, candidates)) > model.max_word_length
    return candidates[:1] if is_unscorable else candidates


def _get_list_characters(model: WordLanguageModel) -> str:
    return (model.word_format or model.tokenizer).characters


def _to_lower(text: str) -> str:
    return text.replace("İ", "i").lower()
