"""Render a model's values as one HTML file with inline style, script and texts."""

import html
import re
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from numbagpt.data.text_io import FilePath
from numbagpt.explain.serialization import JsonObject
from numbagpt.explain.templating import create_environment, load_texts
from numbagpt.settings import Language
from numbagpt.system.files import save_files

_PACKAGE_DIRECTORY = Path(__file__).parent
# Each stage has a template, a script and a table of texts under its name.
_STAGES = ("tokens", "embeddings", "attention", "mlp", "sampling", "loss", "learning", "replay")
_SHARED_SCRIPTS = ("state", "arrays", "number_format", "dom", "formulas", "charts", "projection")
_TEXT_SCRIPTS = ("merges", "alibi", "paragraph")


class Page(str):
    """A page's HTML. A notebook displays it."""

    def save(self, path: FilePath, force: bool = False) -> None:
        """Write the page. An existing file is replaced only with `force`."""
        save_files({path: self.encode()}, force)

    def __repr__(self) -> str:
        return f"<Page: {len(self):,} characters of HTML>"

    def _repr_html_(self) -> str:
        # The iframe isolates the page's CSS and globals from the notebook and from other pages.
        return (
            '<iframe title="numbagpt explain" sandbox="allow-scripts" '
            f'style="width: 100%; height: 720px; border: 0" srcdoc="{html.escape(self)}"></iframe>'
        )


def render_page(data: JsonObject, language: Language) -> Page:
    stages = [stage for stage in _STAGES if stage != "replay" or data["snapshots"]]
    scripts = [*_SHARED_SCRIPTS, *(_TEXT_SCRIPTS if data["is_text"] else ()), *stages, "controls"]
    template = _get_environment().get_template("page.html")
    return Page(
        template.render(
            data=data,
            language=language,
            stages=stages,
            texts=_load_page_texts(language, data["is_text"]),
            style=Markup("".join(_read_asset(f"style/{name}.css") for name in ("page", "charts"))),
            script=Markup("\n".join(_read_asset(f"script/{name}.js") for name in scripts)),
        )
    )


def _load_page_texts(language: Language, is_text: bool) -> JsonObject:
    """Return the tables of a word model's page. A text model's page overrides and adds keys."""
    tables = load_texts(_PACKAGE_DIRECTORY / "texts", language)
    if is_text:
        for name, table in load_texts(_PACKAGE_DIRECTORY / "texts/text_model", language).items():
            tables[name] |= table
    return tables


@cache
def _get_environment() -> jinja2.Environment:
    """Return one shared environment: compiling the templates takes most of a page's time."""
    environment = create_environment(_PACKAGE_DIRECTORY / "templates")
    environment.filters["expand_slots"] = _expand_slots
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment


def _read_asset(relative_path: str) -> str:
    return (_PACKAGE_DIRECTORY / relative_path).read_text(encoding="utf-8")


def _expand_slots(markup: str) -> Markup:
    """Return trusted `markup` with each `{name}` replaced by an element that the script fills."""
    return Markup(re.sub(r"\{(\w+)\}", r'<span data-value="\1"></span>', markup))
