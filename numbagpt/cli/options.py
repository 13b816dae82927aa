"""The options that commands share, so that each means the same everywhere."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from numbagpt.errors import OutputError
from numbagpt.system.files import parse_output_path

Options = dict[str, Any]
_STDOUT_DESCRIPTOR, _STDERR_DESCRIPTOR = 1, 2


class _OutputFile(click.Path):
    """With `allow_dash`, a name of standard output becomes None. Otherwise it is an error."""

    def convert(self, value: Any, *context: Any) -> Any:
        is_stdout = value == "-" or _is_open_as(value, _STDOUT_DESCRIPTOR)
        if is_stdout and self.allow_dash:
            return None
        if is_stdout or _is_open_as(value, _STDERR_DESCRIPTOR):
            stream = "output" if is_stdout else "error"
            self.fail(f"{value} is standard {stream}. Give the name of a file.", *context)
        try:
            return parse_output_path(value)
        except OutputError as error:
            self.fail(error.for_command, *context)


def _is_open_as(path: str, descriptor: int) -> bool:
    """Return whether `path` is that stream. Replacing `/dev/stdout` would erase `>> log`."""
    try:
        return os.path.samestat(Path(path).stat(), os.fstat(descriptor))
    except OSError, ValueError:
        return False


# The readers and writers report an invalid file themselves, with exit code 1.
FILE = click.Path(readable=False, path_type=Path)
OUTPUT = _OutputFile()
OUTPUT_OR_STDOUT = _OutputFile(allow_dash=True)


def combine_options[Command: Callable[..., Any]](
    *options: Callable[[Any], Any],
) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def reject_repeated_options(context: click.Context, arguments: list[str]) -> None:
    """Raise for a repeated option, of which Click would silently keep the last value."""
    try:
        _, _, parsed = context.command.make_parser(context).parse_args(list(arguments))
    except click.UsageError:
        return  # the command reports it
    for option in parsed:
        if not isinstance(option, click.Option) or option.multiple:
            continue
        occurrences = [other for other in parsed if other.name == option.name]
        is_repeated_flag = (
            option.is_flag and not option.secondary_opts and set(occurrences) == {option}
        )
        if len(occurrences) > 1 and not is_repeated_flag:
            flags = dict.fromkeys(
                flag for each in occurrences for flag in each.opts + each.secondary_opts
            )
            raise click.UsageError(f"{' / '.join(flags)} may be given only once.", context)


threads_option = click.option(
    "--threads", type=int, metavar="N", help="Default: all cores. The result is the same."
)
force_option = click.option("--force", is_flag=True, help="Replace an existing output file.")
encoding_option = click.option(
    "--encoding", metavar="NAME", help="Of a file that is not UTF-8, such as cp1252."
)
