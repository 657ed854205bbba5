"""A random forest of scikit-learn's trees.

The trees are grown in full once for each sample, and every node size prunes those same trees. So a
validation curve costs one forest, and moving the slider costs none. A large regression sample grows
them only to the default node size, which takes a third of the memory, unless a smaller one is set.
"""

import math
from collections.abc import Sequence
from functools import cache, cached_property, partial
from typing import Annotated, Self

import numpy as np
from msgspec import structs

from engine.core.cache import cache_for_sample
from engine.core.config import Param
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import checkpoint, iterate_chunks
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, SampleShape
from engine.models.base import Model
from engine.models.capabilities import ComplexityValue, OrderedFamily
from engine.models.losses import Loss

from .decision_tree import GREEDY_SPLITS_REASON
from .estimator_model import TrainingData, draw_random_state
from .local_average import AVERAGING_LOSSES

MAX_BOOTSTRAP_SIZE = 10_000  # bounds the memory
_MAX_DEFAULT_TREE_WORK = 30_000  # bootstrap size × inputs for each split, which sets the time
_MIN_DEFAULT_BOOTSTRAP_SIZE = 1_000
_REGRESSION_NODE_SIZE = 5
_MIN_SPLIT_INPUTS = 5  # in regression; with fewer, a split often sees no relevant input
_NODE_BYTES = 64
_CHUNK_SIZE = 1 << 21  # trees × points, between checkpoints


class GrownTrees:
    """Trees grown to `node_size`, whose nodes are numbered consecutively from tree to tree."""

    def __init__(
        self,
        sample: Sample,
        tree_count: int,
        split_inputs: int,
        bootstrap_size: int,
        seed: int,
        node_size: int,
    ) -> None:
        from sklearn import config_context
        from sklearn.tree import DecisionTreeRegressor

        data = TrainingData.for_trees(sample)
        self.input_rescaling, self.output_rescaling = data.input_rescaling, data.output_rescaling
        x = data.x.astype(np.float32)
        # The squared error of class indicators is the Gini impurity.
        y = np.eye(sample.class_count)[data.y] if sample.class_count else data.y[:, None]
        del data  # frees the float64 inputs
        generator, self.trees = np.random.RandomState(seed), []
        with config_context(skip_parameter_validation=True):
            for index in range(tree_count):
                checkpoint(index / tree_count)
                draws = generator.randint(sample.n, size=bootstrap_size)
                rows, counts = np.unique(draws, return_counts=True)
                tree = DecisionTreeRegressor(
                    max_features=split_inputs,
                    min_samples_split=node_size + 1,
                    random_state=generator,
                )
                tree.fit(x[rows], y[rows], counts.astype(float), check_input=False)
                self.trees.append(tree.tree_)
        self._starts = np.cumsum([0] + [tree.node_count for tree in self.trees])
        self.values = np.concatenate([tree.value[..., 0] for tree in self.trees])
        self.sizes = np.concatenate([tree.n_node_samples for tree in self.trees])
        self.parents = np.arange(len(self.sizes), dtype=np.int32)  # a root is its own parent
        for start, tree in zip(self._starts, self.trees, strict=False):
            (splits,) = np.nonzero(tree.children_left >= 0)
            for children in (tree.children_left, tree.children_right):
                self.parents[start + children[splits]] = start + splits
        self._last_query: tuple[Array, Array] | None = None

    def __sizeof__(self) -> int:
        """Count the trees' own buffers, which the cache cannot see."""
        return _NODE_BYTES * len(self.sizes) + int(self.values.nbytes)

    def find_leaves(self, x: Array) -> Array:
        """Return the (trees, m) leaves of `x`. The last result serves the other node sizes."""
        if not ((last := self._last_query) and np.array_equal(last[0], x)):
            inputs = np.ascontiguousarray(self.input_rescaling.apply(x), np.float32)
            leaves = np.array([tree.apply(inputs) for tree in self.trees])
            self._last_query = last = x.copy(), leaves + self._starts[:-1, None]
        return last[1]

    def prune_nodes(self, node_size: int) -> Array:
        """Return each node's highest ancestor of at most `node_size` points, or the node itself."""
        nodes = np.arange(len(self.parents), dtype=np.int32)
        ancestors = np.where(self.sizes[self.parents] <= node_size, self.parents, nodes)
        while not np.array_equal(higher := ancestors[ancestors], ancestors):
            ancestors = higher
        return ancestors

    def count_leaves(self, node_size: int) -> float:
        """Return the mean number of leaves of the pruned trees."""
        is_split = np.bincount(self.parents, minlength=len(self.parents)) > 1
        return 1 + int(np.count_nonzero(is_split & (self.sizes > node_size))) / len(self.trees)


@dataclass(frozen=True, eq=False, kw_only=True)
class ForestModel(Model):
    """Class scores are the mean class fractions in the leaves."""

    grown_trees: GrownTrees
    node_size: int
    class_count: int

    @cached_property
    def _ancestors(self) -> Array:
        return self.grown_trees.prune_nodes(self.node_size)

    def compute_output(self, x: Array) -> Array:
        grown = self.grown_trees
        chunk_size = _CHUNK_SIZE // (len(grown.trees) * max(self.class_count, 1))
        means = np.concatenate([
            grown.values.take(self._ancestors.take(grown.find_leaves(x[rows])), axis=0).mean(axis=0)
            for rows in iterate_chunks(len(x), chunk_size)
        ])  # fmt: skip
        # Rounding keeps a tied vote tied.
        return means.round(12) if self.class_count else grown.output_rescaling.invert(means[:, 0])

    def to_probabilities(self, scores: Array) -> Array:
        return scores


