"""Empirical and true risk as functions of a family's two parameters."""

from collections.abc import Callable
from copy import replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import iterate_chunks, track_subtask
from engine.core.sample import Array, Sample, Task
from engine.models.base import build_grid_points
from engine.models.capabilities import ParameterPlane
from engine.models.losses import Loss
from engine.sources.base import MAX_QUADRATURE_LEVEL, SUBRULE_COUNT, GroundTruth, QuadratureRule

from .risks import compute_excess_loss

MAX_POINTS = 20_000
_BLOCK_SIZE = 1 << 15  # losses per block, to fit the CPU cache
_SEARCH_ITERATIONS = 40
_MAX_EXPANSIONS = 5  # initial iterations that may enlarge the step to find a finite risk
# A 5 × 5 pattern, ordered from the centre outwards so that a tie keeps the current point.
_PATTERN = np.array(sorted(build_grid_points((np.linspace(-1, 1, 5),) * 2), key=lambda p: p @ p))


class MomentReduciblePlane(ParameterPlane):
    """A univariate parameter plane whose risk may depend only on the sample's first two moments."""

    is_quadratic: bool  # whether each function's loss is a quadratic in the point (x, y)


class SurfacePoint(NamedTuple):
    a: float
    b: float
    risk: float


@dataclass(frozen=True, eq=False)
class RiskSurface:
    """A weighted sum of losses at fixed points, as a function of a plane's two parameters."""

    plane: ParameterPlane
    x: Array
    weights: Array
    compute_losses: Callable[[Array], Array]  # takes `ParameterPlane.compute_outputs` at x
    irreducible_risk: float = 0.0

    @classmethod
    def from_sample(cls, plane: ParameterPlane, sample: Sample, loss: Loss) -> Self:
        if isinstance(plane, MomentReduciblePlane) and plane.is_quadratic:
            sample = _build_moment_matched_sample(sample)
        if sample.n > MAX_POINTS:
            raise Refusal(
                "This surface needs every point's loss under thousands of functions, so it is "
                f"drawn for up to {MAX_POINTS:,} points. Use fewer."
            )
        weights = np.full(sample.n, 1 / sample.n)
        return cls(
            plane, sample.x, weights, lambda f: loss.compute_losses(sample.task, sample.target, f)
        )

    @classmethod
    def from_truth(
        cls,
        plane: ParameterPlane,
        truth: GroundTruth,
        task: Task,
        loss: Loss,
        *,
        is_precise: bool = False,
    ) -> Self:
        """Return the true risk: under `loss` for classification, else under the task's loss.

        An infinite irreducible risk is omitted, which leaves the approximation error. The
        default rule is coarse, for thousands of functions; `is_precise` selects the finest.
        """
        rule = truth.get_quadrature_rule(MAX_QUADRATURE_LEVEL if is_precise else 1)
        if not is_precise:
            subset = slice(SUBRULE_COUNT // 2, None, SUBRULE_COUNT)
            weights = rule.weights[subset] / rule.weights[subset].sum()
            rule = QuadratureRule(rule.x[subset], weights, rule.true_output[subset])
        if task == "density":
            rule = _add_tail_nodes(rule, truth)
        if task != "classification":
            irreducible_risk = (
                truth.irreducible_risk if np.isfinite(truth.irreducible_risk) else 0.0
            )
            return cls(
                plane,
                rule.x,
                rule.weights,
                partial(compute_excess_loss, task, rule=rule),
                irreducible_risk,
            )
        return cls(plane, rule.x, rule.weights, partial(_compute_expected_loss, loss, rule))

    def compute_risks(self, pairs: Array) -> Array:
        """Return the risk at each of the (k, 2) parameter `pairs`."""
        risks = np.empty(len(pairs))
        for rows in iterate_chunks(len(pairs), max(_BLOCK_SIZE // len(self.x), 1)):
            a, b = pairs[rows].T
            risks[rows] = (
                self.compute_losses(self.plane.compute_outputs(a, b, self.x)) @ self.weights
            )
        return risks + self.irreducible_risk

    def find_minimum(self, start: tuple[float, float], step_sizes: Array) -> SurfacePoint:
        """Return a local minimum near `start`, found by a derivative-free pattern search.

        `step_sizes` holds the initial step along each parameter.
        """
        current = np.array(start)
        for iteration in range(_SEARCH_ITERATIONS):
            with track_subtask(iteration, _SEARCH_ITERATIONS):
                risks = self.compute_risks(current + step_sizes * _PATTERN)
            best_index = risks.argmin()
            current = current + step_sizes * _PATTERN[best_index]
            if np.isinf(risks[best_index]) and iteration < _MAX_EXPANSIONS:
                step_sizes = 1.5 * step_sizes
                continue
            step_sizes = step_sizes * (1 if np.abs(_PATTERN[best_index]).max() == 1 else 0.6)
        return SurfacePoint(float(current[0]), float(current[1]), float(risks[best_index]))


def _compute_expected_loss(loss: Loss, rule: QuadratureRule, scores: Array) -> Array:
    """Return the mean of `loss` over the classes, at each node of `rule`."""
    return np.asarray(
        sum(
            probabilities * loss.compute_losses("classification", np.array([label]), scores)
            for label, probabilities in enumerate(rule.true_output.T)
        )
    )


def _add_tail_nodes(rule: QuadratureRule, truth: GroundTruth) -> QuadratureRule:
    """Add nodes of negligible weight at and far beyond the truth's bounds, where p(x) > 0.

    A fit that is zero at such a node has infinite risk, which the other nodes may not detect.
    """
    low, high = truth.bounds.T
    x = low + (high - low) * np.array([[-100], [1e-9], [1 - 1e-9], [101]])
    log_densities = truth.compute_output(x)
    x, log_densities = x[np.isfinite(log_densities)], log_densities[np.isfinite(log_densities)]
    weights = np.full(len(x), 1e-100)
    return QuadratureRule(
        np.r_[rule.x, x], np.r_[rule.weights, weights], np.r_[rule.true_output, log_densities]
    )


def _build_moment_matched_sample(sample: Sample) -> Sample:
    """Return four points with the means, variances and covariance of `sample`."""
    x, y = sample.x[:, 0], sample.y
    z = (x - x.mean()) / (x.std() or 1.0)
    slope = float(z @ (y - y.mean())) / sample.n
    x_signs, residual_signs = np.array([[-1, -1, 1, 1], [-1, 1, -1, 1]])
    return replace(
        sample,
        x=(x.mean() + x.std() * x_signs)[:, None],
        y=y.mean() + slope * x_signs + (y - slope * z).std() * residual_signs,
    )
