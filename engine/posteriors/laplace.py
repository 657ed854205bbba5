"""Laplace's approximation for the logistic loss: a normal with the same mode and curvature."""

from collections.abc import Callable
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import iterate_chunks, track_subtask
from engine.core.sample import Array, Sample
from engine.models.base import Model, log_sum_exp
from engine.models.bases import CHUNK_SIZE
from engine.models.linear_model import (
    LinearModel,
    build_coding_matrix,
    suppress_absent_classes,
    suppress_absent_scores,
)
from engine.models.losses import LogisticLoss
from engine.models.parameters import ModelParameter, ParameterContext
from engine.models.power_series import PowerSeries
from engine.solvers.logistic import LogisticFit, minimize_logistic
from engine.solvers.normal_equations import invert_triangular

from .posterior import Posterior
from .weights import NO_SIGNAL_NOTE, DiagonalizedDesign, WeightCovariance, WeightPosterior

# The intercept's flat prior has the peak density of a normal of this width. That normal replaces it
# if the posterior would be improper.
INTERCEPT_PRIOR_WIDTH = 3.0

_LAPLACE_NOTE = (
    "The posterior and the evidence are Laplace's approximation: a normal about the MAP."
)
_SKEWED_NOTE = (
    "Classes that are all but separable make the posterior lopsided, and the normal overstates "
    "the doubt. Try a narrower prior."
)
_EMPTY_CLASS_NOTE = (
    "A class has no points, and under a flat prior its score would sink without end; the constant "
    f"has a prior of width {INTERCEPT_PRIOR_WIDTH:g} instead."
)
_SEPARABLE_NOTE = (
    "The evidence keeps growing with the prior's width, as for separable classes; τ is the widest "
    "that was tried."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class ModeratedClassifier(Model):
    """Class probabilities averaged over normal scores, which moves uncertain ones toward uniform.

    Each difference of two scores, of variance s², is divided by √(1 + πs²/8): MacKay's rule.
    """

    mode: LinearModel
    covariance: WeightCovariance
    prior_width: float
    is_class_absent: Array

    @cached_property
    def _pairwise_roots(self) -> list[tuple[int, int, Array]]:
        """(i, j, root) per class pair: a square root of the covariance of the weight difference."""
        root = self.covariance.root
        pairs = combinations(range(root.shape[1]), 2)
        return [
            (i, j, np.asarray(np.linalg.qr(root[:, i] - root[:, j], mode="r"))) for i, j in pairs
        ]

    def compute_output(self, x: Array) -> Array:
        blocks = iterate_chunks(len(x), CHUNK_SIZE // self.mode.basis.size)
        scores = np.concatenate([self._compute_log_probabilities(x[rows]) for rows in blocks])
        return suppress_absent_scores(scores, self.is_class_absent, LogisticLoss())

    def _compute_log_probabilities(self, x: Array) -> Array:
        basis, class_count = self.mode.basis, len(self.mode.weights)
        features = basis.compute_features(x)
        scores = self.mode.weights @ features
        residual_variance = (
            self.prior_width**2
            * min(class_count - 1, 2)
            * basis.compute_residual_variance(x, features)
        )
        score_differences = np.zeros((class_count, class_count, len(x)))
        for i, j, root in self._pairwise_roots:
            projected = root @ features
            variance = np.einsum("km,km->m", projected, projected) + residual_variance
            score_differences[i, j] = (scores[i] - scores[j]) / np.sqrt(1 + np.pi / 8 * variance)
            score_differences[j, i] = -score_differences[i, j]
        return -log_sum_exp(score_differences.T).reshape(len(x), class_count)

    @property
    def coefficients(self) -> Array | None:
        return self.mode.coefficients

    def find_power_series(self, sample: Sample) -> PowerSeries | None:
        return self.mode.find_power_series(sample)

    def list_parameters(self, context: ParameterContext) -> list[ModelParameter]:
        return self.mode.list_parameters(context)


class _MapEstimate(NamedTuple):
    log_evidence: float
    log_likelihood: float
    fit: LogisticFit
    scale: Array  # `fit` holds v / scale


def compute_laplace_posterior(
    diagonalized: DiagonalizedDesign, prior_width: float | None
) -> WeightPosterior:
    """Approximate the posterior. If `prior_width` τ is None, it is set by type-II ML."""
    design, (directions, d2, _, is_penalized) = diagonalized.design, diagonalized.spectrum
    sample, n = design.sample, design.sample.n
    coding_matrix = build_coding_matrix(sample.class_count, LogisticLoss)
    x = design.build_matrix(directions)
    column_count = coding_matrix.shape[1]
    has_empty_class = bool(sample.absent_class_mask.any())
    estimates: dict[float, _MapEstimate] = {}

    def compute_log_evidence(tau: float) -> float:
        precision = np.where(is_penalized, tau**-2, has_empty_class * INTERCEPT_PRIOR_WIDTH**-2)
        scale = (d2 + precision / (2 * n)) ** -0.5  # equalizes the coordinates' curvature
        nearest = (
            estimates[min(estimates, key=lambda other: abs(np.log(other / tau)))]
            if estimates
            else None
        )
        start = nearest.fit.weights * nearest.scale / scale if nearest else None
        l2 = precision * scale**2 / (2 * n)
        fit = minimize_logistic(x * scale[:, None], sample.y, coding_matrix, l2, start=start)
        v = fit.weights * scale
        negative_log_likelihood = (
            LogisticLoss().compute_losses(sample.task, sample.y, (coding_matrix @ v @ x).T).sum()
        )
        # ln [P(Z | w*) p(w*) √det(2π Σ)], with Σ the inverse Hessian at the mode.
        log_prior_precision = np.log(
            np.where(is_penalized, precision, INTERCEPT_PRIOR_WIDTH**-2) * scale**2
        ).sum()
        log_det = np.linalg.slogdet(n * fit.hessian).logabsdet
        total = (
            -negative_log_likelihood
            + (column_count * log_prior_precision - (precision * v**2).sum() - log_det) / 2
        )
        estimates[tau] = _MapEstimate(float(total), -float(negative_log_likelihood), fit, scale)
        return float(total)

    notes = [_EMPTY_CLASS_NOTE] * has_empty_class
    if prior_width or not is_penalized.any():
        compute_log_evidence(tau := prior_width or 1.0)
    else:
        min_width, max_width = 0.03 / np.sqrt(n), compute_max_prior_width(n)
        tau = _maximize_on_log_scale(compute_log_evidence, min_width, max_width)
        notes += [NO_SIGNAL_NOTE] * int(tau < 1.001 * min_width)
        notes += [_SEPARABLE_NOTE] * int(tau > max_width / 1.001)
    evidence, likelihood, fit, scale = estimates[tau]
    if fit.is_unbounded:
        raise Refusal(
            "The classes can be separated and the prior is so wide that the posterior has no "
            "clear peak to approximate. Try a narrower prior."
        )
    degrees_of_freedom = fit.degrees_of_freedom
    weights = coding_matrix @ (fit.weights * scale) @ directions
    mode = LinearModel(
        basis=design.basis,
        weights=suppress_absent_classes(weights, sample.absent_class_mask, LogisticLoss()),
        complexity=degrees_of_freedom,
        notes=(*notes, *design.basis.notes),
    )
    root = invert_triangular(np.linalg.cholesky(n * fit.hessian, upper=True)).T
    covariance = WeightCovariance(directions, coding_matrix, root * np.tile(scale, column_count))
    return WeightPosterior(
        log_evidence=evidence,
        log_likelihood=likelihood,
        mode=mode,
        average=ModeratedClassifier(
            mode=mode,
            covariance=covariance,
            prior_width=tau,
            is_class_absent=sample.absent_class_mask,
            complexity=degrees_of_freedom,
            notes=mode.notes,
        ),
        hyperparameters={"prior_width": tau},
        facts={"equal_strength": 1 / (2 * n * tau**2), "freedom": degrees_of_freedom},
        covariance=covariance,
        prior_intercept=0.0,
    )


def list_approximation_notes(posterior: Posterior, sample: Sample) -> tuple[str, ...]:
    """Return the notes; add one on skew if averaging lowers ln P(Z | w) more than a normal would.

    Under a normal posterior the decrease is at most ½ per weight.
    """
    negative_log_likelihood = (
        LogisticLoss()
        .compute_losses(sample.task, sample.y, posterior.average.compute_output(sample.x))
        .sum()
    )
    is_skewed = negative_log_likelihood + posterior.log_likelihood > posterior.facts["freedom"]
    return (_LAPLACE_NOTE, _SKEWED_NOTE) if is_skewed else (_LAPLACE_NOTE,)


def compute_max_prior_width(n: int) -> float:
    """Return the upper limit of τ in type-II ML, which diverges for separable classes."""
    return 3 * float(np.sqrt(n))


def _maximize_on_log_scale(objective: Callable[[float], float], low: float, high: float) -> float:
    """Maximize `objective` from 1 by steps in ln τ, then parabolic interpolation.

    This needs few evaluations, each of which is a fit.
    """
    log_bounds, values = np.log([low, high]), dict[float, float]()
    position = 0.0
    for iteration in range(30):
        with track_subtask(min(iteration, 9), 10):
            values[position] = objective(float(np.exp(position)))
        positions = sorted(values)
        best = max(positions, key=values.__getitem__)
        if best in (positions[0], positions[-1]):
            position = float(np.clip(best + (1.2 if best == positions[-1] else -1.2), *log_bounds))
            if position == best:  # at a bound: the maximum may be just inside it
                position = best - 0.1 * float(np.sign(best))
        else:
            bracket = positions[positions.index(best) - 1 :][:3]
            curvature, slope, _ = np.polyfit(
                bracket, [values[t] - values[best] for t in bracket], 2
            )
            position = float(-slope / (2 * curvature)) if curvature < 0 else best
        if min(abs(position - other) for other in positions) < 0.02:
            break
    return float(np.exp(best))
