"""Compute a scene's figures, table and formula incrementally, for the window and for export.

In `figures`, only this module and `panel_runs` hold a runner. The others draw frozen results.
What the first plot does not need is imported inside functions, to shorten start-up.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.diagnostics.context import DiagnosticContext, StudyDiagnosticContext
from engine.diagnostics.guess_risks import get_guess_risks
from engine.diagnostics.pinned_fit import PinnedModel, get_pinned_model
from engine.experiments.evaluator import CandidateSelection
from engine.experiments.experiment import format_learner_letter
from engine.experiments.runner import ExperimentRunner
from engine.experiments.snapshot import RunSnapshot
from fdgui.document.schema import Scene
from fdgui.figures.principles.registry import get_principle_view
from fdgui.figures.tasks.gaussian_handles import add_gaussian_handles
from fdgui.figures.tasks.main_plot import build_message_grid
from fdgui.figures.tasks.pinned_fit import add_pinned_fit, can_draw_pinned_fit

from .evaluation_grid import Size
from .families.labellings import LABELLING_TABS
from .formula_symbols import rename_variables
from .guess import add_guess, has_guess
from .hidden_parts import remove_hidden_legend, remove_hidden_risks, remove_hidden_sample
from .interaction import Plot
from .labels import apply_main_labels, apply_side_labels, apply_table_labels
from .marks import FormulaTerm
from .panel_ranges import WIDE_GRID_SIZE
from .panel_runs import PanelRuns
from .panel_titles import format_setting
from .panels import FinishFunction, draw_panels, draw_single_plot
from .plot_annotations import add_annotations
from .plot_context import PlotContext
from .plot_grid import InteractiveGrid, PlotGrid
from .principle_view import LearnerContext
from .risk_table import IRREDUCIBLE_RISK_NAMES, ResultTableData, add_guess_row, build_risk_table
from .side_axes import apply_risk_scale
from .tabs import AnyTab, ComputedTab
from .typesetting import FormulaFragment, typeset_terms

if TYPE_CHECKING:
    from engine.studies.series import RepetitionSeries
    from engine.studies.study import StudyResult

    from .studies.snapshot import StudySnapshot

# Seconds of study computation before the first update, and at most between later updates.
_FIRST_UPDATE_INTERVAL, _MAX_UPDATE_INTERVAL = 0.004, 0.5

type PanelStep = Callable[[Plot, RunSnapshot, Scene], Plot]
type PreviewFunction = Callable[[], ViewUpdate]


class SidePaneContent(NamedTuple):
    """The side pane's plots, for the selected learner's principle or for a study."""

    plots: InteractiveGrid = InteractiveGrid()
    tabs: Sequence[tuple[str, str]] = ()  # the key and title of each available tab
    selected_tab_key: str = ""
    freezes_axes: bool = True  # whether the axis ranges stay fixed during a drag

    @property
    def supports_3d(self) -> bool:
        return any(figure.supports_3d for figure in self.plots.grid.figures)


class TypesetFormula(NamedTuple):
    objective: Sequence[FormulaFragment] = ()  # what the selected learner minimizes
    equation: Sequence[FormulaFragment] = ()  # the fitted function, if it is a polynomial

    @classmethod
    def from_terms(cls, scene: Scene, *parts: Sequence[FormulaTerm]) -> TypesetFormula:
        """Typeset each of `parts`, prefixed with the selected learner and panel, of several."""
        index = scene.focused_learner_index
        names = [format_learner_letter(index)] * (len(scene.learners) > 1)
        names += [format_setting(scene)] if scene.view.vary else []
        prefix_terms = [FormulaTerm(text=f"{', '.join(names)}:  ", colour=f"learner{index}")]
        prefix_terms *= bool(names)
        return cls(*(typeset_terms([*prefix_terms, *terms]) if terms else () for terms in parts))


@dataclass(frozen=True, eq=False)
class ViewUpdate:
    """A partial update of the window's contents. A field that is None is not updated."""

    snapshot: RunSnapshot
    main: InteractiveGrid | None = None
    # Both are thread-safe, and take the size of one figure's data area. `draw_for_export` omits
    # the editing handles, and shortens the legend only if its second argument is True. Its third
    # is the size of the whole grid.
    redraw: Callable[[Size], InteractiveGrid] | None = None
    draw_for_export: Callable[[Size, bool, Size], PlotGrid] | None = None
    table: ResultTableData | None = None
    formula: TypesetFormula | None = None
    side: SidePaneContent | None = None
    study: StudyResult | None = None
    is_final: bool = True  # False while the study has repetitions left


