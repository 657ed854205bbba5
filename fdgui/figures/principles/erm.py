"""The view of empirical risk minimization."""

from engine.selection.principle import PrincipleResult
from fdgui.figures.marks import FormulaTerm
from fdgui.figures.principle_view import LearnerContext, PrincipleView
from fdgui.figures.principles.common.formula_terms import (
    build_empirical_risk_terms,
    build_value_term,
    format_mean_loss_tex,
)
from fdgui.figures.principles.common.loss_plot import LOSS_TAB
from fdgui.figures.principles.common.risk_plots import COMPLEXITY_TAB, STEPS_TAB
from fdgui.figures.principles.common.risk_surface import SURFACE_TAB
from fdgui.figures.principles.common.unbounded_likelihood import (
    UNBOUNDED_LIKELIHOOD_TAB,
    add_snap_overlay,
)


def _build_formula(context: LearnerContext) -> list[FormulaTerm]:
    family, model = context.principle_result.family, context.learner_result.model
    penalty = family.compute_norm_penalty(model, context.snapshot.sample, context.loss)
    if penalty is None:
        return build_empirical_risk_terms(context)
    strength, norm = penalty
    risks = context.risks
    return [
        FormulaTerm(format_mean_loss_tex(context), colour="sample"),
        FormulaTerm(r"\; + \lambda \|f\|^2"),
        build_value_term(risks.training_loss, "sample", digits=3),
        build_value_term(strength, prefix=" + ", digits=3),
        build_value_term(norm, prefix=" · ", digits=3),
        build_value_term(risks.training_loss + strength * norm, digits=3),
    ]


PRINCIPLE_VIEW: PrincipleView[PrincipleResult] = PrincipleView(
    (COMPLEXITY_TAB, UNBOUNDED_LIKELIHOOD_TAB, LOSS_TAB, SURFACE_TAB, STEPS_TAB),
    _build_formula,
    add_snap_overlay,
)
