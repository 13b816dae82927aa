"""`numbagpt generate` with a text model."""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from numbagpt.cli.formatting import format_table_row, is_table_path
from numbagpt.cli.repl import run_repl
from numbagpt.data.texts.reader import validate_text
from numbagpt.generation.text import TextGenerator
from numbagpt.system.files import save_files

_SAMPLE_SEPARATOR = "---\n"


def print_continuations(
    generator: TextGenerator,
    prompts: Sequence[str],
    count: int,
    output: Path | None,
    force: bool,
    as_json: bool,
) -> None:
    """Print `count` continuations of each prompt as they are sampled, or save them to `output`."""
    prompts = [validate_text(prompt, "The prompt") for prompt in prompts or [""]]

    def generate_pieces() -> Iterator[str]:
        for index, prompt in enumerate(each for each in prompts for _ in range(count)):
            pieces = generator.stream_continuation(prompt)
            if as_json:
                yield json.dumps(
                    {"prompt": prompt, "continuation": "".join(pieces)}, ensure_ascii=False
                )
            elif is_table_path(output):
                yield format_table_row(prompt + "".join(pieces))
            else:
                yield _SAMPLE_SEPARATOR * bool(index) + prompt
                yield from pieces
            yield "\n"

    if output:
        save_files({output: "".join(generate_pieces()).encode()}, force)
        return
    for piece in generate_pieces():
        sys.stdout.write(piece)
        sys.stdout.flush()


def run_text_repl(generator: TextGenerator, first_prompts: Sequence[str], count: int) -> None:
    def respond(prompt: str) -> None:
        print_continuations(generator, [prompt], count, output=None, force=False, as_json=False)

    run_repl("a prompt", first_prompts, respond)
