"""Handling of SIGINT (Ctrl-C), and of SIGTERM from `kill`, a container or a job scheduler."""

import signal
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NoReturn

SIGTERM_EXIT_CODE = 128 + signal.SIGTERM  # as a shell reports it
_DEBOUNCE_SECONDS = 0.1  # `timeout` and other wrappers forward a signal a second time


class SecondInterrupt(KeyboardInterrupt):
    """A second Ctrl-C, which must exit at once. A kernel may still be running in another thread."""


def exit_on_sigterm() -> AbstractContextManager[None]:
    """Make SIGTERM unwind the stack like Ctrl-C, so that temporary files are removed."""
    return _install_handler(signal.SIGTERM, _raise_system_exit)


@contextmanager
def defer_signals() -> Iterator[Collection[int]]:
    """Yield the signals received so far, and raise for them when the block ends.

    A second Ctrl-C raises at once.
    """
    first_arrival_times: dict[int, float] = {}

    def record_signal(signal_number: int, _: object) -> None:
        now = time.monotonic()
        elapsed_seconds = now - first_arrival_times.setdefault(signal_number, now)
        if signal_number == signal.SIGINT and elapsed_seconds > _DEBOUNCE_SECONDS:
            raise SecondInterrupt

    with (
        _install_handler(signal.SIGINT, record_signal),
        _install_handler(signal.SIGTERM, record_signal),
    ):
        yield first_arrival_times
    if signal.SIGTERM in first_arrival_times:
        _raise_system_exit()
    if first_arrival_times:
        raise KeyboardInterrupt


def _raise_system_exit(*_: object) -> NoReturn:
    raise SystemExit(SIGTERM_EXIT_CODE)


@contextmanager
def _install_handler(signal_number: int, handler: Callable[[int, object], None]) -> Iterator[None]:
    """Install `handler` for the block, unless the host program handles or ignores the signal."""
    previous_handler = signal.getsignal(signal_number)
    is_main_thread = threading.current_thread() is threading.main_thread()
    replaceable_handlers = signal.SIG_DFL, signal.default_int_handler, _raise_system_exit
    if not is_main_thread or previous_handler not in replaceable_handlers:
        yield
        return
    signal.signal(signal_number, handler)
    try:
        yield
    finally:
        signal.signal(signal_number, previous_handler)
