"""The main plot, with the overlays of the selected learner's family and principle."""

from copy import replace

from engine.experiments.snapshot import RunSnapshot
from fdgui.document.schema import Scene
from fdgui.figures.families.overlay import add_family_overlay
from fdgui.figures.principles.registry import get_principle_view
from fdgui.figures.tasks.main_plot import draw_task_figure

from .evaluation_grid import EvaluationGrid, Size
from .interaction import Plot
from .plot_context import PlotContext
from .principle_view import LearnerContext


def draw_main_figure(
    snapshot: RunSnapshot, scene: Scene, size: Size, has_table: bool = False
) -> Plot:
    """Draw the main plot with its overlays. `size` is that of the data area, in pixels."""
    overlays = add_family_overlay, _add_principle_overlay
    context = PlotContext(snapshot, scene, size, overlays, has_table)
    if scene.view.is_3d(scene.task, snapshot.sample.input_count) and context.selected_fit:
        view = get_principle_view(context.learner_result.learner.principle)
        context = replace(context, snapshot=view.build_3d_snapshot(LearnerContext(snapshot, scene)))
    return draw_task_figure(context)


def _add_principle_overlay(context: PlotContext, grid: EvaluationGrid, plot: Plot) -> Plot:
    overlay = get_principle_view(context.learner_result.learner.principle).overlay
    if not overlay:
        return plot
    return overlay(LearnerContext(context.snapshot, context.scene), context, grid, plot)
