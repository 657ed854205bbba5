"""½N(μ, σ²) + ½N(0, 1): a simple family in which maximum likelihood fails (Example 2.5)."""

from copy import replace
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from engine.core.cache import cache_for_sample
from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import checkpoint
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, SampleShape, Task
from engine.core.scaling import ScalingRule
from engine.models.base import DensityModel
from engine.models.losses import LogDensityLoss, Loss
from engine.models.parameters import ModelParameter, ParameterContext, label_values
from engine.models.unbounded_likelihood import UnboundedLikelihoodFamily
from engine.solvers.group_spreads import compute_group_spreads

MAX_POINTS = 20_000
_LOG_HALF_PEAK = -np.log(2 * np.sqrt(2 * np.pi))  # ln ½N(0; 0, 1)
_COLLAPSE_THRESHOLD = 1e-6  # a σ below this fraction of the narrowest group's spread has collapsed
_MAX_EM_STEPS = 2000
_MISMATCHED_DATA_NOTE = (
    "The known half is N(0, 1), and hardly any of these points lie near it. The preset "
    "“Example 2.5” gives data that suits this family."
)


def _standardize_deviation(deviation: Array, log_sigma: Array | float) -> Array:
    """Return `deviation`/σ, which is 0 at the mean and finite elsewhere however small σ is."""
    with np.errstate(divide="ignore"):
        magnitude = np.exp(np.minimum(np.log(np.abs(deviation)) - log_sigma, 300))
    return np.asarray(np.copysign(magnitude, deviation))


def _compute_log_component(deviation: Array, log_sigma: Array | float) -> Array:
    """Return ln ½N(deviation; 0, σ²)."""
    return np.asarray(
        _LOG_HALF_PEAK - log_sigma - _standardize_deviation(deviation, log_sigma) ** 2 / 2
    )


class KnownComponent(NamedTuple):
    """The known half, in the data's units."""

    mu: float = 0.0
    sigma: float = 1.0

    def compute_log_density(self, x: Array) -> Array:
        """Return ln ½N(x; `mu`, `sigma`²)."""
        z = (x - self.mu) / self.sigma
        return np.asarray(_LOG_HALF_PEAK - np.log(self.sigma) - z * z / 2)


_STANDARD_NORMAL = KnownComponent()


def _build_known_component(sample: Sample) -> KnownComponent:
    """Return N(0, 1) of x or, if `sample` is standardized, of the standardized x."""
    if sample.scaling is ScalingRule.STANDARD:
        return KnownComponent(float(sample.x.mean()), float(sample.scales[0]))
    return _STANDARD_NORMAL


@dataclass(frozen=True, eq=False, kw_only=True)
class HalfKnownDensity(DensityModel):
    """½N(μ, σ²) + ½N(0, 1). Stores ln σ, because σ² underflows for the narrowest peaks."""

    mu: float
    log_sigma: float
    known: KnownComponent = _STANDARD_NORMAL
    complexity: float = 2

    def compute_output(self, x: Array) -> Array:
        log_free_component = _compute_log_component(x[:, 0] - self.mu, self.log_sigma)
        return np.asarray(np.logaddexp(log_free_component, self.known.compute_log_density(x[:, 0])))

    def list_parameters(self, context: ParameterContext) -> list[ModelParameter]:
        parameters = label_values(
            "free half", ["mean", "ln σ"], np.array([self.mu, self.log_sigma])
        )
        if self.known != _STANDARD_NORMAL:
            parameters += label_values("known half", ["mean", "σ"], np.array(self.known))
        return parameters

    def cdf(self, x: Array) -> Array:
        from scipy.special import ndtr

        free_cdf = ndtr(_standardize_deviation(x - self.mu, self.log_sigma))
        return np.asarray((free_cdf + ndtr((x - self.known.mu) / self.known.sigma)) / 2)

    def integrate_square(self) -> float:
        # The product of two normals integrates to N(μᵢ − μⱼ; 0, σᵢ² + σⱼ²).
        sigma, known_sigma = np.exp(self.log_sigma), self.known.sigma
        combined_sigmas = np.hypot([sigma, sigma, known_sigma], [sigma, known_sigma, known_sigma])
        deviations = np.array([0, self.mu - self.known.mu, 0])
        return float(
            np.exp(_compute_log_component(deviations, np.log(combined_sigmas))) @ [0.5, 1, 0.5]
        )

    @property
    def critical_points(self) -> Array:
        # Extend to where even a very high peak is negligible, and at least to the next float.
        radius = np.exp(self.log_sigma) * np.sqrt(2 * max(-self.log_sigma, 0) + 25)
        radius = max(radius, 2 * np.spacing(abs(self.mu)))
        return np.asarray(self.mu + radius * np.arange(-40, 41) / 40)


