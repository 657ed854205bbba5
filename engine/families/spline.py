"""Splines: polynomial pieces that join smoothly at equally spaced knots."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated

import numpy as np

from engine.core.config import Param
from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, SampleShape
from engine.linear.family import OrderedLinearFamily
from engine.models.base import Model, build_grid_points
from engine.models.bases import Basis, BoundingBox, ProductBasis
from engine.models.capabilities import FitContext, PenalizedFits, Penalty
from engine.models.components import Component, GridLines
from engine.models.losses import LogisticLoss, Loss
from engine.models.parameters import (
    ModelParameter,
    ParameterContext,
    label_values,
    list_numbered_names,
)

_DEGREE_NAMES = ("Constant", "Linear", "Quadratic", "Cubic")
_MAX_COMPARED_BREAKPOINTS = 30  # with more, a binary search is faster
_MAX_AUTOMATIC_KNOTS = 35
_MAX_AUTOMATIC_TERMS = 64  # limits the tensor product in two inputs


def _build_knot_vector(knot_count: int, degree: int) -> Array:
    return np.asarray(np.pad(np.linspace(-1, 1, knot_count + 2), degree, "edge"))


@cache
def _expand_b_splines(knot_count: int, degree: int) -> Array:
    """Return the B-splines' (degree + 1, size, pieces) Taylor coefficients, lowest power first.

    This is the Cox–de Boor recursion. Importing scipy's `BSpline` would take half a second.
    """
    knots, origins = _build_knot_vector(knot_count, degree), _compute_piece_origins(knot_count)
    pieces = np.arange(len(origins))
    coefficients = np.zeros((degree + 1, len(knots) - 1, len(pieces)))
    coefficients[0, degree + (pieces - 1).clip(0, knot_count), pieces] = 1
    for order in range(1, degree + 1):
        starts, spans = knots[:-order, None], (knots[order:] - knots[:-order])[:, None]
        rising = coefficients * (origins - starts)  # each B-spline times (u − start) / span
        rising[1:] += coefficients[:-1]
        rising /= np.where(spans > 0, spans, np.inf)
        coefficients = rising[:, :-1] + (coefficients - rising)[:, 1:]
    return coefficients


@cache
def _compute_orthonormal_weights(knot_count: int, degree: int) -> Array:
    """Return the (size, size) B-spline weights of a basis that is orthonormal on [−1, 1].

    Each row is a basis function, and the first is the constant.
    """
    size = knot_count + degree + 1
    # B-splines sum to one, so replacing the first by their sum gives the constant.
    initial_weights = np.vstack([np.ones(size), np.eye(size)[1:]])
    # On each piece, this Gauss–Legendre rule is exact for a product of two B-splines.
    nodes, weights = np.polynomial.legendre.leggauss(degree + 1)
    inner_pieces = _expand_b_splines(knot_count, degree)[..., 1:-1]
    b_splines = np.polynomial.polynomial.polyval((nodes + 1) / (knot_count + 1), inner_pieces)
    values = initial_weights @ b_splines.reshape(size, -1)
    gram = values * np.tile(weights / (2 * (knot_count + 1)), knot_count + 1) @ values.T
    return np.asarray(np.linalg.solve(np.linalg.cholesky(gram), initial_weights))


@cache
def _compute_piece_origins(knot_count: int) -> Array:
    """Return the point about which each piece is expanded: its left end, or −1 for the first."""
    return np.asarray(np.r_[-1, np.linspace(-1, 1, knot_count + 2)])


@cache
def _compute_piece_coefficients(knot_count: int, degree: int) -> Array:
    """Return the splines' (degree + 1, size, pieces) Taylor coefficients, highest power first.

    The outer two pieces are the tangents at u = −1 and u = 1: the end polynomials would grow too
    fast outside the data.
    """
    weights = _compute_orthonormal_weights(knot_count, degree)
    coefficients: Array = weights @ _expand_b_splines(knot_count, degree)
    coefficients[2:, :, [0, -1]] = 0
    coefficients[:, 0], coefficients[0, 0] = 0, 1  # the constant, without rounding error
    return coefficients[::-1].copy()


def _find_pieces(u: Array, breakpoints: Array) -> Array:
    """Return the number of `breakpoints` that are at most each of `u`."""
    if len(breakpoints) > _MAX_COMPARED_BREAKPOINTS:
        return np.asarray(breakpoints.searchsorted(u, side="right"))
    return np.asarray((u >= breakpoints[:, None]).sum(axis=0, dtype=np.uint8), np.intp)


@dataclass(frozen=True, eq=False)
class SplineBasis(ProductBasis):
    """Products of orthonormal splines on `box`."""

    box: BoundingBox
    knot_count: int
    piece_degree: int

    def compute_factors(self, values: Array, input_index: int) -> Array:
        highest, *others = _compute_piece_coefficients(self.knot_count, self.piece_degree)
        origins = _compute_piece_origins(self.knot_count)
        u = self.box.normalize_input(values, input_index)
        pieces = _find_pieces(u, origins[1:])
        offsets, rows = u - origins.take(pieces), highest.take(pieces, axis=1)
        for coefficients in others:  # Horner's rule
            rows *= offsets
            rows += coefficients.take(pieces, axis=1)
        return np.asarray(rows)

    def compute_features(self, x: Array) -> Array:
        if x.shape[-1] == 1:
            return super().compute_features(x)
        first, second = (self.compute_factors(x[:, index], index) for index in (0, 1))
        return np.asarray(second[:, None] * first).reshape(self.size, -1)

    def keeps_span_without(self, sample: Sample, rows: Array) -> bool:
        return not (sample.x[rows, :, None] == sample.bounds).any()  # the bounds set the knots

    def list_parameters(self, weights: Array, context: ParameterContext) -> list[ModelParameter]:
        """Return each input's knot vector, and the weights of the B-splines on those knots."""
        knot_vector = _build_knot_vector(self.knot_count, self.piece_degree)
        spline_weights = _compute_orthonormal_weights(self.knot_count, self.piece_degree)
        note = (
            f"B-splines of degree {self.piece_degree} on these knots. Beyond the end knots, each "
            "follows its tangent."
        )
        knot_names, parameters = list_numbered_names("knot", len(knot_vector)), []
        conversion = np.ones((self.size, self.size))
        for i, name in enumerate(context.input_names):
            knots = self.box.centre[0, i] + self.box.radius[0, i] * knot_vector
            parameters += label_values(f"knots of {name}", knot_names, knots, note * (i == 0))
            conversion *= spline_weights[np.ix_(*[self.factor_indices[:, i]] * 2)]
        term_names = [
            " * ".join(
                f"B{k + 1}({name})" for k, name in zip(row, context.input_names, strict=True)
            )
            for row in self.factor_indices.tolist()
        ]
        return parameters + context.label_weights(term_names, weights @ conversion)


