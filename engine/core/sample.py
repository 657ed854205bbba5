"""The training sample, its shape and its column names."""

from collections.abc import Iterator
from copy import replace
from dataclasses import field
from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from .encoding import InputColumn, InputEncoder, list_indicator_counts, list_input_columns
from .lazy_dataclass import dataclass
from .scaling import ScalingRule, compute_rounding_step, compute_scales

Array = NDArray[Any]
Task = Literal["regression", "classification", "density", "quantization"]
TASKS: tuple[Task, ...] = get_args(Task)

MAX_POINTS = 1_000_000
MAX_CLASSES = 8
MAX_INPUTS = 20
MAX_ENCODED_INPUTS = 100  # after each category has become an indicator
_NORMAL_90TH_PERCENTILE = 1.2815515655446004


class SampleShape(NamedTuple):
    """The properties of a sample that are known before it is drawn; used for validation."""

    task: Task
    n: int
    input_count: int
    class_count: int = 0
    is_real: bool = False  # real data has no ground truth, and no more points can be drawn
    indicator_counts: tuple[int, ...] = ()  # of each categorical column, included in `input_count`
    has_imputed_inputs: bool = False


@dataclass(frozen=True)
class ColumnNames:
    """The display names of the columns and the classes."""

    inputs: tuple[str, ...]
    output: str = "y"
    classes: tuple[str, ...] = ()
    table_columns: tuple[InputColumn, ...] = ()  # given only if one of them has categories

    @cached_property
    def columns(self) -> tuple[InputColumn, ...]:
        """The columns that `inputs` encode: one for each input, except for indicators."""
        known_count = self.table_columns[-1].inputs.stop if self.table_columns else 0
        numeric_names = self.inputs[known_count:]
        return list_input_columns(
            (*(column.name for column in self.table_columns), *numeric_names),
            (*(column.categories for column in self.table_columns), *[()] * len(numeric_names)),
        )

    @classmethod
    def build_default(cls, input_count: int, class_count: int = 0) -> ColumnNames:
        columns = ("x",) if input_count == 1 else tuple(f"x{i + 1}" for i in range(input_count))
        return cls(columns, classes=tuple(map(str, range(class_count))))


class FoldOrigin(NamedTuple):
    """Where the training part of a fold came from, so that folds can share work."""

    sample: Sample
    rows: Array  # the training rows in `sample`, ascending
    held_out_rows: Array


