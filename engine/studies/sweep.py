"""Sweeps: a study repeated at several values of one parameter."""

from collections.abc import Iterator, Sequence
from copy import replace
from itertools import combinations, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from engine.core.config import Config, Covariance, FieldHints, FieldInfo, Vector, get_field_infos
from engine.core.config_paths import replace_at_path
from engine.core.errors import Refusal
from engine.core.sample import MAX_INPUTS, Array, SampleShape
from engine.experiments.experiment import Experiment, format_learner_letter
from engine.models.capabilities import ComplexityValue
from engine.sources.sample_config import SampleConfig

if TYPE_CHECKING:
    from .summaries import LearnerSummary

SAMPLE_SIZE_PATH, IRRELEVANT_INPUTS_PATH = "data.n", "irrelevant"
RADIUS_FRACTIONS = (0.01, 0.1)  # fractions of the data inside each neighbourhood radius
_DEFAULT_VALUE_COUNT = 12


class SweepParameter(NamedTuple):
    """A numeric field that can be swept."""

    path: str
    label: str
    hints: FieldHints
    is_integer: bool


def list_sweep_parameters(experiment: Experiment) -> dict[str, SweepParameter]:
    shape = experiment.shape
    max_size = max(shape.n - 1, 2) if shape.is_real else 1_000_000
    default_range = (
        4,
        max(round(0.85 * shape.n), 5) if shape.is_real else max(1000, min(shape.n, 10_000)),
    )
    source_input_count = experiment.data.get_shape(experiment.task).input_count
    parameters = [
        SweepParameter(
            SAMPLE_SIZE_PATH,
            "Sample size n",
            FieldHints(2, max_size, log=True, slider=default_range),
            True,
        ),
        SweepParameter(
            IRRELEVANT_INPUTS_PATH,
            "Irrelevant inputs",
            FieldHints(0, max(MAX_INPUTS - source_input_count, 0)),
            True,
        ),
        *(
            parameter
            for parameter in _iterate_config_parameters(experiment.data, "data", "", shape)
            if parameter.path != SAMPLE_SIZE_PATH
        ),
    ]
    for index, learner in enumerate(experiment.learners if experiment.contest is None else ()):
        path = f"learners.{index}"
        label_prefix = f"{format_learner_letter(index)}: " * (len(experiment.learners) > 1)
        overridden_paths = {
            f"{path}.family.{name}"
            for name in learner.principle.get_overridden_fields(learner.family)
        } | {
            f"{path}.principle.{name}"
            for name in learner.principle.get_inapplicable_fields(learner.family)
        }
        parameters += [
            parameter
            for parameter in _iterate_config_parameters(learner, path, label_prefix, shape)
            if parameter.path not in overridden_paths
        ]
    return {parameter.path: parameter for parameter in parameters}


def _iterate_config_parameters(
    config: Config, path: str, prefix: str, shape: SampleShape
) -> Iterator[SweepParameter]:
    inactive_fields = config.get_inactive_fields(shape)
    for name, field_info in get_field_infos(type(config)).items():
        if name not in inactive_fields and not field_info.hints.is_hidden:
            yield from _iterate_field_parameters(
                field_info, getattr(config, name), f"{path}.{name}", prefix, shape
            )


def _iterate_field_parameters(
    field_info: FieldInfo, value: object, path: str, prefix: str, shape: SampleShape
) -> Iterator[SweepParameter]:
    label, hints = prefix + field_info.label, field_info.hints
    if isinstance(value, Config):
        yield from _iterate_config_parameters(
            value, path, prefix if path.startswith("learners") else f"{label}: ", shape
        )
    elif field_info.annotation == Covariance and isinstance(value, tuple):
        hints = FieldHints(1e-6, 1e6, "The variance along one input.", log=True, slider=(0.3, 10))
        for i in range(len(value)):
            yield SweepParameter(f"{path}.{i}.{i}", f"{prefix}Variance x{i + 1}", hints, False)
    elif field_info.annotation in (int, float) and not field_info.name.endswith("seed"):
        yield SweepParameter(path, label, hints, field_info.annotation is int)
    elif field_info.annotation == Vector and isinstance(value, tuple):
        hints = replace(hints, slider=hints.slider or (-5, 5))
        yield from (
            SweepParameter(f"{path}.{i}", f"{label} x{i + 1}", hints, False)
            for i in range(len(value))
        )
    elif isinstance(value, tuple):
        for index, item in enumerate(value):
            if isinstance(item, Config):
                yield from _iterate_config_parameters(
                    item, f"{path}.{index}", f"Class {index}: ", shape
                )


def get_sweep_parameter(experiment: Experiment) -> SweepParameter:
    parameters = list_sweep_parameters(experiment)
    if experiment.study.sweep not in parameters:
        raise Refusal(
            f"“{experiment.study.sweep}” cannot be swept here. Choose from {', '.join(parameters)}."
        )
    return parameters[experiment.study.sweep]


def compute_default_range(
    experiment: Experiment, parameter: SweepParameter, spread: float
) -> tuple[float, float]:
    hints = parameter.hints
    low, high = hints.slider or (hints.low or 0, hints.high or 1)
    scale = experiment.sample_config.get_length_unit(hints, spread)
    return float(f"{low * scale:.3g}"), float(f"{high * scale:.4g}")


