"""Lookup-table classifiers on a grid of cells: a finite set, and so a codebook for MDL."""

from collections.abc import Sequence
from typing import Annotated, ClassVar

import numpy as np

from engine.core.config import Param
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import iterate_chunks
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, SampleShape, Task
from engine.models.base import Model
from engine.models.capabilities import ComplexityValue, EncodableFamily, OrderedFamily
from engine.models.components import Component, GridLines
from engine.models.losses import Loss, ZeroOneLoss
from engine.models.parameters import ModelParameter, ParameterContext, label_cells

from .cell_edges import build_cell_edges

MAX_CELLS = 40_000


@dataclass(frozen=True, eq=False, kw_only=True)
class CellLabels(Model):
    """A class label for each cell of a grid. The outer cells are unbounded."""

    inner_edges: Array  # (inputs, cells − 1): the edges between adjacent cells
    labels: Array  # one axis for each input
    class_count: int

    def compute_output(self, x: Array) -> Array:
        return np.eye(self.class_count).take(
            self.labels.take(_find_cell_indices(self.inner_edges, x)), axis=0
        )

    def to_probabilities(self, scores: Array) -> Array:
        return scores

    def list_parameters(self, context: ParameterContext) -> list[ModelParameter]:
        edges = [np.hstack([-np.inf, inner_edges, np.inf]) for inner_edges in self.inner_edges]
        class_names = np.array(context.sample.names.classes, object)[self.labels]
        return label_cells(context.input_names, edges, "class", class_names)

    def list_components(self) -> list[Component]:
        return [GridLines("Cells", self.inner_edges)]


def _find_cell_indices(inner_edges: Array, x: Array) -> Array:
    """Return the flat index of the cell that contains each row of `x`."""
    cell_indices = np.zeros(len(x), np.intp)
    for rows in iterate_chunks(len(x), 1 << 15):
        for edges, column in zip(inner_edges, x[rows].T, strict=True):
            index = edges.searchsorted(column, "right")
            cell_indices[rows] = cell_indices[rows] * (len(edges) + 1) + index
    return cell_indices


class LabelTable(OrderedFamily, EncodableFamily, tag="label_table"):
    """Equal cells over the sample's range, each labelled with its majority class."""

    title = "Label table"
    losses: ClassVar[dict[Task, tuple[type[Loss], ...]]] = {"classification": (ZeroOneLoss,)}
    no_likelihood_reason = (
        "A label table holds classes and no probabilities, so it has no likelihood."
    )
    components_title = "Cells"
    complexity_parameter = "cells"

    cells: Annotated[
        int, Param(1, 200, slider=(1, 24), help="The number of cells along each input.")
    ] = 4

    def get_validation_error(self, shape: SampleShape) -> str | None:
        if self.cells**shape.input_count > MAX_CELLS:
            return (
                f"{self.cells} cells along each of {shape.input_count} inputs make more than the "
                f"{MAX_CELLS:,} that a table can hold. Use fewer cells or fewer inputs."
            )
        return super().get_validation_error(shape)

    def format_caption(self) -> str:
        return f"{self.title}, {self.cells} cell{'s' * (self.cells > 1)} an input"

    def list_complexity_values(self, sample: Sample) -> Sequence[ComplexityValue]:
        # Up to about one cell for each point.
        max_cells = np.clip(sample.n ** (1 / sample.input_count), 8, 200)
        cell_counts = {
            *range(1, 9),
            *(round(cells) for cells in np.geomspace(8, max_cells, 14).tolist()),
        }
        return [
            cells
            for cells in sorted(cell_counts)
            if not self.with_complexity(cells).get_validation_error(sample.shape)
        ]

    def count_model_bits(self, sample: Sample) -> int:
        table_count: int = sample.class_count ** (self.cells**sample.input_count)
        return (table_count - 1).bit_length()

    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> CellLabels:
        edges = [build_cell_edges(low, high, self.cells) for low, high in sample.bounds]
        inner_edges = np.array(edges)[:, 1:-1]
        cell_count, class_count = self.cells**sample.input_count, sample.class_count
        counts = np.bincount(
            _find_cell_indices(inner_edges, sample.x) * class_count + sample.y,
            minlength=cell_count * class_count,
        )
        counts = counts.reshape(*(self.cells,) * sample.input_count, class_count)
        # Break ties, including empty cells, by the distance-weighted counts of nearby cells.
        indices = np.arange(self.cells)
        distance_weights = np.exp(-np.abs(indices[:, None] - indices))
        smoothed_counts: Array = counts
        for _ in range(sample.input_count):
            smoothed_counts = np.moveaxis(np.tensordot(distance_weights, smoothed_counts, 1), 0, -2)
        is_majority = counts == counts.max(axis=-1, keepdims=True)
        labels = np.asarray(np.where(is_majority, smoothed_counts, -1).argmax(axis=-1))
        return CellLabels(
            inner_edges=inner_edges, labels=labels, class_count=class_count, complexity=cell_count
        )
