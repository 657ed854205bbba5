"""The 3-D main plot for two inputs: a regression function, a density, or class densities."""

import math
from copy import replace
from typing import NamedTuple

import numpy as np

from engine.core.sample import Array, Sample
from engine.diagnostics.drifted_truth import DriftedTruth
from engine.models.base import Model, build_grid_points
from engine.models.components import ClassDensities
from engine.sources.base import GroundTruth
from engine.sources.labels import ClassificationTruth
from fdgui.figures.evaluation_grid import (
    NodeGrid,
    cache_per_object,
    compute_span,
    evaluate_on_grid,
    pad_range,
)
from fdgui.figures.interaction import Plot
from fdgui.figures.marks import (
    CLASS_SYMBOLS,
    Axis,
    Bars,
    Camera,
    Colour,
    Line,
    Mark,
    Markers,
    Range,
    Surface,
)
from fdgui.figures.plot_context import DisplayedFit, PlotContext, draw_truth_line
from fdgui.figures.polylines import (
    compute_contours,
    compute_decision_boundaries,
    join_curves,
    join_grid_lines,
)

from . import classification, density, regression
from .surface_sampling import sample_surface

_NODE_COUNTS = 81, 81
_MAX_POINTS = 2000  # more would cover the surface
_MAX_STEMS = 300
_MAX_STEPPED_BINS = 32  # per input, of a histogram that is drawn as boxes
_WIREFRAME_INTERVALS = 8
_PEAK_STEP = 1.25  # the ratio between successive upper limits of a density axis
_MAX_SCORE = 1e6  # replaces an infinite score, which cannot be interpolated


class _SpaceContent(NamedTuple):
    z: Axis
    marks: list[Mark]


def draw_surface_plot(context: PlotContext) -> Plot:
    """Draw the selected fit or the truth as a surface, and the other functions as lines."""
    view, sample = context.view, context.sample
    x, y = (
        limits or context.include_added_points(context.compute_input_range(k), sample.x[:, k])
        for k, limits in enumerate((view.x, view.y))
    )
    grid = NodeGrid(x, y, _NODE_COUNTS, 2)
    draw_content = {
        "regression": _draw_regression,
        "classification": _draw_classes,
        "density": _draw_density,
    }[sample.task]
    with np.errstate(over="ignore", invalid="ignore"):
        z, marks = draw_content(context, grid)
    # A study's example fits are lines on the surface. The other overlays assume a flat plot.
    context = context if view.repeat else replace(context, overlays=())
    figure = context.build_figure(grid, marks, lambda node_index: []).figure
    title = figure.title + f"  ({_MAX_POINTS:,} points drawn)" * (sample.n > _MAX_POINTS)
    camera = Camera(view.azimuth, view.elevation)
    message = "" if sample.n else "Turn 3-D off to add points."
    return Plot(replace(figure, z=z, camera=camera, title=title, message=message))


def _get_surface_fit(context: PlotContext) -> DisplayedFit | None:
    """Return the fit that is drawn as the surface; None means the truth, if it is shown."""
    return None if context.truth and context.view.surface == "truth" else context.selected_fit


def _draw_swatch(colour: Colour, legend: str, opacity: float = 0.7) -> Bars:
    """Return a mark that only adds a filled swatch to the legend."""
    empty = np.empty(0)
    return Bars(empty, empty, empty, empty, colour, opacity, legend=legend)


def _draw_function(surface: Surface, fit: DisplayedFit | None, truth_name: str) -> list[Mark]:
    """Return `surface` and its legend entry, as those of `fit`, or of the truth for None."""
    colour, name = (fit.colour, fit.name) if fit else ("sample", truth_name)
    marks = replace(surface, colours=(colour,)), _draw_swatch(colour, name, 0.5)
    return [replace(mark, role="fit" if fit else None) for mark in marks]


def _build_surface(grid: NodeGrid, heights: Array) -> Surface:
    return Surface(grid.axes[0], grid.axes[1], heights[..., None], ())


@cache_per_object
def _select_points(sample: Sample, max_count: int = _MAX_POINTS) -> Sample:
    """Return at most `max_count` rows, spread evenly because a table may be sorted."""
    if sample.n <= max_count:
        return sample
    return sample.take_rows(np.linspace(0, sample.n - 1, max_count).astype(int))


