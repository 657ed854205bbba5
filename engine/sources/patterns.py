"""Synthetic classification sources in two inputs that are not linearly separable."""

from abc import abstractmethod
from typing import Annotated

import numpy as np

from engine.core.config import Param
from engine.core.random_streams import RandomStreams
from engine.core.sample import MAX_CLASSES, Array, ColumnNames, Sample, SampleShape, Task

from .gaussian_blobs import GaussianBlobs
from .labels import Balanced, LabelNoise, add_label_noise, draw_labels
from .synthetic import SampleSize, SyntheticSource

ClassCount = Annotated[int, Param(2, MAX_CLASSES, help="The number of classes.")]
Spread = Annotated[
    float,
    Param(0.02, 1, log=True, help="The standard deviation of the scatter about the pattern."),
]

# With this spacing the density along a curve varies by 0.3% at `spread` 0.02, and 1e-6 at 0.03.
_BLOB_SPACING = 0.035


class PatternSource(SyntheticSource):
    """Equally likely classes, each scattered about some points or a curve."""

    tasks = ("classification",)

    n: SampleSize = 200
    spread: Spread = 0.1
    label_noise: LabelNoise = 0.0
    balanced: Balanced = True

    @abstractmethod
    def compute_centres(self) -> list[Array]:
        """Return the blob centres of each class, as complex numbers x1 + i·x2."""

    def get_shape(self, task: Task) -> SampleShape:
        return SampleShape(task, self.n, 2, len(self.compute_centres()))

    def draw_sample(self, task: Task, streams: RandomStreams) -> Sample:
        class_count = self.get_shape(task).class_count
        labels = draw_labels(streams, self.n, np.full(class_count, 1 / class_count), self.balanced)
        x = self.build_truth(task).draw_from_classes(labels, streams)
        y = add_label_noise(labels, streams, class_count, self.label_noise)
        return Sample(task, x, y, ColumnNames.build_default(2, class_count))

    def build_truth(self, task: Task) -> GaussianBlobs:
        centres = [np.stack([z.real, z.imag], axis=-1) for z in self.compute_centres()]
        return GaussianBlobs(self.label_noise, centres, self.spread)


def _resample_curve(curve: Array) -> Array:
    """Return points about `_BLOB_SPACING` apart along the densely sampled complex `curve`."""
    arc_lengths = np.concatenate([[0], np.abs(np.diff(curve)).cumsum()])
    blob_count = int(np.ceil(arc_lengths[-1] / _BLOB_SPACING))
    blob_positions = (np.arange(blob_count) + 0.5) / blob_count * arc_lengths[-1]
    return np.asarray(np.interp(blob_positions, arc_lengths, curve))


def _trace_arc(turns: float) -> Array:
    """Return complex points on `turns` revolutions of the unit circle, anticlockwise from 1."""
    return np.asarray(np.exp(2j * np.pi * np.linspace(0, turns, 1000)))


class BlobMixturesSource(PatternSource, tag="mixtures"):
    """Each class is a few round blobs, mixed in among those of the others."""

    title = "Mixtures"

    spread: Spread = 0.2
    classes: ClassCount = 2
    blobs: Annotated[int, Param(1, 10, help="The number of blobs in each class.")] = 4
    layout: Annotated[
        int, Param(0, 9999, slider=(0, 20), help="Each number arranges the blobs differently.")
    ] = 1

    def compute_centres(self) -> list[Array]:
        # A golden-angle (Vogel) spiral fills a disc evenly for any number of points.
        blob_count = self.classes * self.blobs
        index = RandomStreams(self.layout).draw_permutation("layout", blob_count)
        radii = np.sqrt((index + 0.5) / blob_count)
        return np.split(radii * np.exp(1j * np.pi * (3 - np.sqrt(5)) * index), self.classes)


class XorSource(PatternSource, tag="xor"):
    """Four blobs, with opposite corners in one class: neither input alone predicts the class."""

    title = "XOR"

    spread: Spread = 0.25

    def compute_centres(self) -> list[Array]:
        return [np.array([0.5 + 0.5j, -0.5 - 0.5j]), np.array([0.5 - 0.5j, -0.5 + 0.5j])]


class ConcentricRingsSource(PatternSource, tag="rings"):
    """Each class is a ring, one inside another."""

    title = "Rings"

    spread: Spread = 0.12
    classes: ClassCount = 2

    def compute_centres(self) -> list[Array]:
        return [
            _resample_curve(_trace_arc(1) * (ring + 1) / self.classes)
            for ring in range(self.classes)
        ]


class MoonsSource(PatternSource, tag="moons"):
    """Two interleaving half circles."""

    title = "Moons"

    spread: Spread = 0.2

    def compute_centres(self) -> list[Array]:
        upper = _resample_curve(_trace_arc(0.5))
        return [upper, 1 + 0.5j - upper]


class SpiralsSource(PatternSource, tag="spirals"):
    """Each class is one arm of a spiral."""

    title = "Spirals"

    n: SampleSize = 300
    spread: Spread = 0.06
    classes: ClassCount = 2
    turns: Annotated[float, Param(0.25, 3, help="How many times each arm winds round.")] = 1.25

    def compute_centres(self) -> list[Array]:
        arc = _trace_arc(self.turns)
        arm = _resample_curve(np.linspace(0.1, 1, len(arc)) * arc)
        return [arm * np.exp(2j * np.pi * index / self.classes) for index in range(self.classes)]
