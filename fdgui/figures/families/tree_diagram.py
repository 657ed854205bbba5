"""The side tab that draws a decision tree as an outline, with a row for each node."""

from collections.abc import Sequence

import numpy as np

from engine.core.sample import ColumnNames, Sample
from engine.models.decision_tree import TreeModel, TreeNode
from fdgui.figures.interaction import Plot
from fdgui.figures.marks import Axis, Figure, Line, Mark, Markers, TextLabel
from fdgui.figures.number_format import count_decimals, format_fixed, format_number
from fdgui.figures.principle_view import LearnerContext
from fdgui.figures.tabs import Tab

MAX_DEPTH = 3  # deeper levels would need more rows than the pane has
_INDENT = 0.035  # of the width, per level
_MIN_ROW_COUNT = 10  # keeps the rows of a small tree together


def _draw_tree(context: LearnerContext) -> Sequence[Plot]:
    model, sample = context.learner_result.model, context.snapshot.sample
    names = sample.names
    assert isinstance(model, TreeModel)
    marks: list[Mark] = []
    nodes: list[TreeNode] = []

    def draw_node(node: TreeNode, condition: str, depth: int) -> None:
        nodes.append(node)
        x, row = _INDENT * depth, len(nodes)
        colour = f"class{node.value.argmax()}" if names.classes else context.colour
        text = condition if node.children else f"{condition}: {_format_value(node, names)}"
        is_leaf = node.input_index < 0
        marks.append(
            Markers(np.array([x]), np.array([row]), colour, "circle" if is_leaf else "ring", 10)
        )
        marks.append(TextLabel(x + _INDENT / 2, row, text, anchor=(0, 0.5)))
        threshold = _format_threshold(node, sample) if node.children else ""
        for index, child in enumerate(node.children):
            child_row = len(nodes) + 1
            xs, ys = x + _INDENT * np.array([0, 0, 0.7]), np.array([row + 0.2, *[child_row] * 2])
            marks.insert(0, Line(xs, ys, "muted", 1.5))
            draw_node(child, node.format_condition(names, index, threshold), depth + 1)

    draw_node(model.build_root(MAX_DEPTH), "All points", 0)
    is_cut = any(node.input_index >= 0 and not node.children for node in nodes)
    title = f"The first {MAX_DEPTH} levels of the tree" if is_cut else "The tree's splits"
    x_axis = Axis("", (-0.02, 1), ticks=())
    y_axis = Axis("", (max(len(nodes), _MIN_ROW_COUNT) + 0.6, 0.4), ticks=())
    return [Plot(Figure(x_axis, y_axis, tuple(marks), title))]


def _format_threshold(node: TreeNode, sample: Sample) -> str:
    """Format to four digits, or more if the input varies little about its mean, as a year does."""
    spread = float(np.ptp(sample.x[:, node.input_index]))
    decimals = max(count_decimals(node.threshold), count_decimals(spread, digits=3))
    while decimals > 0 and round(node.threshold, decimals - 1) == round(node.threshold, decimals):
        decimals -= 1
    return format_fixed(node.threshold, decimals)


def _format_value(node: TreeNode, names: ColumnNames) -> str:
    if not names.classes:
        return f"{format_number(node.value.item(), 3)} (n = {node.point_count:,})"
    count = round(node.value.max() * node.point_count)
    return f"{names.classes[node.value.argmax()]} ({count:,}/{node.point_count:,})"


TREE_TAB: Tab[LearnerContext] = Tab(
    "tree", "Tree", _draw_tree, lambda context: isinstance(context.learner_result.model, TreeModel)
)
