"""What the held-out tabs share: their predictions, captions and conditions."""

from collections.abc import Callable, Sequence

from engine.core.sample import Task
from engine.evaluation.predictions import Predictions
from fdgui.figures.interaction import Plot
from fdgui.figures.principle_view import LearnerContext
from fdgui.figures.row_table import PredictionColumn
from fdgui.figures.tabs import Tab
from fdgui.figures.tasks.main_plot import build_message_figure


def build_held_out_tab(
    key: str,
    title: str,
    task: Task,
    draw: Callable[[LearnerContext, Predictions], Plot],
    needs_probabilities: bool = False,
) -> Tab[LearnerContext]:
    def is_applicable(context: LearnerContext) -> bool:
        result = context.learner_result
        # A displayed candidate has no predictions, but the tab bar must not change for it.
        has_predictions = result.candidate or (result.risks and result.risks.held_out)
        return bool(
            context.scene.task == task
            and context.snapshot.sample_config.has_measured_inputs
            and has_predictions
            and (not needs_probabilities or result.learner.has_probabilities(task))
        )

    def draw_tab(context: LearnerContext) -> Sequence[Plot]:
        if predictions := context.risks.held_out:
            return [draw(context, predictions)]
        return [build_message_figure("Only the learner's final fit has held-out predictions.")]

    return Tab(key, title, draw_tab, is_applicable)


def describe_origin(predictions: Predictions) -> str:
    return "out of fold" if predictions.folds else "on the test table"


def build_prediction_column(predictions: Predictions) -> PredictionColumn:
    title = f"Predicted {describe_origin(predictions)}"
    return PredictionColumn(title, predictions.values.__getitem__, is_test=not predictions.folds)
