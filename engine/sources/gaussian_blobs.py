"""Classes that are mixtures of isotropic Gaussian blobs with a common standard deviation.

Closely spaced blobs approximate any curve, and the posterior and the Bayes risk remain exact.
"""

import math
from functools import cached_property

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.progress import iterate_chunks
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array
from engine.models.base import build_grid_points, log_sum_exp, softmax

from .base import SUBRULE_COUNT
from .distributions import BOUNDS_SIGMAS
from .labels import ClassificationTruth
from .quadrature import QuadratureNodes

# The quadrature grid is rotated so that no row is parallel to an axis or a diagonal: a decision
# boundary along a row causes a large error that all subrules share, so it would go undetected.
_GRID_ANGLE = math.radians(5)
_GRID_ROTATION = np.array(
    [
        [math.cos(_GRID_ANGLE), -math.sin(_GRID_ANGLE)],
        [math.sin(_GRID_ANGLE), math.cos(_GRID_ANGLE)],
    ]
)
_TAIL_SIGMAS = 5.5  # beyond this lies 2e-8 of a blob's probability


@dataclass(eq=False)
class GaussianBlobs(ClassificationTruth):
    """Equally likely classes in two inputs, each an equally weighted mixture of blobs."""

    centres: list[Array]  # for each class, (blobs, 2)
    sigma: float

    @cached_property
    def _all_centres(self) -> Array:
        return np.concatenate(self.centres)

    @property
    def bounds(self) -> Array:
        margin = BOUNDS_SIGMAS * self.sigma
        low, high = self._all_centres.min(axis=0), self._all_centres.max(axis=0)
        return np.stack([low - margin, high + margin], axis=-1)

    def draw_from_classes(self, labels: Array, streams: RandomStreams) -> Array:
        """Draw one point from the class of each of the (..., n) `labels`."""
        n = labels.shape[-1]
        counts = np.array([len(class_centres) for class_centres in self.centres])
        blob_indices = (streams.draw_uniform("inputs", n, 1)[..., 0] * counts[labels]).astype(int)
        centres = self._all_centres.take((counts.cumsum() - counts)[labels] + blob_indices, axis=0)
        return np.asarray(centres + self.sigma * streams.draw_normal("noise", n, 2))

    def compute_clean_posterior(self, x: Array) -> Array:
        scores = np.empty((len(self.centres), len(x)))
        for rows in iterate_chunks(len(x), 200_000 // len(self._all_centres)):
            for score, class_centres in zip(scores, self.centres, strict=True):
                # −|x − c|²/2σ², without the term in |x|² that all blobs share.
                squared_norms = np.square(class_centres).sum(axis=-1, keepdims=True)
                exponents = (class_centres @ x[rows].T - squared_norms / 2).T / self.sigma**2
                score[rows] = log_sum_exp(exponents) - math.log(len(class_centres))
        return softmax(scores.T)

    def compute_input_density(self, x: Array) -> Array:
        density = np.zeros(len(x))
        for rows in iterate_chunks(len(x), 200_000 // len(self._all_centres)):
            for class_centres in self.centres:
                dx, dy = (x[rows, k] - class_centres[:, k, None] for k in range(2))
                density[rows] += np.exp(-(dx**2 + dy**2) / (2 * self.sigma**2)).mean(axis=0)
        return np.asarray(density / (len(self.centres) * 2 * math.pi * self.sigma**2))

    def compute_output_on_grid(self, axes: tuple[Array, ...]) -> Array:
        return self.apply_label_noise(self._evaluate_on_grid(axes, np.eye(2))[0])

    def _evaluate_on_grid(self, axes: tuple[Array, ...], rotation: Array) -> tuple[Array, Array]:
        """Return the clean posterior and unnormalized p(x) at `build_grid_points(axes) @ rotation`.

        An isotropic Gaussian is separable in the two coordinates, so the sum over a class's blobs
        is a product of two matrices.
        """
        factors, log_scales = [], []
        for axis, coordinates in zip(axes, rotation @ self._all_centres.T, strict=True):
            log_factors = -np.square((axis - coordinates[:, None]) / self.sigma) / 2
            # Factors run from e⁻³⁵⁰ to e³⁵⁰, so that their products use the whole range of floats.
            log_scales.append(log_factors.max(axis=0) - 350)
            factors.append(np.exp(np.maximum(log_factors - log_scales[-1], -350)))
        split_indices = np.cumsum([len(class_centres) for class_centres in self.centres])[:-1]
        x1_factors, x2_factors = (np.split(axis_factors, split_indices) for axis_factors in factors)
        pairs = zip(x1_factors, x2_factors, strict=True)
        joint = np.stack([(f2.T @ (f1 / len(f1))).ravel() for f1, f2 in pairs])
        total = joint.sum(axis=0)
        posterior = (joint / total).T
        # Very far from every blob even that range underflows.
        has_underflowed = total < math.exp(40)
        if has_underflowed.any():
            distant_points = build_grid_points(axes)[has_underflowed] @ rotation
            posterior[has_underflowed] = self.compute_clean_posterior(distant_points)
        density = total * np.outer(np.exp(log_scales[1]), np.exp(log_scales[0])).ravel()
        return posterior, density

    def tabulate_output(self, level: int) -> tuple[QuadratureNodes, Array]:
        """Use a square grid for each subrule, shifted so that together they form a lattice."""
        side_length = 23 * 2**level
        rotated_centres = self._all_centres @ _GRID_ROTATION.T
        box_centre = (rotated_centres.max(axis=0) + rotated_centres.min(axis=0)) / 2
        half_widths = np.ptp(rotated_centres, axis=0) / 2 + _TAIL_SIGMAS * self.sigma
        # The larger the fraction of the box that holds only tails, the sparser the outer nodes.
        stretch = 2 * np.sqrt(_TAIL_SIGMAS * self.sigma / half_widths)
        x, weights, posteriors = [], [], []
        for subrule_index in range(SUBRULE_COUNT):
            lattice_point = np.array([subrule_index, 3 * subrule_index % SUBRULE_COUNT])
            shift = (lattice_point + 0.5) / SUBRULE_COUNT
            t = stretch * (2 * (np.arange(side_length)[:, None] + shift) / side_length - 1)
            axes = tuple((box_centre + half_widths * np.sinh(t) / np.sinh(stretch)).T)
            posterior, density = self._evaluate_on_grid(axes, _GRID_ROTATION)
            x.append(build_grid_points(axes) @ _GRID_ROTATION)
            weights.append(density * np.outer(*np.cosh(t).T[::-1]).ravel())
            posteriors.append(posterior.T)
        # Interleave the subrules' nodes.
        node_x, node_weights = np.stack(x, axis=1).reshape(-1, 2), np.stack(weights, axis=1).ravel()
        posterior = np.stack(posteriors, axis=-1).reshape(len(self.centres), -1).T
        return QuadratureNodes(node_x, node_weights), self.apply_label_noise(posterior)
