"""Plot risk against a swept parameter; a sweep over n gives learning curves."""

from copy import replace

import numpy as np

from engine.core.sample import Array
from engine.diagnostics.sweeps import SweepDetails, compute_sweep_details
from engine.studies.summaries import compute_quantiles
from engine.studies.sweep import (
    IRRELEVANT_INPUTS_PATH,
    RADIUS_FRACTIONS,
    SAMPLE_SIZE_PATH,
)
from fdgui.figures.interaction import Interaction, Plot, Readout, SceneEdits
from fdgui.figures.marks import (
    Axis,
    Band,
    DashStyle,
    Figure,
    Line,
    Mark,
    Markers,
    ReferenceLine,
)
from fdgui.figures.number_format import format_compact, format_estimate
from fdgui.figures.tabs import ComputedTab

from .snapshot import StudySnapshot, build_axis_for_values, build_padded_axis

_TITLES = {
    SAMPLE_SIZE_PATH: "Learning curves (medians)",
    IRRELEVANT_INPUTS_PATH: "Adding irrelevant inputs",
}
_MAX_BANDS = 3
_MAX_LABELLED_CROSSINGS = 3


def _draw_sweep_tab(snapshot: StudySnapshot, details: SweepDetails) -> list[Plot]:
    sweep = snapshot.result.sweep
    sweep_parameter = details.parameter
    names = snapshot.short_names
    assert sweep
    is_dimension = sweep.path == IRRELEVANT_INPUTS_PATH
    offset = snapshot.scene.data.get_shape(snapshot.scene.task).input_count * is_dimension
    x = np.array(sweep.values) + offset
    is_log = sweep_parameter.hints.log and x[0] > 0
    label = "Inputs in all" if is_dimension else sweep_parameter.label
    x_axis = replace(
        build_padded_axis(label, x[0], x[-1], is_log), integer_ticks=sweep_parameter.is_integer
    )
    # (learners, quantiles, values)
    all_quantiles = np.array(
        [[compute_quantiles(s.excesses) for s in row] for row in sweep.learners]
    )
    _, lower_quartiles, medians, upper_quartiles, _ = all_quantiles.transpose(2, 1, 0)
    max_value = 30 * np.nanmax(np.fmin.reduce(medians), initial=0)
    range_values = np.r_[lower_quartiles.ravel(), np.fmin(medians, max_value or np.inf).ravel()]
    # An exact fit's error is only rounding, and would add many empty decades to the axis.
    is_exact = np.abs(range_values) < 1e-9 * np.nanmax(
        np.where(np.isfinite(range_values), range_values, 0), initial=0
    )
    y_axis = build_axis_for_values(
        snapshot.excess_risk_label,
        range_values[~is_exact] if snapshot.run_snapshot.truth else range_values,
    )
    marks: list[Mark] = [
        Band(x, lower_quartiles[i], np.minimum(upper_quartiles[i], 1e300), f"learner{i}", 0.12)
        for i in (
            range(len(names))
            if len(names) <= _MAX_BANDS
            else [snapshot.scene.focused_learner_index]
        )
    ]
    marks[0] = replace(marks[0], legend="25 to 75%")
    for i, name in enumerate(names):
        legend = name if len(names) > 1 else "Median"
        marks.append(Line(x, medians[i], f"learner{i}", show_exit_arrows=True, legend=legend))
        marks.append(Markers(x, medians[i], f"learner{i}", size=6))
    for crossing in sweep.crossings:
        x_value = crossing.value + offset
        marks.append(
            Markers(np.array([x_value]), np.array([crossing.excess]), "foreground", "ring", 15)
        )
        if len(sweep.crossings) <= _MAX_LABELLED_CROSSINGS and not is_dimension:
            position_text = format_compact(
                round(x_value)
                if sweep_parameter.is_integer and x_value < 100
                else float(f"{x_value:.2g}")
            )
            text = (
                f"{names[crossing.after]} overtakes {names[crossing.before]} near {position_text}"
            )
            marks.append(ReferenceLine(x_value, "foreground", width=1, dash="dotted", text=text))
            y_axis = _add_top_padding(y_axis)
    failure_counts = np.array(
        [[s.failed + np.isinf(s.excesses).sum() for s in row] for row in sweep.learners]
    )
    if (has_failures := failure_counts.any(axis=1)).any():
        marker_y = np.full(has_failures.sum(), _compute_failure_marker_y(y_axis))
        marks.append(
            Markers(x[has_failures], marker_y, "warning", "cross", legend="Some failed or infinite")
        )

    def find_nearest_index(x_value: float) -> int:
        return int(np.abs(np.log(x / x_value) if is_log else x - x_value).argmin())

    def format_readout(x_value: float, _: float) -> Readout:
        j = find_nearest_index(x_value)
        lines = [("foreground", f"{label} = {format_compact(x[j])}")]
        for i, summary in enumerate(sweep.learners[j]):
            median_text = format_estimate(medians[i, j], summary.median_quadrature_error)
            text = f"{names[i]}: {median_text}, wins {summary.wins:.0%}"
            failure_text = f", {failure_counts[j, i]:,} failed or infinite" * bool(
                failure_counts[j, i]
            )
            lines.append((f"learner{i}", text + failure_text))
        return lines

    def apply_sweep_value(x_value: float, _: float) -> SceneEdits:
        return {sweep.path: sweep.values[find_nearest_index(x_value)]}

    can_apply = not is_dimension and (sweep.path != SAMPLE_SIZE_PATH or snapshot.run_snapshot.truth)
    title = _TITLES.get(sweep.path, f"Risk against {sweep_parameter.label}")
    plot = Plot(
        Figure(x_axis, y_axis, tuple(marks), title),
        Interaction(format_readout, apply_sweep_value if can_apply else None),
    )
    if details.relative_radii is None:
        return [plot]
    return [plot, _draw_neighbourhood_radii(details.relative_radii, x_axis, x)]


def _add_top_padding(axis: Axis) -> Axis:
    """Extend the top of `axis` by 10%, for a line of text above the curves."""
    low, high = axis.range
    top = high * (high / low) ** 0.1 if axis.log else high + 0.1 * (high - low)
    return replace(axis, range=(low, top))


def _compute_failure_marker_y(axis: Axis) -> float:
    low, high = axis.range
    return float(high * (low / high) ** 0.06) if axis.log else high - 0.06 * (high - low)


def _draw_neighbourhood_radii(relative_radii: Array, x_axis: Axis, x: Array) -> Plot:
    dashes: tuple[DashStyle, ...] = ("dotted", "solid")
    marks = tuple(
        Line(
            x,
            row,
            "foreground",
            2.5,
            dash,
            legend=f"Nearest {fraction:.0%}",
        )
        for fraction, row, dash in zip(RADIUS_FRACTIONS, relative_radii, dashes, strict=True)
    )

    def format_readout(pointer_x: float, _: float) -> Readout:
        i = int(np.abs(x - pointer_x).argmin())
        lines = (
            f"{fraction:.0%}: {row[i]:.2f}"
            for fraction, row in zip(RADIUS_FRACTIONS, relative_radii, strict=True)
        )
        return [
            ("foreground", f"{x[i]} inputs; the median distance is 1"),
            *(("foreground", line) for line in lines),
        ]

    title = "Reach ÷ median distance"
    return Plot(
        Figure(x_axis, Axis("Relative reach", (0, 1.03)), marks, title), Interaction(format_readout)
    )


SWEEP_TAB = ComputedTab(
    "sweep",
    "Sweep",
    compute_sweep_details,
    _draw_sweep_tab,
    lambda snapshot: snapshot.result.sweep is not None,
)
