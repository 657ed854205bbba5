"""Polyline simplification and clipping. Points are complex numbers in pixel coordinates."""

import numpy as np

from engine.core.sample import Array

TOLERANCE = 0.08  # pixels


def simplify_polyline(points: Array) -> Array:
    """Return `points` without those collinear with their neighbours to within `TOLERANCE`."""
    while len(points) > 32:
        incoming, outgoing = points[1:-1:2] - points[:-2:2], points[2::2] - points[1:-1:2]
        product = incoming.conj() * outgoing
        dot, cross = product.real, product.imag
        is_collinear = (abs(cross) <= TOLERANCE * abs(incoming + outgoing)) & (dot >= 0)
        if is_collinear.sum() < len(points) / 8:
            break
        keep_mask = np.ones(len(points), bool)
        keep_mask[1:-1:2] = ~is_collinear
        points = points[keep_mask]
    return points


def clip_polyline(points: Array, low: complex, high: complex) -> tuple[Array, Array]:
    """Return the segments' starts and ends, clipped to the box `low`..`high` (Liang–Barsky)."""
    starts, ends = points[:-1], points[1:]
    directions = ends - starts
    t_enter, t_exit = np.zeros(len(directions)), np.ones(len(directions))
    with np.errstate(all="ignore"):
        for component in (np.real, np.imag):
            t_low = component(low - starts) / component(directions)
            t_high = component(high - starts) / component(directions)
            t_enter = np.maximum(t_enter, np.minimum(t_low, t_high))
            t_exit = np.minimum(t_exit, np.maximum(t_low, t_high))
    is_visible = t_enter < t_exit  # False where an endpoint is NaN
    starts, ends, directions = starts[is_visible], ends[is_visible], directions[is_visible]
    return starts + t_enter[is_visible] * directions, ends - (1 - t_exit[is_visible]) * directions


def find_crossings(points: Array, level: float) -> Array:
    """Return the x coordinates at which the polyline crosses y = `level`."""
    starts, ends = points[:-1], points[1:]
    is_crossing = (starts.imag - level) * (ends.imag - level) < 0
    starts, directions = starts[is_crossing], (ends - starts)[is_crossing]
    x: Array = starts.real + directions.real * (level - starts.imag) / directions.imag
    return x
