"""The main plot for quantization: centres and their cells, or a line and projections onto it."""

from copy import replace

import numpy as np

from engine.core.sample import Array
from engine.models.base import ProjectionModel, Quantizer, build_grid_points
from fdgui.figures.evaluation_grid import EvaluationGrid, compute_span
from fdgui.figures.interaction import Plot, Readout, SceneEdits
from fdgui.figures.marks import Line, Mark, Markers
from fdgui.figures.number_format import format_coordinate
from fdgui.figures.plot_context import (
    MAX_RESIDUAL_LINES,
    DisplayedFit,
    PlotContext,
    draw_sample_markers,
)
from fdgui.figures.polylines import (
    Polyline,
    compute_voronoi_edges,
    join_segments,
    join_vertical_lines,
)

from .density import (
    PEAK_HEADROOM,
    RUG_HEIGHT_FRACTION,
    draw_rug,
    draw_true_contours,
    draw_true_density,
    estimate_peak_density,
)


def draw_quantizer_intervals(context: PlotContext) -> Plot:
    y_max = _compute_y_max(context)
    grid = context.build_1d_grid((-RUG_HEIGHT_FRACTION * y_max, y_max))
    marks: list[Mark] = [draw_rug(context.sample)]
    if context.truth:
        marks.append(draw_true_density(context.truth, grid, context.sample))
    for row_index, fit in enumerate(context.fits):
        centres = np.sort(_get_centres(fit)[:, 0])
        boundary_x = (centres[:-1] + centres[1:]) / 2
        marker_y = np.full_like(centres, compute_centre_row_height(context, row_index))
        marks += [
            Line(*join_vertical_lines(boundary_x, y_max), fit.colour, 2),
            _draw_centres(context, fit, _get_centres(fit)[:, 0], marker_y),
        ]
    return _build_figure(context, grid, marks, "Density")


def _compute_y_max(context: PlotContext) -> float:
    return PEAK_HEADROOM * estimate_peak_density(context)


def compute_centre_row_height(context: PlotContext, row_index: int) -> float:
    """Return the y coordinate of a learner's row of centres, in a plot of one input."""
    return _compute_y_max(context) * RUG_HEIGHT_FRACTION * (row_index + 1)


def draw_voronoi_cells(context: PlotContext) -> Plot:
    grid = context.build_2d_grid()
    marks: list[Mark] = []
    x, selected_fit = context.sample.x[:MAX_RESIDUAL_LINES], context.selected_fit
    if selected_fit and context.view.residuals:
        marks.append(
            Line(
                *join_segments(*x.T, *selected_fit.model.compute_output(x).T),
                selected_fit.colour,
                1,
                opacity=0.35,
            )
        )
    marks.append(draw_sample_markers(context.sample))
    if context.truth:
        marks.append(draw_true_contours(context.truth, grid, estimate_peak_density(context)))
    for fit in context.fits:
        if isinstance(fit.model, ProjectionModel):
            marks.append(
                Line(
                    *trace_projection_curve(fit.model, grid),
                    fit.colour,
                    2,
                    legend=fit.name,
                    role="fit",
                )
            )
            if fit is selected_fit:
                x1, x2 = fit.model.compute_output(x).T
                marks.append(Markers(x1, x2, fit.colour, size=7, legend="Projections"))
        else:
            assert isinstance(fit.model, Quantizer)
            marks.append(Line(*_compute_cell_edges(fit.model, grid), fit.colour, 2.5, halo=True))
            marks.append(_draw_centres(context, fit, *fit.model.centres.T))
    return _build_figure(context, grid, marks)


def _compute_cell_edges(model: Quantizer, grid: EvaluationGrid) -> Polyline:
    """Return the Voronoi edges between the scaled centres, in the data's units."""
    x_range, y_range = map(tuple, np.array([grid.x, grid.y]) / model.scales[:, None])
    x, y = compute_voronoi_edges(model.centres / model.scales, replace(grid, x=x_range, y=y_range))
    return x * model.scales[0], y * model.scales[1]


def trace_projection_curve(model: ProjectionModel, grid: EvaluationGrid) -> Polyline:
    vertices = model.trace_curve(build_grid_points(tuple(map(np.array, grid.extent))))
    return vertices[:, 0], vertices[:, 1]


def _get_centres(fit: DisplayedFit) -> Array:
    assert isinstance(fit.model, Quantizer)
    return fit.model.centres


def _can_set_initial_centres(context: PlotContext) -> bool:
    """Return whether the selected fit is iterative and its family accepts initial centres."""
    principle_result = context.learner_result.principle_result
    is_iteration = bool(
        principle_result
        and principle_result.candidate_path
        and principle_result.candidate_path.is_iteration
    )
    return is_iteration and context.learner_result.learner.family.accepts_initial_centres


def _draw_centres(context: PlotContext, fit: DisplayedFit, x: Array, y: Array) -> Markers:
    handle = "centres" if fit is context.selected_fit and _can_set_initial_centres(context) else ""
    return Markers(x, y, fit.colour, "centre", 17, handle=handle, legend=fit.name)


def _build_figure(
    context: PlotContext, grid: EvaluationGrid, marks: list[Mark], y_label: str = ""
) -> Plot:
    def format_values(node_index: tuple[int, ...]) -> Readout:
        point = np.array([[axis[i] for axis, i in zip(grid.axes, node_index[::-1], strict=True)]])
        return [
            (
                fit.colour,
                f"{fit.letter}: goes to {_format_point(fit.model.compute_output(point)[0], grid)}",
            )
            for fit in context.fits
        ]

    def set_initial_centres(_handle: str, index: int, x: float, y: float) -> SceneEdits:
        assert context.selected_fit
        initial_centres = _get_centres(context.selected_fit).copy()
        initial_centres[index] = (x, y)[: grid.input_count]
        family_path = f"learners.{context.scene.focused_learner_index}.family"
        return {
            f"{family_path}.k": len(initial_centres),
            f"{family_path}.start": initial_centres,
            "view.candidate": 0,
        }

    plot = context.build_figure(grid, marks, format_values, y_label)
    return plot.with_drag(set_initial_centres) if _can_set_initial_centres(context) else plot


def _format_point(point: Array, grid: EvaluationGrid) -> str:
    ranges = grid.x, grid.y
    return ", ".join(
        format_coordinate(value, compute_span(limits))
        for value, limits in zip(point, ranges, strict=False)
    )
