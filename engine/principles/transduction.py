"""Transduction: label the query points jointly by label spreading, without fitting a function.

Labelled and query points are joined by weights W that fall with distance. With S = D^-½ W D^-½,
the scores f that solve (I − αS) f = y vary least along the edges while staying near the labels y.
"""

from copy import replace
from functools import cached_property, partial
from typing import Annotated, NamedTuple

import numpy as np

from engine.core.config import Param, get_field_infos
from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import checkpoint, map_with_progress
from engine.core.sample import Array, Sample, SampleShape
from engine.core.splitting import shuffle_rows
from engine.models.base import Model
from engine.models.capabilities import Family
from engine.models.kernels import KERNELS, declare_bandwidth
from engine.models.losses import Loss
from engine.selection.principle import CandidatePath, LearningProblem, Principle, PrincipleResult
from engine.solvers.kernel_sums import KernelSums

ALPHA = 0.99
MAX_POINTS = 1500
UNDECIDED = -1

_GAUSSIAN_KERNEL = KERNELS["gaussian"]


def build_affinity_matrix(x: Array, bandwidth: float) -> Array:
    """Return the affinity matrix W of `x`. Weights below rounding error are set to zero."""
    from scipy.spatial.distance import pdist, squareform

    r = pdist(x) / bandwidth
    weights = np.exp(-(np.minimum(r, _GAUSSIAN_KERNEL.support_radius) ** 2) / 2) * (
        r <= _GAUSSIAN_KERNEL.support_radius
    )
    return np.asarray(squareform(weights))


def spread_labels(weights: Array, known_labels: Array) -> Array:
    """Return the (n, classes) scores f. `known_labels` is y: one-hot, or zero if unlabelled."""
    degrees = weights.sum(axis=0)
    degrees[degrees == 0] = 1
    sqrt_degrees = np.sqrt(degrees)[:, None]
    checkpoint()
    # Solve for D^½ f. Elimination then adds only terms of one sign, so tiny scores keep their
    # precision, and a score is zero exactly when no path leads to a labelled point.
    system = np.eye(len(weights)) - ALPHA * weights / degrees
    return np.asarray(np.linalg.solve(system, sqrt_degrees * known_labels) / sqrt_degrees)


@dataclass(frozen=True, eq=False, kw_only=True)
class TransductiveModel(Model):
    """A label for each sample point. Other inputs are classified by a kernel-weighted vote."""

    has_training_loss = False
    is_memory_based = True

    sample: Sample
    is_query: Array
    labels: Array
    bandwidth: float

    def compute_output(self, x: Array) -> Array:
        return np.asarray(self._vote_sums.evaluate_at(x / self.sample.scales).means.T.round(12))

    def compute_output_on_grid(self, axes: tuple[Array, ...]) -> Array:
        sums = self._vote_sums.evaluate_on_grid(self.sample.scale_axes(axes))
        return np.asarray(sums.means.T.round(12))

    def compute_training_output(self, sample: Sample) -> Array:
        # An undecided point counts as an error, so give it a class other than its true one.
        scored_labels = np.where(self.labels == UNDECIDED, sample.y - 1, self.labels)
        return np.asarray(np.eye(sample.class_count)[scored_labels])

    def to_probabilities(self, scores: Array) -> Array:
        return scores

    def count_errors(self, labels: Array) -> int:
        """Count the query points that `labels` misclassifies or leaves undecided."""
        return int(np.count_nonzero((labels != self.sample.y)[self.is_query]))

    def compute_error_rate(self, labels: Array) -> float:
        return self.count_errors(labels) / int(self.is_query.sum())

    @property
    def undecided_rate(self) -> float:
        """The fraction of the query points that no label reaches."""
        return float(np.mean(self.labels[self.is_query] == UNDECIDED))

    def find_strongest_edges(self, count: int) -> Array:
        """Return (edges, 2) point indices for the `count` largest weights of each point."""
        weights = build_affinity_matrix(self.sample.scaled.x, self.bandwidth)
        neighbour_indices = np.argpartition(-weights, min(count, len(weights) - 1))[:, :count]
        source_indices, ranks = np.nonzero(np.take_along_axis(weights, neighbour_indices, axis=1))
        return np.asarray(
            np.unique(
                np.sort(np.c_[source_indices, neighbour_indices[source_indices, ranks]]), axis=0
            )
        )

    @cached_property
    def nearest_labels(self) -> Array:
        """The label of each point's nearest labelled point: a 1-nearest-neighbour baseline."""
        from scipy.spatial import KDTree

        scaled_sample = self.sample.scaled
        labelled_sample = scaled_sample.take_rows(~self.is_query)
        return np.asarray(labelled_sample.y[KDTree(labelled_sample.x).query(scaled_sample.x)[1]])

    @cached_property
    def _vote_sums(self) -> KernelSums:
        is_decided = self.labels != UNDECIDED
        one_hot_labels = self.labels[is_decided] == np.arange(self.sample.class_count)[:, None]
        return KernelSums(
            _GAUSSIAN_KERNEL, self.bandwidth, self.sample.scaled.x[is_decided], one_hot_labels
        )


