"""Draw the main plot as a side figure, with another model substituted for the selected fit."""

from copy import replace

from engine.experiments.experiment import Learner
from engine.experiments.snapshot import LearnerResult
from engine.models.base import Model
from engine.selection.principle import PrincipleResult
from fdgui.document.view_config import ViewConfig
from fdgui.figures.evaluation_grid import EvaluationGrid
from fdgui.figures.families.overlay import add_family_overlay
from fdgui.figures.interaction import Plot
from fdgui.figures.marks import Line, Mark, ScalarField
from fdgui.figures.plot_context import PlotContext
from fdgui.figures.principle_view import LearnerContext
from fdgui.figures.tasks.main_plot import draw_task_figure

# A side figure does not receive its size; this is typical of a laptop.
_SIDE_FIGURE_SIZE = (400, 340)


def draw_substitute_model(
    learner_context: LearnerContext, model: Model, name: str
) -> tuple[Plot, EvaluationGrid]:
    """Draw `model` in the foreground colour, without the truth or the other learners."""
    scene = learner_context.scene
    snapshot = learner_context.snapshot
    selected_learner = learner_context.learner_result.learner
    erm_learner = Learner(family=selected_learner.family, loss=selected_learner.loss)
    learner_results = [LearnerResult(erm_learner)] * len(snapshot.learner_results)
    learner_results[scene.focused_learner_index] = LearnerResult(
        erm_learner, PrincipleResult(model, learner_context.principle_result.family, caption=name)
    )
    view = ViewConfig(
        learner=scene.focused_learner_index,
        along=scene.view.along,
        truth=False,
        errors=False,
        posterior=scene.view.posterior,
    )
    scene = replace(scene, learners=(erm_learner,) * len(learner_results), view=view, reveal=())
    snapshot = replace(snapshot, learner_results=tuple(learner_results))
    plot_context = PlotContext(snapshot, scene, _SIDE_FIGURE_SIZE, [add_family_overlay])

    plot = draw_task_figure(plot_context)
    figure, input_count = plot.figure, min(snapshot.sample.input_count, 2)
    grid = EvaluationGrid(
        figure.x.range, figure.y.range, _SIDE_FIGURE_SIZE, input_count, figure.equal_scales
    )

    def restyle_mark(mark: Mark) -> Mark:
        if isinstance(mark, Line) and mark.colour == learner_context.colour:
            return replace(mark, colour="foreground", legend=name if mark.role == "fit" else "")
        if isinstance(mark, ScalarField):  # the main plot has the colour bar
            return replace(mark, scale=replace(mark.scale, label=""))
        return replace(mark, legend="")

    return plot.with_figure(marks=tuple(map(restyle_mark, plot.figure.marks))), grid
