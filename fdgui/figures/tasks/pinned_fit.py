"""Draw a pinned fit (the "ghost") translucently, for comparison with the current fits."""

import numpy as np

from engine.diagnostics.pinned_fit import PinnedModel
from engine.experiments.snapshot import RunSnapshot
from engine.models.base import DensityModel, ProjectionModel, Quantizer
from fdgui.document.plotted_columns import has_column_choice
from fdgui.document.schema import Scene
from fdgui.figures.evaluation_grid import EvaluationGrid, compute_span, evaluate_on_grid
from fdgui.figures.interaction import Plot
from fdgui.figures.marks import Line, Mark, Markers
from fdgui.figures.number_format import format_number
from fdgui.figures.plot_context import PlotContext, add_marks_above, add_marks_below
from fdgui.figures.polylines import Polyline, compute_contours, compute_decision_boundaries

from .classification import join_posterior_curves
from .density import DENSITY_LEVEL_FRACTIONS, estimate_peak_density
from .quantization import trace_projection_curve
from .regression import compute_contour_levels

_OPACITY = 0.38


def can_draw_pinned_fit(snapshot: RunSnapshot, scene: Scene) -> bool:
    input_count = snapshot.sample.input_count
    is_flat_plot = not (has_column_choice(scene) or scene.view.is_3d(scene.task, input_count))
    return bool(scene.ghost and scene.ghost.task == scene.task and is_flat_plot)


def add_pinned_fit(plot: Plot, pinned_model: PinnedModel, context: PlotContext) -> Plot:
    """Add `pinned_model`, the fit of `context.scene.ghost`, if it has the sample's input count."""
    scene, input_count = context.scene, context.sample.input_count
    if not scene.ghost or pinned_model.input_count != input_count:
        return plot
    grid = EvaluationGrid(
        plot.figure.x.range,
        plot.figure.y.range,
        context.size,
        input_count,
        plot.figure.equal_scales,
    )
    mark = _draw_pinned_model(pinned_model, context, grid)
    would_be_hidden = context.sample.n > 1000 or isinstance(mark, Markers)
    return (add_marks_above if would_be_hidden else add_marks_below)(plot, mark)


def _draw_pinned_model(
    pinned_model: PinnedModel, context: PlotContext, grid: EvaluationGrid
) -> Mark:
    model = pinned_model.model
    task = context.sample.task
    legend = _format_legend(pinned_model, context.scene)

    def draw_line(polyline: Polyline) -> Line:
        width = 5 if grid.input_count == 1 or task in ("classification", "quantization") else 3
        return Line(polyline[0], polyline[1], "muted", width, opacity=_OPACITY, legend=legend)

    if isinstance(model, Quantizer):
        centres = model.centres
        row_y = np.full(len(centres), grid.y[0] + 0.45 * compute_span(grid.y))
        centre_y = centres[:, 1] if grid.input_count == 2 else row_y
        return Markers(centres[:, 0], centre_y, "muted", "centre", 22, 0.6, legend=legend)
    if isinstance(model, ProjectionModel):
        return draw_line(trace_projection_curve(model, grid))
    values = evaluate_on_grid(model, grid)
    if isinstance(model, DensityModel) and grid.input_count == 1 and _is_cumulative(context):
        values = model.cdf(grid.axes[0])
    elif task == "density":
        values = np.exp(np.minimum(values, 600))
    if task == "classification":
        if grid.input_count == 2:
            return draw_line(compute_decision_boundaries(values, grid))
        return draw_line(join_posterior_curves(grid.axes[0], model.to_probabilities(values)))
    if grid.input_count == 1:
        return draw_line((grid.axes[0], values))
    levels = (
        estimate_peak_density(context) * DENSITY_LEVEL_FRACTIONS
        if task == "density"
        else compute_contour_levels(context)
    )
    return draw_line(compute_contours(values, grid, levels))


def _format_legend(pinned_model: PinnedModel, scene: Scene) -> str:
    legend, risks = f"Ghost: {pinned_model.caption}", pinned_model.risks
    if not scene.hides_known_truth and (risk := risks.true or risks.cross_validated):
        legend += f", R {'=' if risks.true else '≈'} {format_number(risk.value, 3)}"
    return legend


def _is_cumulative(context: PlotContext) -> bool:
    return context.view.cdf and not context.view.repeat
