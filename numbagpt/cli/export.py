"""`numbagpt export`."""

import logging
from pathlib import Path

import click

import numbagpt
from numbagpt.cli.options import FILE, OUTPUT, force_option


@click.command()
@click.argument("model", type=FILE)
@click.option(
    "-o", "--output", type=OUTPUT, default="model.onnx", metavar="FILE", show_default=True
)
@force_option
def export(model: Path, output: Path, force: bool) -> None:
    """Write MODEL as an ONNX file, for other programs and web pages.

    It holds the weights and the vocabulary, but no word of the list. A text model's
    vocabulary goes into tokenizer.json beside it.
    """
    from numbagpt.storage.words_file import get_words_path
    from numbagpt.system.files import validate_output_path

    loaded = numbagpt.load(model)
    validate_output_path(output, force, [model, get_words_path(model)])
    loaded.export(output, force=force)
    logging.getLogger("numbagpt").info(f"Wrote {output}.")
