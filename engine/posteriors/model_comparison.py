"""Comparison and mixture of several models' posteriors, weighted by their evidence."""

from collections.abc import Sequence
from copy import replace
from typing import NamedTuple

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array
from engine.models.base import Model, softmax
from engine.selection.principle import CandidatePath, find_minimum_index

from .posterior import Posterior

_MIN_PROBABILITY = 1e-9  # a model less probable than this is left out of an average


class PosteriorMixture(NamedTuple):
    """The posteriors of several models, with each model's probability."""

    posteriors: Sequence[Posterior]
    probabilities: Array
    comparison: ModelComparison | None = None  # if models were compared

    def drop_negligible(self) -> PosteriorMixture:
        """Return a renormalized copy without the models of negligible probability."""
        (indices,) = np.nonzero(self.probabilities > _MIN_PROBABILITY)
        probabilities = self.probabilities[indices]
        return PosteriorMixture(
            [self.posteriors[i] for i in indices.tolist()],
            probabilities / probabilities.sum(),
            self.comparison,
        )

    def draw_on_grid(
        self, axes: tuple[Array, ...], count: int, streams: RandomStreams, from_prior: bool
    ) -> Array:
        """Draw `count` functions on a grid, from each model in proportion to its probability."""
        probabilities = np.ones_like(self.probabilities) if from_prior else self.probabilities
        model_indices = np.searchsorted(
            probabilities.cumsum() / probabilities.sum(), (np.arange(count) + 0.5) / count
        )
        return np.concatenate(
            [
                self.posteriors[i].draw_on_grid(axes, count, streams, from_prior)[
                    model_indices == i
                ]
                for i in map(int, np.unique(model_indices))
            ]
        )


@dataclass(frozen=True, eq=False)
class ModelComparison:
    """Alternative models or priors, with equal prior probabilities."""

    candidate_path: CandidatePath
    posteriors: Sequence[Posterior]

    def with_posterior(self, index: int, posterior: Posterior, model: Model) -> ModelComparison:
        """Return a copy with `posterior` and its estimate `model` at `index`."""
        posteriors, models = list(self.posteriors), list(self.candidate_path.models)
        posteriors[index], models[index] = posterior, model
        return ModelComparison(replace(self.candidate_path, models=models), posteriors)

    @property
    def log_evidence(self) -> Array:
        return np.array([posterior.log_evidence for posterior in self.posteriors])

    @property
    def log_evidence_errors(self) -> Array:
        return np.array([posterior.log_evidence_error for posterior in self.posteriors])

    @property
    def probabilities(self) -> Array:
        """P(model | Z)."""
        return softmax(self.log_evidence)

    @property
    def best_index(self) -> int:
        """The index of the simplest model with the maximum evidence."""
        return find_minimum_index(np.round(self.log_evidence.max() - self.log_evidence, 4))
