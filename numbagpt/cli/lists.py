"""Reading a command's lists according to its options."""

import io
import logging
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from numbagpt.cli.options import Options, combine_options
from numbagpt.errors import InputError

if TYPE_CHECKING:
    from numbagpt.data.wordlists.wordlist import ParsedWordList

list_options = combine_options(
    click.option(
        "--column", metavar="NAME|N", multiple=True, help="A table's column. Two are joined."
    ),
    click.option(
        "--where", metavar="COLUMN=VALUE", multiple=True, help="Train on these rows; != excludes."
    ),
    click.option("--weight", metavar="COLUMN", help="Frequencies, used as sampling weights."),
    click.option("--sheet", metavar="NAME|N", help="A workbook's sheet."),
    click.option("--cells", is_flag=True, default=None, help="Read every cell as a word."),
    click.option("--lines", is_flag=True, default=None, help="Read whole lines verbatim."),
    click.option("--header/--no-header", default=None, help="Whether the first row is a header."),
    click.option("--encoding", metavar="NAME", help="Of the lists to train on, such as cp1252."),
)
_TRAINING_OPTIONS = "where", "weight"
_TABLE_OPTIONS = "column", "header", *_TRAINING_OPTIONS
_STDIN_PATH = Path("-")


class ListReader:
    """The constructor removes the list options from `options`. The path `-` is standard input."""

    def __init__(
        self, options: Options, training_paths: Iterable[Path], other_paths: Iterable[Path] = ()
    ) -> None:
        self._encoding = options.pop("encoding")
        values = {key: options.pop(key) for key in (*_TABLE_OPTIONS, "sheet", "cells", "lines")}
        self._options = {key: value for key, value in values.items() if value not in (None, ())}
        self.training_paths = list(training_paths)
        self._all_paths = [*self.training_paths, *other_paths]
        # Without a list to train on, `score --file` receives --encoding and --header.
        context = click.get_current_context(silent=True)
        self._is_file_primary = (
            bool(context and context.params.get("file")) and not self.training_paths
        )
        if self._all_paths.count(_STDIN_PATH) > 1:
            raise click.UsageError("Only one list can be -, which is standard input.")
        for key in _TRAINING_OPTIONS:
            if key in self._options and not self.training_paths:
                raise click.UsageError(f"--{key} applies to a table to train on. Name one.")

    def read_training_lists(self) -> list[ParsedWordList]:
        """Return the lists to train on: by default the name list, which joins `training_paths`."""
        from numbagpt.data.wordlists.default_list import locate_list

        if self._all_paths and not self.training_paths:  # the options are for the other lists
            self.training_paths = [locate_list()]
            return [self._read_list(self.training_paths[0], {}, not self._is_file_primary)]
        self.training_paths = [locate_list(path) for path in self.training_paths] or [locate_list()]
        return [
            self._read_list(path, self._select_options(path, self.training_paths), is_primary=True)
            for path in self.training_paths
        ]

    def read_other_lists(
        self, paths: Iterable[Path], limits_length: bool = False, **overrides: Any
    ) -> list[str]:
        """Return the words in all rows of these lists."""
        limits: Options = {} if limits_length else {"max_length": None}
        words: list[str] = []
        for path in paths:
            if "where" in self._options:
                logging.getLogger("numbagpt").info(f"{path}: reading all rows, despite --where.")
            options = self._select_options(path, []) | overrides
            if (
                "header" in options
                and not self._is_file_primary
                and self._detect_format(path) == "list"
            ):
                del options["header"]
            words += self._read_list(path, options, self._is_file_primary, **limits).words
        return words

    def read_known_lists(self, paths: Iterable[Path]) -> list[str]:
        """Like `read_other_lists`. An ambiguous header counts as a word, which is harmless."""
        words: list[str] = []
        for path in paths:
            try:
                words += self.read_other_lists([path])
            except InputError as error:
                if error.code != "ambiguous_header" or not path.is_file():  # a pipe is consumed
                    raise
                words += self.read_other_lists([path], header=False)
        return words

    def _select_options(self, path: Path, training_paths: list[Path]) -> Options:
        """Return the options for `path`, without those that apply only to another list's format."""
        options = {
            k: v for k, v in self._options.items() if training_paths or k not in _TRAINING_OPTIONS
        }
        if not options or len(self._all_paths) < 2:
            return options
        formats = {each: self._detect_format(each) for each in {path, *self._all_paths}}

        def is_applicable(key: str, each: Path) -> bool:
            if key in ("sheet", "lines"):
                return (formats[each] == "workbook") == (key == "sheet")
            return key not in _TABLE_OPTIONS or formats[each] != "list"

        def is_for_others(key: str) -> bool:
            candidates = training_paths if key in _TRAINING_OPTIONS else self._all_paths
            return not is_applicable(key, path) and any(
                is_applicable(key, each) for each in candidates
            )

        return {key: value for key, value in options.items() if not is_for_others(key)}

    @cached_property
    def _stdin_content(self) -> bytes:
        from numbagpt.data.text_io import read_bytes

        return bytes(read_bytes(sys.stdin.buffer)) if sys.stdin else b""

    def _detect_format(self, path: Path) -> str:
        """Return the likely format. A named pipe is not sampled, since it can be read only once."""
        from numbagpt.data.wordlists.reader import SAMPLE_LENGTH, detect_format

        sample = self._stdin_content[:SAMPLE_LENGTH] if path == _STDIN_PATH else b""
        if path != _STDIN_PATH and path.is_file():
            with suppress(OSError), path.open("rb") as file:
                sample = file.read(SAMPLE_LENGTH)
        return detect_format(sample, path.name)

    def _read_list(
        self, path: Path, options: Options, is_primary: bool, **arguments: Any
    ) -> ParsedWordList:
        """Return the parsed list. --encoding applies if `is_primary`; other lists are UTF-8."""
        from numbagpt.data.text_io import get_source_name
        from numbagpt.data.wordlists.reader import UTF8_REMEDY, log_word_preview, parse_word_list
        from numbagpt.data.wordlists.selection import build_selection

        source: Path | io.BytesIO = path
        if path == _STDIN_PATH:
            source = io.BytesIO(self._stdin_content)
            source.name = "<stdin>"
        arguments |= (
            {"encoding": self._encoding} if is_primary else {"encoding_remedy": UTF8_REMEDY}
        )
        parsed = parse_word_list(source, build_selection(**options), **arguments)
        log_word_preview(get_source_name(source), parsed.words)
        return parsed
