"""The drawing primitives of a figure. Positions are in data units, sizes in unscaled pixels.

A colour is a role name that the theme maps to RGB: "learner0" to "learner5", "class0" to
"class7", "truth", "sample", "foreground", "muted", "background" or "warning".
Figures are plain immutable data: they can be pickled and compared by value, and the renderer may
cache its graphics items by mark identity.
"""

from copy import replace
from typing import Literal, NamedTuple

from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array

from .value_equality import ComparedByValue

Colour = str
Range = tuple[float, float]
DashStyle = Literal["solid", "dashed", "dotted"]
MarkerSymbol = Literal[
    "circle", "triangle", "square", "diamond", "down", "plus", "star", "hexagon",
    "ring", "cross", "centre",
]  # fmt: skip
CLASS_SYMBOLS: tuple[MarkerSymbol, ...] = (
    "circle", "triangle", "square", "diamond", "down", "plus", "star", "hexagon",
)  # fmt: skip


class MathText(str):
    """Text in which _{...} is a subscript and ^{...} a superscript. A plain str is literal."""


class FormulaTerm(NamedTuple):
    """A formula's TeX, then plain text. Put numbers in `text`: TeX is too slow for a slider."""

    tex: str = ""
    text: str = ""
    colour: Colour = "foreground"


@dataclass(frozen=True, eq=False, kw_only=True)
class Mark(ComparedByValue):
    legend: str = ""  # its entry in the legend, if any
    # Lets an overlay find the sample's points, or the line that draws a learner's fit.
    role: Literal["sample", "fit"] | None = None


@dataclass(frozen=True, eq=False)
class Markers(Mark):
    """Up to a million markers. "ring" is hollow; "centre" is bold, to show over dense points."""

    x: Array
    y: Array
    colour: Colour
    symbol: MarkerSymbol = "circle"
    size: float = 8
    opacity: float = 1
    handle: str = ""  # if not empty, each point is draggable and `on_drag` receives this name
    z: Array | None = None  # heights in a 3-D figure; None puts the points on its surface


@dataclass(frozen=True, eq=False)
class Line(Mark):
    """A polyline, split at each NaN. Coordinates may be far outside the view, or ±∞."""

    x: Array
    y: Array
    colour: Colour
    width: float = 3
    dash: DashStyle = "solid"
    opacity: float = 1
    halo: bool = False  # outlined in the background colour, for contrast
    show_exit_arrows: bool = False  # an arrowhead where it crosses the top or bottom edge
    z: Array | None = None  # heights in a 3-D figure; None puts the line on its surface


@dataclass(frozen=True, eq=False)
class Band(Mark):
    """The area between two curves."""

    x: Array
    low: Array
    high: Array
    colour: Colour
    opacity: float = 0.18


@dataclass(frozen=True, eq=False)
class Bars(Mark):
    """Rectangles."""

    left: Array
    right: Array
    bottom: Array
    top: Array
    colour: Colour
    opacity: float = 0.6


@dataclass(frozen=True, eq=False)
class Rug(Mark):
    """A short tick along the bottom for each of up to a million values."""

    x: Array
    colour: Colour


@dataclass(frozen=True, eq=False)
class ColourScale(ComparedByValue):
    """A colour map: diverging if `colour` is None, else from the background to `colour`."""

    low: float
    high: float
    colour: Colour | None = None
    label: str = ""  # if given, the figure shows a colour bar


@dataclass(frozen=True, eq=False)
class ScalarField(Mark):
    """Values on a regular grid that covers the ranges `x` and `y`. Row 0 is at the bottom."""

    values: Array  # (rows, columns); NaN is left blank
    x: Range
    y: Range
    scale: ColourScale
    smooth: bool = True


@dataclass(frozen=True, eq=False)
class ClassField(Mark):
    """Class probabilities on a regular grid, in class colours that fade where classes tie."""

    probabilities: Array  # (rows, columns, classes)
    x: Range
    y: Range


@dataclass(frozen=True, eq=False)
class ValueMarkers(Mark):
    """Outlined circles coloured by `values`, for comparison with a `ScalarField` below them."""

    x: Array
    y: Array
    values: Array
    scale: ColourScale
    size: float = 9


@dataclass(frozen=True, eq=False)
class Surface(Mark):
    """The opaque surface of a 3-D figure: at each node, the layer with the highest score."""

    x: Array  # (columns,), ascending
    y: Array  # (rows,), ascending
    heights: Array  # (rows, columns, layers); NaN is left blank
    colours: tuple[Colour, ...]  # of each layer
    # Ordered like `heights`, but nearly linear in a cell, to locate the borders between layers.
    scores: Array | None = None
    is_stepped: bool = False  # the nodes are the corners of boxes, so none may be skipped
    is_inverted: bool = False  # the colour is strongest at the bottom instead of the top


