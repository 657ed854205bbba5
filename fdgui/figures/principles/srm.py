"""The view of SRM: the risk bound for each element of the structure, and the nested sets."""

import numpy as np

from engine.diagnostics.candidate_risks import (
    PathRisks,
    compute_path_risks,
)
from engine.models.capabilities import OrderedFamily
from engine.principles.srm import WORST_CASE_CONSTANTS, SRMResult
from engine.selection.penalization_factors import compute_vc_epsilon, compute_vc_factor
from fdgui.figures.interaction import Plot, SceneEdits
from fdgui.figures.marks import (
    Axis,
    Band,
    Figure,
    FormulaTerm,
    Line,
    Mark,
    MathText,
    TextLabel,
)
from fdgui.figures.number_format import format_compact, format_number
from fdgui.figures.principle_view import LearnerContext, PrincipleView
from fdgui.figures.principles.common.candidate_axis import CandidateAxis
from fdgui.figures.principles.common.candidate_plots import (
    VACUOUS_BOUND_LINE,
    CandidateCurve,
    draw_candidate_figure,
    zoom_to_minimum,
)
from fdgui.figures.principles.common.formula_terms import (
    build_confidence_term,
    build_value_term,
    zero_if_exact_fit,
)
from fdgui.figures.principles.common.risk_plots import draw_risk_figures, format_criterion_label
from fdgui.figures.tabs import ComputedTab, Tab

_MAX_NESTED_SETS = 7


def _is_bound_guaranteed(context: LearnerContext[SRMResult]) -> bool:
    """Return whether the bound's assumptions hold. Never in regression, where c is heuristic."""
    srm, classes = context.principle_result.principle, context.snapshot.sample.class_count
    return (srm.a1, srm.a2) == WORST_CASE_CONSTANTS and classes == 2 and _is_nested(context)


def _draw_bound_tab(context: LearnerContext[SRMResult], path_risks: PathRisks) -> list[Plot]:
    candidate_path, result = context.candidate_path, context.principle_result
    empirical, bound = result.empirical_risks, result.bounds
    curves = [
        CandidateCurve(MathText("R_{emp}"), empirical, "sample"),
        CandidateCurve("+ confidence term", bound - empirical, "foreground", "dotted"),
        CandidateCurve("= bound", bound),
    ]
    finite = bound[np.isfinite(bound)]
    y_max = (
        min(1.25 * max(finite[0], 1.6 * finite.min()), 1.1 * finite.max())
        if len(finite)
        else 1.2 * empirical.max()
    )
    y_max = y_max or 1.0
    marks: list[Mark] = []
    if context.scene.task == "classification" and y_max > 1:
        marks.append(VACUOUS_BOUND_LINE)
    y = Axis(format_criterion_label(context) or "Bound", (-0.04 * y_max, y_max), is_risk=True)
    if zoomed_axis := zoom_to_minimum(y, bound, empirical):
        # The confidence term is below the zoomed range, so draw it as a band under the bound.
        is_finite, term_name = np.isfinite(bound), curves.pop(1).name
        x = CandidateAxis.from_path(candidate_path).compute_positions()[is_finite]
        y = zoomed_axis
        marks = [
            Band(x, empirical[is_finite], bound[is_finite], "foreground", 0.1, legend=term_name)
        ]
    title = (
        "Minimum guaranteed risk" if _is_bound_guaranteed(context) else "Minimum bound, a heuristic"
    )
    return [
        draw_candidate_figure(context, candidate_path, title, y, curves, marks),
        *draw_risk_figures(context, path_risks, ""),
    ]


