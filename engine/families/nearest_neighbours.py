"""k nearest neighbours: f(x) is the mean output of the k points closest to x."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Annotated

import numpy as np

from engine.core.cache import cache_for_sample
from engine.core.config import Param
from engine.core.lazy_dataclass import dataclass
from engine.core.random_streams import RandomStreams
from engine.core.sample import MAX_POINTS, Array, Sample, SampleShape
from engine.core.splitting import find_metric_ancestor
from engine.models.base import Model
from engine.models.capabilities import ComplexityValue, OrderedFamily
from engine.models.losses import Loss
from engine.solvers.nearest_neighbours import NeighbourSums, NeighbourTable
from engine.solvers.pairwise_distances import MAX_LOW_DIMENSION

from .local_average import AVERAGING_LOSSES, LocalAverage, encode_responses, validate_leave_one_out

_SLIDER_MAX_K = 200
_MAX_MULTIVARIATE_POINTS = 20_000  # limit in more than two inputs, where a search may cost O(n²)
_MAX_NEIGHBOUR_PAIRS = 50_000_000  # limit on n·k in two or more inputs; in one, k adds no cost
_CACHED_SEARCH_COUNT = 3
_MAX_CACHED_ELEMENTS = 1 << 22  # array elements cached from one search
_FOLD_FRACTION = 0.9  # of a sample's rows in one of ten folds


def _build_neighbour_index(sample: Sample) -> NeighbourSums:
    return cache_for_sample(
        sample, NeighbourSums, lambda: NeighbourSums(sample.scaled.x, encode_responses(sample))
    )


def _find_shared_table(sample: Sample, queries: Array, k: int) -> NeighbourTable | None:
    """Return the neighbours of `queries` from one search that a sample shares with its folds.

    Return None unless they are the rows of `sample`, or the rows that it holds out.
    """
    if sample.input_count <= MAX_LOW_DIMENSION:  # a new search is as fast
        return None
    if not (origin := sample.origin):
        return _get_own_table(sample, k, _FOLD_FRACTION) if queries is sample.x else None
    if (ancestor := find_metric_ancestor(sample)) is sample:
        return None
    rows = origin.sample.locate_rows(ancestor)[origin.held_out_rows]
    if not np.array_equal(queries, ancestor.x[rows]):
        return None
    if not (table := _get_own_table(ancestor, k, round(sample.n / ancestor.n, 1))):
        return None
    ancestor_points = _build_neighbour_index(ancestor).locate_points()
    fold_points = np.full(ancestor.n, -1)
    fold_points[ancestor_points[sample.locate_rows(ancestor)]] = _build_neighbour_index(
        sample
    ).locate_points()
    return NeighbourTable(table.distances[rows], fold_points.take(table.indices[rows]))


def _get_own_table(sample: Sample, k: int, retained_fraction: float) -> NeighbourTable | None:
    """Return each row's neighbours: enough that most rows keep k + 1 others in a fold."""
    fraction = min(max(retained_fraction, 0.5), _FOLD_FRACTION)
    size = min(
        1 + math.ceil((k + 1 + 2 * math.sqrt((k + 1) * (1 - fraction))) / fraction), sample.n
    )
    if size * sample.n > _MAX_CACHED_ELEMENTS:
        return None
    widest: dict[int, NeighbourTable] = cache_for_sample(sample, NeighbourTable, dict)
    if size > max(widest, default=0):
        table = _build_neighbour_index(sample).find_table(sample.scaled.x, size)
        widest.clear()
        widest[size] = table
    (table,) = widest.values()
    return NeighbourTable(table.distances[:, :size], table.indices[:, :size])


class _NeighbourSearch:
    """Searches for several values of k at once, and caches the results for the other models."""

    def __init__(self, sample: Sample, k_values: Sequence[int]) -> None:
        self._sample, self._k_values = sample, sorted(set(k_values))
        self._recent_results: deque[tuple[Array, dict[int, Array]]] = deque(
            maxlen=_CACHED_SEARCH_COUNT
        )
        self._miss_count = 0  # consecutive calls whose queries were not in the cache

    def compute_sums(self, queries: Array, k: int, extra: int = 0) -> Array:
        """Return the (1 + channels, m) sums over the `k + extra` neighbours of each query."""
        sample = self._sample
        self._miss_count += 1
        for cached_queries, cached_sums in tuple(self._recent_results):
            if np.array_equal(cached_queries, queries):
                self._miss_count = 0
                if k + extra in cached_sums:
                    return cached_sums[k + extra].T
        batch_size = _MAX_CACHED_ELEMENTS // (1 + len(queries) * (1 + max(sample.class_count, 1)))
        # While each model has its own queries, as near its decision boundary, a batch is wasted.
        batch_size = max(batch_size, 1) if self._miss_count <= _CACHED_SEARCH_COUNT else 1
        batch_start = self._k_values.index(k) // batch_size * batch_size
        k_values = [
            min(batch_k + extra, sample.n)
            for batch_k in self._k_values[batch_start : batch_start + batch_size]
        ]
        table = _find_shared_table(sample, queries, max(k_values))
        sums = _build_neighbour_index(sample).evaluate_at(queries / sample.scales, k_values, table)
        if len(self._k_values) > 1:
            self._recent_results.append((queries.copy(), dict(zip(k_values, sums, strict=True))))
        return np.asarray(sums[k_values.index(k + extra)].T)


