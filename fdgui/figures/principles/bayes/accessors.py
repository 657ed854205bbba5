"""Access the displayed posterior of a Bayesian learner."""

from engine.posteriors.model_comparison import PosteriorMixture
from engine.posteriors.posterior import Posterior
from engine.posteriors.sampled import SampledPosterior
from engine.principles.bayes import BayesResult
from fdgui.figures.principle_view import LearnerContext


def get_displayed_mixture(context: LearnerContext[BayesResult]) -> PosteriorMixture:
    """Return the learner's mixture of posteriors, or only the displayed candidate's posterior."""
    return context.principle_result.get_mixture(context.learner_result.path_index)


def is_model_average(context: LearnerContext[BayesResult]) -> bool:
    """Return whether the displayed fit is an average of several models."""
    return len(get_displayed_mixture(context).posteriors) > 1


def get_displayed_posterior(context: LearnerContext[BayesResult]) -> Posterior:
    """Return the displayed model's posterior; for an average, the highest-evidence model's."""
    index = context.candidate_index if is_model_average(context) else 0
    return get_displayed_mixture(context).posteriors[index]


def is_sampled(context: LearnerContext[BayesResult]) -> bool:
    """Return whether the posterior is represented by Monte Carlo draws."""
    return isinstance(get_displayed_posterior(context), SampledPosterior)


def get_displayed_step(context: LearnerContext[BayesResult]) -> int | None:
    """Return the step of the Markov chain that the player shows, or None for the estimate."""
    path, index = context.principle_result.candidate_path, context.learner_result.path_index
    return int(path.values[index]) if path and path.is_iteration and index is not None else None
