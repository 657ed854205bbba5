"""The side tabs of a few points in two classes: every labelling, and the growth function."""

from collections.abc import Sequence
from math import ceil, isfinite, sqrt

import numpy as np

from engine.core.sample import Array
from engine.diagnostics.labellings import (
    GrowthFunction,
    Labellings,
    compute_growth_function,
    compute_labellings,
)
from engine.models.base import build_grid_points
from engine.models.shattering import can_enumerate_labellings, list_labellings
from engine.selection.principle import PrincipleResult
from engine.sources.blank import BlankSource
from engine.sources.frozen_matrix import FrozenMatrix
from engine.sources.sample_edits import SampleEdits
from fdgui.figures.evaluation_grid import NodeGrid
from fdgui.figures.interaction import Interaction, Plot, Readout, SceneEdits
from fdgui.figures.marks import (
    CLASS_SYMBOLS,
    Axis,
    Bars,
    Figure,
    Line,
    Mark,
    Markers,
    ReferenceLine,
)
from fdgui.figures.polylines import Polyline, compute_contours, join_polylines, join_segments
from fdgui.figures.principle_view import LearnerContext, LearnerTab
from fdgui.figures.tabs import ComputedTab

# Each labelling has a unit cell. These are half-widths, from its centre.
_FRAME_RADIUS, _POINT_RADIUS = 0.46, 0.3
_MAX_SPAN_RATIO = 5  # inputs whose ranges differ more are scaled separately
_CONTOUR_NODE_COUNT, _CURVE_NODE_COUNT = 300, 1600  # across all the columns


def _is_applicable(context: LearnerContext) -> bool:
    sample, family = context.snapshot.sample, context.learner_result.learner.family
    return can_enumerate_labellings(family, sample.shape) and not sample.names.table_columns


def _format_count(labellings: Labellings) -> str:
    is_realizable, _, limit = labellings.realizations
    count, total = int(is_realizable.sum()), len(is_realizable)
    text = (
        f"All {total} labellings: shattered" if count == total else f"{count} of {total} labellings"
    )
    return f"{text} with {limit}" if limit and count < total else text


def _compute_cell_transform(x: Array) -> tuple[Array, Array]:
    """Return the origin and the scales that map the points `x` into a cell centred at 0."""
    spans = np.ptp(x, axis=0)
    max_span = spans.max() or 1.0
    spans = np.where((spans == 0) | (spans * _MAX_SPAN_RATIO > max_span), max_span, spans)
    return (x.min(axis=0) + x.max(axis=0)) / 2, spans / (2 * _POINT_RADIUS)


def _trace_frames(centres: Array) -> Polyline:
    corners = _FRAME_RADIUS * np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j, -1 - 1j, np.nan])
    vertices = (centres[:, None] + corners).ravel()
    return vertices.real, vertices.imag


