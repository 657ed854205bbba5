"""Fills thousands of small convex polygons with numpy, without a Qt call for each."""

import numpy as np

from engine.core.sample import Array

_CHUNK_SIZE = 1024  # polygons per batch, to stay in the CPU cache


def fill_polygons(image: Array, vertices: Array, colours: Array) -> None:
    """Set each pixel of the C-contiguous `image` whose centre is in a polygon to its colour.

    `vertices` is (polygons, vertices), with complex pixel coordinates. Later polygons cover earlier
    ones. Polygons that share an edge leave no gap, since both compute the same crossings.
    """
    height, width = image.shape
    for start in range(0, len(vertices), _CHUNK_SIZE):
        chunk = slice(start, start + _CHUNK_SIZE)
        polygon_indices, rows, left, right = _compute_spans(vertices[chunk], height)
        left, right = _find_next_pixels(left, width), _find_next_pixels(right, width)
        lengths = right - left
        pixel_indices = _concatenate_ranges(rows * width + left, lengths)
        image.reshape(-1)[pixel_indices] = colours[chunk][polygon_indices].repeat(lengths)


def _compute_spans(vertices: Array, height: int) -> tuple[Array, Array, Array, Array]:
    """Return the polygon index, the row, and the left and right x of each horizontal span."""
    polygon_count = len(vertices)
    vertices = vertices.T.copy()  # numpy is slow to reduce along a short last axis
    vertex_rows = _find_next_pixels(vertices.imag, height)
    first_rows = vertex_rows.min(axis=0)
    row_counts = vertex_rows.max(axis=0) - first_rows

    # The edges that cross the centre of a row, as flat indices of their upper and lower vertices.
    starts = np.flatnonzero(vertex_rows != np.roll(vertex_rows, -1, axis=0))
    ends = (starts + polygon_count) % vertices.size
    is_descending = vertex_rows.take(starts) < vertex_rows.take(ends)
    upper, lower = np.where(is_descending, (starts, ends), (ends, starts))
    tops, top_rows = vertices.take(upper), vertex_rows.take(upper)
    directions, crossing_counts = vertices.take(lower) - tops, vertex_rows.take(lower) - top_rows
    rows = _concatenate_ranges(top_rows, crossing_counts)
    slopes = directions.real / directions.imag
    intercepts = tops.real + (0.5 - tops.imag) * slopes
    x = intercepts.repeat(crossing_counts) + rows * slopes.repeat(crossing_counts)

    span_offsets = row_counts.cumsum() - row_counts - first_rows
    span_indices = span_offsets[starts % polygon_count].repeat(crossing_counts) + rows
    left, right = np.full(row_counts.sum(), np.inf), np.full(row_counts.sum(), -np.inf)
    np.minimum.at(left, span_indices, x)
    np.maximum.at(right, span_indices, x)
    polygon_indices = np.arange(polygon_count).repeat(row_counts)
    return polygon_indices, _concatenate_ranges(first_rows, row_counts), left, right


def _find_next_pixels(coordinates: Array, pixel_count: int) -> Array:
    """Return the index of the first pixel whose centre is at or after each of `coordinates`."""
    return np.asarray(np.ceil(coordinates - 0.5).clip(0, pixel_count), np.intp)


def _concatenate_ranges(starts: Array, lengths: Array) -> Array:
    """Return the concatenation of `range(start, start + length)` for each pair."""
    values: Array = (starts - lengths.cumsum() + lengths).repeat(lengths)
    values += np.arange(len(values))
    return values
