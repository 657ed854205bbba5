"""Renders scatter and rug plots: as markers, or as a density image when there are many points."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QImage, QPainter

from engine.core.sample import Array
from fdgui.figures.marks import Markers, Rug, ValueMarkers

from .colour_maps import LEVEL_COUNT, build_colour_map, build_opacity_table, compute_colour_indices
from .mark_renderer import MarkRenderer, get_pixel_ratio
from .markers import Marker, render_sprite_sheet
from .projection import AxisSpan, ViewProjection
from .pyqtgraph_support import pack_primitives, to_qimage
from .style import RenderStyle

SHUFFLE_THRESHOLD = 300  # above this point count, shuffle so that no class covers another
RASTER_THRESHOLD = 3_000
DENSITY_THRESHOLD = 25_000  # above this visible point count, draw a 2-D histogram
CELL_SIZE = 2  # pixels
CHUNK_SIZE = 32_768  # points per batch, to stay in the CPU cache
RUG_HEIGHT = 10
# Rings and crosses highlight a subset of the points, so their coverage is scaled up to match.
COVERAGE_FACTORS = {"ring": 6, "cross": 6, "centre": 0}


class ScatterRenderer(MarkRenderer):
    """Renders points, each with an index into `markers` and `opacities`.

    Markers shrink and fade as the fraction of the data area that they cover increases.
    """

    def __init__(
        self,
        style: RenderStyle,
        points: tuple[Array, Array, Array],
        markers: Sequence[Marker],
        opacities: Sequence[float],
        size: float,
    ) -> None:
        super().__init__(style)
        if len(points[0]) > SHUFFLE_THRESHOLD and len(markers) > 1:
            order = np.random.default_rng(0).permutation(len(points[0]))
            points = points[0][order], points[1][order], points[2][order]
        self._x, self._y, self._marker_indices = points
        self._markers, self._opacities = tuple(markers), np.array(opacities)
        self._max_marker_size = size * style.scale
        self._density_image: QImage | None = None

    @classmethod
    def from_markers(cls, marks: Sequence[Markers], style: RenderStyle) -> ScatterRenderer:
        x = np.concatenate([mark.x for mark in marks])
        y = np.concatenate([mark.y for mark in marks])
        point_counts = [len(mark.x) for mark in marks]
        marker_indices = np.arange(len(marks), dtype=np.uint16).repeat(point_counts)
        markers = [Marker.from_mark(mark, style.theme) for mark in marks]
        opacities = [mark.opacity for mark in marks]
        return cls(style, (x, y, marker_indices), markers, opacities, marks[0].size)

    @classmethod
    def from_value_markers(cls, mark: ValueMarkers, style: RenderStyle) -> ScatterRenderer:
        fills = build_colour_map(style.theme, mark.scale.colour)[1:LEVEL_COUNT:3].tolist()
        markers = [Marker("circle", fill, style.theme.get_colour("truth").rgba()) for fill in fills]
        has_value = ~np.isnan(mark.values)
        colour_indices = compute_colour_indices(mark.values[has_value], mark.scale)
        points = mark.x[has_value], mark.y[has_value], (colour_indices // 3).astype(np.uint16)
        return cls(style, points, markers, [1] * len(markers), mark.size)

    def update_geometry(self, projection: ViewProjection) -> None:
        is_dense = len(self._x) > DENSITY_THRESHOLD
        self._density_image = self._render_density(projection) if is_dense else None
        if self._density_image is not None:
            self.is_expensive = False
            return
        width, height = projection.size
        x, y = projection.x.to_pixels(self._x), projection.y.to_pixels(self._y)
        margin = self._max_marker_size
        is_visible = abs(x - width / 2) < width / 2 + margin
        is_visible &= abs(y - height / 2) < height / 2 + margin
        self._visible_points = x[is_visible], y[is_visible], self._marker_indices[is_visible]
        visible_count = len(self._visible_points[0])
        self.is_expensive = visible_count > RASTER_THRESHOLD

        coverage = visible_count * self._max_marker_size**2 / (width * height)
        coverage *= COVERAGE_FACTORS.get(self._markers[0].symbol, 1)
        size_factor = max(0.3, (0.08 / max(coverage, 0.08)) ** 0.27)
        self._marker_size = round(self._max_marker_size * size_factor * 4) / 4
        self._opacity_factor = min(1, 0.35 + 0.7 * size_factor)

    def _render_density(self, projection: ViewProjection) -> QImage | None:
        """Return a density image, or None if at most `DENSITY_THRESHOLD` points are visible."""
        column_count, row_count = (int(side // CELL_SIZE) + 1 for side in projection.size)
        cells = np.empty(len(self._x), np.intp)
        for start in range(0, len(cells), CHUNK_SIZE):
            chunk = slice(start, start + CHUNK_SIZE)
            column = _compute_cell_indices(projection.x, self._x[chunk], CELL_SIZE, column_count)
            row = _compute_cell_indices(projection.y, self._y[chunk], CELL_SIZE, row_count)
            cells[chunk] = row * (column_count + 2) + column
        shape = row_count + 2, column_count + 2
        counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)[1:-1, 1:-1]
        if counts.sum() <= DENSITY_THRESHOLD:
            return None
        # The points were shuffled, so the last one assigned to a cell is a uniform random draw.
        cell_markers = np.zeros(shape, np.uint16)
        if len(self._markers) > 1:
            cell_markers.ravel()[cells] = self._marker_indices
        fills = tuple(marker.fill for marker in self._markers)
        colour_table = build_opacity_table(fills, float(self._opacities.max()))
        table_offsets = cell_markers[1:-1, 1:-1].astype(np.intp) * LEVEL_COUNT
        return to_qimage(colour_table[table_offsets + _compute_opacity_levels(counts)])

    def draw(self, painter: QPainter) -> None:
        if self._density_image is not None:
            size = self._density_image.size() * CELL_SIZE
            painter.drawImage(QRectF(0, 0, size.width(), size.height()), self._density_image)
        elif self.is_expensive or not self.style.is_export:
            self._draw_sprites(painter)
        else:
            self._draw_vector_markers(painter)

    def _draw_sprites(self, painter: QPainter) -> None:
        x, y, marker_indices = self._visible_points
        if not len(x):
            return
        device_pixel_ratio = get_pixel_ratio(painter)
        pixmap = render_sprite_sheet(
            self._markers, self._marker_size, self.style.scale, device_pixel_ratio
        )
        sprite_size = pixmap.height()
        # Fragment fields: centre x, y; source left, top, width, height; scales; rotation; opacity.
        rows = np.tile([0.0, 0, 0, 0, sprite_size, sprite_size, 1, 1, 0, 0], (len(x), 1))
        rows[:, 0], rows[:, 1] = np.rint(x * device_pixel_ratio), np.rint(y * device_pixel_ratio)
        rows[:, 2] = marker_indices * float(sprite_size)
        rows[:, 9] = self._opacities[marker_indices] * self._opacity_factor
        fragments = pack_primitives(QPainter.PixmapFragment, rows)
        painter.scale(1 / device_pixel_ratio, 1 / device_pixel_ratio)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
        first_fragment, fragment_count = fragments.drawargs()
        painter.drawPixmapFragments(first_fragment, fragment_count, pixmap)

    def _draw_vector_markers(self, painter: QPainter) -> None:
        x, y, marker_indices = self._visible_points
        # A vector file records each colour change, so points are grouped by marker within chunks.
        for start in range(0, len(x), SHUFFLE_THRESHOLD):
            chunk = slice(start, start + SHUFFLE_THRESHOLD)
            for marker_index in np.unique(marker_indices[chunk]):
                rows = start + np.flatnonzero(marker_indices[chunk] == marker_index)
                centres = list(map(QPointF, x[rows], y[rows], strict=True))
                painter.setOpacity(self._opacities[marker_index] * self._opacity_factor)
                marker = self._markers[marker_index]
                marker.paint(painter, centres, self._marker_size, self.style.scale)


class RugRenderer(MarkRenderer):
    def __init__(self, mark: Rug, style: RenderStyle) -> None:
        super().__init__(style)
        self._mark = mark

    def update_geometry(self, projection: ViewProjection) -> None:
        width, height = projection.size
        rug_height = RUG_HEIGHT * self.style.scale
        self._strip_rect = QRectF(0, height - rug_height, int(width), rug_height)
        cells = _compute_cell_indices(projection.x, self._mark.x, 1, int(width))
        counts = np.bincount(cells, minlength=int(width) + 2)[1:-1]
        self.is_bitmap = bool(counts.sum() > SHUFFLE_THRESHOLD)
        if self.is_bitmap:
            rgb = self.style.theme.get_colour(self._mark.colour).rgb()
            colour_table = build_opacity_table((rgb,), 1)
            self._density_image = to_qimage(colour_table[_compute_opacity_levels(counts)][None])
        else:
            visible_x = self._mark.x[(cells > 0) & (cells <= int(width))]
            pixels = projection.x.to_pixels(visible_x)
            self._ticks = [QLineF(x, height - rug_height, x, height) for x in pixels]

    def draw(self, painter: QPainter) -> None:
        if self.is_bitmap:
            painter.drawImage(self._strip_rect, self._density_image)
            return
        painter.setPen(self.style.create_pen(self._mark.colour, 1.3, opacity=0.7))
        painter.drawLines(self._ticks)


def _compute_cell_indices(span: AxisSpan, values: Array, cell_size: int, cell_count: int) -> Array:
    """Return each value's 1-based cell index; 0 or `cell_count + 1` if out of view or NaN."""
    cells = span._replace(length=span.length / cell_size).to_pixels(values)
    cells += 1
    np.fmax(cells.clip(0, cell_count + 1, out=cells), 0, out=cells)
    return cells.astype(np.intp)


def _compute_opacity_levels(counts: Array) -> Array:
    """Return an opacity level for each count: 30% for one point, up to 100% for the maximum."""
    max_count = max(counts.max(), 4)
    opacities = 0.3 + 0.7 * np.sqrt(np.arange(-1, max_count).clip(0) / (max_count - 1))
    opacities[0] = 0
    opacity_levels: Array = (opacities * (LEVEL_COUNT - 1)).astype(np.intp)[counts]
    return opacity_levels
