"""`numbagpt score`."""

import json
import math
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import numbagpt
from numbagpt.cli.formatting import escape_cell, escape_controls
from numbagpt.cli.lists import list_options
from numbagpt.cli.models import ModelSource, model_options
from numbagpt.cli.options import FILE, threads_option
from numbagpt.cli.texts import read_texts, reject_word_options

if TYPE_CHECKING:
    from numbagpt.model import Model

# The word, its log-probability and loss, whether it is known, and its encoding error.
type Row = tuple[str, float, float, bool | None, str | None]
_BATCH_SIZE = 50_000
_YES_OR_NO = {True: "yes", False: "no", None: "?"}
_encode_json = json.JSONEncoder(ensure_ascii=False).encode


@click.command()
@click.argument("words", metavar="[WORD]...", nargs=-1)
@model_options
@click.option(
    "--file", type=FILE, metavar="FILE|-", help="A list or text to score, or - for stdin."
)
@threads_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
@list_options
def score(
    words: tuple[str, ...],
    file: Path | None,
    threads: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Print the log-probability of each word.

    The columns are the word, its log-probability, its cross-entropy per token, whether the
    model's list has it, and the reason if the model cannot encode it. The model is selected as in
    `generate`.

    A text model scores each argument, or the whole file: the log-probability, the nats and bits per
    character, and the number of characters.
    """
    from numbagpt.data.wordlists.words import normalize_words

    if not words and not file:
        raise click.UsageError("Give words to score, or --file.")
    files = [file] if file else []
    encoding, source = options["encoding"], ModelSource(options, files)
    if isinstance(source.saved_model, numbagpt.TextModel):
        from numbagpt.cli.text_scoring import print_text_scores
        from numbagpt.data.texts.reader import validate_texts

        reject_word_options({"model", "file", "encoding", "threads", "as_json"})
        texts = validate_texts(words) + (read_texts(files, encoding) if files else [])
        print_text_scores(source.saved_model, [*words, *map(str, files)], texts, threads, as_json)
        return
    all_words = normalize_words(words) + source.lists.read_other_lists(files)
    batches = _score_batches(source.load_or_train(threads, "score"), all_words, threads)

    if as_json:
        lines = (map(_format_json, rows) for rows in batches)
    elif sys.stdout.isatty():
        width = min(max(len("word"), *map(len, all_words)), 30)
        print(f"{'word':{width}} {'ln P':>9} {'loss':>8}  known")
        lines = (map(partial(_format_aligned, width), rows) for rows in batches)
    else:
        lines = (map(_format_tsv, rows) for rows in batches)
    for batch in lines:
        sys.stdout.write("\n".join(batch) + "\n")


def _score_batches(model: Model, words: list[str], threads: int | None) -> Iterator[list[Row]]:
    known, get_encoding_error = model.known_words, model.language_model.get_encoding_error
    for start in range(0, len(words), _BATCH_SIZE):
        batch = words[start : start + _BATCH_SIZE]
        scores = model.score(batch, threads=threads).tolist()
        known_flags = known.look_up_names(batch) if known else [None] * len(batch)
        yield [
            (
                word,
                score,
                -score / (len(word) + 1),
                is_known,
                get_encoding_error(word) if score == -math.inf else None,
            )
            for word, score, is_known in zip(batch, scores, known_flags, strict=True)
        ]


def _format_json(row: Row) -> str:
    word, score, loss, is_known, reason = row
    return _encode_json(
        {
            "word": word,
            "log_probability": None if reason else score,
            "loss": None if reason else loss,
            "known": is_known,
            "reason": reason,
        }
    )


def _format_aligned(width: int, row: Row) -> str:
    word, score, loss, known, reason = row
    cells = f"{score:9.4f} {loss:8.4f}  {_YES_OR_NO[known]:5}  {reason or ''}"
    return f"{escape_controls(word):{width}} {cells}".rstrip()


def _format_tsv(row: Row) -> str:
    word, score, loss, known, reason = row
    return f"{escape_cell(word)}\t{score:.4f}\t{loss:.4f}\t{_YES_OR_NO[known]}\t{reason or ''}"
