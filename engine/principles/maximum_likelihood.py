"""Maximum likelihood: ERM with the loss −ln p of a noise model."""

from copy import replace
from typing import NamedTuple

import numpy as np

from engine.core.sample import Array, Sample, SampleShape
from engine.models.capabilities import Family
from engine.models.losses import AbsoluteLoss, Loss
from engine.selection.principle import LearningProblem, Principle, PrincipleResult

from .erm import ERM

_EXACT_FIT_NOTE = (
    "The fit passes through every point, so the likelihood grows without bound as the noise's "
    "scale shrinks: no maximum exists."
)


class MaximumLikelihood(Principle, tag="ml"):
    """Choose the parameters under which the sample is most probable."""

    title = "Maximum likelihood"
    legend_label = "ML"
    uses_plain_fit = True

    def get_validation_error(self, family: Family, loss: Loss, shape: SampleShape) -> str | None:
        if family.no_likelihood_reason:
            return family.no_likelihood_reason
        if shape.task not in loss.likelihoods:
            return f"No noise model here has “{loss.title}” as its negative log-likelihood."
        return None

    def resolve_family_size(self, family: Family, shape: SampleShape) -> Family:
        return super().resolve_family_size(family, shape).disable_default_penalty()

    def learn(self, problem: LearningProblem) -> PrincipleResult:
        sample, loss = problem.sample, problem.loss
        result = ERM().learn(problem)
        losses = loss.compute_losses(
            sample.task, sample.target, result.model.compute_training_output(sample)
        )
        log_likelihood, noise_scale = compute_likelihood(sample, loss, float(losses.mean()))
        facts = {} if noise_scale is None else {"noise_scale": noise_scale}
        notes = (_EXACT_FIT_NOTE,) if noise_scale == 0 else ()
        return replace(result, facts={**facts, "log_likelihood": log_likelihood}, notes=notes)


class LikelihoodEstimate(NamedTuple):
    log_likelihood: float
    noise_scale: float | None = None  # for regression: a Gaussian's σ, or a Laplace's b


def compute_likelihood(sample: Sample, loss: Loss, mean_loss: float) -> LikelihoodEstimate:
    """Return the log-likelihood and noise scale of a model with `mean_loss` on `sample`."""
    if sample.task != "regression":
        return LikelihoodEstimate(-sample.n * mean_loss)
    # The noise scale is a parameter too; maximizing over it gives a closed form.
    is_laplace = isinstance(loss, AbsoluteLoss)
    scale = mean_loss if is_laplace else mean_loss**0.5
    if scale <= 1e-10 * np.ptp(sample.y) + 1e-15 * np.abs(sample.y).max():
        return LikelihoodEstimate(np.inf, 0.0)
    entropy = np.log(scale * (2 * np.e if is_laplace else np.sqrt(2 * np.pi * np.e)))
    return LikelihoodEstimate(float(-sample.n * entropy), scale)


def evaluate_noise_density(loss: Loss, scale: float, residuals: Array) -> Array:
    """Evaluate at `residuals` the noise density, Laplace or Gaussian, that `loss` implies."""
    z = residuals / scale
    if isinstance(loss, AbsoluteLoss):
        return np.asarray(np.exp(-np.abs(z)) / (2 * scale))
    return np.asarray(np.exp(-z * z / 2) / (scale * np.sqrt(2 * np.pi)))
