"""Evaluate many fitted models at the same points."""

from collections.abc import Iterator

import numpy as np
from numpy.polynomial.chebyshev import chebpts1

from engine.core.sample import Array, ColumnNames, Sample
from engine.families.polynomial import Polynomial
from engine.models.base import Model, build_grid_points
from engine.models.bases import Basis
from engine.models.linear_model import LinearModel

_MAX_DEGREE = 15  # above this, interpolation costs more than it saves
BLOCK_SIZE = 1 << 16  # array elements per block, to fit the CPU cache


class BatchEvaluator:
    """Evaluates models at the fixed points `x`. `bounds` contains most of the sample points."""

    def __init__(
        self, x: Array, bounds: Array, has_classes: bool, axes: tuple[Array, ...] | None = None
    ) -> None:
        self.x, self._bounds, self._has_classes, self._axes = x, bounds, has_classes, axes
        self._bases: dict[int, tuple[Basis, Array, Array, Array]] = {}

    def iterate_outputs(self, model: Model, fit_count: int | None) -> Iterator[Array]:
        """Yield blocks of (fits, m, ...) outputs. `fit_count` is None for an unbatched `model`."""
        if fit_count and (expansion := self.expand_polynomials(model)):
            weights, features = expansion
            block_size = max(BLOCK_SIZE // (weights[0].size // len(features) * len(self.x)), 1)
            for start in range(0, fit_count, block_size):
                block = weights[start : start + block_size] @ features
                yield block if block.ndim == 2 else block.mT
        elif fit_count:
            yield model.compute_output(self.x)
        else:
            yield (
                model.compute_output_on_grid(self._axes)
                if self._axes
                else model.compute_output(self.x)
            )[None]

    def expand_polynomials(self, model: Model) -> tuple[Array, Array] | None:
        """Return (fits, ..., terms) weights on shared (terms, m) features, or None if unsuitable.

        Each polynomial is interpolated at a few points; one matrix product then evaluates them all.
        """
        if model.degree is None or self.x.shape[1] > 2 or model.degree > _MAX_DEGREE:
            return None
        if model.degree not in self._bases:
            self._bases[model.degree] = self._build_interpolation_basis(model.degree)
        _, anchors, to_weights, features = self._bases[model.degree]
        values = model.compute_output(anchors)
        if not np.isfinite(values).all():
            return None
        return (values.mT if self._has_classes else values) @ to_weights, features

    def split_classifiers(self, model: Model) -> list[LinearModel] | None:
        """Return the fits of a batched polynomial classifier as separate models, or None."""
        if not (expansion := self.expand_polynomials(model)):
            return None
        assert model.degree is not None
        basis = self._bases[model.degree][0]
        return [LinearModel(basis=basis, weights=w, complexity=0) for w in expansion[0]]

    def _build_interpolation_basis(self, degree: int) -> tuple[Basis, Array, Array, Array]:
        centre, radius = self._bounds.mean(axis=1), np.ptp(self._bounds, axis=1) / 2
        anchors = centre + radius * build_grid_points((chebpts1(degree + 1),) * len(centre))
        corners = Sample(
            "density", self._bounds.T, np.zeros(2), ColumnNames.build_default(len(centre))
        )
        basis = Polynomial(degree=degree).build_basis(corners)
        return (
            basis,
            anchors,
            np.linalg.pinv(basis.compute_features(anchors)),
            basis.compute_features(self.x),
        )
