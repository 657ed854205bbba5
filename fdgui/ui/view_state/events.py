"""The events that change the `ViewState`: from the editor, the user, the worker and a timer."""

from engine.core.lazy_dataclass import dataclass
from fdgui.document.schema import Scene
from fdgui.figures.interaction import DragCallback
from fdgui.figures.plot_grid import InteractiveGrid
from fdgui.figures.view_updates import ViewUpdate

from .state import AxisRanges, PlotSize, RedrawRequest, SceneKey


@dataclass(frozen=True)
class SceneChanged:
    scene: Scene
    scene_key: SceneKey


@dataclass(frozen=True)
class StatusPosted:
    text: str


@dataclass(frozen=True)
class PlotResized:
    plot_size: PlotSize


@dataclass(frozen=True)
class RangesAdjusted:
    """The user panned or zoomed the main plot."""

    ranges: AxisRanges


@dataclass(frozen=True)
class DragStarted:
    ranges: AxisRanges  # of the main plot
    on_drag: DragCallback | None = None  # of the plot whose handle is dragged


@dataclass(frozen=True)
class DragEnded:
    pass


@dataclass(frozen=True)
class StopRequested:
    pass


@dataclass(frozen=True)
class ResumeRequested:
    pass


@dataclass(frozen=True)
class ProgressReported:
    """The computation has run for long enough to show a progress bar."""

    fraction_done: float


@dataclass(frozen=True)
class UpdateComputed:
    request_id: int
    update: ViewUpdate


@dataclass(frozen=True)
class PreviewComputed:
    """The fits are slow, so `update` has a main plot without them."""

    request_id: int
    update: ViewUpdate


@dataclass(frozen=True)
class RequestFinished:
    request_id: int
    error_message: str = ""


@dataclass(frozen=True)
class RedrawFinished:
    redraw_request: RedrawRequest
    content: InteractiveGrid


type ViewEvent = (
    SceneChanged
    | StatusPosted
    | PlotResized
    | RangesAdjusted
    | DragStarted
    | DragEnded
    | StopRequested
    | ResumeRequested
    | ProgressReported
    | UpdateComputed
    | PreviewComputed
    | RequestFinished
    | RedrawFinished
)
