"""The one or two coordinates by which a sample of many inputs is plotted."""

from copy import replace
from functools import cached_property

import numpy as np

from engine.core.encoding import InputColumn
from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array, Sample
from engine.diagnostics.input_effects import (
    PrincipalPlane,
    build_slice_inputs,
    find_observed_rows,
    read_column,
    select_informative_columns,
)
from engine.experiments.snapshot import RunSnapshot
from engine.sources.points import SUPERVISED_TASKS
from fdgui.document.schema import Scene
from fdgui.figures.evaluation_grid import cache_per_object, pad_range
from fdgui.figures.marks import Axis

_JITTER_WIDTH = 0.5  # of the distance between two categories
_JITTER_STEPS = 0.7548776662, 0.5698402910  # a low-discrepancy sequence in the plane


@dataclass(frozen=True, eq=False)
class Projection:
    """The coordinates are `columns` or, if there is none, the first two principal components."""

    sample: Sample
    columns: tuple[InputColumn, ...]
    is_real: bool

    @cached_property
    def plane(self) -> PrincipalPlane:
        return PrincipalPlane.fit(self.sample)

    @cached_property
    def rows(self) -> Array:
        """The plotted rows: those in which no plotted column is imputed."""
        return find_observed_rows(self.sample, self.columns)

    @cached_property
    def points(self) -> Array:
        """The (n, coordinates) positions, jittered in a category; NaN outside `rows`."""
        points = np.full((self.sample.n, len(self.columns) or 2), np.nan)
        points[self.rows] = self.project_inputs(self.sample.x)[self.rows]
        for index, column in enumerate(self.columns):
            if column.categories:
                offsets = np.arange(self.sample.n) * _JITTER_STEPS[index] % 1 - 0.5
                points[:, index] += _JITTER_WIDTH * offsets
        return points

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        values = self.project_inputs(self.sample.x).T
        ranges = [pad_range((each.min(), each.max()), 0.06) for each in values]
        if not self.columns:
            return tuple(
                Axis(f"Principal component {index + 1} ({fraction:.0%})", ranges[index])
                for index, fraction in enumerate(self.plane.variance_fractions)
            )
        return tuple(
            Axis(name, (-0.5, len(labels) - 0.5), ticks=tuple(enumerate(labels)))
            if labels
            else Axis(name, limits)
            for (name, _, labels), limits in zip(self.columns, ranges, strict=True)
        )

    def project_inputs(self, x: Array) -> Array:
        if not self.columns:
            return self.plane.project_inputs(x)
        return np.column_stack([read_column(x, column) for column in self.columns])

    def embed_points(self, points: Array) -> Array:
        """Return the inputs of the slice at the (m, 2) plot coordinates `points`."""
        if not self.columns:
            return self.plane.embed_points(points)
        return build_slice_inputs(self.sample, self.columns, points, self.is_real)

    def describe_slice(self) -> str:
        if not self.columns:
            return "slice in the principal plane"
        if len(self.columns) == len(self.sample.names.columns):
            return ""
        return "conditional-mean slice" if self.is_real else "slice at the other inputs' means"


def needs_projection(sample: Sample) -> bool:
    return sample.input_count > 2 or bool(sample.names.table_columns)


def get_projection(snapshot: RunSnapshot, scene: Scene) -> Projection:
    config, sample = snapshot.sample_config, snapshot.sample
    relevant_count = 0 if config.is_real else sample.input_count - config.irrelevant_count
    return _build_projection(sample, scene.view.along, config.is_real, max(relevant_count, 0))


@cache_per_object
def _build_projection(
    sample: Sample, names: tuple[str, ...], is_real: bool, relevant_count: int
) -> Projection:
    all_columns = sample.names.columns
    columns_by_name = {column.name: column for column in reversed(all_columns)}
    columns = [columns_by_name[name] for name in dict.fromkeys(names) if name in columns_by_name]
    if not columns and 0 < relevant_count <= 2:
        columns = list(all_columns[:relevant_count])
    if sample.task in SUPERVISED_TASKS:
        columns = columns or select_informative_columns(
            sample, all_columns, 2 if sample.class_count else 1
        )
    elif len(columns) == 1:
        columns.append(next(column for column in all_columns if column not in columns))
    # The copy keeps the cache's value from referring to its weak key.
    return Projection(replace(sample), tuple(columns), is_real)
