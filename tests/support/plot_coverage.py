"""Measures how much of a page its plots cover, and how much of each axis the data spans."""

from copy import replace

import numpy as np

from engine.core.sample import TASKS
from fdgui import experiment
from fdgui.figures.marks import Band, Line, Markers, Rug, ValueMarkers

MIN_PLOT_FRACTION, MIN_AXIS_FRACTION = 0.6, 0.7
_MIN_UNION_FRACTION = 0.9  # of a shared axis that cannot be narrower without cropping points


def build_default_scenes():
    """Return each task's default scene and some grids, by name."""
    polynomials = [{"family": {"degree": degree}} for degree in (0, 1, 2, 3, 5, 9)]
    neighbours = [{"family": {"kind": "neighbours", "k": k}} for k in (1, 3, 5, 9, 15, 31)]
    return {task: experiment(task=task) for task in TASKS} | {
        "six polynomials": experiment(learners=polynomials),
        "six classifiers": experiment(task="classification", learners=neighbours),
        "two classifiers": experiment(
            task="classification", learners=neighbours[::4], view={"layout": "grid"}
        ),
        "four classifiers": experiment(task="classification", learners=neighbours[:4]),
        "four quantizers": experiment(task="quantization", view={"vary": "seed"}),
    }


def build_sample_grid(task, panel_count):
    """Return the default scene of `task` on `panel_count` fresh samples."""
    view = {"vary": "seed", "values": list(range(1, panel_count + 1))}
    return experiment(task=task, view=view if panel_count > 1 else {})


def limit_repetitions(scene):
    return replace(scene, study=replace(scene.study, repeats=2))


def compute_content_area(figure_items):
    """Return the area of the figures with their axes and titles, without the empty bands."""
    return sum(item.content_rect.width() * item.content_rect.height() for item in figure_items)


def list_loose_axes(figure_items, scene):
    """Return (panel index, axis name, fraction) for each default range that is too wide.

    Every panel's data must span `MIN_AXIS_FRACTION`, unless the axis is shared with other samples
    that together fill it. A range that `scene` sets explicitly is not a default.
    """
    items = [item for item in figure_items if item.has_axes]
    all_extents = [_compute_extents(item.figure, item.projection.ranges) for item in items]
    loose_axes = []
    for index, (item, extents) in enumerate(zip(items, all_extents, strict=True)):
        for name, (low, high) in zip("xy", item.projection.ranges, strict=True):
            if name not in extents or getattr(scene.view, name):
                continue
            fraction = np.ptp(extents[name]) / (high - low)
            union_span = np.ptp([other[name] for other in all_extents if name in other])
            if fraction < MIN_AXIS_FRACTION and union_span < _MIN_UNION_FRACTION * (high - low):
                loose_axes.append((index, name, float(fraction)))
    return loose_axes


def _compute_extents(figure, ranges):
    """Return the extent of the visible points and curves by axis name, within `ranges`.

    A curve counts only for y, since it crosses the whole x range; a true density also counts for
    x where it is visibly above zero. Boundaries, which cross the whole plane, do not count.
    """
    x_values, y_values = [], []
    for mark in figure.marks:
        if isinstance(mark, Markers | ValueMarkers | Rug):
            x_values.append(mark.x)
        if isinstance(mark, Band) and mark.legend == "Test p(x)":  # where the test inputs fall
            density = mark.high - mark.low
            x_values.append(mark.x[density > 0.05 * density.max()])
        if isinstance(mark, Line) and mark.legend == "Truth p(x)" and not figure.equal_scales:
            x_values.append(mark.x[mark.y > 0.02 * np.nanmax(mark.y)])
        if isinstance(mark, Line) and mark.legend == "Truth F(x)":  # the same density, cumulated
            x_values.append(mark.x[(mark.y > 0.01) & (mark.y < 0.99)])
        if isinstance(mark, Markers | ValueMarkers) or (
            isinstance(mark, Line) and not figure.equal_scales
        ):
            y_values.append(mark.y)
    return {
        name: (np.nanmin(visible_values), np.nanmax(visible_values))
        for name, values, limits in zip("xy", (x_values, y_values), ranges, strict=True)
        if values
        for visible_values in [np.concatenate(values).clip(*limits)]
    }
