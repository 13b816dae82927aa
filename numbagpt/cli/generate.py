"""`numbagpt generate`."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click

import numbagpt
from numbagpt.cli.formatting import format_table_row, is_table_path
from numbagpt.cli.lists import list_options
from numbagpt.cli.models import ModelSource, model_options
from numbagpt.cli.options import FILE, OUTPUT_OR_STDOUT, force_option
from numbagpt.cli.texts import reject_text_options, reject_word_options
from numbagpt.errors import TooFewNamesError
from numbagpt.generation.config import GenerationConfig
from numbagpt.settings import validate_option
from numbagpt.system.files import save_files, validate_output_path

_TYPE_BY_METAVAR = {"N": int, "X": float, "LIST": FILE}
_TEXT_OPTIONS = "max_length", "temperature", "top_k", "top_p", "seed"
# The help section that starts at each of these options.
_HEADINGS = {"n": "Options", "stop": "Text models", "output": "Output", "column": "Reading a table"}


class _Search(NamedTuple):
    """The names for one prefix, and what their JSON lines need."""

    batches: Iterator[list[str]]
    score_names: Callable[[list[str]], list[float]]
    is_known: Callable[[str], bool | None]


class _GroupedCommand(click.Command):
    def format_options(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        headings = {
            option.name: option.metadata["group"] for option in fields(GenerationConfig)
        } | _HEADINGS
        groups: dict[str, list[tuple[str, str]]] = {}
        heading = ""
        for option in self.get_params(context):
            heading = headings.get(option.name or "", heading)
            if isinstance(option, click.Option) and (row := option.get_help_record(context)):
                groups.setdefault("Options" if option.is_eager else heading, []).append(row)
        for heading, rows in groups.items():
            with formatter.section(heading):
                formatter.write_dl(rows)


def _add_generation_options[Command: Callable[..., Any]](command: Command) -> Command:
    for option in reversed(fields(GenerationConfig)):
        metavar = option.metadata["metavar"]
        command = click.option(
            "--" + option.name.replace("_", "-"),
            type=_TYPE_BY_METAVAR.get(metavar),
            default=option.default,
            is_flag=metavar is None or None,
            multiple=option.default == (),
            metavar=metavar,
            help=option.metadata["help"],
        )(command)
    return command


@click.command(cls=_GroupedCommand)
@click.argument("prefixes", metavar="[PREFIX]...", nargs=-1)
@click.option("-n", type=int, metavar="N", help="For each prefix. Default: 20 names, or one text.")
@model_options
@click.option(
    "--template",
    metavar="TEXT",
    help='Compose instead of blending, with a field for each --style or --input: "{1} {2}".',
)
@_add_generation_options
@click.option(
    "--stop", metavar="TEXT", multiple=True, help="End the continuation before this. Repeatable."
)
@click.option(
    "-o", "--output", type=OUTPUT_OR_STDOUT, metavar="FILE|-", help="Write to this file, in UTF-8."
)
@force_option
@click.option("--json", "as_json", is_flag=True, help="JSON Lines, with log-probabilities.")
@click.option("--interactive", is_flag=True, help="Read prefixes in a loop.")
@list_options
def generate(
    prefixes: tuple[str, ...],
    n: int | None,
    template: str | None,
    stop: tuple[str, ...],
    known: tuple[Path, ...],
    block: tuple[Path, ...],
    output: Path | None,
    force: bool,
    as_json: bool,
    interactive: bool,
    **options: Any,
) -> None:
    """Print new names, one per line, that start with each PREFIX. A text model continues it.

    \b
      numbagpt generate --input elves.txt
      numbagpt generate el --suffix wyn -n 50
      numbagpt generate --like Emilia
      numbagpt generate --input given.txt --input family.txt --template "{1} {2}"
      numbagpt generate "ROMEO:" --model bard.safetensors --max-length 500

    Without --input it uses model.safetensors if it exists, or else trains on the default list.
    """
    from numbagpt.generation.names.generator import NameGenerator

    source = ModelSource(options, other_paths=[*known, *block])
    if interactive and (as_json or output or template is not None):
        raise click.UsageError("--interactive cannot be combined with --json, -o or --template.")
    if interactive and Path("-") in source.input_paths:
        raise click.UsageError("--interactive needs standard input, so no list can be -.")
    if output:
        validate_output_path(output, force, source.input_paths)
    if isinstance(source.saved_model, numbagpt.TextModel):
        from numbagpt.cli.text_generation import print_continuations, run_text_repl
        from numbagpt.generation.text import TextGenerationConfig, TextGenerator

        reject_word_options(
            {*_TEXT_OPTIONS, "stop", "n", "model", "output", "force", "as_json", "interactive"}
        )
        given = {name: options[name] for name in _TEXT_OPTIONS if options[name] is not None}
        text_generator = TextGenerator(
            source.saved_model.language_model, TextGenerationConfig(stop=stop, **given)
        )
        count = 1 if n is None else validate_option("n", n)
        if interactive:
            run_text_repl(text_generator, prefixes, count)
        else:
            print_continuations(text_generator, prefixes, count, output, force, as_json)
        return

    reject_text_options({"stop"})
    count = 20 if n is None else validate_option("n", n)
    config = GenerationConfig(
        known=source.lists.read_known_lists(known),
        block=source.lists.read_other_lists(block),
        **options,
    ).validate()
    if template is not None:
        from numbagpt.generation.names.template import TemplateGenerator, parse_template

        if source.mix:
            raise click.UsageError("--mix blends, and --template composes. Give only one of them.")
        parse_template(template, source.source_count or 1, config)  # it fails before any training
        models = source.load_or_train_each(config.threads, "sample")
        composer = TemplateGenerator(template, models, config)
        searches = (
            _Search(
                composer.generate_batches(prefix, count), composer.score_names, composer.is_known
            )
            for prefix in prefixes or [""]
        )
        _print_names(searches, output, force, as_json)
        return
    model = source.load_or_train(config.threads, "score" if config.likeliest else "sample")
    generator = NameGenerator(model.language_model, model.known_words, config)
    if interactive:
        from numbagpt.cli.interactive import run_name_repl

        run_name_repl(model, generator, prefixes, count)
        return

    searches = (
        _Search(
            generator.generate_batches(prompt, count),
            partial(generator.score_names, prompt),
            generator.filters.is_known,
        )
        for prompt in [generator.resolve_prompt(prefix) for prefix in prefixes or [""]]
    )
    _print_names(searches, output, force, as_json)


def _print_names(
    searches: Iterable[_Search], output: Path | None, force: bool, as_json: bool
) -> None:
    """Print the names as they are found, or save them. Then report the searches that failed."""

    def format_lines(search: _Search, names: list[str]) -> Iterable[str]:
        if not as_json:
            return map(format_table_row, names) if is_table_path(output) else names
        rows = (
            {"name": name, "log_probability": score, "known": search.is_known(name)}
            for name, score in zip(names, search.score_names(names), strict=True)
        )
        return (json.dumps(row, ensure_ascii=False) for row in rows)

    failures = []

    def generate_chunks() -> Iterable[str]:
        for search in searches:
            try:
                for names in search.batches:
                    yield "\n".join(format_lines(search, names)) + "\n"
            except TooFewNamesError as error:
                failures.append(error.for_command)

    if output is None:
        for text in generate_chunks():
            sys.stdout.write(text)
            sys.stdout.flush()
    elif (content := "".join(generate_chunks()).encode()) or not failures:
        save_files({output: content}, force)
    if failures:
        raise click.ClickException("\n".join(failures))
