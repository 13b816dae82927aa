"""A small GPT: train it on a word list or a text, generate from it, and inspect it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from numbagpt.errors import (
    CompileError,
    DivergedError,
    InputError,
    ModelFileError,
    NumbaGPTError,
    NumbaGPTWarning,
    OutputError,
    SettingsError,
    TooFewNamesError,
)

__version__ = "0.3.0"
__all__ = [
    "CompileError",
    "DivergedError",
    "InputError",
    "Model",
    "ModelFileError",
    "NGram",
    "NumbaGPTError",
    "NumbaGPTWarning",
    "OutputError",
    "Progress",
    "SettingsError",
    "TextModel",
    "TooFewNamesError",
    "WordList",
    "blend",
    "compose",
    "default_text",
    "default_words",
    "list_styles",
    "load",
    "load_style",
    "read_text",
    "read_words",
    "report",
    "train",
    "train_text",
]

if TYPE_CHECKING:
    from numbagpt.baselines.ngram import NGram
    from numbagpt.data.texts.default_text import default_text
    from numbagpt.data.texts.reader import read_text
    from numbagpt.data.wordlists.default_words import default_words
    from numbagpt.data.wordlists.reader import read_words
    from numbagpt.data.wordlists.wordlist import WordList
    from numbagpt.generation.names.template import compose
    from numbagpt.model import Model, TextModel, load
    from numbagpt.pretrained.styles import list_styles
    from numbagpt.reference.report import report
    from numbagpt.training.api import train, train_text
    from numbagpt.training.blends import blend
    from numbagpt.training.progress import Progress
    from numbagpt.training.styles import load_style
else:
    # These load NumPy and LLVM, which `numbagpt --help` must not wait for.
    _MODULE_BY_NAME = {
        "Model": "model",
        "TextModel": "model",
        "default_text": "data.texts.default_text",
        "read_text": "data.texts.reader",
        "train_text": "training.api",
        "load": "model",
        "list_styles": "pretrained.styles",
        "load_style": "training.styles",
        "NGram": "baselines.ngram",
        "WordList": "data.wordlists.wordlist",
        "blend": "training.blends",
        "compose": "generation.names.template",
        "default_words": "data.wordlists.default_words",
        "report": "reference.report",
        "Progress": "training.progress",
        "train": "training.api",
        "read_words": "data.wordlists.reader",
    }

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module 'numbagpt' has no attribute {name!r}")
        return getattr(import_module(f"numbagpt.{_MODULE_BY_NAME[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
