"""Plot empirical, estimated and true risk over a `CandidatePath`."""

from collections.abc import Sequence

import numpy as np

from engine.core.sample import Array, Task
from engine.diagnostics.candidate_risks import (
    PathRisks,
    compute_alternative_risks,
    compute_path_risks,
)
from engine.models.capabilities import OrderedFamily
from engine.models.losses import TASK_LOSSES
from engine.selection.cross_validation import Estimate
from engine.selection.principle import CandidatePath, get_selection_loss
from fdgui.figures.interaction import Plot
from fdgui.figures.marks import Axis, Colour, MathText, ReferenceLine
from fdgui.figures.principle_view import LearnerContext
from fdgui.figures.risk_table import IRREDUCIBLE_RISK_NAMES
from fdgui.figures.tabs import ComputedTab

from .candidate_plots import (
    CandidateCurve,
    build_axis_around_minima,
    draw_candidate_figure,
    zoom_to_minimum,
)

RISK_LABELS: dict[Task, str] = {
    "regression": "Mean squared error",
    "classification": "Error rate",
    "density": "Mean −ln f",
    "quantization": "Distortion",
}
HELD_OUT_ISE_LABEL = "∫f² − 2 mean f"


def draw_risk_figures(
    context: LearnerContext,
    path_risks: PathRisks,
    title: str,
    estimates: Sequence[CandidateCurve] = (),
    include_empirical: bool = True,
) -> list[Plot]:
    """Draw the empirical and true risk, with a principle's `estimates` of the true risk.

    If the true risk is infinite, a finite error measure is drawn in a second figure. The estimate
    used for selection gets a separate figure if it uses another loss or its minimum would not be
    visible. If `title` is empty, exactly one figure is returned.
    """
    candidate_path, validation_curve = path_risks
    risks, task = context.risks, context.scene.task

    def build_curve(
        name: str,
        values: Array,
        current_estimate: Estimate | None,
        colour: Colour,
        errors: Array | None = None,
    ) -> CandidateCurve:
        use_current = current_estimate is not None and context.learner_result.candidate is None
        return CandidateCurve(
            name,
            values,
            colour,
            current_value=current_estimate.value if current_estimate and use_current else np.nan,
            uses_truth=colour == context.colour,
            quadrature_errors=errors,
        )

    def draw_figure(
        title: str, label: str, curves: list[CandidateCurve], irreducible_risk: float | None = None
    ) -> Plot:
        marks = []
        if (
            irreducible_risk is not None
            and IRREDUCIBLE_RISK_NAMES[task]
            and context.scene.is_shown("truth")
        ):
            marks.append(
                ReferenceLine(
                    irreducible_risk,
                    "truth",
                    False,
                    1.5,
                    "dashed",
                    legend=IRREDUCIBLE_RISK_NAMES[task],
                )
            )
        solid_curves = [curve for curve in curves if curve.dash == "solid"]
        if not title and label == RISK_LABELS["regression"]:
            label = "Squared error"  # the lower figure is too short for the full label
        if label in (RISK_LABELS["density"], HELD_OUT_ISE_LABEL):
            y = build_axis_around_minima(
                label, solid_curves, irreducible_risk, False, 0.25 * (label != HELD_OUT_ISE_LABEL)
            )
        else:
            y = _build_log_axis(label, solid_curves) or build_axis_around_minima(
                label, solid_curves, irreducible_risk, True
            )
        return draw_candidate_figure(context, candidate_path, title, y, curves, marks)

    empirical_curve = build_curve(
        MathText("R_{emp}"), validation_curve.empirical, Estimate(risks.empirical), "sample"
    )
    sample_curves = [empirical_curve, *estimates] if include_empirical else list(estimates)
    if validation_curve.squared_error is not None and not (
        risks.true and np.isfinite(risks.true.value)
    ):
        name = "∫(f − p)²" if risks.true else "Cross-validated ∫(f − p)², less a constant"
        label = "Squared error" if risks.true else HELD_OUT_ISE_LABEL
        finite_curve = build_curve(
            name,
            validation_curve.squared_error,
            risks.squared_error,
            context.colour,
            validation_curve.squared_error_errors,
        )
    elif risks.irreducible_risk == np.inf and validation_curve.approximation is not None:
        label = "Approximation"
        finite_curve = build_curve(
            "∫(f − g)²",
            validation_curve.approximation,
            risks.approximation,
            context.colour,
            validation_curve.risk_errors,
        )
    else:
        name = (
            "True R" if context.snapshot.truth else _format_held_out_name(context, candidate_path)
        )
        true_curve = build_curve(
            name,
            validation_curve.risk,
            risks.true or risks.cross_validated,
            context.colour,
            validation_curve.risk_errors,
        )
        combined_plot = draw_figure(
            title, RISK_LABELS[task], [*sample_curves, true_curve], risks.irreducible_risk
        )
        if estimate_plot := _draw_separate_estimate(
            context, candidate_path, title, estimates, combined_plot.figure.y
        ):
            return [
                estimate_plot,
                draw_figure(
                    "", RISK_LABELS[task], [*sample_curves[:-1], true_curve], risks.irreducible_risk
                ),
            ]
        return [combined_plot]
    lower_plot = draw_figure("", label, [finite_curve])
    if not title:
        return [lower_plot]
    upper_plot = draw_figure(title, RISK_LABELS[task], sample_curves)
    return [
        _draw_separate_estimate(context, candidate_path, title, estimates, upper_plot.figure.y)
        or upper_plot,
        lower_plot,
    ]


