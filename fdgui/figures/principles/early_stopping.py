"""The view of early stopping: risks by step, and the equivalent penalty."""

from copy import replace

import numpy as np

from engine.diagnostics.candidate_risks import (
    PathRisks,
    compute_path_risks,
)
from engine.diagnostics.regularization import RidgeComparison, compare_with_ridge
from engine.diagnostics.trajectories import SurfaceTrajectory, compute_early_stopping_trajectory
from engine.experiments.snapshot import Candidate
from engine.principles.early_stopping import EarlyStoppingResult
from fdgui.figures.evaluation_grid import EvaluationGrid
from fdgui.figures.interaction import Plot
from fdgui.figures.marks import Axis, FormulaTerm, Line, Mark
from fdgui.figures.number_format import format_compact, format_number
from fdgui.figures.plot_context import PlotContext, add_marks_above
from fdgui.figures.principle_view import LearnerContext, PrincipleView
from fdgui.figures.principles.common.candidate_plots import (
    CandidateCurve,
    build_axis_around_minima,
    draw_candidate_figure,
)
from fdgui.figures.principles.common.formula_terms import build_value_term
from fdgui.figures.principles.common.risk_plots import draw_risk_figures
from fdgui.figures.principles.common.trajectory_plots import (
    add_centre_trajectories,
    draw_point_markers,
    draw_surface_trajectory,
    draw_weights_by_step,
)
from fdgui.figures.tabs import ComputedTab
from fdgui.figures.tasks.main_plot import draw_task_figure

_MAX_VALIDATION_MARKERS = 300


def _draw_risk_tab(
    context: LearnerContext[EarlyStoppingResult], path_risks: PathRisks
) -> list[Plot]:
    result = context.principle_result
    sample_curves = [
        CandidateCurve("Training", result.training_risks, "sample"),
        CandidateCurve("Validation", result.validation_risks),
    ]
    title = "Stop at the minimum validation risk"
    plots = draw_risk_figures(context, path_risks, title, sample_curves, include_empirical=False)
    if context.scene.task == "classification":
        tie_break_curves = [
            CandidateCurve("Validation loss, which breaks ties", result.validation_losses)
        ]
        plots.append(
            draw_candidate_figure(
                context,
                context.candidate_path,
                "",
                build_axis_around_minima("Loss", tie_break_curves),
                tie_break_curves,
            )
        )
    return plots


def _has_ridge_path(context: LearnerContext[EarlyStoppingResult]) -> bool:
    return (
        context.principle_result.ridge_path is not None
        and context.candidate_path.models[-1].complexity > 1
    )


def _draw_penalty_tab(
    context: LearnerContext[EarlyStoppingResult], comparison: RidgeComparison
) -> list[Plot]:
    candidate_path = context.candidate_path
    early_stopping_curve, ridge_curve = comparison
    label = "True R" if context.snapshot.truth else "Cross-validated R"
    risks = early_stopping_curve.risk, ridge_curve.risk
    if np.isinf(early_stopping_curve.risk).all() and early_stopping_curve.approximation is not None:
        assert ridge_curve.approximation is not None
        label, risks = "∫(f − g)²", (early_stopping_curve.approximation, ridge_curve.approximation)
    curves = [
        CandidateCurve("Stopped", risks[0], context.colour),
        CandidateCurve("Penalized to equal h", risks[1], "foreground", "dotted"),
    ]
    h = np.array([model.complexity for model in candidate_path.models])
    complexity_curves = [CandidateCurve("Effective degrees of freedom", h, context.colour)]
    title, h_axis = "Stopping acts as a penalty", Axis("h", (0, 1.2 * np.abs(h).max()))
    if context.scene.hides_known_truth:
        return [draw_candidate_figure(context, candidate_path, title, h_axis, complexity_curves)]
    risk_axis = build_axis_around_minima(label, curves)
    return [
        draw_candidate_figure(context, candidate_path, title, risk_axis, curves),
        draw_candidate_figure(context, candidate_path, "", h_axis, complexity_curves),
    ]


def _draw_trajectory_tab(
    context: LearnerContext[EarlyStoppingResult], trajectory: SurfaceTrajectory | None
) -> list[Plot]:
    if trajectory:
        return [draw_surface_trajectory(context, trajectory, sample_name="Training")]
    return [draw_weights_by_step(context, context.principle_result.weights)]


def _add_overlay(
    learner_context: LearnerContext[EarlyStoppingResult],
    plot_context: PlotContext,
    grid: EvaluationGrid,
    plot: Plot,
) -> Plot:
    validation = learner_context.principle_result.validation
    subsample = validation.take_rows(slice(None, None, -(-validation.n // _MAX_VALIDATION_MARKERS)))
    legend = f"{validation.n:,} held out" + f" ({subsample.n} marked)" * (
        subsample.n < validation.n
    )
    marks: list[Mark] = [draw_point_markers(subsample, "foreground", "cross", 8, legend)]
    if plot_context.view.picture == "penalty" and _has_ridge_path(learner_context):
        marks += _draw_penalized_fit(plot_context, learner_context)
    return add_centre_trajectories(learner_context, add_marks_above(plot, *marks))


def _draw_penalized_fit(
    plot_context: PlotContext, learner_context: LearnerContext[EarlyStoppingResult]
) -> list[Mark]:
    """Draw the penalized fit of equal complexity as a dotted version of the task's fit line."""
    result, index = learner_context.principle_result, learner_context.candidate_index
    assert result.ridge_path and result.ridge_strengths is not None
    candidate = Candidate(result.ridge_path.models[index], "")
    snapshot = plot_context.snapshot.with_learner_result(
        plot_context.scene.focused_learner_index,
        replace(plot_context.learner_result, candidate=candidate),
    )
    legend = f"Penalized, λ = {format_number(result.ridge_strengths[index], 2)}"
    return [
        replace(mark, colour="foreground", dash="dotted", width=2.5, halo=False, legend=legend)
        for mark in draw_task_figure(
            replace(plot_context, snapshot=snapshot, overlays=())
        ).figure.marks
        if isinstance(mark, Line) and mark.role == "fit" and mark.colour == learner_context.colour
    ]


def _build_formula(context: LearnerContext[EarlyStoppingResult]) -> list[FormulaTerm]:
    result, candidate_index = context.principle_result, context.candidate_index
    principle = result.principle
    assert principle.rate
    momentum_text = f", momentum {format_compact(principle.momentum)}" if principle.momentum else ""
    return [
        FormulaTerm(r"\omega \leftarrow \omega - \gamma \nabla \bar{L}_{\mathrm{train}}"),
        FormulaTerm(text=f",  γ = {format_compact(principle.rate)}{momentum_text}"),
        FormulaTerm(r"\qquad R_{\mathrm{train}}", colour="sample"),
        build_value_term(result.training_risks[candidate_index], "sample", digits=3),
        FormulaTerm(r"\qquad R_{\mathrm{val}}"),
        build_value_term(result.validation_risks[candidate_index], digits=3),
    ]


PRINCIPLE_VIEW: PrincipleView[EarlyStoppingResult] = PrincipleView(
    [
        ComputedTab("steps", "Risk", compute_path_risks, _draw_risk_tab),
        ComputedTab(
            "penalty", "As a penalty", compare_with_ridge, _draw_penalty_tab, _has_ridge_path
        ),
        ComputedTab("path", "Path", compute_early_stopping_trajectory, _draw_trajectory_tab),
    ],
    _build_formula,
    _add_overlay,
)
