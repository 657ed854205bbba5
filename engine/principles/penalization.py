"""Penalization: minimize R_pen(ω) = R_emp(ω) + λΦ[f(x, ω)] over a wide set of functions."""

from collections.abc import Sequence
from copy import replace
from functools import partial
from typing import Annotated, Literal, NamedTuple

import numpy as np

from engine.core.config import Param, get_field_infos
from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import track_subtask
from engine.core.sample import Array, SampleShape
from engine.core.splitting import split_folds
from engine.linear.design_matrix import get_hinge_cost_error
from engine.linear.family import OrderedLinearFamily
from engine.linear.hinge_folds import predict_hinge_folds
from engine.linear.support import exclude_unsupported
from engine.models.base import Model
from engine.models.capabilities import Family, PenalizableFamily, PenalizedFits, Penalty
from engine.models.linear_model import LinearModel
from engine.models.losses import HingeLoss, Loss, SquaredLoss, ZeroOneLoss
from engine.selection.cross_validation import CandidateEstimates, compute_leave_one_out_risks
from engine.selection.principle import (
    CandidatePath,
    LearningProblem,
    Principle,
    PrincipleResult,
    check_range_boundary,
    find_minimum_index,
)

FOLD_COUNT = 5
PENALTY_TITLES = {"l2": "Size, Σw²", "l1": "Size, Σ|w|", "roughness": "Roughness, ∫(f″)²"}
# The range of log₁₀ λ that is searched, for y of unit spread.
_STRENGTH_EXPONENTS = {"l2": (1, -7), "l1": (0.5, -4), "roughness": (0, -10)}


class RegularizationPath(NamedTuple):
    """The fits in order of decreasing λ."""

    candidate_path: CandidatePath
    penalties: Array  # Φ of each fit
    variances: Array | None = None  # as in `PenalizedFits`


@dataclass(frozen=True, eq=False, kw_only=True)
class PenalizationResult(PrincipleResult):
    """A penalized fit. The optional fields are None if λ was set manually."""

    principle: Penalization
    penalty: Penalty  # the kind of Φ, with "auto" resolved
    path_penalties: Array | None = None  # Φ of each candidate
    estimates: CandidateEstimates | None = None  # each candidate's held-out risk
    uses_leave_one_out: bool = False  # for `estimates`; otherwise k-fold