class HalfKnownMixture(UnboundedLikelihoodFamily, tag="half_known_mixture"):
    """An equal mixture of N(μ, σ²) and N(0, 1), whose likelihood has no maximum."""

    title = "Half-known mixture"
    losses: ClassVar[dict[Task, tuple[type[Loss], ...]]] = {"density": (LogDensityLoss,)}
    caveat = (
        "No global maximum exists: with μ on any point, the likelihood grows without bound as σ "
        "shrinks. The regular maximum is only a local one."
    )

    def get_validation_error(self, shape: SampleShape) -> str | None:
        if shape.n > MAX_POINTS:
            return (
                f"“{self.title}” takes up to {MAX_POINTS:,} points. Its lesson shows best with 20."
            )
        return super().get_validation_error(shape)

    def format_caption(self) -> str:
        log_sigma_text = f"{self.log_sigma:.4g}".replace("-", "−")
        return f"{self.title}, ln σ = {log_sigma_text}" if self.snap else self.title

    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> DensityModel:
        model = (
            self.build_spike_density(sample, self.log_sigma)
            if self.snap
            else self.fit_regular_solution(sample)
        )
        if model:
            known = _build_known_component(sample)
            is_mismatched = np.mean(np.abs(sample.x - known.mu) < 3 * known.sigma) < 0.1
            return replace(model, notes=(_MISMATCHED_DATA_NOTE,)) if is_mismatched else model
        raise Refusal(
            "On this sample the likelihood has not even a regular local maximum: every EM run "
            "collapses onto one point. Put μ on a point to see that, or try more points."
        )

    def fit_regular_solution(self, sample: Sample) -> HalfKnownDensity | None:
        return cache_for_sample(
            sample, _find_regular_maximum, partial(_find_regular_maximum, sample)
        )

    def build_spike_density(self, sample: Sample, log_sigma: float) -> HalfKnownDensity:
        mu, known = self.find_spike_centre(sample), _build_known_component(sample)
        return HalfKnownDensity(mu=mu, log_sigma=log_sigma, known=known)

    def compute_bound_constant(self, sample: Sample) -> float:
        # Count only the free component at the chosen point, and only N(0, 1) at the others.
        known, centre = _build_known_component(sample), np.array(self.find_spike_centre(sample))
        other_terms = known.compute_log_density(sample.x).sum() - known.compute_log_density(centre)
        return float(_LOG_HALF_PEAK + other_terms)


def _find_regular_maximum(sample: Sample) -> HalfKnownDensity | None:
    """Return the most likely EM solution from three wide starts, or None if all collapse."""
    x, spread = sample.x[:, 0], sample.spread
    known = _build_known_component(sample)
    log_known_component, origin = known.compute_log_density(x), float(np.median(x))
    x = x - origin
    min_sigma = _COLLAPSE_THRESHOLD * (compute_group_spreads(sample.x)[0] or spread)
    mu = np.quantile(x, [0.5, 0.1, 0.9])[:, None]
    sigma = np.full_like(mu, spread)
    for step in range(_MAX_EM_STEPS):
        checkpoint(step / _MAX_EM_STEPS)
        log_free_component = _compute_log_component(x - mu, np.log(sigma))
        log_responsibilities = -np.logaddexp(0, log_known_component - log_free_component)
        weights = np.exp(log_responsibilities - log_responsibilities.max(axis=1, keepdims=True))
        weights /= weights.sum(axis=1, keepdims=True)
        previous = mu, sigma
        mu = weights @ x[:, None]
        sigma = np.sqrt(np.vecdot(weights, (x - mu) ** 2))[:, None]
        is_unconverged = np.hypot(mu - previous[0], sigma - previous[1]) > 1e-8 * sigma
        is_regular = sigma[:, 0] > min_sigma
        mu, sigma = mu[is_regular], sigma[is_regular]
        if not is_unconverged[is_regular].any():
            break
    solutions = zip(origin + mu[:, 0], np.log(sigma[:, 0]), strict=True)
    models = [HalfKnownDensity(mu=float(m), log_sigma=float(s), known=known) for m, s in solutions]
    return max(models, key=lambda model: model.compute_training_output(sample).sum(), default=None)
