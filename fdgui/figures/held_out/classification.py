"""The confusion matrix, ROC curves and calibration of held-out predictions."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from engine.core.sample import Array
from engine.diagnostics.classifier_curves import compute_calibration_curve, compute_roc_curve
from engine.evaluation.predictions import Predictions
from engine.experiments.experiment import format_learner_letter
from fdgui.figures.interaction import Interaction, Plot, Readout, RowTable
from fdgui.figures.marks import (
    Axis,
    Colour,
    ColourScale,
    Figure,
    Line,
    Mark,
    Markers,
    ScalarField,
    TextLabel,
)
from fdgui.figures.principle_view import LearnerContext
from fdgui.figures.row_table import add_point_rows, build_row_table
from fdgui.figures.tasks.classification import format_class_name
from fdgui.figures.tasks.main_plot import build_message_figure

from .context import build_held_out_tab, build_prediction_column, describe_origin

_UNIT_RANGE = -0.03, 1.03
_DIAGONAL = Line(np.arange(2.0), np.arange(2.0), "muted", 1.5, "dashed")
_MAX_VERTICES = 2000
_MIN_BIN_SIZE, _MAX_BIN_COUNT = 15, 10
_SHADING_LIMIT = 1.7  # a full cell stays light enough for its count to be read


class _BinaryProblem(NamedTuple):
    """One class against the rest."""

    name: str
    colour: Colour
    is_positive: Array
    scores: Array


def _draw_confusion_matrix(context: LearnerContext, predictions: Predictions) -> Plot:
    sample, counts = predictions.sample, predictions.confusion_matrix
    assert counts is not None
    names, extent = _list_class_names(context), (-0.5, sample.class_count - 0.5)
    last_index = sample.class_count - 1  # the first class is at the top
    fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    scale = ColourScale(0, _SHADING_LIMIT, context.colour)
    marks: list[Mark] = [ScalarField(fractions[::-1], extent, extent, scale, smooth=False)]
    marks += [
        TextLabel(j, last_index - i, f"{n:,}", "foreground" if n else "muted", (0.5, 0.5))
        for (i, j), n in np.ndenumerate(counts)
    ]

    def find_cell(x: float, y: float) -> tuple[int, int]:
        actual, predicted = np.rint([last_index - y, x]).clip(0, last_index)
        return int(actual), int(predicted)

    def format_readout(x: float, y: float) -> Readout:
        actual, predicted = cell = find_cell(x, y)
        text = f"{fractions[cell]:.1%} of {names[actual]} predicted as {names[predicted]}"
        return [("foreground", text)]

    def find_rows(x: float, y: float) -> RowTable | None:
        actual, predicted = find_cell(x, y)
        rows = np.flatnonzero((sample.y == actual) & (predictions.values == predicted))
        return build_row_table(sample, rows, [build_prediction_column(predictions)])

    figure = Figure(
        Axis(f"Predicted {sample.names.output}", extent, ticks=tuple(enumerate(names))),
        Axis(f"Actual {sample.names.output}", extent, ticks=tuple(enumerate(names[::-1]))),
        tuple(marks),
        f"Accuracy {counts.trace() / sample.n:.1%}, {describe_origin(predictions)}",
    )
    return Plot(figure, Interaction(format_readout, find_rows=find_rows))


def _list_class_names(context: LearnerContext) -> list[str]:
    labels = dict(enumerate(context.scene.labels.classes))
    return [labels.get(i) or name for i, name in enumerate(context.snapshot.sample.names.classes)]


def _iter_problems(
    context: LearnerContext, predictions: Predictions, needs_probabilities: bool
) -> Iterator[_BinaryProblem]:
    """Yield each learner for two classes, or else each class for the selected learner."""
    y, results = predictions.sample.y, context.snapshot.learner_results
    if predictions.sample.class_count > 2:
        for index, name in enumerate(_list_class_names(context)):
            scores = predictions.probabilities[:, index]
            yield _BinaryProblem(format_class_name(name), f"class{index}", y == index, scores)
        return
    for index, result in enumerate(results):
        is_eligible = not needs_probabilities or result.learner.has_probabilities("classification")
        held_out = result.risks.held_out if result.risks else None
        if is_eligible and held_out and held_out.sample.n == len(y):
            name = format_learner_letter(index) * (len(results) > 1)
            yield _BinaryProblem(name, f"learner{index}", y == 1, held_out.probabilities[:, 1])


def _describe_positive_class(context: LearnerContext) -> str:
    names = _list_class_names(context)
    return format_class_name(names[1]) if len(names) == 2 else "each class"


def _draw_roc_curves(context: LearnerContext, predictions: Predictions) -> Plot:
    marks: list[Mark] = []
    for name, colour, is_positive, scores in _iter_problems(context, predictions, False):
        if curve := compute_roc_curve(is_positive, scores):
            last_index = len(curve.true_positive_rates) - 1
            indices = np.unique(np.linspace(0, last_index, _MAX_VERTICES).round().astype(int))
            legend = ": ".join(filter(None, [name, f"AUC {curve.auc:.3f}"]))
            x, y = (rates[indices] for rates in curve)
            marks.append(Line(x, y, colour, 2.2, legend=legend))
    if not marks:
        return build_message_figure("An ROC curve needs held-out rows of at least two classes.")
    axes = Axis("False positive rate", _UNIT_RANGE), Axis("True positive rate", _UNIT_RANGE)
    title = f"ROC of {_describe_positive_class(context)}, {describe_origin(predictions)}"
    return Plot(Figure(*axes, (_DIAGONAL, *marks), title))


def _draw_calibration(context: LearnerContext, predictions: Predictions) -> Plot:
    sample = predictions.sample
    bin_count = int(np.clip(sample.n // _MIN_BIN_SIZE, 2, _MAX_BIN_COUNT))
    marks: list[Mark] = [_DIAGONAL]
    row_coordinates = None
    for name, colour, is_positive, scores in _iter_problems(context, predictions, True):
        x, y, bin_indices = compute_calibration_curve(is_positive, scores, bin_count)
        marks += [Line(x, y, colour, 2, legend=name), Markers(x, y, colour, size=7)]
        if colour == context.colour:
            row_coordinates = x[bin_indices], y[bin_indices]
    x_axis = Axis(f"Predicted probability of {_describe_positive_class(context)}", _UNIT_RANGE)
    title = f"Calibration, {describe_origin(predictions)}"
    plot = Plot(Figure(x_axis, Axis("Observed frequency", _UNIT_RANGE), tuple(marks), title))
    if row_coordinates is None:
        return plot
    return add_point_rows(plot, sample, row_coordinates, [build_prediction_column(predictions)])


TABS = (
    build_held_out_tab("confusion", "Confusion", "classification", _draw_confusion_matrix),
    build_held_out_tab("roc", "ROC", "classification", _draw_roc_curves),
    build_held_out_tab(
        "calibration", "Calibration", "classification", _draw_calibration, needs_probabilities=True
    ),
)
