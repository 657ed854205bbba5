"""Example 2.5: the likelihood and the true risk as one component collapses onto a point."""

import numpy as np

from engine.diagnostics.unbounded_likelihood import CollapseCurves, compute_collapse_curves
from engine.evaluation.risks import Risks
from engine.models.unbounded_likelihood import MIN_LOG_SIGMA, UnboundedLikelihoodFamily
from fdgui.figures.evaluation_grid import EvaluationGrid, compute_span, pad_range
from fdgui.figures.interaction import Interaction, Plot, Readout, SceneEdits
from fdgui.figures.marks import (
    Axis,
    Figure,
    Line,
    Mark,
    Markers,
    Range,
    ReferenceLine,
    TextLabel,
)
from fdgui.figures.number_format import format_compact, format_coordinate, format_number
from fdgui.figures.plot_context import PlotContext, add_marks_above
from fdgui.figures.principle_view import LearnerContext
from fdgui.figures.tabs import ComputedTab

from .candidate_plots import CandidateCurve

_CLICK_TOLERANCE = 0.03  # maximum distance from a click to a point, as a fraction of the x range


def _draw_collapse_tab(context: LearnerContext, curves: CollapseCurves) -> list[Plot]:
    family, sample, regular_risks = curves.family, context.snapshot.sample, curves.regular_risks
    current_risks = context.risks if family.snap else None
    n, colour = sample.n, context.colour
    marks: list[Mark] = []
    regular_value = -n * regular_risks.empirical if regular_risks else np.nan
    if regular_risks:
        marks.append(ReferenceLine(regular_value, "sample", False, 2, legend="Regular maximum"))
    if curves.crossing is not None:
        marks += _draw_crossing(curves.crossing, regular_value, _compute_x_range(curves)[0])
    current_value = -n * current_risks.empirical if current_risks else np.nan
    curve = CandidateCurve("ln ℒ", curves.log_likelihoods, current_value=current_value)
    likelihood_plot = _draw_log_sigma_figure(context, curves, curve, regular_value, marks)

    regular_value = _get_risk_value(regular_risks)
    marks = [ReferenceLine(regular_value, "sample", False, 2)] if regular_risks else []
    name = "True R" if context.snapshot.truth else "Cross-validated R"
    curve = CandidateCurve(name, curves.risks, colour, current_value=_get_risk_value(current_risks))
    risk_plot = _draw_log_sigma_figure(context, curves, curve, regular_value, marks)

    # Draw the bound last, because ln L nearly coincides with it.
    bound = Line(
        curves.log_sigmas, curves.lower_bounds, "warning", 2.5, "dotted", legend="Lower bound"
    )
    centre_text = format_compact(family.find_spike_centre(sample))
    title = f"{'With μ' if family.snap else 'If μ were'} on the point at {centre_text}"
    likelihood_plot = add_marks_above(likelihood_plot, bound).with_figure(title=title)
    return [likelihood_plot] if context.scene.hides_known_truth else [likelihood_plot, risk_plot]


def _compute_x_range(curves: CollapseCurves) -> Range:
    """Return a range of ln σ that includes the crossing and the current value."""
    family, x_max = curves.family, curves.log_sigmas[0]
    current_limit = 1.1 * family.log_sigma if family.snap else 0
    x_min = min(1.5 * (curves.crossing or 0) - 3, x_max - 8, current_limit)
    return max(x_min, MIN_LOG_SIGMA), x_max


def _get_risk_value(risks: Risks | None) -> float:
    estimate = risks and (risks.true or risks.cross_validated)
    return estimate.value if estimate else np.nan


def _draw_crossing(crossing: float, reference_value: float, x_min: float) -> list[Mark]:
    text = f"passed at ln σ = {format_number(crossing, 3)}"
    return [
        Markers(np.array([crossing]), np.array([reference_value]), "foreground", "diamond", 10),
        TextLabel(max(crossing, x_min), reference_value, text, anchor=(0, 1.3)),
    ]


def _draw_log_sigma_figure(
    context: LearnerContext,
    curves: CollapseCurves,
    curve: CandidateCurve,
    reference_value: float,
    marks: list[Mark],
) -> Plot:
    """Plot `curve` by ln σ, with a cursor if `family.snap`. `reference_value` stays in range."""
    family, x, limits = curves.family, curves.log_sigmas, _compute_x_range(curves)
    name, values, colour = curve.name, curve.values, curve.colour
    marks = [*marks, Line(x, values, colour)]
    if family.snap:
        marks.append(ReferenceLine(family.log_sigma, context.colour, handle="cursor"))
        marks.append(
            Markers(
                np.array([family.log_sigma]), np.array([curve.current_value]), colour, "ring", 14
            )
        )
    visible_values = np.append(
        np.interp(np.linspace(*limits, 200), x[::-1], values[::-1]), reference_value
    )
    visible_values = visible_values[np.isfinite(visible_values)]

    def build_edits(pointer_x: float, _: float) -> SceneEdits:
        log_sigma = float(np.clip(round(pointer_x, 1), MIN_LOG_SIGMA, x[0]))
        return {
            f"{context.learner_path}.family.snap": True,
            f"{context.learner_path}.family.log_sigma": log_sigma,
        }

    def format_readout(pointer_x: float, _: float) -> Readout:
        value = format_number(np.interp(pointer_x, x[::-1], values[::-1]), 3)
        return [
            ("foreground", f"ln σ = {format_coordinate(pointer_x, compute_span(limits))}"),
            (colour, f"{name} = {value}"),
        ]

    return Plot(
        Figure(
            Axis("ln σ  (← narrower)", limits),
            Axis(name, pad_range((visible_values.min(), visible_values.max()), 0.15)),
            tuple(marks),
        ),
        Interaction(format_readout),
    ).with_click_and_drag(build_edits)


def add_snap_overlay(
    _: LearnerContext, context: PlotContext, grid: EvaluationGrid, plot: Plot
) -> Plot:
    """Snap μ to a clicked point; mark that point, and label its peak if it is out of range."""
    family, x = context.learner_result.learner.family, context.sample.x[:, 0]
    if not isinstance(family, UnboundedLikelihoodFamily) or not context.selected_fit:
        return plot
    family_path = f"learners.{context.scene.focused_learner_index}.family"

    def build_edits(pointer_x: float, _: float) -> SceneEdits:
        nearest_x = x[np.abs(x - pointer_x).argmin()]
        if abs(nearest_x - pointer_x) > _CLICK_TOLERANCE * compute_span(grid.x):
            return {}
        return {f"{family_path}.snap": True, f"{family_path}.point": int((x < nearest_x).sum()) + 1}

    if family.snap and not context.view.cdf:
        centre = np.array([family.find_spike_centre(context.sample)])
        colour = context.selected_fit.colour
        plot = add_marks_above(plot, Markers(centre, np.zeros(1), colour, "ring", 15))
        peak = np.exp(context.selected_fit.model.compute_output(centre[:, None])[0])
        if peak > grid.y[1]:
            text = f"up to {format_number(peak, 2)}"
            plot = add_marks_above(
                plot, TextLabel(centre[0], grid.y[1], text, colour, (-0.1, -0.6))
            )
    return plot.with_click(build_edits)


UNBOUNDED_LIKELIHOOD_TAB = ComputedTab(
    "spike",
    "Spike",
    compute_collapse_curves,
    _draw_collapse_tab,
    lambda context: isinstance(context.principle_result.family, UnboundedLikelihoodFamily),
)
