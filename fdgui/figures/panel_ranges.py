"""The default ranges that a grid's panels share, and those that fit a single plane to its pane."""

from collections.abc import Sequence

from .evaluation_grid import Size, compute_span, limit_aspect_ratio, pad_range
from .grid_arrangement import (
    GridShape,
    estimate_arrangement,
    list_column_counts,
    select_arrangement,
)
from .marks import Range
from .plot_context import PlotContext, compute_required_range, get_plot_coordinates
from .plot_grid import merge_ranges
from .tasks.regression import compute_curve_range

_MIN_DATA_FRACTION = 0.705  # of a widened range
_MAX_DATA_FRACTION = 0.96  # of a narrowed range, which leaves room for the outermost markers
_MIN_UNION_FRACTION = 0.905  # of a widened range, by all the panels' samples together
_MIN_SPAN_FACTOR = 0.75  # by which a range narrows: a few points may bunch by chance
_ASPECT_RATIO_TOLERANCE = 1.05  # a smaller mismatch leaves the ranges as they are
# Limits on the width ÷ height of a single plane, beyond which a 16:9 page has empty bands.
_MIN_ASPECT_RATIO_ALONE, _MAX_ASPECT_RATIO_WITH_SIDE_PLOT = 1.7, 1.4
WIDE_GRID_SIZE = 1040, 635  # in pixels, of the panels of a presentation


def compute_plane_ranges(
    contexts: Sequence[PlotContext], column_count: int | None, grid_size: Size
) -> tuple[Range, Range] | None:
    """Return the common x and y ranges with which the panels best fill `grid_size`.

    `contexts` has one entry per panel, and `column_count` is None for a wrapped grid. The result
    is None unless every panel is a plane with equal scales and default ranges.
    """
    if not all(map(_has_default_plane, contexts)):
        return None
    axes = range(2)
    limits = [merge_ranges([c.compute_input_range(axis) for c in contexts]) for axis in axes]
    extents = [_list_data_extents(contexts, axis, limits[axis]) for axis in axes]
    limits = list(map(_tighten_range, limits, extents, strict=True))
    shape, candidates = GridShape(len(contexts), None, column_count), {}
    for count in list_column_counts(shape, *grid_size):
        cell_width, cell_height = estimate_arrangement(shape, count, *grid_size).area_size
        x, y = _reshape_ranges(limits, extents, cell_width / cell_height)
        reshaped = shape._replace(aspect_ratio=compute_span(x) / compute_span(y))
        arrangement = estimate_arrangement(reshaped, count, *grid_size)
        # In pixels per data unit, since a wider range does not show the data larger.
        candidates[arrangement._replace(score=arrangement.score / compute_span(x))] = x, y
    ranges = candidates[select_arrangement(list(candidates))]
    return limit_aspect_ratio(*(_include_added_points(contexts, a, ranges[a]) for a in axes))


def compute_single_plane_ranges(context: PlotContext) -> tuple[Range, Range] | None:
    """Return x and y ranges with which a single plane fills its pane, or None to keep its own."""
    if not _has_default_plane(context):
        return None
    axes, scene = range(2), context.scene
    limits = [context.compute_input_range(axis) for axis in axes]
    aspect_ratio = compute_span(limits[0]) / compute_span(limits[1])
    if scene.is_shown("side") or "side" in scene.reveal:  # the side plot takes any spare width
        target_ratio = min(aspect_ratio, _MAX_ASPECT_RATIO_WITH_SIDE_PLOT)
    else:
        target_ratio = max(aspect_ratio, _MIN_ASPECT_RATIO_ALONE)
    if target_ratio == aspect_ratio:
        return None
    extents = [_list_data_extents([context], axis, limits[axis]) for axis in axes]
    ranges = _reshape_ranges(limits, extents, target_ratio)
    return limit_aspect_ratio(*(_include_added_points([context], a, ranges[a]) for a in axes))


