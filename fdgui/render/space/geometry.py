"""Locates a 3-D figure's marks in the unit cube, and projects them to pixels."""

from copy import replace
from functools import cached_property

import numpy as np

from engine.core.sample import Array
from fdgui.figures.marks import Figure, Line, Mark, Markers, Surface, TextLabel
from fdgui.figures.polylines import join_grid_lines

from .height_field import HeightField
from .mesh import Mesh, build_mesh
from .projection import SpaceProjection, to_unit_interval

_HIDDEN_OPACITY = 0.3  # of a mark that the surface hides
_BOX_TOLERANCE = 0.005  # by which a mark may lie outside the box
_SEGMENTS_PER_SIDE = 80  # of a line on the surface, along a side of the floor


class SpaceGeometry:
    """Caches what does not depend on the camera."""

    def __init__(self, figure: Figure) -> None:
        assert figure.z
        self.marks, self.axes = figure.marks, (figure.x, figure.y, figure.z)
        surface = next((mark for mark in figure.marks if isinstance(mark, Surface)), None)
        self.field = HeightField(surface, self.axes) if surface else None
        self._meshes: dict[int, Mesh] = {}

    def get_mesh(self, cell_count: int) -> Mesh:
        assert self.field
        if cell_count not in self._meshes:
            self._meshes[cell_count] = build_mesh(self.field, cell_count)
        return self._meshes[cell_count]

    def project_marks(
        self, projection: SpaceProjection, line_interval_count: int, is_coarse: bool
    ) -> list[Mark]:
        """Return the marks in pixels, over grid lines that make `line_interval_count` intervals.

        The parts behind the surface come first and are faint. `is_coarse` omits them, for speed.
        """
        located_marks = [*self._locate_grid_lines(line_interval_count), *self._located_marks]
        if not located_marks:
            return []
        points = np.concatenate([mark_points for _, mark_points in located_marks])
        pixels, hidden_mask = projection.to_pixels(points), np.zeros(len(points), bool)
        if self.field:
            hidden_mask = self.field.find_hidden(points, projection.view_direction, is_coarse)
        split_indices = np.cumsum([len(mark_points) for _, mark_points in located_marks])[:-1]
        hidden_marks, visible_marks = list[Mark](), list[Mark]()
        for (mark, _), mark_pixels, is_hidden in zip(
            located_marks,
            np.split(pixels, split_indices),
            np.split(hidden_mask, split_indices),
            strict=True,
        ):
            if isinstance(mark, TextLabel):
                visible_marks.append(replace(mark, x=mark_pixels[0].real, y=mark_pixels[0].imag))
                continue
            visible_marks.append(_select_pixels(mark, mark_pixels, ~is_hidden))
            if not is_coarse and _shows_through(mark) and is_hidden.any():
                if isinstance(mark, Line):  # reach the visible vertex on each side
                    is_hidden = is_hidden | np.roll(is_hidden, 1) | np.roll(is_hidden, -1)
                hidden_marks.append(_select_pixels(mark, mark_pixels, is_hidden, _HIDDEN_OPACITY))
        return hidden_marks + visible_marks

    def _locate_grid_lines(self, interval_count: int) -> list[tuple[Line, Array]]:
        field = self.field
        if not (field and interval_count) or field.surface.is_stepped:
            return []
        x, y, z = join_grid_lines(field.x, field.y, field.top_heights, interval_count)
        points = _blank_outside(np.column_stack([x, y, z]))
        return [(Line(x, y, "foreground", 0.6, opacity=0.16), points)]

    @cached_property
    def _located_marks(self) -> list[tuple[Line | Markers | TextLabel, Array]]:
        """Each mark that has a position in three dimensions, with its (n, 3) points."""
        marks = (mark for mark in self.marks if isinstance(mark, Line | Markers | TextLabel))
        return [(mark, self.locate_points(mark)) for mark in marks]

    def locate_points(self, mark: Line | Markers | TextLabel) -> Array:
        x = to_unit_interval(self.axes[0], np.atleast_1d(mark.x))
        y = to_unit_interval(self.axes[1], np.atleast_1d(mark.y))
        if not isinstance(mark, TextLabel) and mark.z is not None:
            z = to_unit_interval(self.axes[2], mark.z)
        elif not self.field:
            z = np.zeros_like(x)
        else:
            if isinstance(mark, Line):
                x, y = _subdivide_segments(x, y)
            z = self.field.interpolate_heights(x, y)
            z = z if isinstance(mark, Line) else z.clip(0, 1)
        return _blank_outside(np.column_stack([x, y, z]))


def _select_pixels(mark: Line | Markers, pixels: Array, mask: Array, opacity: float = 1) -> Mark:
    x, y = np.where(mask, [pixels.real, pixels.imag], np.nan)
    return replace(mark, x=x, y=y, opacity=opacity * mark.opacity)


def _shows_through(mark: Line | Markers) -> bool:
    """Return whether `mark` shows behind the surface. Those that only decorate it do not."""
    if isinstance(mark, Line):
        return bool(mark.legend)
    return mark.z is not None or mark.role != "sample"


def _blank_outside(points: Array) -> Array:
    is_inside = (abs(points - 0.5) <= 0.5 + _BOX_TOLERANCE).all(axis=1, keepdims=True)
    return np.where(is_inside, points.clip(0, 1), np.nan)


def _subdivide_segments(x: Array, y: Array) -> tuple[Array, Array]:
    """Insert vertices about a cell apart, so that a long segment follows the surface."""
    if len(x) < 2:
        return x, y
    lengths = np.nan_to_num(np.hypot(np.diff(x), np.diff(y))).clip(0, 2)
    counts = np.maximum(lengths * _SEGMENTS_PER_SIDE, 1).astype(int)
    vertex_indices = np.append(0, counts.cumsum())
    indices = np.arange(vertex_indices[-1] + 1)
    return np.interp(indices, vertex_indices, x), np.interp(indices, vertex_indices, y)
