"""The main plot for density estimation: curves, contours, or cdfs with the empirical cdf."""

import numpy as np

from engine.core.sample import Array, Sample
from engine.models.base import DensityModel, Model
from engine.sources.base import GroundTruth
from fdgui.document.panel_rules import has_panels
from fdgui.figures.evaluation_grid import (
    EvaluationGrid,
    cache_per_object,
    compute_span,
    evaluate_on_grid,
    pad_range,
)
from fdgui.figures.interaction import Plot, Readout
from fdgui.figures.marks import Band, ColourScale, Line, Mark, Rug, ScalarField
from fdgui.figures.number_format import format_number
from fdgui.figures.plot_context import (
    DisplayedFit,
    PlotContext,
    draw_sample_markers,
    draw_truth_line,
)
from fdgui.figures.polylines import compute_contours

DENSITY_LEVEL_FRACTIONS = np.array([0.04, 0.2, 0.45, 0.75])  # of the peak density
PEAK_HEADROOM = 1.12  # a density plot's usual upper limit ÷ the peak density
_Y_MAX_STEP = 1.25  # the ratio of consecutive upper limits; steps keep the axis stable
_MAX_STEPS_UP, _MAX_STEPS_DOWN = 4, 40  # a fit's peak above the highest limit is clipped
_GRID_SUBSTEP_COUNT = 4  # per step in a grid, whose lower peaks already leave headroom
_OUTLIER_DISTANCE = 3  # from the central 80% of the sample, in widths of that interval
_DETAIL_NODE_COUNT = 400
RUG_HEIGHT_FRACTION = 0.06  # the space below zero, as a fraction of the upper limit


def draw_density_curves(context: PlotContext) -> Plot:
    if context.view.cdf:
        return _draw_cdfs(context)
    grid = context.build_1d_grid((0, 1))
    curves = [_compute_density_curve(fit.model, grid, context.sample) for fit in context.fits]
    y_max = _select_y_max(context, max((float(f.max()) for _, f in curves), default=0))
    marks: list[Mark] = [draw_rug(context.sample)] if context.view.rug else []
    grid = context.build_1d_grid((-RUG_HEIGHT_FRACTION * y_max, y_max))
    for fit, (x, f) in zip(context.fits, curves, strict=True):
        if fit is context.selected_fit:
            marks.append(Band(x, np.zeros_like(x), f, fit.colour, 0.12))
    if context.truth:
        marks.append(draw_true_density(context.truth, grid, context.sample))
    marks += [
        Line(x, f, fit.colour, show_exit_arrows=True, legend=fit.name, role="fit")
        for fit, (x, f) in zip(context.fits, curves, strict=True)
    ]
    return _build_figure(context, grid, marks, "Density")


def _select_y_max(context: PlotContext, max_density: float) -> float:
    """Return an upper limit that includes the true peak and `max_density`, the fits' peak."""
    # Without a truth, no curve need reach the peak that is estimated from the sample.
    min_step = 0 if context.snapshot.truth or not max_density > 0 else -_MAX_STEPS_DOWN
    step = 1 / _GRID_SUBSTEP_COUNT if has_panels(context.scene) else 1
    factors = PEAK_HEADROOM * _Y_MAX_STEP ** np.arange(min_step, _MAX_STEPS_UP + step, step)
    limits = estimate_peak_density(context) * factors
    return float(limits[min(int(np.searchsorted(limits, 1.04 * max_density)), len(limits) - 1)])


def draw_density_contours(context: PlotContext) -> Plot:
    grid, peak_density = context.build_2d_grid(), estimate_peak_density(context)
    marks: list[Mark] = (
        [_draw_density_field(context.selected_fit, grid, peak_density)]
        if context.selected_fit
        else []
    )
    # Reserve the colour bar, or the first fit would shift the axes.
    if context.snapshot.insufficiency:
        marks.append(
            ScalarField(
                np.zeros((2, 2)),
                *grid.extent,
                ColourScale(0, 2.5 * peak_density, "muted", "Density"),
            )
        )
    marks.append(draw_sample_markers(context.sample))
    if context.truth:
        marks.append(draw_true_contours(context.truth, grid, peak_density))
    for fit in context.fits:
        if fit is context.selected_fit and get_bin_edges(fit.model):
            continue  # the shaded bins already show this fit
        polyline = compute_contours(
            np.exp(evaluate_on_grid(fit.model, grid)), grid, peak_density * DENSITY_LEVEL_FRACTIONS
        )
        marks.append(Line(*polyline, fit.colour, 2.2, legend=fit.name, role="fit"))
    return _build_figure(context, grid, marks)


