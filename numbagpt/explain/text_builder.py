"""Collect the data of a text model's page."""

from collections.abc import Iterator, Sequence

import numpy as np

from numbagpt.data.texts.reader import validate_text
from numbagpt.engine.kernel_loader import FILL_RANDOM, load_kernels
from numbagpt.errors import InputError
from numbagpt.explain.gradient_check import check_gradient
from numbagpt.explain.inputs import deduplicate_inputs
from numbagpt.explain.model_data import serialize_model
from numbagpt.explain.page import Page, render_page
from numbagpt.explain.paragraph import MAX_TOKEN_COUNT, serialize_paragraph
from numbagpt.explain.serialization import JsonObject, format_bpe_label
from numbagpt.generation.text import TextGenerationConfig, TextGenerator
from numbagpt.settings import DEFAULT_TEMPERATURE, Language, validate_option
from numbagpt.storage.history import TextHistory
from numbagpt.text_language_model import TextLanguageModel
from numbagpt.tokenizers.bpe import BYTE_COUNT

_SAMPLE_LENGTH = 240  # characters, as are the next two
_DEFAULT_PROMPT_LENGTH = 40
_MAX_TITLE_LENGTH = 60
_FALLBACK_PROMPT = "To be, or not to be"
_MAX_SNAPSHOT_COUNT = 9  # each stores the prompt's attention matrices
_MIN_LABELED_PROBABILITY = 0.001


def explain_text_model(
    model: TextLanguageModel,
    history: TextHistory,
    snapshots: dict[int, TextLanguageModel],
    prompts: Sequence[str],
    language: Language,
    seed: int,
) -> Page:
    """Return a text model's page for `prompts`. `snapshots` is keyed by step, and may be empty."""
    validate_option("language", language)
    seed, prompts = validate_option("seed", seed), _validate_prompts(model, prompts)
    kernel_names = map(model.network.get_kernel_name, ("score", "stream"))
    load_kernels(*dict.fromkeys([*kernel_names, "train-float64", "score-float64"]), FILL_RANDOM)
    prompts = prompts or [_sample_default_prompt(model, seed)]

    def draw_samples(snapshot: TextLanguageModel) -> list[str]:
        return [_sample_continuation(snapshot, prompt, seed) for prompt in prompts]

    data = serialize_model(model, _select_snapshots(snapshots), prompts, draw_samples, seed)
    data |= {"is_reference": False, "history": history._asdict()}
    data |= {"samples": draw_samples(model), "temperature": DEFAULT_TEMPERATURE}
    for forward_pass, prompt, sample in zip(data["words"], prompts, data["samples"], strict=True):
        merged_tokens = model.tokenizer.find_merges(
            forward_pass["tokens"][: forward_pass["position_count"] + 1]
        )
        has_sample = sample and len(prompt) < _SAMPLE_LENGTH
        paragraphs = [prompt, prompt + sample] if has_sample else [prompt]
        forward_pass |= {
            "title": _format_title(prompt),
            "merges": [
                {"token": token, "pair": model.tokenizer.merges[token - BYTE_COUNT]}
                for token in merged_tokens
            ],
            "paragraphs": [serialize_paragraph(model, text) for text in paragraphs],
            "gradient_check": check_gradient(model, prompt),
        }
    tokens = sorted({*_iter_displayed_tokens(data), *range(BYTE_COUNT)})
    data["labels"] = {token: format_bpe_label(model.tokenizer, token) for token in tokens}
    return render_page(data, language)


def _validate_prompts(model: TextLanguageModel, requested_prompts: Sequence[str]) -> list[str]:
    """Return the distinct, normalized prompts."""
    prompts = [validate_text(prompt, "The prompt") for prompt in requested_prompts]
    for prompt in prompts:
        if not prompt:
            raise InputError("Cannot explain an empty prompt. Give at least one character.")
        if (token_count := len(model.tokenizer.encode(prompt))) > MAX_TOKEN_COUNT:
            raise InputError(
                f"The prompt has {token_count:,} tokens, and the limit for a page is "
                f"{MAX_TOKEN_COUNT}. Shorten it."
            )
    return deduplicate_inputs(prompts, "prompts", "Give fewer, or put a sentence in quotes.")


def _sample_continuation(model: TextLanguageModel, prompt: str, seed: int) -> str:
    generator = TextGenerator(model, TextGenerationConfig(max_length=_SAMPLE_LENGTH, seed=seed))
    return "".join(generator.stream_continuation(prompt))


def _sample_default_prompt(model: TextLanguageModel, seed: int) -> str:
    """Return the first words of a sample."""
    start = _sample_continuation(model, "", seed).strip()[:_DEFAULT_PROMPT_LENGTH]
    return start.rsplit(maxsplit=1)[0] if start else _FALLBACK_PROMPT


def _select_snapshots(snapshots: dict[int, TextLanguageModel]) -> dict[int, TextLanguageModel]:
    """Return evenly spaced snapshots, the first and the last included."""
    steps = sorted(snapshots)
    indices = np.linspace(0, len(steps) - 1, min(len(steps), _MAX_SNAPSHOT_COUNT), dtype=int)
    return {steps[index]: snapshots[steps[index]] for index in indices}


def _format_title(prompt: str) -> str:
    title = prompt.replace("\n", "↵")
    return title if len(title) <= _MAX_TITLE_LENGTH else f"{title[: _MAX_TITLE_LENGTH - 1]}…"


def _iter_displayed_tokens(data: JsonObject) -> Iterator[int]:
    """Yield the tokens that need a label.

    The others get none, because a merged token is a substring of the training text.
    """
    yield from data["projection"]["tokens"]
    for neighbors in data["neighbors"], data["initial_neighbors"] or {}:
        for entry in neighbors.values():
            yield from entry["tokens"]
    for forward_pass in data["words"]:
        yield from forward_pass["tokens"]
        yield from (merge["token"] for merge in forward_pass["merges"])
        logits = np.array(forward_pass["logits"])
        yield from np.argsort(-logits, kind="stable")[:, : data["candidate_count"]].ravel().tolist()
        probabilities = np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
        yield from np.nonzero(probabilities >= _MIN_LABELED_PROBABILITY)[1].tolist()
        for paragraph in forward_pass["paragraphs"]:
            for entry in paragraph:
                yield from (entry["token"], *entry["predictions"])
