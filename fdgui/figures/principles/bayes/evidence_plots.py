"""Plot the evidence P(Z) by model and by prior width."""

from copy import replace

import numpy as np
from msgspec import structs

from engine.core.sample import Array
from engine.diagnostics.evidence import (
    ModelEvidence,
    PriorWidthEvidence,
    compare_models,
    compute_model_evidence,
    compute_prior_width_evidence,
)
from engine.posteriors.model_comparison import ModelComparison
from engine.principles.bayes import BayesResult, has_multiple_candidates
from fdgui.figures.interaction import Plot
from fdgui.figures.marks import Axis, Bars, Line, Mark, ReferenceLine, TextLabel
from fdgui.figures.plot_context import add_marks_above
from fdgui.figures.polylines import join_segments
from fdgui.figures.principle_view import LearnerContext
from fdgui.figures.principles.common.candidate_axis import CandidateAxis
from fdgui.figures.principles.common.candidate_plots import CandidateCurve, draw_candidate_figure
from fdgui.figures.principles.common.risk_plots import draw_risk_figures
from fdgui.figures.tabs import ComputedTab

from .accessors import (
    get_displayed_posterior,
    is_model_average,
    is_sampled,
)

_MAX_LOG_EVIDENCE_RANGE = 40  # axis range below the maximum ln P(Z); more flattens the peak
_MAX_BAYES_FACTOR = 1e6


def _build_log_evidence_axis(log_evidence: Array, max_value: float) -> Axis:
    max_log_evidence = float(log_evidence.max())
    range_below_max = float(
        np.clip(max_log_evidence - log_evidence.min(), 2, _MAX_LOG_EVIDENCE_RANGE)
    )
    y_max = min(max(max_value, max_log_evidence), max_log_evidence + 2 * _MAX_LOG_EVIDENCE_RANGE)
    padding = 0.12 * (y_max - max_log_evidence + range_below_max)
    return Axis(
        "ln probability", (max_log_evidence - range_below_max - padding, y_max + 1.5 * padding)
    )


def _draw_error_bars(comparison: ModelComparison, low: Array, high: Array) -> list[Mark]:
    """Draw a bar from `low` to `high` at each model, if the evidence is a Monte Carlo estimate."""
    if not comparison.log_evidence_errors.any():
        return []
    x = CandidateAxis.from_path(comparison.candidate_path).compute_positions()
    return [Line(*join_segments(x, low, x, high), "foreground", 1.5, legend="± standard error")]


def _draw_evidence_tab(context: LearnerContext[BayesResult], evidence: ModelEvidence) -> list[Plot]:
    comparison, current_posterior = evidence.comparison, get_displayed_posterior(context)
    log_likelihoods = np.array([posterior.log_likelihood for posterior in comparison.posteriors])
    curves = [
        CandidateCurve(
            "Likelihood at MAP",
            log_likelihoods,
            "sample",
            current_value=current_posterior.log_likelihood,
        ),
        CandidateCurve(
            "Evidence P(Z)", comparison.log_evidence, current_value=current_posterior.log_evidence
        ),
    ]
    y = _build_log_evidence_axis(comparison.log_evidence, log_likelihoods.max())
    title = (
        "Each model's evidence"
        if context.principle_result.principle.models != "best"
        else "Maximum evidence"
    )
    log_evidence, errors = comparison.log_evidence, comparison.log_evidence_errors
    bars = _draw_error_bars(comparison, log_evidence - errors, log_evidence + errors)
    evidence_plot = draw_candidate_figure(
        context, comparison.candidate_path, title, y, curves, bars
    )
    (risk_plot,) = draw_risk_figures(context, evidence.risks, "")
    risks = context.risks
    shows_average = is_model_average(context) and not context.scene.hides_known_truth
    if shows_average and (average_risk := risks.true or risks.cross_validated):
        average_line = ReferenceLine(
            average_risk.value, context.colour, False, 2, "dotted", legend="Average's R"
        )
        risk_plot = (
            add_marks_above(risk_plot, average_line)
            if np.isfinite(average_risk.value)
            else risk_plot
        )
    return [evidence_plot, risk_plot]