def generate_view_updates(
    scene: Scene,
    size: Size,
    runner: ExperimentRunner,
    is_paused: bool = False,
    on_sample_ready: Callable[[PreviewFunction], None] = lambda _: None,
) -> Iterator[ViewUpdate]:
    """Yield updates, the main plot first. If `is_paused`, a study yields its results so far.

    Before any fit, `on_sample_ready` receives a function that draws the main plot without fits.
    That function does not use `runner`, so it may be called at a checkpoint.
    """
    updates = _generate_updates(scene, size, runner, is_paused, on_sample_ready)
    return runner.cache.iterate_activated(updates)


def _generate_updates(
    scene: Scene,
    size: Size,
    runner: ExperimentRunner,
    is_paused: bool,
    on_sample_ready: Callable[[PreviewFunction], None],
) -> Iterator[ViewUpdate]:
    runs = PanelRuns(scene, runner, partial(_build_finish_function, runner))
    preview_runs = runs.copy_without_fits(partial(_build_finish_function, None))
    on_sample_ready(partial(_build_main_update, preview_runs, size))
    runs.fit_learners()
    if scene.view.repeat and runs.has_sufficient_samples:
        runs.start_studies()
        yield from _generate_study_updates(runs, size, runner, is_paused)
        return
    # Panel titles show the risks. Unless those are slow, waiting for them saves a second paint.
    if not (runs.has_panels and runs.expects_fast_scoring):
        yield _build_main_update(runs, size)
    runs.score_learners()
    if runs.has_panels:
        yield _build_main_update(runs, size)
    snapshot, displayed_scene = runs.snapshot, runs.displayed_scene
    yield ViewUpdate(snapshot, table=_build_table(snapshot, displayed_scene, runner))
    yield ViewUpdate(snapshot, formula=build_formula(snapshot, displayed_scene))
    side = build_side_pane_content(snapshot, displayed_scene, runner, scene.contest is not None)
    yield ViewUpdate(snapshot, side=side)


def _list_panel_steps(size: Size, pinned_model: PinnedModel | None) -> list[PanelStep]:
    """Return the steps that each panel's plot passes through in order, for window and export.

    A step receives the panel's own snapshot and scene. `size` is that of the panel's data area.
    """
    return [
        partial(_add_pinned_model, pinned_model, size),
        remove_hidden_sample,
        add_guess,
        apply_main_labels,
        lambda plot, _, scene: remove_hidden_legend(plot, scene),
    ]


def _add_pinned_model(
    pinned_model: PinnedModel | None, size: Size, plot: Plot, snapshot: RunSnapshot, scene: Scene
) -> Plot:
    if not (pinned_model and scene.is_shown("fits")):
        return plot
    return add_pinned_fit(plot, pinned_model, PlotContext(snapshot, scene, size))


def _build_finish_function(
    runner: ExperimentRunner | None, snapshot: RunSnapshot, scene: Scene
) -> FinishFunction:
    """Return a thread-safe function that applies the per-panel steps to one panel's plot."""
    pinned_model = _find_pinned_model(snapshot, scene, runner) if runner else None

    def apply_steps(plot: Plot, size: Size) -> Plot:
        for step in _list_panel_steps(size, pinned_model):
            plot = step(plot, snapshot, scene)
        return plot

    return apply_steps