def _count_split_inputs(input_share: float, sample: Sample) -> int:
    return max(round(input_share * sample.input_count), 1)


def _get_growth_limit(sample: Sample) -> int:
    """Return the node size to which the trees are grown by default."""
    is_large_regression = sample.n > MAX_BOOTSTRAP_SIZE and not sample.class_count
    return _REGRESSION_NODE_SIZE if is_large_regression else 1


class RandomForest(OrderedFamily, tag="forest"):
    """The average of deep trees, each grown on a bootstrap sample."""

    title = "Random forest"
    losses = AVERAGING_LOSSES
    complexity_parameter = "node_size"
    is_parametric = False
    caveat = "It averages trees fitted to resamples, and does not minimize the empirical risk."
    no_likelihood_reason = GREEDY_SPLITS_REASON

    node_size: (
        Annotated[
            int,
            Param(
                1, MAX_BOOTSTRAP_SIZE, log=True, slider=(1, 200),
                help="A node of this many distinct points or fewer is not split: by default 5 in "
                "regression, and 1 in classification.",
            ),
        ]
        | None
    ) = None  # fmt: skip
    trees: Annotated[int, Param(1, 300, log=True, help="More trees lower the variance.")] = 100
    input_share: (
        Annotated[
            float,
            Param(
                0.01, 1, rare=True,
                help="The fraction of the inputs that a split chooses from, at random: by default "
                "half but at least 5 in regression, and the square root of their number in "
                "classification.",
            ),
        ]
        | None
    ) = None  # fmt: skip

    bootstrap_size: (
        Annotated[
            int,
            Param(
                1, MAX_BOOTSTRAP_SIZE, log=True, rare=True,
                help="Each tree draws n points, up to this limit: by default 30,000 divided by the "
                "inputs of a split, from 1,000 to 10,000. The time is about proportional to it.",
            ),
        ]
        | None
    ) = None  # fmt: skip

    def get_inactive_fields(self, shape: SampleShape) -> set[str]:
        fields = {"input_share"} if shape.input_count == 1 else set()
        if self.bootstrap_size is None and shape.n <= _MIN_DEFAULT_BOOTSTRAP_SIZE:
            fields.add("bootstrap_size")  # no default limit is below n
        return fields

    def has_probabilities(self, loss: Loss) -> bool:
        return True

    def resolve_defaults(self, sample: Sample) -> Self:
        node_size = 1 if sample.class_count else min(max(sample.n // 4, 1), _REGRESSION_NODE_SIZE)
        input_count = sample.input_count
        # Breiman's third is 8 to 14% worse than all where few inputs are relevant; half is not.
        split_inputs = max(math.ceil(input_count / 2), min(input_count, _MIN_SPLIT_INPUTS))
        if sample.class_count:
            split_inputs = math.isqrt(input_count)
        input_share = self.input_share or split_inputs / input_count
        max_size = _MAX_DEFAULT_TREE_WORK // _count_split_inputs(input_share, sample)
        max_size = min(max(max_size, _MIN_DEFAULT_BOOTSTRAP_SIZE), MAX_BOOTSTRAP_SIZE)
        return structs.replace(
            self,
            node_size=self.node_size or node_size,
            input_share=input_share,
            bootstrap_size=self.bootstrap_size or max_size,
        )

    def list_complexity_values(self, sample: Sample) -> Sequence[ComplexityValue]:
        sizes = np.geomspace(_get_growth_limit(sample), min(max(sample.n // 2, 2), 200), 12)
        return sorted({round(size) for size in sizes.tolist()}, reverse=True)

    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> Model:
        node_size = self.resolve_defaults(sample).node_size
        assert node_size
        return self.fit_candidates([node_size], sample, loss, streams)[0]

    def fit_candidates(
        self,
        complexity_values: Sequence[ComplexityValue],
        sample: Sample,
        loss: Loss,
        streams: RandomStreams,
    ) -> list[Model]:
        family = self.resolve_defaults(sample)
        assert family.input_share and family.bootstrap_size
        split_inputs = _count_split_inputs(family.input_share, sample)
        bootstrap_size = min(family.bootstrap_size, sample.n)
        options = self.trees, split_inputs, bootstrap_size, draw_random_state(streams)

        @cache
        def grow_trees(node_size: int) -> GrownTrees:
            grow = partial(GrownTrees, sample, *options, node_size)
            return cache_for_sample(sample, (GrownTrees, options, node_size), grow)

        limit = _get_growth_limit(sample)
        # Given its splits a tree is a linear smoother, whose trace is its number of leaves.
        return [
            ForestModel(
                grown_trees=(grown := grow_trees(limit if size >= limit else 1)),
                node_size=size,
                class_count=sample.class_count,
                complexity=grown.count_leaves(size),
            )
            for size in map(int, complexity_values)
        ]
