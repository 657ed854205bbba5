"""Gradient boosting, fitted by scikit-learn. One fit gives the model after every round."""

from collections.abc import Sequence
from dataclasses import field
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from msgspec import structs

from engine.core.config import Param
from engine.core.lazy_dataclass import dataclass
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, Task
from engine.models.base import Model
from engine.models.capabilities import ComplexityValue, OrderedFamily
from engine.models.losses import AbsoluteLoss, LogisticLoss, Loss, SquaredLoss

from .decision_tree import GREEDY_SPLITS_REASON, get_criterion
from .estimator_model import EstimatorModel, TrainingData, fit_estimator


@dataclass(eq=False)
class _StagedPredictions:
    """Predicts after each of `round_counts` in one pass, for all the candidates of one fit."""

    round_counts: frozenset[int]
    _last: tuple[Array, dict[int, Array]] | None = field(default=None, repr=False)

    def predict(self, estimator: Any, x: Array, round_count: int) -> Array:
        if not ((last := self._last) and np.array_equal(last[0], x)):
            method = getattr(estimator, "staged_predict_proba", estimator.staged_predict)
            stages = enumerate(method(x), 1)
            last = x, {i: stage.copy() for i, stage in stages if i in self.round_counts}
            self._last = last
        return last[1][round_count]


@dataclass(frozen=True, eq=False, kw_only=True)
class BoostedTrees(EstimatorModel):
    """The first `round_count` rounds of `estimator`. Class scores are log probabilities."""

    round_count: int
    stages: _StagedPredictions

    def _predict(self, x: Array) -> Array:
        if len(self.stages.round_counts) == 1:
            return super()._predict(x)
        return self.stages.predict(self.estimator, x, self.round_count)

    def _to_output(self, predictions: Array) -> Array:
        output = super()._to_output(predictions)
        return np.log(np.maximum(output, np.finfo(float).tiny)) if self.class_count else output

    def to_probabilities(self, scores: Array) -> Array:
        return Model.to_probabilities(self, scores)


class GradientBoosting(OrderedFamily, tag="boosting"):
    """A sum of small trees, each fitted to the errors that those before it leave."""

    title = "Gradient boosting"
    losses: ClassVar[dict[Task, tuple[type[Loss], ...]]] = {
        "regression": (SquaredLoss, AbsoluteLoss),
        "classification": (LogisticLoss,),
    }
    complexity_parameter = "rounds"
    is_parametric = False
    measures_complexity = False
    caveat = "Each round takes one short step toward the minimum of the empirical risk."
    no_likelihood_reason = GREEDY_SPLITS_REASON

    rounds: Annotated[
        int, Param(1, 2000, log=True, slider=(1, 500), help="How many trees are added.")
    ] = 50
    depth: Annotated[int, Param(1, 8, help="The depth of each tree.")] = 2
    rate: Annotated[
        float, Param(0.001, 1, log=True, label="Learning rate", help="The weight of each tree.")
    ] = 0.1
    leaf_size: (
        Annotated[
            int,
            Param(
                1, 100_000, log=True, slider=(1, 100), rare=True,
                help="The fewest points in a leaf: by default n / 20, from 2 to 20.",
            ),
        ]
        | None
    ) = None  # fmt: skip

    def resolve_defaults(self, sample: Sample) -> Self:
        return structs.replace(self, leaf_size=self.leaf_size or min(max(sample.n // 20, 2), 20))

    def list_complexity_values(self, sample: Sample) -> Sequence[ComplexityValue]:
        return 1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 150, 200

    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> Model:
        return self.fit_candidates([self.rounds], sample, loss, streams)[0]

    def fit_candidates(
        self,
        complexity_values: Sequence[ComplexityValue],
        sample: Sample,
        loss: Loss,
        streams: RandomStreams,
    ) -> list[Model]:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        round_counts = list(map(int, complexity_values))
        options = {
            "max_iter": max(round_counts),
            "learning_rate": self.rate,
            "max_depth": self.depth,
            "max_leaf_nodes": None,
            "min_samples_leaf": self.resolve_defaults(sample).leaf_size,
            "early_stopping": False,
            "random_state": 0,  # draws the rows that set the bins, beyond 200,000
        }
        estimator = (
            HistGradientBoostingClassifier(**options)
            if sample.class_count
            else HistGradientBoostingRegressor(loss=get_criterion(loss), **options)
        )
        fit_estimator(estimator, data := TrainingData.for_trees(sample))
        stages = _StagedPredictions(frozenset(round_counts))
        return [
            BoostedTrees.from_fit(
                estimator, data, round_count=count, stages=stages, complexity=np.nan
            )
            for count in round_counts
        ]
