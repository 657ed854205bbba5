"""Plot mean risk as noise + bias² + variance, by input and by complexity."""

from collections.abc import Sequence
from copy import replace

import numpy as np

from engine.core.config_paths import get_value_at_path
from engine.core.sample import Array
from engine.diagnostics.bias_variance import (
    ComplexitySummaries,
    PointwiseErrors,
    compute_pointwise_errors,
    summarize_by_complexity,
)
from engine.studies.summaries import compute_quantiles
from fdgui.figures.evaluation_grid import pad_range
from fdgui.figures.interaction import Interaction, Plot, Readout, SceneEdits
from fdgui.figures.marks import (
    Axis,
    Band,
    Colour,
    ColourScale,
    DashStyle,
    Figure,
    Line,
    Mark,
    Markers,
    ReferenceLine,
    Rug,
    ScalarField,
)
from fdgui.figures.number_format import format_coordinate, format_number
from fdgui.figures.principles.common.candidate_axis import CandidateAxis
from fdgui.figures.tabs import ComputedTab
from fdgui.figures.tasks.main_plot import build_message_figure

from .snapshot import StudySnapshot, build_axis_for_values
from .summary_table import UNESTIMABLE_TEXT

type LabelledCurves = Sequence[tuple[str, Array, Colour, DashStyle]]


def _has_decomposition(snapshot: StudySnapshot) -> bool:
    summary = snapshot.summaries[snapshot.scene.focused_learner_index]
    return summary.variance is not None or "variance" in summary.unestimable


def _can_plot_by_input(snapshot: StudySnapshot) -> bool:
    return _has_decomposition(snapshot) and snapshot.run_snapshot.sample.input_count <= 2


def _format_learner_suffix(snapshot: StudySnapshot) -> str:
    return f" ({snapshot.short_names[snapshot.scene.focused_learner_index]})" * (
        len(snapshot.summaries) > 1
    )


def _draw_by_input(snapshot: StudySnapshot, errors: PointwiseErrors) -> list[Plot]:
    points, bias, variance = errors
    truth, colour = snapshot.run_snapshot.truth, f"learner{snapshot.scene.focused_learner_index}"
    assert truth
    input_names = snapshot.run_snapshot.sample.names.inputs
    if unestimable := snapshot.summaries[snapshot.scene.focused_learner_index].unestimable:
        subject = "Bias² and variance" if "variance" in unestimable else "Bias²"
        message = f"{subject} {UNESTIMABLE_TEXT}{_format_learner_suffix(snapshot)}."
        return [build_message_figure(message)]
    if len(input_names) == 2:
        return _draw_heat_maps(snapshot, points, {"Bias²": bias, "Variance": variance})
    x = points[:, 0]
    noise = 0 * x if snapshot.irreducible_risk is None else truth.compute_noise_variance(points)
    total = noise + bias + variance
    marks: list[Mark] = [
        *[Band(x, 0 * x, noise, "sample", 0.25, legend="Noise")] * bool(snapshot.irreducible_risk),
        Band(x, noise, noise + bias, "foreground", 0.6, legend="Bias²"),
        Band(x, noise + bias, total, colour, 0.35, legend="Variance"),
        Line(x, total, colour, show_exit_arrows=True, legend="Their sum"),
    ]
    max_value = (
        float(np.nan_to_num(min(total.max(), 3 * np.quantile(total, 0.75)), nan=1, posinf=1)) or 1
    )

    def format_readout(pointer_x: float, _: float) -> Readout:
        i = int(np.abs(x - pointer_x).argmin())
        components = (
            (colour, "Variance", variance),
            ("foreground", "Bias²", bias),
            ("sample", "Noise", noise),
        )
        coordinate_text = f"{input_names[0]} = {format_coordinate(x[i], np.ptp(x))}"
        return [
            ("foreground", coordinate_text),
            *((c, f"{name}: {format_number(v[i], 3)}") for c, name, v in components),
        ]

    x_axis = Axis(input_names[0], (x[0], x[-1]))
    y_axis = Axis("Mean squared error", (0, 1.1 * max_value), is_risk=True)
    return [
        Plot(
            Figure(
                x_axis, y_axis, tuple(marks), f"Error by input{_format_learner_suffix(snapshot)}"
            ),
            Interaction(format_readout),
        )
    ]


def _draw_heat_maps(
    snapshot: StudySnapshot, points: Array, components: dict[str, Array]
) -> list[Plot]:
    x_nodes, y_nodes = (np.unique(column) for column in points.T)
    extent = [pad_range((axis[0], axis[-1]), 0.5 / (len(axis) - 1)) for axis in (x_nodes, y_nodes)]
    max_value = (
        float(np.nan_to_num(np.quantile(np.concatenate(list(components.values())), 0.97))) or 1.0
    )
    x, y = map(Axis, snapshot.run_snapshot.sample.names.inputs, extent, strict=False)
    scale = ColourScale(0, max_value, f"learner{snapshot.scene.focused_learner_index}")
    return [
        Plot(
            Figure(
                x,
                y,
                (
                    ScalarField(
                        values.reshape(len(y_nodes), -1),
                        x.range,
                        y.range,
                        replace(scale, label=name),
                    ),
                ),
                f"Error by input{_format_learner_suffix(snapshot)}" * (name == "Bias²"),
            )
        )
        for name, values in components.items()
    ]


