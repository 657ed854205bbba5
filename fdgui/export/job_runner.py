"""The interface through which the exporter runs slow jobs, none of which uses Qt."""

from collections.abc import Callable
from typing import Protocol


class JobRunner(Protocol):
    """Runs `job` and returns its result. The window uses a thread, to stay responsive."""

    def __call__[T](self, job: Callable[[], T], /) -> T: ...


def run_synchronously[T](job: Callable[[], T], /) -> T:
    return job()
