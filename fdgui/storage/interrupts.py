"""Defer Ctrl+C and termination requests while files are being written."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def defer_interrupts() -> Iterator[None]:
    """Deliver a SIGINT or SIGTERM that arrives within the block only when the block has ended."""
    if threading.current_thread() is not threading.main_thread():  # which alone may set handlers
        yield
        return
    received_signals: list[int] = []
    previous_handlers = {
        signal_number: signal.signal(signal_number, lambda n, _: received_signals.append(n))
        for signal_number in (signal.SIGINT, signal.SIGTERM)
        if signal.getsignal(signal_number) is not None  # one set outside Python is unrestorable
    }
    try:
        yield
    finally:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)
        if received_signals:
            signal.raise_signal(received_signals[0])
