"""The command line. Each command parses, calls and prints, and loads NumPy only when it runs."""

import errno
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

import click

from numbagpt import __version__
from numbagpt.cli.options import reject_repeated_options
from numbagpt.errors import NumbaGPTError, NumbaGPTWarning, SettingsError
from numbagpt.system.signals import SecondInterrupt, exit_on_sigterm

# Each is in the module of its name.
_COMMANDS = ["explain", "export", "generate", "lab", "run", "score", "styles", "tokenize", "train"]
ARGUMENTS_KEY = "numbagpt.arguments"  # in `Context.meta`: those after the command's name
_SIGINT_EXIT_CODE, _SIGPIPE_EXIT_CODE = 130, 141  # as a shell reports these two signals


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)


class _CommandGroup(click.Group):
    """It logs to stderr, and turns errors into a message and an exit code."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        for name, mode in {"stdin": "r", "stdout": "w", "stderr": "w"}.items():
            if getattr(sys, name) is None:  # as Python leaves a stream that its parent closed
                setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115, PTH123
        options["windows_expand_args"] = (
            False  # or `--pattern "[a-m]*"` would be expanded as a glob
        )
        with exit_on_sigterm():
            return super().main(*arguments, **options)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        return getattr(import_module(f"{__name__}.{name}"), name) if name in _COMMANDS else None

    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        with _translate_output_errors():  # --help and --version print here
            return super().parse_args(context, args)

    def resolve_command(self, context: click.Context, args: list[str]) -> Any:
        name, command, arguments = super().resolve_command(context, args)
        if command and name != "run" and not context.resilient_parsing:  # Go uses the last value
            reject_repeated_options(click.Context(command, context, name), arguments)
        context.meta[ARGUMENTS_KEY] = tuple(arguments)
        return name, command, arguments

    def invoke(self, context: click.Context) -> Any:
        sys.stdout.reconfigure(encoding="utf-8", newline="\n", errors="replace")  # type: ignore[union-attr]
        logger = logging.getLogger("numbagpt")
        logger.handlers, logger.propagate = [_StderrHandler()], False
        logger.setLevel(logging.INFO)
        try:
            with warnings.catch_warnings(action="always", category=NumbaGPTWarning):
                warnings.showwarning = lambda message, *_, **__: logger.warning(message)
                with _translate_output_errors():
                    super().invoke(context)
                    sys.stdout.flush()
        except SettingsError as error:
            raise click.UsageError(error.for_command) from None
        except NumbaGPTError as error:
            raise click.ClickException(error.for_command) from None
        except MemoryError:
            raise click.ClickException("There is not enough memory for this.") from None
        except SecondInterrupt:
            os._exit(_SIGINT_EXIT_CODE)  # a normal exit would wait for the kernel
        except KeyboardInterrupt:
            context.exit(_SIGINT_EXIT_CODE)


@contextmanager
def _translate_output_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        # Python would try to flush the rest at exit, and print an error.
        with suppress(OSError):
            stdout = sys.stdout.fileno()
            os.dup2(os.open(os.devnull, os.O_WRONLY), stdout)
        is_windows_broken_pipe = sys.platform == "win32" and error.errno == errno.EINVAL
        if isinstance(error, BrokenPipeError) or (is_windows_broken_pipe and not error.filename):
            raise click.exceptions.Exit(_SIGPIPE_EXIT_CODE) from None
        raise click.ClickException(f"{error.filename or 'Output'}: {error.strerror}.") from None


@click.group(
    "numbagpt",
    cls=_CommandGroup,
    commands=dict.fromkeys(_COMMANDS),  # imported on demand
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="numbagpt")
def main() -> None:
    """A small GPT: train it on a word list or a text, generate from it, and inspect it."""
    # NumPy's BLAS is used only on small arrays, but would start a thread for each core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
