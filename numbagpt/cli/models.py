"""The source of a command's model: a file, built-in styles, or lists to train on."""

import logging
import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import click

from numbagpt.cli import ARGUMENTS_KEY
from numbagpt.cli.lists import ListReader
from numbagpt.cli.options import FILE, Options, combine_options
from numbagpt.settings import DEFAULT_MODEL_FILE

if TYPE_CHECKING:
    from numbagpt.data.wordlists.wordlist import WordList
    from numbagpt.model import Model, TextModel

_logger = logging.getLogger("numbagpt")
_SOURCE_OPTIONS = "style", "input", "example"


def _parse_mix(text: str) -> list[float]:
    try:
        return [float(weight) for weight in text.split(",")]
    except ValueError:
        raise ValueError(f"{text!r} is not one number for each list, such as 2,1.") from None


start_options = combine_options(
    click.option(
        "--start",
        metavar="base|scratch|MODEL",
        help="The initial weights. Default: the best for such a list.",
    ),
    click.option("--mix", type=_parse_mix, metavar="2,1", help="The weights of a blend, in order."),
)
model_options = combine_options(
    click.option(
        "--style",
        multiple=True,
        metavar="NAME",
        help="A style from `numbagpt styles`. Several are blended.",
    ),
    click.option(
        "--input",
        type=FILE,
        multiple=True,
        metavar="LIST|-",
        help="Train on this list. Several are blended.",
    ),
    click.option("--example", multiple=True, metavar="NAME", help="Train on it. Repeatable."),
    click.option("--model", type=FILE, metavar="FILE", help="A model from `numbagpt train`."),
    start_options,
)


class ModelSource:
    """The constructor removes the model and list options from `options`.

    A source is a `--style`, an `--input`, or all `--example` values together.
    """

    def __init__(self, options: Options, other_paths: Iterable[Path] = ()) -> None:
        self._model_path, self._other_paths = options.pop("model"), [*other_paths]
        self._start, self.mix = options.pop("start"), options.pop("mix")
        values = {name: options.pop(name) for name in _SOURCE_OPTIONS}
        self._styles, self._examples = values["style"], values["example"]
        self._source_options = _get_source_options(values)
        self.source_count = len(self._source_options)
        self.lists = ListReader(options, values["input"], self._other_paths)
        should_train = self.source_count or self._start or self.mix
        if self._model_path and should_train:
            raise click.UsageError(
                "--model contradicts --style, --input, --example, --start and --mix. To fine-tune "
                "a saved model, give it as --start."
            )
        if self._styles and self._start not in (None, "base"):
            raise click.UsageError("A --style is part of the pretrained model. Omit --start.")
        if not should_train:
            self._model_path = find_model_path(self._model_path)

    @cached_property
    def saved_model(self) -> Model | TextModel | None:
        import numbagpt

        return numbagpt.load(self._model_path) if self._model_path else None

    @property
    def input_paths(self) -> list[Path]:
        """All files that the command reads."""
        from numbagpt.data.wordlists.default_list import DEFAULT_LIST
        from numbagpt.storage.words_file import get_words_path

        model = self._model_path or get_start_path(self._start)
        models = [model, get_words_path(model)] if model else []
        return [*models, *(self.lists.training_paths or [DEFAULT_LIST]), *self._other_paths]

    def load_or_train(self, threads: int | None, entry_point: str) -> Model:
        """Return the saved word model, or else the blend of all sources.

        `entry_point` is compiled together with the kernels for training.
        """
        import numbagpt
        from numbagpt.system.thread_pool import resolve_thread_count

        resolve_thread_count(threads)
        if self.saved_model:
            assert isinstance(self.saved_model, numbagpt.Model)
            return self.saved_model
        if not self._styles:
            return self._train(self._word_lists, self._start, self.mix, threads, entry_point)
        from numbagpt.training.blends import normalize_mix_weights

        normalize_mix_weights(self.mix, self.source_count)
        # Only models with common initial weights can be blended.
        models = self._load_sources("base", threads, entry_point)
        return numbagpt.blend(models, self.mix, threads=threads) if models[1:] else models[0]

    def load_or_train_each(self, threads: int | None, entry_point: str) -> list[Model]:
        """Return one model for each source, in the order of the command line."""
        if not self.source_count:
            return [self.load_or_train(threads, entry_point)]
        return self._load_sources(self._start, threads, entry_point)

    def _load_sources(
        self, start: str | None, threads: int | None, entry_point: str
    ) -> list[Model]:
        import numbagpt

        styles, word_lists = iter([*map(numbagpt.load_style, self._styles)]), iter(self._word_lists)
        return [
            next(styles)
            if option == "style"
            else self._train([next(word_lists)], start, None, threads, entry_point)
            for option in self._source_options
        ]

    @cached_property
    def _word_lists(self) -> list[WordList]:
        """The lists to train on, in the order of the command line; by default, the name list."""
        from numbagpt.data.wordlists.words import validate_words

        options = [option for option in self._source_options if option != "style"]
        has_files = "input" in options or not self.source_count
        word_lists = [each.words for each in self.lists.read_training_lists()] if has_files else []
        if self._examples:
            word_lists.insert(options.index("example"), validate_words(self._examples))
        return word_lists

    @staticmethod
    def _train(
        word_lists: list[WordList],
        start: str | None,
        mix: list[float] | None,
        threads: int | None,
        entry_point: str,
    ) -> Model:
        from numbagpt.engine.kernel_loader import FILL_RANDOM, load_kernels
        from numbagpt.system.thread_pool import resolve_thread_count
        from numbagpt.training.quick import train_quick_model

        load_kernels("train-float32", "score-float32", f"{entry_point}-float32", FILL_RANDOM)
        return train_quick_model(word_lists, start, mix, resolve_thread_count(threads))


def _get_source_options(values: Options) -> list[str]:
    """Return each source's option name, in the order of the command line, which Click discards."""
    names = [name for name in _SOURCE_OPTIONS for _ in values[name]]
    context = click.get_current_context()
    if len(set(names)) > 1 and (arguments := context.meta.get(ARGUMENTS_KEY)):
        _, _, parsed = context.command.make_parser(context).parse_args(list(arguments))
        names = [str(option.name) for option in parsed if option.name in _SOURCE_OPTIONS]
    return [name for i, name in enumerate(names) if name != "example" or i == names.index(name)]


def find_model_path(path: Path | None) -> Path | None:
    """Return `path`, or else the default model file if it exists."""
    if path or not os.path.lexists(DEFAULT_MODEL_FILE):
        return path
    _logger.info(f"Using {DEFAULT_MODEL_FILE}.")
    return Path(DEFAULT_MODEL_FILE)


def get_start_path(start: str | None) -> Path | None:
    return None if start in (None, "base", "scratch") else Path(str(start))
