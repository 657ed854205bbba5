"""User-supplied data points, stored in the document."""

from collections.abc import Sequence
from copy import replace
from pathlib import PurePath, PureWindowsPath
from typing import Annotated, Literal, Self, cast

import numpy as np
from msgspec import structs
from numpy.typing import ArrayLike

from engine.core.arguments import check_iterable_array, check_type, to_float_array
from engine.core.config import Param
from engine.core.encoding import (
    InputColumn,
    expand_indicators,
    list_indicator_counts,
    list_input_columns,
)
from engine.core.errors import Refusal
from engine.core.random_streams import RandomStreams
from engine.core.sample import (
    MAX_CLASSES,
    MAX_INPUTS,
    TASKS,
    Array,
    ColumnNames,
    Sample,
    SampleShape,
    Task,
)

from .base import DataSource
from .frozen_matrix import FrozenMatrix
from .input_cells import (
    InputTable,
    encode_input_cells,
    encode_known_labels,
    get_series_name,
    list_categorical_indices,
    list_column_names,
    stack_named_columns,
    to_cells,
)
from .label_codes import (
    Categories,
    encode_columns,
    encode_labels,
    sort_labels,
    to_names,
)
from .points_validation import PointsFields, get_points_error

SUPERVISED_TASKS: tuple[Task, ...] = ("regression", "classification")


