"""YAML with the value types of `JSON_DECODER`, so that names such as `No` and `On` stay strings."""

import re
from json import JSONDecodeError
from typing import Any

from yaml import YAMLError
from yaml.composer import Composer
from yaml.cyaml import CBaseLoader

from numbagpt.data.wordlists.wordlist import NumericLiteral


class _Loader(Composer, CBaseLoader):
    """The fast C parser with the Python `Composer`, whose methods can be overridden."""

    __init__ = CBaseLoader.__init__

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.anchors = {}  # rejects aliases, which can expand exponentially
        return super().compose_node(parent, index)

    def construct_scalar(self, node: Any) -> Any:
        if not node.style and re.fullmatch(r"\d+\.\d+", node.value):
            return NumericLiteral(node.value)
        return "" if not node.style and node.value in ("null", "~") else node.value


def decode_yaml(text: str) -> Any:
    """Return the document. Raise `JSONDecodeError`, which locates a syntax error in `text`."""
    try:
        return _Loader(text).get_single_data()
    except YAMLError as error:
        offset = getattr(getattr(error, "problem_mark", None), "index", 0)
        raise JSONDecodeError(getattr(error, "problem", "invalid text"), text, offset) from None
