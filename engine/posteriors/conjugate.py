"""Densities whose posterior has a closed form.

A family of single normal densities gets one by subclassing `ConjugateNormalFamily`.
"""

from abc import abstractmethod
from typing import TYPE_CHECKING

from engine.core.sample import Sample
from engine.models.capabilities import Family

from .normal import CovarianceStructure, NormalPrior, compute_normal_posterior
from .posterior import Posterior


class ConjugateFamily(Family):
    """A family of densities with a conjugate prior."""

    @abstractmethod
    def compute_posterior(self, sample: Sample, prior: NormalPrior) -> Posterior: ...


class ConjugateNormalFamily(ConjugateFamily):
    """A family of one normal density, whose `covariance` field is a `CovarianceStructure`."""

    if TYPE_CHECKING:

        @property
        def covariance(self) -> CovarianceStructure: ...

    def compute_posterior(self, sample: Sample, prior: NormalPrior) -> Posterior:
        return compute_normal_posterior(sample, prior, self.covariance)
