"""The view of penalization: risks, penalty and weights along the regularization path."""

import numpy as np

from engine.core.sample import Array
from engine.diagnostics.candidate_risks import (
    PathRisks,
)
from engine.diagnostics.regularization import (
    PenaltyTradeOff,
    compute_penalty_trade_off,
    compute_regularization_path,
    compute_regularization_risks,
)
from engine.models.capabilities import PenalizableFamily
from engine.models.linear_model import LinearModel
from engine.principles.penalization import (
    FOLD_COUNT,
    PenalizationResult,
    RegularizationPath,
)
from engine.selection.principle import CandidatePath
from fdgui.figures.evaluation_grid import pad_range
from fdgui.figures.interaction import Plot
from fdgui.figures.marks import Axis, FormulaTerm, MathText, TextLabel
from fdgui.figures.principle_view import LearnerContext, PrincipleView
from fdgui.figures.principles.common.candidate_axis import CandidateAxis
from fdgui.figures.principles.common.candidate_plots import (
    CandidateCurve,
    draw_candidate_figure,
    draw_column_curves,
)
from fdgui.figures.principles.common.formula_terms import (
    build_value_term,
    get_mean_loss_symbol,
    get_mean_loss_symbol_tex,
)
from fdgui.figures.principles.common.risk_plots import draw_risk_figures
from fdgui.figures.tabs import ComputedTab

_MAX_WEIGHTS, _MAX_WEIGHT_LABELS = 60, 6
# As multiples of the largest weight near the displayed λ: the minimum distance between two labels,
# and the largest weight that leaves room for its label.
_LABEL_SEPARATION, _LABEL_REACH = 0.15, 1.1


def _get_strength_and_penalty(context: LearnerContext[PenalizationResult]) -> tuple[float, float]:
    """Return λ and Φ of the displayed fit."""
    result, index = context.principle_result, context.candidate_index
    if result.path_penalties is None:
        assert result.principle.strength
        return result.principle.strength, result.facts["penalty"]
    return float(context.candidate_path.values[index]), float(result.path_penalties[index])


def _draw_risk_tab(
    context: LearnerContext[PenalizationResult], path_risks: PathRisks
) -> list[Plot]:
    result = context.principle_result
    if result.estimates is None:
        return draw_risk_figures(context, path_risks, "Risk along the path")
    name = "Leave-one-out" if result.uses_leave_one_out else f"{FOLD_COUNT}-fold"
    estimate = CandidateCurve(name, result.estimates.values, error=result.estimates.errors)
    return draw_risk_figures(context, path_risks, "λ with the minimum estimated risk", [estimate])


def _draw_trade_off_tab(
    context: LearnerContext[PenalizationResult], trade_off: PenaltyTradeOff
) -> list[Plot]:
    (candidate_path, penalties, _), training_losses = trade_off
    risks = context.risks
    penalty_terms = np.array(candidate_path.values) * penalties
    current_penalty_term = float(np.prod(_get_strength_and_penalty(context)))
    objective_curves = [
        CandidateCurve(
            MathText(get_mean_loss_symbol(context)),
            training_losses,
            "sample",
            current_value=risks.training_loss,
        ),
        CandidateCurve("+ λΦ", penalty_terms, "foreground", "dotted", current_penalty_term),
        CandidateCurve(
            MathText("= R_{pen}"),
            training_losses + penalty_terms,
            current_value=risks.training_loss + current_penalty_term,
        ),
    ]
    h = np.array([model.complexity for model in candidate_path.models])
    complexity_curves = [
        CandidateCurve(
            "Effective degrees of freedom",
            h,
            context.colour,
            current_value=context.learner_result.model.complexity,
        )
    ]
    y_max = float((training_losses + penalty_terms).max()) or 1.0
    return [
        draw_candidate_figure(
            context,
            candidate_path,
            "Fit against penalty",
            Axis("Training loss", (-0.04 * y_max, 1.15 * y_max), is_risk=True),
            objective_curves,
        ),
        draw_candidate_figure(
            context, candidate_path, "", Axis("h", (0, 1.2 * h.max())), complexity_curves
        ),
    ]


