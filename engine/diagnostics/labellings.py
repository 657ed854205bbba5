"""The labellings of the sample's points that a learner's family realizes, and its growth."""

from copy import replace
from typing import NamedTuple

import numpy as np

from engine.core.sample import Array, Sample
from engine.models.capabilities import OrderedFamily
from engine.models.shattering import Realizations, ShatteringFamily, compute_sauer_bound

from .context import DiagnosticContext

_MAX_GROWTH_SIZE = 12


class Labellings(NamedTuple):
    family: ShatteringFamily
    sample: Sample  # sorted by x, so that an edit of one point rarely renumbers the labellings
    realizations: Realizations


class GrowthFunction(NamedTuple):
    labellings: Labellings
    vc_dimension: float
    sizes: Array  # n = 1, 2, …
    max_counts: Array  # NaN where unknown
    sauer_bounds: Array


def compute_labellings(context: DiagnosticContext) -> Labellings:
    """Enumerate for the displayed complexity. The learner need not have a fit."""
    sample, result = context.snapshot.sample, context.learner_result
    family = context.problem.family
    if principle_result := result.principle_result:
        family, path = principle_result.family, principle_result.candidate_path
        if path and isinstance(family, OrderedFamily) and path.field_path.startswith("family."):
            family = family.with_complexity(path.values[result.displayed_index])
    assert isinstance(family, ShatteringFamily)
    order = np.lexsort(sample.x.T[::-1])
    sample = replace(sample, x=sample.x[order], y=sample.y[order], missing_mask=None)
    return Labellings(family, sample, family.find_realizations(sample))


def compute_growth_function(context: DiagnosticContext) -> GrowthFunction:
    labellings = compute_labellings(context)
    family, input_count = labellings.family, labellings.sample.input_count
    h, sizes = family.compute_vc_dimension(input_count), range(1, _MAX_GROWTH_SIZE + 1)
    max_counts = np.array([family.compute_growth(n, input_count) for n in sizes], float)
    bounds = np.array([compute_sauer_bound(n, h) for n in sizes], float)
    return GrowthFunction(labellings, h, np.array(sizes), max_counts, bounds)
