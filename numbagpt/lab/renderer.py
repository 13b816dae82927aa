"""The page's HTML in one language. The templates escape all user input."""

from functools import cache
from pathlib import Path
from typing import Any, get_args

from numbagpt import Model, NumbaGPTError
from numbagpt.explain.templating import create_environment, load_texts
from numbagpt.lab import chart, page_settings
from numbagpt.lab.diagnosis import diagnose_run
from numbagpt.lab.experiment import ExperimentResult
from numbagpt.lab.hyperparameters import SLIDER_VALUES
from numbagpt.lab.remedies import iter_remedies
from numbagpt.lab.session import Session
from numbagpt.lab.snippet import build_snippet
from numbagpt.lab.sources import DatasetRequest
from numbagpt.lab.text_samples import generate_text, select_earlier_steps
from numbagpt.settings import Component, Language

_PACKAGE_DIRECTORY = Path(__file__).parent
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


class PageRenderer:
    def __init__(self, language: Language) -> None:
        self._language: Language = language
        self.texts = load_texts(_PACKAGE_DIRECTORY / "texts", language)
        self._environment = create_environment(_PACKAGE_DIRECTORY / "templates")
        self._environment.filters["format_number"] = self._format_number
        self._environment.filters["format_tick"] = self._format_tick
        self._environment.globals |= {
            "texts": self.texts,
            "chart": chart,
            "diagnose_run": diagnose_run,
            "generate_text": generate_text,
            "select_earlier_steps": select_earlier_steps,
        }
        self._macros: Any = self._environment.get_template("sections.html").module

    def render_page(self) -> str:
        """Return the page with its form. It has no user data, since it needs no token."""
        return self._environment.get_template("page.html").render(
            page_settings=page_settings, sliders=SLIDER_VALUES, components=get_args(Component)
        )

    def render_fragments(self, session: Session, prompt: str) -> dict[str, str]:
        """Return the content of the page's variable elements, by id."""
        assert session.request
        fragments = dict.fromkeys(("summary", "results", "samples", "sweep", "snippet"), "")
        if session.error:
            return fragments | {"summary": self.render_input_error(session.error, session.request)}
        assert session.latest
        runs = {"latest": session.latest.results[0]}
        if session.pinned and session.pinned.dataset is session.dataset:
            runs["pinned"] = session.pinned.results[0]
        has_hidden_pin = session.pinned and "pinned" not in runs
        snippet = build_snippet(session.request, runs["latest"], self.texts["snippet"])
        return {
            "summary": self._macros.render_summary(session.dataset, has_hidden_pin),
            "results": self.render_results(runs),
            "samples": self._macros.render_samples(session.dataset, runs, prompt),
            "sweep": self._macros.render_sweep(session.sweep) if session.sweep else "",
            "snippet": self._macros.render_code(snippet),
        }

    def render_results(self, runs: dict[str, ExperimentResult]) -> str:
        """Return the status, the charts and the table of the runs "latest" and "pinned"."""
        return str(self._macros.render_results(runs["latest"].dataset, runs))

    def render_input_error(self, error: NumbaGPTError, request: DatasetRequest) -> str:
        """Return the message for the error's code, and a button for each remedy."""
        if not (message := self.texts["input_errors"].get(error.code)):
            return str(self._macros.render_error(self.texts["errors"]["input"], str(error)))
        line_number = error.fields.get("line_number")
        location = [request.file.name, line_number and self.texts["line"].format(line_number)]
        return str(
            self._macros.render_input_error(
                error.code,
                ", ".join(filter(None, location)),
                message.format(**error.fields),
                list(iter_remedies(error, request)),
            )
        )

    def render_explain_page(self, result: ExperimentResult, text: str) -> str:
        """Return the explain page for `text` in an iframe, or "" without a text or a model."""
        if not (text.strip() and (model := result.model)):
            return ""
        try:
            page = model.explain(text, language=self._language, seed=result.hyperparameters.seed)
        except NumbaGPTError as error:
            if isinstance(model, Model):
                message = self.texts["errors"]["word"].format(
                    word=text[:40], alphabet=model.alphabet, max_length=model.settings.context - 1
                )
                return str(self._macros.render_error(message, ""))
            return str(self._macros.render_error(self.texts["errors"]["text"], str(error)))
        return page._repr_html_()

    def _format_number(self, value: float | None, decimal_count: int | None = None) -> str:
        """Return `value` with the language's separators, or a dash for None."""
        if value is None:
            return "–"
        text = f"{value:,.10g}" if decimal_count is None else f"{value:,.{decimal_count}f}"
        return text.translate(str.maketrans(",.-", self.texts["separators"] + "−"))

    def _format_tick(self, value: float) -> str:
        """Return `value`, as a multiple of a power of 10 if it is large."""
        if value < 1e6:
            return self._format_number(value)
        mantissa, _, exponent = f"{value:.3e}".partition("e+")
        factor = "" if float(mantissa) == 1 else f"{self._format_number(float(mantissa))}·"
        return f"{factor}10{exponent.lstrip('0').translate(_SUPERSCRIPTS)}"


@cache
def get_renderer(language: Language) -> PageRenderer:
    return PageRenderer(language)