@dataclass(frozen=True, eq=False)
class Sample:
    """A sample of n points. Any leading axes index independent samples of the same size."""

    task: Task
    x: Array  # (..., n, inputs)
    y: Array  # (..., n): real outputs, or class indices; zeros where the task has no output
    names: ColumnNames
    # How `scales` are computed, or the scales themselves if several samples must share them.
    scaling: ScalingRule | Array = field(default=ScalingRule.OFF, kw_only=True)
    # (n, inputs): the entries of `x` that are imputed, if the table has missing values.
    missing_mask: Array | None = field(default=None, kw_only=True)
    # Set by `open_fold`, and not copied. If `has_encoded_inputs`, the fold's `x` may differ from
    # those rows of its origin. Its `scales` are always its own.
    origin: FoldOrigin | None = field(default=None, init=False, repr=False)

    @property
    def n(self) -> int:
        return int(self.x.shape[-2])

    @property
    def input_count(self) -> int:
        return int(self.x.shape[-1])

    @property
    def class_count(self) -> int:
        return len(self.names.classes)

    @property
    def shape(self) -> SampleShape:
        return SampleShape(
            self.task,
            self.n,
            self.input_count,
            self.class_count,
            indicator_counts=list_indicator_counts(self.names.table_columns),
            has_imputed_inputs=self.missing_mask is not None,
        )

    @property
    def target(self) -> Array:
        """The values that a loss compares with a model's output."""
        return self.x if self.task == "quantization" else self.y

    @cached_property
    def spread(self) -> float:
        """A length scale in the units of x: the root mean input variance, or 1 if that is 0."""
        return (float(np.sqrt(self.x.var(axis=-2).mean())) if self.n else 0.0) or 1.0

    @cached_property
    def output_spread(self) -> float:
        """A robust scale in the units of y, which is σ for normal y and 1 for constant y.

        It is the 80th percentile of |y − median|, rescaled, so a fifth of y may be outliers.
        """
        if not self.n:
            return 1.0
        # Exact for the central values, whereas a median far from 0 is rounded.
        offsets = self.y - np.partition(self.y, self.n // 2)[self.n // 2]
        deviations = np.abs(offsets - np.median(offsets))
        rank = (self.n - 1) * 4 // 5
        percentile = float(np.partition(deviations, rank)[rank])
        return percentile / _NORMAL_90TH_PERCENTILE or float(np.sqrt(np.mean(deviations**2))) or 1.0

    @cached_property
    def absent_class_mask(self) -> Array:
        """A (..., classes) mask of the classes that have no points."""
        return np.asarray((self.y[..., None, :] != np.arange(self.class_count)[:, None]).all(-1))

    @cached_property
    def bounds(self) -> Array:
        """The (..., inputs, 2) minimum and maximum of each input."""
        columns = np.ascontiguousarray(self.x.mT)
        return np.stack([columns.min(axis=-1), columns.max(axis=-1)], axis=-1)

    @cached_property
    def sorted_row_order(self) -> Array:
        """The row indices, sorted by each input in turn and then by y. Not for a batch."""
        return _sort_by_keys((self.y, *self.x.T[::-1]))

    @cached_property
    def rounding_error(self) -> float:
        """For regression, the mean squared error attributable to floating-point error."""
        return float(1e-11 * np.ptp(self.y) + 1e-14 * np.abs(self.y).max()) ** 2

    @cached_property
    def scales(self) -> Array:
        """The (inputs,) divisors of x in distances, fitted to these rows. Not for a batch."""
        if isinstance(self.scaling, ScalingRule):
            return compute_scales(self.x, self.scaling)
        return self.scaling

    @cached_property
    def is_scaled(self) -> bool:
        return bool((self.scales != 1).any())

    @property
    def scaled(self) -> Sample:
        """The sample with x / `scales` as its inputs, in which distances are Euclidean."""
        return self._scaled_copy if self.is_scaled else self

    @cached_property
    def _scaled_copy(self) -> Sample:
        return replace(self, x=self.x / self.scales, scaling=ScalingRule.OFF)

    @property
    def equalized(self) -> Sample:
        """The sample as a kernel density scales it: even if the spreads differ only slightly."""
        is_conditional = self.scaling is ScalingRule.AUTOMATIC and self.input_count > 1
        return self._equalized_copy if is_conditional else self

    @cached_property
    def _equalized_copy(self) -> Sample:
        return replace(self, scaling=ScalingRule.RELATIVE)

    @cached_property
    def rounding_step(self) -> float:
        """The bandwidth below which a kernel density has spikes on tied values; 0 without ties."""
        return compute_rounding_step(self.equalized.scaled.x)

    def scale_axes(self, axes: tuple[Array, ...]) -> tuple[Array, ...]:
        """Convert the `axes` of a grid from the data's units to those of `scaled`."""
        return tuple(axis / scale for axis, scale in zip(axes, self.scales, strict=True))

    @property
    def has_encoded_inputs(self) -> bool:
        """Whether `x` has imputed values or indicators, which each fold must encode anew."""
        return self.missing_mask is not None or bool(self.names.table_columns)

    @cached_property
    def encoder(self) -> InputEncoder:
        """The imputation and encoding fitted to these rows. Not for a batch."""
        return InputEncoder.fit(self.x, self.missing_mask, self.names.columns)

    def encode_with(self, encoder: InputEncoder) -> Sample:
        return replace(self, x=encoder.encode(self.x, self.missing_mask))

    def impute_inputs(self) -> Sample:
        """Return a copy whose missing inputs are filled in from its own rows."""
        if self.missing_mask is None:
            return self
        return replace(self, x=np.where(self.missing_mask, self.encoder.fill_values, self.x))

    def iterate_lineage(self) -> Iterator[Sample]:
        """Yield this sample, the one that it is a fold of, and so on."""
        yield self
        if self.origin:
            yield from self.origin.sample.iterate_lineage()

    def locate_rows(self, ancestor: Sample) -> Array:
        """Return the index in `ancestor`, which `iterate_lineage` yields, of each row."""
        if self is ancestor:
            return np.arange(self.n)
        assert self.origin
        return np.asarray(self.origin.sample.locate_rows(ancestor)[self.origin.rows])

    def take_rows(self, rows: Array | slice) -> Sample:
        """Return the points at `rows`, such as a fold or a resample."""
        mask = None if self.missing_mask is None else self.missing_mask[rows]
        # `take` is several times faster than indexing, unless it must first copy a strided array.
        if isinstance(rows, np.ndarray) and rows.dtype.kind == "i" and self.x.flags.c_contiguous:
            x = self.x.take(rows, axis=-2)
        else:
            x = self.x[..., rows, :]
        return replace(self, x=x, y=self.y[..., rows], missing_mask=mask)

    def sort_rows(self) -> Sample:
        """Return the points sorted, so that a fit's rounding errors do not depend on row order."""
        return self.take_rows(_sort_by_keys((self.y, *self.x.T)))


def _sort_by_keys(keys: tuple[Array, ...]) -> Array:
    """Return `np.lexsort(keys)`. Only ties in the last key need that far slower sort."""
    order: Array = np.argsort(keys[-1])
    sorted_keys = keys[-1].take(order)
    is_tied = np.zeros(len(order) + 1, bool)  # with the previous row
    np.equal(sorted_keys[1:], sorted_keys[:-1], out=is_tied[1:-1])
    if len(positions := np.flatnonzero(is_tied[1:] | is_tied[:-1])):
        rows = np.sort(order[positions])  # equal rows keep their order
        order[positions] = rows[np.lexsort([key[rows] for key in keys])]
    return order
