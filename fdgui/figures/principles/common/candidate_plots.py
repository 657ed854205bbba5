"""Plot curves over a `CandidatePath`, with a draggable cursor and a y axis around the minima."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import structs

from engine.core.config_paths import get_value_at_path
from engine.core.sample import Array
from engine.experiments.experiment import format_short_name
from engine.models.capabilities import ComplexityValue
from engine.selection.principle import CandidatePath
from fdgui.figures.evaluation_grid import pad_range
from fdgui.figures.interaction import Interaction, Plot, Readout, SceneEdits
from fdgui.figures.marks import (
    Axis,
    Band,
    Colour,
    DashStyle,
    Figure,
    Line,
    Mark,
    Markers,
    MathText,
    ReferenceLine,
)
from fdgui.figures.number_format import format_estimate
from fdgui.figures.polylines import join_curves
from fdgui.figures.principle_view import LearnerContext

from .candidate_axis import CandidateAxis

_MAX_MARKERS = 45
_MIN_VISIBLE_FRACTION = 0.04  # fraction of the y range below which a minimum is too shallow to see
VACUOUS_BOUND_LINE = ReferenceLine(
    1, "warning", is_vertical=False, dash="dashed", text="vacuous above"
)


class CandidateCurve(NamedTuple):
    """A value per candidate. Criteria use "foreground"; true risks, the learner's colour."""

    name: str
    values: Array
    colour: Colour = "foreground"
    dash: DashStyle = "solid"
    current_value: float = np.nan  # at a manually set complexity, which may lie between candidates
    error: Array | None = None  # half-width of a shaded band
    uses_truth: bool = False  # if so, it is hidden with the truth
    quadrature_errors: Array | None = None  # the standard errors of `values`, for the readout


def draw_candidate_figure(
    context: LearnerContext,
    candidate_path: CandidatePath,
    title: str,
    y: Axis,
    curves: Sequence[CandidateCurve],
    marks: Sequence[Mark] = (),
) -> Plot:
    """Draw `curves` above `marks`, with the selected candidate marked and a draggable cursor.

    If `candidate_path` is the principle's, dragging sets `view.candidate`; otherwise it sets the
    learner's field that the path varies.
    """
    curves = [c for c in curves if not (c.uses_truth and context.scene.hides_known_truth)]
    candidate_axis = CandidateAxis.from_path(candidate_path)
    principle_result = context.principle_result
    colour = context.colour
    values, all_marks = list(candidate_path.values), list(marks)
    columns = [np.asarray(curve.values, float) for curve in curves]
    if (
        candidate_path is principle_result.candidate_path
        and principle_result.selected_index is not None
    ):
        cursor_index, selected_index = context.candidate_index, principle_result.selected_index
        if cursor_index != selected_index and not (
            candidate_path.is_iteration and selected_index == len(values) - 1
        ):
            all_marks.append(
                ReferenceLine(
                    candidate_axis.compute_position(values[selected_index]),
                    "foreground",
                    dash="dotted",
                    text="selected",
                )
            )
        is_selected = cursor_index == selected_index and bool(principle_result.selected_parameters)
        text = ("selected: " * is_selected) + candidate_axis.format_value(values[cursor_index])

        def build_edits(x: float, _: float) -> SceneEdits:
            return {"view.candidate": candidate_axis.find_nearest_index(x)}

    else:
        current_value, values, columns = _insert_current_value(context, candidate_path, curves)
        cursor_index, text = values.index(current_value), candidate_axis.format_value(current_value)

        def build_edits(x: float, _: float) -> SceneEdits:
            path = f"{context.learner_path}.{candidate_path.field_path}"
            return {path: candidate_axis.find_nearest_value(x)}

    x = candidate_axis.compute_positions(values)
    for curve in curves:
        all_marks += _draw_error_bands(candidate_axis.compute_positions(), curve, y)
    all_marks.append(
        ReferenceLine(x[cursor_index], colour, text=text if title else "", handle="cursor")
    )
    for curve, column in zip(curves, columns, strict=True):
        width = 2 if curve.dash != "solid" else 2.5 if curve.colour == "sample" else 3
        all_marks.append(
            Line(
                x, column, curve.colour, width, curve.dash, show_exit_arrows=True, legend=curve.name
            )
        )
        if curve.dash == "solid":
            all_marks += [Markers(x, column, curve.colour, size=6)] * (len(x) <= _MAX_MARKERS)
            all_marks.append(
                Markers(x[[cursor_index]], column[[cursor_index]], curve.colour, "ring", 14)
            )

    def format_value(curve: CandidateCurve, value: float) -> str:
        # A value that is not the curve's own is the table's, whose digits are all known.
        errors = curve.quadrature_errors
        error = 0 if errors is None else errors[curve.values == value].max(initial=0)
        return format_estimate(value, float(error))

    def format_readout(pointer_x: float, _: float) -> Readout:
        i = candidate_axis.find_nearest_index(pointer_x, values)
        lines = [
            (c.colour, MathText(f"{c.name}: {format_value(c, v[i])}"))
            for c, v in zip(curves, columns, strict=True)
        ]
        return [("foreground", candidate_path.field_info.format_value(values[i])), *lines]

    short_name = format_short_name(
        context.scene.focused_learner_index, context.learner_result.learner
    )
    learner_suffix = (
        f" ({short_name})" if len(context.snapshot.learner_results) > 1 and title else ""
    )
    return Plot(
        Figure(
            candidate_axis.build_axis(values),
            y,
            tuple(all_marks),
            type(title)(title + learner_suffix),
        ),
        Interaction(format_readout),
    ).with_click_and_drag(build_edits)


