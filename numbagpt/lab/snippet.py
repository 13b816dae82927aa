"""The Python code that repeats a run."""

import textwrap
from collections.abc import Mapping
from typing import Any

from numbagpt.lab.dataset import get_training_options
from numbagpt.lab.experiment import ExperimentResult
from numbagpt.lab.sources import DatasetRequest
from numbagpt.lab.toy_tasks import TOY_TASKS

_PASTED_FILE_NAME = "pasted.txt"
_LIST_TEMPLATE = """\
import random

import numbagpt
{imports}
words = {loader}
validation = random.Random(0).sample(sorted(set(words)), {size})
held_out = set(validation)
training = [word for word in words if word not in held_out]
model = numbagpt.train(
{arguments}
)
"""
_TEXT_TEMPLATE = """\
import numbagpt

text = {loader}
training, validation = text[:-{size}], text[-{size}:]
model = numbagpt.train_text(
{arguments}
)
"""


def build_snippet(
    request: DatasetRequest, result: ExperimentResult, texts: Mapping[str, str]
) -> str:
    """Return a program that prints the validation loss. `texts` has its comments."""
    dataset, imports = result.dataset, ""
    if request.source in TOY_TASKS:
        function = TOY_TASKS[request.source].generate_examples
        imports = f"from {function.__module__} import {function.__name__}\n"
        loader = f"{function.__name__}()"
    elif not request.file.content:
        loader = f"numbagpt.default_{'text' if dataset.is_text else 'words'}()"
    else:
        arguments = _format_call(repr(request.file.name or _PASTED_FILE_NAME), request.read_options)
        loader = f"numbagpt.read_{'text' if dataset.is_text else 'words'}({arguments})"
        if not request.file.name:
            loader += f"  # {texts['pasted']}"

    options = get_training_options(result.hyperparameters)
    arguments = _format_call("training, validation=validation", options) + ","
    code = (_TEXT_TEMPLATE if dataset.is_text else _LIST_TEMPLATE).format(
        imports=imports,
        loader=loader,
        size=len(dataset.validation),
        arguments=textwrap.indent(textwrap.fill(arguments, 76), "    "),
    )
    comments = {
        "done": f"  # {result.validation_loss or 0:.3f}",
        "stopped": f"  # {texts['stopped']}",
    }
    return f"{code}print(model.loss(validation)){comments.get(result.status, '')}\n"


def _format_call(leading_arguments: str, keywords: Mapping[str, Any]) -> str:
    return ", ".join([leading_arguments, *(f"{name}={keywords[name]!r}" for name in keywords)])
