"""The Jinja set-up and the translated texts, for the explain page and the lab."""

import tomllib
from pathlib import Path
from typing import Any

import jinja2

from numbagpt.settings import Language


def create_environment(template_directory: Path) -> jinja2.Environment:
    """Return a new environment that escapes every value and rejects undefined variables."""
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(template_directory),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def load_texts(text_directory: Path, language: Language) -> dict[str, Any]:
    """Return the tables of `<text_directory>/<language>.toml`."""
    return tomllib.loads((text_directory / f"{language}.toml").read_text(encoding="utf-8"))