class Points(DataSource, tag="points"):
    """Your own data. Its distribution is unknown, so true risk is estimated."""

    title = "Your data"
    tasks = TASKS

    name: Annotated[str, Param(hidden=True, help="What to call the data.")] = ""
    inputs: Annotated[
        tuple[str, ...],
        Param(items=(1, MAX_INPUTS), hidden=True, help="The names of the input columns."),
    ] = ("x",)
    categories: Annotated[
        tuple[tuple[str, ...], ...],
        Param(
            items=(0, MAX_INPUTS), hidden=True,
            help="Each input's labels, if it holds their positions in this list, from 0.",
        ),
    ] = ()  # fmt: skip
    output: Annotated[
        str, Param(hidden=True, help="The name of the last column, if it is an output.")
    ] = ""
    classes: Annotated[
        tuple[str, ...],
        Param(
            items=(0, MAX_CLASSES), hidden=True,
            help="The class labels, if the output holds their positions in this list, from 0.",
        ),
    ] = ()  # fmt: skip
    rows: Annotated[
        FrozenMatrix,
        Param(hidden=True, help="A point a line: its inputs and any output, spaced apart."),
    ] = FrozenMatrix()
    left_out: Annotated[
        int, Param(0, hidden=True, help="How many rows were left out for a missing value.")
    ] = 0
    missing: Annotated[
        Literal["impute", "drop"],
        Param(
            label="Missing inputs",
            help="What happens to a row with an empty input (nan). Imputing fills in the mean or "
            "the most frequent category of the training rows, anew in each fold.",
            options={"impute": "Impute", "drop": "Leave the row out"},
        ),
    ] = "impute"
    test_rows: Annotated[
        FrozenMatrix,
        Param(hidden=True, help="A test table, in the form of `rows`, which no learner sees."),
    ] = FrozenMatrix()
    deleted_rows: Annotated[
        FrozenMatrix,
        Param(
            hidden=True,
            help="The indices, from 0, of erased points that were deleted from `rows` on saving. "
            "Irrelevant inputs skip their draws, so the other points keep their values.",
        ),
    ] = FrozenMatrix()
    original_spread: Annotated[
        float,
        Param(0, hidden=True, help="The spread of the inputs before that deletion, or 0."),
    ] = 0.0

    @classmethod
    def from_arrays(
        cls,
        x: InputTable,
        y: ArrayLike | None = None,
        *,
        task: Task,
        inputs: Sequence[str] = (),
        output: str | None = None,
        classes: Sequence[str] = (),
        categories: Sequence[Sequence[str]] = (),
        missing: Literal["impute", "drop"] = "drop",
        name: str = "",
    ) -> Self:
        """Build from (n,) or (n, inputs) `x` and (n,) `y`. NaN or None is a missing value.

        For classification `y` holds the labels or, if `classes` is given, indices into it.
        Likewise a column of `x` holds text labels or, if `categories` is given, indices into its
        entry. A row with a missing input is discarded unless `missing` is "impute". A data frame
        or a dict of columns as `x` names the inputs, or `inputs` selects some of its columns.
        Its dates become decimal years. `output` defaults to the name of the series `y`, or "y".
        """
        check_type("task", task, str, "text")
        check_type("output", output, str | None, "text")
        check_type("name", name, str | PurePath, "text")
        inputs, classes = to_names("inputs", inputs), to_names("classes", classes)
        if not (isinstance(missing, str) and missing in ("impute", "drop")):
            raise Refusal('missing must be "impute" or "drop".')
        if not list_column_names(x) and (series_name := get_series_name(x)):
            x = {series_name: cast(ArrayLike, x)}
        categorical_indices = []
        if column_names := list_column_names(x):
            selected_names = inputs if inputs and set(inputs) <= set(column_names) else column_names
            if task in SUPERVISED_TASKS:
                categorical_indices = list_categorical_indices(x, selected_names)
            x, inputs = stack_named_columns(x, selected_names), inputs or column_names
        if output is None:
            output = get_series_name(y) or "y"
        y = to_cells("y", y) if hasattr(y, "isna") else y
        check_iterable_array("categories", categories)
        labels = tuple(to_names("categories", entry) for entry in categories)
        if labels:
            table = to_float_array("x", x)
        else:
            table, labels = encode_columns("x", x, categorical_indices)
        if table.ndim not in (1, 2):
            raise Refusal("x must have one row for each point and one column for each input.")
        table = table[:, None] if table.ndim == 1 else table
        inputs = inputs or ColumnNames.build_default(table.shape[1]).inputs
        input_count = table.shape[1]
        if labels and len(labels) != input_count:
            raise Refusal(f"categories must have an entry for each of the {input_count} inputs.")
        is_discarded = (np.all if missing == "impute" else np.any)(np.isnan(table), axis=1)
        has_labels = task == "classification" and y is not None
        if y is not None:
            if has_labels and not classes:
                y, classes = encode_labels("y", y)
            outputs = to_float_array("y", y)
            if outputs.shape not in ((len(table),), (len(table), 1)):
                raise Refusal(f"y must have one value for each of the {len(table):,} rows of x.")
            table = np.column_stack([table, outputs])
            is_discarded |= np.isnan(table[:, -1])
        rows = table[~is_discarded]
        if has_labels:
            rows[:, -1], classes = sort_labels(rows[:, -1], classes)
        rows, labels = _sort_categories(rows, labels)
        points = cls(
            name=PureWindowsPath(name).name,  # which knows both kinds of slash
            inputs=inputs,
            categories=labels if any(labels) else (),
            output="" if y is None else output,
            classes=tuple(classes) if has_labels else (),
            rows=FrozenMatrix(rows),
            left_out=len(table) - len(rows),
        )
        if reason := points.get_validation_error(task):
            raise Refusal(reason)
        return points

    def build_retained_mask(self) -> Array:
        """Return a mask of the original points, which is False at each of `deleted_rows`."""
        point_count, indices = len(self.used_rows), np.unique(self.deleted_rows.list_values(-1))
        # The i-th smallest index follows at most `point_count` retained and i deleted points.
        indices = indices[(indices >= 0) & (indices == np.round(indices))]
        indices = indices[indices <= point_count + np.arange(len(indices))]
        mask = np.ones(point_count + len(indices), bool)
        mask[indices.astype(np.intp)] = False
        return mask

    def with_test_data(self, x: InputTable, y: ArrayLike | None = None) -> Self:
        """Return a copy with a test table. `x` is as for `Fit.predict`; `y` holds the outputs."""
        if (cells := encode_input_cells(self.columns, x)) is None:
            raise Refusal(f"Each row of x must have {len(self.inputs)} value(s).")
        if y is None:
            return self.with_test_codes(cells, None)
        outputs = (
            encode_known_labels(self.output, to_cells("y", y), self.classes, "class")
            if self.classes
            else to_float_array("y", to_cells("y", y))
        )
        if outputs.shape not in ((len(cells),), (len(cells), 1)):
            raise Refusal(f"y must have one value for each of the {len(cells):,} rows of x.")
        return self.with_test_codes(cells, outputs.ravel())

    def with_test_codes(self, cells: Array, outputs: Array | None) -> Self:
        """Return a copy with test rows that are coded like `rows`, except any with no output."""
        if self.output:
            if outputs is None or np.isnan(outputs).all():
                raise Refusal(f"A test table needs values of the output “{self.output}”.")
            cells = np.column_stack([cells, outputs])[~np.isnan(outputs)]
        return structs.replace(self, test_rows=FrozenMatrix(cells))

    def without_test_rows(self) -> Self:
        return structs.replace(self, test_rows=FrozenMatrix())

    @property
    def columns(self) -> tuple[InputColumn, ...]:
        is_consistent = len(self.categories) == len(self.inputs)  # otherwise validation fails
        categories = tuple(map(tuple, self.categories)) if is_consistent else ()
        return list_input_columns(tuple(self.inputs), categories)

    @property
    def used_rows(self) -> FrozenMatrix:
        """The rows that form the sample."""
        return self.rows if self.missing == "impute" else self.rows.complete_rows

    @property
    def used_test_rows(self) -> FrozenMatrix:
        """The test rows that are scored."""
        return self.test_rows if self.missing == "impute" else self.test_rows.complete_rows

    def get_inactive_fields(self, shape: SampleShape) -> set[str]:
        has_missing = self.rows.missing_counts.any() or self.test_rows.missing_counts.any()
        return set() if has_missing else {"missing"}

    def get_validation_error(self, task: Task) -> str | None:
        fields = PointsFields(*(getattr(self, name) for name in PointsFields._fields))
        is_supervised = task in SUPERVISED_TASKS
        return super().get_validation_error(task) or get_points_error(fields, task, is_supervised)

    @property
    def count_note(self) -> str:
        return _format_row_counts(self.rows, self.used_rows, self.left_out)

    def format_caption(self) -> str:
        return self.name or self.title

    def format_note(self, task: Task) -> str:
        return f"{self.count_note} {self.format_test_note()}".strip()

    def format_test_note(self) -> str:
        counts = _format_row_counts(self.test_rows, self.used_test_rows)
        return f"Test table: {counts}" if self.test_rows else ""

    def get_shape(self, task: Task) -> SampleShape:
        class_count = len(self.classes) if task == "classification" else 0
        return SampleShape(
            task,
            len(self.used_rows),
            self.columns[-1].inputs.stop,
            class_count,
            indicator_counts=list_indicator_counts(self.columns),
            has_imputed_inputs=bool(self.used_rows.missing_counts.any()),
        )

    def draw_sample(self, task: Task, streams: RandomStreams) -> Sample:
        if reason := self.get_validation_error(task):
            raise Refusal(reason)
        rows, columns = self.used_rows.array, self.columns
        cells = rows[:, : len(columns)]
        x = expand_indicators(cells, columns) if self.categories else np.ascontiguousarray(cells)
        input_names = tuple(name for column in columns for name in column.input_names)
        names = ColumnNames(input_names, table_columns=columns if self.categories else ())
        y: Array = np.zeros(len(x))
        if task == "classification":
            y = rows[:, -1].astype(np.intp)
            names = replace(names, output=self.output, classes=self.classes)
        elif task == "regression":
            y, names = rows[:, -1].copy(), replace(names, output=self.output)
        missing_mask = np.isnan(x) if self.used_rows.missing_counts.any() else None
        sample = Sample(task, x, y, names, missing_mask=missing_mask).impute_inputs()
        if isinstance(streams.repetitions, range):  # every repetition sees the same points
            shape = (len(streams.repetitions),)
            x, y = (np.broadcast_to(a, shape + a.shape) for a in (sample.x, sample.y))
            return replace(sample, x=x, y=y)
        return sample


def _format_row_counts(rows: FrozenMatrix, used_rows: FrozenMatrix, left_out: int = 0) -> str:
    point_count = len(used_rows)
    clauses = [f"{point_count:,} point{'s' * (point_count != 1)}"]
    if cell_count := int(used_rows.missing_counts.sum()):
        clauses.append(f"{cell_count:,} missing value{'s' * (cell_count != 1)} imputed")
    if count := left_out + len(rows) - point_count:
        clauses.append(f"{count:,} row{'s' * (count != 1)} with a missing value left out")
    return "; ".join(clauses) + "."


def _sort_categories(rows: Array, categories: Categories) -> tuple[Array, Categories]:
    sorted_categories = list(categories)
    for index, labels in enumerate(categories):
        if labels:
            rows[:, index], sorted_categories[index] = sort_labels(
                rows[:, index], labels, "category"
            )
    return rows, tuple(sorted_categories)
