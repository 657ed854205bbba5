"""The default values of a grid over one setting."""

from contextlib import suppress
from copy import replace

import numpy as np

from engine.core.config import FieldHints
from engine.core.errors import Refusal
from engine.core.sample import Array
from engine.experiments.experiment import Experiment
from engine.experiments.registry import get_validation_error
from engine.sources.sample_config import MAX_SEED
from engine.studies.sweep import SAMPLE_SIZE_PATH, list_sweep_parameters

from .panel_values import (
    PanelValue,
    apply_panel_value,
    find_field_info,
    get_setting,
    read_panel_value,
)

DEFAULT_PANEL_COUNT = 4
_MAX_DEFAULT_CHOICE_COUNT = 6
_SAMPLE_SIZES = 10, 100, 1000
_COUNTS_FROM_ZERO = 0, 1, 3, 9


def list_default_values(experiment: Experiment, path: str) -> tuple[PanelValue, ...]:
    """Return the values for a new grid over `path`, omitting those that cannot be fitted."""
    values = list_choices(experiment, path) or _list_numbers(experiment, path)
    valid_values = [value for value in values if is_value_valid(experiment, path, value)]
    return tuple(valid_values[:_MAX_DEFAULT_CHOICE_COUNT]) or (read_panel_value(experiment, path),)


def list_choices(experiment: Experiment, path: str) -> list[PanelValue]:
    """Return every choice of the setting at `path`; empty if it is a number."""
    field_info = find_field_info(experiment, path)
    if field_info.kinds:
        return [kind.get_kind() for kind in field_info.kinds]
    if field_info.annotation is bool:
        return [False, True]
    if field_info.annotation is str:  # the current text, then the presets
        return list(dict.fromkeys([get_setting(experiment, path), *field_info.hints.options]))
    return list(field_info.choices)


def is_value_valid(experiment: Experiment, path: str, value: PanelValue) -> bool:
    """Return whether `value` gives a valid sample and, for a learner's setting, a valid learner."""
    with suppress(Refusal):
        updated = apply_panel_value(experiment, path, value)
        if updated.sample_config.get_validation_error():
            return False
        if (index := get_learner_index(path)) is None:
            return True
        learner = updated.learners[index]
        return not get_validation_error(
            updated.shape, learner.family, learner.loss, learner.principle
        )
    return False


def get_learner_index(path: str) -> int | None:
    """Return the index of the learner that `path` lies in, or None."""
    root, index, *_ = *path.split("."), ""
    return int(index) if root == "learners" and index.isdecimal() else None


def _list_numbers(experiment: Experiment, path: str) -> list[PanelValue]:
    field_info = find_field_info(experiment, path)
    if field_info.name.endswith("seed"):
        first_seed = get_setting(experiment, path)
        return [(first_seed + i) % (MAX_SEED + 1) for i in range(DEFAULT_PANEL_COUNT)]
    if path == "repetition":
        return list(range(1, DEFAULT_PANEL_COUNT + 1))
    if path == SAMPLE_SIZE_PATH:
        return list(_SAMPLE_SIZES)
    if reason := experiment.sample_config.get_validation_error():
        raise Refusal(reason)
    parameter = list_sweep_parameters(replace(experiment, contest=None)).get(path)
    hints = parameter.hints if parameter else field_info.hints
    if field_info.annotation is int:
        return list(_list_integers(hints, experiment.shape.n))
    config = experiment.sample_config
    unit = config.get_length_unit(hints, config.draw_sample().spread) if hints.is_length else 1
    return list(_list_real_numbers(hints, unit, get_setting(experiment, path) or 0))


def _list_integers(hints: FieldHints, n: int) -> list[int]:
    """Return counts that grow geometrically, since each further unit has less effect."""
    low, high = map(int, hints.slider or (hints.low or 0, hints.high or 100))
    if high - low < DEFAULT_PANEL_COUNT:
        return list(range(low, high + 1))
    if low == 0:
        return sorted({min(count, high) for count in _COUNTS_FROM_ZERO})
    counts = np.geomspace(low, max(min(high, n // 2), low + 3), DEFAULT_PANEL_COUNT)
    rounded = (round(count) if count < 5 else 5 * round(count / 5) for count in counts)
    return sorted({min(max(count, low), high) for count in rounded})


def _list_real_numbers(hints: FieldHints, unit: float, current: float) -> list[float]:
    """Return round numbers across the slider, without the extremes of a logarithmic one."""
    low, high = np.multiply(hints.slider or (hints.low or 0, hints.high or 1), unit)
    if hints.log and low > 0:
        values: Array = np.geomspace(low, high, 2 * DEFAULT_PANEL_COUNT + 1)[1::2]
        if values[1] >= 10 * values[0]:
            values = 10 ** np.log10(values).round()
    elif low == 0 < 3 * current <= high:  # an amount, such as noise: none, less, this and more
        return [float(f"{current * factor:.2g}") for factor in (0, 1 / 3, 1, 3)]
    else:
        values = np.linspace(low, high, DEFAULT_PANEL_COUNT)
    for digit_count in range(1, 4):
        rounded = sorted({float(f"{value:.{digit_count}g}") for value in values})
        if len(rounded) == len(values) and low <= rounded[0] and rounded[-1] <= high:
            break
    return rounded
