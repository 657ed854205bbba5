"""The partial dependence of each fit on one column, over the data."""

from copy import replace
from typing import NamedTuple

import numpy as np

from engine.core.sample import Array
from engine.diagnostics.input_effects import compute_partial_dependence, select_representative_rows
from engine.models.base import Model
from engine.sources.base import GroundTruth
from fdgui.figures.evaluation_grid import cache_per_object, compute_span, pad_range
from fdgui.figures.interaction import Plot, Readout
from fdgui.figures.marks import Axis, Line, Mark, Markers, Range
from fdgui.figures.number_format import format_coordinate
from fdgui.figures.plot_context import PlotContext, draw_truth_line
from fdgui.figures.polylines import Polyline, join_curves, join_segments
from fdgui.figures.tasks.classification import (
    compute_row_heights,
    draw_class_points,
    select_posterior_curves,
)
from fdgui.figures.tasks.regression import compute_output_range

from .layers import build_plot, compute_prediction_budget, draw_errors, get_plotted_function
from .projection import Projection

_LEVEL_HALF_WIDTH = 0.36  # of the line across a category


class _Curves(NamedTuple):
    nodes: Array
    values: Array  # a row for each curve
    row_count: int  # of the sample's rows that are averaged


def draw_partial_dependence(context: PlotContext, projection: Projection) -> Plot:
    sample = context.sample
    x_axis = replace(projection.axes[0], range=context.view.x or projection.axes[0].range)
    heights, sample_marks = _draw_sample(projection)
    marks = list(sample_marks)
    if sample.class_count:
        marks += draw_errors(context, projection, projection.points[:, 0], heights)
    if context.truth:
        nodes, values, _ = _compute_curves(context.truth, projection, x_axis.range)
        marks.append(draw_truth_line(*_join_values(projection, nodes, values), "Truth"))
    # Several classes need the colours, so only one learner is drawn.
    fits = [fit for fit in context.fits if sample.class_count <= 2 or fit is context.selected_fit]
    curves = [_compute_curves(fit.model, projection, x_axis.range) for fit in fits]
    for fit, (nodes, values, _) in zip(fits, curves, strict=True):
        for index, curve in enumerate(values):
            x, y = _join_values(projection, nodes, curve[None])
            colour, legend = (f"class{index}", "") if len(values) > 1 else (fit.colour, fit.name)
            marks.append(Line(x, y, colour, halo=True, legend=legend, role="fit"))
    y_axis = _build_output_axis(context)

    def format_readout(x: float, y: float) -> Readout:
        lines = []
        for fit, (nodes, values, _) in zip(fits, curves, strict=True):
            at_node = values[:, np.abs(nodes - x).argmin()]
            texts = (format_coordinate(value, compute_span(y_axis.range)) for value in at_node)
            lines.append((fit.colour, f"{fit.letter}: {', '.join(texts)}"))
        return lines

    method = "partial dependence" * (len(sample.names.columns) > 1)
    if method and len(fits) < len(context.fits) and fits:
        method += f" of {fits[0].letter}"
    row_count = min((curve.row_count for curve in curves), default=sample.n)
    if method and row_count < sample.n:
        method += f", mean of {row_count} rows"
    return build_plot(context, projection, (x_axis, y_axis), marks, method, heights, format_readout)


def _build_output_axis(context: PlotContext) -> Axis:
    names = context.sample.names
    if not names.classes:
        return Axis(names.output, context.view.y or compute_output_range(context))
    label = f"P({names.classes[1] if len(names.classes) == 2 else 'class'} | x)"
    if letters := [fit.letter for fit in context.fits if not fit.has_probabilities]:
        label += f";  for {', '.join(letters)}, a squashed score"
    lowest = float(compute_row_heights(len(names.classes)).min())
    return Axis(label, context.view.y or pad_range((lowest, 1), 0.07))


@cache_per_object
def _draw_sample(projection: Projection) -> tuple[Array, list[Mark]]:
    """Return each row's vertical coordinate, and the markers."""
    sample, rows = projection.sample, projection.rows
    x = projection.points[rows, 0]
    if not sample.class_count:
        markers = Markers(x, sample.y[rows], "sample", opacity=0.5, legend="Sample", role="sample")
        return sample.y, [markers]
    heights = compute_row_heights(sample.class_count)[sample.y]
    return heights, draw_class_points(x, heights[rows], sample.y[rows], sample.names.classes)


@cache_per_object
def _compute_curves(
    function: Model | GroundTruth, projection: Projection, limits: Range
) -> _Curves:
    sample, (column,) = projection.sample, projection.columns
    budget = compute_prediction_budget(function, sample)
    nodes = np.arange(float(len(column.categories)))
    if not column.categories:
        nodes = np.linspace(*limits, int(np.sqrt(budget)))
    background = select_representative_rows(sample, budget // len(nodes)).x
    predict = get_plotted_function(function, sample)
    values = compute_partial_dependence(predict, background, column, nodes)
    curves = select_posterior_curves(values) if sample.class_count else values[None]
    return _Curves(nodes, curves, len(background))


def _join_values(projection: Projection, nodes: Array, values: Array) -> Polyline:
    """Return a curve for each row of `values`, or for categories a level at each of `nodes`."""
    if not projection.columns[0].categories:
        return join_curves(nodes, values)
    x, y = np.tile(nodes, len(values)), values.ravel()
    return join_segments(x - _LEVEL_HALF_WIDTH, y, x + _LEVEL_HALF_WIDTH, y)
