"""The page's settings, parsed from the query of its URL."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, get_args

from numbagpt.lab.hyperparameters import SLIDER_VALUES, Hyperparameters, get_text_defaults
from numbagpt.lab.toy_tasks import TOY_TASKS
from numbagpt.settings import Component, Language, OptimizerName

type Query = Mapping[str, str]
type InputName = Literal["paste", "upload"]

LIST_SOURCES = "default", "paste", "upload", *TOY_TASKS
TEXT_SOURCES = "shakespeare", "paste_text", "upload_text"
INPUT_BY_SOURCE: dict[str, InputName] = {
    "paste": "paste",
    "upload": "upload",
    "paste_text": "paste",
    "upload_text": "upload",
}
ENCODINGS = "cp1252", "cp1250", "cp1251", "mac_roman", "shift_jis", "gb18030", "utf-16-le"
READ_OPTION_NAMES = "column", "header", "split", "sheet", "encoding"


class PageSettings(NamedTuple):
    language: Language
    source: str
    read_options: dict[str, Any]  # keywords of `read_words` or `read_text`
    hyperparameters: Hyperparameters
    prompt: str  # of a text model's samples
    trace: str  # the input of the explain page


def parse_query(query: Query) -> PageSettings:
    """Return the settings. A missing or invalid value is replaced by the source's default."""
    source = _select_choice(query.get("source"), LIST_SOURCES + TEXT_SOURCES) or "default"
    return PageSettings(
        _select_choice(query.get("language"), get_args(Language)) or "en",
        source,
        _parse_read_options(query, source),
        _parse_hyperparameters(query, source),
        query.get("prompt", "ROMEO:" if source == "shakespeare" else ""),
        query.get("trace", ""),
    )


def get_control_values(settings: PageSettings) -> dict[str, object]:
    """Return the value of each control that has a default, by its name in the query."""
    values = settings.hyperparameters._asdict()
    without = values.pop("without")
    values |= {component: int(component not in without) for component in get_args(Component)}
    values |= {"source": settings.source, "prompt": settings.prompt}
    return {name: value for name, value in values.items() if value is not None}


def _select_choice(value: str | None, choices: Iterable[Any]) -> Any:
    return next((choice for choice in choices if str(choice) == value), None)


def _parse_hyperparameters(query: Query, source: str) -> Hyperparameters:
    optimizer = _select_choice(query.get("optimizer"), get_args(OptimizerName))
    without = [component for component in get_args(Component) if query.get(component) == "0"]
    if source in TEXT_SOURCES:
        defaults = get_text_defaults(optimizer) if optimizer else get_text_defaults()
        without = [component for component in without if component != "positions"]
    else:
        defaults = TOY_TASKS[source].hyperparameters if source in TOY_TASKS else Hyperparameters()
    overrides = {
        name: value
        for name, values in SLIDER_VALUES.items()
        if (value := _select_choice(query.get(name), values)) is not None
        and getattr(defaults, name) is not None
    }
    return defaults._replace(
        **overrides, optimizer=optimizer or defaults.optimizer, without=tuple(without)
    )


def _parse_read_options(query: Query, source: str) -> dict[str, Any]:
    """Return the options that are set. Each input has its own, such as `paste_column`."""
    if not (input_name := INPUT_BY_SOURCE.get(source)):
        return {}
    values = {name: query.get(f"{input_name}_{name}", "").strip() for name in READ_OPTION_NAMES}
    options = {"encoding": _select_choice(values["encoding"], ENCODINGS)}
    if source in LIST_SOURCES:
        options["header"] = {"yes": True, "no": False}.get(values["header"])
        options["sheet"] = values["sheet"] or None
        if values["split"] in ("cells", "lines"):
            options[values["split"]] = True
        else:
            options["column"] = values["column"] or None
    return {name: value for name, value in options.items() if value is not None}
