"""A frozen copy of a running study's example fits and mean fits."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array, Task
from engine.core.smoothing import blur_grid
from engine.experiments.principle_comparison import COMPARED_PRINCIPLES
from engine.experiments.snapshot import LearnerResult
from engine.models.base import Model
from engine.studies.running_statistics import RunningStatistics
from engine.studies.scorer import StudyScorer
from engine.studies.study import Study

_VOTE_BLUR_PASS_COUNT = 2  # a standard deviation of one cell

# Each entry is a repetition and its model, or a range of repetitions and their batched model.
type ExampleModels = tuple[tuple[int | range, Model], ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class MeanFit(Model):
    """The mean of the fits (for classes, the vote fractions), interpolated from a grid."""

    task: Task
    axes: tuple[Array, ...]
    values: Array  # (..., columns) or (..., rows, columns)

    @classmethod
    def from_statistics(cls, statistics: RunningStatistics, scorer: StudyScorer) -> MeanFit:
        mean = (statistics.grid_moments.mean + scorer.output_offset).T
        values = mean.reshape(*mean.shape[:-1], *map(len, scorer.axes[::-1]))
        if scorer.task == "classification" and len(scorer.axes) == 2:
            # Votes jump between adjacent nodes, so their unfiltered boundary is a staircase.
            values = blur_grid(values.T, _VOTE_BLUR_PASS_COUNT).T
        return cls(task=scorer.task, axes=scorer.axes, values=values, complexity=0)

    def compute_output(self, x: Array) -> Array:
        cells = list(map(_locate_in_cells, x.T, self.axes, strict=True))[::-1]
        values = np.zeros(())
        for corner in product((0, 1), repeat=len(cells)):
            indices, weight = [], np.ones(len(x))
            for (lower, fraction), offset in zip(cells, corner, strict=True):
                indices.append(lower + offset)
                weight *= fraction if offset else 1 - fraction
            index: tuple[Any, ...] = (..., *indices)
            values = values + weight * self.values[index]
        return self._to_output(values)

    def compute_output_on_grid(self, axes: tuple[Array, ...]) -> Array:
        values = self.values
        for axis_number, (source_nodes, target_nodes) in enumerate(
            zip(self.axes, axes, strict=True), 1
        ):
            lower, fraction = _locate_in_cells(target_nodes, source_nodes)
            fraction = fraction.reshape(-1, *[1] * (axis_number - 1))
            below, above = (values.take(index, -axis_number) for index in (lower, lower + 1))
            values = (1 - fraction) * below + fraction * above
        return self._to_output(values.reshape(*values.shape[: -len(axes)], -1))

    def _to_output(self, values: Array) -> Array:
        """Convert interpolated `values`, shaped (..., points), to the output of a model."""
        with np.errstate(divide="ignore"):
            return np.log(values.T) if self.task == "density" else values.T

    def to_probabilities(self, scores: Array) -> Array:
        return np.nan_to_num(scores, nan=1 / scores.shape[-1])


def _locate_in_cells(positions: Array, nodes: Array) -> tuple[Array, Array]:
    """Return each position's cell index, and its fraction of that cell: NaN outside `nodes`."""
    fractional_index = np.interp(positions, nodes, np.arange(len(nodes)), np.nan, np.nan)
    lower = np.clip(np.nan_to_num(fractional_index), 0, len(nodes) - 2).astype(int)
    return lower, fractional_index - lower


class LearnerFits(NamedTuple):
    caption: str
    examples: ExampleModels
    mean_fit: MeanFit | None  # None where it is undefined, as for centres


class StudyFits(NamedTuple):
    repetition_count: int
    learners: tuple[LearnerFits, ...]

    def isolate_learner(self, index: int) -> StudyFits:
        """Return a copy in which only the learner at `index` has fits."""
        learners = (
            fits if i == index else LearnerFits(fits.caption, (), None)
            for i, fits in enumerate(self.learners)
        )
        return self._replace(learners=tuple(learners))


def collect_study_fits(study: Study) -> StudyFits:
    series = study.main_series
    task = series.sample_config.task
    captions = [LearnerResult(learner).format_caption(task) for learner in series.learners]
    if study.is_comparison:
        captions = list(COMPARED_PRINCIPLES)
    learners = []
    for caption, statistics in zip(captions, series.statistics, strict=True):
        has_mean = statistics.grid_moments.fit_count > 0
        mean_fit = MeanFit.from_statistics(statistics, series.scorer) if has_mean else None
        learners.append(LearnerFits(caption, tuple(statistics.examples), mean_fit))
    return StudyFits(series.completed_count, tuple(learners))
