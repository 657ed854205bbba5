"""Label sampling, label noise and the Bayes risk for synthetic classification sources."""

from abc import abstractmethod
from functools import cached_property
from typing import Annotated

import numpy as np

from engine.core.config import Param
from engine.core.lazy_dataclass import dataclass
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array

from .distributions import draw_categories
from .synthetic import QuadratureTruth, repeat_per_repetition

Balanced = Annotated[
    bool, Param(rare=True, help="Class counts follow the priors exactly, and not by chance.")
]
LabelNoise = Annotated[
    float, Param(0, 0.5, help="The chance that a point is given the label of another class.")
]


def draw_labels(streams: RandomStreams, n: int, priors: Array, balanced: bool) -> Array:
    """Draw (..., n) class indices. If `balanced`, the counts are proportional to `priors`."""
    if not balanced:
        return draw_categories(streams, n, priors)
    # A class's j-th point arrives at time (j + ½)/prior. Sorting by arrival time keeps the counts
    # in proportion at every n, so that increasing n only appends points.
    arrival_times = [(np.arange(int(n * prior) + len(priors)) + 0.5) / prior for prior in priors]
    labels = np.repeat(np.arange(len(priors)), [len(times) for times in arrival_times])
    order = np.argsort(np.concatenate(arrival_times), kind="stable")[:n]
    return repeat_per_repetition(labels[order], streams)


def add_label_noise(
    labels: Array, streams: RandomStreams, class_count: int, probability: float
) -> Array:
    """Return `labels`, each replaced by a random other class with the given `probability`."""
    if not probability:
        return labels
    u = streams.draw_uniform("label noise", labels.shape[-1], 2)
    other_labels = (labels + 1 + (u[..., 1] * (class_count - 1)).astype(int)) % class_count
    return np.where(u[..., 0] < probability, other_labels, labels)


@dataclass(eq=False)
class ClassificationTruth(QuadratureTruth):
    """A ground truth whose output is the posterior of the observed labels, after label noise."""

    label_noise: float

    @abstractmethod
    def compute_clean_posterior(self, x: Array) -> Array:
        """Return the (m, classes) posterior probabilities at `x`, before label noise."""

    @abstractmethod
    def compute_input_density(self, x: Array) -> Array:
        """Return p(x), summed over the classes, at the (m, inputs) points `x`."""

    def apply_label_noise(self, posterior: Array) -> Array:
        flip_probability = self.label_noise / (posterior.shape[-1] - 1)
        return np.asarray((1 - self.label_noise - flip_probability) * posterior + flip_probability)

    def compute_output(self, x: Array) -> Array:
        return self.apply_label_noise(self.compute_clean_posterior(x))

    @cached_property
    def irreducible_risk(self) -> float:
        return self.compute_expectation(lambda posterior: 1 - posterior.max(axis=-1))
