"""SIGINT and SIGTERM in a program that uses the Python API."""

import signal
import threading
import time
import weakref

import numpy as np
import pytest

from numbagpt.system.signals import SecondInterrupt, defer_signals
from numbagpt.system.thread_pool import run_interruptible
from support import TIMEOUT_SECONDS
from systems import on_posix


def test_repeated_sigterm_is_deferred_until_block_ends():
    with pytest.raises(SystemExit) as exit_info, defer_signals() as pending_signals:
        signal.raise_signal(signal.SIGTERM)
        time.sleep(0.15)  # longer than the debounce interval
        signal.raise_signal(signal.SIGTERM)
        received_signals = list(pending_signals)
    assert (received_signals, exit_info.value.code) == ([signal.SIGTERM], 143)
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


def test_custom_signal_handler_is_not_replaced():
    received_signals = []
    previous_handler = signal.signal(
        signal.SIGTERM, lambda number, _: received_signals.append(number)
    )
    try:
        with defer_signals() as pending_signals:
            signal.raise_signal(signal.SIGTERM)
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    assert received_signals and not pending_signals


@on_posix
def test_running_kernel_keeps_its_buffer_after_second_sigint():
    interrupted, checked, buffer_references = threading.Event(), threading.Event(), []

    def run_training():
        buffer = np.zeros(8)
        buffer_references.append(weakref.ref(buffer))

        def run_kernel():
            for _ in range(50):
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                if interrupted.wait(0.5):
                    break
            checked.wait(TIMEOUT_SECONDS)
            return buffer

        with defer_signals():
            run_interruptible(run_kernel)

    try:
        run_training()
    except SecondInterrupt:
        interrupted.set()
    is_allocated = buffer_references[0]() is not None
    checked.set()
    assert interrupted.is_set() and is_allocated
