"""The view of Bayesian inference: evidence, posterior, and the penalty equivalent to MAP."""

from engine.posteriors.posterior import Posterior
from engine.principles.bayes import BayesResult
from fdgui.figures.marks import FormulaTerm
from fdgui.figures.number_format import format_fixed, format_number
from fdgui.figures.principle_view import LearnerContext, PrincipleView
from fdgui.figures.principles.common.formula_terms import build_value_term

from .accessors import get_displayed_posterior, is_model_average, is_sampled
from .chain_plots import CHAIN_TABS
from .evidence_plots import EVIDENCE_TAB, ODDS_TAB, PRIOR_WIDTH_TAB
from .parameter_plots import POSTERIOR_TAB
from .predictive_plots import MAP_TAB, PREDICTIVE_BAND_TAB, add_bayes_overlay, list_view_options

_HYPERPARAMETER_SYMBOLS = {"prior_width": "τ", "noise": "σ"}


def _build_monte_carlo_formula(posterior: Posterior) -> list[FormulaTerm]:
    evidence, error = (
        format_fixed(v, 2) for v in (posterior.log_evidence, posterior.log_evidence_error)
    )
    terms = [
        FormulaTerm(r"f(x) \approx \frac{1}{S} \sum_s f(x, w_s)"),
        FormulaTerm(r"\qquad \ln P(Z)"),
        FormulaTerm(text=f" = {evidence} ± {error}"),
    ]
    if r_hat := posterior.facts.get("r_hat"):
        size = posterior.facts["effective_sample_size"]
        text = f"     R-hat {r_hat:.2f},  effective sample size {size:,.0f}"
        terms.append(FormulaTerm(text=text, colour="muted"))
    return terms


def _build_formula(context: LearnerContext[BayesResult]) -> list[FormulaTerm]:
    if is_model_average(context):
        return [
            FormulaTerm(
                r"f(x) = \sum_M P(M \mid Z) \, f_M(x), \quad P(M \mid Z) \propto P(Z \mid M)"
            ),
            FormulaTerm(r"\qquad \ln P(Z)"),
            build_value_term(context.principle_result.facts["log_evidence"]),
        ]
    posterior = get_displayed_posterior(context)
    if is_sampled(context):
        return _build_monte_carlo_formula(posterior)
    is_approximate = context.scene.task == "classification"
    log_occam_factor = posterior.log_evidence - posterior.log_likelihood
    terms = [
        FormulaTerm(r"\ln P(Z) \approx \;" if is_approximate else r"\ln P(Z) = \;"),
        FormulaTerm(r"\ln P(Z \mid w^*)", colour="sample"),
        FormulaTerm(r"\; + \ln \mathrm{Occam}"),
        # Use the same decimal places, so that the sum is easy to check.
        FormulaTerm(text=f" = {format_fixed(posterior.log_likelihood, 2)}", colour="sample"),
        FormulaTerm(
            text=f" {'−' if log_occam_factor < 0 else '+'} {format_fixed(abs(log_occam_factor), 2)}"
        ),
        FormulaTerm(text=f" = {format_fixed(posterior.log_evidence, 2)}"),
    ]
    if strength := posterior.facts.get("equal_strength"):
        ratio_tex = r"\frac{1}{2 n \tau^2}" if is_approximate else r"\frac{\sigma^2}{n \tau^2}"
        # The controls show the selected model's τ and σ; the displayed candidate's may differ.
        hyperparameter_texts = [
            f"{symbol} = {format_number(posterior.hyperparameters[key], 3)}"
            for key, symbol in _HYPERPARAMETER_SYMBOLS.items()
            if key in posterior.hyperparameters
        ]
        terms += [
            FormulaTerm(rf"\qquad \mathrm{{MAP}}: \; \lambda = {ratio_tex}", colour="muted"),
            build_value_term(strength, "muted", digits=3),
            FormulaTerm(text=f"  ({', '.join(hyperparameter_texts)})", colour="muted"),
        ]
    return terms


PRINCIPLE_VIEW: PrincipleView[BayesResult] = PrincipleView(
    (
        *CHAIN_TABS,
        EVIDENCE_TAB,
        ODDS_TAB,
        POSTERIOR_TAB,
        PRIOR_WIDTH_TAB,
        MAP_TAB,
        PREDICTIVE_BAND_TAB,
    ),
    _build_formula,
    add_bayes_overlay,
    list_view_options,
)
