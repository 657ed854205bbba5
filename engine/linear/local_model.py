"""A local model, which makes a separate kernel-weighted fit at each query point."""

from collections.abc import Callable, Hashable, Iterator
from copy import replace
from dataclasses import field
from functools import cached_property, partial
from typing import Any

import numpy as np

from engine.core.cache import cache_for_sample
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import track_subtask
from engine.core.sample import Array, Sample
from engine.models.base import Model
from engine.models.bases import Basis
from engine.models.kernels import CompactKernel, Kernel
from engine.models.linear_model import (
    LinearModel,
    build_coding_matrix,
    suppress_absent_scores,
    to_model_output,
)
from engine.models.losses import LogisticLoss, Loss, encode_signs
from engine.solvers.interpolation import interpolate_function
from engine.solvers.pairwise_distances import NeighbourPairs
from engine.solvers.weighted_fits import fit_weighted_least_squares

from .family import LinearFamily
from .local_logistic import LocalLogisticSolver, Windows, select_anchors

_WindowReducer = Callable[[Windows], Array]  # computes a result per query
_MAX_EXACT_POINTS = 500
_MAX_CACHED_FITS = 100_000
_MAX_ITERATIVE_VALUES = 800_000  # pairs × weights per block: each iteration has a fixed cost
_PROBABILITY_TOLERANCE = 0.005  # half of the whole percent that a readout shows


@dataclass(frozen=True, eq=False)
class _TranslatedBasis(Basis):
    """A basis translated to `origin`."""

    basis: Basis
    origin: Array

    @property
    def size(self) -> int:
        return self.basis.size

    def compute_features(self, x: Array) -> Array:
        return self.basis.compute_features(x - self.origin)


class _QueryCache:
    """Outputs by query, in two arrays: a dictionary's many objects are slow to measure."""

    def __init__(self) -> None:
        self._entries: tuple[Array, Array] | None = None  # the queries' bytes, and their outputs

    def get_or_compute(self, queries: Array, compute: Callable[[Array], Array]) -> Array:
        keys = np.ascontiguousarray(queries).view(f"V{queries[0].nbytes}")[:, 0]
        if not self._entries or len(self._entries[0]) > _MAX_CACHED_FITS:
            self._entries = keys.copy(), compute(queries)
            return self._entries[1].copy()
        known_keys, outputs = self._entries
        _, first_indices, inverse = np.unique(np.r_[known_keys, keys], True, True)
        indices = first_indices[inverse[len(known_keys) :]]
        if (is_new := indices >= len(known_keys)).any():
            indices[is_new] = len(known_keys) + np.arange(is_new.sum())
            outputs = np.concatenate([outputs, compute(queries[is_new])])
            self._entries = np.r_[known_keys, keys[is_new]], outputs
        return np.asarray(outputs[indices])


def _compute_smoother_trace(model: LocalModel) -> float:
    """Return tr S, the sum of each yᵢ's leverage in the least-squares fit at xᵢ."""

    def compute_leverage(windows: Windows) -> Array:
        query_features = (
            windows.whiten_basis(model.basis, model.sample.x).transform @ model.query_features
        )
        leverages = windows.weights.max(axis=1) * np.vecdot(query_features, query_features)
        return np.asarray(leverages)[:, None]

    compute_exact = partial(model.reduce_windows, reducer=compute_leverage, channel_count=1)
    leverages = model.interpolate_values(
        model.sample.x, compute_exact, lambda leverages: 1e-3 * leverages
    )
    return float(leverages.sum() * model.coding_matrix.shape[1])