@dataclass(frozen=True, eq=False, kw_only=True)
class NeighbourAverage(LocalAverage):
    """The mean output of the k nearest points. Points tied at rank k split the weight left."""

    k: int
    neighbour_search: _NeighbourSearch

    def compute_output(self, x: Array) -> Array:
        return self._compute_mean(self.neighbour_search.compute_sums(x, self.k))

    def compute_output_on_grid(self, axes: tuple[Array, ...]) -> Array:
        return self._compute_mean(
            _build_neighbour_index(self.sample)
            .evaluate_on_grid(self.sample.scale_axes(axes), self.k)
            .T
        )

    def predict_leave_one_out(self) -> Array:
        validate_leave_one_out(self.sample)
        # A point is its own nearest neighbour: query k + 1, then subtract the point itself.
        sums = self.neighbour_search.compute_sums(
            self.sample.x, self.k, extra=int(self.k < self.sample.n)
        )
        return self._to_output((sums[1:] - encode_responses(self.sample)) / (sums[0] - 1))

    def _compute_mean(self, sums: Array) -> Array:
        return self._to_output(sums[1:] / sums[0])


class NearestNeighbours(OrderedFamily, tag="neighbours"):
    """The average output, or the vote, of the k nearest points."""

    title = "k neighbours"
    losses = AVERAGING_LOSSES
    complexity_parameter = "k"
    is_parametric = False
    uses_distances = True
    caveat = "It minimizes the risk among the neighbours of each x, not the empirical risk overall."
    no_likelihood_reason = "k neighbours averages the outputs: it has no parameters to make likely."

    k: Annotated[
        int,
        Param(
            1, MAX_POINTS, label="k", log=True, slider=(1, _SLIDER_MAX_K),
            help="How many neighbours have a say. Points tied for the last places share them.",
        ),
    ] = 5  # fmt: skip

    def get_validation_error(self, shape: SampleShape) -> str | None:
        if shape.input_count > MAX_LOW_DIMENSION and shape.n > _MAX_MULTIVARIATE_POINTS:
            return (
                f"“{self.title}” takes up to {_MAX_MULTIVARIATE_POINTS:,} points in more than two "
                "inputs. Use fewer points or fewer inputs."
            )
        if min(self.k, shape.n) > (max_k := _compute_max_k(shape)):
            return (
                f"Finding {self.k:,} neighbours for each of {shape.n:,} points would take too "
                f"long. Use k up to {max_k:,}, or fewer points."
            )
        return super().get_validation_error(shape)

    def is_smoother(self, loss: Loss) -> bool:
        return True

    def has_probabilities(self, loss: Loss) -> bool:
        return True  # the fractions of the vote

    def format_caption(self) -> str:
        return "Nearest neighbour" if self.k == 1 else f"{self.k:,} neighbours"

    def list_complexity_values(self, sample: Sample) -> Sequence[ComplexityValue]:
        max_k = max(_SLIDER_MAX_K, sample.n // 5) if sample.input_count == 1 else _SLIDER_MAX_K
        k_values = np.geomspace(1, min(max_k, _compute_max_k(sample.shape)), 22)
        return sorted({round(k) for k in k_values.tolist()}, reverse=True)

    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> Model:
        return self.fit_candidates([self.k], sample, loss, streams)[0]

    def fit_candidates(
        self,
        complexity_values: Sequence[ComplexityValue],
        sample: Sample,
        loss: Loss,
        streams: RandomStreams,
    ) -> list[Model]:
        n = sample.n
        k_values = [min(int(requested_k), n) for requested_k in complexity_values]
        neighbour_search = _NeighbourSearch(sample, k_values)
        clipped_notes = (f"k is more than n = {n:,}, so every point is a neighbour.",)
        return [
            NeighbourAverage(
                sample=sample,
                k=k,
                neighbour_search=neighbour_search,
                complexity=n / k,
                notes=clipped_notes * (requested_k != k),
            )
            for requested_k, k in zip(complexity_values, k_values, strict=True)
        ]


def _compute_max_k(shape: SampleShape) -> int:
    """Return the largest useful k whose search cost is within `_MAX_NEIGHBOUR_PAIRS`."""
    return shape.n if shape.input_count == 1 else min(shape.n, _MAX_NEIGHBOUR_PAIRS // shape.n)
