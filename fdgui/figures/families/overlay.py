"""A family's overlay on the main plot: the components of its fit, each drawn by its type."""

from collections.abc import Callable
from typing import assert_never

import numpy as np

from engine.core.sample import Array, Sample
from engine.experiments.snapshot import LearnerResult
from engine.models.base import Model, build_grid_points
from engine.models.capabilities import Family, FitContext, OrderedFamily
from engine.models.components import (
    ClassDensities,
    Component,
    Curves,
    DensityTerms,
    Ellipses,
    GridLines,
    Margins,
    Splits,
    SupportVectors,
    Tube,
)
from engine.selection.principle import PrincipleResult
from fdgui.figures.evaluation_grid import EvaluationGrid, cache_per_object, evaluate_on_grid
from fdgui.figures.interaction import Plot
from fdgui.figures.marks import Band, Colour, Line, Mark, Markers
from fdgui.figures.plot_context import (
    PlotContext,
    add_marks_above,
    add_marks_below,
    get_plot_coordinates,
)
from fdgui.figures.polylines import (
    UNIT_CIRCLE,
    Polyline,
    compute_contours,
    join_curves,
    join_segments,
)
from fdgui.figures.tasks.classification import draw_class_markers
from fdgui.figures.thin_lines import draw_splits, draw_thin_line

# Multiples of the lowest class peak. All classes use them, so contours cross on the boundary.
_CLASS_DENSITY_LEVELS = np.array([0.08, 0.35, 0.75, 2, 6, 20])


def add_family_overlay(context: PlotContext, grid: EvaluationGrid, plot: Plot) -> Plot:
    fit, result, sample = context.selected_fit, context.learner_result, context.sample
    assert fit and result.principle_result
    if result.learner.family.components_title and not context.view.parts:
        return plot
    candidate_path = result.principle_result.candidate_path
    fit_context = FitContext(
        sample,
        result.learner.resolve_loss(sample),
        is_optimum=not (candidate_path and candidate_path.is_iteration),
    )
    family = _get_displayed_family(result)
    is_cdf = context.view.cdf and sample.task == "density"
    marks_below: list[Mark] = []
    for component in _list_components(result.principle_result, family, fit.model, fit_context):
        marks = _draw_component(component, fit.model, grid, fit.colour, is_cdf)
        if isinstance(component, SupportVectors):
            plot = add_marks_above(plot, *marks)
        else:
            marks_below += marks
    return add_marks_below(plot, *marks_below) if marks_below else plot


def _get_displayed_family(result: LearnerResult) -> Family:
    """Return the fitted family, at the complexity of the displayed candidate if there is one."""
    assert result.principle_result
    family, candidate_path = result.principle_result.family, result.principle_result.candidate_path
    index = result.candidate.path_index if result.candidate else None
    if (
        index is not None
        and candidate_path
        and isinstance(family, OrderedFamily)
        and candidate_path.field_path == f"family.{family.complexity_path}"
    ):
        return family.with_complexity(candidate_path.values[index])
    return family


@cache_per_object
def _list_components(
    _owner: PrincipleResult, family: Family, model: Model, context: FitContext
) -> list[Component]:
    """Cache by `_owner`: components may reference `model`, which would then never be freed."""
    return family.list_components(model, context)


@cache_per_object
def _draw_component(
    component: Component, model: Model, grid: EvaluationGrid, colour: Colour, is_cdf: bool
) -> list[Mark]:
    match component:
        case Curves():
            return [] if is_cdf and grid.input_count == 1 else _draw_curves(component, grid, colour)
        case DensityTerms(legend, compute_cdfs):
            (x,) = grid.axes
            terms = compute_cdfs(x) if is_cdf else np.gradient(compute_cdfs(x), x, axis=1)
            return [draw_thin_line(join_curves(x, terms), colour, legend)]
        case ClassDensities(compute_values):
            return _draw_class_densities(_evaluate_functions(compute_values, grid), grid)
        case Ellipses():
            return _draw_ellipses(component, "foreground" if component.is_highlighted else colour)
        case GridLines(legend, positions):
            return [draw_thin_line(_build_grid_lines(positions, grid), colour, legend)]
        case Splits(ranges):
            return [draw_splits(ranges, grid.extent, colour)]
        case Margins():
            return _draw_margins(evaluate_on_grid(model, grid), grid, colour)
        case Tube(epsilon):
            (x,), edges = grid.axes, evaluate_on_grid(model, grid) + epsilon * np.array([[-1], [1]])
            band = Band(x, edges[0], edges[1], colour, 0.14, legend="ε-tube")
            return [band, draw_thin_line(join_curves(x, edges), colour)]
        case SupportVectors(points):
            return [_draw_support_vectors(points)]
        case _:
            assert_never(component)


