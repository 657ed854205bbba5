"""The content of one exported figure, before layout. This module does not import Qt."""

import dataclasses
from collections.abc import Callable, Container, Iterable, Sequence
from copy import replace
from dataclasses import field
from typing import Protocol, Self

from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.experiments.experiment import format_learner_letter, format_learner_prefix
from engine.experiments.results import raise_if_refused
from engine.experiments.runner import ExperimentRunner
from engine.experiments.snapshot import RunSnapshot
from engine.sources.points import Points
from engine.sources.points_validation import OMITTED_DATA_NAME
from fdgui.document.erased_rows import delete_erased_rows
from fdgui.document.panel_rules import has_learner_panels, has_panels
from fdgui.document.schema import MAX_NOTES_LENGTH, Document, Scene
from fdgui.document.serialization import dumps
from fdgui.figures.evaluation_grid import Size
from fdgui.figures.inline_tex import mark_tex
from fdgui.figures.interaction import Interaction
from fdgui.figures.marks import Figure
from fdgui.figures.panel_ranges import WIDE_GRID_SIZE
from fdgui.figures.plot_grid import PlotGrid
from fdgui.figures.risk_table import ResultTableData
from fdgui.figures.side_axes import apply_side_zooms
from fdgui.figures.view_updates import TypesetFormula, ViewUpdate, generate_view_updates
from fdgui.storage.embedded_scene import encode_scene_element

from .options import MAX_NAMED_LEARNERS, ExportOptions, requires_table

DEFAULT_AREA_SIZE = 600, 400
_OMITTED_POINTS_NOTE = "Points that were imported or drawn were left out of this figure."


class MainDrawFunction(Protocol):
    def __call__(self, size: Size, grid_size: Size = WIDE_GRID_SIZE) -> PlotGrid:
        """Draw the main grid, with a data area of `size` per figure, to fill `grid_size`."""


def map_drawn_figures(
    draw: MainDrawFunction, transform: Callable[[Figure], Figure]
) -> MainDrawFunction:
    return lambda size, grid_size=WIDE_GRID_SIZE: draw(size, grid_size).map_figures(transform)