def _trace_functions(labellings: Labellings, centres: Array, column_count: int) -> Polyline:
    """Return each realizing function: its zero contour for two inputs, and its graph for one."""
    is_realizable, compute_values, _ = labellings.realizations
    origin, scales = _compute_cell_transform(labellings.sample.x)
    centres = centres[is_realizable]
    if len(origin) == 1:
        axis = np.linspace(-_FRAME_RADIUS, _FRAME_RADIUS, _CURVE_NODE_COUNT // column_count)
        values = compute_values(origin + scales * axis[:, None])[is_realizable]
        peaks = np.abs(values[:, np.abs(axis) <= _POINT_RADIUS]).max(axis=1, keepdims=True)
        heights = _POINT_RADIUS * values / np.where(peaks > 0, peaks, 1)
        heights[np.abs(heights) > _FRAME_RADIUS] = np.nan
        x, y = centres.real[:, None] + axis, centres.imag[:, None] + heights
        separators = np.full((len(centres), 1), np.nan)
        return np.hstack([x, separators]).ravel(), np.hstack([y, separators]).ravel()
    axis = np.linspace(-_FRAME_RADIUS, _FRAME_RADIUS, max(_CONTOUR_NODE_COUNT // column_count, 24))
    values = compute_values(origin + scales * build_grid_points((axis, axis)))[is_realizable]
    limits = -_FRAME_RADIUS, _FRAME_RADIUS
    grid = NodeGrid(limits, limits, (len(axis), len(axis)), 2)
    contours = (compute_contours(row.reshape(grid.size), grid, [0]) for row in values)
    return join_polylines(
        (x + centre.real, y + centre.imag) for (x, y), centre in zip(contours, centres, strict=True)
    )


def _draw_labellings(context: LearnerContext, labellings: Labellings) -> Sequence[Plot]:
    sample, is_realizable = labellings.sample, labellings.realizations.is_realizable
    masks = list_labellings(sample.n)
    column_count = ceil(sqrt(len(masks)))
    rows, columns = np.divmod(np.arange(len(masks)), column_count)
    centres = columns - 1j * rows  # positions are complex numbers
    origin, scales = _compute_cell_transform(sample.x)
    offsets = ((sample.x - origin) / scales) @ np.array([1, 1j])[: sample.input_count]
    points, weight = centres[:, None] + offsets, min(1, sqrt(3 / column_count))
    marks: list[Mark] = [Line(*_trace_frames(centres), "muted", 1, opacity=0.5)]
    if not is_realizable.all():
        x, y = centres[~is_realizable].real, centres[~is_realizable].imag
        edges = x - _FRAME_RADIUS, x + _FRAME_RADIUS, y - _FRAME_RADIUS, y + _FRAME_RADIUS
        marks.append(Bars(*edges, "warning", 0.25, legend="Not realizable"))
    if sample.input_count == 1:
        x, y = centres.real, centres.imag
        marks.append(Line(*join_segments(x - _FRAME_RADIUS, y, x + _FRAME_RADIUS, y), "muted", 1))
    functions = _trace_functions(labellings, centres, column_count)
    name = labellings.family.format_caption()
    marks.append(Line(*functions, context.colour, 2 * weight, legend=name))
    for index, members in enumerate((points[~masks], points[masks])):
        symbol = CLASS_SYMBOLS[index]
        marks.append(Markers(members.real, members.imag, f"class{index}", symbol, 9 * weight))
    current_frame = _trace_frames(centres[(masks == sample.y).all(axis=1)])
    marks.append(Line(*current_frame, "foreground", 2, legend="The sample's labels"))

    def find_cell_index(x: float, y: float) -> int | None:
        (indices,) = np.nonzero(centres == complex(round(x), round(y)))
        return int(indices[0]) if len(indices) else None

    def format_readout(x: float, y: float) -> Readout:
        if (index := find_cell_index(x, y)) is None:
            return []
        return [("foreground", "Realizable" if is_realizable[index] else "Not realizable")]

    def relabel_points(x: float, y: float) -> SceneEdits:
        if (index := find_cell_index(x, y)) is None:
            return {}
        return {"edits": SampleEdits(added=FrozenMatrix(np.column_stack([sample.x, masks[index]])))}

    figure = Figure(
        Axis("", (-0.5, column_count - 0.5), ticks=()),
        Axis("", (-0.5 - int(rows[-1]), 0.5), ticks=()),
        tuple(marks),
        _format_count(labellings),
    )
    is_drawn = isinstance(context.scene.data, BlankSource) and not context.scene.irrelevant
    return [Plot(figure, Interaction(format_readout, relabel_points if is_drawn else None))]


def _draw_growth_function(context: LearnerContext, growth: GrowthFunction) -> Sequence[Plot]:
    labellings, h, sizes, max_counts, sauer_bounds = growth
    n, count = labellings.sample.n, int(labellings.realizations.is_realizable.sum())
    curves = [("2ⁿ: all labellings", 2.0**sizes, "muted")]
    marks: list[Mark] = [Line(sizes, 2.0**sizes, "muted", 2, legend=curves[0][0])]
    if isfinite(h):
        curves.append(("Sauer's bound", sauer_bounds, "foreground"))
        marks.append(Line(sizes, sauer_bounds, "foreground", 2, "dashed", legend=curves[1][0]))
    if h <= sizes[-1]:
        marks.append(ReferenceLine(h, "muted", dash="dotted", text=f"h = {h:g}"))
    curves.append(("Growth function", max_counts, context.colour))
    is_known = np.isfinite(max_counts)
    marks += [
        Line(sizes, max_counts, context.colour, legend=curves[-1][0]),
        Markers(sizes[is_known], max_counts[is_known], context.colour, size=7),
        Markers(
            np.array([n]), np.array([count]), "foreground", "ring", 15,
            legend=f"These points: {count}",
        ),
    ]  # fmt: skip

    def format_readout(x: float, y: float) -> Readout:
        index = int(np.abs(sizes - x).argmin())
        return [("foreground", f"n = {sizes[index]}")] + [
            (colour, f"{name}  {values[index]:,.0f}")
            for name, values, colour in curves
            if isfinite(values[index])
        ]

    figure = Figure(
        Axis("Number of points n", (0.5, sizes[-1] + 0.5), integer_ticks=True),
        Axis("Number of labellings", (0.8, 1.5 * 2.0 ** sizes[-1]), log=True),
        tuple(marks),
        f"VC dimension h = {h:g}" if isfinite(h) else "Infinite VC dimension",
    )
    return [Plot(figure, Interaction(format_readout))]


LABELLING_TABS: tuple[LearnerTab[PrincipleResult], ...] = (
    ComputedTab("labellings", "Labellings", compute_labellings, _draw_labellings, _is_applicable),
    ComputedTab("growth", "Growth", compute_growth_function, _draw_growth_function, _is_applicable),
)
