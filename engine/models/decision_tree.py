"""The interface of a model that is one binary tree of axis-parallel splits."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array, ColumnNames

from .base import Model
from .components import Component, Splits
from .parameters import ModelParameter, ParameterContext, label_values

_MAX_DRAWN_DEPTH = 6


class TreeNode(NamedTuple):
    point_count: int
    value: Array  # the (1,) prediction, or the (classes,) fractions of its points
    input_index: int = -1
    threshold: float = np.nan
    children: tuple[TreeNode, ...] = ()  # where the input is ≤ and > `threshold`; none in a leaf

    def format_condition(self, names: ColumnNames, child_index: int, threshold: str = "") -> str:
        """Return the condition that leads to a child. `threshold` defaults to full precision."""
        column = next(c for c in names.columns if self.input_index < c.inputs.stop)
        if len(column.categories) == 2:
            return f"{column.name} = {column.categories[child_index]}"
        if column.categories:
            label = column.categories[self.input_index - column.start + 1]
            return f"{column.name} {'≠='[child_index]} {label}"
        return f"{column.name} {'≤>'[child_index]} {threshold or self.threshold}"


@dataclass(frozen=True, eq=False, kw_only=True)
class TreeModel(Model):
    @abstractmethod
    def build_root(self, max_depth: int | None = None) -> TreeNode:
        """Return the tree, in the data's units. Nodes at `max_depth` get no children."""

    def list_components(self) -> list[Component]:
        bounds = np.tile([-np.inf, np.inf], (2, 1))
        segments = list(_iter_split_segments(self.build_root(_MAX_DRAWN_DEPTH), bounds))
        return [Splits(np.array(segments))] if segments else []

    def list_parameters(self, context: ParameterContext) -> list[ModelParameter]:
        names = context.sample.names
        value_names = [f"P({label})" for label in names.classes] or [names.output]
        parameters = []
        for number, (conditions, leaf) in enumerate(_iter_leaves(self.build_root(), names), 1):
            parameters += [
                ModelParameter(f"leaf {number}", "rule", " and ".join(conditions) or "always"),
                ModelParameter(f"leaf {number}", "points", leaf.point_count),
                *label_values(f"leaf {number}", value_names, leaf.value),
            ]
        return parameters


def _iter_split_segments(node: TreeNode, bounds: Array) -> Iterator[Array]:
    """Yield the (2, 2) range in each of two inputs of every split within `bounds`."""
    if node.children:
        segment = bounds.copy()
        segment[node.input_index] = node.threshold
        yield segment
    for index, child in enumerate(node.children):
        child_bounds = bounds.copy()
        child_bounds[node.input_index, 1 - index] = node.threshold
        yield from _iter_split_segments(child, child_bounds)


def _iter_leaves(
    node: TreeNode, names: ColumnNames, conditions: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], TreeNode]]:
    if not node.children:
        yield conditions, node
    for index, child in enumerate(node.children):
        yield from _iter_leaves(child, names, (*conditions, node.format_condition(names, index)))
