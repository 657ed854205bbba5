"""Icons of the drawing tools and the playback bar, painted in the theme's colours."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPen, QPixmap, QPolygonF

from fdgui.render.theme import Theme

Vertices = list[tuple[float, float]]
# Coordinates are on a 16 × 16 grid. Dots are (x, y, radius).
_ICON_POLYLINES: dict[str, list[Vertices]] = {
    "pan": [
        [(8, 1), (8, 15)], [(1, 8), (15, 8)], [(6, 3), (8, 1), (10, 3)],
        [(6, 13), (8, 15), (10, 13)], [(3, 6), (1, 8), (3, 10)], [(13, 6), (15, 8), (13, 10)],
    ],
    "annotate": [
        [(1, 3), (1, 1.5), (10, 1.5), (10, 3)], [(5.5, 1.5), (5.5, 11)], [(3.5, 11), (7.5, 11)],
        [(9.5, 7), (14.5, 14.5)], [(11, 13.5), (14.5, 14.5), (15, 11)],
    ],
    "add": [[(12, 1), (12, 7)], [(9, 4), (15, 4)]],
    "erase": [
        [(14, 14), (5, 14), (1.5, 10.5), (10, 2), (15, 7), (8, 14)], [(5.5, 6.5), (10.5, 11.5)]
    ],
    "relabel": [
        [(11.5, 8.5), (15, 14.5), (8, 14.5), (11.5, 8.5)], [(9, 2.5), (12, 2.5), (12, 6)],
        [(10.3, 4.5), (12, 6.2), (13.7, 4.5)],
    ],
    "guess": [
        [(1, 12), (2.5, 6), (4, 3.5), (5.5, 3.5), (7, 6.5), (8.5, 11), (10, 13), (11.5, 13),
         (13, 10), (15, 4)],
    ],
    "pin": [
        [(2, 15), (2, 6), (3, 3), (5.5, 1.2), (10.5, 1.2), (13, 3), (14, 6), (14, 15), (11, 12.5),
         (8, 15), (5, 12.5), (2, 15)],
    ],
}  # fmt: skip
_ICON_DOTS: dict[str, list[tuple[float, float, float]]] = {
    "add": [(5.5, 10.5, 3.6)],
    "spray": [
        (x, y, 1.4)
        for x, y in ((8, 8), (3, 5), (8, 2.5), (13, 5.5), (12.5, 11), (7.5, 14), (3, 11))
    ],
    "relabel": [(4, 4.5, 3.2)],
    "handles": [(8, 8, 1.8), (13.6, 4.1, 2), (2.4, 11.9, 2)],
    "pin": [(6, 6.5, 1.2), (10, 6.5, 1.2)],
}  # fmt: skip
_PLAYBACK_POLYGONS: dict[str, list[Vertices]] = {  # on a 12 × 12 grid, centred in the icon
    "rewind": [[(1, 1), (3, 1), (3, 11), (1, 11)], [(11, 1), (11, 11), (3.5, 6)]],
    "back": [[(9, 2), (9, 10), (3, 6)]],
    "play": [[(2, 0.5), (2, 11.5), (11.5, 6)]],
    "pause": [[(x, 1), (x + 3, 1), (x + 3, 11), (x, 11)] for x in (2, 7)],
    "step": [[(3, 2), (3, 10), (9, 6)]],
}


def create_tool_icon(name: str, theme: Theme) -> QIcon:
    icon = QIcon(_paint_pixmap(name, theme.get_colour("foreground")))
    icon.addPixmap(_paint_pixmap(name, theme.get_colour("background")), state=QIcon.State.On)
    icon.addPixmap(_paint_pixmap(name, theme.get_colour("foreground", 0.25)), QIcon.Mode.Disabled)
    return icon


def create_playback_icon(name: str, theme: Theme) -> QIcon:
    return QIcon(_paint_pixmap(name, theme.get_colour("foreground")))


def _paint_pixmap(name: str, colour: QColor) -> QPixmap:
    pixmap = QPixmap(64, 64)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setWindow(0, 0, 16, 16)
        pen = QPen(colour, 1.3, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin)
        painter.setPen(pen)
        for vertices in _ICON_POLYLINES.get(name, ()):
            painter.drawPolyline(_to_polygon(vertices))
        if name == "handles":
            painter.save()
            painter.translate(8, 8)
            painter.rotate(-35)
            painter.drawEllipse(QRectF(-7, -4.5, 14, 9))
            painter.restore()
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        for x, y, radius in _ICON_DOTS.get(name, ()):
            painter.drawEllipse(QPointF(x, y), radius, radius)
        for vertices in _PLAYBACK_POLYGONS.get(name, ()):
            painter.drawPolygon(_to_polygon(vertices).translated(2, 2))
    return pixmap


def _to_polygon(vertices: Vertices) -> QPolygonF:
    return QPolygonF([QPointF(*vertex) for vertex in vertices])
