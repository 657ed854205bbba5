"""Manual edits to a sample, stored as a difference so that the source's truth remains valid."""

from copy import replace
from itertools import count, islice
from typing import Annotated

import numpy as np

from engine.core.config import Config, Param
from engine.core.encoding import snap_indicators
from engine.core.sample import MAX_CLASSES, Array, Sample, SampleShape, Task

from .frozen_matrix import FrozenMatrix
from .points import SUPERVISED_TASKS


class SampleEdits(Config):
    """Points added to a sample and erased from it. To move a point is to do both."""

    added: Annotated[
        FrozenMatrix,
        Param(hidden=True, help="A point a line: its inputs, then any output or class."),
    ] = FrozenMatrix()
    erased: Annotated[
        FrozenMatrix,
        Param(hidden=True, help="The source's points that are left out, counted from 0."),
    ] = FrozenMatrix()

    def __bool__(self) -> bool:
        return bool(len(self.added) or len(self.erased))

    def count_inputs(self, task: Task) -> int:
        """Return the number of inputs of the added points."""
        return int(self.added.array.shape[1]) - (task in SUPERVISED_TASKS)

    def get_validation_error(self, shape: SampleShape) -> str | None:
        """Return why these edits are invalid for a source of `shape`, or None."""
        if not self:
            return None
        if self.erased.array.shape[1] > 1 or not _are_nonnegative_integers(self.erased.array):
            return "Each line of edits.erased must be one whole number, from 0."
        if not len(self.added):
            return None
        if self.added.missing_counts.any():
            return "Each value of edits.added must be a number, not nan."
        if not shape.input_count <= self.count_inputs(shape.task) <= max(shape.input_count, 2):
            column_count = shape.input_count + (shape.task in SUPERVISED_TASKS)
            return f"Each line of edits.added needs {column_count} number(s) for this data."
        labels = self.added.array[:, -1]
        are_classes = _are_nonnegative_integers(labels) and labels.max() < MAX_CLASSES
        if shape.class_count and not are_classes:
            return f"Each line of edits.added must end in a class from 0 to {MAX_CLASSES - 1}."
        return None

    def get_erased_rows(self, n: int) -> Array:
        """Return the indices of the erased rows in a source sample of `n` points."""
        rows = self.erased.list_values(-1)
        return np.asarray(rows[(rows >= 0) & (rows < n)], np.intp)

    def adapt_to_new_sample(self) -> SampleEdits:
        """Restore erased points, except one per added point, so a move still replaces a point."""
        erased = FrozenMatrix(self.erased.array[: len(self.added)])
        return SampleEdits(added=self.added, erased=erased)

    def compute_shape(self, source_shape: SampleShape) -> SampleShape:
        if not self:
            return source_shape
        added = self._filter_added_points(source_shape)
        class_count = source_shape.class_count
        if class_count and len(added):
            class_count = max(class_count, min(int(added[:, -1].max()) + 1, MAX_CLASSES))
        n = source_shape.n - len(self.get_erased_rows(source_shape.n)) + len(added)
        return source_shape._replace(n=n, class_count=class_count)

    def apply_to_sample(
        self, sample: Sample, source_shape: SampleShape, fill_values: Array
    ) -> Sample:
        """Return `sample` with the edits applied, identically to every sample of a batch.

        `fill_values` has one row per added point and supplies the inputs that were not drawn.
        """
        is_retained = np.ones(sample.n, bool)
        is_retained[self.get_erased_rows(sample.n)] = False
        x, y = sample.x.compress(is_retained, axis=-2), sample.y.compress(is_retained, axis=-1)
        if len(added := self._filter_added_points(source_shape)):
            drawn_input_count = min(self.count_inputs(sample.task), sample.input_count)
            new_x = fill_values[..., : len(added), :].copy()
            new_x[..., :drawn_input_count] = added[:, :drawn_input_count]
            if columns := sample.names.table_columns:
                new_x = snap_indicators(new_x, columns)
            new_y = np.zeros(new_x.shape[:-1], y.dtype)
            new_y[...] = added[:, -1] if sample.task in SUPERVISED_TASKS else 0
            x, y = np.concatenate([x, new_x], axis=-2), np.concatenate([y, new_y], axis=-1)
        class_count = self.compute_shape(source_shape).class_count
        classes = extend_class_names(sample.names.classes, class_count)
        if (mask := sample.missing_mask) is not None:
            mask = np.pad(mask[is_retained], [(0, len(added)), (0, 0)])
        names = replace(sample.names, classes=classes)
        return replace(sample, x=x, y=y, names=names, missing_mask=mask).impute_inputs()

    def _filter_added_points(self, source_shape: SampleShape) -> Array:
        """Return the added points, excluding those in a class that the truth does not have."""
        added = self.added.array
        has_fixed_classes = source_shape.class_count and not source_shape.is_real and len(added)
        return added[added[:, -1] < source_shape.class_count] if has_fixed_classes else added


def extend_class_names(existing_names: tuple[str, ...], class_count: int) -> tuple[str, ...]:
    """Return `existing_names` extended to `class_count` with unused numeric names."""
    unused = (name for name in map(str, count(len(existing_names))) if name not in existing_names)
    return (*existing_names, *islice(unused, class_count - len(existing_names)))


def _are_nonnegative_integers(values: Array) -> bool:
    return bool(((values >= 0) & (values == np.round(values))).all())