def _build_main_update(runs: PanelRuns, size: Size) -> ViewUpdate:
    panels, scene, has_panels = runs.list_panels(), runs.scene, runs.has_panels
    snapshot = runs.snapshot

    def draw_grid(size: Size, has_table: bool, grid_size: Size) -> InteractiveGrid:
        if has_panels:
            content = draw_panels(panels, snapshot, scene, size, grid_size)
        else:
            content = draw_single_plot(panels[0], size, has_table)
        return add_annotations(content, scene)

    def redraw(size: Size) -> InteractiveGrid:
        content = draw_grid(size, has_table=True, grid_size=WIDE_GRID_SIZE)
        plots = zip(content.list_plots(), panels, strict=True)
        return content.with_plots([add_gaussian_handles(plot, p.scene) for plot, p in plots])

    def draw_for_export(size: Size, has_table: bool, grid_size: Size) -> PlotGrid:
        return draw_grid(size, has_table, grid_size).grid

    return ViewUpdate(snapshot, redraw(size), redraw, draw_for_export)


def _find_pinned_model(
    snapshot: RunSnapshot, scene: Scene, runner: ExperimentRunner
) -> PinnedModel | None:
    if not (scene.ghost and can_draw_pinned_fit(snapshot, scene)):
        return None
    values = scene.ghost.parameters
    parameters = (values[0], values[1]) if values else None
    selection = CandidateSelection(0, scene.ghost.candidate, parameters)
    return get_pinned_model(runner, scene.ghost, selection)


def _build_table(snapshot: RunSnapshot, scene: Scene, runner: ExperimentRunner) -> ResultTableData:
    table = build_risk_table(remove_hidden_risks(snapshot, scene))
    if has_guess(snapshot, scene) and snapshot.sample.n:
        risks = get_guess_risks(runner.get_evaluator(scene), scene.guess)
        table = add_guess_row(table, risks, snapshot)
    return apply_table_labels(table, scene)


def build_formula(snapshot: RunSnapshot, scene: Scene) -> TypesetFormula:
    from .families.polynomial_equation import build_equation_terms

    context = LearnerContext(snapshot, scene)
    if not context.learner_result.principle_result:
        return TypesetFormula()
    objective = get_principle_view(context.learner_result.learner.principle).build_formula(context)
    equation = build_equation_terms(context) if scene.is_shown("fits") else ()
    return TypesetFormula.from_terms(scene, rename_variables(objective, scene), equation)


def build_side_pane_content(
    snapshot: RunSnapshot, scene: Scene, runner: ExperimentRunner, is_comparison: bool = False
) -> SidePaneContent:
    """Compute and draw the selected learner's tab that `scene.view.picture` names."""
    from .families.tree_diagram import TREE_TAB
    from .held_out.tabs import add_held_out_tabs
    from .studies.principle_scores import SCORES_TAB

    context = LearnerContext(snapshot, scene)
    result = context.learner_result
    all_tabs = get_principle_view(result.learner.principle).tabs if result.principle_result else ()
    family_tabs = (TREE_TAB,) if all_tabs else ()
    tabs = [tab for tab in (*all_tabs, *family_tabs, *LABELLING_TABS) if tab.is_applicable(context)]
    if is_comparison:  # a principle's other tabs would edit fields that the comparison sets
        tabs = [SCORES_TAB, *tabs[:1]]
    tabs = add_held_out_tabs(tabs, context)
    if not tabs:
        message = "This learner has no alternatives to compare here." if all_tabs else " "
        return SidePaneContent(build_message_grid(message))
    evaluator = runner.get_evaluator(scene)
    source = DiagnosticContext(
        evaluator, snapshot, scene.focused_learner_index, scene.is_shown("truth")
    )
    return _build_selected_tab(tabs, scene, snapshot, context, source)


def _build_selected_tab[Context, Source](
    tabs: Sequence[AnyTab[Context, Source]],
    scene: Scene,
    snapshot: RunSnapshot,
    context: Context,
    source: Source,
) -> SidePaneContent:
    """Compute and draw the tab `scene.view.picture`, or else the first of `tabs`."""
    if not tabs:
        return SidePaneContent(build_message_grid("These risks are hidden. T shows them."))
    tab = next((tab for tab in tabs if tab.key == scene.view.picture), tabs[0])
    try:
        labelled_plots = (
            apply_side_labels(apply_risk_scale(plot, scene.view.log_risk), snapshot, scene)
            for plot in _prepare_tab(tab, context, source)()
        )
        plots = InteractiveGrid.from_plots([remove_hidden_legend(p, scene) for p in labelled_plots])
    except Refusal as refusal:
        plots = build_message_grid(str(refusal))
    return SidePaneContent(plots, [(tab.key, tab.title) for tab in tabs], tab.key)


