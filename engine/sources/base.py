"""Base classes for data sources and their ground truth, and quadrature rules over p(x)."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np

from engine.core.config import TaggedConfig
from engine.core.lazy_dataclass import dataclass
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, SampleShape, Task
from engine.models.base import build_grid_points

SUBRULE_COUNT = 8
MAX_QUADRATURE_LEVEL = 3


@dataclass(frozen=True, eq=False)
class QuadratureRule:
    """Nodes and weights for ∫ F(x) p(x) dx.

    Every `SUBRULE_COUNT`-th node forms a coarser subrule; their variation estimates the error.
    """

    x: Array  # (m, inputs), m a multiple of SUBRULE_COUNT
    weights: Array  # (m,): positive, and summing to one
    true_output: Array  # `GroundTruth.compute_output` at the nodes

    def integrate(self, values: Array) -> tuple[Array, Array]:
        """Return the integral of the finite (..., m) `values`, and its standard error."""
        integral, subrule_estimates = self.integrate_by_subrule(values)
        return integral, compute_subrule_error(subrule_estimates)

    def integrate_by_subrule(self, values: Array) -> tuple[Array, Array]:
        """Return the integral of the (..., m) `values`, and its (..., subrules) estimates."""
        weights = self.weights.reshape(-1, SUBRULE_COUNT)
        blocks = values.reshape(*values.shape[:-1], -1, SUBRULE_COUNT)
        sums = np.einsum("...ij,ij->...j", blocks, weights)
        return sums.sum(axis=-1), sums / weights.sum(axis=0)


def compute_subrule_error(subrule_estimates: Array) -> Array:
    """Return the standard error of an integral, given its (..., subrules) estimates."""
    return np.asarray(subrule_estimates.std(axis=-1, ddof=1) / SUBRULE_COUNT**0.5)


class GroundTruth(ABC):
    """The generator p(x) and the system p(y | x)."""

    @property
    @abstractmethod
    def bounds(self) -> Array:
        """The (inputs, 2) plotting range, which holds at least about 99% of p(x)."""

    @property
    @abstractmethod
    def irreducible_risk(self) -> float:
        """The minimum risk: noise variance, Bayes risk, entropy, or 0 for distortion."""

    @abstractmethod
    def compute_output(self, x: Array) -> Array:
        """Return g(x), the (m, classes) posterior, or ln p(x) at the (m, inputs) points `x`."""

    def compute_output_on_grid(self, axes: tuple[Array, ...]) -> Array:
        """Return the output at `build_grid_points(axes)`. Override if a grid is faster."""
        return self.compute_output(build_grid_points(axes))

    @abstractmethod
    def get_quadrature_rule(self, level: int) -> QuadratureRule:
        """Return the rule at `level`, 0 to `MAX_QUADRATURE_LEVEL`; each quadruples the nodes."""

    @property
    def training_truth(self) -> GroundTruth | None:
        """Under covariate shift, the same system with the p(x) of the sample; otherwise None."""
        return None

    def compute_noise_variance(self, x: Array) -> Array:
        """Return the noise variance at the (m, inputs) points `x`. Regression only."""
        raise NotImplementedError

    def cdf(self, x: Array) -> Array:
        """Return P(X ≤ x) at the (m,) values `x`. Univariate densities only."""
        raise NotImplementedError

    @property
    def output_bounds(self) -> tuple[float, float]:
        """The range that holds g(x) and nearly all its noise. Regression only."""
        raise NotImplementedError


class DataSource(TaggedConfig):
    """Where a sample comes from."""

    tasks: ClassVar[tuple[Task, ...]]
    credit: ClassVar[str] = ""

    @classmethod
    def build_default(cls, task: Task) -> Self:
        """Return the default config for `task`."""
        return cls()

    @classmethod
    def list_presets(cls, task: Task) -> dict[str, Self]:
        """Return the preset configs for `task`, by name."""
        return {}

    def format_caption(self) -> str:
        """Return a short label for a plot's title."""
        return self.title

    def format_note(self, task: Task) -> str:
        """Return a note for the user about the data, such as how many rows were skipped."""
        return ""

    def get_validation_error(self, task: Task) -> str | None:
        """Return why no sample can be drawn for `task`, or None. Must not draw a sample."""
        return None if task in self.tasks else f"“{self.title}” gives no data for {task}."

    @abstractmethod
    def get_shape(self, task: Task) -> SampleShape: ...

    @abstractmethod
    def draw_sample(self, task: Task, streams: RandomStreams) -> Sample: ...

    def get_truth(self, task: Task) -> GroundTruth | None:
        """Return the truth, or None for real data. Sources differing only in n share the object."""
        return None
