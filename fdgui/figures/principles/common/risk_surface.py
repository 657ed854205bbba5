"""Plot a risk over a family's two parameters as a contour map, or as a surface in 3-D."""

from collections.abc import Sequence
from copy import replace
from itertools import count

import numpy as np

from engine.core.sample import Array
from engine.diagnostics.risk_grids import (
    LikelihoodGrid,
    RiskGrid,
    RiskGrids,
    compute_likelihood_grid,
    compute_risk_grids,
    find_parameter_plane,
)
from engine.evaluation.risk_surface import SurfacePoint
from engine.models.losses import TASK_LOSSES
from fdgui.figures.evaluation_grid import NodeGrid, compute_span, pad_range
from fdgui.figures.interaction import Interaction, Plot, Readout, SceneEdits
from fdgui.figures.marks import (
    Axis,
    Camera,
    ColourScale,
    Figure,
    Line,
    Mark,
    Markers,
    MathText,
    ScalarField,
    Surface,
    TextLabel,
)
from fdgui.figures.number_format import format_coordinate, format_number
from fdgui.figures.polylines import compute_contours
from fdgui.figures.principle_view import LearnerContext
from fdgui.figures.tabs import ComputedTab
from fdgui.figures.tasks.main_plot import build_message_figure

from .formula_terms import get_mean_loss_symbol

_CONTOUR_COUNT = 7
_CURRENT_FIT_LEGEND = "Displayed fit"


def draw_risk_surface(
    context: LearnerContext,
    risk_grid: RiskGrid,
    marks: Sequence[Mark],
    sample_name: str = "Empirical",
) -> Plot:
    """Draw `risk_grid` under `marks`. `sample_name` qualifies the title of an empirical risk."""
    name, title = _format_surface_labels(context, risk_grid.is_true_risk, sample_name)
    colour = context.colour if risk_grid.is_true_risk else "sample"
    return _draw_contour_map(context, risk_grid, MathText(title), name, colour, marks)


def _draw_contour_map(
    context: LearnerContext,
    risk_grid: RiskGrid,
    title: str,
    name: str,
    colour: str,
    marks: Sequence[Mark],
    factor: float = 1,
) -> Plot:
    """Draw contours, shaded darkest at the minimum. The readout shows `factor` times the risk."""
    # The square root of the excess risk spaces a quadratic's contours evenly.
    risks = np.where(np.isfinite(risk_grid.risks), risk_grid.risks, np.nan)
    sqrt_excess = np.sqrt(np.maximum(risks - risk_grid.minimum.risk, 0))
    max_sqrt_excess = float(np.nanquantile(sqrt_excess, 0.75)) or 1.0
    levels = (
        np.arange(1, _CONTOUR_COUNT + 1) / _CONTOUR_COUNT * max_sqrt_excess
    ) ** 2 + risk_grid.minimum.risk
    (x, y), names = risk_grid.ranges, risk_grid.parameter_names
    row_count, column_count = risks.shape
    grid = NodeGrid(x, y, (column_count, row_count), 2)

    def format_readout(a: float, b: float) -> Readout:
        if not (x[0] <= a <= x[1] and y[0] <= b <= y[1]):
            return []
        row, column = grid.find_nearest_node(a, b)
        node = SurfacePoint(grid.axes[0][column], grid.axes[1][row], risk_grid.risks[row, column])
        risk_text = format_number(factor * risk_grid.compute_precise_risk(node), 3)
        return [
            ("foreground", f"{names[0]} = {format_coordinate(node.a, compute_span(x))}"),
            ("foreground", f"{names[1]} = {format_coordinate(node.b, compute_span(y))}"),
            (colour, MathText(f"{name} = {risk_text}")),
        ]

    contours = Line(*compute_contours(risks, grid, levels), colour, 1, opacity=0.7)
    figure = Figure(Axis(names[0], x), Axis(names[1], y), title=title, supports_3d=True)
    if (view := context.scene.view).projection == "3d":
        heights = factor * risk_grid.risks[..., None]
        surface = Surface(grid.axes[0], grid.axes[1], heights, (colour,), is_inverted=factor > 0)
        max_risk = max(levels[-1], _find_max_path_risk(risks, grid, marks))
        low, high = sorted((factor * risk_grid.minimum.risk, factor * max_risk))
        z = Axis(MathText(name), pad_range((low, high), 0.03))
        contours = replace(contours, colour="foreground", opacity=0.4)
        marks = _raise_labels(marks)
        camera = Camera(view.azimuth, view.elevation)
        return Plot(replace(figure, marks=(surface, contours, *marks), z=z, camera=camera))

    background_marks: list[Mark] = [
        ScalarField(1 - sqrt_excess / max_sqrt_excess, *grid.extent, ColourScale(0, 3, colour)),
        contours,
    ]
    if np.isinf(risk_grid.risks[0, -1]):
        text = MathText(f"Outside the contours, {name} = {format_number(factor * np.inf)}")
        background_marks.append(TextLabel(x[1], y[0], text, "muted", (1, 1)))
    return Plot(replace(figure, marks=(*background_marks, *marks)), Interaction(format_readout))


def _raise_labels(marks: Sequence[Mark]) -> list[Mark]:
    """Stack the labels of `marks` above their points, where they hide less of a surface."""
    anchors = ((0.5, 1.6 + 1.1 * row) for row in count())
    return [replace(m, anchor=next(anchors)) if isinstance(m, TextLabel) else m for m in marks]


