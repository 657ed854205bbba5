"""Families that are linear in their parameters, f(x, w) = Σ wⱼφⱼ(x), under any convex loss."""

from abc import abstractmethod
from collections.abc import Sequence
from copy import replace
from functools import lru_cache, partial
from itertools import compress
from typing import ClassVar, Self

import numpy as np

from engine.core.cache import cache_for_sample
from engine.core.progress import map_with_progress, track_subtask
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, SampleShape, Task
from engine.models.base import Model
from engine.models.bases import Basis, MixedBatchBasis
from engine.models.capabilities import (
    ComplexityValue,
    OrderedFamily,
    PenalizableFamily,
    PenalizedFits,
    Penalty,
)
from engine.models.differentiable import DifferentiableFamily, DifferentiableModel
from engine.models.linear_model import LinearModel
from engine.models.losses import (
    AbsoluteLoss,
    EpsilonInsensitiveLoss,
    HingeLoss,
    HuberLoss,
    LogisticLoss,
    Loss,
    SquaredLoss,
    ZeroOneLoss,
)

from .design_matrix import DesignMatrix, get_hinge_cost_error
from .differentiable import DifferentiableLinearModel
from .factorization import get_matrix_size_error
from .fold_predictions import predict_folds
from .penalties import fit_quadratic_path
from .sparse_path import fit_sparse_path
from .support import (
    CandidateFeatures,
    count_supported_candidates,
    has_long_tail,
    subsample_with_extremes,
)

MAX_FEATURES = 500
_MAX_COMPARED_TERMS = 45  # the candidate orders end with the first that has this many terms
_MAX_REGULARIZED_TERMS = 16  # of an automatic order under a penalty or early stopping
# Limits on the least-squares variance in the tails of x at an automatic order, relative to the
# variance of y. A penalty or early stopping removes most of that variance.
_MAX_TAIL_VARIANCE, _MAX_REGULARIZED_TAIL_VARIANCE = 1, 30
_MAX_AUTOMATIC_WORK = 2e9  # n × terms² of an automatic order, which a table fits 11 times
_MAX_BATCHED_TERMS = 32  # with more terms, batching saves no time and uses much memory


class LinearFamily(DifferentiableFamily, PenalizableFamily):
    """Weighted sums of fixed functions."""

    losses: ClassVar[dict[Task, tuple[type[Loss], ...]]] = {
        "regression": (SquaredLoss, AbsoluteLoss, HuberLoss, EpsilonInsensitiveLoss),
        "classification": (LogisticLoss, HingeLoss, SquaredLoss),
    }
    # Add "roughness" only for a smooth basis: second differences on a grid miss a kink or a step.
    penalties: ClassVar[tuple[Penalty, ...]] = ("l2", "l1")
    # Whether translating the basis leaves its span unchanged.
    can_be_centred: ClassVar[bool] = False

    @abstractmethod
    def count_terms(self, input_count: int) -> int:
        """Return the number of basis functions for `input_count` inputs."""

    def count_distinct_terms(self, shape: SampleShape) -> int:
        """Return the size of the basis for `shape`, whose indicators may make terms redundant."""
        return self.count_terms(shape.input_count)

    @abstractmethod
    def build_basis(self, sample: Sample) -> Basis: ...

    def build_design(self, sample: Sample) -> DesignMatrix:
        """Return the design for unpenalized fits, which may use any basis of the same span."""
        return DesignMatrix(self.build_basis(sample), sample)

    def build_penalized_basis(self, sample: Sample, penalty: Penalty) -> Basis:
        """Return the basis on which `penalty` is defined."""
        return self.build_basis(sample)

    def get_validation_error(self, shape: SampleShape) -> str | None:
        if reason := super().get_validation_error(shape):
            return reason
        if (size := self.count_distinct_terms(shape)) > MAX_FEATURES:
            return (
                f"“{self.format_caption()}” has {size:,} terms in {shape.input_count} inputs, "
                f"and the limit is {MAX_FEATURES}. Choose a simpler one."
            )
        return None

    def select_default_penalty(self, input_count: int) -> Penalty:
        # An L2 penalty charges an oscillation no more than a linear trend.
        has_nonlinear_terms = self.count_terms(input_count) > input_count + 1
        return (
            "roughness"
            if "roughness" in self.penalties and input_count <= 2 and has_nonlinear_terms
            else "l2"
        )

    def is_smoother(self, loss: Loss) -> bool:
        return isinstance(loss, SquaredLoss)

    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> Model:
        design = self.build_design(sample)
        if not isinstance(loss, SquaredLoss):
            design.mark_transient()
        if isinstance(loss, LogisticLoss):
            design.relax_precision()
        return design.fit(design.basis, loss, self.format_caption())

    def count_weights(self, shape: SampleShape) -> int:
        return self.count_distinct_terms(shape) * max(shape.class_count - 1, 1)

    def build_differentiable_model(
        self, sample: Sample, loss: Loss, streams: RandomStreams
    ) -> DifferentiableModel:
        return DifferentiableLinearModel(self.build_basis(sample), sample, loss)

    def fit_path(
        self,
        penalty: Penalty,
        strengths: Sequence[float],
        sample: Sample,
        loss: Loss,
        streams: RandomStreams,
    ) -> PenalizedFits:
        design = DesignMatrix(self.build_penalized_basis(sample, penalty), sample)
        if penalty == "l1":
            return fit_sparse_path(design, loss, strengths)
        return fit_quadratic_path(design, loss, penalty, strengths)


