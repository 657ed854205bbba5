"""The base class of mark renderers, which caches geometry until the projection changes."""

import math
from abc import ABC, abstractmethod

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPaintEngine, QPainter

from .projection import ViewProjection
from .style import RenderStyle

SMOOTH_RENDER_HINTS = QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
VECTOR_PIXEL_RATIO = 2  # device pixels per layout pixel, for bitmaps embedded in an SVG or a PDF


def is_raster(painter: QPainter) -> bool:
    return painter.paintEngine().type() == QPaintEngine.Type.Raster


def get_pixel_ratio(painter: QPainter) -> float:
    """Return the number of device pixels per layout pixel."""
    return painter.deviceTransform().m11()


class MarkRenderer(ABC):
    """Paints one mark in one style, in the pixel coordinates of the data area."""

    # Slow to paint and large in a vector file, so it is rasterized once and cached.
    is_expensive = False
    # Already a bitmap. SVG and PDF viewers interpolate differently, so it is resampled here.
    is_bitmap = False

    def __init__(self, style: RenderStyle) -> None:
        self.style = style
        self._projection: ViewProjection | None = None
        self._cached_image: tuple[float, QImage] | None = None

    @abstractmethod
    def update_geometry(self, projection: ViewProjection) -> None:
        """Compute the mark's pixel geometry under `projection`."""

    @abstractmethod
    def draw(self, painter: QPainter) -> None:
        """Draw the geometry from the last call to `update_geometry`."""

    def paint(self, painter: QPainter, projection: ViewProjection) -> None:
        if projection != self._projection:
            self.update_geometry(projection)
            self._projection, self._cached_image = projection, None
        is_raster_device = is_raster(painter)
        if not (self.is_expensive or (self.is_bitmap and not is_raster_device)):
            self.draw(painter)
            return
        device_pixel_ratio = get_pixel_ratio(painter) if is_raster_device else VECTOR_PIXEL_RATIO
        if self._cached_image is None or self._cached_image[0] != device_pixel_ratio:
            self._cached_image = device_pixel_ratio, self._rasterize(projection, device_pixel_ratio)
        image = self._cached_image[1]
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, not is_raster_device)
        width, height = image.width() / device_pixel_ratio, image.height() / device_pixel_ratio
        painter.drawImage(QRectF(0, 0, width, height), image)

    def _rasterize(self, projection: ViewProjection, device_pixel_ratio: float) -> QImage:
        width, height = (math.ceil(side * device_pixel_ratio) for side in projection.size)
        image = QImage(width, height, QImage.Format.Format_ARGB32_Premultiplied)
        image.fill(Qt.GlobalColor.transparent)
        with QPainter(image) as painter:
            painter.setRenderHints(SMOOTH_RENDER_HINTS)
            painter.scale(device_pixel_ratio, device_pixel_ratio)
            self.draw(painter)
        return image
