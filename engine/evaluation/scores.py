"""Restate a held-out risk as RMSE and R², or as accuracy."""

import math

from engine.core.sample import Sample

from .predictions import compute_r_squared
from .risks import Risks


def compute_scores(risks: Risks, sample: Sample) -> dict[str, float]:
    """Return the scores by name: on the test table, or else cross-validated on `sample`."""
    # A candidate has a cross-validated risk, but no out-of-fold predictions.
    estimate = risks.test.risk if risks.test else risks.cross_validated
    if estimate is None or math.isnan(estimate.value):
        return {}
    if sample.task == "classification":
        return {"accuracy": 1 - estimate.value}
    if sample.task != "regression":
        return {}
    scores = {"rmse": math.sqrt(estimate.value)}
    y = (risks.test.sample if risks.test else sample).y
    if (r_squared := compute_r_squared(estimate.value, y)) is not None:
        scores["r_squared"] = r_squared
    return scores