class OrderedLinearFamily(LinearFamily, OrderedFamily):
    """A linear family whose integer complexity parameter sets the number of basis functions."""

    default_order: ClassVar[int]  # needed if the complexity parameter can be automatic (None)
    min_automatic_order: ClassVar[int] = 1
    # Whether a higher order grows faster outside the sample's range, where no penalty restrains it.
    has_divergent_tails: ClassVar[bool] = False

    @property
    def order(self) -> int:
        """The value of the complexity parameter; `default_order` while that is automatic."""
        order: int | None = getattr(self, self.complexity_parameter)
        return self.default_order if order is None else order

    @property
    def has_automatic_order(self) -> bool:
        return getattr(self, self.complexity_parameter) is None

    def resolve_size(self, shape: SampleShape, is_regularized: bool) -> Self:
        if not self.has_automatic_order:
            return self
        return self.with_complexity(self.select_order(shape, is_regularized))

    def select_order(self, shape: SampleShape, is_regularized: bool) -> int:
        """Return the automatic order: `default_order`, adapted to the principle and the sample."""
        if shape.input_count == 1:
            if not is_regularized or shape.class_count:
                return self.default_order
            # Use enough terms that the regularization, not their number, limits the fit.
            max_terms = min(shape.n / 2, _MAX_REGULARIZED_TERMS)
            return max(
                self.limit_order(_MAX_REGULARIZED_TERMS, shape, max_terms), self.default_order
            )
        # In many inputs most points are extreme in some product, so each term needs more of them.
        max_terms = min(shape.n / (3 if shape.input_count == 2 else 10), MAX_FEATURES)
        max_terms = min(max_terms, (_MAX_AUTOMATIC_WORK / max(shape.n, 1)) ** 0.5)
        return self.limit_order(self.default_order, shape, max_terms)

    def limit_order(self, order: int, shape: SampleShape, max_terms: float) -> int:
        """Lower `order` until it has at most `max_terms` terms, or is `min_automatic_order`."""
        while (
            order > self.min_automatic_order
            and self.with_complexity(order).count_distinct_terms(shape) > max_terms
        ):
            order -= 1
        return order

    def limit_size_to_sample(self, sample: Sample, is_regularized: bool) -> Self:
        """Lower this automatic order, which `resolve_size` set, to one that `sample` supports."""
        min_order = self.default_order if is_regularized else self.min_automatic_order
        is_restrained = is_regularized and not self.has_divergent_tails
        if sample.class_count or is_restrained or self.order <= min_order:
            return self
        # A long tail reaches far beyond the tail points, where the penalty restrains nothing.
        is_relaxed = is_regularized and not has_long_tail(sample.x[:, 0])
        max_variance = _MAX_REGULARIZED_TAIL_VARIANCE if is_relaxed else _MAX_TAIL_VARIANCE
        orders = range(min_order, self.order + 1)
        return self.with_complexity(orders[self._count_supported(orders, sample, max_variance) - 1])

    def list_supported_values(self, sample: Sample) -> Sequence[ComplexityValue]:
        values = self.list_complexity_values(sample)
        if sample.class_count:  # a wrong class costs the same however large the score is
            return values
        return values[: self._count_supported(values, sample, np.inf)]

    def _count_supported(
        self, orders: Sequence[ComplexityValue], sample: Sample, max_tail_variance: float
    ) -> int:
        def compute_count() -> int:
            subsample = subsample_with_extremes(sample)
            families = [self.with_complexity(order) for order in orders]
            features = self.build_candidate_features(families, subsample)
            return count_supported_candidates(features, subsample, max_tail_variance)

        key = "supported", self.with_complexity(orders[0]), orders[-1], max_tail_variance
        return cache_for_sample(sample, key, compute_count)

    def build_candidate_features(
        self, families: Sequence[Self], sample: Sample
    ) -> CandidateFeatures:
        """Return the orthonormal features of each of `families` at the points of `sample`."""
        designs = map_with_progress(lambda family: family.build_design(sample), families)
        return CandidateFeatures.from_separate_designs(designs)

    def predict_folds(
        self,
        model: Model,
        sample: Sample,
        loss: Loss,
        streams: RandomStreams,
        folds: Sequence[Array],
    ) -> Sequence[Array | None]:
        # A note marks a minimum that is not unique, or not finite.
        if not isinstance(model, LinearModel) or model.notes:
            return super().predict_folds(model, sample, loss, streams, folds)
        keeps_span = [model.basis.keeps_span_without(sample, rows) for rows in folds]
        outputs = iter(predict_folds(model, sample, loss, list(compress(folds, keeps_span))))
        return [next(outputs) if is_kept else None for is_kept in keeps_span]

    def list_orders(self, sample: Sample, min_order: int, max_order: int) -> Sequence[int]:
        """Return the orders from `min_order` to `max_order`, stopping once a fit interpolates."""
        return _list_orders(self.with_complexity(min_order), max_order, sample.shape)

    def get_comparison_error(self, loss: Loss, shape: SampleShape) -> str | None:
        if isinstance(loss, SquaredLoss):
            return None
        return get_hinge_cost_error(loss, shape.n) or get_matrix_size_error(
            shape.n, self.count_distinct_terms(shape)
        )


