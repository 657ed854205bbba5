"""The view of stochastic approximation: trajectory, step-size schedule, gradient and drift."""

from copy import replace

import numpy as np
from msgspec import structs

from engine.diagnostics.candidate_risks import (
    PathRisks,
    compute_path_risks,
)
from engine.diagnostics.drifted_truth import DriftedTruth
from engine.diagnostics.trajectories import (
    DriftTrajectory,
    SurfaceTrajectory,
    compute_stochastic_trajectory,
)
from engine.experiments.snapshot import RunSnapshot
from engine.principles.drift import shift_sample
from engine.principles.stochastic_approximation import (
    StochasticApproximation,
    StochasticResult,
)
from fdgui.figures.evaluation_grid import EvaluationGrid, pad_range
from fdgui.figures.families.overlay import add_family_overlay
from fdgui.figures.interaction import Plot, SceneEdits
from fdgui.figures.marks import (
    Axis,
    Figure,
    FormulaTerm,
    Line,
    Mark,
    Markers,
    Range,
    ReferenceLine,
    Rug,
)
from fdgui.figures.plot_context import PlotContext, add_marks_above, add_marks_below
from fdgui.figures.principle_view import LearnerContext, PrincipleView
from fdgui.figures.principles.common.candidate_plots import CandidateCurve, draw_candidate_figure
from fdgui.figures.principles.common.formula_terms import build_value_term
from fdgui.figures.principles.common.risk_plots import draw_risk_figures
from fdgui.figures.principles.common.trajectory_plots import (
    add_centre_trajectories,
    draw_point_markers,
    draw_surface_trajectory,
    draw_weights_by_step,
)
from fdgui.figures.tabs import ComputedTab, Tab
from fdgui.figures.tasks.main_plot import draw_task_figure

_MAX_MARKERS = 50
_RECENT_POINT_COUNT = 30  # freshly sampled points that remain visible


def _get_step_number(context: LearnerContext[StochasticResult]) -> int:
    return context.principle_result.run.steps[context.candidate_index].number


def _format_condition_symbols(context: LearnerContext[StochasticResult]) -> list[str]:
    return [
        "✓" if is_satisfied else "✗"
        for is_satisfied in context.principle_result.principle.convergence_conditions
    ]


def _draw_risk_tab(context: LearnerContext[StochasticResult], path_risks: PathRisks) -> list[Plot]:
    has_drift = bool(context.principle_result.principle.drift)
    title = "Risk on the moving system" if has_drift else "Risk after each step"
    return draw_risk_figures(context, path_risks, title, include_empirical=not has_drift)


def _build_log_axis(label: str, *values: float) -> Axis:
    return Axis(label, (min(values) / 2.5, max(values) * 2.5), log=True)


def _draw_schedule_tab(context: LearnerContext[StochasticResult]) -> list[Plot]:
    candidate_path = context.candidate_path
    limit_symbol, sum_symbol, square_sum_symbol = _format_condition_symbols(context)
    step_numbers = np.maximum(np.array(candidate_path.values), 1)
    all_step_sizes = context.principle_result.principle.compute_step_size(
        context.principle_result.run.a, np.arange(1, step_numbers[-1] + 1)
    )
    step_sizes, cumulative_sum, cumulative_squares = (
        v[step_numbers - 1]
        for v in (all_step_sizes, all_step_sizes.cumsum(), (all_step_sizes**2).cumsum())
    )
    step_size_curves = [CandidateCurve(f"{limit_symbol} γ → 0", step_sizes, context.colour)]
    sum_curves = [
        CandidateCurve(f"{sum_symbol} Σγ = ∞", cumulative_sum),
        CandidateCurve(f"{square_sum_symbol} Σγ² < ∞", cumulative_squares, "sample"),
    ]
    return [
        draw_candidate_figure(
            context,
            candidate_path,
            "Robbins–Monro conditions",
            Axis("γ", pad_range((0, step_sizes[0]), 0.12)),
            step_size_curves,
        ),
        draw_candidate_figure(
            context,
            candidate_path,
            "",
            _build_log_axis("Sum so far", *cumulative_sum, *cumulative_squares),
            sum_curves,
        ),
    ]


