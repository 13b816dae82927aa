"""`numbagpt run`, with the flags of the Go program."""

import re
import sys

import click

import numbagpt


class _GoStyleCommand(click.Command):
    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(context, args)
        except click.NoSuchOption as error:
            # Having failed with `-sed`, Click tries `-s -e -d`, and would name only the first.
            raise error.__context__ or error from None


def _parse_go_integer(text: str | int) -> int:
    """Return the value of a Go literal. It differs from Python's only in that 017 is octal."""
    try:
        return int(re.sub(r"^([+-]?0)(?=[0-9_])", r"\1o", str(text)), 0)
    except ValueError:
        raise ValueError(f"{text!r} is not an integer in Go's syntax.") from None


@click.command(cls=_GoStyleCommand, add_help_option=False)
@click.option(
    "-seed",
    "--seed",
    default=1,
    type=_parse_go_integer,
    metavar="N",
    help="Any 64-bit integer. Default: 1.",
)
@click.option(
    "-input",
    "--input",
    default="input.txt",
    metavar="FILE",
    help="One word per line. Default: input.txt, which is downloaded if it is missing.",
)
@click.help_option("-h", "-help", "--help")
def run(seed: int, input: str) -> None:
    """Train the reference model and print its report, in German."""
    sys.stdout.write(numbagpt.report(seed, input))
