"""A single normal density, fitted by maximum likelihood."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal

import numpy as np

from engine.core.config import Param
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import map_with_progress
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, SampleShape, Task
from engine.evaluation.risk_surface import MomentReduciblePlane
from engine.models.base import Model
from engine.models.capabilities import (
    ComplexityValue,
    OrderedFamily,
    ParameterPlane,
    ParameterRanges,
    TwoParameterFamily,
)
from engine.models.differentiable import (
    DifferentiableFamily,
    DifferentiableModel,
    EncodedBatch,
    LipschitzConstants,
    Pullback,
)
from engine.models.losses import LogDensityLoss, Loss
from engine.models.moments import GroupMoments, compute_class_moments, compute_fold_moments
from engine.models.normals import (
    FALLBACK_VARIANCE_FRACTION,
    FactoredCovariances,
    NormalMixtureDensity,
    compute_spreads,
    extract_variances,
)
from engine.posteriors.conjugate import ConjugateNormalFamily

_SINGULAR_NOTE = (
    "The points have no spread in some direction, so the likelihood has no maximum; showing a "
    f"Gaussian widened there to {FALLBACK_VARIANCE_FRACTION**0.5:.0%} of the data's spread. "
    "Try more points."
)


class DifferentiableGaussian(DifferentiableModel):
    """ω is the mean and a triangular A, with ln f = ln det A − ½|A(u − mean)|² + a constant.

    u is x whitened by the sample covariance, and the diagonal of A is parametrized by ln σ.
    """

    divergence_threshold = 15.0

    def __init__(
        self, ml_model: NormalMixtureDensity, covariance: str, sample: Sample, loss: Loss
    ) -> None:
        super().__init__(sample, loss)
        self._d = d = sample.input_count
        factored = ml_model.factored_covariances
        self._origin, self._scales = ml_model.means[0], factored.scales[0]
        # The symmetric square root, which does not mix inputs that are uncorrelated.
        self._whitening = factored.eigenvectors[0] @ factored.whitening[0]
        self._log_sigma_map = np.ones((d, 1)) if covariance == "spherical" else np.eye(d)
        self._off_diagonal_indices = np.tril_indices(d if covariance == "full" else 0, -1)
        self._off_diagonal_start = d + self._log_sigma_map.shape[1]
        weight_count = self._off_diagonal_start + len(self._off_diagonal_indices[0])
        # Start wide and off centre.
        self.initial_weights = np.zeros(weight_count)
        self.initial_weights[d : self._off_diagonal_start] = np.log(2)
        self.initialization_scale = np.r_[np.ones(d), np.zeros(weight_count - d)]

    def encode_batch(self, points: Sample) -> EncodedBatch:
        return EncodedBatch(self._whitening @ (points.x - self._origin).T, points.y)

    def forward(self, w: Array, inputs: Array) -> tuple[Array, Pullback]:
        log_sigmas, precision_root = self._build_precision_root(w)
        deviations = inputs - w[: self._d, None]
        z = precision_root @ deviations

        def backpropagate(output_gradients: Array) -> Array:
            weighted_z = z * output_gradients
            cross_products = weighted_z @ deviations.T
            log_sigma_gradient = (
                cross_products.diagonal() * precision_root.diagonal() - output_gradients.sum()
            ) @ self._log_sigma_map
            return np.concatenate(
                [
                    weighted_z.sum(axis=1) @ precision_root,
                    log_sigma_gradient,
                    -cross_products[self._off_diagonal_indices],
                ]
            )

        return -np.vecdot(z.T, z.T) / 2 - log_sigmas.sum(), backpropagate

    def compute_lipschitz_constants(self, inputs: Array) -> LipschitzConstants:
        # Use the curvature with respect to ln σ at the optimum.
        curvatures = 2 * self._log_sigma_map.T @ inputs**2
        return LipschitzConstants(
            max(curvatures.max(), self._d), 2 * self._log_sigma_map.sum(axis=0).max()
        )

    def build_model(self, w: Array) -> NormalMixtureDensity:
        _, singular_values, axes = np.linalg.svd(
            self._build_precision_root(w)[1] @ self._whitening * self._scales
        )
        mean = self._origin + np.linalg.solve(self._whitening, w[: self._d])
        variances = np.maximum(singular_values, 1e-15 * singular_values[0]) ** -2
        factored = FactoredCovariances(self._scales[None], variances[None], axes.T[None])
        return NormalMixtureDensity(
            weights=np.ones(1), means=mean[None], factored_covariances=factored, complexity=len(w)
        )

    def _build_precision_root(self, w: Array) -> tuple[Array, Array]:
        log_sigmas = self._log_sigma_map @ w[self._d : self._off_diagonal_start]
        precision_root = np.diag(np.exp(-log_sigmas))
        precision_root[self._off_diagonal_indices] = w[self._off_diagonal_start :]
        return log_sigmas, precision_root


@dataclass(frozen=True)
class NormalPlane(MomentReduciblePlane):
    """The normal densities of one input (Example 2.4)."""

    spread: float
    parameter_names = ("μ", "σ")
    is_quadratic = True

    def build_model(self, a: float, b: float) -> Model:
        factored = FactoredCovariances(
            self._clamp_sigma(np.array([[b]])), np.ones((1, 1)), np.ones((1, 1, 1))
        )
        return NormalMixtureDensity(
            weights=np.ones(1), means=np.array([[a]]), factored_covariances=factored, complexity=2
        )

    def extract_parameters(self, model: Model) -> tuple[float, float]:
        assert isinstance(model, NormalMixtureDensity)
        return model.means.item(), model.covariances.item() ** 0.5

    def compute_outputs(self, a: Array, b: Array, x: Array) -> Array:
        sigma = self._clamp_sigma(b)[:, None]
        z = (x[:, 0] - a[:, None]) / sigma
        return np.asarray(-z * z / 2 - np.log(sigma * np.sqrt(2 * np.pi)))

    def compute_display_ranges(self, model: Model) -> ParameterRanges:
        mu, sigma = self.extract_parameters(model)
        return (mu - 1.5 * sigma, mu + 1.5 * sigma), (0.35 * sigma, 2.4 * sigma)

    def _clamp_sigma(self, sigma: Array) -> Array:
        """Clamp `sigma` to a positive minimum, since the user can drag to σ ≤ 0."""
        return np.maximum(sigma, 1e-3 * self.spread)


class GaussianDensity(
    OrderedFamily, DifferentiableFamily, TwoParameterFamily, ConjugateNormalFamily, tag="gaussian"
):
    """A single normal density with the sample mean and covariance."""

    title = "Gaussian"
    losses: ClassVar[dict[Task, tuple[type[Loss], ...]]] = {"density": (LogDensityLoss,)}
    complexity_parameter = "covariance"

    covariance: Annotated[
        Literal["spherical", "diagonal", "full"],
        Param(
            help="The contours allowed: circles, ellipses along the axes, or any ellipses.",
            options={"spherical": "Spherical", "diagonal": "Diagonal", "full": "Full"},
        ),
    ] = "full"

    def get_inactive_fields(self, shape: SampleShape) -> set[str]:
        return {"covariance"} if shape.input_count == 1 else set()

    def supports_batches(self, loss: Loss, shape: SampleShape) -> bool:
        return True

    def format_caption(self) -> str:
        return self.title if self.covariance == "full" else f"Gaussian, {self.covariance}"

    def list_complexity_values(self, sample: Sample) -> Sequence[ComplexityValue]:
        return ("full",) if sample.input_count == 1 else ("spherical", "diagonal", "full")

    def build_parameter_plane(self, sample: Sample, loss: Loss) -> ParameterPlane | None:
        return NormalPlane(sample.spread) if sample.input_count == 1 else None

    def build_differentiable_model(
        self, sample: Sample, loss: Loss, streams: RandomStreams
    ) -> DifferentiableModel:
        return DifferentiableGaussian(
            self.fit(sample, loss, streams), self.covariance, sample, loss
        )

    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> NormalMixtureDensity:
        return self._build_model(compute_class_moments(sample))[0]

    def predict_folds(
        self,
        model: Model,
        sample: Sample,
        loss: Loss,
        streams: RandomStreams,
        folds: Sequence[Array],
    ) -> Sequence[Array | None]:
        held_out_points = [sample.take_rows(rows).x for rows in folds]
        if not (moments := compute_fold_moments(sample, held_out_points)):
            return super().predict_folds(model, sample, loss, streams, folds)
        _, fits = self._fit_groups(moments)
        return map_with_progress(
            # The rounding error of a downdate must not decide which directions are singular.
            lambda i: None if fits[i].notes else fits[i].compute_output(held_out_points[i]),
            range(len(folds)),
        )

    def fit_classes(self, sample: Sample) -> tuple[Model, list[Model]]:
        """Fit the classes that have points: as one batched model, and as one model for each."""
        return self._fit_groups(compute_class_moments(sample))

    def _fit_groups(self, moments: GroupMoments) -> tuple[Model, list[Model]]:
        batch, is_singular = self._build_model(
            GroupMoments(*(values[moments.counts > 0, None] for values in moments))
        )
        factored = batch.factored_covariances
        return batch, [
            NormalMixtureDensity(
                weights=batch.weights[i],
                means=batch.means[i],
                factored_covariances=FactoredCovariances(
                    factored.scales[i], factored.variances[i], factored.eigenvectors[i]
                ),
                complexity=batch.complexity,
                notes=(_SINGULAR_NOTE,) if is_singular[i, 0] else (),
            )
            for i in range(len(is_singular))
        ]

    def _build_model(self, moments: GroupMoments) -> tuple[NormalMixtureDensity, Array]:
        """Return the model, and a mask of the covariances that were singular."""
        counts, means, covariances = moments
        d = means.shape[-1]
        variances = extract_variances(covariances)
        covariances, covariance_parameter_count = {
            "spherical": (variances.mean(axis=-1)[..., None, None] * np.eye(d), 1),
            "diagonal": (covariances * np.eye(d), d),
            "full": (covariances, d * (d + 1) // 2),
        }[self.covariance]
        factored, is_singular = FactoredCovariances.factor_regularized(
            covariances, compute_spreads(variances)
        )
        model = NormalMixtureDensity(
            weights=np.ones_like(counts),
            means=means,
            factored_covariances=factored,
            complexity=d + covariance_parameter_count,
            notes=(_SINGULAR_NOTE,) if is_singular.any() else (),
        )
        return model, is_singular