def _format_held_out_name(context: LearnerContext, candidate_path: CandidatePath) -> str:
    """Name the curve. It validates each fixed candidate; the table also validates the selection."""
    if (
        candidate_path is context.principle_result.candidate_path
        and context.principle_result.selected_parameters
    ):
        label = candidate_path.field_info.label
        return f"Held-out R, {label.lower() if len(label) > 1 else label} fixed"
    return "Cross-validated R"


def format_criterion_label(context: LearnerContext) -> str:
    """Return the name of the selection loss, or "" if it is the task's default loss."""
    task = context.scene.task
    loss = get_selection_loss(task, context.loss)
    return "" if loss == TASK_LOSSES[task] else f"{loss.title} loss"


def _draw_separate_estimate(
    context: LearnerContext,
    candidate_path: CandidatePath,
    title: str,
    estimates: Sequence[CandidateCurve],
    shared_axis: Axis,
) -> Plot | None:
    """Draw the estimate used for selection, or return None if `shared_axis` suits it."""
    if (
        len(estimates) != 1
        or candidate_path.is_iteration
        or estimates[0].values is not context.principle_result.selection_score
    ):
        return None
    (estimate,), label = estimates, format_criterion_label(context)
    y = (
        _build_log_axis(label, estimates) or build_axis_around_minima(label, estimates)
        if label
        else shared_axis
    )
    if zoomed_axis := zoom_to_minimum(y, estimate.values):
        # The candidates' errors are highly correlated, so a band at this scale would mislead.
        return draw_candidate_figure(
            context, candidate_path, title, zoomed_axis, [estimate._replace(error=None)]
        )
    return draw_candidate_figure(context, candidate_path, title, y, estimates) if label else None


def _build_log_axis(label: str, curves: Sequence[CandidateCurve]) -> Axis | None:
    """Return a log axis if a linear one would hide the last curve's minimum, otherwise None."""
    values = curves[-1].values
    values = values[np.isfinite(values)]
    if (
        label == RISK_LABELS["classification"]
        or len(values) < 3
        or not values.min() > 1e-9 * values[0]
    ):
        return None
    minimum, typical = values.min(), max(values[0], np.median(values))
    return (
        Axis(label, (minimum / 4, 4 * min(typical, 1e4 * minimum)), log=True, is_risk=True)
        if typical > 15 * minimum
        else None
    )


def _draw_complexity_tab(context: LearnerContext, path_risks: PathRisks) -> list[Plot]:
    return draw_risk_figures(context, path_risks, "Risk against complexity")


def _has_complexity_values(context: LearnerContext) -> bool:
    family, sample = context.principle_result.family, context.snapshot.sample
    return isinstance(family, OrderedFamily) and len(family.list_complexity_values(sample)) > 1


def _draw_steps_tab(context: LearnerContext, path_risks: PathRisks) -> list[Plot]:
    return draw_risk_figures(context, path_risks, "Risk at each step")


def _has_steps(context: LearnerContext) -> bool:
    candidate_path = context.principle_result.candidate_path
    return candidate_path is not None and candidate_path.is_iteration


COMPLEXITY_TAB = ComputedTab(
    "complexity",
    "Complexity",
    compute_alternative_risks,
    _draw_complexity_tab,
    _has_complexity_values,
)
STEPS_TAB = ComputedTab("steps", "Steps", compute_path_risks, _draw_steps_tab, _has_steps)
