"""The main plot for regression: curves over one input, or a heat map over two."""

import numpy as np

from engine.core.sample import Array, Sample
from engine.sources.base import GroundTruth
from fdgui.figures.evaluation_grid import (
    EvaluationGrid,
    cache_per_object,
    compute_axis_range,
    compute_span,
    evaluate_on_grid,
)
from fdgui.figures.interaction import Plot, Readout
from fdgui.figures.marks import (
    ColourScale,
    Line,
    Mark,
    Markers,
    Range,
    ScalarField,
    ValueMarkers,
)
from fdgui.figures.number_format import format_coordinate
from fdgui.figures.plot_context import (
    MAX_RESIDUAL_LINES,
    PlotContext,
    draw_sample_markers,
    draw_truth_line,
)
from fdgui.figures.polylines import compute_contours, join_segments
from fdgui.figures.tasks.input_sampling import add_input_sampling


def draw_regression_curves(context: PlotContext) -> Plot:
    sample = context.sample
    grid = context.build_1d_grid(compute_output_range(context))
    (x,) = grid.axes
    marks: list[Mark] = []
    if context.view.residuals and (selected_fit := context.selected_fit):
        subsample = sample.take_rows(slice(MAX_RESIDUAL_LINES))
        polyline = join_segments(
            subsample.x[:, 0],
            subsample.y,
            subsample.x[:, 0],
            selected_fit.model.compute_output(subsample.x),
        )
        legend = "Residuals" if subsample.n == sample.n else f"The first {subsample.n:,} residuals"
        marks.append(Line(*polyline, selected_fit.colour, 1.2, opacity=0.55, legend=legend))
    is_sparse = sample.n <= 60  # if so, draw the points above the curves
    marks += [draw_sample_markers(sample)] * (not is_sparse)
    if context.truth:
        marks.append(_draw_true_curve(context.truth, grid))
    marks += [
        Line(
            x,
            evaluate_on_grid(fit.model, grid),
            fit.colour,
            show_exit_arrows=True,
            legend=fit.name,
            role="fit",
        )
        for fit in context.fits
    ]
    marks += [draw_sample_markers(sample)] * is_sparse
    return _build_figure(context, grid, marks, compute_span(grid.y), sample.names.output)


@cache_per_object
def _draw_true_curve(truth: GroundTruth, grid: EvaluationGrid) -> Line:
    return draw_truth_line(grid.axes[0], evaluate_on_grid(truth, grid), "Truth g(x)")


def draw_test_predictions(context: PlotContext, test_x: Array) -> Plot:
    """Plot each fit's predictions at test points: with irrelevant inputs it is not a curve in x."""
    sample, grid = context.sample, context.build_1d_grid(compute_output_range(context))
    marks: list[Mark] = [Markers(sample.x[:, 0], sample.y, "sample", opacity=0.35, legend="Sample")]
    if context.truth:
        (x,) = grid.axes
        truth_inputs = np.pad(x[:, None], ((0, 0), (0, sample.input_count - 1)))
        marks.append(draw_truth_line(x, context.truth.compute_output(truth_inputs), "Truth g(x)"))
    marks += [
        Markers(test_x[:, 0], fit.model.compute_output(test_x), fit.colour, size=6, legend=name)
        for fit in context.fits
        for name in [f"{fit.name}, at new points"]
    ]
    plot = context.build_figure(grid, marks, lambda node_index: [], sample.names.output)
    return plot.with_figure(title=f"{context.sample_caption},  {sample.input_count} inputs")


def draw_heat_map(context: PlotContext) -> Plot:
    sample, truth, selected_fit = context.sample, context.truth, context.selected_fit
    grid = context.build_2d_grid()
    low, high = compute_output_range(context)
    scale, surface = ColourScale(low, high, label=sample.names.output), context.view.surface
    field_values: Array | None = (
        evaluate_on_grid(selected_fit.model, grid) if selected_fit else None
    )
    if truth and surface == "truth":
        field_values = evaluate_on_grid(truth, grid)
    marks: list[Mark] = []
    shows_error = truth and field_values is not None and surface == "error"
    if truth and field_values is not None and shows_error:
        error_scale = ColourScale((low - high) / 4, (high - low) / 4, label="f − g")
        marks.append(
            ScalarField(field_values - evaluate_on_grid(truth, grid), *grid.extent, error_scale)
        )
    elif field_values is not None:
        marks.append(ScalarField(field_values, *grid.extent, scale))
    levels = compute_contour_levels(context)
    if truth:
        polyline = compute_contours(evaluate_on_grid(truth, grid), grid, levels)
        marks.append(draw_truth_line(*polyline, "Truth g(x)", 1.4))
    for fit in context.fits:
        polyline = compute_contours(evaluate_on_grid(fit.model, grid), grid, levels)
        marks.append(
            Line(
                *polyline,
                fit.colour,
                2 if fit is selected_fit else 1.4,
                legend=fit.name,
                role="fit",
            )
        )
    marks.append(
        draw_sample_markers(sample) if shows_error else _draw_value_markers(sample, low, high)
    )
    return _build_figure(context, grid, marks, high - low)


def compute_contour_levels(context: PlotContext) -> Array:
    return np.linspace(*compute_output_range(context), 8)[1:-1]


def _build_figure(
    context: PlotContext,
    grid: EvaluationGrid,
    marks: list[Mark],
    output_span: float,
    y_label: str = "",
) -> Plot:
    functions = [("truth", "g", evaluate_on_grid(context.truth, grid))] if context.truth else []
    functions += [
        (fit.colour, f"{fit.letter}: f", evaluate_on_grid(fit.model, grid)) for fit in context.fits
    ]

    def format_values(node_index: tuple[int, ...]) -> Readout:
        return [
            (colour, f"{name} = {format_coordinate(outputs[node_index], output_span)}")
            for colour, name, outputs in functions
        ]

    return add_input_sampling(context.build_figure(grid, marks, format_values, y_label), context)


def compute_output_range(context: PlotContext) -> Range:
    default_range = compute_default_output_range(context.unedited_sample, context.snapshot.truth)
    return context.include_added_points(default_range, context.sample.y)


@cache_per_object
def compute_default_output_range(sample: Sample, truth: GroundTruth | None) -> Range:
    """Return an axis range for the outputs of `sample` and for g(x) between its inputs."""
    if truth is None:
        return compute_axis_range(sample.y, None)
    return compute_axis_range(sample.y, truth.output_bounds, compute_curve_range(sample, truth))


@cache_per_object
def compute_curve_range(sample: Sample, truth: GroundTruth) -> Range | None:
    """Return the range of g(x) that must stay in view, if any."""
    if truth.training_truth:  # at the test inputs
        return truth.output_bounds
    if sample.input_count > 1:
        return None
    low, high = map(float, sample.bounds[0])
    curve = truth.compute_output(np.linspace(low, high, 100)[:, None])
    return float(curve.min()), float(curve.max())


@cache_per_object
def _draw_value_markers(sample: Sample, low: float, high: float) -> ValueMarkers:
    scale = ColourScale(low, high, label=sample.names.output)
    return ValueMarkers(sample.x[:, 0], sample.x[:, 1], sample.y, scale, legend="Sample")
