"""Run the experiment of each panel of the main grid. A plain main plot is the one-panel case."""

import math
import time
from collections.abc import Callable, Hashable
from copy import copy, replace
from functools import partial
from typing import TYPE_CHECKING

from engine.core.progress import map_with_progress
from engine.experiments.runner import ExperimentRunner
from engine.experiments.snapshot import LearnerResult, RunSnapshot
from fdgui.document.panel_rules import has_panels, list_value_scenes, normalize_grid
from fdgui.document.schema import Scene

from .evaluation_grid import Size
from .interaction import Plot
from .main_figure import draw_main_figure
from .panel_titles import PanelDescription, RiskTerm, list_run_risks, list_study_risks
from .panels import (
    FinishFunction,
    Panel,
    PanelDrawer,
    PanelSpec,
    isolate_learner,
    list_panel_specs,
)

if TYPE_CHECKING:
    from engine.diagnostics.study_fits import StudyFits
    from engine.studies.study import Study

_MAX_FAST_SCORING_TIME = 0.005  # seconds: about the cost of painting the panels again

type FinishFactory = Callable[[RunSnapshot, Scene], FinishFunction]


class PanelRuns:
    """One run, and with Repeat one study, for each entry of `view.values`."""

    def __init__(self, scene: Scene, runner: ExperimentRunner, build_finish: FinishFactory) -> None:
        self.scene = normalize_grid(scene)
        self.has_panels = has_panels(scene)
        self.studies: list[Study] = []
        self._runner, self._build_finish = runner, build_finish
        self._value_scenes = list_value_scenes(self.scene)
        self._selected_index = self.scene.view.panel if scene.view.vary else 0
        self._specs = list_panel_specs(self.scene, len(self._value_scenes))
        # The previous request's drawers, so that a panel whose inputs are equal is not redrawn.
        self._drawers = runner.cache.get_or_compute(None, PanelRuns, dict[Hashable, PanelDrawer])
        if not self.has_panels:
            self._drawers.clear()
        # The previous request's scoring time in seconds, under its `_scoring_key`.
        self._scoring_times = runner.cache.get_or_compute(
            None, PanelRuns.score_learners, dict[Hashable, float]
        )
        runner.retain_samples(self._value_scenes)
        self._displayed_scenes = list(map(runner.expand_comparison, self._value_scenes))
        self._runs = [
            runner.run(displayed, None if scene.view.repeat else displayed.candidate_selection)
            for displayed in self._displayed_scenes
        ]
        self._snapshots: list[RunSnapshot] = []

    @property
    def displayed_scene(self) -> Scene:
        """The selected panel's scene, with one learner per principle in a comparison."""
        return self._displayed_scenes[self._selected_index]

    @property
    def snapshot(self) -> RunSnapshot:
        """The selected panel's latest snapshot."""
        return self._snapshots[self._selected_index]

    @property
    def study(self) -> Study:
        """The selected panel's study."""
        return self.studies[self._selected_index]

    @property
    def has_sufficient_samples(self) -> bool:
        return not any(snapshot.insufficiency for snapshot in self._snapshots)

    @property
    def expects_fast_scoring(self) -> bool:
        """Whether the previous request was a similar one, and its risks took little time."""
        return self._scoring_times.get(self._scoring_key, math.inf) <= _MAX_FAST_SCORING_TIME

    @property
    def _scoring_key(self) -> Hashable:
        """The settings on which the scoring time mainly depends."""
        return tuple(
            (
                (type(scene.data), snapshot.sample.n.bit_length(), snapshot.sample.input_count),
                (type(learner.family), type(learner.principle)),
            )
            for scene, snapshot in zip(self._displayed_scenes, self._snapshots, strict=True)
            for learner in scene.learners
        )

    def copy_without_fits(self, build_finish: FinishFactory) -> PanelRuns:
        """Return a copy whose panels show only the samples, and do not use the runner."""
        runs = copy(self)
        runs._build_finish, runs._drawers = build_finish, {}
        runs._snapshots = [
            self._runner.get_evaluator(scene).build_snapshot(
                scene, list(map(LearnerResult, scene.learners))
            )
            for scene in self._displayed_scenes
        ]
        return runs

    def fit_learners(self) -> None:
        self._snapshots = map_with_progress(next, self._runs)

    def score_learners(self) -> None:
        """Add the risks to the snapshots of `fit_learners`."""
        self._scoring_times.clear()  # a cancelled request leaves no entry
        start_time = time.thread_time()  # which excludes the waits for the GUI thread
        self._snapshots = map_with_progress(next, self._runs)
        self._scoring_times[self._scoring_key] = time.thread_time() - start_time

    def start_studies(self) -> None:
        from engine.studies.study import Study

        self.studies = [Study(scene, self._runner, for_plot=True) for scene in self._value_scenes]

    def list_panels(self) -> list[Panel]:
        """Return the panels, with the results so far."""
        if self.studies:
            return self._list_study_panels()
        drawers = {}
        panels = []
        for spec in self._specs:
            snapshot, scene = self._isolate_learner(spec)
            key = _build_drawer_key(spec, snapshot, scene) if self.has_panels else None
            drawer = drawers[key] = self._drawers.get(key) or PanelDrawer(
                scene, partial(draw_main_figure, snapshot), self._build_finish(snapshot, scene)
            )
            result = snapshot.learner_results[scene.focused_learner_index]
            risks = list_run_risks(result, scene.is_shown("truth"))
            panels.append(
                self._build_panel(spec, scene, drawer, result.format_caption(scene.task), risks)
            )
        self._drawers.clear()
        self._drawers.update(drawers if self.has_panels else {})
        return panels

    def _list_study_panels(self) -> list[Panel]:
        from engine.diagnostics.study_fits import collect_study_fits

        all_fits = list(map(collect_study_fits, self.studies))
        summaries = [
            study.summarize_learners(study.main_series) for study in self.studies if self.has_panels
        ]
        all_summaries = [summary for row in summaries for summary in row]
        panels = []
        for spec in self._specs:
            snapshot, scene = self._isolate_learner(spec)
            index, fits = scene.focused_learner_index, all_fits[spec.value_index]
            if spec.learner_index is not None:
                fits = fits.isolate_learner(index)
            draw = partial(_draw_study_fits, fits, snapshot)
            drawer = PanelDrawer(scene, draw, self._build_finish(snapshot, scene))
            risks = []
            if summaries:
                shows_risk = scene.is_shown("truth") or not snapshot.truth
                risks = list_study_risks(
                    summaries[spec.value_index][index], shows_risk, all_summaries
                )
            panels.append(
                self._build_panel(spec, scene, drawer, fits.learners[index].caption, risks)
            )
        return panels

    def _build_panel(
        self,
        spec: PanelSpec,
        scene: Scene,
        drawer: PanelDrawer,
        caption: str,
        risks: list[RiskTerm],
    ) -> Panel:
        # The risks would give away hidden fits, or a table that is still to be revealed.
        is_table_pending = "table" in scene.reveal and not scene.is_shown("table")
        risks = risks if scene.is_shown("fits") and not is_table_pending else []
        description = PanelDescription(scene, spec.learner_index is not None, caption, risks)
        return Panel(spec, self._snapshots[spec.value_index], scene, drawer, description)

    def _isolate_learner(self, spec: PanelSpec) -> tuple[RunSnapshot, Scene]:
        index = spec.value_index
        scene = self._displayed_scenes[index]
        learner_index = spec.learner_index
        if learner_index is not None:  # a comparison has one learner until its sample is sufficient
            learner_index = min(learner_index, len(scene.learners) - 1)
        return isolate_learner(self._snapshots[index], scene, learner_index)


def _draw_study_fits(
    fits: StudyFits, snapshot: RunSnapshot, scene: Scene, size: Size, has_table: bool
) -> Plot:
    from fdgui.figures.studies.example_fits import StudyFitsPlot

    return StudyFitsPlot(fits, snapshot, scene)(size, has_table)


def _build_drawer_key(spec: PanelSpec, snapshot: RunSnapshot, scene: Scene) -> Hashable:
    """Return what a panel's plot depends on, which excludes the other panels' settings."""
    results = tuple(
        (result.learner, result.principle_result and result.model, result.risks is None)
        if spec.learner_index in (None, index)
        else type(result.learner.family)  # which decides whether the scales are equal
        for index, result in enumerate(snapshot.learner_results)
    )
    view = replace(scene.view, values=(), panel=0, picture="")
    return snapshot.sample, results, replace(scene, learners=(), view=view, annotations=())