def _compute_density_limits(peaks: list[float], true_peak: float) -> Range:
    """Return a range for `peaks` from a geometric series, so that a slider seldom changes it."""
    unit = 1.04 * (true_peak or 1.0)
    peak = max((value for value in (*peaks, true_peak) if 0 < value < math.inf), default=1.0)
    return 0, unit * _PEAK_STEP ** math.ceil(math.log(peak / unit, _PEAK_STEP))


def _draw_regression(context: PlotContext, grid: NodeGrid) -> _SpaceContent:
    truth, surface_fit = context.truth, _get_surface_fit(context)
    z = Axis(context.sample.names.output, regression.compute_output_range(context))
    if truth and surface_fit and context.view.surface == "error":
        errors = sample_surface(surface_fit.model, grid) - evaluate_on_grid(truth, grid)
        limit = compute_span(z.range) / 4
        marks = _draw_function(_build_surface(grid, errors), surface_fit, "")
        return _SpaceContent(Axis("f − g", (-limit, limit)), marks)

    def draw_wireframe(function: Model | GroundTruth, style: Line) -> Line:
        values = evaluate_on_grid(function, grid)
        x, y, heights = join_grid_lines(grid.axes[0], grid.axes[1], values, _WIREFRAME_INTERVALS)
        return replace(style, x=x, y=y, z=heights)

    empty, marks = np.empty(0), []
    if function := surface_fit.model if surface_fit else truth:
        surface = _build_surface(grid, sample_surface(function, grid))
        marks += _draw_function(surface, surface_fit, "Truth g(x)")
    if truth and surface_fit:
        style = replace(draw_truth_line(empty, empty, "Truth g(x)", 1), opacity=0.7)
        marks.append(draw_wireframe(truth, style))
    marks += [
        draw_wireframe(fit.model, Line(empty, empty, fit.colour, 1, legend=fit.name, role="fit"))
        for fit in context.fits
        if fit is not surface_fit
    ]
    points = _select_points(context.sample)
    if context.view.residuals and context.selected_fit:
        marks.append(_draw_stems(points, context.selected_fit))
    x1, x2 = points.x.T
    marks.append(Markers(x1, x2, "truth", size=7, z=points.y, legend="Sample", role="sample"))
    return _SpaceContent(z, marks)


def _draw_stems(points: Sample, fit: DisplayedFit) -> Line:
    subsample = _select_points(points, _MAX_STEMS)
    # Inner vertices let a stem be partly hidden, and partly outside the axis range.
    heights = np.linspace(subsample.y, fit.model.compute_output(subsample.x), 8, axis=1)
    (x, z), (y, _) = (join_curves(subsample.x[:, [k]], heights) for k in range(2))
    legend = "Residuals" if subsample is points else f"{subsample.n} of the residuals"
    return Line(x, y, fit.colour, 1, z=z, legend=legend, role="fit")


def _draw_density(context: PlotContext, grid: NodeGrid) -> _SpaceContent:
    truth, surface_fit = context.truth, _get_surface_fit(context)
    levels = density.estimate_peak_density(context) * density.DENSITY_LEVEL_FRACTIONS

    def draw_contours(function: Model | GroundTruth, style: Line) -> Line:
        values = np.exp(evaluate_on_grid(function, grid))
        contours = [compute_contours(values, grid, [level]) for level in levels]
        x, y = map(np.concatenate, zip(*contours, strict=True))
        return replace(style, x=x, y=y, z=levels.repeat([len(line[0]) for line in contours]))

    empty, marks, peaks = np.empty(0), list[Mark](), []
    if function := surface_fit.model if surface_fit else truth:
        surface = _build_histogram_surface(function, grid) or _build_surface(
            grid, np.exp(evaluate_on_grid(function, grid))
        )
        marks += _draw_function(surface, surface_fit, "Truth p(x)")
        peaks.append(float(surface.heights.max()))
    x1, x2 = _select_points(context.sample).x.T
    marks.append(Markers(x1, x2, "truth", size=4, opacity=0.8, legend="Sample", role="sample"))
    if truth and surface_fit:
        marks.append(draw_contours(truth, draw_truth_line(empty, empty, "Truth p(x)", 1.4)))
    marks += [
        draw_contours(fit.model, Line(empty, empty, fit.colour, 2, legend=fit.name, role="fit"))
        for fit in context.fits
        if fit is not surface_fit
    ]
    true_peak = density.estimate_peak_density(context) if context.snapshot.truth else 0
    return _SpaceContent(Axis("Density", _compute_density_limits(peaks, true_peak)), marks)


