"""Plot the trajectory of the parameters ω, for principles that use gradient descent."""

import numpy as np

from engine.core.sample import Array, Sample
from engine.diagnostics.trajectories import SurfaceTrajectory
from engine.models.base import Quantizer
from fdgui.figures.evaluation_grid import pad_range
from fdgui.figures.interaction import Plot, SceneEdits
from fdgui.figures.marks import Axis, Colour, Line, Mark, Markers, MarkerSymbol
from fdgui.figures.plot_context import get_plot_coordinates
from fdgui.figures.polylines import join_curves
from fdgui.figures.principle_view import LearnerContext
from fdgui.figures.tasks.classification import compute_class_coordinates

from .candidate_plots import draw_candidate_figure, draw_column_curves
from .risk_surface import draw_optimum_marker, draw_risk_surface

_MAX_WEIGHTS = 40


def draw_point_markers(
    points: Sample, colour: Colour, symbol: MarkerSymbol, size: float, legend: str
) -> Markers:
    """Return markers for `points` at the coordinates that the main plot uses."""
    x, y = compute_class_coordinates(points) if points.class_count else get_plot_coordinates(points)
    return Markers(x, y, colour, symbol, size, legend=legend)


def add_centre_trajectories(context: LearnerContext, plot: Plot) -> Plot:
    """Add each centre's trajectory to `plot`, if the models are quantizers of two inputs."""
    models = context.candidate_path.models[: context.candidate_index + 1]
    centre_history = [model.centres for model in models if isinstance(model, Quantizer)]
    if not centre_history or context.snapshot.sample.input_count != 2:
        return plot
    x, y = join_curves(*np.transpose(centre_history))
    trajectories = Line(x, y, "foreground", 1.4, halo=True, legend="Paths of the centres")
    centres = [mark for mark in plot.figure.marks if _is_centre_mark(mark)]
    other_marks = [mark for mark in plot.figure.marks if not _is_centre_mark(mark)]
    return plot.with_figure(marks=(*other_marks, trajectories, *centres))


def _is_centre_mark(mark: Mark) -> bool:
    return isinstance(mark, Markers) and mark.symbol == "centre"


def draw_surface_trajectory(
    context: LearnerContext, trajectory: SurfaceTrajectory, sample_name: str = "Empirical"
) -> Plot:
    risk_grid, parameters = trajectory
    candidate_path, use_true_risk = context.candidate_path, risk_grid.is_true_risk
    a, b = parameters.T
    current_index, colour = context.candidate_index, context.colour
    line_colour = "foreground" if use_true_risk else colour  # contrast with the surface's shading
    marks: list[Mark] = [
        Line(a[current_index:], b[current_index:], line_colour, 1.2, opacity=0.35),
        Line(a[: current_index + 1], b[: current_index + 1], line_colour, 1.8, legend="Path of ω"),
        Markers(a[:1], b[:1], line_colour, "square", 9, legend="Start"),
        Markers(
            a[[current_index]],
            b[[current_index]],
            line_colour,
            "ring",
            16,
            legend=f"Step {candidate_path.values[current_index]:,}",
        ),
        # Omit the minimum's label, which would hide the end of the trajectory.
        draw_optimum_marker(risk_grid.minimum, use_true_risk, legend="Minimum"),
    ]

    def select_nearest_step(*pointer: float) -> SceneEdits:
        offsets = (parameters - pointer) / np.ptp(risk_grid.ranges, axis=1)
        return {"view.candidate": int(np.linalg.norm(offsets, axis=1).argmin())}

    plot = draw_risk_surface(context, risk_grid, marks, sample_name)
    return plot.with_click(select_nearest_step)


def draw_weights_by_step(context: LearnerContext, weights: Array) -> Plot:
    candidate_path, weight_count = context.candidate_path, weights.shape[1]
    plotted_weights = weights[:, np.argsort(-np.ptp(weights, axis=0))[:_MAX_WEIGHTS]]
    # Weights can diverge long after the selected step, so later steps do not set the y range.
    range_weights = plotted_weights[
        : (context.principle_result.selected_index or 0) + len(plotted_weights) // 4 + 1
    ]
    legend = (
        "Each parameter" if weight_count <= _MAX_WEIGHTS else f"The {_MAX_WEIGHTS} that move most"
    )
    lines = draw_column_curves(context, candidate_path, plotted_weights, legend)
    axis = Axis("ω", pad_range((range_weights.min(), range_weights.max()), 0.12))
    return draw_candidate_figure(
        context, candidate_path, "The parameters at each step", axis, [], [lines]
    )
