"""The orthographic projection of the unit cube, into which a 3-D figure's axis ranges map."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from engine.core.sample import Array
from fdgui.figures.marks import Axis, Camera
from fdgui.render.projection import AxisSpan, compute_extent

BOX_HEIGHT = 0.62  # relative to a side of the floor
_ASPECT_LIMITS = 0.8, 1.45  # of the horizontal scale ÷ the vertical scale, to fill the area
_DEGREES_PER_PIXEL = 0.4


def to_unit_interval(axis: Axis, values: ArrayLike) -> Array:
    """Map `values` linearly, so that `axis.range` becomes [0, 1]."""
    return AxisSpan(*compute_extent(axis), 1, False).to_pixels(values)


def rotate_camera(camera: Camera, dx: float, dy: float) -> Camera:
    """Return `camera` after the front of the box is dragged by (`dx`, `dy`) pixels."""
    azimuth = (camera.azimuth - dx * _DEGREES_PER_PIXEL + 180) % 360 - 180
    elevation = min(max(camera.elevation + dy * _DEGREES_PER_PIXEL, 0.0), 90.0)
    return Camera(round(azimuth, 1), round(elevation, 1))


@lru_cache(maxsize=4)
def _compute_basis(camera: Camera) -> Array:
    azimuth, elevation = np.radians(camera)
    right = np.array([np.cos(azimuth), np.sin(azimuth), 0])
    front = np.array([np.sin(azimuth), -np.cos(azimuth), 0])
    vertical = np.array([0, 0, 1])
    up = np.cos(elevation) * vertical - np.sin(elevation) * front
    return np.array([right, up, np.cos(elevation) * front + np.sin(elevation) * vertical])


class SpaceProjection(NamedTuple):
    """Maps the unit cube to pixels, as x + iy. The scale does not depend on the azimuth."""

    camera: Camera
    centre: complex
    x_scale: float
    y_scale: float

    @classmethod
    def fit_area(cls, camera: Camera, top_left: complex, size: complex) -> SpaceProjection:
        elevation = math.radians(camera.elevation)
        box_extent = math.sqrt(2) * math.sin(elevation) + BOX_HEIGHT * math.cos(elevation)
        x_scale, y_scale = max(size.real, 8) / math.sqrt(2), max(size.imag, 8) / box_extent
        return cls(
            camera,
            top_left + size / 2,
            min(x_scale, y_scale * _ASPECT_LIMITS[1]),
            min(y_scale, x_scale / _ASPECT_LIMITS[0]),
        )

    @property
    def basis(self) -> Array:
        """The rows are unit vectors: to the right, upwards, and towards the viewer."""
        return _compute_basis(self.camera)

    @property
    def view_direction(self) -> Array:
        """The direction towards the viewer, in the coordinates of the unit cube."""
        return np.asarray(self.basis[2] / (1, 1, BOX_HEIGHT))

    def to_pixels(self, points: ArrayLike) -> Array:
        """Project `points`, shaped (..., 3)."""
        right, up, _ = self.basis * (1, 1, BOX_HEIGHT)
        offsets = np.asarray(points) - 0.5
        x, y = offsets @ (self.x_scale * right), offsets @ (self.y_scale * up)
        return np.asarray(self.centre + x - 1j * y)
