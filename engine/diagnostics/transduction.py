"""The errors of transduction as the graph's bandwidth varies."""

from typing import NamedTuple

import numpy as np

from engine.core.sample import Array
from engine.principles.transduction import TransductionResult
from engine.selection.principle import CandidatePath

from .context import DiagnosticContext


class BandwidthErrors(NamedTuple):
    """Fractions of the query points, at each bandwidth."""

    candidate_path: CandidatePath
    error_rates: Array  # including the undecided points
    undecided_rates: Array


def compute_bandwidth_errors(context: DiagnosticContext[TransductionResult]) -> BandwidthErrors:
    candidate_path, models = context.principle_result.principle.fit_bandwidth_path(context.problem)
    return BandwidthErrors(
        candidate_path,
        np.array([model.compute_error_rate(model.labels) for model in models]),
        np.array([model.undecided_rate for model in models]),
    )
