"""Radial basis functions: weighted sums of Gaussians centred by k-means on the inputs."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

import numpy as np

from engine.core.cache import cache_for_sample
from engine.core.config import Param
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample
from engine.linear.family import OrderedLinearFamily
from engine.models.base import Model, Quantizer
from engine.models.bases import Basis
from engine.models.capabilities import FitContext
from engine.models.components import Component, Curves, Ellipses
from engine.models.linear_model import LinearModel
from engine.models.losses import DistortionLoss

from .kmeans import KMeans
from .mercer_kernels import GAUSSIAN_KERNEL, KernelBasis
from .multi_start import MAX_COMPONENTS


class RadialBasis(OrderedLinearFamily, tag="rbf"):
    """A constant plus weighted Gaussian functions, centred where the inputs cluster."""

    title = "Radial basis functions"
    caveat = "Only the weights minimize the empirical risk: k-means on x places the centres."
    components_title = "Basis functions"
    l2_description = "the sum of the squared heights of the bumps"
    complexity_parameter = "centres"
    default_order = 5
    min_automatic_order = 5  # the number of terms does not grow with the number of inputs
    penalties = ("l2", "l1", "roughness")
    uses_distances = True

    centres: (
        Annotated[
            int, Param(1, MAX_COMPONENTS, slider=(1, 30), help="The number of basis functions.")
        ]
        | None
    ) = None
    overlap: Annotated[
        float,
        Param(
            0.01, 100, log=True, slider=(0.1, 5),
            help="Each bump's σ, as a multiple of the mean distance from a centre to the nearest.",
        ),
    ] = 1.0  # fmt: skip

    def format_caption(self) -> str:
        overlap_text = f", overlap {self.overlap:.3g}" if self.overlap != 1 else ""
        return f"Radial basis, {self.order} centre{'s' * (self.order > 1)}{overlap_text}"

    def count_terms(self, input_count: int) -> int:
        return self.order + 1

    def build_basis(self, sample: Sample) -> KernelBasis:
        centres = self._compute_centres(sample)
        origin = centres.mean(axis=0)
        spacing = _compute_mean_spacing(centres / sample.scales) or sample.scaled.spread
        bandwidths = self.overlap * spacing * sample.scales
        return KernelBasis(GAUSSIAN_KERNEL, origin, bandwidths, (centres - origin) / bandwidths)

    def list_complexity_values(self, sample: Sample) -> Sequence[int]:
        return [k for k in self.list_orders(sample, 1, 30) if k <= 12 or k % 3 == 0]

    def list_components(self, model: Model, context: FitContext) -> list[Component]:
        if not (isinstance(model, LinearModel) and isinstance(basis := model.basis, KernelBasis)):
            return []
        if context.sample.input_count == 2:
            legend = "Basis functions, at σ"
            return [Ellipses.from_radii(legend, basis.centre_points, basis.bandwidths)]
        if context.sample.class_count:
            return [Curves("Basis functions", partial(_evaluate_gaussians, basis))]
        return [Curves("Weighted basis functions", partial(_evaluate_weighted_gaussians, model))]

    def _compute_centres(self, sample: Sample) -> Array:
        def cluster_inputs() -> Array:
            # The centres define the set of functions, so they must not depend on the seed.
            k_means = KMeans(k=self.order, restarts=2)
            quantizer = k_means.fit(sample, DistortionLoss(), RandomStreams(0))
            assert isinstance(quantizer, Quantizer)
            return np.asarray(np.unique(quantizer.centres, axis=0))

        return cache_for_sample(sample, (RadialBasis, self.order), cluster_inputs)


def _evaluate_gaussians(basis: Basis, x: Array) -> Array:
    return basis.compute_features(x)[1:]


def _evaluate_weighted_gaussians(model: LinearModel, x: Array) -> Array:
    """Return the intercept plus each weighted basis function of a regression `model`."""
    intercept, weights = model.weights[0, 0], model.weights[0, 1:, None]
    return np.asarray(intercept + weights * _evaluate_gaussians(model.basis, x))


def _compute_mean_spacing(centres: Array) -> float:
    """Return the mean distance from a centre to its nearest neighbour, or 0 for one centre."""
    distances = np.sort(np.linalg.norm(centres[:, None] - centres, axis=-1))
    return float(distances[:, :2].max(axis=-1).mean())
