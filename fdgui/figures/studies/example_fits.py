"""The main plot of a study: translucent example fits, and their mean."""

from collections.abc import Iterator
from copy import replace

import numpy as np

from engine.core.sample import Array
from engine.diagnostics.study_fits import ExampleModels, StudyFits
from engine.experiments.snapshot import LearnerResult, RunSnapshot
from engine.models.base import Model, Quantizer
from engine.selection.principle import PrincipleResult
from fdgui.document.schema import Scene
from fdgui.figures.evaluation_grid import EvaluationGrid, Size, cache_per_object, compute_span
from fdgui.figures.grid_header import MEAN_FIT_NAMES
from fdgui.figures.interaction import Plot, SceneEdits
from fdgui.figures.marks import Line, Mark, Markers
from fdgui.figures.plot_context import PlotContext, add_marks_above, add_marks_below
from fdgui.figures.polylines import (
    Polyline,
    compute_class_boundaries_1d,
    compute_contours,
    compute_decision_boundaries,
    join_polylines,
)
from fdgui.figures.tasks.density import compute_single_contour_level
from fdgui.figures.tasks.main_plot import draw_task_figure
from fdgui.figures.tasks.quantization import compute_centre_row_height

from .snapshot import format_repetition_count

_MAX_EXAMPLE_FITS = 48  # in total, divided among the learners
_MAX_LEARNERS_WITH_EXAMPLES = 3  # with more, only the selected learner's examples are drawn


class StudyFitsPlot:
    """Draws the main plot from frozen data, at any size and on any thread."""

    def __init__(self, study_fits: StudyFits, run_snapshot: RunSnapshot, scene: Scene) -> None:
        learners = study_fits.learners
        fitted_indices = [index for index, fits in enumerate(learners) if fits.examples]
        if fitted_indices and scene.focused_learner_index not in fitted_indices:
            scene = replace(scene, view=replace(scene.view, learner=fitted_indices[0]))
        self._run_snapshot, self._scene = run_snapshot, scene
        self._repetition_count_text = format_repetition_count(
            study_fits.repetition_count, run_snapshot
        )
        plotted_indices = (
            fitted_indices
            if 0 < len(fitted_indices) <= _MAX_LEARNERS_WITH_EXAMPLES
            else [scene.focused_learner_index]
        )
        self._examples_per_learner = _MAX_EXAMPLE_FITS // len(plotted_indices)
        self._examples = {i: learners[i].examples for i in plotted_indices}
        self._captions = [fits.caption for fits in learners]
        # An opened repetition shows its own fits instead of the means.
        self._mean_fits = [None if scene.repetition else fits.mean_fit for fits in learners]

    def __call__(self, size: Size, has_table: bool = False) -> Plot:
        run_snapshot, view = self._run_snapshot, replace(self._scene.view, cdf=False)
        if any(self._mean_fits):
            fit_name = MEAN_FIT_NAMES[self._scene.task == "classification"]
            use_short_legend = has_table and len(self._mean_fits) > 1
            learner_results = (
                LearnerResult(
                    result.learner,
                    PrincipleResult(mean, result.learner.family, caption=caption) if mean else None,
                )
                for result, mean, name in zip(
                    run_snapshot.learner_results, self._mean_fits, self._captions, strict=True
                )
                for caption in [fit_name if use_short_legend else f"{name}: {fit_name}"]
            )
            run_snapshot = replace(run_snapshot, learner_results=tuple(learner_results))
        if not self._scene.repetition:
            view = replace(view, errors=False, residuals=False)
        scene = replace(self._scene, view=view)
        return draw_task_figure(
            PlotContext(run_snapshot, scene, size, [self._add_example_fits], has_table)
        )

    def _add_example_fits(self, context: PlotContext, grid: EvaluationGrid, plot: Plot) -> Plot:
        coarse_grid, marks = replace(grid, is_coarse=True), list[Mark]()
        curves: dict[tuple[int, int], Array] = {}
        for index, examples in self._examples.items():
            fits = dict(_iter_example_values(examples, coarse_grid, self._examples_per_learner))
            marks += _draw_example_fits(context, coarse_grid, list(fits.values()), index)
            curves |= {(index, repetition): values for repetition, values in fits.items()}
        if marks:
            marks[0] = replace(marks[0], legend="Single fits")

        def open_nearest_repetition(x: float, y: float) -> SceneEdits:
            def compute_distance(key: tuple[int, int]) -> float:
                value = curves[key][coarse_grid.find_nearest_node(x, y)]
                return float(np.nan_to_num(abs(_to_plot_values(context, value) - y), nan=np.inf))

            nearest_key = min(curves, key=compute_distance)
            return (
                {"repetition": nearest_key[1]}
                if compute_distance(nearest_key) < 0.03 * compute_span(grid.y)
                else {}
            )

        has_curves = (
            curves and grid.input_count == 1 and context.scene.task in ("regression", "density")
        )
        title = (
            plot.figure.title
            if context.scene.repetition
            else f"{plot.figure.title}  ({self._repetition_count_text})"
        )
        add_marks = (
            add_marks_above if any(isinstance(mark, Markers) for mark in marks) else add_marks_below
        )
        return (
            add_marks(plot, *marks)
            .with_figure(title=title)
            .with_click(open_nearest_repetition if has_curves else None)
        )