def _find_max_path_risk(risks: Array, grid: NodeGrid, marks: Sequence[Mark]) -> float:
    """Return the highest finite risk under the lines of `marks`, or −∞ if there is none."""
    max_risk = -np.inf
    for line in (mark for mark in marks if isinstance(mark, Line)):
        columns, rows = (
            np.searchsorted(axis, values).clip(1, len(axis) - 1)
            for axis, values in zip(grid.axes, (line.x, line.y), strict=True)
        )
        corner_risks = risks[[rows, rows, rows - 1, rows - 1], [columns, columns - 1] * 2]
        max_risk = np.fmax.reduce(corner_risks, axis=None, initial=max_risk)
    return float(max_risk)


def draw_optimum_marker(optimum: SurfacePoint, is_true_risk: bool, legend: str = "") -> Markers:
    """Mark `optimum`: a cross for the true risk's, a dot for the empirical risk's."""
    a, b = np.array([optimum.a]), np.array([optimum.b])
    if is_true_risk:
        return Markers(a, b, "truth", "cross", 11, legend=legend)
    return Markers(a, b, "foreground", size=7, legend=legend)


def _draw_optimum(
    optimum: SurfacePoint, text: str, is_true_risk: bool, is_label_above: bool
) -> list[Mark]:
    marker = draw_optimum_marker(optimum, is_true_risk)
    anchor = (0.5, 1.55 if is_label_above else -0.55)
    return [marker, TextLabel(optimum.a, optimum.b, text, marker.colour, anchor)]


def _add_parameter_handle(
    context: LearnerContext, plot: Plot, parameters: tuple[float, float], legend: str
) -> Plot:
    """Add a ring at the displayed fit's `parameters`, which a click or a drag changes."""
    a, b = np.array(parameters)[:, None]
    handle = Markers(a, b, context.colour, "ring", 16, handle="parameters", legend=legend)

    def build_edits(a: float, b: float) -> SceneEdits:
        return {"view.parameters": (float(a), float(b))}

    return plot.with_figure(marks=(*plot.figure.marks, handle)).with_click_and_drag(build_edits)


def _format_surface_labels(
    context: LearnerContext, use_true_risk: bool, sample_name: str
) -> tuple[str, str]:
    """Return a surface's symbol and title. The title names any loss but the task's default."""
    task, loss, truth = context.scene.task, context.loss, context.snapshot.truth
    if use_true_risk and truth and np.isinf(truth.irreducible_risk):
        return "∫(f − g)²", "Approximation error"
    evaluated_loss = TASK_LOSSES[task] if use_true_risk and task != "classification" else loss
    loss_suffix = "" if loss == TASK_LOSSES[task] else f", {evaluated_loss.format_caption()}"
    if use_true_risk and evaluated_loss != loss:
        return "R", f"True risk: {evaluated_loss.format_caption()}, not {loss.title.lower()}"
    if use_true_risk:
        return "R", f"True risk{loss_suffix}"
    title = f"Mean training loss{loss_suffix}" if loss_suffix else f"{sample_name} risk"
    return get_mean_loss_symbol(context), title


def _draw_surface_tab(context: LearnerContext, data: RiskGrids) -> list[Plot]:
    def draw_grid(grid: RiskGrid) -> Plot:
        text = f"minimum: {format_number(grid.compute_precise_risk(grid.minimum), 3)}"
        marks = _draw_optimum(grid.minimum, text, grid.is_true_risk, is_label_above=True)
        legend = "" if grid.is_true_risk else _CURRENT_FIT_LEGEND
        plot = draw_risk_surface(context, grid, marks)
        return _add_parameter_handle(context, plot, data.displayed_parameters, legend)

    return [build_message_figure(g) if isinstance(g, str) else draw_grid(g) for g in data.grids]


def _draw_likelihood_tab(context: LearnerContext, data: LikelihoodGrid) -> list[Plot]:
    """Draw a density's log-likelihood surface, which is −n times its empirical risk."""
    risk_grid, true_minimum, displayed_parameters = data
    n, truth = context.snapshot.sample.n, context.snapshot.truth
    marks, is_label_above = [], True
    if truth and true_minimum:
        text = "truth" if true_minimum.risk - truth.irreducible_risk < 1e-6 else "minimum true risk"
        is_label_above = risk_grid.minimum.b > true_minimum.b
        marks += _draw_optimum(true_minimum, text, True, not is_label_above)
    text = f"maximum: {format_number(-n * risk_grid.minimum.risk)}"
    marks += _draw_optimum(risk_grid.minimum, text, False, is_label_above)
    plot = _draw_contour_map(context, risk_grid, "Log-likelihood", "ln ℒ", "sample", marks, -n)
    return [_add_parameter_handle(context, plot, displayed_parameters, _CURRENT_FIT_LEGEND)]


def _has_parameter_plane(context: LearnerContext) -> bool:
    family, sample = context.principle_result.family, context.snapshot.sample
    return find_parameter_plane(family, sample, context.loss) is not None


SURFACE_TAB = ComputedTab(
    "surface", "Surface", compute_risk_grids, _draw_surface_tab, _has_parameter_plane
)
LIKELIHOOD_TAB = ComputedTab(
    "likelihood",
    "Likelihood",
    compute_likelihood_grid,
    _draw_likelihood_tab,
    lambda context: context.scene.task == "density" and _has_parameter_plane(context),
)
