"""Gaussian mixtures, fitted by expectation–maximization (EM)."""

from copy import replace
from functools import partial
from typing import Annotated, ClassVar

import numpy as np

from engine.core.cache import cache_for_sample
from engine.core.config import Param
from engine.core.progress import track_subtask
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, Task
from engine.models.base import Model
from engine.models.capabilities import FitContext
from engine.models.components import Component, Curves, Ellipses
from engine.models.losses import LogDensityLoss, Loss
from engine.models.normals import NormalMixtureDensity
from engine.solvers.em import (
    VarianceFloor,
    build_em_solver,
    build_spherical_states,
    compute_component_parameters,
    split_components,
)
from engine.solvers.group_spreads import compute_group_spreads
from engine.solvers.kmeans import initialize_kmeans_plus_plus
from engine.solvers.restarts import SolverTrajectory, optimize_with_restarts
from engine.solvers.weighted_points import WeightedPoints

from .multi_start import MultiStartFamily

_DEFAULT_FLOOR_FRACTION = 1e-4


class MixtureDensity(MultiStartFamily, tag="mixture"):
    """A weighted sum of normal densities, fitted by expectation–maximization (EM)."""

    title = "Gaussian mixture"
    losses: ClassVar[dict[Task, tuple[type[Loss], ...]]] = {"density": (LogDensityLoss,)}
    caveat = "A local optimum: EM climbs from a few starts, and another start may end higher."
    components_title = "Components"
    complexity_parameter = component_noun = "components"
    max_compared_components = 8
    is_isotropic = False

    components: Annotated[
        int, Param(1, 30, slider=(1, 8), help="The number of normal densities in the sum.")
    ] = 2
    variance_floor: (
        Annotated[
            float,
            Param(
                1e-8, 1, log=True, rare=True,
                help="The minimum variance of a component, as a fraction of the data's; left out, "
                "0.0001 of that of the narrowest isolated group. Without a floor, a component "
                "could shrink onto a point and raise the likelihood without bound.",
            ),
        ]
        | None
    ) = None  # fmt: skip

    def format_caption(self) -> str:
        return f"Mixture of {self.components} Gaussian{'s' * (self.components > 1)}"

    def list_components(self, model: Model, context: FitContext) -> list[Component]:
        if not isinstance(model, NormalMixtureDensity):
            return []
        if context.sample.input_count == 1:
            return [Curves("Components", model.compute_components)]
        transforms = 2 * model.factored_covariances.root
        return [Ellipses("Components, at 2σ", model.means, transforms, is_highlighted=True)]

    def compute_trajectory(
        self, sample: Sample, stages: list[WeightedPoints], streams: RandomStreams
    ) -> SolverTrajectory:
        """Return the best restart's trajectory, checked against the fit with one component fewer.

        On a small sample, the fit with k − 1 components can find a narrow peak that the restarts
        with k miss. EM is then also started from that fit, with one component split in two.
        """
        *coarse_stages, weighted_points = stages
        can_split = 2 <= self.components <= min(self.max_compared_components, len(weighted_points))
        if coarse_stages or self.restarts == 1 or not can_split:
            return super().compute_trajectory(sample, stages, streams)
        trajectory = None
        for k in range(2, self.components + 1):
            family = self.with_complexity(k)
            optimize = partial(family._optimize_with_splitting, trajectory, sample, stages, streams)
            with track_subtask(k - 2, self.components - 1):
                trajectory = cache_for_sample(sample, ("trajectory", family, streams), optimize)
        assert trajectory
        return trajectory

    def _optimize_with_splitting(
        self,
        previous_trajectory: SolverTrajectory | None,
        sample: Sample,
        stages: list[WeightedPoints],
        streams: RandomStreams,
    ) -> SolverTrajectory:
        with track_subtask(0, 2):
            restart_trajectory = super().compute_trajectory(sample, stages, streams)
        if previous_trajectory is None or restart_trajectory.risk < previous_trajectory.risk:
            return restart_trajectory
        initial_states = split_components(previous_trajectory.states[-1])
        with track_subtask(1, 2):
            split_trajectory = optimize_with_restarts(
                build_em_solver(self._resolve_floor(sample, stages[-1])),
                stages,
                lambda _: initial_states,
            )
        return min(restart_trajectory, split_trajectory, key=lambda trajectory: trajectory.risk)

    def optimize_stages(
        self, sample: Sample, stages: list[WeightedPoints], draws: Array
    ) -> SolverTrajectory:
        def initialize_components(weighted_points: WeightedPoints) -> Array:
            means, distortions = initialize_kmeans_plus_plus(weighted_points, draws)
            return build_spherical_states(means, distortions / means.shape[-1])

        return optimize_with_restarts(
            build_em_solver(self._resolve_floor(sample, stages[-1])), stages, initialize_components
        )

    def build_model(
        self, sample: Sample, weighted_points: WeightedPoints, state: Array, notes: tuple[str, ...]
    ) -> NormalMixtureDensity:
        floor = self._resolve_floor(sample, weighted_points)
        weights, means, covariances = compute_component_parameters(state, floor)
        k, d = means.shape
        if floored_count := int((covariances.variances[:, 0] <= floor.fraction).sum()):
            notes += (
                f"The variance floor stops {floored_count} component{'s' * (floored_count > 1)} "
                "from narrowing. Try fewer components, or a lower floor if the data has such "
                "sharp peaks.",
            )
        return NormalMixtureDensity(
            weights=weights,
            means=weighted_points.origin + weighted_points.scales * means,
            factored_covariances=replace(
                covariances, scales=weighted_points.scales * floor.spreads
            ),
            complexity=k * (d + 1) * (d + 2) // 2 - 1,
            notes=notes,
        )

    def _resolve_floor(self, sample: Sample, weighted_points: WeightedPoints) -> VarianceFloor:
        if self.variance_floor:
            return VarianceFloor(self.variance_floor, np.ones(sample.input_count))

        def compute_floor() -> VarianceFloor:
            spreads = compute_group_spreads(sample.x) / weighted_points.scales
            return VarianceFloor(_DEFAULT_FLOOR_FRACTION, np.where(spreads > 0, spreads, 1.0))

        return cache_for_sample(sample, VarianceFloor, compute_floor)
