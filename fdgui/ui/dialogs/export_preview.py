"""The Export dialog's preview image."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QBrush, QColor, QImage, QPainter, QPixmap
from PySide6.QtWidgets import QWidget

from fdgui.export.formats import render_qimage
from fdgui.export.slide import ExportPage


def render_thumbnail(page: ExportPage, widget: QWidget) -> QPixmap:
    """Render `page` to fit `widget`, over a checkerboard that shows its transparent areas."""
    pixel_ratio = widget.devicePixelRatioF()
    zoom = pixel_ratio * min(widget.width() / page.size[0], widget.height() / page.size[1])
    image = render_qimage(page, 2 * zoom)
    image = image.scaledToWidth(image.width() // 2, Qt.TransformationMode.SmoothTransformation)
    checkerboard = QImage(2, 2, QImage.Format.Format_RGB32)
    colours = ("#23262c", "#383c44") if page.options.is_dark else ("#ffffff", "#dfe2e6")
    for x, y in ((0, 0), (0, 1), (1, 0), (1, 1)):
        checkerboard.setPixelColor(x, y, QColor(colours[(x + y) % 2]))
    pixmap = QPixmap(image.size())
    with QPainter(pixmap) as painter:
        painter.fillRect(pixmap.rect(), QBrush(checkerboard.scaledToWidth(round(20 * pixel_ratio))))
        painter.drawImage(0, 0, image)
        painter.setPen(QColor("#9ba4b1"))
        painter.drawRect(pixmap.rect().adjusted(0, 0, -1, -1))
    pixmap.setDevicePixelRatio(pixel_ratio)
    return pixmap
