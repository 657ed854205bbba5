"""The view of resampling: each candidate's estimated and true risk."""

from engine.diagnostics.candidate_risks import (
    PathRisks,
    compute_path_risks,
)
from engine.principles.resampling import METHOD_TITLES, ORDERED_METHODS, ResamplingResult
from engine.selection.penalization_factors import PENALIZATION_FACTORS
from fdgui.figures.evaluation_grid import EvaluationGrid
from fdgui.figures.interaction import Plot
from fdgui.figures.marks import FormulaTerm, Markers, MathText
from fdgui.figures.plot_context import (
    MAX_RESIDUAL_LINES,
    PlotContext,
    add_marks_above,
    add_marks_below,
    get_plot_coordinates,
)
from fdgui.figures.principle_view import LearnerContext, PrincipleView
from fdgui.figures.principles.common.candidate_plots import (
    CandidateCurve,
    build_axis_around_minima,
    draw_candidate_figure,
    zoom_to_minimum,
)
from fdgui.figures.principles.common.formula_terms import (
    build_value_term,
    get_loss_tex,
    zero_if_exact_fit,
)
from fdgui.figures.principles.common.risk_plots import HELD_OUT_ISE_LABEL, draw_risk_figures
from fdgui.figures.principles.folds import FOLDS_TAB, can_draw_folds, draw_block_boundaries
from fdgui.figures.tabs import ComputedTab

_FACTOR_TEX = {
    "fpe": r"\frac{1 + p}{1 - p}",
    "gcv": r"(1 - p)^{-2}",
    "shibata": r"(1 + 2p)",
    "schwarz": r"\left(1 + \ln n \frac{p}{1 - p}\right)",
    "vc": r"\left(1 - \sqrt{p - p \ln p + \frac{\ln n}{2n}}\right)_+^{-1}",
}


def _format_method_name(context: LearnerContext[ResamplingResult]) -> str:
    principle = context.principle_result.principle
    if principle.method in PENALIZATION_FACTORS:
        return MathText(METHOD_TITLES[principle.method] + " × R_{emp}")
    fold_count = min(principle.folds, context.snapshot.sample.n)
    return f"{fold_count}-fold" if principle.method == "k_fold" else METHOD_TITLES[principle.method]


def _draw_estimate_tab(
    context: LearnerContext[ResamplingResult], path_risks: PathRisks
) -> list[Plot]:
    result, name = context.principle_result, _format_method_name(context)
    curves = [CandidateCurve(name, result.estimates, error=result.standard_errors)]
    if not result.is_squared_error:
        return draw_risk_figures(context, path_risks, "Minimum estimated risk", curves)
    y = build_axis_around_minima(HELD_OUT_ISE_LABEL, curves, from_zero=False, min_padding=0)
    y = zoom_to_minimum(y, result.estimates) or y
    title = "Minimum held-out error"
    return [
        draw_candidate_figure(context, context.candidate_path, title, y, curves),
        *draw_risk_figures(context, path_risks, ""),
    ]


def _build_formula(context: LearnerContext[ResamplingResult]) -> list[FormulaTerm]:
    result = context.principle_result
    method = result.principle.method
    estimate, sample = result.estimates[context.candidate_index], context.snapshot.sample
    if method in PENALIZATION_FACTORS:
        estimate = zero_if_exact_fit(context, estimate)
    elif sample.task == "regression" and estimate <= sample.rounding_error:
        estimate = 0
    estimate_term = build_value_term(estimate)
    if method in PENALIZATION_FACTORS:
        p = context.learner_result.model.complexity / context.snapshot.sample.n
        return [
            FormulaTerm(rf"\hat R = {_FACTOR_TEX[method]}"),
            FormulaTerm(r"\, R_{\mathrm{emp}}", colour="sample"),
            estimate_term,
            FormulaTerm(r"\qquad p = h/n"),
            build_value_term(p, digits=3),
        ]
    if result.is_squared_error:
        tex = r"\mathrm{mean}_i \left[ \int f_{-i}^2 - 2 f_{-i}(x_i) \right]"
        return [
            FormulaTerm(tex),
            estimate_term,
            _HELD_OUT_DEFINITION_TERM,
        ]
    loss = {
        "regression": get_loss_tex(context).replace("f(x_i)", "f_{-i}(x_i)"),
        "classification": r"I(y_i \ne f_{-i}(x_i))",
        "density": r"-\ln f_{-i}(x_i)",
    }[context.scene.task]
    return [
        FormulaTerm(rf"\hat R = \mathrm{{mean}}_i \; {loss}"),
        estimate_term,
        _HELD_OUT_DEFINITION_TERM,
    ]


_HELD_OUT_DEFINITION_TERM = FormulaTerm(
    r"\qquad f_{-i} \text{ is fitted without the held-out point } i", colour="muted"
)


def _add_held_out_markers(
    learner: LearnerContext[ResamplingResult],
    context: PlotContext,
    grid: EvaluationGrid,
    plot: Plot,
) -> Plot:
    principle = learner.principle_result.principle
    if principle.method in ORDERED_METHODS and can_draw_folds(learner):
        is_along_first_input = plot.figure.x.label == context.sample.names.inputs[0]
        return add_marks_below(plot, *draw_block_boundaries(learner) * is_along_first_input)
    if principle.method != "hold_out" or context.sample.n > MAX_RESIDUAL_LINES:
        return plot
    (rows,) = principle.select_held_out_rows(context.sample, context.snapshot.streams)
    x, y = get_plot_coordinates(context.sample.take_rows(rows))
    return add_marks_above(
        plot, Markers(x, y, "foreground", "ring", 12, legend="Validation points")
    )


PRINCIPLE_VIEW: PrincipleView[ResamplingResult] = PrincipleView(
    [ComputedTab("estimate", "Estimate", compute_path_risks, _draw_estimate_tab), FOLDS_TAB],
    _build_formula,
    _add_held_out_markers,
)
