"""Vector quantization with k-means (Lloyd's algorithm)."""

from typing import Annotated, ClassVar, Self

import numpy as np

from engine.core.config import Param, Vector
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import iterate_chunks
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, SampleShape, Task
from engine.models.base import Model, Quantizer
from engine.models.capabilities import ParameterPlane, ParameterRanges, TwoParameterFamily
from engine.models.differentiable import (
    DifferentiableFamily,
    DifferentiableModel,
    EncodedBatch,
    LipschitzConstants,
    Pullback,
)
from engine.models.losses import DistortionLoss, Loss
from engine.models.normals import BLOCK_SIZE
from engine.solvers.kmeans import (
    LLOYD_SOLVER,
    assign_clusters,
    compute_centre_distances,
    initialize_kmeans_plus_plus,
)
from engine.solvers.restarts import SolverTrajectory, optimize_with_restarts
from engine.solvers.weighted_points import WeightedPoints

from .multi_start import MAX_COMPONENTS, MultiStartFamily


@dataclass(frozen=True, eq=False, kw_only=True)
class VoronoiQuantizer(Quantizer):
    """Assigns each point to the nearest centre by Euclidean distance between scaled inputs."""

    @classmethod
    def from_centres(cls, centres: Array, scales: Array, notes: tuple[str, ...] = ()) -> Self:
        return cls(centres=centres, scales=scales, complexity=centres.size, notes=notes)

    def assign_cells(self, x: Array) -> Array:
        cell_indices, scaled_centres = np.empty(len(x), np.intp), self.centres / self.scales
        for rows in iterate_chunks(len(x), BLOCK_SIZE // self.centres.size):
            scaled_columns = np.divide(x[rows].T, self.scales[:, None], order="C")
            distances = compute_centre_distances(scaled_columns, scaled_centres)
            cell_indices[rows] = assign_clusters(distances)
        return cell_indices


@dataclass(frozen=True)
class KMeansPlane(ParameterPlane):
    """Two centres in one input. The risk is symmetric in them, so it has two minima."""

    low: float
    high: float
    parameter_names = ("First centre", "Second centre")

    def build_model(self, a: float, b: float) -> Model:
        return VoronoiQuantizer.from_centres(np.array([[a], [b]]), np.ones(1))

    def extract_parameters(self, model: Model) -> tuple[float, float]:
        assert isinstance(model, Quantizer)
        return float(model.centres[0, 0]), float(model.centres[-1, 0])

    def compute_outputs(self, a: Array, b: Array, x: Array) -> Array:
        first, second = a[:, None, None], b[:, None, None]
        return np.where(np.abs(x - first) <= np.abs(x - second), first, second)

    def compute_display_ranges(self, model: Model) -> ParameterRanges:
        margin = (self.high - self.low) / 10 or 1.0
        centre_range = self.low - margin, self.high + margin
        return centre_range, centre_range


class DifferentiableKMeans(DifferentiableModel):
    """Competitive learning: ω holds the centres, and a point updates only its nearest centre."""

    def __init__(
        self, weighted_points: WeightedPoints, initial_centres: Array, sample: Sample, loss: Loss
    ) -> None:
        super().__init__(sample, loss)
        self._origin, self._scales = weighted_points.origin, weighted_points.scales
        self._distance_scales = sample.scales
        self.initial_weights = initial_centres.ravel()
        self._centre_indices = np.arange(len(initial_centres))[:, None]

    def encode_batch(self, points: Sample) -> EncodedBatch:
        u = (points.x - self._origin) / self._scales
        return EncodedBatch(u.T.copy(), u)

    def forward(self, w: Array, inputs: Array) -> tuple[Array, Pullback]:
        centres = w.reshape(len(self._centre_indices), -1)
        cell_indices = compute_centre_distances(inputs, centres).argmin(axis=0)

        def backpropagate(output_gradients: Array) -> Array:
            return np.asarray((cell_indices == self._centre_indices) @ output_gradients).ravel()

        return centres.take(cell_indices, 0), backpropagate

    def compute_lipschitz_constants(self, inputs: Array) -> LipschitzConstants:
        return LipschitzConstants(1, 1)

    def build_model(self, w: Array) -> VoronoiQuantizer:
        centres = self._origin + self._scales * w.reshape(len(self._centre_indices), -1)
        return VoronoiQuantizer.from_centres(centres, self._distance_scales)


class KMeans(MultiStartFamily, DifferentiableFamily, TwoParameterFamily, tag="centres"):
    """Replaces each point by the nearest of k centres, placed by Lloyd's algorithm (k-means)."""

    title = "k centres"
    losses: ClassVar[dict[Task, tuple[type[Loss], ...]]] = {"quantization": (DistortionLoss,)}
    caveat = "A local optimum: Lloyd's algorithm only descends, and another start may end lower."
    complexity_parameter = "k"
    component_noun = "centres"
    max_compared_components = 12
    is_isotropic = True
    uses_distances = True
    accepts_initial_centres = True
    optimizer_fields = frozenset({"restarts"})

    k: Annotated[
        int, Param(1, MAX_COMPONENTS, label="k", slider=(1, 12), help="The number of centres.")
    ] = 3
    start: Annotated[
        tuple[Vector, ...],
        Param(
            items=(0, MAX_COMPONENTS),
            hidden=True,
            help="k centres to start from, if not at random.",
        ),
    ] = ()

    def get_inactive_fields(self, shape: SampleShape) -> set[str]:
        return (
            {"restarts", "start_seed"}
            if self._has_initial_centres(shape.input_count)
            else super().get_inactive_fields(shape)
        )

    def format_caption(self) -> str:
        return f"{self.k} centre{'s' * (self.k > 1)}"

    def build_parameter_plane(self, sample: Sample, loss: Loss) -> ParameterPlane | None:
        is_pair = sample.input_count == 1 and self.k == 2
        return KMeansPlane(*map(float, sample.bounds[0])) if is_pair else None

    def build_differentiable_model(
        self, sample: Sample, loss: Loss, streams: RandomStreams
    ) -> DifferentiableModel:
        weighted_points = self.build_stages(sample)[0]
        if self._has_initial_centres(sample.input_count):
            initial_centres = (
                np.array(self.start) - weighted_points.origin
            ) / weighted_points.scales
        else:
            draws = streams.draw_uniform(f"start {self.start_seed}", self.k, 3)
            initial_centres = initialize_kmeans_plus_plus(weighted_points, draws[None])[0][0]
        return DifferentiableKMeans(weighted_points, initial_centres, sample, loss)

    def optimize_stages(
        self, sample: Sample, stages: list[WeightedPoints], draws: Array
    ) -> SolverTrajectory:
        all_points = stages[-1]
        if self.k <= len(all_points) and self._has_initial_centres(len(all_points.origin)):
            initial_centres = (np.array([self.start]) - all_points.origin) / all_points.scales
            # Skip the coarse stages: they could lead this start to a different local optimum.
            return optimize_with_restarts(LLOYD_SOLVER, [all_points], lambda _: initial_centres)
        return optimize_with_restarts(
            LLOYD_SOLVER,
            stages,
            lambda weighted_points: initialize_kmeans_plus_plus(weighted_points, draws)[0],
        )

    def build_model(
        self, sample: Sample, weighted_points: WeightedPoints, state: Array, notes: tuple[str, ...]
    ) -> VoronoiQuantizer:
        centres = weighted_points.origin + weighted_points.scales * state
        model = VoronoiQuantizer.from_centres(centres, sample.scales, notes)
        has_centre_per_point = len(centres) == len(weighted_points)
        if has_centre_per_point and not self._has_initial_centres(sample.input_count):
            # With a centre on each point, make the distortion exactly 0 (unscaling leaves 1e-33).
            centres[model.assign_cells(sample.x)] = sample.x
        return model

    def _has_initial_centres(self, input_count: int) -> bool:
        return [len(centre) for centre in self.start] == [input_count] * self.k
