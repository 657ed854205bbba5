"""What the workspace displays, and what it requests from the worker, as one immutable value."""

from collections.abc import Hashable, Mapping
from dataclasses import field
from typing import TYPE_CHECKING, Literal, NamedTuple

from engine.core.lazy_dataclass import dataclass
from engine.experiments.experiment import Experiment
from engine.experiments.snapshot import RunSnapshot
from fdgui.document.schema import Scene
from fdgui.figures.evaluation_grid import Size
from fdgui.figures.interaction import DragCallback
from fdgui.figures.marks import Range
from fdgui.figures.plot_grid import InteractiveGrid
from fdgui.figures.risk_table import ResultNote, ResultTableData
from fdgui.figures.view_updates import SidePaneContent, TypesetFormula, ViewUpdate

if TYPE_CHECKING:
    from engine.studies.study import StudyResult

type AxisRanges = tuple[Range, Range]

_STOPPED_NOTE = ResultNote(
    "Stopped. What is shown may belong to earlier settings.", is_refusal=True
)


class SceneKey(NamedTuple):
    """Identifies a scene across edits."""

    document_id: int  # changes whenever the document is replaced
    scene_index: int


class PlotSize(NamedTuple):
    widget: Size
    area: Size  # of one figure's data area, whose margins depend on the displayed figures


@dataclass(frozen=True, eq=False)
class ComputeRequest:
    """The arguments of one run of the fit, score and side plot pipeline."""

    request_id: int
    document_id: int
    scene: Scene  # with the frozen axis ranges, during a drag
    size: Size
    is_paused: bool  # a study yields its results so far
    preview_delay: float  # seconds without a main plot, after which the sample alone is shown


@dataclass(frozen=True, eq=False)
class RedrawRequest:
    """Asks for the main grid of `update` at another `size`, with nothing refitted."""

    request: ComputeRequest  # which produced `update`
    update: ViewUpdate
    size: Size


@dataclass(frozen=True, eq=False)
class MainPlot:
    """The displayed main grid. An error message has no `update`."""

    content: InteractiveGrid
    request_id: int
    update: ViewUpdate | None = None
    size: Size = (0, 0)  # for which `content` was drawn
    keep_ranges: bool = False
    keep_margins: bool = False
    is_preview: bool = False  # the sample alone, while its learners are being fitted


@dataclass(frozen=True, eq=False)
class ActiveDrag:
    """A drag that edits the scene. Its edits form one undo step."""

    frozen_ranges: AxisRanges | None  # None if the main plot has no axes
    on_drag: DragCallback | None  # of the plot whose handle is dragged, as the drag started


@dataclass(frozen=True, eq=False)
class ViewState:
    # Input.
    scene: Scene
    scene_key: SceneKey
    plot_size: PlotSize
    drag: ActiveDrag | None = None
    user_ranges: AxisRanges | None = None  # of the last pan or zoom
    status_message: str = ""

    # Computation.
    request: ComputeRequest | None = None  # the latest
    phase: Literal["idle", "running", "stopped"] = "idle"
    last_cancelled_id: int = 0  # results of requests up to this ID are ignored
    stopped_study_key: Hashable = None  # while set, changing only the view does not resume it
    updates: Mapping[str, ViewUpdate] = field(default_factory=dict)  # of `request`, by field name
    redraw_request: RedrawRequest | None = None
    redraw_count: int = 0  # since the last main update or widget resize
    fraction_done: float | None = None  # None hides the progress bar

    # Displayed results. They may belong to an earlier request, until newer ones replace them.
    snapshot: RunSnapshot | None = None
    main_plot: MainPlot | None = None
    side: SidePaneContent = field(default_factory=SidePaneContent)
    table: ResultTableData = field(default_factory=ResultTableData)
    formula: TypesetFormula = field(default_factory=TypesetFormula)
    result_notes: tuple[ResultNote, ...] = ()
    displayed_experiment: Experiment | None = None  # of `table` and `formula`
    is_table_stale: bool = False
    is_formula_stale: bool = False

    @property
    def request_id(self) -> int:
        return self.request.request_id if self.request else 0

    @property
    def is_busy(self) -> bool:
        return self.phase == "running" or self.redraw_request is not None

    @property
    def is_stopped(self) -> bool:
        return self.phase == "stopped"

    @property
    def frozen_ranges(self) -> AxisRanges | None:
        return self.drag.frozen_ranges if self.drag else None

    @property
    def has_user_ranges(self) -> bool:
        """Whether the scene's axis ranges come from a pan or zoom, not from its file."""
        return (self.scene.view.x, self.scene.view.y) == self.user_ranges

    @property
    def study_result(self) -> StudyResult | None:
        """The current scene's study result, which may be partial."""
        return self.updates["study"].study if "study" in self.updates else None

    @property
    def notes(self) -> tuple[ResultNote, ...]:
        """The content of the status line."""
        notes = []
        if self.is_stopped and self.study_result:
            notes.append(ResultNote(f"Stopped after {self.study_result.repeats:,} repetitions."))
        elif self.is_stopped:
            notes.append(_STOPPED_NOTE)
        if self.status_message:
            notes.append(ResultNote(self.status_message))
        return (*notes, *self.result_notes)