@lru_cache(maxsize=64)
def _list_orders(
    simplest_family: OrderedLinearFamily, max_order: int, shape: SampleShape
) -> Sequence[int]:
    order = min_order = simplest_family.order
    max_terms = min(shape.n, _MAX_COMPARED_TERMS)
    while order < max_order:
        term_count = simplest_family.with_complexity(order).count_distinct_terms(shape)
        next_family = simplest_family.with_complexity(order + 1)
        if term_count >= max_terms or next_family.get_validation_error(shape):
            break
        order += 1
    return range(min_order, order + 1)


class NestedLinearFamily(OrderedLinearFamily):
    """A linear family in which each basis is a prefix of the next more complex one."""

    is_nested = True

    def build_interpolation_basis(self, sample: Sample) -> Basis | None:
        """Return a basis of the same span that is well conditioned on `sample`, if there is one."""
        return None

    def build_design(self, sample: Sample) -> DesignMatrix:
        """Use the interpolation basis where the points are too uneven for the default basis."""
        design = super().build_design(sample)
        ranks = design.orthonormal.independent_mask.sum(axis=-1)
        replacements: dict[tuple[int, ...], Basis] = {}
        for index in map(
            tuple, np.argwhere(ranks < min(self.count_distinct_terms(sample.shape), sample.n))
        ):
            single_sample = replace(sample, x=sample.x[index], y=sample.y[index])
            if (basis := self.build_interpolation_basis(single_sample)) is None:
                continue
            interpolation_design = DesignMatrix(basis, single_sample)
            if interpolation_design.orthonormal.independent_mask.sum() > ranks[index]:
                if not index:
                    return interpolation_design
                replacements[tuple(map(int, index))] = basis
        if not replacements:
            return design
        mixed_basis = MixedBatchBasis(design.basis, replacements, design.basis.degree)
        return DesignMatrix(mixed_basis, sample)

    def build_prefix_basis(self, design: DesignMatrix) -> Basis:
        """Return this family's prefix of the basis of `design`, which is of a higher order."""
        return self.build_basis(design.sample)

    def build_candidate_features(
        self, families: Sequence[Self], sample: Sample
    ) -> CandidateFeatures:
        sizes = [family.count_distinct_terms(sample.shape) for family in families]
        return CandidateFeatures.from_design(families[-1]._get_shared_design(sample), sizes)

    def _get_shared_design(self, sample: Sample) -> DesignMatrix:
        """Return `build_design(sample)`, truncated from that of a higher order if one is cached."""
        key = "designs", self.with_complexity(0)
        designs: dict[int, DesignMatrix] = cache_for_sample(sample, key, dict)
        if self.order not in designs:
            basis, largest = self.build_basis(sample), designs.get(max(designs, default=0))
            # A lower order may not need the interpolation basis that a higher one fell back to.
            if largest and type(largest.basis) is type(basis) and largest.basis.size > basis.size:
                return largest.truncate_to_basis(basis)
            designs[self.order] = self.build_design(sample)
        return designs[self.order]

    def supports_batches(self, loss: Loss, shape: SampleShape) -> bool:
        return (
            isinstance(loss, SquaredLoss) and self.count_distinct_terms(shape) <= _MAX_BATCHED_TERMS
        )

    def fit_candidates(
        self,
        complexity_values: Sequence[ComplexityValue],
        sample: Sample,
        loss: Loss,
        streams: RandomStreams,
    ) -> Sequence[Model]:
        if isinstance(loss, ZeroOneLoss):  # not convex, so a factorization is of no use
            return super().fit_candidates(complexity_values, sample, loss, streams)
        families = [self.with_complexity(value) for value in complexity_values]
        # The factorization is all the work of least squares, and a negligible part of other fits.
        with track_subtask(0, 1, int(isinstance(loss, SquaredLoss))):
            design = families[-1]._get_shared_design(sample)
        sizes = np.array([family.count_distinct_terms(sample.shape) for family in families])
        return design.fit_nested_models(sizes, loss, partial(_fit_prefix, design, families, loss))


def _fit_prefix(
    design: DesignMatrix, families: Sequence[NestedLinearFamily], loss: Loss, index: int
) -> LinearModel:
    """Fit `families[index]`, whose basis is a prefix of that of `design`."""
    family = families[index]
    return design.fit(family.build_prefix_basis(design), loss, family.format_caption())
