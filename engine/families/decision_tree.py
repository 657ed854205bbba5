"""A decision tree, fitted by scikit-learn."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, ClassVar

import numpy as np

from engine.core.config import Param
from engine.core.interruptible import call_interruptibly
from engine.core.lazy_dataclass import dataclass
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, Task
from engine.models.base import Model
from engine.models.capabilities import ComplexityValue, OrderedFamily
from engine.models.decision_tree import TreeModel, TreeNode
from engine.models.losses import AbsoluteLoss, Loss, SquaredLoss, ZeroOneLoss

from .estimator_model import EstimatorModel, TrainingData, call_estimator

GREEDY_SPLITS_REASON = "Its splits are chosen greedily, so the fit maximizes no likelihood."
_MAX_QUICK_WORK = 50_000  # points × inputs × depth: a few milliseconds


def get_criterion(loss: Loss) -> str:
    return "absolute_error" if isinstance(loss, AbsoluteLoss) else "squared_error"


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedTree(EstimatorModel, TreeModel):
    def _predict(self, x: Array) -> Array:
        # The estimator's `predict` spends most of its time on validation.
        values = self.estimator.tree_.predict(np.ascontiguousarray(x, np.float32))
        return np.asarray(values if self.class_count else values[:, 0])

    def build_root(self, max_depth: int | None = None) -> TreeNode:
        tree, (offsets, scales) = self.estimator.tree_, map(np.asarray, self.input_rescaling)
        values = self._to_output(tree.value[:, 0] if self.class_count else tree.value[:, 0, 0])
        thresholds = tree.threshold * scales.take(tree.feature, mode="clip")
        thresholds += offsets.take(tree.feature, mode="clip")

        def build_node(index: int, depth: int) -> TreeNode:
            node = TreeNode(int(tree.n_node_samples[index]), np.atleast_1d(values[index]))
            child_indices = tree.children_left[index], tree.children_right[index]
            if child_indices[0] < 0:
                return node
            is_cut = depth == max_depth
            return node._replace(
                input_index=int(tree.feature[index]),
                threshold=float(thresholds[index]),
                children=() if is_cut else tuple(build_node(i, depth + 1) for i in child_indices),
            )

        return build_node(0, 0)


class DecisionTree(OrderedFamily, tag="tree"):
    """Split the inputs into boxes, one threshold at a time, and predict a constant in each."""

    title = "Decision tree"
    losses: ClassVar[dict[Task, tuple[type[Loss], ...]]] = {
        "regression": (SquaredLoss, AbsoluteLoss),
        "classification": (ZeroOneLoss,),
    }
    complexity_parameter = "depth"
    caveat = "Each split is the best one given those above it, so the tree is not the best overall."
    no_likelihood_reason = GREEDY_SPLITS_REASON

    depth: Annotated[
        int, Param(1, 30, slider=(1, 12), help="The most splits on the way to a leaf.")
    ] = 3
    leaf_size: Annotated[
        int,
        Param(
            1, 100_000, log=True, slider=(1, 100), rare=True, help="The fewest points in a leaf."
        ),
    ] = 1

    def has_probabilities(self, loss: Loss) -> bool:
        return True  # the class fractions in a leaf

    def list_complexity_values(self, sample: Sample) -> Sequence[ComplexityValue]:
        return range(1, min(sample.n.bit_length() + 3, 15))

    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> Model:
        from sklearn import config_context
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        # The random state only breaks ties between inputs.
        options = {"max_depth": self.depth, "min_samples_leaf": self.leaf_size, "random_state": 0}
        tree = (
            DecisionTreeClassifier(**options)
            if sample.class_count
            else DecisionTreeRegressor(criterion=get_criterion(loss), **options)
        )
        data = TrainingData.for_trees(sample)

        def fit_tree() -> None:
            with config_context(skip_parameter_validation=True):
                tree.fit(data.x.astype(np.float32), data.y, check_input=False)

        # A thread costs as much as a small fit. The median criterion is far slower per point.
        work = sample.x.size * self.depth
        is_quick = work <= _MAX_QUICK_WORK and not isinstance(loss, AbsoluteLoss)
        call_estimator(fit_tree if is_quick else partial(call_interruptibly, fit_tree))
        leaf_count, values_per_leaf = tree.get_n_leaves(), max(sample.class_count - 1, 1)
        complexity = leaf_count * values_per_leaf + leaf_count - 1  # and a threshold per split
        return FittedTree.from_fit(tree, data, complexity=float(complexity))
