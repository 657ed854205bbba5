"""The panels of the main grid: what each shows, and their common ranges, scales and titles."""

from collections.abc import Callable, Hashable, Sequence
from copy import replace
from dataclasses import field
from typing import NamedTuple

from engine.core.lazy_dataclass import dataclass
from engine.experiments.snapshot import LearnerResult, RunSnapshot
from fdgui.document.annotations import MAX_PANELS
from fdgui.document.panel_defaults import get_learner_index
from fdgui.document.panel_rules import has_learner_panels
from fdgui.document.schema import Scene

from .evaluation_grid import Size
from .interaction import Plot, SceneEdits
from .labels import apply_panel_labels
from .marks import Figure, Range
from .panel_ranges import compute_plane_ranges, compute_single_plane_ranges, tighten_shared_ranges
from .panel_titles import PanelDescription, build_panel_titles
from .plot_context import PlotContext
from .plot_grid import InteractiveGrid, merge_ranges

_MAX_CACHED_PLOTS = 4  # per panel: at its own ranges and at the common ones, for two sizes

type DrawFunction = Callable[[Scene, Size, bool], Plot]  # the flag is `has_table`
type FinishFunction = Callable[[Plot, Size], Plot]


class PanelSpec(NamedTuple):
    """Identifies a panel."""

    value_index: int  # into `view.values`; 0 if nothing is varied
    learner_index: int | None  # None overlays all learners


def list_panel_specs(scene: Scene, value_count: int) -> list[PanelSpec]:
    """Return a row of values per learner, or only one learner's row if they would not fit."""
    learner_count, selected_index = scene.row_count_and_index
    learner_indices: Sequence[int | None] = range(learner_count)
    varied_index = get_learner_index(scene.view.vary) if scene.contest is None else None
    if not has_learner_panels(scene):
        learner_indices = [None]
    elif varied_index is not None:
        learner_indices = [varied_index]
    elif learner_count * value_count > MAX_PANELS:
        learner_indices = [selected_index]
    return [PanelSpec(value, index) for index in learner_indices for value in range(value_count)]


def isolate_learner(
    snapshot: RunSnapshot, scene: Scene, index: int | None
) -> tuple[RunSnapshot, Scene]:
    """Return a snapshot in which only the learner at `index` has a fit, and its scene."""
    if index is None:
        return snapshot, scene
    results = tuple(
        result if i == index else LearnerResult(result.learner)
        for i, result in enumerate(snapshot.learner_results)
    )
    if index != scene.focused_learner_index:
        view = replace(scene.view, learner=index, candidate=None, parameters=None)
        scene = replace(scene, view=view)
    return replace(snapshot, learner_results=results), scene


@dataclass(frozen=True, eq=False)
class PanelDrawer:
    """Draws one panel from frozen results on any thread, and caches its latest plots."""

    scene: Scene
    draw: DrawFunction
    finish: FinishFunction  # applies the per-panel steps
    _plots: dict[Hashable, Plot] = field(default_factory=dict)

    def draw_base_plot(self, size: Size, has_table: bool, ranges: Sequence[Range] = ()) -> Plot:
        """Return the plot before the per-panel steps, at `ranges` (x, y) or else at its own."""
        key = size, has_table, *ranges
        if not (plot := self._plots.get(key)):
            scene = self.scene
            if ranges:
                scene = replace(scene, view=replace(scene.view, x=ranges[0], y=ranges[1]))
            plot = self._store_plot(key, self.draw(scene, size, has_table))
        return plot

    def draw_plot(self, size: Size, has_table: bool, ranges: Sequence[Range] = ()) -> Plot:
        key = "finished", size, has_table, *ranges
        return self._plots.get(key) or self._store_plot(
            key, self.finish(self.draw_base_plot(size, has_table, ranges), size)
        )

    def _store_plot(self, key: Hashable, plot: Plot) -> Plot:
        if len(self._plots) >= 2 * _MAX_CACHED_PLOTS:
            self._plots.clear()
        self._plots[key] = plot
        return plot


class Panel(NamedTuple):
    spec: PanelSpec
    snapshot: RunSnapshot
    scene: Scene
    drawer: PanelDrawer
    description: PanelDescription


