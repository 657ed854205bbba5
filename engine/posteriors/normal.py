"""A normal density with unknown mean and covariance, under its conjugate prior.

In one input, σ² ~ IG(a, b) and μ ~ N(m, σ²/κ), in both the prior and the posterior. In several,
each input's variance has such a prior. The variances are equal if the covariance is spherical,
independent if it is diagonal, and the diagonal of an inverse Wishart matrix if it is full.
"""

from functools import partial
from math import lgamma
from typing import Literal, NamedTuple

import numpy as np

from engine.core.cache import cache_for_sample
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import iterate_chunks
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample
from engine.models.base import DensityModel
from engine.models.moments import compute_mean_and_covariance
from engine.models.normals import (
    BLOCK_SIZE,
    FactoredCovariances,
    NormalMixtureDensity,
    compute_outer_products,
    compute_spreads,
    extract_variances,
)

from .posterior import Posterior

CovarianceStructure = Literal["spherical", "diagonal", "full"]


class NormalPrior(NamedTuple):
    """The prior's hyperparameters. Those that are None are estimated from the sample."""

    mean: float | None  # m₀; in several inputs, always the sample's
    mean_weight: float  # κ₀
    spread: float | None  # √(b₀/a₀), split among inputs in proportion to the sample's spreads
    spread_weight: float  # a₀


@dataclass(frozen=True, eq=False, kw_only=True)
class StudentDensity(DensityModel):
    """Student's t density: multivariate, or a product of univariate factors."""

    centre: Array
    scale: FactoredCovariances
    degrees_of_freedom: float
    factor_count: int

    def compute_output(self, x: Array) -> Array:
        whitening = self.scale.whitening
        power = (self.degrees_of_freedom + self._inputs_per_factor) / 2

        def compute_log_kernel(points: Array) -> Array:
            z = (whitening @ (points - self.centre).T).reshape(
                self.factor_count, self._inputs_per_factor, -1
            )
            return np.asarray(
                np.log1p(np.square(z).sum(axis=1) / self.degrees_of_freedom).sum(axis=0)
            )

        log_kernels = np.concatenate(
            [compute_log_kernel(x[rows]) for rows in iterate_chunks(len(x), BLOCK_SIZE)]
        )
        return np.asarray(-self._compute_log_integral(power) - power * log_kernels)

    def cdf(self, x: Array) -> Array:
        from scipy.special import stdtr

        return np.asarray(
            stdtr(self.degrees_of_freedom, (x - self.centre) * self.scale.whitening.item())
        )

    def integrate_square(self) -> float:
        power = (self.degrees_of_freedom + self._inputs_per_factor) / 2
        return float(
            np.exp(self._compute_log_integral(2 * power) - 2 * self._compute_log_integral(power))
        )

    @property
    def _inputs_per_factor(self) -> int:
        return len(self.centre) // self.factor_count

    def _compute_log_integral(self, power: float) -> float:
        """Return ln ∫ ∏ (1 + ‖z‖²/ν)^−power dx, with ν the degrees of freedom."""
        half = self._inputs_per_factor / 2
        per_factor = (
            half * np.log(self.degrees_of_freedom / 2) + lgamma(power - half) - lgamma(power)
        )
        return float(self.factor_count * per_factor - self.scale.log_peak_densities)