@dataclass(frozen=True, eq=False)
class ExportContent:
    scene: Scene
    draw_main: MainDrawFunction | None
    side_grid: PlotGrid = field(default_factory=PlotGrid)
    formula: TypesetFormula = field(default_factory=TypesetFormula)
    table: ResultTableData = field(default_factory=ResultTableData)
    # The first main figure at an arbitrary size, for its title, legend and ranges.
    preview_figure: Figure | None = None
    snapshot: RunSnapshot | None = None
    heading: str = ""
    caption: str = ""  # below the heading, or instead of it
    legend_names: Sequence[str] = ()  # learner names, if no other element shows them
    warning: str = ""  # printed regardless of the options
    # Replaces `draw_main` if a table or the slide's legend names the learners.
    draw_short_legend: MainDrawFunction | None = None
    side_interactions: Sequence[Interaction] = ()  # an animation reads their cursors' fields

    @classmethod
    def from_scene(
        cls, scene: Scene, options: ExportOptions, runner: ExperimentRunner | None = None
    ) -> Self:
        """Run `scene` only as far as `options` require. Raise `Refusal` if a fit fails."""
        is_fit_only = options.resolve_plots(scene) == "fit" and not scene.view.repeat
        needs_scores = options.has_formula(scene) or options.has_table(scene) or has_panels(scene)
        updates = []
        runner = runner or ExperimentRunner(training_only=not options.needs_risks(scene))
        for update in generate_view_updates(scene, DEFAULT_AREA_SIZE, runner):
            if scene.contest is None and not scene.view.repeat:
                raise_if_refused(update.snapshot)
            updates.append(update)
            if is_fit_only and (update.formula or not needs_scores):
                break
        return cls.from_updates(scene, updates)

    @classmethod
    def from_updates(cls, scene: Scene, updates: Iterable[ViewUpdate]) -> Self:
        """Merge `updates` in order; later values replace earlier ones."""
        content = cls(scene, None, heading=scene.title)
        for update in updates:
            content = content._merge_update(update)
        return content

    def _merge_update(self, update: ViewUpdate) -> Self:
        content = dataclasses.replace(
            self,
            snapshot=update.snapshot,
            formula=update.formula or self.formula,
            table=update.table or self.table,
        )
        if update.main and (draw := update.draw_for_export):
            content = dataclasses.replace(
                content,
                draw_main=lambda size, grid_size=WIDE_GRID_SIZE: draw(size, False, grid_size),
                draw_short_legend=lambda size, grid_size=WIDE_GRID_SIZE: draw(
                    size, True, grid_size
                ),
                preview_figure=update.main.grid.figures[0],
            )
        if update.side:
            plots = update.side.plots
            grid = apply_side_zooms(self.scene, update.side.selected_tab_key, plots)
            interactions = plots.interactions
            content = dataclasses.replace(content, side_grid=grid, side_interactions=interactions)
        if update.study:
            warning = f"Unfinished study: {update.study.repeats:,} repetitions so far"
            content = dataclasses.replace(content, warning="" if update.is_final else warning)
        return content

    @property
    def has_side_plot(self) -> bool:
        """Whether any side figure has marks, as opposed to only a message."""
        return any(figure.marks for figure in self.side_grid.figures)

    def apply_options(self, options: ExportOptions) -> Self:
        """Return a copy with only the elements that `options` enable and the scene shows."""
        options = replace(
            options,
            legend=options.legend and self.scene.is_shown("legend"),
            formula=options.has_formula(self.scene),
            # The default depends on `options.legend`, but not on whether the scene hides it.
            table=self._has_table(options),
        )
        plots = options.resolve_plots(self.scene)
        if plots == "side" and not self.has_side_plot:
            reason = "".join(figure.message for figure in self.side_grid.figures).strip()
            raise Refusal(f"This scene has no side plot. {reason}".strip())
        shows_side = plots != "fit" and self.has_side_plot
        side_grid = self.side_grid if shows_side else PlotGrid()

        heading, caption = self.heading if options.title else "", self.caption
        if not heading:
            heading, caption = caption, ""
        if plots == "side" and options.title and self.preview_figure:
            main_title = self._redact_file_name(self.preview_figure.title, options)
            caption = "  ·  ".join(filter(None, [caption, main_title]))

        has_table = self._has_table(options)
        needs_names = self._has_many_learners or (
            shows_side and (plots == "side" or self._is_legend_incomplete())
        )
        needs_names &= plots == "side" or not has_learner_panels(self.scene)  # titles name them
        has_legend = needs_names and options.legend and not has_table
        return dataclasses.replace(
            self,
            draw_main=None if plots == "side" else self._build_main_callback(options),
            side_grid=side_grid.map_figures(
                lambda figure: _strip_disabled_elements(figure, options)
            ),
            formula=self.formula if options.formula else TypesetFormula(),
            table=self.table if has_table else ResultTableData(),
            heading=mark_tex(heading),
            caption=caption,
            legend_names=list_learner_names(self.table) if has_legend else (),
        )

    @property
    def _has_many_learners(self) -> bool:
        return len(self.table.rows) > MAX_NAMED_LEARNERS

    def _build_main_callback(self, options: ExportOptions) -> MainDrawFunction | None:
        """Return a function that draws the main grid with `options` applied."""
        has_table, draw = self._has_table(options), self.draw_main
        if has_table or self._has_many_learners:
            draw = self.draw_short_legend or draw
        if not draw:
            return None

        def apply_to_figure(figure: Figure) -> Figure:
            if self._has_many_learners and not has_table:  # the slide's legend names them
                letters = set(map(format_learner_letter, range(len(self.table.rows))))
                figure = _remove_legend_entries(figure, {*letters, *list_learner_names(self.table)})
            title = self._redact_file_name(figure.title, options)
            return _strip_disabled_elements(replace(figure, title=title), options)

        return map_drawn_figures(draw, apply_to_figure)

    def _has_table(self, options: ExportOptions) -> bool:
        """Unless requested, omit the table if the plots need the height."""
        needs_height = bool(self.preview_figure and self.preview_figure.equal_scales)
        if options.resolve_plots(self.scene) != "fit":
            needs_height |= self.side_grid.row_count > 1
        is_requested = bool(options.table) or requires_table(self.scene)
        return options.has_table(self.scene) and (is_requested or not needs_height)

    def _is_legend_incomplete(self) -> bool:
        """Return whether the main legend omits a learner, as a heat map of one learner does."""
        marks = self.preview_figure.marks if self.preview_figure else ()
        learner_count = len(self.table.rows)
        legend_letters = {mark.legend.partition(":")[0] for mark in marks}
        return learner_count > 1 and not legend_letters.issuperset(
            map(format_learner_letter, range(learner_count))
        )

    def _redact_file_name(self, title: str, options: ExportOptions) -> str:
        """Replace the imported file's name in `title` with "Data", unless `options.own_data`."""
        data = self.scene.data
        if isinstance(data, Points) and not (options.own_data or self.scene.labels.title):
            return title.replace(data.format_caption(), "Data", 1)
        return title


def list_learner_names(table: ResultTableData) -> list[str]:
    """Return the name in each row of `table`, after its letter if there are several rows."""
    row_count = len(table.rows)
    return [
        format_learner_prefix(i, row_count) + mark_tex(row[0]) for i, row in enumerate(table.rows)
    ]


def _strip_disabled_elements(figure: Figure, options: ExportOptions) -> Figure:
    if not options.legend:
        figure = _remove_legend_entries(figure, {mark.legend for mark in figure.marks})
    return figure if options.title else replace(figure, title="")


def _remove_legend_entries(figure: Figure, entries: Container[str]) -> Figure:
    marks = (replace(mark, legend="") if mark.legend in entries else mark for mark in figure.marks)
    return replace(figure, marks=tuple(marks))


def build_embedded_scene(scene: Scene, options: ExportOptions) -> str:
    """Return the element that embeds `scene`, with user data only if `options.own_data`."""
    scene = scene.strip_inactive_state()
    if scene.has_live_estimator or (scene.ghost and scene.ghost.has_live_estimator):
        return ""
    if scene.has_user_points and not options.own_data:
        notes = f"{_OMITTED_POINTS_NOTE}\n\n{scene.notes}".strip()[:MAX_NOTES_LENGTH]
        has_user_sample = replace(scene, ghost=None).has_user_points
        scene = replace(scene.strip_user_points(), notes=notes)
        if has_user_sample:  # without its edits, the sample would differ from the plotted one
            scene = replace(scene, data=Points(name=OMITTED_DATA_NAME), controls=())
    return encode_scene_element(dumps(Document(scenes=delete_erased_rows([scene]))))
