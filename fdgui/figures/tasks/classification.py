"""The main plot for classification: decision regions, or posterior curves for one input."""

import numpy as np

from engine.core.sample import Array, Sample
from engine.models.base import Model
from engine.sources.base import GroundTruth
from fdgui.figures.evaluation_grid import EvaluationGrid, cache_per_object, evaluate_on_grid
from fdgui.figures.interaction import Plot, Readout
from fdgui.figures.marks import CLASS_SYMBOLS, ClassField, Colour, Line, Mark, Markers
from fdgui.figures.plot_context import PlotContext, draw_truth_line
from fdgui.figures.polylines import (
    Polyline,
    compute_class_boundaries_1d,
    compute_decision_boundaries,
    compute_step_boundaries,
    join_curves,
)

_MAX_MARKED_ERRORS = 200
_MAX_POINTS_ABOVE_LINES = 2000  # more points would hide the decision boundary
_ROW_SPACING = 0.05  # vertical distance between the classes' rows of points, for one input


def draw_decision_regions(context: PlotContext) -> Plot:
    grid = context.build_2d_grid()
    marks = [
        *_draw_posterior_shading(context, grid),
    ]
    lines = [_draw_bayes_boundary(context.truth, grid)] if context.truth else []
    lines += [
        _draw_decision_boundary(fit.model, grid, fit.colour, fit.name) for fit in context.fits
    ]
    points = [*draw_class_markers(context.sample), *_draw_errors(context)]
    is_dense = context.sample.n > _MAX_POINTS_ABOVE_LINES
    marks += [*points, *lines] if is_dense else [*lines, *points]
    return _build_figure(context, grid, marks)


def draw_posterior_curves(context: PlotContext) -> Plot:
    sample, is_binary = context.sample, context.sample.class_count == 2
    grid = context.build_1d_grid(
        (-0.08 if is_binary else -_ROW_SPACING * (sample.class_count + 1), 1.08)
    )
    (x,) = grid.axes
    marks = [
        *_draw_posterior_shading(context, grid),
        *draw_class_markers(sample),
        *_draw_errors(context),
    ]
    if context.truth:
        marks.append(
            draw_truth_line(
                *join_posterior_curves(x, evaluate_on_grid(context.truth, grid)), "True posterior"
            )
        )
    uncalibrated_letters = []
    for fit in context.fits:
        probabilities = _compute_probabilities(fit.model, grid)
        # A curve of only 0 and 1 is the predicted class, not a score.
        if not (fit.has_probabilities or np.isin(probabilities, (0, 1)).all()):
            uncalibrated_letters.append(fit.letter)
        marks += [
            Line(*compute_class_boundaries_1d(x, probabilities), fit.colour, 1.5, "dotted"),
            Line(*join_posterior_curves(x, probabilities), fit.colour, legend=fit.name, role="fit"),
        ]
    label = f"P({sample.names.classes[1] if is_binary else 'class'} | x)"
    if uncalibrated_letters:
        label += f";  for {', '.join(uncalibrated_letters)}, a squashed score"
    return _build_figure(context, grid, marks, label)


def select_posterior_curves(probabilities: Array) -> Array:
    """Return a row per plotted class of (nodes, classes) `probabilities`: of two, the second."""
    return probabilities.T[1:] if probabilities.shape[1] == 2 else probabilities.T


def join_posterior_curves(x: Array, probabilities: Array) -> Polyline:
    return join_curves(x, select_posterior_curves(probabilities))


def _build_figure(
    context: PlotContext, grid: EvaluationGrid, marks: list[Mark], y_label: str = ""
) -> Plot:
    class_names = context.sample.names.classes
    classifiers = (
        [("truth", "Bayes", evaluate_on_grid(context.truth, grid), True)] if context.truth else []
    )
    classifiers += [
        (fit.colour, fit.letter, _compute_probabilities(fit.model, grid), fit.has_probabilities)
        for fit in context.fits
    ]

    def format_values(node_index: tuple[int, ...]) -> Readout:
        lines = []
        for colour, classifier_name, probabilities, has_probabilities in classifiers:
            posterior = probabilities[node_index]
            text = f"{classifier_name}: {format_class_name(class_names[posterior.argmax()])}"
            lines.append((colour, f"{text}, {posterior.max():.1%}" if has_probabilities else text))
        return lines

    return context.build_figure(grid, marks, format_values, y_label)