def _draw_gradient_tab(context: LearnerContext[StochasticResult]) -> list[Plot]:
    principle = context.principle_result.principle
    step_numbers = context.candidate_path.values
    gradients = context.principle_result.run.gradient_norms
    x, norms = np.array([*gradients]), np.maximum([*gradients.values()], 1e-16)
    marks: list[Mark] = [
        ReferenceLine(
            _get_step_number(context),
            context.colour,
            text=f"{_get_step_number(context):,}",
            handle="cursor",
        ),
        Line(x, norms, "foreground", 2.5, legend=f"Mean over {x[0]:,} steps"),
        *[Markers(x, norms, "foreground", size=6)] * (len(x) <= _MAX_MARKERS),
    ]
    range_values = [*norms]
    if principle.has_stopping_rule:
        marks.append(
            ReferenceLine(principle.tolerance, "sample", False, 2, "dashed", legend="Tolerance")
        )
        range_values.append(principle.tolerance)

    def build_edits(pointer_x: float, _: float) -> SceneEdits:
        return {"view.candidate": int(np.abs(np.array(step_numbers) - pointer_x).argmin())}

    plot = Plot(
        Figure(
            Axis("Step", pad_range((0, float(step_numbers[-1])), 0.05), integer_ticks=True),
            _build_log_axis("Length of the gradient", *range_values),
            tuple(marks),
            "Stop on a small gradient" if principle.has_stopping_rule else "The mean gradient",
        )
    ).with_click_and_drag(build_edits)
    return [plot]


def _draw_trajectory_tab(
    context: LearnerContext[StochasticResult],
    trajectory: SurfaceTrajectory | DriftTrajectory | None,
) -> list[Plot]:
    if trajectory is None:
        return [draw_weights_by_step(context, context.principle_result.run.weights)]
    if isinstance(trajectory, DriftTrajectory):
        return _draw_drift_tracking(context, trajectory)
    return [draw_surface_trajectory(context, trajectory)]


def _draw_drift_tracking(
    context: LearnerContext[StochasticResult], trajectory: DriftTrajectory
) -> list[Plot]:
    """Plot each of the two parameters by step, with its drifting optimal value."""
    candidate_path = context.candidate_path
    parameter_names, parameters, targets = trajectory

    def draw_parameter(index: int, title: str) -> Plot:
        curves = [CandidateCurve("Estimate", parameters[:, index], context.colour)]
        if targets is not None:
            curves.append(
                CandidateCurve(
                    "Minimum true risk", targets[:, index], "truth", "dashed", uses_truth=True
                )
            )
        values = np.array([curve.values for curve in curves])
        axis = Axis(parameter_names[index], pad_range((values.min(), values.max()), 0.12))
        return draw_candidate_figure(context, candidate_path, title, axis, curves)

    return [draw_parameter(0, "Following a moving target"), draw_parameter(1, "")]


def _add_overlay(
    learner_context: LearnerContext[StochasticResult],
    plot_context: PlotContext,
    grid: EvaluationGrid,
    plot: Plot,
) -> Plot:
    result, k = learner_context.principle_result, _get_step_number(learner_context)
    principle, points = result.principle, result.run.points
    is_regression = plot_context.sample.task == "regression"
    hides_sample = is_regression and grid.input_count == 1 and _is_sample_unused(plot_context)
    if hides_sample:
        plot_context = replace(plot_context, sample_size_text="a fresh point at each step")
        plot = plot.with_figure(title=plot_context.format_title(grid))
    if principle.drift and is_regression and grid.input_count == 2:
        snapshot = _build_drifted_snapshot(learner_context)
        plot = draw_task_figure(_override_view(replace(plot_context, snapshot=snapshot)))
    elif principle.drift:
        plot = _draw_drifted_figure(plot_context, grid, learner_context)
    if hides_sample:
        plot = plot.with_figure(marks=tuple(m for m in plot.figure.marks if m.role != "sample"))
    marks: list[Mark] = []
    if k and principle.points == "fresh":
        recent_points = points.take_rows(slice(max(k - _RECENT_POINT_COUNT, 0), k))
        marks.append(
            draw_point_markers(recent_points, "foreground", "cross", 7, "Latest fresh points")
        )
    if k:
        point = points.take_rows(slice(k - 1, k))
        marks.append(draw_point_markers(point, "foreground", "ring", 20, "This step's point"))
    return add_marks_above(add_centre_trajectories(learner_context, plot), *marks)


def _is_sample_unused(context: PlotContext) -> bool:
    principles = (learner.principle for learner in context.scene.learners)
    is_fresh = all(
        isinstance(p, StochasticApproximation) and p.points == "fresh" for p in principles
    )
    return is_fresh and not context.view.residuals and not context.scene.edits


