"""The parameter that a study sweeps, and the neighbourhood radii of a sweep over dimension."""

from typing import NamedTuple

import numpy as np

from engine.core.sample import Array
from engine.studies.sweep import (
    IRRELEVANT_INPUTS_PATH,
    SweepParameter,
    compute_neighbourhood_radii,
    get_sweep_parameter,
)

from .context import StudyDiagnosticContext


class SweepDetails(NamedTuple):
    parameter: SweepParameter
    relative_radii: Array | None  # (fractions, values), if the sweep adds irrelevant inputs


def compute_sweep_details(context: StudyDiagnosticContext) -> SweepDetails:
    parameter = get_sweep_parameter(context.study.experiment)
    if parameter.path != IRRELEVANT_INPUTS_PATH:
        return SweepDetails(parameter, None)
    configs = tuple(series.sample_config for series in context.study.sweep_series)
    radii = context.evaluator.get_or_compute(
        ("radii", configs), lambda: np.array(list(map(compute_neighbourhood_radii, configs))).T
    )
    return SweepDetails(parameter, radii)
