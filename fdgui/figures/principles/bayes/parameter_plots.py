"""Plot the prior and posterior distributions of the parameters."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from engine.core.sample import Array
from engine.posteriors.normal import NormalPosterior
from engine.posteriors.weights import WeightMarginals, WeightPosterior
from engine.principles.bayes import BayesResult
from fdgui.figures.evaluation_grid import pad_range
from fdgui.figures.interaction import Interaction, Plot, Readout, SceneEdits
from fdgui.figures.marks import (
    Axis,
    Band,
    Colour,
    Figure,
    Line,
    Mark,
    Markers,
    MathText,
    Range,
    ReferenceLine,
)
from fdgui.figures.number_format import format_number
from fdgui.figures.polylines import join_segments
from fdgui.figures.principle_view import LearnerContext
from fdgui.figures.tabs import Tab

from .accessors import get_displayed_posterior, is_model_average, is_sampled

DensityFunction = Callable[[Array], Array]
_MAX_WEIGHTS = 40
_Z95 = 1.96


def _draw_prior_and_posterior(
    name: str,
    limits: Range,
    peak_range: Range,
    prior: DensityFunction | None,
    posterior: DensityFunction,
    colour: Colour,
    marks: Sequence[Mark] = (),
) -> Plot:
    """Draw both densities. `peak_range` gets extra nodes, as the posterior may be very narrow."""
    x = np.union1d(np.linspace(*limits, 241), np.linspace(*peak_range, 161).clip(*limits))
    posterior_density = posterior(x)
    y_max = 1.12 * float(posterior_density.max())
    all_marks: list[Mark] = [Band(x, 0 * x, posterior_density, colour, 0.15)]
    if prior:
        prior_density = prior(x)
        y_max = max(y_max, min(1.12 * float(prior_density.max()), 3 * y_max))
        all_marks += [
            Band(x, 0 * x, prior_density, "sample", 0.15),
            Line(x, prior_density, "sample", legend="Prior"),
        ]
    else:
        all_marks.append(
            ReferenceLine(y_max / 20, "sample", is_vertical=False, width=3, legend="Prior (flat)")
        )
    all_marks += [Line(x, posterior_density, colour, legend="Posterior"), *marks]
    return Plot(
        Figure(Axis(name, limits), Axis("Density", (-0.03 * y_max, y_max)), tuple(all_marks))
    )


def _make_normal_pdf(mean: float, sigma: float) -> DensityFunction:
    return lambda w: np.exp(-(((w - mean) / sigma) ** 2) / 2) / (sigma * np.sqrt(2 * np.pi))


def _format_weight(symbol: str, marginals: WeightMarginals, index: int) -> MathText:
    mean, sigma = marginals.means[index], marginals.standard_deviations[index]
    return MathText(f"{symbol} = {format_number(mean, 3)} ± {format_number(sigma, 2)}")


def _draw_weight_marginal(
    context: LearnerContext[BayesResult], marginals: WeightMarginals, index: int, symbol: str
) -> Plot:
    mean = float(marginals.means[index])
    sigma = float(marginals.standard_deviations[index])
    tau = marginals.prior_width
    peak_range = mean - 4 * sigma, mean + 4 * sigma
    limits = (
        (min(-3 * tau, peak_range[0]), max(3 * tau, peak_range[1]))
        if index
        else pad_range(peak_range, 0.5)
    )
    prior = _make_normal_pdf(0, tau) if index else None
    name = _format_weight(symbol, marginals, index)
    posterior = partial(marginals.distributions.compute_density, index)
    return _draw_prior_and_posterior(name, limits, peak_range, prior, posterior, context.colour)


def _draw_weight_intervals(
    context: LearnerContext[BayesResult], marginals: WeightMarginals, index: int, term_title: str
) -> Plot:
    """Draw each weight's 95% interval, except the intercept's, whose scale is unrelated."""
    j = np.arange(1, min(len(marginals.means), _MAX_WEIGHTS + 1))
    means = marginals.means[j]
    low, high = marginals.distributions.compute_interval(0.95)[j].T
    prior_half_width = _Z95 * marginals.prior_width
    x_limits, colour = np.array([0.4, j[-1] + 0.6]), context.colour
    marks = (
        Band(
            x_limits,
            np.full(2, -prior_half_width),
            np.full(2, prior_half_width),
            "sample",
            0.18,
            legend="Prior, 95%",
        ),
        ReferenceLine(0, "muted", is_vertical=False, width=1),
        Line(
            *join_segments(j, low, j, high),
            colour,
            2.5,
            legend="Posterior, 95%",
        ),
        Markers(j * 1.0, means, colour, size=7),
        Markers(j[j == index] * 1.0, means[j == index], "foreground", "ring", 15),
    )
    y_max = 1.1 * max(prior_half_width, float(np.abs([low, high]).max()))

    def find_nearest_weight(x: float) -> int:
        return int(np.clip(round(x), 1, j[-1]))

    def format_readout(x: float, _: float) -> Readout:
        i = find_nearest_weight(x)
        return [(colour, _format_weight(f"w_{{{i}}}", marginals, i))]

    def select_weight(x: float, _: float) -> SceneEdits:
        return {"view.weight": find_nearest_weight(x)}

    weight_count = len(marginals.means) - 1
    label = f"{term_title} j" + f", the first {len(j)} of {weight_count}" * (weight_count > len(j))
    x = Axis(label, (x_limits[0], x_limits[1]), integer_ticks=True)
    return Plot(
        Figure(x, Axis("w", (-y_max, y_max)), marks), Interaction(format_readout, select_weight)
    )


def _draw_weight_figures(
    context: LearnerContext[BayesResult], posterior: WeightPosterior
) -> list[Plot]:
    marginals, basis = posterior.compute_marginals(), posterior.mode.basis
    if (
        basis.size == 2
        and (line_coefficients := basis.to_power_coefficients(np.array([0.0, 1.0]))) is not None
    ):
        # The slope is proportional to the single weight, so scale its prior and posterior.
        slope_marginals = marginals.scale_by(line_coefficients[1])
        return [_draw_weight_marginal(context, slope_marginals, 1, "Slope")]
    index = context.scene.view.weight
    if index is None or index >= len(marginals.means):  # default to the largest |z| score
        z_scores = np.abs(marginals.means / marginals.standard_deviations)[1 : _MAX_WEIGHTS + 1]
        index = int(np.argmax(np.r_[-1, z_scores]))
    marginal_plot = _draw_weight_marginal(context, marginals, index, f"w_{{{index}}}")
    return (
        [marginal_plot, _draw_weight_intervals(context, marginals, index, basis.term_title)]
        if len(marginals.means) > 2
        else [marginal_plot]
    )


def _draw_mean_and_sigma(
    context: LearnerContext[BayesResult], posterior: NormalPosterior
) -> list[Plot]:
    prior_distribution = posterior.prior_distribution
    posterior_distribution = posterior.posterior_distribution
    colour = context.colour
    m0, m = float(prior_distribution.m[0]), float(posterior_distribution.m[0])
    s0, s = (
        float(np.sqrt(distribution.b[0, 0] / distribution.a))
        for distribution in (prior_distribution, posterior_distribution)
    )
    prior_half_range = 3 * s0 / prior_distribution.kappa**0.5
    posterior_half_range = 5 * s / posterior_distribution.kappa**0.5
    prior_half_range = min(prior_half_range, 12 * posterior_half_range)
    sigma_factor = float(np.exp(2.5 / np.sqrt(posterior_distribution.a)))
    mean_marks: list[Mark] = []
    sigma_marks: list[Mark] = []
    if (truth := context.snapshot.truth) and context.scene.is_shown("truth"):
        quadrature_rule = truth.get_quadrature_rule(1)
        x = quadrature_rule.x[:, 0]
        weights = quadrature_rule.weights / quadrature_rule.weights.sum()
        # Omit the true moments if heavy tails make the quadrature unreliable.
        weighted_squares = weights * (x - weights @ x) ** 2
        if weighted_squares[[x.argmin(), x.argmax()]].sum() < 0.01 * weighted_squares.sum():
            mean_marks = [ReferenceLine(float(weights @ x), "truth", dash="dashed", legend="Truth")]
            sigma_marks = [
                ReferenceLine(float(weighted_squares.sum() ** 0.5), "truth", dash="dashed")
            ]
    input_suffix = (
        ""
        if context.snapshot.sample.input_count == 1
        else f" of {context.snapshot.sample.names.inputs[0]}"
    )
    max_sigma = max(2.5 * s0, min(s * sigma_factor, 4 * s))
    return [
        _draw_prior_and_posterior(
            f"μ{input_suffix}",
            (
                min(m0 - prior_half_range, m - posterior_half_range),
                max(m0 + prior_half_range, m + posterior_half_range),
            ),
            (m - posterior_half_range, m + posterior_half_range),
            prior_distribution.compute_mean_density,
            posterior_distribution.compute_mean_density,
            colour,
            mean_marks,
        ),
        _draw_prior_and_posterior(
            f"σ{input_suffix}",
            (min(s0, s) / 1000, max_sigma),
            (s / sigma_factor, s * sigma_factor),
            prior_distribution.compute_sigma_density,
            posterior_distribution.compute_sigma_density,
            colour,
            sigma_marks,
        ),
    ]


def _draw_posterior_tab(context: LearnerContext[BayesResult]) -> list[Plot]:
    posterior, class_names = get_displayed_posterior(context), context.snapshot.sample.names.classes
    title = "Prior and posterior"
    if isinstance(posterior, NormalPosterior):
        first, *rest = _draw_mean_and_sigma(context, posterior)
    else:
        assert isinstance(posterior, WeightPosterior)
        first, *rest = _draw_weight_figures(context, posterior)
    if context.snapshot.sample.class_count > 2:
        title = f"Log-odds of {class_names[1]} to {class_names[0]}"
    elif is_model_average(context):
        title = "In the most probable model"
    return [first.with_figure(title=title), *rest]


POSTERIOR_TAB = Tab(
    "posterior", "Posterior", _draw_posterior_tab, lambda context: not is_sampled(context)
)
