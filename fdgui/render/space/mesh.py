"""Splits a surface into convex polygons, each of one layer and inside the unit cube."""

from typing import NamedTuple

import numpy as np

from engine.core.sample import Array

from .height_field import CORNER_COLUMNS, CORNER_ROWS, HeightField, select_top_heights
from .projection import BOX_HEIGHT

_TRIANGLE_CORNERS = np.array([[0, 1, 2], [0, 2, 3]])


class Polygons(NamedTuple):
    """Polygons with equal vertex counts: a shorter one repeats its last vertex."""

    vertices: Array  # (polygons, vertices, attributes); the first three attributes are x, y and z
    cells: Array  # the row-major index of each polygon's grid cell
    layers: Array

    def select(self, mask: Array) -> Polygons:
        return Polygons(self.vertices[mask], self.cells[mask], self.layers[mask])


class Mesh(NamedTuple):
    polygons: Polygons
    rows: Array  # of each polygon's cell
    columns: Array
    centres: Array  # (polygons, 2): a point of each polygon, on the floor
    normals: Array  # (polygons, 3): upward unit vectors, in the proportions of the drawn box
    heights: Array  # of each polygon's cell, from 0 to 1

    def sort_back_to_front(self, view_direction: Array) -> Array:
        """Return the painting order. On a grid, no cell hides one that is nearer on either axis."""
        x_sign, y_sign = np.where(view_direction[:2] < 0, -1, 1)
        nearness = self.centres @ view_direction[:2]  # orders the pieces of one cell
        return np.asarray(np.lexsort((nearness, x_sign * self.columns, y_sign * self.rows)))


def build_mesh(field: HeightField, max_cell_count: int) -> Mesh:
    """Return the polygons of `field`, with at most `max_cell_count` cells along each axis."""
    rows, columns = field.select_nodes(max_cell_count)
    x, y = field.x[columns], field.y[rows]
    cell_rows, cell_columns = np.indices((len(y) - 1, len(x) - 1)).reshape(2, -1)
    corner_rows = cell_rows[:, None] + CORNER_ROWS
    corner_columns = cell_columns[:, None] + CORNER_COLUMNS
    nodes = rows[corner_rows], columns[corner_columns]
    corners = np.stack([x[corner_columns], y[corner_rows], field.top_heights[nodes]], axis=-1)
    corner_layers = field.top_layers[nodes]

    cells = Polygons(corners, np.arange(len(corners)), corner_layers[:, 0])
    is_defined = ~np.isnan(corners[..., 2]).any(axis=1)
    is_mixed = (corner_layers != corner_layers[:, :1]).any(axis=1)
    parts = [cells.select(is_defined & ~is_mixed)]
    if (is_mixed := is_mixed & is_defined).any():
        mixed_nodes = nodes[0][is_mixed], nodes[1][is_mixed]
        heights, scores = field.heights[mixed_nodes], field.scores[mixed_nodes]
        parts += _split_by_layer(cells.select(is_mixed), heights, scores)
    polygons = _concatenate_polygons([piece for part in parts for piece in _clip_to_cube(part)])

    # The slope of a polygon's own layer, so that the shading changes sharply at a border.
    layer_nodes = nodes[0][polygons.cells], nodes[1][polygons.cells], polygons.layers[:, None]
    z = field.shading_heights[layer_nodes].T
    cell_rows, cell_columns = cell_rows[polygons.cells], cell_columns[polygons.cells]
    x_slope = (z[1] + z[2] - z[0] - z[3]) / (2 * np.diff(x)[cell_columns] + 1e-12)
    y_slope = (z[2] + z[3] - z[0] - z[1]) / (2 * np.diff(y)[cell_rows] + 1e-12)
    normals = np.column_stack([-x_slope, -y_slope, np.full_like(x_slope, 1 / BOX_HEIGHT)])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    mean_heights = z.mean(axis=0).clip(0, 1)
    centres = np.einsum("pvi->pi", polygons.vertices[:, :3, :2]) / 3  # faster than `mean`
    return Mesh(polygons, cell_rows, cell_columns, centres, normals, mean_heights)


def _split_by_layer(cells: Polygons, heights: Array, scores: Array) -> list[Polygons]:
    """Cut `cells` where the top layer changes. `heights` and `scores` are (cells, 4, layers).

    Scores are linear in a triangle, so the pieces of the layers tile it exactly.
    """
    layer_count = scores.shape[-1]
    vertices = np.concatenate([cells.vertices, heights, scores], axis=-1)[:, _TRIANGLE_CORNERS]
    triangles, cell_indices = vertices.reshape(-1, 3, vertices.shape[-1]), cells.cells.repeat(2)
    corner_layers = triangles[..., -layer_count:].argmax(axis=-1)
    parts = []
    for layer in np.unique(corner_layers):
        part = Polygons(triangles, cell_indices, np.full(len(triangles), layer))
        for other_layer in np.setdiff1d(corner_layers, layer):
            layer_scores = part.vertices[..., -layer_count:]
            part = _clip_polygons(part, layer_scores[..., layer] - layer_scores[..., other_layer])
        points, layer_heights, layer_scores = np.split(part.vertices, [3, 3 + layer_count], axis=-1)
        points = np.dstack([points[..., :2], select_top_heights(layer_heights, layer_scores)])
        parts.append(part._replace(vertices=points))
    return parts


def _clip_to_cube(polygons: Polygons) -> list[Polygons]:
    is_inside = (abs(polygons.vertices - 0.5) <= 0.5 + 1e-9).all(axis=(1, 2))
    if is_inside.all():
        return [polygons]
    outside = polygons.select(~is_inside)
    for axis in range(3):
        outside = _clip_polygons(outside, outside.vertices[..., axis])
        outside = _clip_polygons(outside, 1 - outside.vertices[..., axis])
    return [polygons.select(is_inside), outside]


def _clip_polygons(polygons: Polygons, distances: Array) -> Polygons:
    """Keep the parts where `distances`, given at the vertices, is ≥ 0 (Sutherland–Hodgman)."""
    has_remainder = (distances >= 0).any(axis=1)
    polygons, distances = polygons.select(has_remainder), distances[has_remainder]
    is_kept, vertices = distances >= 0, polygons.vertices
    if is_kept.all():
        return polygons
    next_distances = np.roll(distances, -1, axis=1)
    is_crossing = is_kept != (next_distances >= 0)
    fractions = distances / np.where(is_crossing, distances - next_distances, np.inf)
    crossings = vertices + fractions[..., None] * (np.roll(vertices, -1, axis=1) - vertices)
    candidates = np.stack([vertices, crossings], axis=2).reshape(
        len(vertices), -1, vertices.shape[2]
    )
    is_used = np.stack([is_kept, is_crossing], axis=2).reshape(len(vertices), -1)
    counts = is_used.sum(axis=1, keepdims=True)
    used_indices = np.argsort(~is_used, axis=1, kind="stable")
    indices = np.take_along_axis(used_indices, np.minimum(np.arange(counts.max()), counts - 1), 1)
    return polygons._replace(vertices=np.take_along_axis(candidates, indices[..., None], axis=1))


def _concatenate_polygons(parts: list[Polygons]) -> Polygons:
    vertex_indices = np.arange(max(part.vertices.shape[1] for part in parts))
    return Polygons(
        np.concatenate([part.vertices.take(vertex_indices, 1, mode="clip") for part in parts]),
        np.concatenate([part.cells for part in parts]),
        np.concatenate([part.layers for part in parts]),
    )