def draw_single_plot(panel: Panel, size: Size, has_table: bool) -> InteractiveGrid:
    """Draw `panel` as the whole main plot, with a data area of `size`."""
    ranges = compute_single_plane_ranges(PlotContext(panel.snapshot, panel.scene, size))
    return InteractiveGrid.from_plots([panel.drawer.draw_plot(size, has_table, ranges or ())])


def draw_panels(
    panels: Sequence[Panel], snapshot: RunSnapshot, scene: Scene, size: Size, grid_size: Size
) -> InteractiveGrid:
    """Draw `panels` of `scene` with common ranges.

    `size` is that of one panel's data area, and `grid_size` that of the space that they fill.
    """
    value_count = len({panel.spec.value_index for panel in panels})
    is_matrix = 1 < value_count < len(panels)  # rows are learners and columns are values
    contexts = [PlotContext(panel.snapshot, panel.scene, size) for panel in panels]
    plane_ranges = (
        compute_plane_ranges(contexts, value_count if is_matrix else None, grid_size) or ()
    )
    figures = [panel.drawer.draw_base_plot(size, False, plane_ranges).figure for panel in panels]
    shares_axes = len({(figure.x.label, figure.x.log) for figure in figures}) == 1 and (
        len({panel.scene.shape.input_count for panel in panels}) == 1
    )
    own_ranges = [(figure.x.range, figure.y.range) for figure in figures]
    common_ranges = tuple(map(merge_ranges, zip(*own_ranges, strict=True)))
    if shares_axes and not (plane_ranges or figures[0].equal_scales):
        common_ranges = tighten_shared_ranges(contexts, common_ranges)
    plots = [
        panel.drawer.draw_plot(
            size, False, common_ranges if shares_axes and ranges != common_ranges else plane_ranges
        )
        for panel, ranges in zip(panels, own_ranges, strict=True)
    ]
    selections = [_build_selection_edits(panel.spec, scene) for panel in panels]
    figures = _unify_z_axes(_unify_colour_scales([plot.figure for plot in plots]))
    titles = build_panel_titles([panel.description for panel in panels])
    plots = [
        Plot(replace(figure, panel_title=title), plot.interaction._replace(selection_edits=edits))
        for plot, figure, title, edits in zip(plots, figures, titles, selections, strict=True)
    ]
    plots = [
        apply_panel_labels(plot, snapshot, scene, None if scene.view.vary else spec.learner_index)
        for plot, (spec, *_) in zip(plots, panels, strict=True)
    ]
    grid, interactions = InteractiveGrid.from_plots(plots, value_count, shares_axes)
    selected_index = next((i for i, edits in enumerate(selections) if not edits), None)
    grid = replace(
        grid,
        is_wrapped=not is_matrix,
        selected_index=selected_index,
        replacements=scene.labels.replacements,
    )
    return InteractiveGrid(grid, interactions)


def _build_selection_edits(spec: PanelSpec, scene: Scene) -> SceneEdits:
    edits: SceneEdits = {}
    if scene.view.vary and spec.value_index != scene.view.panel:
        edits["view.panel"] = spec.value_index
    if spec.learner_index not in (None, scene.row_count_and_index[1]):
        edits["view.learner"] = spec.learner_index
    return edits


def _unify_z_axes(figures: list[Figure]) -> list[Figure]:
    """Give the 3-D `figures` that show the same quantity a common vertical range."""
    axes = [figure.z for figure in figures if figure.z]
    for axis in {axis.label: axis for axis in axes}.values():
        limits = merge_ranges([other.range for other in axes if other.label == axis.label])
        figures = [figure.with_z_axis(replace(axis, range=limits)) for figure in figures]
    return figures


def _unify_colour_scales(figures: list[Figure]) -> list[Figure]:
    """Give the colour scales of `figures` common limits, so that one colour bar serves all."""
    scales = [figure.colour_bar_scale for figure in figures]
    if len(limits := {(scale.low, scale.high) for scale in scales if scale}) < 2:
        return figures
    low, high = merge_ranges(list(limits))
    return [
        figure.with_colour_scale(replace(scale, low=low, high=high)) if scale else figure
        for figure, scale in zip(figures, scales, strict=True)
    ]