def _draw_weights_tab(
    context: LearnerContext[PenalizationResult], path: RegularizationPath
) -> list[Plot]:
    candidate_path = path.candidate_path
    weight_matrix = np.array(
        [m.weights[..., 1:].ravel() for m in candidate_path.models if isinstance(m, LinearModel)]
    )
    weight_indices = np.argsort(-np.abs(weight_matrix).max(axis=0))[:_MAX_WEIGHTS]
    weight_matrix = weight_matrix[:, weight_indices]
    # Weights can diverge as λ → 0, so set the y range from candidates up to just past this one.
    last_index = (
        CandidateAxis.from_path(candidate_path).find_nearest_index(
            _get_strength_and_penalty(context)[0]
        )
        + len(candidate_path.values) // 8
    )
    max_weight = float(np.abs(weight_matrix[: last_index + 1]).max()) or float(
        np.abs(weight_matrix).max()
    )
    lines = draw_column_curves(
        context, candidate_path, weight_matrix, "Each weight but the constant"
    )
    axis = Axis("w", pad_range((-max_weight, max_weight), 0.12))
    labels = _draw_weight_labels(context, candidate_path, weight_matrix, weight_indices, max_weight)
    return [
        draw_candidate_figure(
            context, candidate_path, "The weights grow as λ falls", axis, [], [lines, *labels]
        )
    ]


def _draw_weight_labels(
    context: LearnerContext[PenalizationResult],
    candidate_path: CandidatePath,
    weight_matrix: Array,
    weight_indices: Array,
    max_weight: float,
) -> list[TextLabel]:
    """Name the largest weights, each at the last λ where its curve is within ±`max_weight`.

    `weight_indices` are those of the columns of `weight_matrix` among the non-constant weights.
    """
    model, names = candidate_path.models[0], context.snapshot.sample.names
    assert isinstance(model, LinearModel)
    positions = CandidateAxis.from_path(candidate_path).compute_positions()
    min_separation = _LABEL_SEPARATION * max_weight
    labels: list[TextLabel] = []
    for weights, weight_index in zip(weight_matrix.T, weight_indices.tolist(), strict=True):
        class_index, term_index = divmod(weight_index, model.basis.size - 1)
        is_visible = np.logical_and.accumulate(np.abs(weights) <= max_weight * _LABEL_REACH)
        row_index = int(is_visible.sum()) - 1
        y = float(weights[row_index])
        is_crowded = any(abs(y - other) < min_separation for other in (0, *(m.y for m in labels)))
        # The weights of two classes are opposite, so the second class's label serves both.
        if is_crowded or (len(names.classes) == 2 and class_index < len(model.weights) - 1):
            continue
        text = model.basis.format_term(term_index + 1, names.inputs)
        if len(names.classes) > 2:
            text = f"{names.classes[class_index]}: {text}"
        anchor = 1, 1.1 if y > 0 else -0.1  # clear of the curve, on the side away from zero
        labels.append(TextLabel(float(positions[row_index]), y, text, anchor=anchor))
    return labels[:_MAX_WEIGHT_LABELS]


def _has_weights(context: LearnerContext[PenalizationResult]) -> bool:
    model = context.learner_result.model
    return isinstance(model, LinearModel) and model.basis.size > 1


def _build_formula(context: LearnerContext[PenalizationResult]) -> list[FormulaTerm]:
    strength, penalty = _get_strength_and_penalty(context)
    risks = context.risks
    family = context.principle_result.family
    assert isinstance(family, PenalizableFamily)
    tex, description = {
        "l2": (
            r"\sum_{j \ge 1} w_j^2",
            f", {family.describe_l2_penalty(context.snapshot.sample.input_count)}",
        ),
        "l1": (r"\sum_{j \ge 1} |w_j|", ""),
        "roughness": (r"\mathrm{mean} \; (f'')^2", ", in and near the sample's range, as [−1, 1]"),
    }[context.principle_result.penalty]
    return [
        FormulaTerm(r"R_{\mathrm{pen}} = \;"),
        FormulaTerm(get_mean_loss_symbol_tex(context), colour="sample"),
        FormulaTerm(r"\; + \lambda \Phi"),
        build_value_term(risks.training_loss, "sample", digits=3),
        build_value_term(strength, prefix=" + ", digits=3),
        build_value_term(penalty, prefix=" · ", digits=3),
        build_value_term(risks.training_loss + strength * penalty, digits=3),
        FormulaTerm(rf"\qquad \Phi = {tex}", colour="muted"),
        FormulaTerm(text=description, colour="muted"),
    ]


PRINCIPLE_VIEW: PrincipleView[PenalizationResult] = PrincipleView(
    [
        ComputedTab("risk", "Risk", compute_regularization_risks, _draw_risk_tab),
        ComputedTab("trade_off", "Trade-off", compute_penalty_trade_off, _draw_trade_off_tab),
        ComputedTab(
            "weights", "Weights", compute_regularization_path, _draw_weights_tab, _has_weights
        ),
    ],
    _build_formula,
)
