"""Sampling designs: inputs drawn at random, or queries that the user or a rule chooses.

A rule does pool-based active learning. It sees every input of a random pool, but only the outputs
that it has queried.
"""

from abc import abstractmethod
from collections.abc import Callable
from itertools import product
from typing import Annotated

import numpy as np

from engine.core.config import Param, TaggedConfig, Vector
from engine.core.progress import checkpoint
from engine.core.sample import Array

POOL_SIZE = 2000
MAX_QUERIES = 1000
_PRIOR_VARIANCE = 1e6  # of each weight over that of the noise: nearly flat, but finite
_CHECKPOINT_INTERVAL = 32  # queries

# Receives the pool row and output of the latest query, and returns the score of every pool row.
type ScoreUpdate = Callable[[int, float], Array]


class RandomSampling(TaggedConfig, tag="random"):
    """The generator draws every input, whatever the earlier outputs were."""

    title = "Random"


class ManualQueries(TaggedConfig, tag="manual"):
    """Active learning: click the plot to choose an input, and the system returns its output."""

    title = "Active (click to query)"

    queries: Annotated[
        tuple[Vector, ...],
        Param(
            items=(0, MAX_QUERIES), hidden=True,
            help="The inputs of each query. They follow the n random points.",
        ),
    ] = ()  # fmt: skip

    def get_query_inputs(self, input_count: int) -> Array:
        """Return the (queries, `input_count`) inputs, without queries of another length."""
        rows = [query for query in self.queries if len(query) == input_count]
        return np.array(rows, float).reshape(-1, input_count)


class QueryRule(TaggedConfig):
    """Queries the pool input with the highest score, one at a time."""

    initial: Annotated[
        int,
        Param(
            1, MAX_QUERIES, label="Random points", log=True, slider=(1, 30), rare=True,
            help="How many of the n points are drawn at random before the rule starts.",
        ),
    ] = 2  # fmt: skip

    def get_validation_error(self, n: int, input_count: int) -> str | None:
        if n > MAX_QUERIES:
            return f"A query rule chooses up to {MAX_QUERIES:,} points, and n is {n:,}."
        return None

    @abstractmethod
    def build_score_update(self, x: Array) -> ScoreUpdate:
        """Return a stateful scorer of the (pool, inputs) `x`, scaled to the range 0 to 1."""

    def select_rows(self, x: Array, y: Array, n: int) -> Array:
        """Return the `n` rows of one pool that the rule queries, in order."""
        update_scores = self.build_score_update((x - x.min(axis=0)) / np.ptp(x, axis=0))
        rows = np.arange(n)
        for count in range(1, n):
            if count % _CHECKPOINT_INTERVAL == 1:
                checkpoint()
            scores = update_scores(int(rows[count - 1]), y[rows[count - 1]])
            if count >= self.initial:
                scores[rows[:count]] = -np.inf
                rows[count] = scores.argmax()
        return rows


class LargestGapRule(QueryRule, tag="gap"):
    """Active learning: query the input that is farthest from every earlier one."""

    title = "Active (largest gap)"

    def build_score_update(self, x: Array) -> ScoreUpdate:
        squared_distances = np.full(len(x), np.inf)

        def update_scores(row: int, output: float) -> Array:
            offsets = x - x[row]
            np.minimum(squared_distances, np.vecdot(offsets, offsets), out=squared_distances)
            return squared_distances.copy()

        return update_scores


class LargestVarianceRule(QueryRule, tag="variance"):
    """Active learning: query where a least-squares polynomial's prediction varies most."""

    title = "Active (largest variance)"

    degree: Annotated[
        int,
        Param(
            1, 12, label="Rule's degree", rare=True,
            help="The degree of the polynomial whose prediction variance the rule reduces.",
        ),
    ] = 3  # fmt: skip

    def build_score_update(self, x: Array) -> ScoreUpdate:
        from numpy.polynomial.legendre import legvander

        factors = legvander(2 * x.T - 1, self.degree)
        orders = np.array(list(product(range(self.degree + 1), repeat=len(factors)))).T
        orders = orders[:, orders.sum(axis=0) <= self.degree]
        features = np.prod([f[:, o] for f, o in zip(factors, orders, strict=True)], axis=0)
        covariance = _PRIOR_VARIANCE * np.eye(features.shape[1])
        variances = _PRIOR_VARIANCE * np.vecdot(features, features)

        def update_scores(row: int, output: float) -> Array:
            gain = covariance @ features[row]  # the Sherman–Morrison update
            gain /= np.sqrt(1 + features[row] @ gain)
            covariance[:] -= np.outer(gain, gain)
            variances[:] -= np.square(features @ gain)
            return np.array(variances)

        return update_scores


class LargestChangeRule(QueryRule, tag="change"):
    """Active learning: query between neighbouring points that are far apart in x or in y."""

    title = "Active (largest change)"

    def get_validation_error(self, n: int, input_count: int) -> str | None:
        if input_count > 1:
            return f"“{self.title}” needs one input, and the formula has {input_count}."
        return super().get_validation_error(n, input_count)

    def build_score_update(self, x: Array) -> ScoreUpdate:
        inputs, order = x[:, 0], x[:, 0].argsort()
        sorted_inputs, ranks = inputs[order], order.argsort()
        sorted_outputs = np.full(len(x), np.nan)  # NaN until queried

        def update_scores(row: int, output: float) -> Array:
            sorted_outputs[ranks[row]] = output
            known_ranks = np.flatnonzero(~np.isnan(sorted_outputs))
            known_x, known_y = sorted_inputs[known_ranks], sorted_outputs[known_ranks]
            # Reflect the outermost points in the ends of the range, so the ends are midpoints.
            edges = np.concatenate([-known_x[:1], known_x, 2 - known_x[-1:]])
            widths, changes = edges[1:] - edges[:-1], np.zeros(len(edges) - 1)
            changes[1:-1] = (known_y[1:] - known_y[:-1]) / (np.ptp(known_y) or 1)
            # The score is a tent over each interval, with height √width × segment length.
            # The first factor ends the bisection of a jump, whose length never shrinks.
            knots, heights = edges.repeat(2)[:-1], np.zeros(2 * len(edges) - 1)
            knots[1::2] += widths / 2
            heights[1::2] = np.sqrt(widths * (widths**2 + changes**2))
            return np.asarray(np.interp(sorted_inputs, knots, heights)[ranks])

        return update_scores


AnySampling = (
    RandomSampling | ManualQueries | LargestGapRule | LargestVarianceRule | LargestChangeRule
)
