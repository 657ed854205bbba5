"""Shades a mesh and paints its polygons from back to front."""

import math
from itertools import groupby

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QImage, QPainter, QPen

from engine.core.sample import Array
from fdgui.figures.marks import Surface
from fdgui.render.pyqtgraph_support import to_qimage
from fdgui.render.theme import Theme

from .mesh import Mesh
from .projection import SpaceProjection
from .scanlines import fill_polygons

# To the right, upwards and towards the viewer: the light turns with the camera.
_LIGHT_DIRECTION = np.array([-0.45, 0.72, 0.53])
_AMBIENT_LIGHT, _DIFFUSE_LIGHT, _HIGHLIGHT = 0.66, 0.37, 0.16
_UNDERSIDE_BRIGHTNESS = 0.92
_TINT_RANGE = 0.24, 0.84  # the fraction of a layer's colour in the background, by height
_SEAM_WIDTH = 0.9  # of an outline that covers the seams which antialiasing leaves in a vector file


def compute_polygon_colours(
    mesh: Mesh, surface: Surface, projection: SpaceProjection, theme: Theme
) -> Array:
    """Return each polygon's 0xRRGGBB colour, from its layer, height and slope."""
    background = np.array(theme.get_colour("background").getRgbF())[:3]
    palette = np.array([theme.get_colour(name).getRgbF() for name in surface.colours])[:, :3]
    strength = 1 - mesh.heights if surface.is_inverted else mesh.heights
    low_tint, high_tint = _TINT_RANGE
    low_tint += 0.16 * theme.is_dark  # shading has less contrast on a dark colour
    if any(name.startswith("learner") for name in surface.colours):
        high_tint *= 0.8  # the fit's own lines and the points must stay visible on it
    tint = low_tint + (high_tint - low_tint) * strength**0.7
    rgb = background + tint[:, None] * (palette[mesh.polygons.layers] - background)

    normals = mesh.normals @ projection.basis.T
    is_underside = normals[:, 2] < 0
    normals[is_underside] *= -1
    diffuse = np.maximum(normals @ _LIGHT_DIRECTION, 0)
    brightness = _AMBIENT_LIGHT + _DIFFUSE_LIGHT * diffuse
    rgb *= np.where(is_underside, _UNDERSIDE_BRIGHTNESS * brightness, brightness)[:, None]
    rgb += (_HIGHLIGHT * strength * diffuse**12)[:, None] * (1 - rgb)
    return np.asarray(np.rint(rgb.clip(0, 1) * 255).astype(np.int64) @ (1 << 16, 1 << 8, 1))


def paint_mesh(painter: QPainter, mesh: Mesh, colours: Array, projection: SpaceProjection) -> None:
    """Paint the polygons as vectors, with outlines that cover their seams."""
    order = mesh.sort_back_to_front(projection.view_direction)
    pixels = projection.to_pixels(mesh.polygons.vertices)
    previous_rgb = None
    for vertices, rgb in zip(pixels[order].tolist(), colours[order].tolist(), strict=True):
        if rgb != previous_rgb:
            painter.setBrush(brush := QBrush(QColor(rgb)))
            painter.setPen(QPen(brush, _SEAM_WIDTH))
            previous_rgb = rgb
        painter.drawPolygon([QPointF(vertex.real, vertex.imag) for vertex, _ in groupby(vertices)])


def rasterize_mesh(
    mesh: Mesh, colours: Array, projection: SpaceProjection, pixel_ratio: float, oversampling: int
) -> tuple[QRectF, QImage]:
    """Return an image and its rectangle. Oversampling smooths edges without leaving seams."""
    corners = projection.to_pixels(np.indices((2, 2, 2)).reshape(3, -1).T) * pixel_ratio
    left, top = math.floor(corners.real.min()), math.floor(corners.imag.min())
    width, height = math.ceil(corners.real.max()) - left, math.ceil(corners.imag.max()) - top
    order = mesh.sort_back_to_front(projection.view_direction)
    vertices = projection.to_pixels(mesh.polygons.vertices)[order] * pixel_ratio
    pixels = np.zeros((height * oversampling, width * oversampling), np.uint32)
    opaque_colours = (colours[order] | 0xFF000000).astype(np.uint32)
    fill_polygons(pixels, (vertices - complex(left, top)) * oversampling, opaque_colours)
    image = to_qimage(pixels)
    if oversampling > 1:
        image = image.scaled(width, height, mode=Qt.TransformationMode.SmoothTransformation)
    return QRectF(*(value / pixel_ratio for value in (left, top, width, height))), image
