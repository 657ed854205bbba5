"""A fitted model's parameters by name, as listed by `Model.list_parameters`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from engine.core.encoding import bracket_indicator
from engine.core.sample import Array, Sample

from .power_series import PowerSeries


class ModelParameter(NamedTuple):
    component: str  # the function, component or cell that it belongs to
    name: str
    value: float | str
    note: str = ""


class ParameterContext(NamedTuple):
    """The names with which to report a model's parameters."""

    sample: Sample

    @property
    def input_names(self) -> Sequence[str]:
        return self.sample.names.inputs

    @property
    def function_names(self) -> list[str]:
        """The name of each fitted function: the output, or the class scores."""
        class_names = self.sample.names.classes
        if len(class_names) == 2:
            return [f"score of {class_names[1]} over {class_names[0]}"]
        return [f"score of {name}" for name in class_names] or [self.sample.names.output]

    def label_weights(self, term_names: Sequence[str], weights: Array) -> list[ModelParameter]:
        """Return (functions, terms) `weights` as parameters, a row for each of `function_names`."""
        return [
            parameter
            for function_name, row in zip(self.function_names, weights, strict=True)
            for parameter in label_values(function_name, term_names, row)
        ]

    def label_power_series(self, series: PowerSeries) -> list[ModelParameter]:
        """Return the coefficients of `series`, after its origin unless that is zero."""
        names, origin = self.input_names, series.origin
        variables = list(map(format_shifted_input, names, origin.tolist(), strict=True))
        term_names = [format_monomial(variables, powers) for powers in series.powers]
        origin_rows = label_values("origin", names, origin) if origin.any() else []
        return [*origin_rows, *self.label_weights(term_names, series.coefficients)]


def label_values(
    component: str, names: Sequence[str], values: Array, note: str = ""
) -> list[ModelParameter]:
    """Pair `names` with `values` as parameters of `component`; only the first gets `note`."""
    pairs = enumerate(zip(names, values.tolist(), strict=True))
    return [ModelParameter(component, name, value, note * (i == 0)) for i, (name, value) in pairs]


def label_cells(
    input_names: Sequence[str], edges: Sequence[Array], value_name: str, values: Array
) -> list[ModelParameter]:
    """Return the bounds and the value of each cell of a grid, given each input's `edges`."""
    parameters = []
    for cell_number, cell_index in enumerate(np.ndindex(values.shape), 1):
        cell_name = f"cell {cell_number}"
        for input_name, input_edges, index in zip(input_names, edges, cell_index, strict=True):
            edge_names = [f"{input_name} from", f"{input_name} to"]
            parameters += label_values(cell_name, edge_names, input_edges[index : index + 2])
        parameters.append(ModelParameter(cell_name, value_name, values.item(cell_index)))
    return parameters


def reduce_binary_weights(weights: Array) -> Array:
    """Return `weights`, reduced to the difference of the rows if there are two classes."""
    return np.diff(weights, axis=0) if len(weights) == 2 else weights


def list_numbered_names(noun: str, count: int) -> list[str]:
    return [f"{noun} {index + 1}" for index in range(count)]


def format_shifted_input(name: str, origin: float) -> str:
    """Return `name` minus `origin`, such as "(year - 2000)", or `name` if `origin` is zero."""
    magnitude = repr(abs(origin)).removesuffix(".0")
    return f"({name} {'-' if origin > 0 else '+'} {magnitude})" if origin else name


def format_monomial(input_names: Sequence[str], powers: Sequence[int]) -> str:
    names = map(bracket_indicator, input_names) if sum(powers) > 1 else input_names
    factors = (x if p == 1 else f"{x}^{p}" for x, p in zip(names, powers, strict=True) if p)
    return " * ".join(factors) or "constant"
