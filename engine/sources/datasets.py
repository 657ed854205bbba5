"""Classic data sets that ship with the app."""

import csv
from functools import cache
from typing import Annotated, ClassVar, Literal, Self

from engine.core.config import Param, get_field_infos
from engine.core.errors import Refusal
from engine.core.random_streams import RandomStreams
from engine.core.sample import TASKS, Sample, SampleShape, Task

from .base import DataSource
from .points import Points


class _BundledDataset(DataSource):
    """Selected columns of the bundled `<kind>.csv`. The `species` column holds class labels."""

    tasks: ClassVar[tuple[Task, ...]] = TASKS

    x1: str
    x2: str
    y: str

    def get_inactive_fields(self, shape: SampleShape) -> set[str]:
        return set() if shape.task == "regression" else {"y"}

    def get_validation_error(self, task: Task) -> str | None:
        if reason := super().get_validation_error(task):
            return reason
        if self.x1 == self.x2:
            title = self._get_column_title(self.x1)
            return f"“{title}” is both inputs. Choose another column for one."
        if task != "regression" and {self.x1, self.x2} & _SPECIES_TITLES.keys():
            return "The species can be an input only in regression. Choose a measurement."
        if task == "regression" and self.y in (self.x1, self.x2):
            title = self._get_column_title(self.y)
            return f"“{title}” is both an input and the output. Change one of them."
        return None

    def format_note(self, task: Task) -> str:
        return _load_points(self, task).format_note(task)

    def get_shape(self, task: Task) -> SampleShape:
        return _load_points(self, task).get_shape(task)

    def draw_sample(self, task: Task, streams: RandomStreams) -> Sample:
        if reason := self.get_validation_error(task):
            raise Refusal(reason)
        return _load_points(self, task).draw_sample(task, streams)

    def _get_column_title(self, column: str) -> str:
        return get_field_infos(type(self))["x1"].hints.options[column]


@cache
def _load_points(source: _BundledDataset, task: Task) -> Points:
    from importlib.resources import files

    text = (files("fdgui_assets") / "data" / f"{source.get_kind()}.csv").read_text("utf-8")
    records = list(csv.DictReader(text.splitlines()))
    inputs = [column for column in (source.x1, source.x2) if column != "none"]
    species = sorted({record.get("species", "") for record in records})
    categories = [
        species if (column, task) == ("species", "regression") else [] for column in inputs
    ]
    x = [
        [
            species.index(record["species"])
            if column in _SPECIES_TITLES
            else record[column] or "nan"
            for column in inputs
        ]
        for record in records
    ]
    y, output = None, ""
    if task == "regression":
        y = [record[source.y] or "nan" for record in records]
        output = source._get_column_title(source.y)
    elif task == "classification" and task in source.tasks:
        y, output = [record["species"] for record in records], "Species"
    titles = [source._get_column_title(column) for column in inputs]
    return Points.from_arrays(
        x, y, task=task if y else "density", inputs=titles, output=output, categories=categories
    )


_X1_HELP = "The column that is the first input."
_X2_HELP = "The column that is the second input, if there is one."
_Y_HELP = "The column to predict."
_NONE_OPTION = {"none": "None"}

_SPECIES_TITLES = {"species": "Species", "species_code": "Species code"}  # indicators; 0, 1, 2

_PenguinColumn = Literal["bill_length", "bill_depth", "flipper_length", "body_mass"]
_PENGUIN_TITLES = {
    "bill_length": "Bill length (mm)",
    "bill_depth": "Bill depth (mm)",
    "flipper_length": "Flipper length (mm)",
    "body_mass": "Body mass (g)",
}
_PenguinInput = Literal[_PenguinColumn, "species", "species_code"]
_PENGUIN_INPUT_TITLES = _PENGUIN_TITLES | _SPECIES_TITLES


class Penguins(_BundledDataset, tag="penguins"):
    """Measurements of 344 Antarctic penguins of three species."""

    title = "Penguins"
    credit = (
        "Gorman, Williams and Fraser (2014), Palmer Station LTER; "
        "prepared by Horst, Hill and Gorman. CC0."
    )

    x1: Annotated[
        _PenguinInput, Param(label="Input", options=_PENGUIN_INPUT_TITLES, help=_X1_HELP)
    ] = "bill_length"
    x2: Annotated[
        Literal["none", _PenguinInput],
        Param(label="Second input", options=_NONE_OPTION | _PENGUIN_INPUT_TITLES, help=_X2_HELP),
    ] = "bill_depth"
    y: Annotated[_PenguinColumn, Param(label="Output", options=_PENGUIN_TITLES, help=_Y_HELP)] = (
        "body_mass"
    )

    @classmethod
    def build_default(cls, task: Task) -> Self:
        return cls(x1="flipper_length", x2="none") if task in ("regression", "density") else cls()


_IrisColumn = Literal["sepal_length", "sepal_width", "petal_length", "petal_width"]
_IRIS_TITLES = {
    "sepal_length": "Sepal length (cm)",
    "sepal_width": "Sepal width (cm)",
    "petal_length": "Petal length (cm)",
    "petal_width": "Petal width (cm)",
}


class Iris(_BundledDataset, tag="iris"):
    """Measurements of 150 iris flowers, 50 of each of three species."""

    title = "Iris"
    credit = "Fisher (1936), as distributed with scikit-learn (BSD 3-Clause)."

    x1: Annotated[_IrisColumn, Param(label="Input", options=_IRIS_TITLES, help=_X1_HELP)] = (
        "petal_length"
    )
    x2: Annotated[
        Literal["none", _IrisColumn],
        Param(label="Second input", options=_NONE_OPTION | _IRIS_TITLES, help=_X2_HELP),
    ] = "petal_width"
    y: Annotated[_IrisColumn, Param(label="Output", options=_IRIS_TITLES, help=_Y_HELP)] = (
        "sepal_length"
    )

    @classmethod
    def build_default(cls, task: Task) -> Self:
        return cls(x2="none") if task in ("regression", "density") else cls()


_EngelColumn = Literal["income", "food"]
_ENGEL_TITLES = {"income": "Income (francs a year)", "food": "Spent on food (francs a year)"}


class Engel(_BundledDataset, tag="engel"):
    """Income and spending on food in 235 Belgian households. The scatter grows with income."""

    title = "Engel's households"
    tasks = ("regression", "density", "quantization")
    credit = "Engel (1857), as used by Koenker and Bassett (1982). Public domain."

    x1: Annotated[_EngelColumn, Param(label="Input", options=_ENGEL_TITLES, help=_X1_HELP)] = (
        "income"
    )
    x2: Annotated[
        Literal["none", _EngelColumn],
        Param(label="Second input", options=_NONE_OPTION | _ENGEL_TITLES, help=_X2_HELP),
    ] = "none"
    y: Annotated[_EngelColumn, Param(label="Output", options=_ENGEL_TITLES, help=_Y_HELP)] = "food"

    @classmethod
    def build_default(cls, task: Task) -> Self:
        return cls(x2="food") if task == "quantization" else cls()