def _iter_example_values(
    examples: ExampleModels, grid: EvaluationGrid, max_count: int
) -> Iterator[tuple[int, Array]]:
    """Yield (repetition, values on `grid`), or (repetition, centres) for a quantizer."""
    for repetitions, model in examples:
        if isinstance(model, Quantizer):
            assert isinstance(repetitions, int)
            yield repetitions, model.centres
        elif isinstance(repetitions, range):
            yield from zip(
                repetitions[:max_count], _evaluate_batch(model, grid, True), strict=False
            )
        else:
            yield repetitions, _evaluate_batch(model, grid, False)[0]
        max_count -= len(repetitions) if isinstance(repetitions, range) else 1
        if max_count <= 0:
            return


@cache_per_object
def _evaluate_batch(model: Model, grid: EvaluationGrid, is_batch: bool) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        values = model.compute_output_on_grid(grid.axes)
    values = values if is_batch else values[None]
    return values.reshape(len(values), *map(len, grid.axes[::-1]), *values.shape[2:])


def _to_plot_values(context: PlotContext, values: Array) -> Array:
    return np.exp(values) if context.scene.task == "density" else values


def _draw_example_fits(
    context: PlotContext, grid: EvaluationGrid, fits: list[Array], learner_index: int
) -> list[Mark]:
    if not fits:
        return []
    colour, task = f"learner{learner_index}", context.scene.task
    if task == "quantization" and fits[0].ndim == 2:
        centres = np.concatenate(fits)
        row_y = np.full(len(centres), compute_centre_row_height(context, learner_index))
        centre_y = centres[:, 1] if grid.input_count == 2 else row_y
        return [Markers(centres[:, 0], centre_y, colour, "diamond", 7, 0.5)]
    x, y = join_polylines(_compute_example_polyline(context, grid, values) for values in fits)
    return [Line(x, y, colour, 1, opacity=0.18 if task == "density" else 0.3)]


def _compute_example_polyline(
    context: PlotContext, grid: EvaluationGrid, values: Array
) -> Polyline:
    task, x_nodes = context.scene.task, grid.axes[0]
    if task == "quantization":  # a principal line: `values` are projections onto it
        points = values.reshape(-1, 2)
        return tuple(points[[points[:, 0].argmin(), points[:, 0].argmax()]].T)
    if grid.input_count == 1 and task == "classification":
        return compute_class_boundaries_1d(x_nodes, values)
    if grid.input_count == 1:
        return x_nodes, _to_plot_values(context, values)
    if task == "classification":
        return compute_decision_boundaries(values, grid)
    # Draw one contour per fit; more would be unreadable.
    level = (
        compute_single_contour_level(context)
        if task == "density"
        else float(np.median(context.sample.y))
    )
    return compute_contours(_to_plot_values(context, values), grid, [level])