class NormalInverseWishart(NamedTuple):
    """A distribution over (μ, Σ): the prior, or the posterior."""

    structure: CovarianceStructure
    m: Array  # (inputs,)
    kappa: float
    a: float
    b: Array  # (inputs, inputs)

    def condition_on_moments(self, n: int, mean: Array, covariance: Array) -> NormalInverseWishart:
        kappa, mean_difference, d = self.kappa + n, mean - self.m, len(mean)
        a = n / 2
        b_increment = (
            n / 2 * (covariance + self.kappa / kappa * compute_outer_products(mean_difference))
        )
        if self.structure == "spherical":
            a, b_increment = a * d, b_increment.trace() * np.eye(d)
        elif self.structure == "diagonal":
            b_increment = b_increment * np.eye(d)
        return NormalInverseWishart(
            self.structure,
            self.m + n / kappa * mean_difference,
            kappa,
            self.a + a,
            self.b + b_increment,
        )

    def compute_log_normalizer(self) -> float:
        """Return ln of the normalizer. Evidence = posterior's / prior's × (2π)^−nd/2."""
        d = len(self.m)
        log_det = -2 * float(_factor_covariances(self.b).log_peak_densities) - d * np.log(2 * np.pi)
        covariance_term = {
            "spherical": lgamma(self.a) - self.a * log_det / d,
            "diagonal": d * lgamma(self.a) - self.a * log_det,
            "full": sum(lgamma(self.a + j / 2) for j in range(d))
            - (self.a + (d - 1) / 2) * log_det,
        }[self.structure]
        return float(covariance_term - d / 2 * np.log(self.kappa))

    def compute_mode(self) -> NormalMixtureDensity:
        """Return the normal density at the mode of (μ, Σ)."""
        d = len(self.m)
        shape_offset = {"spherical": 1 + d / 2, "diagonal": 1.5, "full": d + 0.5}[self.structure]
        return self._build_normal(self.m, self.b / (self.a + shape_offset))

    def build_predictive_density(self) -> StudentDensity:
        return StudentDensity(
            centre=self.m,
            scale=_factor_covariances(self.b * (self.kappa + 1) / (self.a * self.kappa)),
            degrees_of_freedom=2 * self.a,
            factor_count=len(self.m) if self.structure == "diagonal" else 1,
            complexity=self._parameter_count,
        )

    def compute_mean_density(self, mu: Array) -> Array:
        """Return the marginal density at `mu` of the first input's mean: Student's t."""
        scale = _factor_covariances(self.b[:1, :1] / (self.a * self.kappa))
        t = StudentDensity(
            centre=self.m[:1],
            scale=scale,
            degrees_of_freedom=2 * self.a,
            factor_count=1,
            complexity=0,
        )
        return np.exp(t.compute_output(mu[:, None]))

    def compute_sigma_density(self, sigma: Array) -> Array:
        """Return the marginal density at `sigma` of the first input's σ; σ² is inverse gamma."""
        ratio = self.b[0, 0] / sigma**2
        return np.asarray(2 / sigma * np.exp(self.a * np.log(ratio) - ratio - lgamma(self.a)))

    def draw_models(self, count: int, streams: RandomStreams) -> NormalMixtureDensity:
        from scipy.special import gammaincinv

        d = len(self.m)
        gamma_shapes = self.a + np.arange(d)[::-1] / 2 * (self.structure == "full")
        uniform = streams.draw_uniform(
            "drawn spreads", count, 1 if self.structure == "spherical" else d
        )
        # Bartlett's triangular factor of a Wishart matrix, for the precision.
        factor = np.sqrt(gammaincinv(gamma_shapes, uniform))[..., None] * np.eye(d)
        if self.structure == "full":
            normal = streams.draw_normal("drawn tilts", count, d * d).reshape(count, d, d)
            factor += np.tril(normal, -1) / np.sqrt(2)
        root = np.linalg.inv(factor.mT @ _factor_covariances(self.b).whitening)
        shift = np.matvec(root, streams.draw_normal("drawn means", count, d)) / np.sqrt(self.kappa)
        return self._build_normal(self.m + shift, root @ root.mT)

    @property
    def _parameter_count(self) -> int:
        d = len(self.m)
        return d + {"spherical": 1, "diagonal": d, "full": d * (d + 1) // 2}[self.structure]

    def _build_normal(self, mean: Array, covariance: Array) -> NormalMixtureDensity:
        return NormalMixtureDensity(
            weights=np.ones((*mean.shape[:-1], 1)),
            means=mean[..., None, :],
            factored_covariances=_factor_covariances(covariance[..., None, :, :]),
            complexity=self._parameter_count,
        )


def _factor_covariances(matrices: Array) -> FactoredCovariances:
    factored = FactoredCovariances.from_covariances(matrices, np.sqrt(extract_variances(matrices)))
    # On collinear points, a very narrow prior's contribution to the variance is lost in rounding.
    return FactoredCovariances(
        factored.scales, np.maximum(factored.variances, 1e-15), factored.eigenvectors
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class NormalPosterior(Posterior):
    prior_distribution: NormalInverseWishart
    posterior_distribution: NormalInverseWishart

    def draw_models(
        self, count: int, streams: RandomStreams, from_prior: bool = False
    ) -> NormalMixtureDensity:
        return (self.prior_distribution if from_prior else self.posterior_distribution).draw_models(
            count, streams
        )


def compute_normal_posterior(
    sample: Sample, prior: NormalPrior, structure: CovarianceStructure
) -> NormalPosterior:
    n, d = sample.n, sample.input_count
    mean, covariance = cache_for_sample(
        sample, "moments", partial(compute_mean_and_covariance, sample.x)
    )
    variances = compute_spreads(extract_variances(covariance)) ** 2
    spread = prior.spread or float(np.sqrt(variances.mean()))
    relative_variances = np.ones(d) if structure == "spherical" else variances / variances.mean()
    centre = mean if prior.mean is None or d > 1 else np.array([prior.mean])
    a = prior.spread_weight
    prior_distribution = NormalInverseWishart(
        structure, centre, prior.mean_weight, a, np.diag(a * spread**2 * relative_variances)
    )
    posterior_distribution = prior_distribution.condition_on_moments(n, mean, covariance)
    log_ratio = (
        posterior_distribution.compute_log_normalizer()
        - prior_distribution.compute_log_normalizer()
    )
    mode = posterior_distribution.compute_mode()
    whitening = mode.factored_covariances.whitening[0]
    scatter = np.trace(whitening @ covariance @ whitening.T)
    return NormalPosterior(
        log_likelihood=n * float(mode.compute_output(mean[None])[0] - scatter / 2),
        log_evidence=log_ratio - n * d / 2 * float(np.log(2 * np.pi)),
        mode=mode,
        average=posterior_distribution.build_predictive_density(),
        hyperparameters={"prior_spread": spread}
        | ({"prior_mean": centre.item()} if d == 1 else {}),
        facts={},
        prior_distribution=prior_distribution,
        posterior_distribution=posterior_distribution,
    )