def space_values(parameter: SweepParameter, low: float, high: float, count: int) -> Array:
    """Return `count` values from `low` to `high`, evenly spaced on the parameter's slider."""
    if parameter.hints.log and min(low, high) > 0:
        return np.geomspace(low, high, count)
    return np.linspace(low, high, count)


def list_sweep_values(experiment: Experiment, spread: float) -> list[float]:
    """Return the sweep values in ascending order. `spread` scales the range of a length field."""
    study_config, parameter = experiment.study, get_sweep_parameter(experiment)
    low, high = compute_default_range(experiment, parameter, spread)
    low = low if study_config.low is None else study_config.low
    high = high if study_config.high is None else study_config.high
    if study_config.values:
        values = np.array(study_config.values)
    elif parameter.is_integer and abs(high - low) <= 16:
        values = np.linspace(low, high, round(abs(high - low)) + 1)
    elif parameter.path == IRRELEVANT_INPUTS_PATH:  # the first few have the largest effect
        values = np.geomspace(max(low, 0) + 1, max(high, 0) + 1, 10) - 1
    else:
        grid = space_values(parameter, low, high, _DEFAULT_VALUE_COUNT)
        values = np.array([float(f"{value:.6g}") for value in grid])
    minimum, maximum = parameter.hints.low, parameter.hints.high
    if (
        minimum is not None
        and maximum is not None
        and not minimum <= values.min() <= values.max() <= maximum
    ):
        raise Refusal(f"“{parameter.label}” can be swept from {minimum:g} to {maximum:g}.")
    unique_values: list[float] = np.unique(
        values.round().astype(int) if parameter.is_integer else values
    ).tolist()
    if study_config.values or study_config.low is not None or study_config.high is not None:
        return unique_values
    # Restrict a default range to the values for which the source is valid.
    return [
        v
        for v in unique_values
        if not apply_sweep_value(experiment, parameter.path, v)[0].data.get_validation_error(
            experiment.task
        )
    ]


def apply_sweep_value(
    experiment: Experiment, path: str, value: ComplexityValue
) -> tuple[SampleConfig, Experiment]:
    """Set `path` to `value`. For real data, data.n sets the training size of each repetition."""
    if path == SAMPLE_SIZE_PATH and experiment.shape.is_real:
        return replace(experiment.sample_config, training_size=int(value)), experiment
    updated = replace_at_path(experiment, path, value)
    return updated.sample_config, updated


class Crossing(NamedTuple):
    value: float  # of the swept parameter
    excess: float
    before: int  # the index of the learner that is better below `value`
    after: int


def find_crossings(
    values: Sequence[float], summaries: Sequence[Sequence[LearnerSummary]], is_log_axis: bool
) -> list[Crossing]:
    """Return where two learners' medians cross, if a sign test is significant on both sides."""
    from .summaries import compute_median

    positions, crossing_points = np.log(values) if is_log_axis else np.array(values), []
    for a, b in combinations(range(len(summaries[0])), 2):
        signs = [_run_sign_test(row[a].excesses, row[b].excesses) for row in summaries]
        medians = np.array(
            [[compute_median(row[i].excesses) for row in summaries] for i in (a, b)], float
        )
        is_log = bool((medians > 0).all())
        with np.errstate(invalid="ignore"):
            first, second = np.log(medians) if is_log else medians
            differences = second - first
        for left, right in pairwise(np.flatnonzero(signs)):
            sign_changes = [
                i
                for i in range(len(differences) - 1)
                if differences[i] * signs[left] > 0 >= differences[i + 1] * signs[left]
            ]
            sign_changes = [
                i
                for i in sign_changes
                if left - 1 <= i <= right and np.isfinite(differences[i : i + 2]).all()
            ]
            if signs[left] != signs[right] and sign_changes:
                i = sign_changes[0]
                fraction = differences[i] / (differences[i] - differences[i + 1])
                x, y = (v[i] + fraction * (v[i + 1] - v[i]) for v in (positions, first))
                coordinates = (
                    float(np.exp(x) if is_log_axis else x),
                    float(np.exp(y) if is_log else y),
                )
                crossing_points.append(
                    Crossing(*coordinates, *((a, b) if signs[left] > 0 else (b, a)))
                )
    return sorted(crossing_points)


def _run_sign_test(first: Array, second: Array) -> int:
    from .summaries import compare_pairwise

    wins, tied = compare_pairwise(first, second)
    margin, untied_count = 2 * wins.sum() - (~tied).sum(), (~tied).sum()
    return int(np.sign(margin)) if abs(margin) > 2 * untied_count**0.5 else 0


def compute_neighbourhood_radii(sample_config: SampleConfig) -> Array:
    """Return the median radii that hold `RADIUS_FRACTIONS` of the data, relative to that of 50%."""
    x = (
        sample_config.draw_fresh_points(0, 2000)
        if sample_config.truth
        else sample_config.draw_sample()
    ).x[:2000]
    distances = np.sort([np.linalg.norm(x - centre, axis=1) for centre in x[:100]])[:, 1:]
    *inner_radii, median_radius = np.median(
        np.quantile(distances, [*RADIUS_FRACTIONS, 0.5], axis=1), axis=1
    )
    return np.asarray(np.array(inner_radii) / (median_radius or 1.0))
