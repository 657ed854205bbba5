"""Keeps exceptions from propagating into Qt, where PySide can crash while reporting them."""

import sys
from collections.abc import Callable
from functools import wraps


def report_exceptions[**P, R: (None, bool)](method: Callable[P, R]) -> Callable[P, R]:
    """Wrap `method` to pass exceptions to `sys.excepthook` and return False (event not handled)."""

    @wraps(method)
    def call_method(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return method(*args, **kwargs)
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)
            return False  # type: ignore[return-value]

    return call_method
