"""Choose a grid's column count, and a side plot's position, from estimated panel sizes.

Lengths are in pixels at a font scale of 1. The estimates use typical margins and never the
current layout, so applying a result causes no feedback.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

type SidePosition = Literal["none", "right", "below", "cell"]

_CURVE_ASPECT_RATIO = 1.4  # the preferred width ÷ height of a panel without equal scales
_MAX_SQUARE_GRID_ASPECT_RATIO = 3  # up to this, 4 panels form a square
_AXIS_SIZE, _PANEL_X_MARGIN = 42, 20  # of a labelled axis, and beside each panel
_PANEL_Y_MARGINS = 40, 58  # with a title of one line, and of two
_MIN_ONE_LINE_WIDTH, _LEGEND_ROW_HEIGHT = 380, 20
_MIN_SIDE_WIDTH, _MIN_SIDE_HEIGHT = 270, 175
_MIN_SIDE_CELL_WIDTH = 215
FEATURED_SIDE_FRACTION = 0.34  # of the width, at least, for a side plot that a scene is about
_MIN_FEATURED_WIDTH, _MIN_FEATURED_HEIGHT = 240, 260
_FULL_PANE_SCORE_FACTOR = 1.1  # a full-height pane is worth slightly smaller panels
PRESENTED_PANEL_FONT_FACTOR = 0.82  # smaller type leaves more of a presented panel to its data
_MIN_COVERAGE = 0.68  # of the space, by the panels alone
_MIN_SCORE_FRACTION = 0.7  # of the best score; smaller panels are not worth their coverage
_MIN_SCREEN_COVERAGE = 0.94  # with a side plot; the sidebar and the bars take 30% of a screen


class GridShape(NamedTuple):
    """The properties of a grid that determine its arrangement."""

    panel_count: int
    aspect_ratio: float | None  # of each data area; None if the panels fill any cell
    column_count: int | None = None  # None if it is to be chosen


class Arrangement(NamedTuple):
    column_count: int
    area_size: tuple[float, float]  # of one panel's data area
    grid_size: tuple[float, float]  # of the bounding box of the panels, with their margins
    empty_size: tuple[float, float]  # of the empty cells of the last row, together
    coverage: float  # the fraction of the space that the panels and the side plot cover
    score: float  # larger for larger panels and fewer empty cells
    side_position: SidePosition = "none"
    font_factor: float = 1.0  # on the panels' font scale


def estimate_arrangement(
    shape: GridShape, column_count: int, width: float, height: float
) -> Arrangement:
    """Return the sizes of the panels of `shape` in `column_count` columns, with no side plot."""
    row_count = math.ceil(shape.panel_count / column_count)
    empty_count = row_count * column_count - shape.panel_count
    axes_height = _AXIS_SIZE * (1 + bool(empty_count))  # a panel above an empty cell has an x axis
    ratio, x_margin = shape.aspect_ratio, _PANEL_X_MARGIN
    for y_margin in _PANEL_Y_MARGINS:
        area_width = max((width - _AXIS_SIZE) / column_count - x_margin, 1)
        area_height = max((height - axes_height) / row_count - y_margin, 1)
        area_width = min(area_width, area_height * (ratio or math.inf))
        if area_width >= _MIN_ONE_LINE_WIDTH:
            break
    if ratio:
        area_height = area_width / ratio
    cell_width, cell_height = area_width + x_margin, area_height + y_margin
    grid_size = column_count * cell_width + _AXIS_SIZE, row_count * cell_height + axes_height
    empty_size = empty_count * cell_width, cell_height + _AXIS_SIZE
    coverage = (math.prod(grid_size) - math.prod(empty_size)) / max(width * height, 1)
    score = min(area_width, area_height * (ratio or _CURVE_ASPECT_RATIO))
    score *= math.sqrt(shape.panel_count / (row_count * column_count))
    area_size = area_width, area_height
    return Arrangement(column_count, area_size, grid_size, empty_size, coverage, score)


def list_column_counts(shape: GridShape, width: float, height: float) -> Sequence[int]:
    """Return the column counts that `shape` may have in a space of `width` × `height`."""
    if shape.column_count:
        return [shape.column_count]
    is_elongated = max(width, height) > _MAX_SQUARE_GRID_ASPECT_RATIO * min(width, height)
    return [2] if shape.panel_count == 4 and not is_elongated else range(1, shape.panel_count + 1)


def select_arrangement(
    candidates: Sequence[Arrangement], min_coverage: float = _MIN_COVERAGE
) -> Arrangement:
    """Return the best-scoring candidate that reaches `min_coverage`, or else the nearest to it."""
    min_score = _MIN_SCORE_FRACTION * max(candidate.score for candidate in candidates)
    return max(
        (candidate for candidate in candidates if candidate.score >= min_score),
        key=lambda candidate: (min(candidate.coverage, min_coverage), candidate.score),
    )


def choose_column_count(shape: GridShape, width: float, height: float) -> int:
    """Return the column count that shows the panels of `shape` largest in that space."""
    counts = list_column_counts(shape, width, height)
    candidates = [estimate_arrangement(shape, count, width, height) for count in counts]
    return select_arrangement(candidates).column_count


def arrange_with_side_plot(shape: GridShape, width: float, height: float) -> Arrangement:
    """Return an arrangement that fills the space, with a side plot only in the panels' gap."""
    candidates = [
        candidate
        for column_count in list_column_counts(shape, width, height)
        for candidate in _iter_side_arrangements(shape, column_count, width, height)
    ]
    best = select_arrangement(candidates, _MIN_SCREEN_COVERAGE)
    return _restore_font_size(best, shape, width, height)


