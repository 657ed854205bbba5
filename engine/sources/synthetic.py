"""Base classes of synthetic sources and their lazily computed, cached ground truths."""

from abc import abstractmethod
from collections.abc import Callable
from copy import replace
from functools import cached_property, lru_cache
from typing import Annotated

import numpy as np

from engine.core.config import Param
from engine.core.random_streams import RandomStreams
from engine.core.sample import MAX_POINTS, Array, Task

from .base import MAX_QUADRATURE_LEVEL, DataSource, GroundTruth, QuadratureRule
from .quadrature import QuadratureNodes

SampleSize = Annotated[int, Param(2, MAX_POINTS, label="n", log=True, help="The number of points.")]

# Limits on a position and on a width, which keep every square and ratio of them finite.
MAX_COORDINATE = 1e9
MIN_WIDTH = 1e-9

# An expectation is refined until its estimated error is below this.
_INTEGRATION_TOLERANCE = 1e-5


class SyntheticSource(DataSource):
    """A source that draws from a known distribution."""

    n: SampleSize = 100

    def build_passive_source(self, is_test: bool) -> SyntheticSource:
        """Return this source without active learning; if `is_test`, with the test p(x)."""
        return self

    def get_truth(self, task: Task) -> GroundTruth:
        return _get_cached_truth(replace(self.build_passive_source(is_test=False), n=2), task)

    @abstractmethod
    def build_truth(self, task: Task) -> GroundTruth:
        """Build the ground truth that `get_truth` caches. Must be cheap: compute values lazily."""


# A truth holds none of the user's data, and scripts that call `fit` in a loop reuse its integrals.
@lru_cache(maxsize=8)
def _get_cached_truth(source: SyntheticSource, task: Task) -> GroundTruth:
    return source.build_truth(task)


class QuadratureTruth(GroundTruth):
    """A ground truth that caches its quadrature rules by level."""

    @abstractmethod
    def tabulate_output(self, level: int) -> tuple[QuadratureNodes, Array]:
        """Return the quadrature nodes of `level`, and the true output at them."""

    def get_quadrature_rule(self, level: int) -> QuadratureRule:
        if level not in self._rules:
            (x, weights), truth = self.tabulate_output(level)
            # Weights underflow far into a tail; keep them positive so those nodes still count.
            self._rules[level] = QuadratureRule(
                x, np.maximum(weights / weights.sum(), 1e-300), truth
            )
        return self._rules[level]

    def compute_expectation(self, function: Callable[[Array], Array]) -> float:
        """Return the mean over p(x) of `function` of the true output, refining as needed."""
        for level in range(MAX_QUADRATURE_LEVEL - 1, MAX_QUADRATURE_LEVEL + 1):
            rule = self.get_quadrature_rule(level)
            mean, error = rule.integrate(function(rule.true_output))
            if error < _INTEGRATION_TOLERANCE:
                break
        return float(mean)

    @cached_property
    def _rules(self) -> dict[int, QuadratureRule]:
        return {}


def repeat_per_repetition(values: Array, streams: RandomStreams) -> Array:
    """Return deterministic `values` with the leading repetition axis of `streams`, if any."""
    repetitions = streams.repetitions
    return (
        np.repeat(values[None], len(repetitions), axis=0)
        if isinstance(repetitions, range)
        else values
    )


def get_range_error(low: float, high: float) -> str | None:
    """Return an error if points cannot be drawn between `low` and `high`."""
    if high <= low:
        return f"The range from {low:g} to {high:g} is empty. Put its high end above its low end."
    return get_width_error(high - low, low)


def get_width_error(width: float, position: float) -> str | None:
    """Return an error if `width` is too small for floating-point precision at `position`."""
    if width < 1e-12 * max(abs(position), 1e-3):
        return (
            f"A spread of {width:.3g} around {position:g} is lost in rounding. "
            "Widen it, or move it nearer to zero."
        )
    return None
