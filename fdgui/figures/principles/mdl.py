"""The view of MDL: stacked code lengths of each model and of its errors."""

import numpy as np

from engine.diagnostics.candidate_risks import (
    PathRisks,
    compute_path_risks,
)
from engine.models.capabilities import EncodableFamily
from engine.principles.mdl import MDLResult
from fdgui.figures.interaction import Plot
from fdgui.figures.marks import Axis, Bars, FormulaTerm, Mark, ReferenceLine
from fdgui.figures.number_format import format_compact
from fdgui.figures.principle_view import LearnerContext, PrincipleView
from fdgui.figures.principles.common.candidate_axis import CandidateAxis
from fdgui.figures.principles.common.candidate_plots import (
    VACUOUS_BOUND_LINE,
    CandidateCurve,
    draw_candidate_figure,
    zoom_to_minimum,
)
from fdgui.figures.principles.common.formula_terms import build_confidence_term, build_value_term
from fdgui.figures.principles.common.risk_plots import draw_risk_figures
from fdgui.figures.tabs import ComputedTab

# The distribution used to encode residuals, by loss kind.
_RESIDUAL_CODE_NAMES = {
    "squared": "Gaussian",
    "absolute": "Laplace",
    "huber": "Huber",
    "epsilon_insensitive": "flat-topped Laplace",
}


def _draw_code_length_tab(context: LearnerContext[MDLResult], path_risks: PathRisks) -> list[Plot]:
    candidate_path, result = context.candidate_path, context.principle_result
    total_bits, raw_bits = result.total_bits, result.raw_bits
    is_finite = np.isfinite(total_bits)
    left, right = (
        edges[is_finite] for edges in CandidateAxis.from_path(candidate_path).compute_bar_edges()
    )
    data_bits, finite_total_bits = result.data_bits[is_finite], total_bits[is_finite]
    y_max = min(max(finite_total_bits.max(), raw_bits), 2 * max(finite_total_bits[0], raw_bits))
    y = Axis("Bits", (0, 1.18 * y_max))
    y = zoom_to_minimum(y, total_bits, result.data_bits, min_visible_fraction=0.1) or y
    # Stack the model bits on top, so that a zoomed axis still shows both components.
    marks: list[Mark] = [
        Bars(left, right, 0 * data_bits, data_bits, "sample", 0.45, legend="Errors"),
        Bars(left, right, data_bits, finite_total_bits, "foreground", 0.6, legend="Model"),
    ]
    if y.range[0] < raw_bits < y.range[1]:
        legend = "Constant model" if context.scene.task == "regression" else "Uncompressed"
        marks.append(
            ReferenceLine(raw_bits, "muted", is_vertical=False, dash="dotted", legend=legend)
        )
    title = "The shortest message"
    if context.scene.task == "regression":
        title = f"Fewest bits, {_RESIDUAL_CODE_NAMES[context.loss.get_kind()]} code"
    bar_plot = draw_candidate_figure(
        context, candidate_path, title, y, [CandidateCurve("Total", total_bits)], marks
    )
    return [bar_plot, *draw_risk_figures(context, path_risks, "")]


def _draw_bound_tab(context: LearnerContext[MDLResult], path_risks: PathRisks) -> list[Plot]:
    candidate_path, result = context.candidate_path, context.principle_result
    assert result.bounds is not None
    curves = [
        CandidateCurve("Compression", result.compression, "foreground", "dotted"),
        CandidateCurve("Bound on R", result.bounds),
    ]
    y = Axis("", (-0.05, max(1.3, 1.3 * min(result.bounds.min(), 3))))
    bound_plot = draw_candidate_figure(
        context, candidate_path, "Compression bounds the risk", y, curves, [VACUOUS_BOUND_LINE]
    )
    return [bound_plot, *draw_risk_figures(context, path_risks, "")]


def _build_formula(context: LearnerContext[MDLResult]) -> list[FormulaTerm]:
    result, index = context.principle_result, context.candidate_index
    is_exact = isinstance(context.principle_result.family, EncodableFamily)
    exact_tex = r"\ell = \log_2 m" if result.bounds is None else r"\ell = \lceil \log_2 m \rceil"
    terms = [
        FormulaTerm(exact_tex if is_exact else r"\ell = \frac{h}{2} \log_2 n"),
        FormulaTerm(r"\; + \; \ell(\mathrm{data} \mid \mathrm{model})", colour="sample"),
    ]
    if not np.isfinite(result.total_bits[index]):
        return [
            *terms,
            FormulaTerm(text=f"   {_explain_infinite_code_length(context)}", colour="warning"),
        ]
    # Rounded so that the printed sum adds up.
    total_bits, model_bits = round(result.total_bits[index]), round(result.model_bits[index])
    terms += [
        FormulaTerm(text=f" = {model_bits:,}"),
        FormulaTerm(text=f" + {total_bits - model_bits:,}", colour="sample"),
        FormulaTerm(text=f" = {total_bits:,} bits"),
        FormulaTerm(r"\qquad \mathrm{compression}"),
        build_value_term(result.compression[index], digits=3),
    ]
    if precision := result.precision:
        encoded_variable = "y" if context.scene.task == "regression" else "x"
        terms.append(
            FormulaTerm(
                text=f", with {encoded_variable} in steps of {format_compact(precision, 2)}",
                colour="muted",
            )
        )
    if result.bounds is not None:
        terms += [
            FormulaTerm(r"\qquad R < 2 \left(\frac{\ell}{n} \ln 2 - \frac{\ln \eta}{n}\right)"),
            build_value_term(result.bounds[index], digits=3),
            build_confidence_term(result.principle.eta),
        ]
    return terms


def _explain_infinite_code_length(context: LearnerContext[MDLResult]) -> str:
    h = context.candidate_path.models[context.candidate_index].complexity
    n = context.snapshot.sample.n
    if h > n / 2 and not isinstance(context.principle_result.family, EncodableFamily):
        limit_text, h_text = format_compact(n / 2, 6), format_compact(h)
        return f"Left out: this code length holds for h ≤ n/2 = {limit_text}, and h = {h_text}."
    return "Left out: its error rate is above a guess's."


PRINCIPLE_VIEW: PrincipleView[MDLResult] = PrincipleView(
    [
        ComputedTab("bits", "Bits", compute_path_risks, _draw_code_length_tab),
        ComputedTab(
            "bound",
            "Bound",
            compute_path_risks,
            _draw_bound_tab,
            lambda context: context.principle_result.bounds is not None,
        ),
    ],
    _build_formula,
)