def _build_figure(
    context: PlotContext, grid: EvaluationGrid, marks: list[Mark], y_label: str = ""
) -> Plot:
    log_densities = [("truth", "p", evaluate_on_grid(context.truth, grid))] if context.truth else []
    log_densities += [
        (fit.colour, f"{fit.letter}: f", evaluate_on_grid(fit.model, grid)) for fit in context.fits
    ]

    def format_values(node_index: tuple[int, ...]) -> Readout:
        return [
            (colour, f"{name} = {format_number(np.exp(log_density[node_index]))}")
            for colour, name, log_density in log_densities
        ]

    return context.build_figure(grid, marks, format_values, y_label)


def _draw_cdfs(context: PlotContext) -> Plot:
    grid = context.build_1d_grid((-0.06, 1.04))
    (x,) = grid.axes
    sorted_x = _sort_inputs(context.sample)
    empirical_cdf = np.searchsorted(sorted_x, x, side="right") / max(len(sorted_x), 1)
    if 0 < len(sorted_x) < len(x):
        step_x = np.concatenate(
            [[min(x[0], sorted_x[0])], sorted_x.repeat(2), [max(x[-1], sorted_x[-1])]]
        )
        step_curve = step_x, np.linspace(0, 1, len(sorted_x) + 1).repeat(2)
    else:
        step_curve = x, empirical_cdf
    marks: list[Mark] = [draw_rug(context.sample)] if context.view.rug else []
    marks.append(Line(*step_curve, "sample", 2, legend="Empirical cdf"))
    cdfs = [("sample", "Empirical", empirical_cdf)]
    if context.truth:
        cdfs.append(("truth", "Truth", context.truth.cdf(x)))
        marks.append(draw_truth_line(x, cdfs[-1][2], "Truth F(x)"))
    for fit in context.fits:
        assert isinstance(fit.model, DensityModel)
        cdfs.append((fit.colour, fit.letter, fit.model.cdf(x)))
        marks.append(Line(x, cdfs[-1][2], fit.colour, legend=fit.name, role="fit"))

    def format_values(node_index: tuple[int, ...]) -> Readout:
        return [(colour, f"{name}: {cdf[node_index]:.4f}") for colour, name, cdf in cdfs]

    return context.build_figure(grid, marks, format_values, "Cumulative probability")


def estimate_peak_density(context: PlotContext) -> float:
    """Estimate the maximum density from the truth or the sample, so fits do not change scales."""
    truth = context.snapshot.truth
    return (
        float(np.exp(truth.get_quadrature_rule(0).true_output.max()))
        if truth
        else _estimate_sample_peak(context.sample)
    )


def compute_single_contour_level(context: PlotContext) -> float:
    """Return the density at which to draw a fit that gets only one contour."""
    return float(DENSITY_LEVEL_FRACTIONS[1]) * estimate_peak_density(context)


@cache_per_object
def _estimate_sample_peak(sample: Sample) -> float:
    if not sample.n:
        return 1.0
    bin_count = min(round(2 * sample.n ** (1 / (2 + sample.input_count))), 60)
    inliers = _select_inliers(sample)  # a far outlier would put all other points in one bin
    densities, _ = np.histogramdd(inliers - inliers[0], bin_count, density=True)
    return float(densities.max()) * len(inliers) / sample.n


