"""ROC and calibration curves of one class against the rest."""

from typing import NamedTuple

import numpy as np

from engine.core.sample import Array


class RocCurve(NamedTuple):
    false_positive_rates: Array
    true_positive_rates: Array

    @property
    def auc(self) -> float:
        return float(np.trapezoid(self.true_positive_rates, self.false_positive_rates))


class CalibrationCurve(NamedTuple):
    """One entry for each bin that has rows, except for `bin_indices`."""

    mean_probabilities: Array
    frequencies: Array
    bin_indices: Array  # of each row


def compute_roc_curve(is_positive: Array, scores: Array) -> RocCurve | None:
    """Return a vertex for each distinct score, or None unless there are rows of both kinds."""
    if is_positive.all() or not is_positive.any():
        return None
    _, ranks = np.unique(-scores, return_inverse=True)
    false_counts, true_counts = (
        np.append(0, np.bincount(ranks, mask).cumsum()) for mask in (~is_positive, is_positive)
    )
    return RocCurve(false_counts / false_counts[-1], true_counts / true_counts[-1])


def compute_calibration_curve(
    is_positive: Array, probabilities: Array, bin_count: int
) -> CalibrationCurve:
    """Group the rows into `bin_count` bins between quantiles of `probabilities`."""
    edges = np.percentile(probabilities, np.linspace(0, 1, bin_count + 1) * 100)[1:-1]
    _, indices, counts = np.unique(
        np.searchsorted(edges, probabilities), return_inverse=True, return_counts=True
    )
    means, frequencies = (np.bincount(indices, v) / counts for v in (probabilities, is_positive))
    return CalibrationCurve(means, frequencies, indices)
