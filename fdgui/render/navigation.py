"""Computes the view extents after a pan or a zoom, and enforces their limits."""

import math

from fdgui.figures.marks import Range

from .projection import MAX_MAGNITUDE, MIN_RELATIVE_WIDTH, AxisSpan, ViewProjection

MIN_RELATIVE_SPAN, MAX_RELATIVE_SPAN = 1e-6, 1e3  # relative to the figure's default span


def compute_view_extents(
    projection: ViewProjection,
    default_projection: ViewProjection,
    shift: tuple[float, float],
    zoom: float,
    anchor: Range,
) -> tuple[Range, Range] | None:
    """Return the x and y extents after a pan and a zoom, or None if they exceed the limits.

    The view is translated by `shift` pixels and scaled by `zoom` about the pixel `anchor`.
    """
    extents = []
    for span, default_span, pixel_shift, anchor_pixel in zip(
        projection, default_projection, shift, anchor, strict=True
    ):
        limits = (
            span.to_position(anchor_pixel + (edge - anchor_pixel) / zoom - pixel_shift)
            for edge in (0, span.length)
        )
        low, high = sorted(limits)
        if not _is_within_limits(low, high, zoom, default_span):
            return None
        extents.append((low, high))
    return extents[0], extents[1]


def _is_within_limits(low: float, high: float, zoom: float, default_span: AxisSpan) -> bool:
    width, magnitude = high - low, max(abs(low), abs(high), default_span.log)
    relative_span = width / abs(default_span.end - default_span.start)
    if zoom > 1:
        min_width = max(MIN_RELATIVE_WIDTH * magnitude, 1 / MAX_MAGNITUDE)
        return relative_span >= MIN_RELATIVE_SPAN and width >= min_width
    max_magnitude = math.log10(MAX_MAGNITUDE) if default_span.log else MAX_MAGNITUDE
    return magnitude <= max_magnitude and (zoom == 1 or relative_span <= MAX_RELATIVE_SPAN)