@dataclass(frozen=True, eq=False, kw_only=True)
class LocalModel(Model):
    """Predicts f(x₀) for the f that minimizes Σ K(xᵢ, x₀) L(yᵢ, f(xᵢ)) / Σ K(xᵢ, x₀)."""

    is_memory_based = True

    sample: Sample
    family: LinearFamily
    loss: Loss
    kernel: Kernel
    bandwidth: float
    # Lazy: it costs one fit per point, and plots and cross-validation folds do not need it.
    complexity: Any = field(
        init=False, repr=False, default=cached_property(_compute_smoother_trace)
    )

    def compute_output(self, x: Array) -> Array:
        def compute_exact(queries: Array) -> Array:
            # One solver for all calls, so that earlier fits are the starts of later ones.
            solve_windows = cache_for_sample(
                self.sample, ("solver", self._cache_key), self._build_solver
            )
            return self.reduce_windows(
                queries,
                lambda windows: solve_windows(windows) @ self.query_features @ self.coding_matrix.T,
                len(self.coding_matrix),
            )

        outputs = self.interpolate_values(
            x,
            partial(self._compute_cached, compute_exact) if self._is_iterative else compute_exact,
            self._compute_tolerance,
            is_shift_invariant=self._is_iterative,
        )
        if self.sample.class_count:
            outputs = np.nan_to_num(outputs)  # an empty window favours no class
        scores = to_model_output((outputs + self._offset).T)
        return suppress_absent_scores(scores, self.sample.absent_class_mask, self.loss)

    def fit_at_query(self, query: Array) -> LinearModel | None:
        """Return the local fit at `query`, or None if every point has zero weight."""
        column_count, size = self.coding_matrix.shape[1], self.basis.size
        flat_weights = self.reduce_windows(
            query[None], lambda w: self._build_solver()(w).reshape(1, -1), column_count * size
        )
        if np.isnan(weights := flat_weights.reshape(column_count, size)).any():
            return None
        weights[:, 0] += self._offset
        basis = _TranslatedBasis(self.basis, query)
        return LinearModel(
            basis=basis, weights=self.coding_matrix @ weights, complexity=weights.size
        )

    def compute_point_weights(self, query: Array) -> tuple[Array, Array]:
        """Return each point's distance from `query` and its normalized kernel weight."""
        distances = np.linalg.norm((self.sample.x - query) / self.sample.scales, axis=1)
        scaled_squares = np.square(distances / self.bandwidth)
        return distances, self._compute_normalized_weights(scaled_squares[None])[0]

    def compute_ranks(self, x: Array) -> Array:
        """Return the rank of the local design at each row of `x`; 0 for an empty window."""
        ranks = self.reduce_windows(
            x, lambda windows: windows.whiten_basis(self.basis, self.sample.x).ranks[:, None], 1
        )
        return np.asarray(np.nan_to_num(ranks[:, 0]))

    def interpolate_values(
        self,
        x: Array,
        compute_exact: Callable[[Array], Array],
        compute_tolerance: Callable[[Array], Array],
        is_shift_invariant: bool = False,
    ) -> Array:
        if (
            self.has_compact_kernel
            and not self.sample.class_count
            and self.sample.n <= _MAX_EXACT_POINTS
        ):
            return compute_exact(x)  # one point causes a large jump, which interpolation can miss
        # The function jumps or kinks as points cross a window's boundary. The error of a cubic is
        # then a whole third difference, not a sixteenth of it.
        tolerance_divisor = 16 if self.has_compact_kernel else 1
        # The error estimate vanishes at an inflection of f′, so start fine where nodes are cheap.
        steps_per_radius = 16 if self.sample.input_count == 1 else 4
        scales = self.sample.scales
        return interpolate_function(
            lambda scaled_x: compute_exact(scaled_x * scales),
            x / scales,
            self._effective_radius / steps_per_radius,
            lambda f: compute_tolerance(f) / tolerance_divisor,
            is_shift_invariant,
        )

    @property
    def has_compact_kernel(self) -> bool:
        return isinstance(self.kernel, CompactKernel)

    @cached_property
    def basis(self) -> Basis:
        """The family's basis for a window centred on the origin, evaluated at x − x₀."""
        corners = np.outer([-1, 1], self._basis_radii)
        return self.family.build_basis(replace(self.sample, x=corners, y=np.zeros(2)))

    @cached_property
    def _basis_radii(self) -> Array:
        radii = np.minimum(self._effective_radius, self._half_ranges)
        return np.asarray(radii * self.sample.scales)

    @cached_property
    def query_features(self) -> Array:
        return self.basis.compute_features(np.zeros((1, self.sample.input_count)))[:, 0]

    @property
    def coding_matrix(self) -> Array:
        return build_coding_matrix(self.sample.class_count, type(self.loss))

    @property
    def _is_iterative(self) -> bool:
        """Whether each local fit requires an iterative solver."""
        return isinstance(self.loss, LogisticLoss)

    @property
    def _half_ranges(self) -> Array:
        """Half the range of each scaled input."""
        extent = np.ptp(self.sample.scaled.bounds, axis=1) / 2
        return np.asarray(np.where(extent > 0, extent, self.sample.scaled.spread))

    @property
    def _effective_radius(self) -> float:
        """The distance from a query within which most of the weight lies."""
        width = self.bandwidth * self.kernel.compute_standard_deviation(self.sample.input_count)
        return min(2 * width, float(self._half_ranges.max()))

    @cached_property
    def _offset(self) -> float:
        """Subtracted from y before fitting, so that a large offset loses no precision."""
        return 0.0 if self.sample.class_count else float(self.sample.y.mean())

    def _compute_tolerance(self, outputs: Array) -> Array:
        if not self.sample.class_count:
            relative_tolerance = 1e-3 if self.has_compact_kernel else 2e-4
            return np.asarray(relative_tolerance * (self.sample.y.std() + np.abs(outputs)))
        # The tolerance is tight at a decision boundary and grows with the score margin.
        second, first = np.sort(outputs, axis=1)[:, -2:].T[..., None]
        if not self._is_iterative:  # each of two classes has half of the fitted function
            return np.asarray((0.01 + 0.1 * (first - second)) * self.coding_matrix.max())
        margins = first - np.minimum(outputs, second)  # an improbable class needs less accuracy
        if self.has_compact_kernel:
            return np.asarray(0.01 + 0.1 * margins)
        # An error δ in the log-odds m moves a probability by δ / (4 cosh²(m/2)).
        probability_limits = 4 * _PROBABILITY_TOLERANCE * np.cosh(np.minimum(margins, 20) / 2) ** 2
        return np.asarray(np.minimum(probability_limits, 0.1 + 0.3 * margins))

    def _compute_cached(self, compute_exact: Callable[[Array], Array], queries: Array) -> Array:
        """Cache `compute_exact` by query: plots and refined quadrature rules repeat many."""
        if not 0 < len(queries) <= _MAX_CACHED_FITS:
            return compute_exact(queries)
        cache = cache_for_sample(self.sample, ("outputs", self._cache_key), _QueryCache)
        return cache.get_or_compute(queries, compute_exact)

    @property
    def _cache_key(self) -> Hashable:
        """Equal for the models of one fit: the risk plot builds its own."""
        return LocalModel, self.family, self.loss, self.kernel, self.bandwidth

    def _build_solver(self) -> _WindowReducer:
        """Return a function that gives the (queries, columns, size) basis weights of each fit."""
        if not self._is_iterative:
            return self._solve_least_squares
        return LocalLogisticSolver(self.sample, self.basis, self._basis_radii).solve_windows

    def _solve_least_squares(self, windows: Windows) -> Array:
        y, class_count = self.sample.y[windows.point_indices], self.sample.class_count
        targets = encode_signs(y, class_count).T if class_count else y[None] - self._offset
        values, transform = windows.whiten_basis(self.basis, self.sample.x)
        return np.asarray(fit_weighted_least_squares(values, windows.weights, targets) @ transform)

    def _compute_normalized_weights(self, squared_distances: Array) -> Array:
        weights, _ = self.kernel.compute_weights(squared_distances)
        weights *= weights >= 1e-16  # so results do not depend on which far points were visited
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
        return weights

    def reduce_windows(self, queries: Array, reducer: _WindowReducer, channel_count: int) -> Array:
        """Apply `reducer` to each query's window. Return (queries, channels), NaN if empty."""
        x, results = self.sample.x, np.full((len(queries), channel_count), np.nan)

        def process_block(neighbour_indices: Array, blocks: Iterator[tuple[Array, Array]]) -> None:
            for rows, squared_distances in blocks:
                weights = self._compute_normalized_weights(squared_distances)
                if (is_nonempty := weights.max(axis=1) > 0).any():
                    windows = Windows(queries[rows], neighbour_indices, weights)
                    results[rows[is_nonempty]] = reducer(windows.select_queries(is_nonempty))

        centre, bandwidths = self.sample.bounds.mean(axis=1), self.bandwidth * self.sample.scales
        scaled_points = (x - centre) / bandwidths
        scaled_queries = (queries - centre) / bandwidths
        pairs = NeighbourPairs(
            scaled_points, scaled_queries, process_block, 1, self.kernel.support_radius**2
        )
        if not self._is_iterative:
            pairs.visit_blocks(np.arange(len(queries)))
            return results
        weight_count = self.coding_matrix.shape[1] * self.basis.size
        pairs = replace(pairs, max_block_pairs=_MAX_ITERATIVE_VALUES // weight_count)
        is_anchor = select_anchors(len(queries))
        with track_subtask(0, 4):
            pairs.visit_blocks(np.flatnonzero(is_anchor))
        with track_subtask(1, 4, 3):
            pairs.visit_blocks(np.flatnonzero(~is_anchor))
        return results
