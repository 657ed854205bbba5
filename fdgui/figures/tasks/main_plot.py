"""The main plot without overlays: the sample, the truth and each learner's fit."""

from collections.abc import Callable
from copy import replace

from engine.core.sample import Task
from fdgui.document.reveal import with_step
from fdgui.figures.hidden_parts import copy_axes
from fdgui.figures.interaction import Plot
from fdgui.figures.marks import Axis, Figure
from fdgui.figures.plot_context import PlotContext
from fdgui.figures.plot_grid import InteractiveGrid
from fdgui.figures.tasks.many_inputs.projection import needs_projection
from fdgui.figures.tasks.many_inputs.table_plot import (
    add_table_details,
    draw_projected_plot,
)

from . import classification, density, quantization, regression

_DRAW_FUNCTIONS: dict[Task, tuple[Callable[[PlotContext], Plot], ...]] = {
    "regression": (regression.draw_regression_curves, regression.draw_heat_map),
    "classification": (classification.draw_posterior_curves, classification.draw_decision_regions),
    "density": (density.draw_density_curves, density.draw_density_contours),
    "quantization": (quantization.draw_quantizer_intervals, quantization.draw_voronoi_cells),
}


def draw_task_figure(context: PlotContext) -> Plot:
    plot, scene = _draw_shown_parts(context), context.scene
    if {"sample", "fits", "truth"}.isdisjoint(scene.reveal[scene.step_index :]):
        return plot
    return copy_axes(plot, _draw_shown_parts(replace(context, scene=with_step(scene, None))))


def _draw_shown_parts(context: PlotContext) -> Plot:
    from . import surfaces

    sample = context.sample
    if needs_projection(sample):
        if not sample.n:
            return build_message_figure("To draw points, remove the irrelevant inputs.")
        return draw_projected_plot(context)
    if context.view.is_3d(sample.task, sample.input_count):
        return surfaces.draw_surface_plot(context)
    return add_table_details(_DRAW_FUNCTIONS[sample.task][sample.input_count - 1](context), context)


def build_message_figure(message: str) -> Plot:
    blank_axis = Axis("", (0, 1), ticks=())
    return Plot(Figure(blank_axis, blank_axis, message=message))


def build_message_grid(message: str) -> InteractiveGrid:
    return InteractiveGrid.from_plots([build_message_figure(message)])
