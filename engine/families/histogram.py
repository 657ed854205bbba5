"""Histograms: densities that are constant on equal cells over the sample's range."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Annotated, ClassVar

import numpy as np

from engine.core.config import Param
from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import iterate_chunks, map_with_progress
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, Task
from engine.models.base import DensityModel, Model
from engine.models.capabilities import ComplexityValue, EncodableFamily, OrderedFamily
from engine.models.losses import LogDensityLoss, Loss
from engine.models.parameters import ModelParameter, ParameterContext, label_cells

from .cell_edges import build_cell_edges


@dataclass(frozen=True, eq=False, kw_only=True)
class PiecewiseConstantDensity(DensityModel):
    """A piecewise-constant density on a grid of cells."""

    bin_edges: tuple[Array, ...]  # each input's cell edges
    cell_probabilities: Array  # with one axis for each input

    @property
    def cell_edges(self) -> tuple[Array, ...]:
        return self.bin_edges

    @property
    def cell_volumes(self) -> Array:
        return np.asarray(reduce(np.multiply.outer, map(np.diff, self.bin_edges)))

    @property
    def cell_densities(self) -> Array:
        return np.asarray(self.cell_probabilities / self.cell_volumes)

    def compute_output(self, x: Array) -> Array:
        padded = np.full([len(edges) + 1 for edges in self.bin_edges], -np.inf)
        with np.errstate(divide="ignore"):
            padded[(slice(1, -1),) * padded.ndim] = np.log(self.cell_densities)
        return np.asarray(padded.take(_find_cell_indices(self.bin_edges, x)))

    def list_parameters(self, context: ParameterContext) -> list[ModelParameter]:
        return label_cells(context.input_names, self.bin_edges, "density", self.cell_densities)

    def cdf(self, x: Array) -> Array:
        return np.asarray(
            np.interp(x, self.bin_edges[0], np.r_[0, self.cell_probabilities.cumsum()])
        )

    def integrate_square(self) -> float:
        return float((self.cell_probabilities * self.cell_densities).sum())


def _find_cell_indices(bin_edges: tuple[Array, ...], x: Array) -> Array:
    """Return each point's flat cell index, in the grid padded with one cell for outside points."""
    cell_indices = np.zeros(len(x), np.intp)
    for rows in iterate_chunks(len(x), 1 << 15):
        for edges, column in zip(bin_edges, x[rows].T, strict=True):
            bin_count = len(edges) - 1
            # A cell includes its lower edge, and the last one its upper edge too.
            lower_edges = np.concatenate([[-np.inf], edges, [np.inf]])
            lower_edges[-2] = math.nextafter(edges[-1], math.inf)
            approximate_index = (column - edges[0]) * (bin_count / (edges[-1] - edges[0])) + 1
            index = approximate_index.clip(0, bin_count + 1).astype(np.intp)
            # Division is much faster than binary search, but rounding can put it off by one.
            index -= column < lower_edges.take(index)
            index += column >= lower_edges[1:].take(index)
            cell_indices[rows] = cell_indices[rows] * (bin_count + 2) + index
    return cell_indices


class Histogram(OrderedFamily, EncodableFamily, tag="histogram"):
    """Equal bins over the sample's range, each with the fraction of the points that it contains."""

    title = "Histogram"
    losses: ClassVar[dict[Task, tuple[type[Loss], ...]]] = {"density": (LogDensityLoss,)}
    max_inputs = 2
    complexity_parameter = "bins"

    bins: Annotated[
        int, Param(1, 1000, log=True, slider=(1, 200), help="The number of bins along each input.")
    ] = 10

    def format_caption(self) -> str:
        return f"{self.title}, {self.bins} bin{'s' * (self.bins > 1)}"

    def list_complexity_values(self, sample: Sample) -> Sequence[ComplexityValue]:
        # Up to about one cell for each point.
        max_bins = np.clip(sample.n ** (1 / sample.input_count), 16, 200)
        return sorted({round(bins) for bins in np.geomspace(1, max_bins, 24).tolist()})

    def count_model_bits(self, sample: Sample) -> float:
        # A fit is determined by its counts: one of C(n + cells − 1, cells − 1) possibilities.
        # That number can have a million digits, so sum the logarithms of its factors.
        smaller, larger = sorted((sample.n, self.bins**sample.input_count - 1))
        return float(np.log2(1 + larger / np.arange(1, smaller + 1)).sum())

    def count_redundant_bits(self, model: Model, n: int) -> float:
        # Given the counts, only n!/∏ nⱼ! assignments of points to cells remain. The likelihood
        # code is longer by −log₂ of the multinomial probability of those counts.
        assert isinstance(model, PiecewiseConstantDensity)
        probabilities = model.cell_probabilities[model.cell_probabilities > 0]
        counts, multiplicities = np.unique(np.rint(n * probabilities), return_counts=True)
        log_factors = [c * math.log(c / n) - math.lgamma(c + 1) for c in counts.tolist()]
        return -float(math.lgamma(n + 1) + multiplicities @ log_factors) / math.log(2)

    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> PiecewiseConstantDensity:
        bin_edges = tuple(
            map(self._compute_bin_edges, sample.x.T, sample.names.inputs, strict=True)
        )
        padded_shape = (self.bins + 2,) * sample.input_count
        counts = np.bincount(
            _find_cell_indices(bin_edges, sample.x), minlength=math.prod(padded_shape)
        )
        counts = counts.reshape(padded_shape)[(slice(1, -1),) * sample.input_count]
        notes: tuple[str, ...] = ()
        if empty_count := np.count_nonzero(counts == 0):
            notes = (
                f"The density is zero in {empty_count:,} of the {counts.size:,} cells, so a "
                "new point there has infinite loss. Fewer bins leave fewer empty.",
            )
        return PiecewiseConstantDensity(
            bin_edges=bin_edges,
            cell_probabilities=counts / sample.n,
            complexity=counts.size - 1,
            notes=notes,
        )

    def predict_folds(
        self,
        model: Model,
        sample: Sample,
        loss: Loss,
        streams: RandomStreams,
        folds: Sequence[Array],
    ) -> Sequence[Array | None]:
        assert isinstance(model, PiecewiseConstantDensity)
        cell_indices = _find_cell_indices(model.bin_edges, sample.x)
        volumes = np.ones((self.bins + 2,) * sample.input_count)
        volumes[(slice(1, -1),) * sample.input_count] = model.cell_volumes
        counts = np.bincount(cell_indices)
        is_bound = np.array(
            [sample.x[:, i] == bound for i, bounds in enumerate(sample.bounds) for bound in bounds]
        )
        bound_counts = is_bound.sum(axis=1)

        def predict_fold(rows: Array) -> Array | None:
            if (is_bound.take(rows, axis=1).sum(axis=1) == bound_counts).any():
                return None  # the fold has a smaller range, and so other edges
            cells = cell_indices.take(rows)
            probabilities = (counts[cells] - np.bincount(cells)[cells]) / (sample.n - len(rows))
            return np.asarray(np.log(probabilities / volumes.take(cells)))

        with np.errstate(divide="ignore"):
            return map_with_progress(predict_fold, folds)

    def _compute_bin_edges(self, column: Array, input_name: str) -> Array:
        edges = build_cell_edges(column.min(), column.max(), self.bins)
        if not (np.diff(edges) > 0).all():
            raise Refusal(
                f"The values of {input_name} span too little to be cut into bins. "
                "Add points that differ in it, or use a kernel density with a typed bandwidth."
            )
        return edges
