"""Kernel sums Σ K(|q − xᵢ|/h) and kernel-weighted means of values, at many query points q.

The direct sum over nearby points is always accurate. Fast paths replace it for large blocks: for
the Gaussian kernel a binned Gauss transform or, in many inputs, matrix products; and prefix sums
for a compact kernel in one input. Their errors are significant only for very small sums, which fall
back to the direct sum.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from copy import replace
from typing import NamedTuple

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.progress import iterate_chunks, track_subtask
from engine.core.sample import Array
from engine.models.base import build_grid_points
from engine.models.kernels import CompactKernel, GaussianKernel, Kernel, evaluate_polynomial

from .dense_gaussian_sums import MIN_ACCURATE_SUM, DenseGaussianSums
from .gauss_transform import GaussTransformGrid
from .pairwise_distances import MAX_LOW_DIMENSION, NeighbourPairs, QueryBlock

# The smallest sums accepted from the Gauss transform: one point's weight at about 4.5 bandwidths;
# at 24, where only the logarithm is accurate (to 0.3%); and after subtracting a point's own weight.
_MIN_LATTICE_SUM = math.exp(-10)
_MIN_APPROXIMATE_LATTICE_SUM = math.exp(-290)
_MIN_LEAVE_ONE_OUT_SUM = 0.5


class KernelSumResult(NamedTuple):
    """The kernel sums at m queries."""

    log_total: Array  # (m,): ln Σ K, or −∞ where no point has weight
    means: Array  # (channels, m): Σ K·value / Σ K, or NaN where no point has weight

    @classmethod
    def from_sums(cls, sums: Array, min_total: float = 0.0) -> KernelSumResult:
        """Build from rows of Σ K and Σ K·value. A total ≤ `min_total` counts as zero weight."""
        has_no_weight = sums[0] <= min_total
        total = np.where(has_no_weight, np.nan, sums[0])
        log_total = np.log(total)
        log_total[has_no_weight] = -np.inf
        return cls(log_total, sums[1:] / total)

    def set_rows(self, rows: Array, partial_result: KernelSumResult) -> None:
        self.log_total[rows], self.means[:, rows] = partial_result


@dataclass(frozen=True, eq=False)
class KernelSums:
    """Evaluates sums of a kernel centred on each point of a sample."""

    kernel: Kernel
    bandwidth: float
    x: Array  # (n, inputs)
    values: Array  # (channels, n); a density has no channels

    def evaluate_at(self, queries: Array) -> KernelSumResult:
        return self._compute_sums(queries, leave_one_out=False)

    def evaluate_leave_one_out(self) -> KernelSumResult:
        """Return the sums at each sample point, excluding that point."""
        return self._compute_sums(self.x, leave_one_out=True)

    def compute_fold_means(self, folds: Sequence[Array]) -> list[Array | None]:
        """Return the means at each of `folds`, which partition the points, over the other folds.

        The result is None for a fold that needs its own `KernelSums`.
        """
        order, sizes = np.concatenate(folds), [len(rows) for rows in folds]
        ordered = replace(self, x=self.x[order], values=self.values[:, order])
        if not (dense := ordered._build_dense_sums(ordered.x)):
            return [None] * len(folds)
        means = KernelSumResult.from_sums(dense.sum_other_groups(sizes), MIN_ACCURATE_SUM).means
        blocks = np.split(means, np.cumsum(sizes)[:-1], axis=1)
        return [None if np.isnan(block).any() else block for block in blocks]

    def evaluate_on_grid(
        self, axes: tuple[Array, ...], approximate_tails: bool = False
    ) -> KernelSumResult:
        """Return the sums at `build_grid_points(axes)`.

        If `approximate_tails`, values of ln Σ K below −10 are accurate to 0.3% only.
        """
        if not isinstance(self.kernel, GaussianKernel) or len(axes) > MAX_LOW_DIMENSION:
            return self.evaluate_at(build_grid_points(axes))
        pairs = list(zip(axes, self.x.T, strict=True))
        low = np.array([min(axis.min(), column.min()) for axis, column in pairs])
        high = np.array([max(axis.max(), column.max()) for axis, column in pairs])
        if not (lattice := GaussTransformGrid.from_bounds(low, high, self.bandwidth)):
            return self.evaluate_at(build_grid_points(axes))
        with track_subtask(0, 2):
            sums = lattice.compute_sums_on_grid(lattice.bin_points(self.x.T, self.values), axes)
        min_total = _MIN_APPROXIMATE_LATTICE_SUM if approximate_tails else _MIN_LATTICE_SUM
        result = KernelSumResult.from_sums(sums, min_total)
        if len(fallback_indices := np.flatnonzero(result.log_total == -np.inf)):
            with track_subtask(1, 2):
                queries = build_grid_points(axes)
                self._compute_direct_sums(result, queries, fallback_indices, leave_one_out=False)
        return result

    def _build_dense_sums(self, queries: Array) -> DenseGaussianSums | None:
        if self.x.shape[1] <= MAX_LOW_DIMENSION or not isinstance(self.kernel, GaussianKernel):
            return None
        return DenseGaussianSums.from_points(self.x, self.values, queries, self.bandwidth)

    def _compute_sums(self, queries: Array, leave_one_out: bool) -> KernelSumResult:
        if dense := self._build_dense_sums(queries):
            sums = dense.sum_other_points() if leave_one_out else dense.sum_all_points()
            result = KernelSumResult.from_sums(sums, MIN_ACCURATE_SUM)
            remote_indices = np.flatnonzero(result.log_total == -np.inf)
            self._compute_direct_sums(result, queries, remote_indices, leave_one_out)
            return result
        result = KernelSumResult(np.empty(len(queries)), np.empty((len(self.values), len(queries))))
        fallback_indices = [np.empty(0, int)]

        def try_fast_path(block: QueryBlock) -> bool:
            if isinstance(self.kernel, CompactKernel):
                sums = self._compute_prefix_sums(self.kernel, block, queries)
                min_total = 1e-6 * len(block.candidate_indices)
            else:
                sums = self._compute_lattice_sums(block, queries)
                min_total = _MIN_LEAVE_ONE_OUT_SUM if leave_one_out else _MIN_LATTICE_SUM
            if sums is None:
                return False
            if leave_one_out:
                sums[0] -= 1
                sums[1:] -= self.values.take(block.query_indices, axis=1)
            result.set_rows(block.query_indices, KernelSumResult.from_sums(sums, min_total))
            fallback_indices.append(block.query_indices[sums[0] <= min_total])
            return True

        with track_subtask(0, 2):
            query_indices = np.arange(len(queries))
            self._compute_direct_sums(result, queries, query_indices, leave_one_out, try_fast_path)
        with track_subtask(1, 2):
            query_indices = np.concatenate(fallback_indices)
            self._compute_direct_sums(result, queries, query_indices, leave_one_out)
        return result

    def _compute_direct_sums(
        self,
        result: KernelSumResult,
        queries: Array,
        query_indices: Array,
        leave_one_out: bool,
        fast_path: Callable[[QueryBlock], bool] | None = None,
    ) -> None:
        """Write the sums for `query_indices` into `result`."""

        def process_block(
            candidate_indices: Array, distance_chunks: Iterator[tuple[Array, Array]]
        ) -> None:
            channels = np.ones((1 + len(self.values), len(candidate_indices)))
            channels[1:] = self.values.take(candidate_indices, axis=1)
            for rows, squared_distances in distance_chunks:
                squared_distances *= self.bandwidth**-2
                if leave_one_out:
                    own_columns = candidate_indices.searchsorted(rows)
                    squared_distances[np.arange(len(rows)), own_columns] = np.inf
                weights, log_factor = self.kernel.compute_weights(squared_distances)
                log_total, means = KernelSumResult.from_sums(channels @ weights.T)
                result.set_rows(rows, KernelSumResult(log_total + log_factor, means))

        squared_margin = (self.kernel.support_radius * self.bandwidth) ** 2
        rank = 2 if leave_one_out else 1
        pairs = NeighbourPairs(self.x, queries, process_block, rank, squared_margin, fast_path)
        pairs.visit_blocks(query_indices)

    def _compute_lattice_sums(self, block: QueryBlock, queries: Array) -> Array | None:
        """Return sums by the Gauss transform; None if `block` is too wide or it is not faster."""
        margin = self.kernel.support_radius * self.bandwidth
        low, high = block.low - margin, block.high + margin
        lattice = GaussTransformGrid.from_bounds(low, high, self.bandwidth)
        # By splitting the block further, the direct sum would skip the distant pairs.
        close_pair_fraction = 1 / np.maximum((block.high - block.low) / (3 * margin), 1).prod()
        m, n = len(block.query_indices), len(block.candidate_indices)
        direct_cost = m * n * close_pair_fraction
        if not lattice or lattice.estimate_cost(m + n, 1 + len(self.values)) > direct_cost:
            return None
        x = np.ascontiguousarray(self.x.take(block.candidate_indices, axis=0).T)
        is_inside = ((x >= low[:, None]) & (x <= high[:, None])).all(axis=0)
        with track_subtask(0, 2):
            values = self.values.take(block.candidate_indices[is_inside], axis=1)
            node_sums = lattice.bin_points(x.compress(is_inside, axis=1), values)
        with track_subtask(1, 2):
            return lattice.compute_sums(node_sums, queries.take(block.query_indices, axis=0).T)

    def _compute_prefix_sums(
        self, kernel: CompactKernel, block: QueryBlock, queries: Array
    ) -> Array | None:
        """Return sums by prefix sums of uᵖ: on each side of a query v, K is a polynomial in u.

        Return None if `block` is too small to benefit, or is wider than the bandwidth: a narrow
        block keeps the powers small and their differences accurate.
        """
        m = len(block.query_indices)
        n = len(block.candidate_indices)
        term_count = len(kernel.coefficients)
        is_narrow = len(block.low) == 1 and block.high[0] - block.low[0] <= self.bandwidth
        if not is_narrow or m * n < 4 * term_count * (m + n + 4000):
            return None
        centre = (block.low[0] + block.high[0]) / 2
        u = (self.x[block.candidate_indices, 0] - centre) / self.bandwidth
        v = (queries[block.query_indices, 0] - centre) / self.bandwidth
        support_indices = np.flatnonzero(np.abs(u) <= kernel.support_radius + 0.51)
        support_indices, order = support_indices[u[support_indices].argsort()], v.argsort()
        u, v = u[support_indices], v[order]
        first, middle, last = (
            u.searchsorted(v + side * kernel.support_radius) for side in (-1, 0, 1)
        )
        channels = [1.0, *self.values.take(block.candidate_indices[support_indices], axis=1)]
        sums = np.zeros((len(channels), m))
        prefix_sums = np.zeros(len(u) + 1)
        power = np.ones(len(u))
        for term_slice in iterate_chunks(term_count, 1):
            p = term_slice.start
            terms = enumerate(kernel.coefficients[p:], p)
            taylor_coefficients = tuple(c * math.comb(i, p) for i, c in terms)
            left = (-1) ** p * evaluate_polynomial(taylor_coefficients, v)
            right = evaluate_polynomial(taylor_coefficients, -v)
            for total, channel in zip(sums, channels, strict=True):
                np.cumsum(power * channel, out=prefix_sums[1:])
                middle_sums = prefix_sums[middle]
                left_sums = middle_sums - prefix_sums[first]
                right_sums = prefix_sums[last] - middle_sums
                total += left * left_sums + right * right_sums
            power *= u
        sums[:, order] = sums.copy()
        return sums