def draw_column_curves(
    context: LearnerContext, candidate_path: CandidatePath, matrix: Array, legend: str
) -> Line:
    """Return one `Line` with a curve for each column of `matrix`, shaped (candidates, columns)."""
    x, y = join_curves(CandidateAxis.from_path(candidate_path).compute_positions(), matrix.T)
    return Line(x, y, context.colour, 1.8, opacity=0.75, legend=legend)


def _draw_error_bands(x: Array, curve: CandidateCurve, y: Axis) -> list[Band]:
    """Return an error band for each run of `curve` that is finite and not above the `y` range."""
    if curve.error is None:
        return []
    visible_indices = np.flatnonzero(np.isfinite(curve.values) & (curve.values <= max(y.range)))
    runs = np.split(visible_indices, np.flatnonzero(np.diff(visible_indices) > 1) + 1)
    band_data = [
        (x[indices], curve.values[indices], curve.error[indices])
        for indices in runs
        if len(indices) > 1
    ]
    return [
        Band(band_x, centre - error, centre + error, curve.colour, 0.1, legend="± standard error")
        for band_x, centre, error in band_data
    ]


def _insert_current_value(
    context: LearnerContext, candidate_path: CandidatePath, curves: Sequence[CandidateCurve]
) -> tuple[ComplexityValue, list[ComplexityValue], list[Array]]:
    """Return the learner's current field value, and the values and curves with it inserted."""
    learner = context.learner_result.learner
    principle_result = context.principle_result
    candidate_axis = CandidateAxis.from_path(candidate_path)
    resolved_learner = structs.replace(
        learner,
        family=principle_result.family,
        principle=principle_result.principle or learner.principle,
    )
    current_value = get_value_at_path(resolved_learner, candidate_path.field_path)
    rows = {
        value: tuple(curve.values[i] for curve in curves)
        for i, value in enumerate(candidate_path.values)
    }
    current_row = tuple(curve.current_value for curve in curves)
    if current_value not in rows or not np.isnan(current_row).any():
        rows[current_value] = current_row
    first, *_, last = candidate_axis.compute_positions(
        [*candidate_path.values, candidate_path.values[-1]]
    )
    values = sorted(rows, key=candidate_axis.compute_position, reverse=bool(first > last))
    return current_value, values, list(np.array([rows[value] for value in values], float).T)


def zoom_to_minimum(
    y: Axis,
    score: Array,
    lower_curve: Array | None = None,
    min_visible_fraction: float = _MIN_VISIBLE_FRACTION,
) -> Axis | None:
    """Return an axis zoomed to the minimum of `score`, or None if `y` already resolves it.

    If `lower_curve` (a component of `score`) is given, the axis extends down to include its
    values at the candidates near the minimum.
    """
    finite = score[np.isfinite(score)]
    if len(finite) < 4 or not (finite > (minimum := finite.min())).any():
        return None
    median_excess, (low, high) = np.median(finite[finite > minimum]) - minimum, y.range
    height = minimum * np.log(high / low) if y.log else high - low
    if not 1e-9 * max(height, abs(minimum)) < median_excess < min_visible_fraction * height:
        return None
    top = min(minimum + 2 * median_excess, finite.max())
    bottom = minimum if lower_curve is None else lower_curve[score <= minimum + median_excess].min()
    limits = bottom - 0.12 * (top - bottom), top + 0.2 * (top - bottom)
    return Axis(y.label, limits, is_risk=y.is_risk)


def build_axis_around_minima(
    label: str,
    curves: Sequence[CandidateCurve],
    irreducible_risk: float | None = None,
    from_zero: bool | None = None,
    min_padding: float = 0.25,
) -> Axis:
    """Return an axis that includes each curve's minimum and the simplest candidate's value.

    A diverging curve is clipped. `from_zero=None` starts at zero unless a value is negative.
    """
    finite = [v for curve in curves if len(v := curve.values[np.isfinite(curve.values)])]
    if not finite:
        return Axis(label, (0, 1))
    overall_min = min(
        *(v.min() for v in finite), np.inf if irreducible_risk is None else irreducible_risk
    )
    overall_max, largest_minimum = max(v.max() for v in finite), max(v.min() for v in finite)
    simplest_value = max(min(v[0] for v in finite), largest_minimum)
    if from_zero or (from_zero is None and overall_min >= 0):
        y_max = (
            min(
                overall_max,
                max(1.5 * simplest_value, (3 if len(finite) < 3 else 1.8) * largest_minimum),
            )
            or 1.0
        )
        return Axis(label, (-0.06 * y_max, 1.12 * y_max), is_risk=True)
    padding = max(simplest_value - largest_minimum, min_padding) or overall_max - largest_minimum
    return Axis(
        label,
        pad_range(
            (
                max(overall_min, largest_minimum - 3 * padding),
                min(overall_max, largest_minimum + 1.5 * padding),
            ),
            0.1,
        ),
        is_risk=True,
    )
