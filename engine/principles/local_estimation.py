"""Local estimation: for each query x₀, minimize Σ K(xᵢ, x₀) L(yᵢ, f(xᵢ)) / Σ K(xᵢ, x₀)."""

from copy import replace
from functools import partial
from typing import Annotated

import numpy as np

from engine.core.config import get_field_infos
from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Sample, SampleShape
from engine.linear.family import LinearFamily, OrderedLinearFamily
from engine.linear.local_model import LocalModel
from engine.models.capabilities import Family
from engine.models.kernels import KERNELS, KernelChoice, declare_bandwidth, format_empty_window_note
from engine.models.losses import LogisticLoss, Loss, SquaredLoss
from engine.selection.principle import CandidatePath, LearningProblem, Principle, PrincipleResult

MAX_TERMS = 10
# Limits under squared loss, for one input and for several. Logistic loss is several times slower.
_MAX_UNIVARIATE_POINTS, _MAX_MULTIVARIATE_POINTS = 10_000, 4_000
_MAX_RANK_CHECK_POINTS = 100
# The automatic window has this many points within 2σ, around all but the most isolated points.
_MIN_POINTS_PER_TERM, _COVERED_FRACTION = 2, 0.98


@dataclass(frozen=True, eq=False, kw_only=True)
class LocalResult(PrincipleResult):
    """A model that makes a separate weighted fit at each query."""

    is_family_member = False

    model: LocalModel
    principle: LocalEstimation


class LocalEstimation(Principle, tag="local"):
    """Fit a separate model at each query point, with larger weights on nearer points."""

    title = "Local estimation"
    legend_label = "local"
    uses_distances = True

    bandwidth: Annotated[float, declare_bandwidth(slider=(0.02, 20))] | None = None
    kernel: KernelChoice = "gaussian"

    def get_validation_error(self, family: Family, loss: Loss, shape: SampleShape) -> str | None:
        if not isinstance(family, LinearFamily) or not family.can_be_centred:
            return (
                "A local fit needs a few fixed terms that can be centred on any query point, "
                f"such as a constant or a line, and “{family.title}” is not made of such terms."
            )
        if not isinstance(loss, SquaredLoss | LogisticLoss):
            return (
                "Local estimation makes thousands of fits for one picture, which is quick only "
                "under a smooth loss: the squared or the logistic, not the "
                f"{loss.format_caption()}."
            )
        return None

    def get_size_error(self, family: Family, loss: Loss, shape: SampleShape) -> str | None:
        assert isinstance(family, LinearFamily)
        if (term_count := family.count_distinct_terms(shape)) > MAX_TERMS:
            return (
                f"“{family.format_caption()}” has {term_count} terms here, and a local fit takes "
                f"up to {MAX_TERMS}. Choose a simpler one, and narrow the window for more detail."
            )
        max_points = _MAX_UNIVARIATE_POINTS if shape.input_count == 1 else _MAX_MULTIVARIATE_POINTS
        if isinstance(loss, LogisticLoss):
            max_points //= 4 if shape.class_count == 2 else 8 if shape.class_count == 3 else 10
        if shape.n > max_points:
            return (
                f"Local estimation takes up to {max_points:,} points here, since it makes a fit "
                "for every query. Use fewer points."
            )
        return None

    def resolve_family_size(self, family: Family, shape: SampleShape) -> Family:
        # The bandwidth supplies the flexibility; higher terms diverge where points are sparse.
        if isinstance(family, OrderedLinearFamily) and family.has_automatic_order:
            return family.with_complexity(family.min_automatic_order)
        return super().resolve_family_size(family, shape)

    def get_caveat(self, family: Family) -> str:
        return "It minimizes a locally weighted risk at each x, not the empirical risk as a whole."

    def learn(self, problem: LearningProblem) -> LocalResult:
        resolved_config = replace(
            self, bandwidth=self.bandwidth or self._compute_default_bandwidth(problem)
        )
        model = resolved_config._build_model(problem)
        return LocalResult(
            model=model, family=problem.family, notes=_build_notes(model), principle=resolved_config
        )

    def list_candidates(self, problem: LearningProblem) -> CandidatePath:
        default_bandwidth = self._compute_default_bandwidth(problem)
        # Each bandwidth costs thousands of fits, which are iterative under the logistic loss.
        max_ratio, bandwidth_count = (4, 5) if isinstance(problem.loss, LogisticLoss) else (8, 13)
        bandwidths = [
            float(h)
            for h in default_bandwidth * np.geomspace(max_ratio, 1 / max_ratio, bandwidth_count)
        ]

        def build_candidate_path() -> CandidatePath:
            field_info = get_field_infos(LocalEstimation)["bandwidth"]
            build_models = partial(self._build_models, bandwidths)
            refit = problem.bind_refit(build_models)
            return CandidatePath(
                field_info, bandwidths, build_models(problem), refit, "principle.bandwidth"
            )

        return problem.get_or_compute(
            (LocalEstimation, self.kernel, problem.family, problem.loss), build_candidate_path
        )

    def _compute_default_bandwidth(self, problem: LearningProblem) -> float:
        """Return a rule-of-thumb bandwidth that keeps the points per basis term about constant."""
        family, sample = _get_family(problem), problem.sample
        d, term_count = sample.input_count, family.count_distinct_terms(sample.shape)
        relative_bandwidth = (
            (0.8 if sample.class_count else 0.4)
            * term_count ** (1 / (d + 1))
            * sample.n ** (-1 / (d + 4))
        )
        sigma = max(
            relative_bandwidth * sample.scaled.spread,
            _compute_neighbourhood_radius(sample, _MIN_POINTS_PER_TERM * term_count) / 2,
        )
        return float(f"{sigma / KERNELS[self.kernel].compute_standard_deviation(d):.3g}")

    def _build_models(self, bandwidths: list[float], problem: LearningProblem) -> list[LocalModel]:
        return [replace(self, bandwidth=h)._build_model(problem) for h in bandwidths]

    def _build_model(self, problem: LearningProblem) -> LocalModel:
        assert self.bandwidth
        return LocalModel(
            sample=problem.sample,
            family=_get_family(problem),
            loss=problem.loss,
            kernel=KERNELS[self.kernel],
            bandwidth=self.bandwidth,
        )


def _compute_neighbourhood_radius(sample: Sample, neighbour_count: int) -> float:
    """Return the radius within which nearly every point has `neighbour_count` other points."""
    from scipy.spatial import KDTree

    x = sample.scaled.x
    distances, _ = KDTree(x).query(x, [min(neighbour_count + 1, sample.n)])
    return float(np.quantile(distances, _COVERED_FRACTION))


def _get_family(problem: LearningProblem) -> LinearFamily:
    assert isinstance(problem.family, LinearFamily)
    return problem.family


def _build_notes(model: LocalModel) -> tuple[str, ...]:
    """Return notes on windows with too few points, probed at and between training points."""
    stride = -(-model.sample.n // _MAX_RANK_CHECK_POINTS)
    x = model.sample.x[np.lexsort(model.sample.x.T)][::stride]
    ranks, term_count = model.compute_ranks(np.vstack([x, (x[1:] + x[:-1]) / 2])), model.basis.size
    notes = []
    if ((ranks > 0) & (ranks < term_count)).any():
        notes.append(
            f"Some windows hold too few points to settle all {term_count} terms, and there the fit "
            "falls back to the lower ones. A wider window would hold more."
        )
    if (ranks == 0).any():
        consequence = "favours no class" if model.sample.class_count else "has a gap"
        notes.append(format_empty_window_note(model.bandwidth, f"the fit {consequence}"))
    return tuple(notes)
