"""Held-out predictions against the actual outputs, and their residuals."""

import numpy as np

from engine.core.sample import Array
from engine.evaluation.predictions import Predictions
from fdgui.figures.evaluation_grid import compute_span, pad_range
from fdgui.figures.interaction import Plot
from fdgui.figures.marks import Axis, Figure, Line, Mark, Markers, Range, ReferenceLine
from fdgui.figures.number_format import format_number
from fdgui.figures.principle_view import LearnerContext
from fdgui.figures.row_table import add_point_rows

from .context import build_held_out_tab, build_prediction_column, describe_origin


def _select_visible(predictions: Predictions) -> Array:
    """Return a mask without the predictions that are undefined, or would flatten the others."""
    y = predictions.sample.y
    limits = pad_range((y.min(), y.max()), 1)
    return np.asarray(np.abs(predictions.values - np.mean(limits)) <= compute_span(limits) / 2)


def _compute_range(*blocks: Array) -> Range:
    values = np.concatenate(blocks)
    return pad_range((values.min(), values.max()), 0.06)


def _draw_scatter(
    context: LearnerContext,
    predictions: Predictions,
    title: str,
    axes: tuple[Axis, Axis],
    coordinates: tuple[Array, Array],
    reference: Mark,
) -> Plot:
    is_visible = _select_visible(predictions)
    x, y = (values[is_visible] for values in coordinates)
    title = f"{title}, {describe_origin(predictions)}"
    if hidden_count := len(is_visible) - len(x):
        title += f"  ({hidden_count:,} out of view)"
    marks = Markers(x, y, context.colour, size=6, opacity=0.6), reference
    plot = Plot(Figure(*axes, marks, title))
    columns = [build_prediction_column(predictions)]
    return add_point_rows(plot, predictions.sample, coordinates, columns)


def _draw_predicted_against_actual(context: LearnerContext, predictions: Predictions) -> Plot:
    sample, values = predictions.sample, predictions.values
    limits, name = (
        _compute_range(sample.y, values[_select_visible(predictions)]),
        sample.names.output,
    )
    axes = Axis(f"Actual {name}", limits), Axis(f"Predicted {name}", limits)
    ends = np.array(pad_range(limits, 1))
    diagonal = Line(ends, ends, "foreground", 1.5, "dashed")
    r_squared = predictions.r_squared
    title = "Predictions" if r_squared is None else f"R² = {format_number(r_squared, 3)}"
    return _draw_scatter(context, predictions, title, axes, (sample.y, values), diagonal)


def _draw_residuals(context: LearnerContext, predictions: Predictions) -> Plot:
    sample, values = predictions.sample, predictions.values
    residuals, is_visible = sample.y - values, _select_visible(predictions)
    x_range = _compute_range(values[is_visible] if is_visible.any() else sample.y)
    y_range = _compute_range(residuals[is_visible], -residuals[is_visible], np.zeros(1))
    axes = Axis(f"Predicted {sample.names.output}", x_range), Axis("Actual − predicted", y_range)
    zero_line = ReferenceLine(0, "foreground", is_vertical=False, dash="dashed")
    return _draw_scatter(context, predictions, "Residuals", axes, (values, residuals), zero_line)


TABS = (
    build_held_out_tab("predicted", "Predicted", "regression", _draw_predicted_against_actual),
    build_held_out_tab("residuals", "Residuals", "regression", _draw_residuals),
)