class Spline(OrderedLinearFamily, tag="spline"):
    """Polynomial pieces that join smoothly at equally spaced knots."""

    title = "Spline"
    max_inputs = 2
    components_title = "Knots"
    complexity_parameter = "knots"
    penalties = ("l2", "l1", "roughness")
    default_order = 2
    min_automatic_order = 0

    knots: (
        Annotated[
            int,
            Param(
                0, 100, slider=(0, 20),
                help="The number of joins along each input; left out, up to 2, or under "
                "penalization and early stopping up to one for every 4 points.",
            ),
        ]
        | None
    ) = None  # fmt: skip
    degree: Annotated[
        int, Param(0, 3, help="The degree of each piece: 0 gives steps, and 1 a broken line.")
    ] = 2

    def format_caption(self) -> str:
        degree_name = _DEGREE_NAMES[self.degree].lower()
        return f"Spline, {degree_name}, {self.order} knot{'s' * (self.order != 1)}"

    def select_order(self, shape: SampleShape, is_regularized: bool) -> int:
        if not is_regularized:
            return super().select_order(shape, is_regularized)
        # Use enough knots that the penalty, not their number, limits the fit.
        knot_count = max(min(shape.n // 4, _MAX_AUTOMATIC_KNOTS), self.default_order)
        return self.limit_order(knot_count, shape, _MAX_AUTOMATIC_TERMS)

    def count_terms(self, input_count: int) -> int:
        return int((self.order + self.degree + 1) ** input_count)

    def build_basis(self, sample: Sample) -> Basis:
        terms = build_grid_points((np.arange(self.count_terms(1)),) * sample.input_count)
        return SplineBasis(terms, BoundingBox.from_sample(sample), self.order, self.degree)

    def list_complexity_values(self, sample: Sample) -> Sequence[int]:
        return self.list_orders(sample, 0, 20)

    def select_default_penalty(self, input_count: int) -> Penalty:
        return "roughness" if self.degree >= 2 else "l2"

    def compute_knot_positions(self, sample: Sample) -> Array:
        """Return the (inputs, knots) positions of the interior knots."""
        low, high = sample.bounds.T
        return np.linspace(low, high, self.order + 2, axis=-1)[:, 1:-1]

    def list_components(self, model: Model, context: FitContext) -> list[Component]:
        positions = self.compute_knot_positions(context.sample)
        return [GridLines("Knots", positions)] if self.order else []

    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> Model:
        if isinstance(loss, LogisticLoss):
            # A piece often contains one class only. Its weights then diverge in a direction that
            # depends on rounding.
            sample = sample.sort_rows()
        return super().fit(sample, loss, streams)

    def fit_path(
        self,
        penalty: Penalty,
        strengths: Sequence[float],
        sample: Sample,
        loss: Loss,
        streams: RandomStreams,
    ) -> PenalizedFits:
        if penalty == "roughness" and self.degree < 2:
            raise Refusal(
                "Splines of degree 0 or 1 have no second derivative, so their roughness is not "
                "defined. Use pieces of degree 2 or 3, or penalize the size."
            )
        return super().fit_path(penalty, strengths, sample, loss, streams)
