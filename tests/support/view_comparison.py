"""Compares what the window displays with a fresh run of its scene."""

import dataclasses
import time
from contextlib import suppress

import numpy as np

from engine.core.errors import Refusal
from engine.core.progress import Cancelled, report_progress_to
from engine.experiments.runner import ExperimentRunner
from fdgui.figures.view_updates import generate_view_updates


def list_stale_views(workspace, scene, timeout):
    """Return the names of the views that differ from a fresh run of `scene` at the current size.

    Return None if that run is refused or takes longer than `timeout` seconds.
    """
    deadline = time.perf_counter() + timeout

    def check_deadline(_):
        if time.perf_counter() > deadline:
            raise Cancelled

    size = workspace.main_grid_view.get_area_size()
    with suppress(Cancelled, Refusal), report_progress_to(check_deadline):
        updates = list(generate_view_updates(scene, size, ExperimentRunner()))
        main, table, side = (
            next(view for update in reversed(updates) if (view := getattr(update, name)))
            for name in ("main", "table", "side")
        )
        displayed_side = workspace.side_pane.content
        pairs = {
            "main": (workspace.main_grid_view.content.grid, main.grid),
            "table": (workspace.risk_table.table, table),
            "side": (displayed_side.plots.grid, side.plots.grid),
            "tabs": (displayed_side[1:], side[1:]),
        }
        return [name for name, pair in pairs.items() if not is_approximately_equal(*pair)]
    return None


def is_approximately_equal(a, b):
    """Compare figures or tables recursively, within rounding error."""
    if dataclasses.is_dataclass(a):
        field_names = [field.name for field in dataclasses.fields(a)]
        return type(a) is type(b) and all(
            is_approximately_equal(getattr(a, name), getattr(b, name)) for name in field_names
        )
    if isinstance(a, tuple | list):
        return (
            isinstance(b, tuple | list)
            and len(a) == len(b)
            and all(map(is_approximately_equal, a, b, strict=True))
        )
    if isinstance(a, np.ndarray | float):
        return np.shape(a) == np.shape(b) and np.allclose(
            a, b, rtol=1e-6, atol=1e-9, equal_nan=True
        )
    return a == b
