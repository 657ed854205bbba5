"""The empirical and true risk on a grid over a two-parameter family's parameters."""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import track_subtask
from engine.core.sample import Array, Sample
from engine.evaluation.risk_surface import RiskSurface, SurfacePoint
from engine.models.base import Model, build_grid_points
from engine.models.capabilities import Family, ParameterPlane, TwoParameterFamily
from engine.models.losses import Loss
from engine.selection.principle import LearningProblem

from .context import DiagnosticContext

type PlaneRanges = tuple[tuple[float, float], tuple[float, float]]
_MAX_LOSS_EVALUATIONS = 1.5e6  # per grid: nodes × points, unless that leaves too few nodes


class RiskGrid(NamedTuple):
    """A risk surface at evenly spaced nodes that span `ranges`."""

    is_true_risk: bool
    parameter_names: tuple[str, str]
    ranges: PlaneRanges
    risks: Array  # (rows, columns); the first parameter varies along a row
    minimum: SurfacePoint
    # For a true risk, whose `risks` and `minimum` come from a rule that is only fit for drawing.
    precise_surface: RiskSurface | None

    def compute_precise_risk(self, point: SurfacePoint) -> float:
        """Return the risk at `point`, a node or the minimum, to the precision of the table."""
        if self.precise_surface is None:
            return point.risk
        return float(self.precise_surface.compute_risks(np.array([point[:2]]))[0])


class RiskGrids(NamedTuple):
    # The empirical risk, then the true risk if it is visible. A str is the reason for a refusal.
    grids: tuple[RiskGrid | str, ...]
    displayed_parameters: tuple[float, float]


class LikelihoodGrid(NamedTuple):
    grid: RiskGrid  # of the empirical risk, which is the log-likelihood over −n
    true_minimum: SurfacePoint | None  # if the truth is visible, and its risk is finite there
    displayed_parameters: tuple[float, float]


def find_parameter_plane(family: Family, sample: Sample, loss: Loss) -> ParameterPlane | None:
    if not isinstance(family, TwoParameterFamily):
        return None
    return family.build_parameter_plane(sample, loss)


@dataclass(frozen=True, eq=False)
class PlaneEvaluator:
    """Evaluates risks on the parameter plane of `problem`, which must have one.

    Results are cached per learner, so every use for one learner must pass the same `problem`.
    """

    context: DiagnosticContext
    problem: LearningProblem

    @cached_property
    def plane(self) -> ParameterPlane:
        plane = find_parameter_plane(self.problem.family, self.problem.sample, self.problem.loss)
        assert plane
        return plane

    @property
    def plain_fit(self) -> Model:
        return self.context.get_or_compute("plain fit", self.problem.fit_family)

    @property
    def displayed_parameters(self) -> tuple[float, float]:
        return self.plane.extract_parameters(self.context.learner_result.model)

    def compute_ranges(self, extra_points: Array | None = None) -> PlaneRanges:
        """Return ranges around the plain fit, widened to a nearby true minimum and `extra_points`.

        `extra_points` has shape (k, 2).
        """
        low, high = np.array(self.plane.compute_display_ranges(self.plain_fit)).T
        targets = [] if extra_points is None else list(extra_points)
        if self.context.snapshot.truth:
            targets.append(np.array(self.find_local_minimum(use_true_risk=True)[:2]))
        spans, centre = high - low, (low + high) / 2
        nearby = np.reshape([p for p in targets if (np.abs(p - centre) < 3 * spans).all()], (-1, 2))
        low = np.minimum(low, nearby.min(axis=0, initial=np.inf) - spans / 20)
        high = np.maximum(high, nearby.max(axis=0, initial=-np.inf) + spans / 20)
        return (float(low[0]), float(high[0])), (float(low[1]), float(high[1]))

    def find_local_minimum(self, use_true_risk: bool) -> SurfacePoint:
        """Return the minimum that a search from the plain fit reaches."""

        def search() -> SurfacePoint:
            step_sizes = np.ptp(self.plane.compute_display_ranges(self.plain_fit), axis=1) / 10
            start = self.plane.extract_parameters(self.plain_fit)
            return self._build_surface(use_true_risk).find_minimum(start, step_sizes)

        return self.context.get_or_compute(("local minimum", use_true_risk), search)

    def get_grid(self, use_true_risk: bool, ranges: PlaneRanges) -> RiskGrid:
        compute = partial(self._compute_grid, use_true_risk, ranges)
        return self.context.get_or_compute(("risk grid", use_true_risk, ranges), compute)

    def _compute_grid(self, use_true_risk: bool, ranges: PlaneRanges) -> RiskGrid:
        surface = self._build_surface(use_true_risk)
        node_count = int(np.clip(np.sqrt(_MAX_LOSS_EVALUATIONS / len(surface.x)), 33, 101))
        nodes = build_grid_points(tuple(np.linspace(*limits, node_count) for limits in ranges))
        with track_subtask(0, 2):
            risks = surface.compute_risks(nodes)
        if not len(finite := risks[np.isfinite(risks)]):
            raise Refusal(
                "Every function here has infinite risk: each is zero where points can fall."
            )
        with track_subtask(1, 2):
            minimum = self.find_local_minimum(use_true_risk)
            if finite.min() < minimum.risk - 1e-6 * np.ptp(finite):  # only a local minimum
                step_sizes = np.ptp(nodes, axis=0) / node_count
                minimum = surface.find_minimum(nodes[risks.argmin()], step_sizes)
        risks = risks.reshape(node_count, node_count)
        precise_surface = self._build_surface(True, is_precise=True) if use_true_risk else None
        names = self.plane.parameter_names
        return RiskGrid(use_true_risk, names, ranges, risks, minimum, precise_surface)

    def _build_surface(self, use_true_risk: bool, is_precise: bool = False) -> RiskSurface:
        sample, loss, truth = self.problem.sample, self.problem.loss, self.context.snapshot.truth
        if not use_true_risk:
            return RiskSurface.from_sample(self.plane, sample, loss)
        assert truth
        return RiskSurface.from_truth(self.plane, truth, sample.task, loss, is_precise=is_precise)


def compute_risk_grids(context: DiagnosticContext) -> RiskGrids:
    evaluator = PlaneEvaluator(context, context.problem)
    grids: list[RiskGrid | str] = []
    for use_true_risk in (False, True) if context.is_truth_visible else (False,):
        try:
            grids.append(evaluator.get_grid(use_true_risk, evaluator.compute_ranges()))
        except Refusal as refusal:  # the other surface may still exist
            grids.append(str(refusal))
    return RiskGrids(tuple(grids), evaluator.displayed_parameters)


def compute_likelihood_grid(context: DiagnosticContext) -> LikelihoodGrid:
    evaluator = PlaneEvaluator(context, context.problem)
    grid = evaluator.get_grid(False, evaluator.compute_ranges())
    true_minimum = evaluator.find_local_minimum(True) if context.is_truth_visible else None
    if true_minimum and not np.isfinite(true_minimum.risk):
        true_minimum = None
    return LikelihoodGrid(grid, true_minimum, evaluator.displayed_parameters)
