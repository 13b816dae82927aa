"""`numbagpt train`."""

import json
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, get_args

import click

from numbagpt.cli.lists import ListReader, list_options
from numbagpt.cli.models import start_options
from numbagpt.cli.options import FILE, OUTPUT, Options, force_option, threads_option
from numbagpt.cli.texts import read_texts, reject_text_options, reject_word_options
from numbagpt.settings import DEFAULT_MODEL_FILE, Component, Keep, OptimizerName, Precision, Preset

# The summary's fields, and a function that formats them for a terminal or a pipe.
type _Result = tuple[dict[str, Any], Callable[[dict[str, Any], bool], str]]


@click.command()
@click.argument("files", metavar="[FILE]...", type=FILE, nargs=-1)
@click.option(
    "-o", "--output", type=OUTPUT, default=DEFAULT_MODEL_FILE, metavar="FILE", show_default=True
)
@click.option("--text", "is_text", is_flag=True, help="Train on running text, not on a word list.")
@click.option(
    "--preset",
    type=click.Choice(get_args(Preset)),
    default="standard",
    help="A recipe that adapts to the data: quick takes about a second, standard (the default) "
    "some seconds, best up to minutes. The options from --width to --precision override it.",
)
@start_options
@click.option("--width", type=int, metavar="N", help="Embedding dimension.")
@click.option("--layers", type=int, metavar="N", help="Transformer blocks.")
@click.option("--heads", type=int, metavar="N", help="Attention heads; they divide the width.")
@click.option("--context", type=int, metavar="N", help="Context length in tokens, with BOS.")
@click.option("--vocab-size", type=int, metavar="N", help="BPE tokens for text; 257 has no merges.")
@click.option("--batch", type=int, metavar="N", help="Batch size, in words or windows.")
@click.option("--steps", type=int, metavar="N", help="Optimizer steps.")
@click.option("--warmup-steps", type=int, metavar="N", help="Learning-rate warm-up.")
@click.option("--learning-rate", type=float, metavar="X", help="Peak learning rate.")
@click.option("--dropout", type=float, metavar="X", help="Dropout probability.")
@click.option("--weight-decay", type=float, metavar="X", help="Decoupled, as in AdamW.")
@click.option(
    "--optimizer",
    type=click.Choice(get_args(OptimizerName)),
    help="Default: muon for text and long lists.",
)
@click.option(
    "--without",
    type=click.Choice(get_args(Component)),
    multiple=True,
    help="A component to ablate.",
)
@click.option("--precision", type=click.Choice(get_args(Precision)), help="Default: float32.")
@click.option("--seed", default=1, metavar="N", help="Default: 1.")
@threads_option
@click.option(
    "--validation",
    metavar="FILE|FRACTION",
    help="The validation set. Default: cross-validation, or a tenth of a long list.",
)
@click.option("--keep", type=click.Choice(get_args(Keep)), help="Which step's weights to save.")
@click.option("--resume", is_flag=True, help="Continue from the checkpoint, if there is one.")
@force_option
@click.option("--json", "as_json", is_flag=True, help="Print the summary as one JSON object.")
@list_options
def train(
    files: tuple[Path, ...], is_text: bool, validation: str | None, as_json: bool, **options: Any
) -> None:
    """Train a model on a word list or on running text, and save it.

    FILE has one word per line, or is a table; - is standard input. Several give hybrids of their
    styles. Without one, the default name list is used.

    With --text, the files are one corpus. Without one, Tiny Shakespeare is used.
    """
    start_time, validation_paths = time.perf_counter(), []
    try:
        options["validation"] = None if validation is None else float(validation)
    except ValueError:
        validation_paths = [Path(str(validation))]
    options["progress"] = sys.stderr.isatty()
    train_model = _train_on_texts if is_text else _train_on_lists
    summary, format_summary = train_model(files, validation_paths, options)
    summary["seconds"] = round(time.perf_counter() - start_time, 3)
    print(json.dumps(summary) if as_json else format_summary(summary, sys.stdout.isatty()))


def _train_on_lists(
    paths: Sequence[Path], validation_paths: list[Path], options: Options
) -> _Result:
    from numbagpt.cli.summary import build_summary, format_summary
    from numbagpt.generation.names.preview import sample_preview
    from numbagpt.system.thread_pool import resolve_thread_count
    from numbagpt.training.api import train_on_lists
    from numbagpt.training.options import TrainingOptions

    reject_text_options({"vocab_size"})
    lists = ListReader(options, paths, validation_paths)
    parsed_lists = lists.read_training_lists()
    if validation_paths:
        options["validation"] = lists.read_other_lists(validation_paths, limits_length=True)
    _validate_output(options["output"], [*lists.training_paths, *validation_paths])
    model, plan = train_on_lists([each.words for each in parsed_lists], TrainingOptions(**options))
    samples = sample_preview(model.language_model, resolve_thread_count(options["threads"]))
    summary = build_summary(model, plan, samples, options["output"], options["threads"])
    notes = filter(None, (each.describe_rare_characters() for each in parsed_lists))
    summary["rare_characters"] = " ".join(notes) or None
    return summary, partial(format_summary, model, samples)


def _train_on_texts(
    paths: Sequence[Path], validation_paths: list[Path], options: Options
) -> _Result:
    from numbagpt.cli.text_summary import build_text_summary, format_text_summary
    from numbagpt.training.api import train_on_texts
    from numbagpt.training.options import TrainingOptions

    names = {field.name for field in fields(TrainingOptions)} - {"mix"}
    reject_word_options(names | {"is_text", "as_json", "encoding"})
    _validate_output(options["output"], [*paths, *validation_paths])
    texts = read_texts(paths, options["encoding"])
    if validation_paths:
        options["validation"] = read_texts(validation_paths, options["encoding"])
    model, _ = train_on_texts(texts, TrainingOptions(**{name: options[name] for name in names}))
    return build_text_summary(model, texts, options["output"]), partial(format_text_summary, model)


def _validate_output(output: Path, input_paths: list[Path]) -> None:
    from numbagpt.system.files import validate_output_path
    from numbagpt.training.output import get_output_paths

    for path in get_output_paths(output):
        validate_output_path(path, force=True, inputs=input_paths)
