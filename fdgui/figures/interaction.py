"""A figure's pointer callbacks. They are closures, so they are kept out of the `Figure`."""

from collections.abc import Callable
from copy import replace
from typing import Any, NamedTuple

from .marks import Colour, Figure

SceneEdits = dict[str, Any]  # new values, keyed by their dotted paths in the scene
Readout = list[tuple[Colour, str]]  # lines of hover text
type PointerCallback[T] = Callable[[float, float], T]  # receives (x, y) in data units
type DragCallback = Callable[[str, int, float, float], SceneEdits]  # (handle, point index, x, y)


class EditableText(NamedTuple):
    """A text of a figure that the user can rename."""

    text: str  # as displayed
    default: str
    path: str  # of the field that holds the user's text; "" for one of `labels.replacements`


class RowTable(NamedTuple):
    """Rows of the data, as text."""

    title: str
    headers: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    point_indices: tuple[int, ...] = ()  # of `rows`, in a sample of `point_count` points
    point_count: int = 0
    is_test: bool = False  # whether that sample is the test table


class Interaction(NamedTuple):
    readout: PointerCallback[Readout] | None = None  # must be fast: it runs on the GUI thread
    on_click: PointerCallback[SceneEdits] | None = None
    on_drag: DragCallback | None = None
    texts: tuple[EditableText, ...] = ()
    selection_edits: SceneEdits | None = None  # select this panel of a grid, unless it is selected
    find_rows: PointerCallback[RowTable | None] | None = None  # for a click that edits nothing


NO_INTERACTION = Interaction()


class Plot(NamedTuple):
    """A figure and its interaction, as the draw functions return them."""

    figure: Figure
    interaction: Interaction = NO_INTERACTION

    def with_figure(self, **changes: Any) -> Plot:
        """Return a copy in which `changes` replace fields of `figure`."""
        return Plot(replace(self.figure, **changes), self.interaction)

    def with_click(self, on_click: PointerCallback[SceneEdits] | None) -> Plot:
        return Plot(self.figure, self.interaction._replace(on_click=on_click))

    def with_rows(self, find_rows: PointerCallback[RowTable | None]) -> Plot:
        return Plot(self.figure, self.interaction._replace(find_rows=find_rows))

    def with_drag(self, on_drag: DragCallback) -> Plot:
        return Plot(self.figure, self.interaction._replace(on_drag=on_drag))

    def with_click_and_drag(self, build_edits: PointerCallback[SceneEdits]) -> Plot:
        """Return a copy in which a click at (x, y) and a drag to it both call `build_edits`."""
        return self.with_click(build_edits).with_drag(
            lambda _handle, _index, x, y: build_edits(x, y)
        )