def tighten_shared_ranges(
    contexts: Sequence[PlotContext], ranges: Sequence[Range]
) -> tuple[Range, ...]:
    """Return `ranges` (x, y), the union of the panels' own, narrowed to their different samples."""
    sample, view = contexts[0].sample, contexts[0].view
    samples = {context.unedited_sample for context in contexts}
    if len(samples) == 1 or sample.input_count > 2 or not all(each.n for each in samples):
        return tuple(ranges)
    tightened = list(ranges)
    for axis in range(1 + (sample.input_count == 2 or sample.task == "regression")):
        if not (view.x, view.y)[axis]:
            limits = _tighten_range(ranges[axis], _list_data_extents(contexts, axis, ranges[axis]))
            tightened[axis] = _include_added_points(contexts, axis, limits)
    return tuple(tightened)


def _reshape_ranges(
    limits: Sequence[Range], extents: Sequence[Sequence[Range]], aspect_ratio: float
) -> tuple[Range, Range]:
    """Return `limits` (x, y) as near to `aspect_ratio` as the samples' `extents` allow."""
    limits = list(limits)
    factor = aspect_ratio * compute_span(limits[1]) / compute_span(limits[0])
    longer, shorter = (0, 1) if factor > 1 else (1, 0)
    factor = max(factor, 1 / factor)
    if factor > _ASPECT_RATIO_TOLERANCE:
        # Narrowing comes first, since it also magnifies the data.
        narrowed = _narrow_range(limits[shorter], merge_ranges(extents[shorter]), 1 / factor)
        factor *= compute_span(narrowed) / compute_span(limits[shorter])
        limits[shorter] = narrowed
        limits[longer] = _widen_range(limits[longer], extents[longer], factor)
    return limits[0], limits[1]


def _include_added_points(contexts: Sequence[PlotContext], axis: int, limits: Range) -> Range:
    return merge_ranges(
        [c.include_added_points(limits, get_plot_coordinates(c.sample)[axis]) for c in contexts]
    )


def _has_default_plane(context: PlotContext) -> bool:
    sample, view = context.sample, context.view
    if sample.input_count != 2 or view.x or view.y or view.is_3d(sample.task, 2):
        return False
    return bool(context.unedited_sample.n) and context.build_2d_grid().equal_scales


def _list_data_extents(contexts: Sequence[PlotContext], axis: int, limits: Range) -> list[Range]:
    """Return each distinct sample's range along `axis`, with its truth, clipped to `limits`."""
    extents = []
    for sample, truth in {(c.unedited_sample, c.snapshot.truth) for c in contexts}:
        values = get_plot_coordinates(sample)[axis]
        low, high = values.min(), values.max()
        if truth and axis == sample.input_count:
            required = compute_curve_range(sample, truth)
        else:
            required = compute_required_range(truth, sample.task, axis)
        low, high = merge_ranges([(low, high), required or (low, high)])
        extents.append((max(low, limits[0]), min(high, limits[1])))
    return extents


def _tighten_range(limits: Range, extents: Sequence[Range]) -> Range:
    """Narrow `limits` until each of `extents` spans the minimum fraction, but crop none."""
    factor = min(map(compute_span, extents)) / _MIN_DATA_FRACTION / compute_span(limits)
    if factor >= 1 or len(extents) == 1:
        return limits
    return _narrow_range(limits, merge_ranges(extents), factor)


def _narrow_range(limits: Range, extent: Range, factor: float) -> Range:
    """Scale the span of `limits` by `factor` < 1, or by as much as keeps `extent` inside."""
    low, high = pad_range(extent, (1 / _MAX_DATA_FRACTION - 1) / 2)
    slack_below, slack_above = max(low - limits[0], 0), max(limits[1] - high, 0)
    excess = compute_span(limits) * (1 - max(factor, _MIN_SPAN_FACTOR))
    fraction = min(excess / ((slack_below + slack_above) or 1), 1)
    return limits[0] + fraction * slack_below, limits[1] - fraction * slack_above


def _widen_range(limits: Range, extents: Sequence[Range], factor: float) -> Range:
    """Scale the span of `limits` by `factor` > 1, or until `extents` span the minimum fraction."""
    max_span = max(
        min(map(compute_span, extents)) / _MIN_DATA_FRACTION,
        compute_span(merge_ranges(extents)) / _MIN_UNION_FRACTION,
    )
    max_factor = max_span / compute_span(limits)
    return pad_range(limits, float(max(min(factor, max_factor) - 1, 0)) / 2)