class Penalization(Principle, tag="penalization"):
    """Add a penalty on the function's size or roughness to the empirical risk."""

    title = "Penalization"
    legend_label = "penalized"
    is_regularizer = True

    penalty: Annotated[
        Literal["auto", Penalty],
        Param(
            label="Penalty Φ",
            options={"auto": "Automatic", **PENALTY_TITLES},
            help="What is held against a function; automatic is roughness where that applies.",
        ),
    ] = "auto"
    strength: (
        Annotated[
            float,
            Param(
                1e-30, 1e30, label="λ", log=True, slider=(1e-9, 10),
                help="How much the penalty counts; left out, it is chosen by resampling.",
            ),
        ]
        | None
    ) = None  # fmt: skip

    def get_validation_error(self, family: Family, loss: Loss, shape: SampleShape) -> str | None:
        if not isinstance(family, PenalizableFamily):
            return f"“{family.title}” has no weights to penalize."
        if isinstance(loss, ZeroOneLoss):
            return "Shrinking the weights changes no decision, so no penalty acts on the 0/1 loss."
        return None

    def get_size_error(self, family: Family, loss: Loss, shape: SampleShape) -> str | None:
        assert isinstance(family, PenalizableFamily)
        if self.penalty not in ("auto", *family.penalties):
            supported_titles = " or ".join(f"“{PENALTY_TITLES[name]}”" for name in family.penalties)
            return f"“{family.title}” takes only the penalty {supported_titles}."
        if self.penalty == "roughness" and shape.input_count > 2:
            return "Roughness is measured in one or two inputs. Penalize the size instead."
        return None

    def get_overridden_fields(self, family: Family) -> set[str]:
        return set(family.penalty_fields) if isinstance(family, PenalizableFamily) else set()

    def resolve_penalty(self, problem: LearningProblem) -> Penalty:
        default_penalty = _get_family(problem).select_default_penalty(problem.sample.input_count)
        return default_penalty if self.penalty == "auto" else self.penalty

    def learn(self, problem: LearningProblem) -> PenalizationResult:
        sample, penalty = problem.sample, self.resolve_penalty(problem)
        if self.strength:
            (model,), (penalty_value,), _ = self._fit_strengths([self.strength], problem)
            facts = {"penalty": float(penalty_value)}
            return PenalizationResult(
                model, problem.family, principle=self, facts=facts, penalty=penalty
            )

        with track_subtask(0, FOLD_COUNT + 1):
            candidate_path, penalties, variances = self.compute_path(problem)
        if uses_leave_one_out := self.uses_leave_one_out(problem):
            estimates = compute_leave_one_out_risks(
                candidate_path.models, sample, problem.criterion
            )
        else:
            folds = split_folds(sample, FOLD_COUNT, problem.streams, "split")
            estimates = problem.cross_validate_candidates(candidate_path, folds)
        supported_risks, notes = exclude_unsupported(estimates.values, variances)
        index = find_minimum_index(supported_risks)
        strength = float(candidate_path.values[index])
        return PenalizationResult(
            candidate_path.models[index],
            problem.family,
            principle=replace(self, strength=strength),
            selected_parameters={"strength": strength},
            notes=(*notes, *check_range_boundary(candidate_path, index)),
            facts={"penalty": float(penalties[index])},
            candidate_path=candidate_path,
            selected_index=index,
            selection_score=estimates.values,
            penalty=penalty,
            path_penalties=penalties,
            estimates=estimates,
            uses_leave_one_out=uses_leave_one_out,
        )

    def predict_folds(
        self, model: Model, problem: LearningProblem, folds: Sequence[Array]
    ) -> Sequence[Array | None]:
        family = problem.family
        if not (
            self.strength
            and isinstance(problem.loss, HingeLoss)
            and isinstance(family, OrderedLinearFamily)
            and isinstance(model, LinearModel)
            and self.resolve_penalty(problem) == "l2"
        ):
            return super().predict_folds(model, problem, folds)
        build_basis = partial(family.build_penalized_basis, penalty="l2")
        return predict_hinge_folds(model, build_basis, self.strength, problem.sample, folds)

    def uses_leave_one_out(self, problem: LearningProblem) -> bool:
        """Return True if λ is selected by closed-form leave-one-out, and False if by k-fold."""
        return self.penalty != "l1" and problem.has_closed_form_leave_one_out

    def list_candidates(self, problem: LearningProblem) -> CandidatePath:
        return self.compute_path(problem).candidate_path

    def compute_path(self, problem: LearningProblem) -> RegularizationPath:
        if reason := get_hinge_cost_error(problem.loss, problem.sample.n):
            raise Refusal(reason)

        def build_path() -> RegularizationPath:
            strengths = self._build_strength_grid(problem)
            fits = self._fit_strengths(strengths, problem)
            candidate_path = CandidatePath(
                get_field_infos(Penalization)["strength"],
                strengths,
                fits.models,
                problem.bind_refit(partial(self._fit_models, strengths)),
                "principle.strength",
            )
            return RegularizationPath(candidate_path, fits.penalties, fits.variances)

        return problem.get_or_compute(
            ("path", self.resolve_penalty(problem), problem.family, problem.loss), build_path
        )

    def _fit_strengths(self, strengths: list[float], problem: LearningProblem) -> PenalizedFits:
        return _get_family(problem).fit_path(
            self.resolve_penalty(problem), strengths, problem.sample, problem.loss, problem.streams
        )

    def _fit_models(self, strengths: list[float], problem: LearningProblem) -> Sequence[Model]:
        return self._fit_strengths(strengths, problem).models

    def _build_strength_grid(self, problem: LearningProblem) -> list[float]:
        """Return λ values in the units of y, from a near-constant fit to a near-unpenalized one."""
        sample, spread = problem.sample, 1.0
        if sample.task == "regression":  # a robust loss ignores the outliers that inflate σ
            is_robust = not isinstance(problem.loss, SquaredLoss)
            spread = sample.output_spread if is_robust else float(sample.y.std()) or 1.0
        unit = spread ** (problem.loss.unit_power - (1 if self.penalty == "l1" else 2))
        max_exponent, min_exponent = _STRENGTH_EXPONENTS[self.resolve_penalty(problem)]
        strength_count = 41 if self.uses_leave_one_out(problem) else 17
        # The margin allows for a fold, whose limit differs from the sample's.
        min_strength = 1000 * _get_family(problem).compute_min_strength(sample, problem.loss)
        unit = max(unit, min_strength / 10**min_exponent)
        return [
            float(unit * relative_strength)
            for relative_strength in np.logspace(max_exponent, min_exponent, strength_count)
        ]


def _get_family(problem: LearningProblem) -> PenalizableFamily:
    assert isinstance(problem.family, PenalizableFamily)
    return problem.family