def _draw_structure_tab(context: LearnerContext[SRMResult]) -> list[Plot]:
    """Draw the structure as nested ovals, each labelled with its h and its risk bound."""
    candidate_path = context.candidate_path
    result = context.principle_result
    selected_index = context.principle_result.selected_index or 0
    first_index = max(
        min(selected_index - _MAX_NESTED_SETS // 2, len(candidate_path.values) - _MAX_NESTED_SETS),
        0,
    )
    displayed_indices = range(
        first_index, min(first_index + _MAX_NESTED_SETS, len(candidate_path.values))
    )
    angles = np.linspace(0, np.pi, 120)
    marks: list[Mark] = []
    for height, index in reversed(list(enumerate(displayed_indices, 2))):
        # All ovals touch y = 0. Each label goes between its oval's top and the next smaller one's.
        x = (0.55 + 0.45 * height / (len(displayed_indices) + 1)) * -np.cos(angles)
        half_height_fraction = np.sin(angles) ** 0.5
        low, high = height / 2 * (1 - half_height_fraction), height / 2 * (1 + half_height_fraction)
        colour = context.colour if index == context.candidate_index else "sample"
        marks += [
            Band(x, low, high, "background", 1),
            Band(x, low, high, colour, 0.16 if index == context.candidate_index else 0.04),
            Line(
                np.r_[x, x[::-1]],
                np.r_[low, high[::-1]],
                colour,
                2.5 if index == context.candidate_index else 1.2,
            ),
        ]
    for height, index in enumerate(displayed_indices, 2):
        name = candidate_path.field_info.format_value(candidate_path.values[index])
        h, bound = result.vc_dimensions[index], result.bounds[index]
        text = f"{name}, h = {format_compact(h)}: R ≤ {format_number(bound, 2)}"
        marks.append(
            TextLabel(0, height - 0.62, text + " ◀" * (index == selected_index), anchor=(0.5, 0.5))
        )

    def select_candidate(_: float, y: float) -> SceneEdits:
        return {
            "view.candidate": displayed_indices[int(np.clip(y - 1, 0, len(displayed_indices) - 1))]
        }

    x_axis = Axis("", (-1.03, 1.03), ticks=())
    y_axis = Axis("", (-0.1, len(displayed_indices) + 1.1), ticks=())
    title = MathText("The structure S_{1} ⊂ S_{2} ⊂ …")
    return [Plot(Figure(x_axis, y_axis, tuple(marks), title)).with_click(select_candidate)]


def _is_nested(context: LearnerContext[SRMResult]) -> bool:
    family = context.principle_result.family
    return isinstance(family, OrderedFamily) and family.is_nested


def _build_formula(context: LearnerContext[SRMResult]) -> list[FormulaTerm]:
    result, index = context.principle_result, context.candidate_index
    h = result.vc_dimensions[index]
    empirical = zero_if_exact_fit(context, result.empirical_risks[index])
    bound = zero_if_exact_fit(context, result.bounds[index])
    srm, n = context.principle_result.principle, context.snapshot.sample.n
    assert srm.eta
    epsilon = compute_vc_epsilon(np.array([h]), n, srm.eta, srm.a1, srm.a2)
    if context.scene.task == "regression":
        tex = rf"\, / \, (1 - {'c' * (srm.c != 1)} \sqrt{{\varepsilon}})_+"
        factor = compute_vc_factor(epsilon, srm.c)[0] if h < n else np.inf
        confidence = build_value_term(factor, prefix=" × ", digits=3)
    else:
        tex = (
            r"\; + \frac{\varepsilon}{2} "
            r"\left(1 + \sqrt{1 + 4 R_{\mathrm{emp}} / \varepsilon}\right)"
        )
        confidence = build_value_term(bound - empirical, prefix=" + ", digits=3)
    terms = [
        FormulaTerm(r"R \le \;"),
        FormulaTerm(r"R_{\mathrm{emp}}", colour="sample"),
        FormulaTerm(tex),
        build_value_term(empirical, "sample", digits=3),
        confidence,
        build_value_term(bound, digits=3),
    ]
    if h >= n:
        return [*terms, FormulaTerm(text=", as there is no bound from h = n on", colour="muted")]
    return [
        *terms,
        # A heuristic bound holds with no known probability.
        build_confidence_term(srm.eta)
        if _is_bound_guaranteed(context)
        else FormulaTerm(text=" (heuristic)", colour="muted"),
        FormulaTerm(
            r"\quad \varepsilon = \frac{a_1}{n} "
            r"\left[ h \left(\ln \frac{a_2 n}{h} + 1\right) - \ln \frac{\eta}{4} \right]",
            colour="muted",
        ),
        build_value_term(epsilon[0], "muted", digits=3),
        FormulaTerm(r", \;\; \eta" + r" = 4 / \sqrt{n}" * (srm.eta == 4 / n**0.5), colour="muted"),
        FormulaTerm(text=f" = {format_compact(srm.eta, 2)}", colour="muted"),
    ]


PRINCIPLE_VIEW: PrincipleView[SRMResult] = PrincipleView(
    [
        ComputedTab("bound", "Bound", compute_path_risks, _draw_bound_tab),
        Tab("structure", "Structure", _draw_structure_tab, _is_nested),
    ],
    _build_formula,
)
