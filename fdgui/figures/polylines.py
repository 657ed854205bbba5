"""Compute polylines: level sets, decision boundaries and the edges of Voronoi cells."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from engine.core.sample import Array

from .evaluation_grid import EvaluationGrid, compute_span

Polyline = tuple[Array, Array]  # x and y; those returned here end each piece with a NaN
UNIT_CIRCLE = np.stack([wave(np.linspace(0, 2 * np.pi, 73)) for wave in (np.cos, np.sin)])
_BISECTION_COUNT = 3  # locates a boundary to within 1/16 of a cell
_SMALL_PANEL_AREA = 45_000  # pixels; below this a cell is 2 pixels wide, so one bisection suffices
_NAN_SEPARATOR = np.full((1, 2), np.nan)


def compute_contours(values: Array, grid: EvaluationGrid, levels: Iterable[float]) -> Polyline:
    return _join_vertex_arrays(_trace_level_sets(values, grid, levels))


def compute_decision_boundaries(scores: Array, grid: EvaluationGrid) -> Polyline:
    """Return the lines where the argmax of `scores`, shaped (rows, columns, classes), changes."""
    class_scores = np.maximum(np.moveaxis(scores, -1, 0), -1e30)
    if len(class_scores) == 2:
        # The level is above zero, so that a tie goes to the first class.
        return compute_contours(class_scores[1] - class_scores[0], grid, [1e-12])
    x_nodes, y_nodes = grid.axes
    lines = []
    for c in range(len(class_scores) - 1):
        other_scores = np.delete(class_scores, c, axis=0)
        for line in _trace_level_sets(class_scores[c] - other_scores.max(axis=0), grid, [-1e-12]):
            # A segment borders two classes. Keep it for the lower index, or the dashes overlap.
            column = np.searchsorted(
                x_nodes[:-1] + (x_nodes[1] - x_nodes[0]) / 2, np.nan_to_num(line[:, 0])
            )
            row = np.searchsorted(
                y_nodes[:-1] + (y_nodes[1] - y_nodes[0]) / 2, np.nan_to_num(line[:, 1])
            )
            keep_mask = other_scores[:, row, column].argmax(axis=0) >= c
            keep_mask |= np.roll(keep_mask, 1) | np.roll(keep_mask, -1)
            lines.append(np.where(keep_mask[:, None], line, np.nan))
    return _join_vertex_arrays(lines)


def compute_step_boundaries(
    scores: Array, grid: EvaluationGrid, compute_scores: Callable[[Array], Array]
) -> Polyline:
    """Like `compute_decision_boundaries`, for piecewise constant `scores`.

    Interpolation cannot locate a jump, and leaves a staircase. So each crossed edge of `grid` is
    bisected with `compute_scores`, which maps (m, 2) points to (m, classes) scores.
    """

    def classify(positions: Array) -> Array:
        return np.asarray(compute_scores(origin + positions * spacing).argmax(axis=-1))

    classes = scores.argmax(axis=-1)
    indicators = classes[..., None] == np.arange(scores.shape[-1])
    polyline = compute_decision_boundaries(indicators.astype(float), grid)
    vertices = np.column_stack(polyline)
    is_vertex = np.isfinite(vertices[:, 0])
    if not is_vertex.any():
        return polyline
    origin = np.array([axis[0] for axis in grid.axes])
    spacing = np.array([axis[1] - axis[0] for axis in grid.axes])
    positions = (vertices[is_vertex] - origin) / spacing
    is_on_line = np.abs(positions - positions.round()) < 0.25  # else it is an edge's midpoint
    start = np.where(is_on_line, positions.round(), np.floor(positions))
    step = np.where(is_on_line, 0.0, 1.0)
    start_classes = classes[start[:, 1].astype(int), start[:, 0].astype(int)]
    for _ in range(1 if math.prod(grid.size) < _SMALL_PANEL_AREA else _BISECTION_COUNT):
        step /= 2
        start += step * (classify(start + step) == start_classes)[:, None]
    vertices[is_vertex] = origin + (start + step / 2) * spacing
    # Average each vertex with its neighbours, which removes the rest of the rounding error.
    smoothed = (vertices[:-2] + 2 * vertices[1:-1] + vertices[2:]) / 4
    vertices[1:-1] = np.where(np.isnan(smoothed), vertices[1:-1], smoothed)
    return vertices[:, 0], vertices[:, 1]


def compute_voronoi_edges(centres: Array, grid: EvaluationGrid) -> Polyline:
    """Return the exact edges between the Voronoi cells of `centres`, shaped (k, 2)."""
    origin = centres.mean(axis=0)
    points = np.unique(centres - origin, axis=0)
    first, second = np.triu_indices(len(points), 1)
    midpoint = (points[first] + points[second]) / 2
    direction = (points[second] - points[first]) @ np.array([[0, 1], [-1, 0]])
    direction /= np.linalg.norm(direction, axis=1, keepdims=True)
    # midpoint + t·direction is nearer to the pair than to centre c while slope·t ≤ slack.
    offsets = points[None] - points[first, None]
    slope = np.einsum("pci,pi->pc", offsets, direction)
    slack = np.einsum(
        "pci,pci->pc", offsets, (points[None] + points[first, None]) / 2 - midpoint[:, None]
    )
    pair_indices = np.arange(len(first))
    slope[pair_indices, second], slack[pair_indices, second] = 0, 0
    max_length = 2 * (
        compute_span(grid.x) + compute_span(grid.y) + np.abs([grid.x[0], grid.y[0]] - origin).sum()
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        limit = slack / slope
    start = np.max(limit, axis=1, where=slope < 0, initial=-max_length)
    end = np.min(limit, axis=1, where=slope > 0, initial=max_length)
    is_edge = (start < end) & ~((slope == 0) & (slack < 0)).any(axis=1)
    endpoints = (
        origin + midpoint[:, None] + np.stack([start, end], 1)[..., None] * direction[:, None]
    )
    return _join_vertex_arrays(endpoints[is_edge])


def compute_class_boundaries_1d(x: Array, scores: Array) -> Polyline:
    """Return a line from y = 0 to 1 wherever the argmax of (nodes, classes) `scores` changes."""
    (indices,) = np.nonzero(np.diff(scores.argmax(axis=-1)))
    return join_vertical_lines((x[indices] + x[indices + 1]) / 2, 1)


def join_vertical_lines(x: Array, height: float) -> Polyline:
    """Join a segment from y = 0 to `height` at each of `x` into one polyline."""
    return join_segments(x, np.zeros_like(x), x, np.full_like(x, height))


def join_segments(x0: Array, y0: Array, x1: Array, y1: Array) -> Polyline:
    """Join the segments from (x0, y0) to (x1, y1) into one polyline."""
    return join_curves(np.column_stack([x0, x1]), np.column_stack([y0, y1]))


def join_curves(x: Array, y: Array) -> Polyline:
    """Join the rows of `y`, shaped (curves, nodes), with NaN separators. `x` is broadcast."""
    separators = np.full((len(y), 1), np.nan)
    x = np.broadcast_to(x, y.shape)
    return np.hstack([x, separators]).ravel(), np.hstack([y, separators]).ravel()


def join_grid_lines(
    x: Array, y: Array, z: Array, interval_count: int
) -> tuple[Array, Array, Array]:
    """Join evenly spaced rows and columns of the (len(y), len(x)) `z` into one 3-D polyline."""
    rows, columns = (
        np.linspace(0, len(axis) - 1, interval_count + 1).round().astype(int) for axis in (y, x)
    )
    row_x, row_z = join_curves(x, z[rows])
    row_y, _ = join_curves(y[rows, None], z[rows])
    column_x, column_z = join_curves(x[columns, None], z.T[columns])
    column_y, _ = join_curves(y, z.T[columns])
    return np.append(row_x, column_x), np.append(row_y, column_y), np.append(row_z, column_z)


def join_polylines(polylines: Iterable[Polyline]) -> Polyline:
    """Join `polylines` of any lengths with NaN separators."""
    return _join_vertex_arrays(np.column_stack(polyline) for polyline in polylines)


def _trace_level_sets(values: Array, grid: EvaluationGrid, levels: Iterable[float]) -> list[Array]:
    from contourpy import FillType, LineType, SerialContourGenerator, ZInterp

    # `contour_generator` spends longer on masked arrays than tracing a coarse field takes.
    invalid_mask = ~np.isfinite(values)
    generator = SerialContourGenerator(
        *grid.mesh, values, invalid_mask if invalid_mask.any() else None,  # type: ignore[arg-type]
        corner_mask=True, line_type=LineType.ChunkCombinedNan, fill_type=FillType.OuterOffset,
        quad_as_tri=False, z_interp=ZInterp.Linear,
    )  # fmt: skip
    lines = (generator.lines(level)[0][0] for level in levels)
    return [np.asarray(line) for line in lines if line is not None]


def _join_vertex_arrays(lines: Iterable[Array]) -> Polyline:
    vertices = np.concatenate(
        [_NAN_SEPARATOR[:0], *(part for line in lines for part in (line, _NAN_SEPARATOR))]
    )
    return vertices[:, 0], vertices[:, 1]