def _build_histogram_surface(function: Model | GroundTruth, grid: NodeGrid) -> Surface | None:
    """Return a histogram as boxes, with two nodes at each bin edge; None for other functions."""
    edges = density.get_bin_edges(function) if isinstance(function, Model) else None
    if not edges or max(map(len, edges)) > _MAX_STEPPED_BINS + 1:
        return None
    axes = []
    for axis_edges, (low, high) in zip(edges, (grid.x, grid.y), strict=True):
        nodes = (axis_edges[:, None] + (high - low) * np.array([-1e-6, 1e-6])).ravel()
        axes.append(np.unique(np.append(nodes, (low, high)).clip(low, high)))
    x, y = axes
    heights = np.exp(function.compute_output_on_grid((x, y))).reshape(len(y), len(x), 1)
    return Surface(x, y, heights, (), is_stepped=True)


def _compute_true_class_densities(truth: GroundTruth | None, grid: NodeGrid) -> Array:
    """Return P(k) p(x | k), shaped (rows, columns, classes), or a zero if `truth` has no p(x)."""
    if isinstance(truth, DriftedTruth):
        low, high = grid.x
        final_grid = NodeGrid((low - truth.offset, high - truth.offset), grid.y, _NODE_COUNTS, 2)
        return _compute_true_class_densities(truth.final_truth, final_grid)
    if isinstance(truth, ClassificationTruth):
        return _compute_joint_densities(truth, grid)
    return np.zeros(1)


@cache_per_object
def _compute_joint_densities(truth: ClassificationTruth, grid: NodeGrid) -> Array:
    input_density = truth.compute_input_density(build_grid_points(grid.axes))
    posterior = evaluate_on_grid(truth, grid)
    return np.asarray(posterior * input_density.reshape(*posterior.shape[:2], 1))


def _compute_class_scores(function: Model | GroundTruth, grid: NodeGrid) -> Array:
    """Return finite scores that are nearly linear within a cell, so that borders are smooth."""
    scores = sample_surface(function, grid)
    if isinstance(function, GroundTruth):
        scores = np.log(np.maximum(scores, 1e-300))
    return np.asarray(np.nan_to_num(scores, nan=-_MAX_SCORE).clip(-_MAX_SCORE, _MAX_SCORE))


def _draw_classes(context: PlotContext, grid: NodeGrid) -> _SpaceContent:
    """Draw the maximum over classes of prior × density, or of probability without densities."""
    truth, surface_fit, sample = context.truth, _get_surface_fit(context), context.sample
    true_densities = _compute_true_class_densities(context.snapshot.truth, grid)
    heights, z = true_densities, None
    if surface_fit:
        model = surface_fit.model
        if any(isinstance(component, ClassDensities) for component in model.list_components()):
            heights = np.exp(evaluate_on_grid(model, grid))
        else:
            heights = model.to_probabilities(sample_surface(model, grid))
            label = "Highest P(class | x)" if surface_fit.has_probabilities else "Squashed score"
            if context.view.repeat and not context.scene.repetition:
                label = "Share of the votes"
            z = Axis(label, pad_range((1 / sample.class_count, 1), 0.02))
    limits = _compute_density_limits([float(heights.max())], float(true_densities.max()))

    marks: list[Mark] = []
    colours = tuple(f"class{k}" for k in range(sample.class_count))
    names = list(map(classification.format_class_name, sample.names.classes))
    if function := surface_fit.model if surface_fit else truth:
        scores = _compute_class_scores(function, grid)
        surface = Surface(grid.axes[0], grid.axes[1], heights, colours, scores)
        swatches = map(_draw_swatch, colours, names, strict=True)
        marks += [replace(m, role="fit" if surface_fit else None) for m in (surface, *swatches)]
    points = _select_points(sample)
    for k, name in enumerate(names):
        x1, x2 = points.x[points.y == k].T
        marks.append(Markers(x1, x2, colours[k], CLASS_SYMBOLS[k], 6, legend=name, role="sample"))
    if truth:
        boundary = compute_decision_boundaries(_compute_class_scores(truth, grid), grid)
        marks.append(draw_truth_line(*boundary, "Bayes boundary", 1.8))
    for fit in context.fits:
        boundary = compute_decision_boundaries(_compute_class_scores(fit.model, grid), grid)
        marks.append(Line(*boundary, fit.colour, 2.2, legend=fit.name, role="fit"))
    return _SpaceContent(z or Axis("Prior × class density", limits), marks)
