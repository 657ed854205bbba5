"""The view of maximum likelihood: the noise model, and the loss −ln p that it implies."""

import numpy as np

from engine.core.sample import Array
from engine.models.losses import AbsoluteLoss, LogisticLoss
from engine.principles.maximum_likelihood import (
    LikelihoodEstimate,
    compute_likelihood,
    evaluate_noise_density,
)
from engine.selection.principle import PrincipleResult
from fdgui.figures.evaluation_grid import pad_range
from fdgui.figures.interaction import Plot
from fdgui.figures.marks import Axis, Bars, Figure, FormulaTerm, Line
from fdgui.figures.number_format import format_number
from fdgui.figures.principle_view import LearnerContext, PrincipleView
from fdgui.figures.principles.common.formula_terms import build_value_term, get_mean_loss_symbol_tex
from fdgui.figures.principles.common.loss_plot import (
    LOSS_TAB,
    LossProfile,
    compute_loss_profile,
    draw_loss_figure,
    draw_points_on_curve,
)
from fdgui.figures.principles.common.risk_plots import COMPLEXITY_TAB, STEPS_TAB
from fdgui.figures.principles.common.risk_surface import LIKELIHOOD_TAB, SURFACE_TAB
from fdgui.figures.principles.common.unbounded_likelihood import (
    UNBOUNDED_LIKELIHOOD_TAB,
    add_snap_overlay,
)
from fdgui.figures.tabs import Tab
from fdgui.figures.tasks.main_plot import build_message_figure


def _compute_fit_likelihood(context: LearnerContext) -> LikelihoodEstimate:
    """Return the likelihood of the displayed fit."""
    risks = context.risks
    return compute_likelihood(context.snapshot.sample, context.loss, risks.training_loss)


def _get_scale_symbol(context: LearnerContext) -> str:
    return "b" if isinstance(context.loss, AbsoluteLoss) else "σ"


def _draw_residual_histogram(context: LearnerContext, profile: LossProfile) -> Plot:
    loss, scale = context.loss, _compute_fit_likelihood(context).noise_scale
    if not scale:
        return build_message_figure("Every residual is zero, so there is no noise left to model.")
    # Use an odd bin count, to centre a bin on zero, and bins no wider than about the noise scale.
    half_bin_count = max(profile.point_values.size**0.4, min(profile.limits[1] / scale, 100))
    heights, edges = np.histogram(
        profile.point_values, 2 * round(half_bin_count) + 1, profile.limits, density=True
    )
    x = np.linspace(*profile.limits, 601)
    density = evaluate_noise_density(loss, scale, x)
    marks = (
        Bars(
            edges[:-1],
            edges[1:],
            np.zeros_like(heights),
            heights,
            "sample",
            0.4,
            legend="Residuals",
        ),
        Line(
            x,
            density,
            "foreground",
            2.5,
            legend=f"p, with {_get_scale_symbol(context)} = {format_number(scale, 3)}",
        ),
    )
    y = Axis("Density", (0, 1.08 * max(heights.max(), density.max())))
    return Plot(
        Figure(Axis(profile.label, profile.limits), y, marks, loss.likelihoods["regression"])
    )


def _draw_label_probabilities(context: LearnerContext, profile: LossProfile) -> Plot:
    def compute_probability(margin: Array) -> Array:
        return np.asarray(np.exp(-profile.loss_function(margin)))

    sample, x = context.snapshot.sample, np.linspace(*profile.limits, 301)
    marks = (
        Line(x, compute_probability(x), "foreground", 2.5),
        *draw_points_on_curve(profile, sample, compute_probability),
    )
    title = f"{'Bernoulli' if sample.class_count == 2 else 'Categorical'} labels"
    y = Axis("p = P(y | x)", pad_range((0, 1), 0.08))
    return Plot(Figure(Axis(profile.label, profile.limits), y, marks, title))


def _draw_noise_tab(context: LearnerContext) -> list[Plot]:
    profile, loss = compute_loss_profile(context), context.loss
    draw_noise_model = (
        _draw_label_probabilities if isinstance(loss, LogisticLoss) else _draw_residual_histogram
    )
    title = f"−ln p gives the {loss.format_caption()}"
    return [
        draw_noise_model(context, profile),
        draw_loss_figure(context, profile, title, include_zero_one=False),
    ]


def _has_noise_model(context: LearnerContext) -> bool:
    return context.scene.task == "regression" or isinstance(context.loss, LogisticLoss)


def _build_formula(context: LearnerContext) -> list[FormulaTerm]:
    log_likelihood, scale = _compute_fit_likelihood(context)
    if scale is None:
        classification_tex = r"P(y_i \mid x_i)" if _has_noise_model(context) else "f(x_i, y_i)"
        likelihood_tex = classification_tex if context.scene.task == "classification" else "f(x_i)"
        return [
            FormulaTerm(
                rf"\ln \mathcal{{L}} = \sum_i \ln {likelihood_tex} = "
                f"{{-}}n {get_mean_loss_symbol_tex(context)}"
            ),
            build_value_term(log_likelihood),
        ]
    if _get_scale_symbol(context) == "b":
        constant_tex, loss_sum_tex = r"{-}n \ln 2b - \frac{1}{b}", r"\sum_i |y_i - f(x_i)|"
    else:
        constant_tex = r"{-}\frac{n}{2} \ln 2\pi\sigma^2 - \frac{1}{2\sigma^2}"
        loss_sum_tex = r"\sum_i (y_i - f(x_i))^2"
    return [
        FormulaTerm(rf"\ln \mathcal{{L}} = {constant_tex}"),
        FormulaTerm(loss_sum_tex, colour="sample"),
        build_value_term(log_likelihood),
        build_value_term(scale, prefix=f"  at {_get_scale_symbol(context)} = ", digits=3),
    ]


PRINCIPLE_VIEW: PrincipleView[PrincipleResult] = PrincipleView(
    (
        LIKELIHOOD_TAB,
        UNBOUNDED_LIKELIHOOD_TAB,
        Tab("noise", "Noise", _draw_noise_tab, _has_noise_model),
        LOSS_TAB._replace(is_applicable=lambda context: not _has_noise_model(context)),
        SURFACE_TAB,
        COMPLEXITY_TAB,
        STEPS_TAB,
    ),
    _build_formula,
    add_snap_overlay,
)
