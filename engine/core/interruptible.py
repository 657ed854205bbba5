"""Run a library call that has no checkpoints of its own, so that it can still be cancelled."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from .progress import checkpoint

if TYPE_CHECKING:
    from concurrent.futures import Future

_POLL_SECONDS = 0.01
# A cancelled call runs to its end. The limit keeps a dragged slider from piling them up.
_free_threads = threading.Semaphore(2)


def call_interruptibly[T](function: Callable[[], T]) -> T:
    """Return `function()`, computed on a daemon thread while this one passes checkpoints."""
    from concurrent.futures import Future, wait

    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(function())
        except BaseException as error:  # raised again by `future.result`
            future.set_exception(error)
        finally:
            _free_threads.release()

    while not _free_threads.acquire(timeout=_POLL_SECONDS):
        checkpoint()
    threading.Thread(target=run, name="estimator", daemon=True).start()
    while wait([future], _POLL_SECONDS).not_done:
        checkpoint()
    return future.result()
