"""Derive form rows from the field declarations of a config. Creates no widgets."""

import math
from collections.abc import Callable, Iterator, Sequence
from copy import replace
from dataclasses import field
from functools import lru_cache
from typing import Any, Literal, get_args

from engine.core.config import (
    Config,
    Covariance,
    FieldHints,
    FieldInfo,
    TaggedConfig,
    Vector,
    get_field_infos,
)
from engine.core.lazy_dataclass import dataclass
from engine.core.sample import SampleShape
from fdgui.document.panel_values import copy_shared_fields

from .field_controls import ChoiceOption

ControlType = Literal["number", "whole", "switch", "choice", "text", "items"]
ConfigFactory = Callable[[Any], TaggedConfig]


@dataclass(frozen=True)
class FormRow:
    """The description and current value of one control."""

    path: str  # the control's object name, usually also the field's path in the scene
    control_type: ControlType
    label: str
    hints: FieldHints
    value: Any
    options: Sequence[ChoiceOption] = ()
    is_optional: bool = False
    item_count_limits: tuple[int, int] = (0, 0)
    placeholder: str = ""  # shown in an empty text control
    # Converts the control's value to a (path, value) edit. None sets `path` to the value itself.
    build_edit: Callable[[Any], tuple[str, Any]] | None = field(default=None, repr=False)


def iter_config_rows(
    config: Config,
    path: str,
    shape: SampleShape,
    selected_indices: dict[str, int],
    inactive_fields: set[str] | None = None,
) -> Iterator[FormRow]:
    """Yield a row per active field. `selected_indices` maps a list's path to its shown item."""
    inactive_fields = (
        config.get_inactive_fields(shape) if inactive_fields is None else inactive_fields
    )
    for name, field_info in get_field_infos(type(config)).items():
        if name not in inactive_fields and not field_info.hints.is_hidden:
            yield from iter_field_rows(
                field_info, getattr(config, name), f"{path}.{name}", shape, selected_indices
            )


def iter_field_rows(
    field_info: FieldInfo,
    value: Any,
    path: str,
    shape: SampleShape,
    selected_indices: dict[str, int],
) -> Iterator[FormRow]:
    hints, annotation = field_info.hints, field_info.annotation
    row = FormRow(
        path, "number", field_info.label, hints, value, is_optional=field_info.is_optional
    )
    if field_info.kinds:
        yield build_kind_row(
            field_info, value, path, [build_kind_option(kind) for kind in field_info.kinds]
        )
        yield from iter_config_rows(value, path, shape, selected_indices)
    elif field_info.choices:
        titled_choices = (
            (choice, hints.options.get(choice, str(choice).replace("_", " ").capitalize()))
            for choice in field_info.choices
        )
        yield replace(
            row,
            control_type="choice",
            options=[ChoiceOption(*pair, hints.help) for pair in titled_choices],
        )
    elif annotation == Vector:
        yield from _iter_vector_rows(row)
    elif annotation == Covariance:
        yield from _iter_covariance_rows(row)
    elif get_args(annotation):
        index = min(selected_indices.get(path, 0), len(value) - 1)
        yield replace(
            row,
            control_type="items",
            value=(index, value),
            item_count_limits=field_info.length_range,
        )
        yield from iter_config_rows(value[index], f"{path}.{index}", shape, selected_indices)
    else:
        control_types: dict[type, ControlType] = {
            bool: "switch",
            int: "whole",
            float: "number",
            str: "text",
        }
        yield replace(row, control_type=control_types[annotation])


@lru_cache(maxsize=512)
def build_kind_option(
    kind: type[TaggedConfig], disabled_reason: str | None = None, title: str = ""
) -> ChoiceOption:
    return ChoiceOption(kind.get_kind(), title or kind.title, kind.get_summary(), disabled_reason)


def build_kind_row(
    field_info: FieldInfo,
    current: TaggedConfig,
    path: str,
    options: Sequence[ChoiceOption],
    factory: ConfigFactory | None = None,
) -> FormRow:
    """Return a row that selects a kind. `factory`, if given, instantiates the selected kind."""
    kinds = {kind.get_kind(): kind for kind in field_info.kinds}

    def build_edit(key: str) -> tuple[str, Any]:
        return path, (factory or (lambda kind: copy_shared_fields(current, kind())))(kinds[key])

    return FormRow(
        f"{path}.kind",
        "choice",
        field_info.label,
        field_info.hints,
        current.get_kind(),
        options,
        build_edit=build_edit,
    )


def _iter_vector_rows(row: FormRow) -> Iterator[FormRow]:
    hints = replace(row.hints, slider=row.hints.slider or (-5, 5))
    for i, value in enumerate(row.value):
        label = f"{row.label} x{i + 1}" if len(row.value) > 1 else row.label
        yield replace(row, path=f"{row.path}.{i}", label=label, hints=hints, value=value)


_SIGMA_HINTS = FieldHints(
    1e-3, 1e3, "The standard deviation along this input.", log=True, slider=(0.1, 5)
)
_CORRELATION_HINTS = FieldHints(-0.99, 0.99, "The covariance of the two inputs, divided by σ₁σ₂.")


def _iter_covariance_rows(row: FormRow) -> Iterator[FormRow]:
    """Yield rows for the standard deviations and correlation, so that every edit is valid."""
    matrix = row.value
    dimension = len(matrix)
    if dimension not in (1, 2) or any(
        len(matrix_row) != dimension or matrix_row[i] <= 0 for i, matrix_row in enumerate(matrix)
    ):
        # The matrix is invalid, and the first edit replaces it.
        matrix, dimension = ((1.0, 0.0), (0.0, 1.0)), 2
    parameter_values = [math.sqrt(matrix[i][i]) for i in range(dimension)]
    parameters = [("sigma", "σ", _SIGMA_HINTS)]
    if dimension == 2:
        parameter_values.append(matrix[0][1] / (parameter_values[0] * parameter_values[1]))
        parameters = [
            ("sigma1", "σ₁", _SIGMA_HINTS),
            ("sigma2", "σ₂", _SIGMA_HINTS),
            ("rho", "Correlation", _CORRELATION_HINTS),
        ]

    def create_edit_builder(index: int) -> Callable[[float], tuple[str, Any]]:
        def build_edit(value: float) -> tuple[str, Any]:
            sigma1, *other_values = (
                value if i == index else old_value for i, old_value in enumerate(parameter_values)
            )
            if not other_values:
                return row.path, ((sigma1**2,),)
            sigma2, correlation = other_values
            covariance = correlation * sigma1 * sigma2
            return row.path, ((sigma1**2, covariance), (covariance, sigma2**2))

        return build_edit

    for index, (name, label, hints) in enumerate(parameters):
        value = float(f"{parameter_values[index]:.4g}")
        yield FormRow(
            f"{row.path}:{name}",
            "number",
            label,
            hints,
            value,
            build_edit=create_edit_builder(index),
        )