@cache_per_object
def _select_inliers(sample: Sample) -> Array:
    """Return the inputs of `sample`, which must not be empty, without its far outliers."""
    low, high = np.quantile(sample.x, (0.1, 0.9), axis=0, method="nearest")
    margin = np.where(high > low, _OUTLIER_DISTANCE * (high - low), np.inf)
    is_inlier = ((sample.x >= low - margin) & (sample.x <= high + margin)).all(axis=1)
    return np.asarray(sample.x[is_inlier] if is_inlier.any() else sample.x)


def _list_detail_nodes(grid: EvaluationGrid, sample: Sample) -> Array:
    """Return extra nodes around the inliers if they span too few nodes of `grid`; else none."""
    if sample.n:
        inliers = _select_inliers(sample)
        limits = pad_range((inliers.min(), inliers.max()), 0.5)
        if compute_span(limits) < compute_span(grid.x) / 2:
            return np.linspace(*limits, _DETAIL_NODE_COUNT)
    return np.empty(0)


def _evaluate_density(
    function: Model | GroundTruth, grid: EvaluationGrid, extra_nodes: Array
) -> tuple[Array, Array]:
    """Return the nodes of `grid` merged with `extra_nodes`, and the density at each."""
    if not len(extra_nodes):
        return grid.axes[0], np.exp(evaluate_on_grid(function, grid))
    x = np.union1d(grid.axes[0], extra_nodes)
    return x, np.exp(np.minimum(function.compute_output(x[:, None]), 700))


@cache_per_object
def _sort_inputs(sample: Sample) -> Array:
    return np.sort(sample.x[:, 0])


@cache_per_object
def draw_rug(sample: Sample) -> Rug:
    return Rug(sample.x[:, 0], "sample", legend="Sample")


def draw_true_density(truth: GroundTruth, grid: EvaluationGrid, sample: Sample) -> Line:
    curve = _evaluate_density(truth, grid, _list_detail_nodes(grid, sample))
    return draw_truth_line(*curve, "Truth p(x)")


@cache_per_object
def draw_true_contours(truth: GroundTruth, grid: EvaluationGrid, peak_density: float) -> Line:
    polyline = compute_contours(
        np.exp(evaluate_on_grid(truth, grid)), grid, peak_density * DENSITY_LEVEL_FRACTIONS
    )
    return draw_truth_line(*polyline, "Truth p(x)", 1.4)


def get_bin_edges(model: Model) -> tuple[Array, ...] | None:
    return model.cell_edges if isinstance(model, DensityModel) else None


def _compute_bin_densities(model: Model, edges: tuple[Array, ...]) -> Array:
    bin_centres = tuple((axis_edges[:-1] + axis_edges[1:]) / 2 for axis_edges in edges)
    return np.exp(model.compute_output_on_grid(bin_centres)).reshape(
        [len(axis_centres) for axis_centres in reversed(bin_centres)]
    )


def _compute_density_curve(
    model: Model, grid: EvaluationGrid, sample: Sample
) -> tuple[Array, Array]:
    (x,) = grid.axes
    critical_points = model.critical_points if isinstance(model, DensityModel) else np.empty(0)
    if len(critical_points) or not (edges := get_bin_edges(model)):
        extra_nodes = np.concatenate([critical_points, _list_detail_nodes(grid, sample)])
        return _evaluate_density(model, grid, extra_nodes)
    (x_edges,) = edges
    step_x = np.concatenate([[min(x[0], x_edges[0])], x_edges.repeat(2), [max(x[-1], x_edges[-1])]])
    return step_x, np.pad(_compute_bin_densities(model, edges), 1).repeat(2)


def _draw_density_field(
    fit: DisplayedFit, grid: EvaluationGrid, peak_density: float
) -> ScalarField:
    if edges := get_bin_edges(fit.model):
        x, y = ((axis_edges[0], axis_edges[-1]) for axis_edges in edges)
        scale = ColourScale(0, 2.5 * peak_density, fit.colour, "Density")
        return ScalarField(
            _compute_bin_densities(fit.model, edges), x, y, scale, smooth=False, legend=fit.name
        )
    scale = ColourScale(0, 2.5 * peak_density, fit.colour, "Density")
    return ScalarField(np.exp(evaluate_on_grid(fit.model, grid)), *grid.extent, scale)
