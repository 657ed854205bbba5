"""The graphics item that paints a figure's marks, in order, in the data area."""

from collections.abc import Hashable, Sequence
from itertools import groupby
from typing import cast
from weakref import WeakValueDictionary

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QGraphicsItem, QGraphicsObject

from engine.core.lazy_dataclass import dataclass
from fdgui.figures.marks import (
    CLASS_SYMBOLS,
    Band,
    Bars,
    ClassField,
    Figure,
    Line,
    Mark,
    Markers,
    ReferenceLine,
    Rug,
    ScalarField,
    TextLabel,
    ValueMarkers,
)

from .annotation_layout import lay_out_annotations
from .annotation_shapes import paint_annotations
from .annotations import GRIP_SIZE, AnnotationPainter, paint_message
from .exception_guard import report_exceptions
from .field_renderer import FieldRenderer
from .mark_renderer import SMOOTH_RENDER_HINTS, MarkRenderer
from .points import RugRenderer, ScatterRenderer
from .projection import ViewProjection
from .shapes import BandRenderer, BarsRenderer, LineRenderer
from .style import RenderStyle

MarkGroup = tuple[Mark, ...]


@dataclass(frozen=True, eq=False)
class _CachedRenderer:
    renderer: MarkRenderer
    group: MarkGroup  # referenced so that the `id`s in the cache key cannot be reused


# The panels of a grid have the same sample and truth, whose geometry is then computed once.
_SHARED_RENDERERS = WeakValueDictionary[Hashable, _CachedRenderer]()


def _group_marks(marks: Sequence[Mark]) -> list[MarkGroup]:
    """Group consecutive class `Markers` of equal size; every other mark is a group of one."""

    def get_group_key(mark: Mark) -> object:
        if isinstance(mark, Markers) and mark.symbol in CLASS_SYMBOLS:
            return mark.size
        return id(mark)

    return [tuple(group) for _, group in groupby(marks, get_group_key)]


def _create_renderer(group: MarkGroup, style: RenderStyle) -> MarkRenderer:
    match mark := group[0]:
        case Markers():
            return ScatterRenderer.from_markers(cast(Sequence[Markers], group), style)
        case ValueMarkers():
            return ScatterRenderer.from_value_markers(mark, style)
        case Line():
            return LineRenderer(mark, style)
        case Band():
            return BandRenderer(mark, style)
        case Bars():
            return BarsRenderer(mark, style)
        case Rug():
            return RugRenderer(mark, style)
        case ScalarField() | ClassField():
            return FieldRenderer(mark, style)
    raise TypeError(f"Unsupported mark type: {type(mark).__name__}.")


class MarksItem(QGraphicsObject):
    """One item for all marks, since adding and removing scene items is slower than painting."""

    def __init__(self, parent: QGraphicsItem) -> None:
        self._area = self._bounds = QRectF()
        super().__init__(parent)
        # Keyed by the marks' identities, which is faster than comparing their arrays.
        self._renderers: dict[Hashable, _CachedRenderer] = {}

    def set_figure(self, figure: Figure, projection: ViewProjection, style: RenderStyle) -> None:
        self.prepareGeometryChange()
        self._area, grip_margin = QRectF(0, 0, *projection.size), max(GRIP_SIZE) * style.scale / 2
        self._bounds = self._area.adjusted(-grip_margin, -grip_margin, grip_margin, grip_margin)
        self._figure, self._projection, self._style = figure, projection, style

    def _get_shared_renderer(self, key: Hashable, group: MarkGroup) -> _CachedRenderer:
        if not (entry := _SHARED_RENDERERS.get((key, self._projection))):
            entry = _CachedRenderer(_create_renderer(group, self._style), group)
            _SHARED_RENDERERS[key, self._projection] = entry
        return entry

    def boundingRect(self) -> QRectF:
        return self._bounds

    @report_exceptions
    def paint(self, painter: QPainter, *_: object) -> None:
        painter.setClipRect(self._area)
        painter.setRenderHints(SMOOTH_RENDER_HINTS)
        annotation_painter = AnnotationPainter(painter, self._projection, self._style)
        cached_renderers, self._renderers = self._renderers, {}
        for group in _group_marks(self._figure.marks):
            painter.save()
            match mark := group[0]:
                case TextLabel():
                    annotation_painter.add_label(mark)
                case ReferenceLine():
                    annotation_painter.paint_reference_line(mark)
                case _:
                    key = *map(id, group), self._style
                    entry = cached_renderers.get(key) or self._get_shared_renderer(key, group)
                    self._renderers[key] = entry
                    entry.renderer.paint(painter, self._projection)
            painter.restore()
        annotation_painter.paint_labels()
        layouts = lay_out_annotations(self._figure, self._projection, self._style)
        paint_annotations(painter, layouts, self._style)
        if self._figure.message:
            paint_message(painter, self._figure.message, self._area, self._style)
