"""The exceptions that numbagpt raises, and its warning category."""

import re
from collections.abc import Sequence
from typing import Any

_FLAG_PATTERN = re.compile(r"""(?<![^\s(])(?:--[a-z][a-z-]*[a-z]|-[no])(?=[\s,;:)]|\.(?:\s|$)|$)""")
_BOOLEAN_OPTIONS = "force", "resume", "lines", "cells", "header", "likeliest"
_KEYWORD_BY_FLAG = {
    **{f"--{name}": f"{name}=True" for name in _BOOLEAN_OPTIONS},
    **{f"--allow-{name}": f"allow_{name}=True" for name in ("known", "repeats", "rude")},
    "-o": "output",
    "--text": "train_text",
    "--no-header": "header=False",
}


def format_count(count: int, noun: str) -> str:
    """Return the count with the noun in singular or plural: "1 word", "1,000 words"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class NumbaGPTError(Exception):
    """The base class of all errors that a user can correct. The message names the cause.

    Messages are written with command-line flags. `str(error)` replaces them with Python keywords.

    Attributes:
        code: The cause of an error in reading a file, such as "missing_column", or else "".
        fields: The values that a program needs to describe that cause, or to offer a remedy.
    """

    def __init__(self, *args: object, code: str = "", **fields: Any) -> None:
        super().__init__(*args)
        self.code, self.fields = code, fields

    @property
    def for_command(self) -> str:
        """The message with command-line flags."""
        return super().__str__()

    def __str__(self) -> str:
        def get_keyword(flag: re.Match[str]) -> str:
            return _KEYWORD_BY_FLAG.get(flag[0]) or flag[0].lstrip("-").replace("-", "_")

        return _FLAG_PATTERN.sub(get_keyword, self.for_command)


class InputError(NumbaGPTError, ValueError):
    """A word list or a word is invalid."""


class SettingsError(NumbaGPTError, ValueError):
    """An option is out of range, or conflicts with another."""


class ModelFileError(NumbaGPTError):
    """A model file or checkpoint is missing, corrupt, of another format, or from another run."""


class OutputError(NumbaGPTError):
    """A file cannot be written, or would replace an existing one."""


class DivergedError(NumbaGPTError):
    """Training diverged, usually from too high a learning rate. It holds the loss curves so far."""

    def __init__(
        self,
        message: str,
        training_curve: Sequence[tuple[int, float]] = (),
        validation_curve: Sequence[tuple[int, float]] = (),
    ) -> None:
        super().__init__(message)
        self.training_curve, self.validation_curve = list(training_curve), list(validation_curve)


class TooFewNamesError(NumbaGPTError):
    """The search ended with fewer than `n` names. `names` holds those that it found."""

    def __init__(self, message: str, names: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.names = list(names)


class CompileError(NumbaGPTError):
    """The kernels could not be compiled for this machine."""


class NumbaGPTWarning(UserWarning):
    """The call succeeded, but on other input than the caller specified."""