def _prepare_tab[Context, Source](
    tab: AnyTab[Context, Source], context: Context, source: Source
) -> Callable[[], Sequence[Plot]]:
    """Compute the data of `tab`, and return a function that only draws it."""
    if isinstance(tab, ComputedTab):
        return partial(tab.draw, context, tab.compute(source))
    return partial(tab.draw, context)


def _generate_study_updates(
    runs: PanelRuns, size: Size, runner: ExperimentRunner, is_paused: bool
) -> Iterator[ViewUpdate]:
    from engine.diagnostics.bias_variance import can_vary_complexity
    from engine.studies.scheduler import run_series
    from engine.studies.study import build_study_result

    from .studies import bias_variance
    from .studies.snapshot import StudySnapshot

    study, snapshot, scene = runs.study, runs.snapshot, runs.displayed_scene
    main_series = [panel_study.main_series for panel_study in runs.studies]
    interval = 0 if is_paused else _FIRST_UPDATE_INTERVAL
    _advance_series(main_series, run_series(main_series), interval)
    yield _build_main_update(runs, size)  # before any sweep is computed
    learner_index = scene.focused_learner_index
    source = StudyDiagnosticContext(runner.get_evaluator(scene), study, learner_index)
    has_complexities = can_vary_complexity(study, learner_index)
    all_series = [*main_series, *study.sweep_series]
    if has_complexities and scene.view.picture == bias_variance.BIAS_BY_COMPLEXITY_TAB.key:
        all_series.append(study.build_complexity_series(learner_index)[1])
    with closing(run_series(all_series)) as steps:
        _advance_series(all_series, steps, 0)
        while True:
            is_final = all(series.completed_count >= series.repeats for series in all_series)
            study_snapshot = StudySnapshot(
                build_study_result(study), snapshot, scene, study.is_comparison, has_complexities
            )
            yield _build_study_update(study_snapshot, source, is_final)
            if is_final or is_paused:
                return
            interval = min(8 * interval, _MAX_UPDATE_INTERVAL)
            next(steps)  # guarantee progress
            _advance_series(all_series, steps, interval)
            yield _build_main_update(runs, size)


def _build_study_update(
    snapshot: StudySnapshot, source: StudyDiagnosticContext, is_final: bool
) -> ViewUpdate:
    from .studies import bias_variance, box_plots
    from .studies.summary_table import (
        build_mean_risk_terms,
        build_squared_error_terms,
        build_study_table,
    )
    from .studies.tabs import STUDY_TABS

    scene, index = snapshot.scene, snapshot.scene.focused_learner_index
    has_risks = not scene.hides_known_truth  # a study measures true risks
    all_tabs = STUDY_TABS if has_risks else [box_plots.SELECTED_COMPLEXITY_TAB]
    tabs = [tab for tab in all_tabs if tab.is_applicable(snapshot)]
    side = _build_selected_tab(tabs, scene, snapshot.run_snapshot, snapshot, source)
    has_cursor = side.selected_tab_key == bias_variance.BIAS_BY_COMPLEXITY_TAB.key
    summary = snapshot.summaries[index]
    terms = (
        build_squared_error_terms(summary, index)
        if side.selected_tab_key == box_plots.SQUARED_ERRORS_TAB.key
        else build_mean_risk_terms(summary, index, IRREDUCIBLE_RISK_NAMES[scene.task])
    )
    return ViewUpdate(
        snapshot.run_snapshot,
        table=apply_table_labels(build_study_table(snapshot.result, has_risks), scene),
        formula=TypesetFormula.from_terms(scene, terms if has_risks else ()),
        side=side._replace(freezes_axes=has_cursor),
        study=snapshot.result,
        is_final=is_final,
    )


def _advance_series(
    all_series: Sequence[RepetitionSeries], steps: Iterator[float], seconds: float
) -> None:
    """Advance `steps` for `seconds`, and then until each series has at least one repetition."""
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline or not all(
        series.completed_count for series in all_series
    ):
        if next(steps, None) is None:
            return
