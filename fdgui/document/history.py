"""Undo and redo stacks of immutable states."""

import math
import time
from collections import deque
from collections.abc import Hashable

_MAX_UNDO_STEPS = 500
_MERGE_TIMEOUT = 0.8  # seconds: changes with the same merge key within this time form one step


class UndoHistory[T]:
    def __init__(self) -> None:
        self._undo_stack: deque[T] = deque(maxlen=_MAX_UNDO_STEPS)
        self._redo_stack: list[T] = []
        self._open_step: tuple[Hashable, float] | None = None  # (merge key, time of last change)
        self._is_grouping = False

    @property
    def can_undo(self) -> bool:
        return bool(self._undo_stack)

    @property
    def can_redo(self) -> bool:
        return bool(self._redo_stack)

    def record_change(
        self, before: T, after: T, merge_key: Hashable = None, preserve_redo: bool = False
    ) -> None:
        """Record a change from `before` to `after`.

        It joins the open step while grouping is on, or if it repeats that step's `merge_key`
        within `_MERGE_TIMEOUT`.
        """
        now = time.monotonic()
        is_mergeable = (
            self._open_step
            and merge_key
            and self._open_step[0] == merge_key
            and now - self._open_step[1] < _MERGE_TIMEOUT
        )
        if not preserve_redo:
            self._redo_stack.clear()
        if not (self._open_step and (self._is_grouping or is_mergeable)):
            self._undo_stack.append(before)
        self._open_step = merge_key, now
        if self._undo_stack[-1] == after:  # the step has no net effect
            self._undo_stack.pop()
            self._open_step = None

    def suspend_merge_timeout(self) -> None:
        """Let the next change with the same merge key join the open step, with no timeout."""
        self._open_step = self._open_step and (self._open_step[0], math.inf)

    def set_grouping(self, is_grouping: bool) -> None:
        """While `is_grouping` is true, as during a drag, all changes form one step."""
        if is_grouping != self._is_grouping:
            self._is_grouping, self._open_step = is_grouping, None

    def undo(self, current_state: T) -> T:
        self._redo_stack.append(current_state)
        self._open_step = None
        return self._undo_stack.pop()

    def redo(self, current_state: T) -> T:
        self._undo_stack.append(current_state)
        self._open_step = None
        return self._redo_stack.pop()