def _draw_drifted_figure(
    plot_context: PlotContext,
    grid: EvaluationGrid,
    learner_context: LearnerContext[StochasticResult],
) -> Plot:
    """Draw the fits over the data source at its current offset, and the truth at step 0."""
    offsets = learner_context.principle_result.run.drift_offsets
    initial_offset = float(offsets[0])
    current_offset = float(offsets[_get_step_number(learner_context)])
    axis = "y" if plot_context.sample.task == "regression" else "x"
    low, high = getattr(grid, axis)
    low += 0 if getattr(plot_context.view, axis) else initial_offset

    def draw_at_offset(offset: float, **view_changes: bool) -> Plot:
        return draw_task_figure(
            _override_view(plot_context, **{axis: (low - offset, high - offset)}, **view_changes)
        )

    def draw_source_marks(offset: float) -> list[Mark]:
        marks = draw_at_offset(offset).figure.marks
        return [_shift_mark(mark, axis, offset) for mark in marks if _is_source_mark(mark)]

    # Errors and residuals refer to the unshifted sample, so show them only at offset 0.
    plot = draw_at_offset(0, errors=False, residuals=False) if current_offset else draw_at_offset(0)
    plot = plot.with_figure(marks=tuple(m for m in plot.figure.marks if not _is_source_mark(m)))
    initial_truth_marks = [
        replace(mark, colour="muted", dash="dotted", legend="Truth at step 0")
        for mark in draw_source_marks(initial_offset)
        if isinstance(mark, Line)
    ]
    return add_marks_below(plot, *initial_truth_marks, *draw_source_marks(current_offset))


def _build_drifted_snapshot(context: LearnerContext[StochasticResult]) -> RunSnapshot:
    """Return the snapshot with the truth and the sample at the displayed step's offset."""
    snapshot, result = context.snapshot, context.principle_result
    if not (result.principle.drift and snapshot.truth):
        return snapshot
    offsets, sample = result.run.drift_offsets, snapshot.sample
    initial_offset, offset = float(offsets[0]), float(offsets[_get_step_number(context)])
    # The unedited sample sets the axes and the colour scale, which must cover the whole drift.
    unedited = snapshot.unedited_sample
    repeated = unedited.take_rows(np.tile(np.arange(unedited.n), 2))
    return replace(
        snapshot,
        unedited_sample=shift_sample(repeated, np.repeat([0, initial_offset], unedited.n)),
        truth=DriftedTruth(snapshot.truth, sample.task, offset, initial_offset),
        sample=shift_sample(sample, np.full(sample.n, offset)),
    )


def _override_view(context: PlotContext, **view_changes: Range | bool) -> PlotContext:
    scene = structs.replace(context.scene, view=structs.replace(context.view, **view_changes))
    return replace(context, scene=scene, overlays=[add_family_overlay])


def _is_source_mark(mark: Mark) -> bool:
    if isinstance(mark, Line):
        return mark.colour == "truth"
    return isinstance(mark, Markers | Rug) and mark.colour.startswith(("sample", "class"))


def _shift_mark(mark: Mark, axis: str, offset: float) -> Mark:
    return replace(mark, **{axis: getattr(mark, axis) + offset})


def _build_formula(context: LearnerContext[StochasticResult]) -> list[FormulaTerm]:
    principle, k = context.principle_result.principle, max(_get_step_number(context), 1)
    terms = [
        FormulaTerm(r"\omega \leftarrow \omega - \gamma_k \nabla L(z_k, \omega), \quad"),
        FormulaTerm(r"\gamma_k = a / (b + k)^p", colour=context.colour),
        build_value_term(
            float(principle.compute_step_size(context.principle_result.run.a, np.array(k))),
            context.colour,
            digits=3,
        ),
    ]
    conditions = r"\gamma_k \to 0", r"\Sigma \gamma_k = \infty", r"\Sigma \gamma_k^2 < \infty"
    for tex, symbol, is_satisfied in zip(
        conditions,
        _format_condition_symbols(context),
        principle.convergence_conditions,
        strict=True,
    ):
        colour = "foreground" if is_satisfied else "warning"
        terms += [
            FormulaTerm(text=f"     {symbol} ", colour=colour),
            FormulaTerm(tex, colour=colour),
        ]
    return terms


PRINCIPLE_VIEW: PrincipleView[StochasticResult] = PrincipleView(
    [
        ComputedTab("steps", "Risk", compute_path_risks, _draw_risk_tab),
        ComputedTab("path", "Path", compute_stochastic_trajectory, _draw_trajectory_tab),
        Tab("schedule", "Schedule", _draw_schedule_tab),
        Tab(
            "gradient",
            "Gradient",
            _draw_gradient_tab,
            lambda context: bool(context.principle_result.run.gradient_norms),
        ),
    ],
    _build_formula,
    _add_overlay,
    build_3d_snapshot=_build_drifted_snapshot,
)
