"""`numbagpt generate --interactive`: reads prefixes, prints names and next-token probabilities."""

from collections.abc import Iterable

from rich.bar import Bar
from rich.columns import Columns
from rich.console import Console
from rich.table import Table
from rich.text import Text

from numbagpt.cli.repl import run_repl
from numbagpt.generation.names.generator import NameGenerator
from numbagpt.model import Model

_TOP_TOKEN_COUNT = 5
_LABELS = {"": "(end)", " ": "(space)"}


def run_name_repl(
    model: Model, generator: NameGenerator, first_prefixes: Iterable[str], count: int
) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    run_repl(
        "a prefix",
        first_prefixes,
        lambda prefix: _print_completions(console, model, generator, prefix, count),
    )


def _print_completions(
    console: Console, model: Model, generator: NameGenerator, prefix: str, count: int
) -> None:
    prompt = generator.resolve_prompt(prefix)
    ranked = sorted(model.next_probabilities(prompt.text).items(), key=lambda item: -item[1])
    bars = Table.grid(padding=(0, 1))
    for character, probability in ranked[:_TOP_TOKEN_COUNT]:
        label = Text(f"  {prompt.text}{_LABELS.get(character, character)}")
        bars.add_row(label, f"{probability:6.1%}", Bar(1, 0, probability, width=40))
    names: list[str] = []
    try:
        for batch in generator.generate_batches(prompt, count):
            names += batch
    finally:
        console.print(Columns(map(Text, names), padding=(0, 2)))
        console.print("Most probable next tokens:", bars)
