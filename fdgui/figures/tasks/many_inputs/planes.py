"""Each fit in the plane of two columns or two principal components, under the data."""

from collections.abc import Callable, Iterator
from copy import replace

import numpy as np

from engine.core.sample import MAX_CLASSES, Array, Task
from engine.diagnostics.input_effects import evaluate_in_blocks, find_observed_rows
from engine.models.base import Model, Quantizer, build_grid_points
from engine.models.components import Splits
from engine.models.decision_tree import TreeModel
from engine.sources.base import GroundTruth
from engine.sources.points import SUPERVISED_TASKS
from fdgui.figures.evaluation_grid import NodeGrid, cache_per_object
from fdgui.figures.interaction import Plot
from fdgui.figures.marks import (
    ClassField,
    ColourScale,
    Line,
    Mark,
    Markers,
    Range,
    ScalarField,
    ValueMarkers,
)
from fdgui.figures.plot_context import MAX_RESIDUAL_LINES, PlotContext, draw_truth_line
from fdgui.figures.polylines import (
    Polyline,
    compute_contours,
    compute_decision_boundaries,
    join_segments,
)
from fdgui.figures.tasks.classification import draw_class_points
from fdgui.figures.tasks.density import DENSITY_LEVEL_FRACTIONS
from fdgui.figures.tasks.regression import compute_contour_levels, compute_output_range
from fdgui.figures.thin_lines import draw_splits

from .layers import build_plot, compute_prediction_budget, draw_errors
from .projection import Projection

type _Ranges = tuple[Range, Range]


def draw_plane(context: PlotContext, projection: Projection) -> Plot:
    x_axis, y_axis = projection.axes
    x, y = context.view.x or x_axis.range, context.view.y or y_axis.range
    task = context.sample.task
    marks = [
        *_DRAW_FUNCTIONS[task](context, projection, (x, y)),
        *_draw_tree_splits(context, projection, (x, y)),
    ]
    method = "" if task == "quantization" and not context.truth else projection.describe_slice()
    axes = replace(x_axis, range=x), replace(y_axis, range=y)
    return build_plot(context, projection, axes, marks, method, projection.points[:, 1])


@cache_per_object
def _evaluate_slice(
    function: Model | GroundTruth, projection: Projection, ranges: _Ranges
) -> tuple[NodeGrid, Array]:
    """Return a grid and the values on it. A density is relative to its peak in the slice.

    A classifier's values are scores: probabilities saturate, and their contour follows the grid.
    """
    sample = projection.sample
    node_count = int(np.sqrt(compute_prediction_budget(function, sample)))
    grid = NodeGrid(*ranges, (node_count, node_count), 2)
    x = projection.embed_points(build_grid_points(grid.axes))
    values = evaluate_in_blocks(function.compute_output, x)
    if sample.task not in SUPERVISED_TASKS:
        values = np.exp(values - values.max(where=np.isfinite(values), initial=-1e300))
    return grid, values.reshape(node_count, node_count, *values.shape[1:])


def _draw_lines(
    context: PlotContext,
    projection: Projection,
    ranges: _Ranges,
    trace: Callable[[Array, NodeGrid], Polyline],
) -> Iterator[Mark]:
    """Draw the polyline that `trace` finds in the slice of the truth and of each fit."""
    is_boundary = bool(context.sample.class_count)
    if context.truth:
        grid, values = _evaluate_slice(context.truth, projection, ranges)
        yield draw_truth_line(*trace(values, grid), "Bayes boundary" if is_boundary else "Truth")
    for fit in context.fits:
        grid, values = _evaluate_slice(fit.model, projection, ranges)
        x, y = trace(values, grid)
        width = 3 if is_boundary else 2
        yield Line(x, y, fit.colour, width, halo=is_boundary, legend=fit.name, role="fit")


def _draw_tree_splits(
    context: PlotContext, projection: Projection, ranges: _Ranges
) -> Iterator[Mark]:
    """Draw the selected tree's splits, if the two axes are all of its inputs."""
    fit = context.selected_fit
    if fit and isinstance(fit.model, TreeModel) and context.sample.input_count == 2:
        input_indices = [column.start for column in projection.columns]
        for component in fit.model.list_components():
            if isinstance(component, Splits) and sorted(input_indices) == [0, 1]:
                yield draw_splits(component.ranges[:, input_indices], ranges, fit.colour)


