"""The part of the schema that holds the user's labels, annotations and side plot ranges."""

from typing import Annotated, Literal

from engine.core.config import Config, Param
from engine.core.sample import MAX_CLASSES
from engine.experiments.experiment import MAX_LEARNERS

MAX_PANELS = 12
MAX_LABEL_LENGTH = 200
MAX_ANNOTATION_LENGTH = 300
MAX_ANNOTATIONS = 100
MAX_REPLACEMENTS = 100
MAX_COORDINATE = 1e150

AnnotationKind = Literal["text", "arrow", "highlight"]
AxisLimits = Annotated[tuple[float, float], Param(hidden=True, help="The range shown on an axis.")]
_LABEL_LENGTHS = 0, MAX_LABEL_LENGTH
_COORDINATE_BOUNDS = -MAX_COORDINATE, MAX_COORDINATE


def validate_axis_limits(*all_limits: tuple[float, float] | None) -> None:
    """Raise `ValueError` unless each of `all_limits` is None, or finite and ascending."""
    for limits in filter(None, all_limits):
        if not (max(map(abs, limits)) < MAX_COORDINATE and limits[1] - limits[0] > 1e-150):
            raise ValueError("an axis needs two finite limits, the lower first")


class TextReplacement(Config):
    """Replaces a legend entry, title, axis label or column heading wherever it appears."""

    default: Annotated[
        str, Param(items=_LABEL_LENGTHS, help="The whole text to replace, with # for each number.")
    ] = ""
    text: Annotated[
        str, Param(items=_LABEL_LENGTHS, help="The new text. Each # takes the next number.")
    ] = ""


class Labels(Config):
    """The user's names for the parts of a plot, with TeX between dollar signs."""

    title: Annotated[str, Param(items=_LABEL_LENGTHS, help="The main plot's title.")] = ""
    x: Annotated[str, Param(items=_LABEL_LENGTHS, help="The horizontal axis's label.")] = ""
    y: Annotated[str, Param(items=_LABEL_LENGTHS, help="The vertical axis's label.")] = ""
    classes: Annotated[
        tuple[Annotated[str, Param(items=_LABEL_LENGTHS, help="A class's name.")], ...],
        Param(items=(0, MAX_CLASSES), help="The classes' names, in order."),
    ] = ()
    sample: Annotated[str, Param(items=_LABEL_LENGTHS, help="The sample's legend entry.")] = ""
    truth: Annotated[str, Param(items=_LABEL_LENGTHS, help="The truth's legend entry.")] = ""
    replacements: Annotated[
        tuple[TextReplacement, ...],
        Param(items=(0, MAX_REPLACEMENTS), help="New names for any other texts."),
    ] = ()


class Annotation(Config):
    """Text, an arrow or a highlighted point on the main plot, in data units."""

    kind: Annotated[AnnotationKind, Param(help="What is drawn.")] = "text"
    text: Annotated[
        str,
        Param(items=(0, MAX_ANNOTATION_LENGTH), help="The text, with TeX between dollar signs."),
    ] = ""
    x: Annotated[
        float, Param(*_COORDINATE_BOUNDS, help="The x of the text's centre, the tip or the ring.")
    ] = 0.0
    y: Annotated[float, Param(*_COORDINATE_BOUNDS, help="The y of the same point.")] = 0.0
    text_x: (
        Annotated[
            float,
            Param(*_COORDINATE_BOUNDS, help="The x of the text of an arrow or a highlight."),
        ]
        | None
    ) = None
    text_y: Annotated[float, Param(*_COORDINATE_BOUNDS, help="The y of that text.")] | None = None
    panel: (
        Annotated[
            int, Param(0, MAX_PANELS - 1, help="The one panel of a grid that shows it, from 0.")
        ]
        | None
    ) = None


class SideZoom(Config):
    """The axis ranges to which one side plot is panned or zoomed."""

    picture: Annotated[str, Param(items=_LABEL_LENGTHS, help="The tab that has the plot.")] = ""
    learner: Annotated[int, Param(0, MAX_LEARNERS - 1, help="The plot's learner, from 0.")] = 0
    plot: Annotated[int, Param(0, MAX_PANELS - 1, help="The plot's index in its tab.")] = 0
    axes: Annotated[
        str, Param(items=(0, 200), help="A checksum of the axes. Other axes ignore the ranges.")
    ] = ""
    x: AxisLimits = (0.0, 1.0)
    y: AxisLimits = (0.0, 1.0)

    def __post_init__(self) -> None:
        validate_axis_limits(self.x, self.y)
