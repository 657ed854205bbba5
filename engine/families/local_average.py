"""Shared code of the kernel smoother and k nearest neighbours, which predict local averages."""

from abc import abstractmethod

import numpy as np

from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array, Sample, Task
from engine.models.base import Model
from engine.models.losses import Loss, SquaredLoss, ZeroOneLoss

AVERAGING_LOSSES: dict[Task, tuple[type[Loss], ...]] = {
    "regression": (SquaredLoss,),
    "classification": (ZeroOneLoss,),
}


def encode_responses(sample: Sample) -> Array:
    """Return the (channels, n) values to average: y, or a 0/1 indicator row for each class."""
    if sample.task == "classification":
        return np.asarray(sample.y == np.arange(sample.class_count)[:, None])
    return sample.y[None]


def validate_leave_one_out(sample: Sample) -> None:
    if sample.n < 2:
        raise Refusal("Leaving out the only point leaves nothing to fit. Use two points or more.")


@dataclass(frozen=True, eq=False, kw_only=True)
class LocalAverage(Model):
    """A weighted mean of the training outputs. Class scores are the fractions of the vote."""

    is_memory_based = True

    sample: Sample

    @abstractmethod
    def predict_leave_one_out(self) -> Array:
        """Return the leave-one-out output at each training point."""

    def to_probabilities(self, scores: Array) -> Array:
        return scores

    def _to_output(self, means: Array) -> Array:
        """Convert (channels, m) `means` of the responses to model output.

        `means` is NaN where no training point has weight.
        """
        if self.sample.task == "classification":
            # Round so that a tied vote stays tied regardless of the order of summation.
            vote_fractions = np.clip(means, 0, 1).round(12)
            return np.where(np.isnan(vote_fractions), 1 / len(vote_fractions), vote_fractions).T
        return np.asarray(np.clip(means[0], self.sample.y.min(), self.sample.y.max()))
