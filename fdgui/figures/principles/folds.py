"""Show which points each fold of a resampling method trains on and validates on."""

import numpy as np

from engine.core.sample import Array
from engine.principles.resampling import ResamplingResult
from fdgui.figures.evaluation_grid import compute_axis_range
from fdgui.figures.interaction import Plot
from fdgui.figures.marks import Axis, Colour, Figure, Line, ReferenceLine
from fdgui.figures.plot_context import MAX_RESIDUAL_LINES
from fdgui.figures.polylines import join_segments
from fdgui.figures.principle_view import LearnerContext
from fdgui.figures.tabs import Tab

_MAX_FOLDS = 20  # more rows would overlap


def _list_folds(context: LearnerContext[ResamplingResult]) -> list[Array]:
    principle, snapshot = context.principle_result.principle, context.snapshot
    return principle.select_held_out_rows(snapshot.sample, snapshot.streams)


def can_draw_folds(context: LearnerContext[ResamplingResult]) -> bool:
    principle = context.principle_result.principle
    is_legible = principle.folds <= _MAX_FOLDS and context.snapshot.sample.n <= MAX_RESIDUAL_LINES
    return principle.has_folds and is_legible


def draw_block_boundaries(context: LearnerContext[ResamplingResult]) -> list[ReferenceLine]:
    """Draw a vertical line midway between each validation block and the point before it."""
    x = context.snapshot.sample.x[:, 0]
    starts = [start for rows in _list_folds(context) if (start := x[rows].min()) > x.min()]
    return [
        ReferenceLine(
            float(start + x[x < start].max()) / 2,
            "muted",
            dash="dotted",
            legend="" if index else "Block boundaries",
        )
        for index, start in enumerate(starts)
    ]


def _draw_folds_tab(context: LearnerContext[ResamplingResult]) -> list[Plot]:
    principle, sample = context.principle_result.principle, context.snapshot.sample
    x, folds = sample.x[:, 0], _list_folds(context)
    training_rows = [
        np.setdiff1d(principle.select_used_rows(sample, folds, index), rows)
        for index, rows in enumerate(folds)
    ]

    def draw_ticks(rows_by_fold: list[Array], colour: Colour, height: float, legend: str) -> Line:
        fold_numbers = np.repeat(np.arange(len(folds)) + 1.0, [len(r) for r in rows_by_fold])
        inputs = x[np.concatenate(rows_by_fold)]
        ticks = join_segments(inputs, fold_numbers - height / 2, inputs, fold_numbers + height / 2)
        return Line(*ticks, colour, 1.6, legend=legend)

    marks = (
        draw_ticks(training_rows, "sample", 0.2, "Training points"),
        draw_ticks(folds, context.colour, 0.5, "Validation points"),
    )
    x_axis = Axis(sample.names.inputs[0], compute_axis_range(x, None))
    y_axis = Axis("Fold", (len(folds) + 0.5, 0.5), integer_ticks=True)
    return [Plot(Figure(x_axis, y_axis, marks, "The points of each fold"))]


FOLDS_TAB = Tab("folds", "Folds", _draw_folds_tab, can_draw_folds)