class InductiveBaseline(NamedTuple):
    """The inductive baseline: a model fitted to the labelled points, and its predictions."""

    model: Model
    labels: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class TransductionResult(PrincipleResult):
    """The jointly assigned labels, and the inductive fit to compare them with."""

    is_family_member = False

    model: TransductiveModel
    principle: Transduction
    baseline: InductiveBaseline | None  # None if the family cannot fit the labelled points


class Transduction(Principle, tag="transduction"):
    """Keep a few labels, and spread them to the other points along a graph of near neighbours."""

    title = "Transduction"
    legend_label = "transduction"
    uses_distances = True

    labels: Annotated[
        int,
        Param(
            1, MAX_POINTS, label="Labels a class", slider=(1, 20),
            help="How many points of each class keep their labels. The rest are the query points.",
        ),
    ] = 3  # fmt: skip
    bandwidth: (
        Annotated[
            float,
            declare_bandwidth(
                slider=(0.005, 3),
                help="The distance, in the units of x, over which the graph's weights fall off.",
            ),
        ]
        | None
    ) = None

    def get_validation_error(self, family: Family, loss: Loss, shape: SampleShape) -> str | None:
        if shape.task != "classification":
            return "Transduction here spreads class labels from point to point: it needs classes."
        return None

    def get_size_error(self, family: Family, loss: Loss, shape: SampleShape) -> str | None:
        if shape.n > MAX_POINTS:
            return (
                f"Transduction takes up to {MAX_POINTS:,} points, since it solves one equation "
                "for each, all at once. Use fewer points."
            )
        return None

    def get_caveat(self, family: Family) -> str:
        return (
            "It yields labels, not a function. Its boundary and its risk come from their vote, "
            "a heuristic. The family and the loss serve only the induction beside it."
        )

    def learn(self, problem: LearningProblem) -> TransductionResult:
        resolved_config = replace(
            self, bandwidth=self.bandwidth or _compute_default_bandwidth(problem.sample)
        )
        model = resolved_config._fit_labels(problem)
        query_count = int(model.is_query.sum())
        undecided_count = int(np.sum(model.labels == UNDECIDED))
        facts = {
            "transduction_error": model.compute_error_rate(model.labels),
            "nearest_error": model.compute_error_rate(model.nearest_labels),
            "undecided": model.undecided_rate,
        }
        notes = []
        if undecided_count:
            notes.append(
                f"The graph leaves {undecided_count:,} of the query points undecided, and they "
                "count as errors. A wider bandwidth joins more points to a label."
            )
        try:
            baseline = _fit_inductive_baseline(problem, model.is_query)
            facts["induction_error"] = model.compute_error_rate(baseline.labels)
        except Refusal as refusal:
            baseline = None
            notes.append(f"Induction has no fit to the labelled points alone. {refusal}")
        notes.append(
            f"The labels of {query_count:,} points are hidden from the learner, and serve only "
            "to count its errors. The empirical risk includes those points."
        )
        return TransductionResult(
            model=model,
            family=problem.family,
            notes=tuple(notes),
            facts=facts,
            principle=resolved_config,
            caption=f"Transduction from {problem.sample.n - query_count:,} labels",
            baseline=baseline,
        )

    def list_candidates(self, problem: LearningProblem) -> CandidatePath:
        return self.fit_bandwidth_path(problem)[0]

    def fit_bandwidth_path(
        self, problem: LearningProblem
    ) -> tuple[CandidatePath, list[TransductiveModel]]:
        """Return the path from a wide bandwidth to a narrow one, and its models."""

        def build_path() -> tuple[CandidatePath, list[TransductiveModel]]:
            ratios = np.geomspace(16, 1 / 8, 15)
            bandwidths = (_compute_default_bandwidth(problem.sample) * ratios).tolist()
            fit_bandwidths = partial(self._fit_bandwidths, bandwidths)
            models, refit = fit_bandwidths(problem), problem.bind_refit(fit_bandwidths)
            field_info = get_field_infos(Transduction)["bandwidth"]
            path = CandidatePath(field_info, bandwidths, models, refit, "principle.bandwidth")
            return path, models

        return problem.get_or_compute((Transduction, self.labels), build_path)

    def _fit_bandwidths(
        self, bandwidths: list[float], problem: LearningProblem
    ) -> list[TransductiveModel]:
        return map_with_progress(
            lambda h: replace(self, bandwidth=h)._fit_labels(problem), bandwidths
        )

    def _fit_labels(self, problem: LearningProblem) -> TransductiveModel:
        assert self.bandwidth
        sample, order = problem.sample, shuffle_rows(problem.sample, problem.streams, "labels")
        is_query = np.ones(sample.n, bool)
        for label in range(sample.class_count):
            is_query[order[sample.y[order] == label][: self.labels]] = False
        if not is_query.any():
            raise Refusal(
                f"With {self.labels:,} labels per class, no query point is left. "
                "Use fewer labels or more points."
            )
        known_labels = np.eye(sample.class_count)[sample.y] * ~is_query[:, None]
        scores = spread_labels(build_affinity_matrix(sample.scaled.x, self.bandwidth), known_labels)
        second_best_scores, best_scores = np.sort(scores, axis=1)[:, -2:].T
        labels = np.where(
            best_scores > second_best_scores * (1 + 1e-10), scores.argmax(axis=1), UNDECIDED
        )
        return TransductiveModel(
            sample=sample,
            is_query=is_query,
            labels=np.where(is_query, labels, sample.y),
            bandwidth=self.bandwidth,
            complexity=np.nan,  # undefined without a set of functions
        )


def _fit_inductive_baseline(problem: LearningProblem, is_query: Array) -> InductiveBaseline:
    sample = problem.sample
    # Share the graph's scales: a few labelled points estimate the spreads poorly.
    labelled_sample = replace(sample.take_rows(~is_query), scaling=sample.scales)
    if reason := problem.family.get_validation_error(labelled_sample.shape):
        raise Refusal(reason)
    model = problem.with_sample(labelled_sample).fit_family()
    return InductiveBaseline(
        model, np.where(is_query, model.compute_output(sample.x).argmax(axis=-1), sample.y)
    )


def _compute_default_bandwidth(sample: Sample) -> float:
    """Return a fraction of the median distance to the 7th neighbour: a few edges for each point.

    The fraction falls from 1/2 to 1/4 with more inputs, where distances differ less. On a dense
    graph, the class whose labelled points have the largest degrees would take nearly every point.
    """
    from scipy.spatial import KDTree

    unique_points = np.unique(sample.scaled.x, axis=0)
    if len(unique_points) < 2:
        return sample.scaled.spread
    distances, _ = KDTree(unique_points).query(unique_points, [min(8, len(unique_points))])
    return float(f"{np.median(distances) / min(max(sample.input_count, 2), 4):.3g}")
