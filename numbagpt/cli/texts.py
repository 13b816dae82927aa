"""What the commands share for running text: reading files, and rejecting word-list options."""

import sys
from collections.abc import Container, Iterable
from pathlib import Path

import click


def read_texts(paths: Iterable[Path], encoding: str | None) -> list[str]:
    """Return each file's text, or Tiny Shakespeare if there is none. `-` is standard input."""
    from numbagpt.data.texts.default_text import default_text
    from numbagpt.data.texts.reader import read_text

    sources = [sys.stdin.buffer if str(path) == "-" else path for path in paths]
    return [read_text(source, encoding=encoding) for source in sources] or [default_text()]


def get_given_options() -> dict[str, str]:
    """Return the flag of each option on the command line, by parameter name."""
    context = click.get_current_context()
    return {
        option.name: option.opts[-1]
        for option in context.command.params
        if isinstance(option, click.Option)
        and option.name
        and context.get_parameter_source(option.name) is click.core.ParameterSource.COMMANDLINE
    }


def reject_word_options(allowed_names: Container[str]) -> None:
    for name, flag in get_given_options().items():
        if name not in allowed_names:
            raise click.UsageError(f"{flag} applies to word lists and names, not to running text.")


def reject_text_options(names: Container[str]) -> None:
    for name, flag in get_given_options().items():
        if name in names:
            raise click.UsageError(f"{flag} applies to running text, as in `train --text`.")