def _draw_by_complexity(snapshot: StudySnapshot, data: ComplexitySummaries) -> list[Plot]:
    family, complexity_values, summaries = data
    learner_index = snapshot.scene.focused_learner_index
    learner, colour = snapshot.scene.learners[learner_index], f"learner{learner_index}"
    candidate_axis = CandidateAxis(family.complexity_field, complexity_values)
    x, marks = candidate_axis.compute_positions(), list[Mark]()
    if _has_decomposition(snapshot):
        bias, variance = np.array([(s.bias_squared, s.variance) for s in summaries], float).T
        noise = snapshot.irreducible_risk or 0.0
        is_significant = [s.has_significant_bias for s in summaries]
        curves: LabelledCurves = [
            ("Bias², if detectable", np.where(is_significant, bias, np.nan), "foreground", "solid"),
            ("Variance", variance, colour, "dotted"),
            (
                "Mean R" if snapshot.irreducible_risk is not None else "Their sum",
                noise + np.array([s.mean_approximation_error for s in summaries], float),
                colour,
                "solid",
            ),
        ]
        min_risk = np.nanmin(curves[-1][1], initial=np.inf)
        y = build_axis_for_values(
            "Mean squared error",
            np.array([min_risk / 300, np.fmax(curves[-1][1][0], min_risk) * 8]),
        )
        title = "Bias and variance"
        if len(gaps := x[[bool(s.unestimable) for s in summaries]]):
            marks.append(Rug(gaps, "warning", legend=UNESTIMABLE_TEXT.capitalize()))
            medians = noise + np.array([s.median_approximation_error for s in summaries], float)
            curves = [*curves, ("Median", medians, colour, "dashed")]
        marks += [ReferenceLine(noise, "truth", False, dash="dashed", legend="Noise")] * bool(noise)
    else:
        _, low, median, high, _ = np.array([compute_quantiles(s.excesses) for s in summaries]).T
        curves, title = [("Median", median, colour, "solid")], "Risk against complexity"
        y = build_axis_for_values(
            snapshot.excess_risk_label,
            np.r_[low, np.minimum(high, 100 * np.nanmin(high, initial=np.inf))],
        )
        marks.append(Band(x, low, np.minimum(high, 1e300), colour, legend="25 to 75%"))
    for name, values, curve_colour, dash in curves:
        marks.append(Line(x, values, curve_colour, 2.5, dash, show_exit_arrows=True, legend=name))
        marks += [Markers(x, values, curve_colour, size=6)] * (dash == "solid")

    def format_readout(pointer_x: float, _: float) -> Readout:
        i = candidate_axis.find_nearest_index(pointer_x)
        lines = [
            (curve_colour, f"{name}: {format_number(v[i], 3)}")
            for name, v, curve_colour, _ in curves
            if v[i] == v[i]
        ]
        failure_lines = [("warning", f"{summaries[i].failed:,} failed")] * bool(summaries[i].failed)
        if unestimable := summaries[i].unestimable:
            subject = "Bias²" if unestimable == ("bias_squared",) else "The mean"
            lines.append(("warning", f"{subject} {UNESTIMABLE_TEXT}"))
        return [
            ("foreground", family.complexity_field.format_value(complexity_values[i])),
            *lines,
            *failure_lines,
        ]

    def build_edits(pointer_x: float, _: float) -> SceneEdits:
        path = f"learners.{learner_index}.family.{family.complexity_path}"
        return {path: candidate_axis.find_nearest_value(pointer_x)}

    plot = Plot(
        Figure(
            candidate_axis.build_axis(), y, tuple(marks), title + _format_learner_suffix(snapshot)
        ),
        Interaction(format_readout),
    )
    principle_result = snapshot.run_snapshot.learner_results[learner_index].principle_result
    if not principle_result or learner.principle.get_overridden_fields(family):
        return [plot]
    current_value = get_value_at_path(principle_result.family, family.complexity_path)
    cursor = ReferenceLine(
        candidate_axis.compute_position(current_value),
        colour,
        text=candidate_axis.format_value(current_value),
        handle="cursor",
    )
    return [plot.with_figure(marks=(cursor, *marks)).with_click_and_drag(build_edits)]


BIAS_BY_INPUT_TAB = ComputedTab(
    "bias", "Bias", compute_pointwise_errors, _draw_by_input, _can_plot_by_input
)
BIAS_BY_COMPLEXITY_TAB = ComputedTab(
    "ladder",
    "Complexity",
    summarize_by_complexity,
    _draw_by_complexity,
    lambda snapshot: snapshot.can_vary_complexity,
)
