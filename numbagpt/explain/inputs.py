"""What a page explains: words with a word model, or prompts with a text model."""

from collections.abc import Iterable

from numbagpt.engine.tracing import Trace
from numbagpt.errors import SettingsError
from numbagpt.text_language_model import TextLanguageModel
from numbagpt.word_language_model import WordLanguageModel

type ExplainedModel = WordLanguageModel | TextLanguageModel

_MAX_INPUT_COUNT = 8


def trace_input(model: ExplainedModel, text: str) -> Trace:
    """Return the activations of a word or a prompt. Only a word's last target is BOS."""
    if isinstance(model, TextLanguageModel):
        return model.trace_text(text)
    return model.trace_word(text)


def get_token_sequence(trace: Trace) -> list[int]:
    """Return the input tokens and the last target."""
    return [*trace["tokens"].tolist(), int(trace["targets"][-1])]


def deduplicate_inputs(inputs: Iterable[str], noun: str, remedy: str) -> list[str]:
    """Return the distinct `inputs`. Raise `SettingsError` if they are too many for a page."""
    distinct = list(dict.fromkeys(inputs))
    if len(distinct) > _MAX_INPUT_COUNT:
        raise SettingsError(
            f"Got {len(distinct)} {noun}, and the limit is {_MAX_INPUT_COUNT} per page. {remedy}"
        )
    return distinct
