"""Progress callbacks, and the progress bar."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from numbagpt.errors import SettingsError

if TYPE_CHECKING:
    from rich.segment import Segment

_BAR_WIDTH = 24
_REFRESH_SECONDS = 0.1


class _ProgressFields(NamedTuple):
    step: int
    steps: int
    loss: float  # the mean training loss since the previous call
    validation_loss: float | None  # the latest


class Progress(_ProgressFields):
    """The argument of a `progress` callback, which is called many times a second."""

    model: Callable[[], Any]  # during the callback, it returns a copy of the current model

    def __reduce__(self) -> tuple[type[Progress], tuple[object, ...]]:
        return Progress, tuple(self)


type ProgressCallback = Callable[[Progress], object]


@contextmanager
def open_progress_callback(progress: ProgressCallback | bool | None) -> Iterator[ProgressCallback]:
    """Yield the callback for the option `progress`."""
    if callable(progress):
        yield progress
    elif progress is True:
        bar = _ProgressBar()
        try:
            yield bar.update
        finally:
            bar.close()
    elif progress in (None, False):
        yield lambda _: None
    else:
        raise SettingsError(f"progress must be True or a function, not {progress!r:.40}.")


class _ProgressBar:
    """One line between carriage returns, which a terminal and a notebook both overwrite.

    rich's `Live` display is not used: a notebook ignores its cursor movements, and a killed process
    would leave the terminal's cursor hidden.
    """

    def __init__(self) -> None:
        from rich import progress
        from rich.console import Console

        # A notebook shows stderr in red, and cannot overwrite a line that has colour codes.
        is_notebook = "ipykernel" in sys.modules
        self._console = Console(
            stderr=not is_notebook,
            force_terminal=False if is_notebook else None,
            force_jupyter=False,
        )
        self._display = progress.Progress(
            progress.BarColumn(_BAR_WIDTH),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(compact=True),
            progress.TextColumn("{task.description}"),
            console=self._console,
        )
        self._task = self._display.add_task("")
        self._last_step, self._next_refresh_time, self._line_width = sys.maxsize, 0.0, 0

    def update(self, progress: Progress) -> None:
        if progress.step < self._last_step:  # a new run; resumed steps must not count as speed
            self._display.reset(self._task, total=progress.steps, completed=progress.step)
        self._last_step = progress.step
        if time.monotonic() < self._next_refresh_time and progress.step < progress.steps:
            return
        self._next_refresh_time = time.monotonic() + _REFRESH_SECONDS
        description = f"loss {progress.loss:.3f}"
        if progress.validation_loss is not None:
            description += f", validation {progress.validation_loss:.3f}"
        self._display.update(self._task, completed=progress.step, description=description)
        self._write_line(self._console.render_lines(self._display, pad=False)[0])

    def close(self) -> None:
        if self._line_width:
            self._write_line([])

    def _write_line(self, segments: list[Segment]) -> None:
        from rich.segment import Segment, Segments

        width = Segment.get_line_length(segments)
        padding = Segment(" " * (self._line_width - width) + "\r")
        self._console.print(Segments([Segment("\r"), *segments, padding]), crop=False)
        self._line_width = width