def _draw_curves(curves: Curves, grid: EvaluationGrid, colour: Colour) -> list[Mark]:
    values = _evaluate_functions(curves.compute_values, grid)
    if grid.input_count == 1:
        return [draw_thin_line(join_curves(grid.axes[0], values), colour, curves.legend)]
    contours = np.hstack([compute_contours(field, grid, [0]) for field in values])
    return [draw_thin_line(contours, colour, curves.legend)]


def _draw_class_densities(densities: Array, grid: EvaluationGrid) -> list[Mark]:
    if not densities.any():
        return []
    marks: list[Mark] = []
    peaks = densities.reshape(len(densities), -1).max(axis=1)
    legend = "Prior × density" + " (rescaled)" * (grid.input_count == 1)
    for class_index, density in enumerate(densities):
        colour = f"class{class_index}"
        if grid.input_count == 1:
            x, y = grid.axes[0], 0.7 * density / peaks.max()
            marks.append(Band(x, 0 * y, y, colour, 0.12))
        else:
            levels = _CLASS_DENSITY_LEVELS * peaks[peaks > peaks.max() / 25].min()
            x, y = compute_contours(density, grid, levels)
        marks.append(Line(x, y, colour, 1.8, legend=legend * (class_index == 0)))
    return marks


def _draw_ellipses(ellipses: Ellipses, colour: Colour) -> list[Mark]:
    centres = ellipses.centres
    outlines = centres[..., None] + ellipses.transforms @ UNIT_CIRCLE
    line = draw_thin_line(join_curves(outlines[:, 0], outlines[:, 1]), colour, ellipses.legend)
    crosses = Markers(centres[:, 0], centres[:, 1], colour, "cross", 12)
    return [line, crosses] if ellipses.marks_centres else [line]


def _draw_margins(scores: Array, grid: EvaluationGrid, colour: Colour) -> list[Mark]:
    """Draw f = ±1 for two classes; for more, f = 1 for each one-versus-rest function."""
    class_scores = np.moveaxis(scores, -1, 0)
    is_binary = len(class_scores) == 2
    marks: list[Mark] = []
    functions = class_scores - class_scores[::-1] if is_binary else class_scores
    for class_index, f in enumerate(functions):
        if grid.input_count == 1:
            (x,), (crossing_indices,) = grid.axes, np.nonzero(np.diff(f > 1))
            crossings = (x[crossing_indices] + x[crossing_indices + 1]) / 2
            polyline = _build_vertical_segments(crossings, (0, 1))
        else:
            polyline = compute_contours(f, grid, [1])
        line_colour = colour if is_binary else f"class{class_index}"
        marks.append(Line(*polyline, line_colour, 1.6, legend="Margins" * (class_index == 0)))
    return marks


def _draw_support_vectors(points: Sample) -> Markers:
    if points.class_count:
        class_markers = [mark for mark in draw_class_markers(points) if isinstance(mark, Markers)]
        x, y = np.hstack([(markers.x, markers.y) for markers in class_markers])
    else:
        x, y = get_plot_coordinates(points)
    legend = f"{len(x):,} support vector{'s' * (len(x) != 1)}"
    return Markers(x, y, "foreground", "ring", 21 if points.class_count else 16, 0.6, legend=legend)


def _evaluate_functions(compute_values: Callable[[Array], Array], grid: EvaluationGrid) -> Array:
    """Return k functions at the nodes, shaped (k, columns) or (k, rows, columns)."""
    with np.errstate(over="ignore", invalid="ignore"):
        values = compute_values(build_grid_points(grid.axes))
    return values.reshape(-1, *map(len, reversed(grid.axes)))


def _build_grid_lines(positions: Array, grid: EvaluationGrid) -> Array:
    """Return axis-parallel lines across the view at `positions`, shaped (inputs, k)."""
    x_positions, *y_positions = positions
    lines = [
        _build_vertical_segments(x_positions, grid.extent[1]),
        *(_build_vertical_segments(y, grid.extent[0])[::-1] for y in y_positions),
    ]
    return np.hstack(lines)


def _build_vertical_segments(x: Array, y_range: tuple[float, float]) -> Polyline:
    """Return a vertical segment over `y_range` at each `x`."""
    return join_segments(x, np.full_like(x, y_range[0]), x, np.full_like(x, y_range[1]))
