"""Base class of Gaussian mixtures and k-means: iterative fits from several random starts."""

from abc import abstractmethod
from collections.abc import Sequence
from copy import replace
from typing import Annotated, ClassVar

from engine.core.cache import cache_for_sample
from engine.core.config import Param
from engine.core.progress import track_subtask
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, SampleShape
from engine.models.base import Model
from engine.models.capabilities import (
    ComplexityValue,
    IterationStep,
    IterativeFamily,
    OrderedFamily,
    is_recorded_step,
)
from engine.models.losses import Loss
from engine.solvers.restarts import SolverTrajectory
from engine.solvers.weighted_points import WeightedPoints

MAX_COMPONENTS = 64
_LOCAL_TRIALS = 3  # candidates for each centre of a k-means++ start


class MultiStartFamily(OrderedFamily, IterativeFamily, kw_only=True):
    """A family of functions with k components, where k is the complexity parameter."""

    component_noun: ClassVar[str]  # plural, for notes
    max_compared_components: ClassVar[int]
    is_isotropic: ClassVar[bool]  # True if distances in `Sample.scaled` must keep their ratios

    restarts: Annotated[
        int,
        Param(1, 100, rare=True, help="Random starts to race; the worse half drops out in turn."),
    ] = 16
    start_seed: Annotated[
        int,
        Param(0, 999_999, slider=(0, 99), rare=True, help="Other starts, on the same sample."),
    ] = 0

    @property
    def component_count(self) -> int:
        return int(getattr(self, self.complexity_parameter))

    def get_inactive_fields(self, shape: SampleShape) -> set[str]:
        return {"restarts", "start_seed"} if self.component_count == 1 else set()

    def list_complexity_values(self, sample: Sample) -> Sequence[ComplexityValue]:
        return range(1, min(self.max_compared_components, sample.n) + 1)

    def fit_steps(self, sample: Sample, loss: Loss, streams: RandomStreams) -> list[IterationStep]:
        weighted_points, trajectory = self._run_optimizer(sample, streams)
        last_step = len(trajectory.states) - 1
        recorded_steps = [
            step_number
            for step_number in range(last_step + 1)
            if is_recorded_step(step_number) or step_number == last_step
        ]
        return [
            IterationStep(
                step_number,
                self._build_step_model(sample, weighted_points, trajectory, step_number),
            )
            for step_number in recorded_steps
        ]

    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> Model:
        weighted_points, trajectory = self._run_optimizer(sample, streams)
        return self._build_step_model(
            sample, weighted_points, trajectory, len(trajectory.states) - 1
        )

    @abstractmethod
    def optimize_stages(
        self, sample: Sample, stages: list[WeightedPoints], draws: Array
    ) -> SolverTrajectory:
        """Optimize on each of `stages` in turn, initialized from (restarts, k, trials) `draws`."""

    @abstractmethod
    def build_model(
        self, sample: Sample, weighted_points: WeightedPoints, state: Array, notes: tuple[str, ...]
    ) -> Model:
        """Convert the optimizer's `state` to a model in the data's original units."""

    def build_stages(self, sample: Sample) -> list[WeightedPoints]:
        """Return coarse summaries of `sample`, if it is large, followed by all its points."""

        def build_coresets() -> list[WeightedPoints]:
            if not self.is_isotropic:
                return WeightedPoints.from_array(sample.x, isotropic=False).build_coresets()
            points = WeightedPoints.from_array(sample.scaled.x, isotropic=True)
            origin, scales = points.origin * sample.scales, points.scales * sample.scales
            return replace(points, origin=origin, scales=scales).build_coresets()

        return list(cache_for_sample(sample, (WeightedPoints, self.is_isotropic), build_coresets))

    def compute_trajectory(
        self, sample: Sample, stages: list[WeightedPoints], streams: RandomStreams
    ) -> SolverTrajectory:
        k = min(self.component_count, len(stages[-1]))
        # Draw for `MAX_COMPONENTS`, so that the starts for k + 1 extend those for k.
        draws = streams.draw_uniform(
            f"start {self.start_seed}", self.restarts, MAX_COMPONENTS * _LOCAL_TRIALS
        )
        draws = draws.reshape(self.restarts, MAX_COMPONENTS, _LOCAL_TRIALS)[:, :k]
        if k == 1:  # one step from any start reaches the optimum
            return self.optimize_stages(sample, stages[-1:], draws[:1])
        return self.optimize_stages(sample, stages, draws)

    def _run_optimizer(
        self, sample: Sample, streams: RandomStreams
    ) -> tuple[WeightedPoints, SolverTrajectory]:
        with track_subtask(0, 2):
            stages = self.build_stages(sample)
        with track_subtask(1, 2):
            return stages[-1], self.compute_trajectory(sample, stages, streams)

    def _build_step_model(
        self,
        sample: Sample,
        weighted_points: WeightedPoints,
        trajectory: SolverTrajectory,
        step_number: int,
    ) -> Model:
        notes, noun = [], self.component_noun
        if self.component_count > len(weighted_points):
            notes.append(f"There are more {noun} than distinct points; showing one for each point.")
        if step_number < len(trajectory.states) - 1:
            point_count = trajectory.point_counts[step_number]
            if step_number and point_count < len(weighted_points):
                notes.append(f"For speed, this step saw {point_count:,} of the points.")
        elif not trajectory.has_converged:
            notes.append(
                f"Stopped after {step_number:,} steps, still improving slowly. Try fewer {noun}."
            )
        return self.build_model(
            sample, weighted_points, trajectory.states[step_number], tuple(notes)
        )
