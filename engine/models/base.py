"""Base classes for fitted functions f(x, ω*). Models are immutable, so any thread may read them."""

from abc import ABC, abstractmethod
from functools import partial
from typing import ClassVar

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array, Sample

from .components import Component
from .parameters import (
    ModelParameter,
    ParameterContext,
    label_values,
    list_numbered_names,
    reduce_binary_weights,
)
from .power_series import (
    PowerSeries,
    expand_over_indicators,
    select_check_points,
    select_power_series,
)


def log_sum_exp(scores: Array) -> Array:
    """Return ln Σ exp(`scores`) over the last axis, without overflow."""
    max_score = np.maximum(scores.max(axis=-1, keepdims=True), np.finfo(float).min)
    with np.errstate(divide="ignore"):
        total: Array = np.log(np.exp(scores - max_score).sum(axis=-1)) + max_score[..., 0]
    return total


def softmax(scores: Array) -> Array:
    """Convert unnormalized log probabilities to probabilities over the last axis."""
    probabilities: Array = np.exp(np.maximum(scores - scores.max(axis=-1, keepdims=True), -700))
    probabilities /= probabilities.sum(axis=-1, keepdims=True)
    return probabilities


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(ABC):
    """A fitted function, as returned by `Family.fit`."""

    complexity: float  # h: free parameters, or effective degrees of freedom
    notes: tuple[str, ...] = ()
    has_training_loss: ClassVar[bool] = True  # False if the fit did not use the learner's loss
    is_memory_based: ClassVar[bool] = False  # True if each output is computed from the sample

    @abstractmethod
    def compute_output(self, x: Array) -> Array:
        """Evaluate the function at the (m, inputs) points `x`.

        Regression: (m,) values. Classification: (m, classes) scores; the highest is predicted.
        Density: (m,) values of ln f. Quantization: the (m, inputs) nearest centres.
        A model fitted to a batch of samples has leading batch axes.
        """

    def compute_output_on_grid(self, axes: tuple[Array, ...]) -> Array:
        """Return the output at `build_grid_points(axes)`. Override if a grid is faster."""
        return self.compute_output(build_grid_points(axes))

    def compute_training_output(self, sample: Sample) -> Array:
        """Return the output at the training points. Override if there is a faster method."""
        return self.compute_output(sample.x)

    def predict_leave_one_out(self) -> Array:
        """Return the leave-one-out output at each training point. Only smoothers implement it."""
        raise NotImplementedError

    def list_parameters(self, context: ParameterContext) -> list[ModelParameter]:
        """Return the rows of the coefficient table; by default, those of a polynomial."""
        series = self.find_power_series(context.sample)
        return context.label_power_series(series) if series else []

    def expand_powers(self, origin: Array) -> PowerSeries | None:
        """Return the polynomial in powers of x − `origin`; None for other models."""
        if (coefficients := self.coefficients) is None:
            return None
        return PowerSeries.from_coefficients(coefficients, origin)

    def find_power_series(self, sample: Sample) -> PowerSeries | None:
        """Return a series that reproduces the fit at the points of `sample`, or None."""
        if self.degree is None and self.coefficients is None:
            return None
        x = select_check_points(sample.x)
        expected = reduce_binary_weights(np.atleast_2d(self.compute_output(x).T))
        with np.errstate(all="ignore"):  # an expansion that overflows is rejected
            expand = partial(expand_over_indicators, self.expand_powers, sample.names.columns)
            return select_power_series(expand, x, expected)

    def list_components(self) -> list[Component]:
        """Return the parts of the function to draw. Called only for one or two inputs."""
        return []

    def to_probabilities(self, scores: Array) -> Array:
        """Convert a classifier's `scores` to P(class | x)."""
        return softmax(scores)

    @property
    def degree(self) -> int | None:
        """An upper bound on the total degree if the output is a polynomial in x, else None."""
        return None

    @property
    def coefficients(self) -> Array | None:
        """A univariate polynomial's coefficients of ascending powers of x, in data units."""
        return None


@dataclass(frozen=True, eq=False, kw_only=True)
class DensityModel(Model):
    """A model whose output is ln f(x)."""

    @abstractmethod
    def cdf(self, x: Array) -> Array:
        """Return ∫f up to each of the (m,) values `x`. Requires one input."""

    @abstractmethod
    def integrate_square(self) -> float:
        """Return ∫f² dx, a term of the integrated squared error."""

    @property
    def cell_edges(self) -> tuple[Array, ...] | None:
        """Each input's cell edges, if the density is constant on cells and zero outside them."""
        return None

    @property
    def critical_points(self) -> Array:
        """For one input, the x values that a plot must include to resolve narrow peaks."""
        return np.empty(0)


@dataclass(frozen=True, eq=False, kw_only=True)
class Quantizer(Model):
    """A model that maps each point to the nearest of a few centres."""

    centres: Array  # (k, inputs)
    scales: Array  # (inputs,): the divisors of x in the distance to a centre

    @abstractmethod
    def assign_cells(self, x: Array) -> Array:
        """Return the index of the nearest centre for each row of `x`."""

    def compute_output(self, x: Array) -> Array:
        # `take` is faster than indexing for short rows.
        nearest: Array = self.centres.take(self.assign_cells(x), axis=0)
        return nearest

    def list_parameters(self, context: ParameterContext) -> list[ModelParameter]:
        names = list_numbered_names("centre", len(self.centres))
        return [
            parameter
            for name, centre in zip(names, self.centres, strict=True)
            for parameter in label_values(name, context.input_names, centre)
        ]


@dataclass(frozen=True, eq=False, kw_only=True)
class ProjectionModel(Model):
    """A model that maps each point to its projection onto a subspace or a curve."""

    @abstractmethod
    def compute_scores(self, x: Array) -> Array:
        """Return the first coordinate, in the subspace or on the curve, of each row of `x`."""

    @abstractmethod
    def trace_curve(self, corners: Array) -> Array:
        """Return the vertices to draw in a view with `corners`. Called only for two inputs."""


def build_grid_points(axes: tuple[Array, ...]) -> Array:
    """Return the Cartesian product of `axes` as rows; the first input varies fastest."""
    return np.stack([mesh.ravel() for mesh in np.meshgrid(*axes)], axis=-1)
