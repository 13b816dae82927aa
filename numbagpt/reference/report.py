"""The report of MinimalesLLM, line for line. `docs/report.md` explains it in English."""

import math
from collections.abc import Iterable, Iterator

from numbagpt.data.text_io import FilePath
from numbagpt.data.wordlists.default_list import DEFAULT_LIST, locate_list
from numbagpt.data.wordlists.reader import read_lines
from numbagpt.engine.tracing import trace_forward
from numbagpt.engine.trainer import Trainer
from numbagpt.reference.run import (
    TEMPERATURE,
    create_reference_run,
    sample_reference_words,
    select_probe_word,
)
from numbagpt.settings import validate_option
from numbagpt.word_language_model import WordLanguageModel


def report(seed: int = 1, input: FilePath = DEFAULT_LIST.name) -> str:
    """Train the reference model on a list, and return the text that `numbagpt run` prints."""
    validate_option("seed", seed)  # before a download
    words = read_lines(locate_list(input))
    model, trainer = create_reference_run(words, seed)
    return "".join(f"{line}\n" for line in _generate_lines(words, model, trainer))


def _generate_lines(words: list[str], model: WordLanguageModel, trainer: Trainer) -> Iterator[str]:
    vocab_size, bos = model.tokenizer.vocab_size, model.tokenizer.bos_token_id
    probe = select_probe_word(words, model.tokenizer)
    token_ids = model.encode_words([probe]).tokens
    tokenization = f"[{' '.join(map(str, token_ids))}] → BOS {' '.join(probe)} BOS"
    embedding = model.network.weights.wte[token_ids[1]]  # a view, which training updates

    yield f"Dokumente: {len(words)}"
    yield f"Vokabular: {vocab_size} (BOS={bos}), ln(V)={math.log(vocab_size):.4f}"
    yield f"{probe}: {tokenization}"
    yield f"Parameter: {model.config.parameter_count}"
    yield f'Einbettung von "{probe[0]}" vor dem Training: {_format_vector(embedding)}'
    for step, loss in enumerate(trainer.run_steps(model.settings.steps).tolist()):
        yield f"Schritt {step:4d}  Verlust {loss:.4f}"
    yield f'Einbettung von "{probe[0]}" nach dem Training: {_format_vector(embedding)}'

    trace = model.trace_word(probe)
    yield f"Vorwärtspass von {probe} nach dem Training"
    yield f"IDs: {tokenization}"
    yield f"Residualstrom nach der Einbettung: {_format_vector(trace['embedded'][-1])}"
    yield f"Residualstrom nach dem Block: {_format_vector(trace['layers.0.output'][-1])}"
    yield f"Logits: {_format_vector(trace['logits'][-1])}"
    yield f"Ziel: {bos} (BOS)"
    yield f"Attention Kopf 0: {_format_with_sum(trace['layers.0.attention'][0, -1])}"
    yield from _generate_sampling_lines(model, model.settings.seed)


def _generate_sampling_lines(model: WordLanguageModel, seed: int) -> Iterator[str]:
    samples = sample_reference_words(model, seed, 20)
    yield "Stichproben:"
    for index, word in enumerate(samples):
        yield f"{index:2d}: {word}"

    # The first sampled token is BOS if the sample is empty.
    first_token = model.encode_words(samples[:1]).tokens[1]
    trace = trace_forward(model.network, [first_token, model.tokenizer.bos_token_id], TEMPERATURE)
    yield f"Wahrscheinlichkeiten an Position 0: {_format_vector(trace['probabilities'][0])}"
    yield f"Attention am zweiten Zeichen: {_format_with_sum(trace['layers.0.attention'][0, 1])}"
    yield f"Gleicher Seed, Zug 1: {sample_reference_words(model, seed, 1)[0]}"
    yield f"Gleicher Seed, Zug 2: {sample_reference_words(model, seed, 1)[0]}"
    yield f"Nächster Seed: {sample_reference_words(model, seed + 1, 1)[0]}"


def _format_vector(values: Iterable[float]) -> str:
    return " ".join(f"{value:.4f}" for value in values)


def _format_with_sum(values: Iterable[float]) -> str:
    return f"{_format_vector(values)}  Summe {sum(values):.4f}"