def format_class_name(name: str) -> str:
    return f"Class {name}" if name.isdecimal() else name


def compute_class_coordinates(sample: Sample) -> tuple[Array, Array]:
    if sample.input_count > 1:
        return sample.x[:, 0], sample.x[:, 1]
    return sample.x[:, 0], compute_row_heights(sample.class_count)[sample.y]


def compute_row_heights(class_count: int) -> Array:
    """Return the y coordinate of each class's row of points in a plot of one input."""
    return np.arange(2.0) if class_count == 2 else -_ROW_SPACING * np.arange(1, class_count + 1)


@cache_per_object
def draw_class_markers(sample: Sample) -> list[Mark]:
    return draw_class_points(*compute_class_coordinates(sample), sample.y, sample.names.classes)


def draw_class_points(x: Array, y: Array, classes: Array, names: tuple[str, ...]) -> list[Mark]:
    return [
        Markers(
            x[classes == c],
            y[classes == c],
            f"class{c}",
            CLASS_SYMBOLS[c],
            legend=format_class_name(name),
        )
        for c, name in enumerate(names)
    ]


def _draw_errors(context: PlotContext) -> list[Mark]:
    if not context.view.errors or not context.selected_fit:
        return []
    return [
        _draw_misclassified_points(
            context.selected_fit.model, context.sample, context.selected_fit.colour
        )
    ]


@cache_per_object
def _draw_misclassified_points(model: Model, sample: Sample, colour: Colour) -> Markers:
    errors = sample.take_rows(find_misclassified_rows(model, sample))
    return draw_error_rings(*compute_class_coordinates(errors), colour)


def find_misclassified_rows(model: Model, sample: Sample) -> Array:
    return np.flatnonzero(model.compute_training_output(sample).argmax(axis=-1) != sample.y)


def draw_error_rings(x: Array, y: Array, colour: Colour) -> Markers:
    count = min(len(x), _MAX_MARKED_ERRORS)  # hundreds of rings would hide the decision boundary
    legend = f"{len(x):,} misclassified" + f" ({count:,} ringed)" * (count < len(x))
    return Markers(x[:count], y[:count], colour, "ring", 15, legend=legend)


def _draw_posterior_shading(context: PlotContext, grid: EvaluationGrid) -> list[Mark]:
    return (
        [_build_class_field(context.selected_fit.model, grid)]
        if context.selected_fit and context.view.posterior
        else []
    )


@cache_per_object
def _compute_probabilities(model: Model, grid: EvaluationGrid) -> Array:
    with np.errstate(invalid="ignore"):
        return model.to_probabilities(evaluate_on_grid(model, grid))


@cache_per_object
def _build_class_field(model: Model, grid: EvaluationGrid) -> ClassField:
    probabilities = _compute_probabilities(model, grid)
    return ClassField(probabilities if grid.input_count == 2 else probabilities[None], *grid.extent)


@cache_per_object
def _draw_decision_boundary(model: Model, grid: EvaluationGrid, colour: Colour, name: str) -> Line:
    scores = evaluate_on_grid(model, grid)
    rows = scores[::8, :, -1]
    is_piecewise_constant = np.mean(rows[:, 1:] == rows[:, :-1]) > 0.3
    return Line(
        *compute_step_boundaries(scores, grid, model.compute_output)
        if is_piecewise_constant
        else compute_decision_boundaries(scores, grid),
        colour,
        halo=True,
        legend=name,
        role="fit",
    )


@cache_per_object
def _draw_bayes_boundary(truth: GroundTruth, grid: EvaluationGrid) -> Line:
    # The log posterior is nearly linear within a cell, so the interpolated line is smooth.
    scores = np.log(np.maximum(evaluate_on_grid(truth, grid), 1e-300))
    return draw_truth_line(*compute_decision_boundaries(scores, grid), "Bayes boundary")