@dataclass(frozen=True, eq=False)
class TextLabel(Mark):
    """Text at (`x`, `y`), shifted if necessary to stay inside the view."""

    x: float
    y: float
    text: str
    colour: Colour = "foreground"
    anchor: tuple[float, float] = (0.5, 1)  # fractions of the text box, from its top left


@dataclass(frozen=True, eq=False)
class ReferenceLine(Mark):
    """A line across the whole view: vertical at x = `position`, or horizontal at that y."""

    position: float
    colour: Colour
    is_vertical: bool = True
    width: float = 1.5
    dash: DashStyle = "solid"
    text: str = ""
    handle: str = ""  # if not empty, the line is draggable and `on_drag` receives this name


@dataclass(frozen=True, eq=False)
class Axis(ComparedByValue):
    label: str
    range: Range  # left to right, or bottom to top: it may descend
    log: bool = False
    integer_ticks: bool = False  # place ticks only at integers
    ticks: tuple[tuple[float, str], ...] | None = None  # (position, text); None for automatic ticks
    is_risk: bool = False  # if True, `view.log_risk` applies
    has_tick_labels: bool = True  # False if an adjacent panel shows them


class PanelTitle(NamedTuple):
    name: str
    risks: str = ""
    colour: Colour = "foreground"  # of `name`
    # For a narrow panel: (a shorter name, the longest such name in the grid), longest first. The
    # second decides whether the first is used, so that all panels are abbreviated alike.
    abbreviations: tuple[tuple[str, str], ...] = ()


class FigureAnnotation(NamedTuple):
    """One of the scene's annotations, as a figure shows it."""

    scene_index: int  # in `Scene.annotations`
    kind: Literal["text", "arrow", "highlight"]
    text: str
    point: tuple[float, float]
    text_position: tuple[float, float] | None = None  # None lets the renderer find a free one


class Camera(NamedTuple):
    """The direction from which a 3-D figure is seen, in degrees."""

    azimuth: float = 30  # anticlockwise from above; at 0, x runs to the right and y away
    elevation: float = 28  # above the horizontal


DEFAULT_CAMERA = Camera()


@dataclass(frozen=True, eq=False)
class Figure(ComparedByValue):
    """The content of one plot. Marks are painted in order."""

    x: Axis
    y: Axis
    marks: tuple[Mark, ...] = ()
    title: str = ""
    equal_scales: bool = False  # the renderer gives the data area the ranges' aspect ratio
    message: str = ""  # centred text for a figure with nothing to draw
    annotations: tuple[FigureAnnotation, ...] = ()  # painted over the marks
    # Set for a panel of a grid, whose header then shows the title, legend and colour bar.
    panel_title: PanelTitle | None = None
    # With a vertical axis the figure is 3-D: `x` and `y` span its floor, and pixels do not map to
    # data coordinates.
    z: Axis | None = None
    # The legend of the scene's last step. The window reserves its height, and never draws it.
    reserved_legend: tuple[Mark, ...] = ()
    camera: Camera = DEFAULT_CAMERA
    supports_3d: bool = False  # whether `view.projection` applies to this side plot

    @property
    def colour_bar_scale(self) -> ColourScale | None:
        """The scale that the colour bar shows: the first that has a label."""
        scales = (mark.scale for mark in self.marks if isinstance(mark, ScalarField | ValueMarkers))
        return next((scale for scale in scales if scale.label), None)

    def strip_grid_header(self) -> Figure:
        """For layout: return a panel without `title` and `marks`, which its grid's header lists."""
        return replace(self, title="", marks=()) if self.panel_title else self

    def with_colour_scale(self, scale: ColourScale) -> Figure:
        """Return a copy in which `scale` replaces each colour scale that has the same label."""
        marks = (
            replace(mark, scale=scale)
            if isinstance(mark, ScalarField | ValueMarkers) and mark.scale.label == scale.label
            else mark
            for mark in self.marks
        )
        return replace(self, marks=tuple(marks))

    def with_z_axis(self, z: Axis) -> Figure:
        """Return a copy with `z` as its vertical axis, if that shows the same quantity."""
        return replace(self, z=z) if self.z and self.z.label == z.label else self

    def with_ranges(self, x: Range, y: Range) -> Figure:
        return replace(self, x=replace(self.x, range=x), y=replace(self.y, range=y))
