"""A line on the terminal that shows the progress of a long command, and the time left."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from engine.core.progress import report_progress_to

_DELAY_SECONDS, _REDRAW_SECONDS = 1.5, 0.25
_BAR_WIDTH = 20
_RESTART_DROP = 0.25  # a smaller drop in the fraction is a nested solver's, not a new stage
_MIN_MEASURED_FRACTION, _MIN_MEASURED_SECONDS = 0.001, 1.0  # before the time left is estimated

_lock = threading.RLock()  # held while the line is written or must stay erased
_active_line: ProgressLine | None = None


class ProgressLine:
    """Draws `fraction_done` on one line of `stream`. Times are in seconds from the start."""

    def __init__(self, stream: TextIO) -> None:
        self.fraction_done = 0.0
        self._stream, self._drawn_width = stream, 0
        self._shown_fraction = self._stage_start = 0.0

    def set_fraction(self, fraction_done: float) -> None:
        self.fraction_done = fraction_done

    def format_text(self, elapsed: float) -> str:
        """Return the line at the time `elapsed`. Its fraction drops only when a stage begins."""
        fraction = min(self.fraction_done, 0.999)
        if fraction < self._shown_fraction - _RESTART_DROP:
            self._shown_fraction, self._stage_start = fraction, elapsed
        self._shown_fraction = fraction = max(fraction, self._shown_fraction)
        bar = ("#" * int(fraction * _BAR_WIDTH)).ljust(_BAR_WIDTH, "-")
        text = f"[{bar}] {int(100 * fraction):2}%  {_format_duration(elapsed)} elapsed"
        stage_seconds = elapsed - self._stage_start
        if fraction < _MIN_MEASURED_FRACTION or stage_seconds < _MIN_MEASURED_SECONDS:
            return text
        seconds_left = max(stage_seconds * (1 - fraction) / fraction, 1)
        return f"{text}, about {_format_duration(seconds_left)} left"

    def redraw_until(self, is_finished: threading.Event) -> None:
        start_time, timeout = time.monotonic(), _DELAY_SECONDS
        while not is_finished.wait(timeout):
            self.write_text(self.format_text(time.monotonic() - start_time))
            timeout = _REDRAW_SECONDS
        self.write_text("")

    def write_text(self, text: str) -> None:
        """Replace the line with `text`. A closed terminal must not fail the command."""
        with _lock, suppress(OSError, ValueError):
            if text or self._drawn_width:
                # A line that wraps could not be overwritten. An unknown width is 0.
                text = text[: (os.get_terminal_size(self._stream.fileno()).columns or 80) - 1]
                self._stream.write(f"\r{text.ljust(self._drawn_width)}\r{text}")
                self._stream.flush()
                self._drawn_width = len(text)


@contextmanager
def show_progress() -> Iterator[None]:
    """Show the block's progress on standard error after a delay, if that is a terminal."""
    global _active_line
    if not (sys.stderr and sys.stderr.isatty()):
        yield
        return
    _active_line = line = ProgressLine(sys.stderr)
    is_finished = threading.Event()
    # A thread keeps the clock running through a library call that has no checkpoints.
    thread = threading.Thread(target=line.redraw_until, args=(is_finished,), daemon=True)
    thread.start()
    try:
        with report_progress_to(line.set_fraction):
            yield
    finally:
        is_finished.set()
        thread.join()
        _active_line = None


@contextmanager
def hide_progress() -> Iterator[None]:
    """Erase the progress line, if any, so that the block can print."""
    with _lock:
        if _active_line:
            _active_line.write_text("")
        yield


def _format_duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
