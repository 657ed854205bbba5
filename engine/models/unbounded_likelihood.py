"""The interface of density families whose likelihood is unbounded, as in Example 2.5."""

from abc import abstractmethod
from typing import Annotated

import numpy as np

from engine.core.config import Param
from engine.core.sample import MAX_POINTS, Sample, SampleShape

from .base import DensityModel
from .capabilities import Family

MIN_LOG_SIGMA = -700.0  # below this, the peak density 1/σ overflows


class UnboundedLikelihoodFamily(Family):
    """A univariate density with a component that can narrow onto a point without limit."""

    max_inputs = 1

    snap: Annotated[
        bool,
        Param(
            label="Put μ on a point",
            help="Centre the free component on a point, as a click on one does, and set σ by hand.",
        ),
    ] = False
    point: Annotated[
        int, Param(1, MAX_POINTS, slider=(1, 20), help="That point's place, from the left.")
    ] = 1
    log_sigma: Annotated[
        float,
        Param(
            MIN_LOG_SIGMA, 40, label="ln σ", slider=(-100, 1),
            help="The logarithm of that component's width. Lower it and watch the likelihood.",
        ),
    ] = -3.0  # fmt: skip

    def get_inactive_fields(self, shape: SampleShape) -> set[str]:
        return set() if self.snap else {"point", "log_sigma"}

    def find_spike_centre(self, sample: Sample) -> float:
        """Return the x of rank `point` in `sample`, or the largest x if `point` exceeds n."""
        rank = min(self.point, sample.n) - 1
        return float(np.partition(sample.x[:, 0], rank)[rank])

    @abstractmethod
    def fit_regular_solution(self, sample: Sample) -> DensityModel | None:
        """Return the nondegenerate local maximum of the likelihood, or None."""

    @abstractmethod
    def build_spike_density(self, sample: Sample, log_sigma: float) -> DensityModel:
        """Return the density with a component of width exp(`log_sigma`) at the spike centre."""

    @abstractmethod
    def compute_bound_constant(self, sample: Sample) -> float:
        """Return c such that the spike density's log-likelihood is at least c − ln σ."""

    def find_crossing_log_sigma(self, sample: Sample) -> float | None:
        """Return the ln σ below which the spike's likelihood exceeds the regular solution's."""
        if (regular_density := self.fit_regular_solution(sample)) is None:
            return None
        regular_log_likelihood = regular_density.compute_training_output(sample).sum()

        def has_higher_likelihood(log_sigma: float) -> bool:
            return bool(
                self.build_spike_density(sample, log_sigma).compute_training_output(sample).sum()
                > regular_log_likelihood
            )

        # The bound guarantees this below `low`. Scan upward to the first failure, then bisect.
        low = self.compute_bound_constant(sample) - regular_log_likelihood
        max_log_sigma = np.log(sample.spread) + 3
        for high in max_log_sigma - np.geomspace(max(max_log_sigma - low, 1), 0.5, 60):
            if high > low and not has_higher_likelihood(high):
                for _ in range(40):
                    middle = (low + high) / 2
                    low, high = (middle, high) if has_higher_likelihood(middle) else (low, middle)
                return float(low)
            low = max(low, high)
        return None
