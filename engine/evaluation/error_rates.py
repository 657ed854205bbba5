"""Excess error rates on the finest quadrature rule, without evaluating a fit at all its nodes.

An error rate depends only on where the decision boundary lies. So the regret of each class is
summed over regions once, and a fit is evaluated only to locate its boundary. Single runs and
studies both integrate here, so they give one fit the same error rate.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from engine.core.progress import checkpoint
from engine.core.sample import Array, Task
from engine.models.base import Model, build_grid_points
from engine.selection.cross_validation import Estimate
from engine.sources.base import MAX_QUADRATURE_LEVEL, SUBRULE_COUNT, GroundTruth

_MAX_INPUT_COUNT = 2
_NEGLIGIBLE_REGRET = 1e-6  # the total over the nodes that are dropped is below this
_TEST_STRIDE = 31
_MAX_DILATIONS = 4  # of the band of cells along the boundary, by one cell each
_FINE_BINS_PER_INTERVAL = 16
_STRIP_COUNT, _BINS_PER_STRIP = 96, 512
# From the direction in which the classes differ: strips are most accurate across a boundary.
_STRIP_ANGLES = np.radians([20, 0, -25, 45, -50, 90, 68, -70]).tolist()
_STRIP_TOLERANCE = 5e-5  # on the difference between two directions' integrals
_STRIP_ERROR = 1e-4  # the standard error of an integral that meets that tolerance
# Six points whose values determine a quadratic in two inputs.
_ANCHORS = np.array([[0.0, 0], [1, 0], [-1, 0], [0, 1], [0, -1], [1, 1]])


class _Resolution(NamedTuple):
    level: int  # of the quadrature rule
    cells_per_axis: int
    max_missed_regret: float  # above this estimate, more cells are evaluated


_UNIVARIATE_RESOLUTION = _Resolution(MAX_QUADRATURE_LEVEL, 2048, 5e-5)
_BIVARIATE_RESOLUTION = _Resolution(MAX_QUADRATURE_LEVEL, 96, 3e-4)
_PLOT_RESOLUTION = _Resolution(1, 40, 2e-3)  # for two inputs


class _CellTable(NamedTuple):
    """The nodes, grouped by the cells of a rectangular grid."""

    axes: tuple[Array, ...]  # the corners' coordinates along each input
    corner_indices: Array  # (2 ** inputs, cells), of the cells that hold a node
    regrets: Array  # (cells × classes, subrules)
    node_order: Array  # node indices, cell by cell
    node_counts: Array  # (cells,)
    test_cells: Array  # the cell of every `_TEST_STRIDE`-th node in `node_order`


class _StripTable(NamedTuple):
    """The gain of predicting class 1, accumulated along parallel strips of the plane."""

    to_quadratic: Array  # maps values at the anchors to the weights of t², t·s, t, s², s and 1
    centres: Array  # (strips,): s; the position t along a strip is in bins
    cumulative_gains: Array  # (strips, bins + 1)


class ErrorRateIntegrator:
    """Integrates the excess error rate over a `GroundTruth` with one or two inputs."""

    def __init__(self, truth: GroundTruth, resolution: _Resolution) -> None:
        self._resolution, rule = resolution, truth.get_quadrature_rule(resolution.level)
        posteriors = np.ascontiguousarray(rule.true_output.T)
        regrets = rule.weights * (posteriors.max(axis=0) - posteriors)
        importance = regrets.max(axis=0)
        is_kept = importance >= min(_NEGLIGIBLE_REGRET / len(rule.x), importance.max())
        self._nodes, self._regrets = rule.x.compress(is_kept, 0), regrets.compress(is_kept, 1)
        self._weights = rule.weights[is_kept] / rule.weights[is_kept].sum()
        self._subrule_indices = np.flatnonzero(is_kept) % SUBRULE_COUNT
        self._strip_tables: dict[float, _StripTable] = {}

    def integrate(self, model: Model) -> Estimate:
        """Return the excess error rate of `model`."""
        if self._can_use_strips(model) and not np.isnan(
            value := self._integrate_quadratics(model, 1)[0]
        ):
            return Estimate(float(value), _STRIP_ERROR)
        return self._integrate_cells(model)

    def integrate_batch(
        self, model: Model, fit_count: int, split_model: Callable[[], Sequence[Model]]
    ) -> Array:
        """Return the excess error rates of a batched `model`, whose fits `split_model` returns."""
        risks = np.full(fit_count, np.nan)
        if self._can_use_strips(model):
            risks = self._integrate_quadratics(model, fit_count)
        if len(pending := np.flatnonzero(np.isnan(risks))):
            fits = split_model()
            risks[pending] = [self._integrate_cells(fits[i]).value for i in pending.tolist()]
        return risks

    def _can_use_strips(self, model: Model) -> bool:
        is_binary_in_plane = len(self._regrets) == 2 and self._nodes.shape[1] == 2
        return is_binary_in_plane and model.degree is not None and model.degree <= 2

    def _integrate_cells(self, model: Model) -> Estimate:
        """Evaluate a fit at the grid's corners, then in the cells whose corners differ in class."""
        checkpoint()
        cells = self._cells
        corner_scores = model.compute_output_on_grid(cells.axes)
        classes = corner_scores.argmax(axis=-1).take(cells.corner_indices)
        is_mixed = (classes != classes[0]).any(axis=0)
        # A region smaller than a cell can miss every corner, so test a subsample of the nodes.
        is_tested = ~is_mixed[cells.test_cells]
        test_nodes = cells.node_order[::_TEST_STRIDE][is_tested]
        assumed_regrets = self._regrets[classes[0, cells.test_cells[is_tested]], test_nodes]
        differences = self._compute_regrets(model, test_nodes) - assumed_regrets
        is_mixed, missed_regret = self._widen_band(
            is_mixed, cells.test_cells[is_tested], _TEST_STRIDE * np.abs(differences)
        )
        mixed_nodes = cells.node_order[is_mixed.repeat(cells.node_counts)]
        uniform_cells = np.flatnonzero(~is_mixed)
        uniform_rows = uniform_cells * len(self._regrets) + classes[0, uniform_cells]
        sums = np.ones(len(uniform_rows)) @ cells.regrets.take(uniform_rows, axis=0) + np.bincount(
            self._subrule_indices[mixed_nodes],
            self._compute_regrets(model, mixed_nodes),
            SUBRULE_COUNT,
        )
        error = np.hypot(sums.std(ddof=1) * SUBRULE_COUNT**0.5, missed_regret / 2)
        return Estimate(float(sums.sum()), float(error))

    def _widen_band(
        self, is_in_band: Array, test_cells: Array, missed_regrets: Array
    ) -> tuple[Array, float]:
        """Return the mask of the cells to evaluate, and the estimated regret missed outside them.

        Most missed regions are near the boundary, so add adjacent cells before resorting to all.
        Adding only the `test_cells` that failed would bias the estimate to 0.
        """
        corner_indices = self._cells.corner_indices
        for _ in range(1 + _MAX_DILATIONS):
            missed_regret = float(missed_regrets[~is_in_band[test_cells]].sum())
            if missed_regret <= self._resolution.max_missed_regret:
                return is_in_band, missed_regret
            is_band_corner = np.zeros(corner_indices.max() + 1, bool)
            is_band_corner[corner_indices[:, is_in_band]] = True
            is_in_band = is_band_corner[corner_indices].any(axis=0)
        return np.ones_like(is_in_band), 0.0

    def _compute_regrets(self, model: Model, node_indices: Array) -> Array:
        if not len(node_indices):
            return np.zeros(0)
        classes = model.compute_output(self._nodes.take(node_indices, axis=0)).argmax(axis=-1)
        return np.asarray(self._regrets[classes, node_indices])

    def _integrate_quadratics(self, model: Model, fit_count: int) -> Array:
        """Return the excess error rates of two-class fits in two inputs, of degree 2 or less.

        A result counts once strips in two directions agree on it, and is NaN if none do.
        """
        centre, spreads = self._location_and_scale
        scores = model.compute_output(centre + _ANCHORS * spreads).reshape(
            fit_count, len(_ANCHORS), 2
        )
        margins = scores[..., 1] - scores[..., 0]
        results, pending = np.full(len(margins), np.nan), np.arange(len(margins))
        estimates = np.empty((0, len(margins)))
        for angle in _STRIP_ANGLES:
            estimate = self._integrate_strips(self._get_strip_table(angle), margins[pending])
            is_close = np.abs(estimates - estimate) < _STRIP_TOLERANCE
            is_done = is_close.any(axis=0)
            results[pending[is_done]] = estimate[is_done]
            estimates, pending = np.vstack([estimates, estimate])[:, ~is_done], pending[~is_done]
            if not len(pending):
                break
        return np.asarray(np.maximum(self._class_0_regret - results, 0))

    @cached_property
    def _class_0_regret(self) -> float:
        return float(self._regrets[0].sum())

    @cached_property
    def _cells(self) -> _CellTable:
        input_count = self._nodes.shape[1]
        size = self._resolution.cells_per_axis
        axes, positions = zip(*(self._partition_axis(c, size) for c in self._nodes.T), strict=True)
        strides = (size + 1) ** np.arange(input_count)
        # 16 bits allow a radix sort.
        first_corners = (strides @ np.array(positions)).astype(np.uint16)
        counts = np.bincount(first_corners)
        occupied = np.flatnonzero(counts)
        offsets = build_grid_points((np.arange(2),) * input_count) @ strides
        bins = first_corners.astype(np.intp) * SUBRULE_COUNT + self._subrule_indices
        regrets = [
            np.bincount(bins, row, len(counts) * SUBRULE_COUNT).reshape(len(counts), -1)[occupied]
            for row in self._regrets
        ]
        return _CellTable(
            axes,
            offsets[:, None] + occupied,
            np.stack(regrets, axis=1).reshape(-1, SUBRULE_COUNT),
            np.argsort(first_corners, kind="stable"),
            counts[occupied],
            np.arange(len(occupied)).repeat(counts[occupied])[::_TEST_STRIDE].copy(),
        )

    def _partition_axis(self, values: Array, count: int) -> tuple[Array, Array]:
        """Return the edges of `count` intervals, and the interval index of each node's value.

        The edges have a density of ∛p, which minimizes an error that is quadratic in the width.
        """
        low, step = values.min(), (np.ptp(values) or 1.0) / (_FINE_BINS_PER_INTERVAL * count - 0.5)
        fine_bins = ((values - low) / step).astype(np.intp)
        cumulative = np.cbrt(np.bincount(fine_bins, self._weights)).cumsum()
        targets = np.linspace(0, cumulative[-1], count + 1)[1:-1]
        inner_edges = np.searchsorted(cumulative, targets) + 1
        intervals = np.searchsorted(inner_edges, np.arange(len(cumulative)), side="right")
        return low + step * np.r_[0, inner_edges, len(cumulative)], intervals.take(fine_bins)

    @cached_property
    def _location_and_scale(self) -> tuple[Array, Array]:
        """The mean and the standard deviation of each input."""
        centre = self._weights @ self._nodes
        spreads = np.sqrt(self._weights @ np.square(self._nodes - centre))
        return centre, np.where(spreads > 0, spreads, 1)

    def _get_strip_table(self, angle: float) -> _StripTable:
        if angle not in self._strip_tables:
            self._strip_tables[angle] = self._build_strip_table(angle)
        return self._strip_tables[angle]

    def _build_strip_table(self, angle: float) -> _StripTable:
        centre, spreads = self._location_and_scale
        standardized = (self._nodes - centre) / spreads
        gains = self._regrets[0] - self._regrets[1]
        angle += np.arctan2(*(gains @ standardized)[::-1])
        rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        along, across = rotation @ standardized.T
        edges, strips = self._partition_axis(across, _STRIP_COUNT)
        low, step = along.min(), (np.ptp(along) + 1e-9) / _BINS_PER_STRIP
        bins = ((along - low) / step).astype(np.intp)
        bin_gains = np.bincount(
            strips * (_BINS_PER_STRIP + 1) + bins + 1,
            gains,
            _STRIP_COUNT * (_BINS_PER_STRIP + 1),
        )
        t, s = rotation @ _ANCHORS.T
        t = (t - low) / step
        return _StripTable(
            np.linalg.inv([t * t, t * s, t, s * s, s, np.ones(len(s))]),
            (edges[:-1] + edges[1:]) / 2,
            bin_gains.reshape(_STRIP_COUNT, -1).cumsum(axis=1),
        )

    @staticmethod
    def _integrate_strips(table: _StripTable, margins: Array) -> Array:
        """Return the total gain where each quadratic, given by its anchor values, is positive."""
        weights, s = margins @ table.to_quadratic, table.centres
        a, b = weights[:, :1], weights[:, 1:3] @ [s, s**0]
        c = weights[:, 3:] @ [s * s, s, s**0]
        cumulative, totals = table.cumulative_gains.ravel(), table.cumulative_gains[:, -1]
        offsets = np.arange(_STRIP_COUNT) * (_BINS_PER_STRIP + 1)

        def interpolate_gains(t: Array) -> Array:
            t = np.fmin(np.fmax(t, 0), _BINS_PER_STRIP - 1e-9)
            bins = t.astype(np.intp)
            below = cumulative.take(indices := bins + offsets)
            return np.asarray(below + (t - bins) * (cumulative[1:].take(indices) - below))

        with np.errstate(divide="ignore", invalid="ignore"):
            # This form of the roots stays accurate as `a` tends to 0.
            discriminant = b * b - 4 * a * c
            q = (b + np.copysign(np.sqrt(np.abs(discriminant)), b)) / -2
            between_roots = interpolate_gains(q / a) - interpolate_gains(c / q)
        # q/a is the larger root if a and b differ in sign. The margin has the sign of `a` outside.
        inner_gains = (np.copysign(discriminant > 0, b) * between_roots).sum(axis=1)
        is_constant = (a == 0) & (b == 0)
        return np.asarray(inner_gains + np.where(is_constant, c > 0, ~np.signbit(a)) @ totals)


# Like the truths themselves, an integrator holds none of the user's data.
_get_cached_integrator = lru_cache(maxsize=3)(ErrorRateIntegrator)


def get_error_rate_integrator(truth: GroundTruth, for_plot: bool = False) -> ErrorRateIntegrator:
    """Return the integrator of `truth`. `for_plot` trades digits for speed in two inputs."""
    if len(truth.bounds) == 1:
        return _get_cached_integrator(truth, _UNIVARIATE_RESOLUTION)
    return _get_cached_integrator(truth, _PLOT_RESOLUTION if for_plot else _BIVARIATE_RESOLUTION)


def has_error_rate_integrator(task: Task, truth: GroundTruth) -> bool:
    return task == "classification" and len(truth.bounds) <= _MAX_INPUT_COUNT