def _draw_odds_tab(context: LearnerContext[BayesResult], comparison: ModelComparison) -> list[Plot]:
    current_posterior = get_displayed_posterior(context)
    candidate_path = comparison.candidate_path
    probabilities = comparison.probabilities
    max_log_evidence = comparison.log_evidence.max()
    candidate_axis = CandidateAxis.from_path(candidate_path)
    marks: list[Mark] = [
        Bars(
            *candidate_axis.compute_bar_edges(),
            0 * probabilities,
            probabilities,
            "foreground",
            0.55,
            legend="Posterior",
        ),
        ReferenceLine(
            1 / len(probabilities), "muted", is_vertical=False, dash="dashed", legend="Prior"
        ),
    ]
    probability_plot = draw_candidate_figure(
        context,
        candidate_path,
        "Each model's probability",
        Axis("P(M | Z)", (-0.08, 1.3)),
        [],
        marks,
    )
    labels = [
        TextLabel(
            candidate_axis.compute_position(candidate_path.values[i]),
            probabilities[i],
            f"{probabilities[i]:.0%}",
            anchor=(0.5, 1.1),
        )
        for i in np.argsort(-probabilities)[:2]
        if probabilities[i] >= 0.01
    ]

    def compute_bayes_factor(log_evidence: Array) -> Array:
        return np.asarray(np.exp(np.minimum(max_log_evidence - log_evidence, 700)))

    factor_curve = CandidateCurve(
        "P(Z | best) / P(Z | M)",
        compute_bayes_factor(comparison.log_evidence),
        current_value=float(compute_bayes_factor(np.array(current_posterior.log_evidence))),
    )
    y = Axis(
        "Bayes factor",
        (0.2, float(np.clip(3 * factor_curve.values.max(), 300, _MAX_BAYES_FACTOR))),
        True,
    )
    strong_evidence_line = ReferenceLine(
        20, "muted", is_vertical=False, dash="dotted", legend="Strong: 20"
    )
    # The errors of two independent estimates add in quadrature; the best model's factor is 1.
    errors, best_index = comparison.log_evidence_errors, comparison.best_index
    errors = np.hypot(errors, errors[best_index]) * (np.arange(len(errors)) != best_index)
    low, high = (compute_bayes_factor(comparison.log_evidence + s * errors) for s in (1, -1))
    bars = _draw_error_bars(comparison, low, high)
    return [
        add_marks_above(probability_plot, *labels),
        draw_candidate_figure(
            context, candidate_path, "", y, [factor_curve], [strong_evidence_line, *bars]
        ),
    ]


def _draw_prior_width_tab(
    context: LearnerContext[BayesResult], evidence: PriorWidthEvidence
) -> list[Plot]:
    result, posterior = context.principle_result, get_displayed_posterior(context)
    index, width_path = context.candidate_index, evidence.risks.candidate_path

    def format_model_name(model_index: int) -> str:
        if not (path := result.candidate_path):
            return "Evidence P(Z)"
        return path.field_info.format_value(path.values[model_index])

    curves = [
        CandidateCurve(format_model_name(i), values, "sample", "dashed" if i < index else "dotted")
        for i, values in evidence.adjacent_log_evidence.items()
    ]
    current_value = posterior.log_evidence
    is_automatic = result.requested_principle.prior_width is None
    if is_automatic and context.scene.task == "regression":
        # The posterior's own evidence is integrated over τ, so it is not a point of this curve.
        log_width = np.log(posterior.hyperparameters["prior_width"])
        current_value = float(
            np.interp(log_width, np.log(np.array(width_path.values, float)), evidence.log_evidence)
        )
    curves.append(
        CandidateCurve(format_model_name(index), evidence.log_evidence, current_value=current_value)
    )
    y = _build_log_evidence_axis(np.append(evidence.log_evidence, current_value), -np.inf)
    is_optimized = is_automatic and context.scene.task == "classification"
    title = "Type-II ML: the best prior" if is_optimized else "Evidence depends on the prior"
    context = _with_displayed_prior(context)
    plots = [
        draw_candidate_figure(context, width_path, title, replace(y, label="ln P(Z)"), curves),
        *draw_risk_figures(context, evidence.risks, ""),
    ]
    label = f"{width_path.field_info.label}  (wider prior →)"
    return [plot.with_figure(x=replace(plot.figure.x, label=label)) for plot in plots]


def _with_displayed_prior(context: LearnerContext[BayesResult]) -> LearnerContext[BayesResult]:
    """Resolve the principle to the displayed model's prior, which places the cursor."""
    result = context.principle_result
    hyperparameters = get_displayed_posterior(context).hyperparameters
    principle = structs.replace(result.requested_principle, **hyperparameters)
    learner_result = replace(
        context.learner_result, principle_result=replace(result, principle=principle)
    )
    snapshot = context.snapshot.with_learner_result(
        context.scene.focused_learner_index, learner_result
    )
    return LearnerContext(snapshot, context.scene)


def _has_multiple_models(context: LearnerContext[BayesResult]) -> bool:
    return has_multiple_candidates(context.principle_result.family, context.snapshot.sample)


EVIDENCE_TAB = ComputedTab(
    "evidence", "Evidence", compute_model_evidence, _draw_evidence_tab, _has_multiple_models
)
ODDS_TAB = ComputedTab("odds", "Odds", compare_models, _draw_odds_tab, _has_multiple_models)
PRIOR_WIDTH_TAB = ComputedTab(
    "width",
    "Prior",
    compute_prior_width_evidence,
    _draw_prior_width_tab,
    lambda context: not is_sampled(context),
)