def arrange_with_featured_side_plot(
    shape: GridShape, width: float, height: float, allows_inset: bool
) -> Arrangement:
    """Return an arrangement that fills the space, with a large side plot.

    The side plot is right of the panels or, if `allows_inset`, in their empty cells or below them.
    """
    candidates, min_height = [], _MIN_FEATURED_HEIGHT
    for count in list_column_counts(shape, width, height):
        panels = _arrange_side_right(shape, count, width, height, FEATURED_SIDE_FRACTION * width)
        if panels.coverage >= _MIN_SCREEN_COVERAGE:
            panels = panels._replace(score=_FULL_PANE_SCORE_FACTOR * panels.score)
        candidates.append(panels)
        panels = estimate_arrangement(shape, count, width, height)
        if allows_inset and _has_side_cell(panels, _MIN_FEATURED_WIDTH, min_height):
            candidates.append(_arrange_side_cell(panels, width, height))
        if allows_inset and shape.aspect_ratio:
            candidates.append(_arrange_side_below(shape, count, width, height, min_height))
    best = select_arrangement(candidates, _MIN_SCREEN_COVERAGE)
    return _restore_font_size(best, shape, width, height)


def _restore_font_size(
    arrangement: Arrangement, shape: GridShape, width: float, height: float
) -> Arrangement:
    """Return `arrangement` with full-size type if its panels have the spare height for it."""
    position, factor = arrangement.side_position, PRESENTED_PANEL_FONT_FACTOR
    if position not in ("cell", "right") or arrangement.coverage >= _MIN_SCREEN_COVERAGE:
        return arrangement
    side_width = (width - arrangement.grid_size[0]) * (position == "right")
    size = (width - side_width) * factor, height * factor
    panels = estimate_arrangement(shape, arrangement.column_count, *size)
    if panels.grid_size[1] >= size[1] - 1:
        return arrangement
    return arrangement._replace(font_factor=1 / factor)


def _has_side_cell(arrangement: Arrangement, min_width: float, min_height: float) -> bool:
    """Return whether the empty cells of `arrangement` together have at least that size."""
    width, height = arrangement.empty_size
    return width >= min_width and height >= min_height


def _add_side_plot(
    panels: Arrangement, position: SidePosition, gap_area: float, total_area: float
) -> Arrangement:
    """Return `panels` with a side plot, which leaves `gap_area` empty outside their grid."""
    empty_area = math.prod(panels.empty_size) * (position != "cell") + gap_area
    return panels._replace(coverage=1 - empty_area / max(total_area, 1), side_position=position)


def _arrange_side_cell(panels: Arrangement, width: float, height: float) -> Arrangement:
    gap_area = width * height - math.prod(panels.grid_size)
    return _add_side_plot(panels, "cell", gap_area, width * height)


def _arrange_side_right(
    shape: GridShape, column_count: int, width: float, height: float, min_side_width: float
) -> Arrangement:
    grid_height = height - _LEGEND_ROW_HEIGHT  # the legend wraps
    panels = estimate_arrangement(shape, column_count, width - min_side_width, grid_height)
    gap_area = panels.grid_size[0] * (grid_height - panels.grid_size[1])
    return _add_side_plot(panels, "right", gap_area, width * height)


def _arrange_side_below(
    shape: GridShape, column_count: int, width: float, height: float, min_side_height: float
) -> Arrangement:
    panels = estimate_arrangement(shape, column_count, width, height - min_side_height)
    gap_area = panels.grid_size[1] * (width - panels.grid_size[0])
    return _add_side_plot(panels, "below", gap_area, width * height)


def _iter_side_arrangements(
    shape: GridShape, column_count: int, width: float, height: float
) -> Iterator[Arrangement]:
    panels = estimate_arrangement(shape, column_count, width, height)
    if _has_side_cell(panels, _MIN_SIDE_CELL_WIDTH, _MIN_SIDE_HEIGHT):
        yield _arrange_side_cell(panels, width, height)
    yield panels
    if shape.aspect_ratio:  # other panels leave no band
        yield _arrange_side_right(shape, column_count, width, height, _MIN_SIDE_WIDTH)
        yield _arrange_side_below(shape, column_count, width, height, _MIN_SIDE_HEIGHT)