def _draw_regression(
    context: PlotContext, projection: Projection, ranges: _Ranges
) -> Iterator[Mark]:
    scale = ColourScale(*compute_output_range(context), label=context.sample.names.output)
    if context.selected_fit:
        grid, values = _evaluate_slice(context.selected_fit.model, projection, ranges)
        yield ScalarField(values, *grid.extent, scale)
    levels, rows = compute_contour_levels(context), projection.rows
    x, y = projection.points[rows].T
    yield ValueMarkers(x, y, context.sample.y[rows], scale, legend="Sample")
    yield from _draw_lines(context, projection, ranges, lambda v, g: compute_contours(v, g, levels))


def _draw_classification(
    context: PlotContext, projection: Projection, ranges: _Ranges
) -> Iterator[Mark]:
    if context.selected_fit and context.view.posterior:
        grid, values = _evaluate_slice(context.selected_fit.model, projection, ranges)
        scores = values.reshape(-1, values.shape[-1])
        probabilities = context.selected_fit.model.to_probabilities(scores)
        yield ClassField(probabilities.reshape(values.shape), *grid.extent)
    yield from _draw_sample(projection)
    yield from draw_errors(context, projection, *projection.points.T)
    yield from _draw_lines(context, projection, ranges, compute_decision_boundaries)


def _draw_density(context: PlotContext, projection: Projection, ranges: _Ranges) -> Iterator[Mark]:
    if fit := context.selected_fit:
        grid, values = _evaluate_slice(fit.model, projection, ranges)
        yield ScalarField(values, *grid.extent, ColourScale(0, 2.5, fit.colour))
    yield from _draw_sample(projection)
    yield from _draw_lines(
        context, projection, ranges, lambda v, g: compute_contours(v, g, DENSITY_LEVEL_FRACTIONS)
    )


def _draw_quantization(
    context: PlotContext, projection: Projection, ranges: _Ranges
) -> Iterator[Mark]:
    rows, selected = projection.rows[:MAX_RESIDUAL_LINES], context.selected_fit
    inputs = context.sample.x[rows]
    if selected and context.view.residuals:
        ends = projection.project_inputs(selected.model.compute_output(inputs))
        x, y = join_segments(*projection.points[rows].T, *ends.T)
        yield Line(x, y, selected.colour, 1, opacity=0.35, role="sample")
    yield from _draw_cells(selected.model, projection) if selected else _draw_sample(projection)
    if context.truth:
        grid, values = _evaluate_slice(context.truth, projection, ranges)
        yield draw_truth_line(
            *compute_contours(values, grid, DENSITY_LEVEL_FRACTIONS), "Truth", 1.4
        )
    for fit in context.fits:
        if isinstance(fit.model, Quantizer):
            x, y = projection.project_inputs(fit.model.centres).T
            yield Markers(x, y, fit.colour, "centre", 17, legend=fit.name)
        elif len(inputs):
            points = projection.project_inputs(fit.model.compute_output(inputs))
            x, y = points[np.lexsort(points.T)[[0, -1]]].T
            yield Line(x, y, fit.colour, halo=True, legend=fit.name, role="fit")


@cache_per_object
def _draw_cells(model: Model, projection: Projection) -> list[Mark]:
    """Colour the points by their centre, since a cell has no border in a projection."""
    if not (isinstance(model, Quantizer) and len(model.centres) <= MAX_CLASSES):
        return _draw_sample(projection)
    cells = model.assign_cells(projection.sample.x)
    return [
        Markers(x, y, f"class{index}", size=6, role="sample")
        for index in range(len(model.centres))
        for x, y in [projection.points[projection.rows[cells[projection.rows] == index]].T]
    ] + _draw_imputed_rings(projection)


@cache_per_object
def _draw_sample(projection: Projection) -> list[Mark]:
    sample, (x, y) = projection.sample, projection.points[projection.rows].T
    if sample.class_count:
        return draw_class_points(x, y, sample.y[projection.rows], sample.names.classes)
    markers = Markers(x, y, "sample", legend="Sample", role="sample")
    return [markers, *_draw_imputed_rings(projection)]


def _draw_imputed_rings(projection: Projection) -> list[Mark]:
    """A principal component depends on every input, so mark the rows that lack one."""
    sample = projection.sample
    if projection.columns or sample.missing_mask is None:
        return []
    complete_rows = find_observed_rows(sample, sample.names.columns)
    x, y = np.delete(projection.points, complete_rows, axis=0).T
    return [Markers(x, y, "muted", "ring", 12, legend="Partly imputed", role="sample")]


_DRAW_FUNCTIONS: dict[Task, Callable[[PlotContext, Projection, _Ranges], Iterator[Mark]]] = {
    "regression": _draw_regression,
    "classification": _draw_classification,
    "density": _draw_density,
    "quantization": _draw_quantization,
}
