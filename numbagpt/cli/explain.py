"""`numbagpt explain`."""

import logging
from pathlib import Path
from typing import Any, get_args

import click

import numbagpt
from numbagpt.cli.lists import ListReader, list_options
from numbagpt.cli.options import FILE, OUTPUT, force_option
from numbagpt.settings import DEFAULT_MODEL_FILE, Language, validate_option


@click.command()
@click.argument("words", metavar="[WORD]...", nargs=-1)
@click.option("--model", type=FILE, metavar="FILE", help="A model from `numbagpt train`.")
@click.option("--input", type=FILE, metavar="LIST", help="A word list for the reference model.")
@click.option("--seed", default=1, metavar="N", help="For training and samples. Default: 1.")
@click.option("--language", type=click.Choice(get_args(Language)), default="en", show_default=True)
@click.option(
    "-o", "--output", type=OUTPUT, default="explain.html", metavar="FILE", show_default=True
)
@click.option("--open", "open_page", is_flag=True, help="Show the page in your browser.")
@force_option
@list_options
def explain(
    words: tuple[str, ...],
    model: Path | None,
    input: Path | None,
    seed: int,
    language: Language,
    output: Path,
    open_page: bool,
    force: bool,
    **options: Any,
) -> None:
    """Write a page that shows the forward pass on each WORD.

    For a text model, each WORD is a prompt: put a sentence in quotes.

    Without --model, it trains the reference model of `numbagpt run`, and replays that training.
    """
    from numbagpt.data.wordlists.default_list import DEFAULT_LIST
    from numbagpt.explain import explain_reference
    from numbagpt.storage.words_file import get_words_path
    from numbagpt.system.files import validate_output_path

    if model and input:
        raise click.UsageError("--model and --input contradict each other. Give one of them.")
    validate_option("seed", seed)
    validate_output_path(
        output, force, [model, get_words_path(model)] if model else [input or DEFAULT_LIST]
    )
    logger = logging.getLogger("numbagpt")
    if not (model or input) and Path(DEFAULT_MODEL_FILE).is_file():
        logger.info(
            f"Explaining the reference model. To see {DEFAULT_MODEL_FILE} instead, add "
            f"--model {DEFAULT_MODEL_FILE}."
        )
    if model:
        page = numbagpt.load(model).explain(*words, language=language, seed=seed)
    else:
        [parsed] = ListReader(options, filter(None, [input])).read_training_lists()
        page = explain_reference(parsed.words, words, language, seed)
    page.save(output, force)
    logger.info(f"Wrote {output}.")
    if open_page:
        import webbrowser

        if not webbrowser.open(output.resolve().as_uri()):
            logger.warning("Found no browser to show it in. Open the file yourself.")
