"""Model selection by cross-validation, hold-out or an analytic estimate of prediction risk."""

from functools import partial
from typing import Annotated, Literal

import numpy as np

from engine.core.config import Param
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import map_with_progress, track_subtask
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, SampleShape
from engine.core.splitting import (
    select_held_out_rows,
    split_blocks,
    split_folds,
    split_forward_blocks,
)
from engine.models.capabilities import Family
from engine.models.losses import Loss, SquaredLoss
from engine.selection.cross_validation import (
    CandidateEstimates,
    LossFunction,
    compute_leave_one_out_risks,
    compute_point_losses,
    compute_squared_error_losses,
    cross_validate,
)
from engine.selection.penalization_factors import PENALIZATION_FACTORS, apply_penalization_factor
from engine.selection.principle import (
    CandidatePath,
    LearningProblem,
    ModelSelectionPrinciple,
    PrincipleResult,
    find_minimum_index,
)

MAX_REFITS = 500
ORDERED_METHODS = ("blocked", "forward")  # their folds are contiguous along the first input
METHOD_TITLES = {
    "k_fold": "k-fold",
    "loo": "Leave-one-out",
    "hold_out": "Hold-out",
    "blocked": "Blocked k-fold",
    "forward": "Forward validation",
    "fpe": "Final prediction error",
    "gcv": "Generalized cross-validation",
    "shibata": "Shibata's factor",
    "schwarz": "Schwarz's factor",
    "vc": "VC factor",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class ResamplingResult(PrincipleResult):
    """The selected model, and each candidate's estimated risk."""

    principle: Resampling
    estimates: Array
    standard_errors: Array | None = None  # of risks estimated on held-out points
    # True if `estimates` are ∫f² − 2 mean f, because every density's held-out risk is infinite.
    is_squared_error: bool = False


class Resampling(ModelSelectionPrinciple, tag="resampling"):
    """Choose the complexity that predicts best on points held out of the fit."""

    title = "Resampling"
    legend_label = "by resampling"

    method: Annotated[
        Literal[
            "k_fold",
            "loo",
            "hold_out",
            "blocked",
            "forward",
            "fpe",
            "gcv",
            "shibata",
            "schwarz",
            "vc",
        ],
        Param(options=METHOD_TITLES, help="How to hold points out, or a formula to use instead."),
    ] = "k_fold"
    folds: Annotated[
        int, Param(2, 100, slider=(2, 20), help="Each of these parts is held out in turn.")
    ] = 5
    held_out: Annotated[float, Param(0.05, 0.9, help="The share of the points held out.")] = 0.3

    def get_inactive_fields(self, shape: SampleShape) -> set[str]:
        is_active = {"folds": self.has_folds, "held_out": self.method == "hold_out"}
        return {name for name in is_active if not is_active[name]}

    @property
    def has_folds(self) -> bool:
        """Whether the field `folds` applies."""
        return self.method in ("k_fold", *ORDERED_METHODS)

    @property
    def uses_complexity_measure(self) -> bool:
        return self.method in PENALIZATION_FACTORS

    def get_validation_error(self, family: Family, loss: Loss, shape: SampleShape) -> str | None:
        if shape.task == "quantization":
            return (
                "More centres lower the distortion of new points too, so holding some out "
                "finds no best number."
            )
        return super().get_validation_error(family, loss, shape)

    def get_size_error(self, family: Family, loss: Loss, shape: SampleShape) -> str | None:
        if self.method in PENALIZATION_FACTORS and (
            shape.task != "regression" or not isinstance(loss, SquaredLoss)
        ):
            return (
                "The analytic factors are derived for regression under squared loss. "
                "Hold points out instead."
            )
        needs_refits = not family.has_closed_form_leave_one_out(loss, shape)
        if self.method == "loo" and shape.n > MAX_REFITS and needs_refits:
            alternative = ", or leave out the rows with missing inputs" * family.is_smoother(loss)
            return (
                f"Leave-one-out would refit this learner {shape.n:,} times, and the limit is "
                f"{MAX_REFITS}. Use k-fold{alternative}."
            )
        return None

    def learn(self, problem: LearningProblem) -> ResamplingResult:
        sample = problem.sample
        refit_count = self._count_refits(problem)
        with track_subtask(0, 1 + refit_count):
            candidate_path = problem.fit_candidates()
        if self.method in PENALIZATION_FACTORS:
            empirical_risks, h = problem.compute_risks_and_complexities(candidate_path)
            factor = PENALIZATION_FACTORS[self.method]
            risks = apply_penalization_factor(empirical_risks, h, sample.n, factor)
            selection = problem.select_best_candidate(candidate_path, risks)
            return ResamplingResult(**selection, principle=self, estimates=risks)

        with track_subtask(1, 1 + refit_count, refit_count):
            risks, standard_errors = self._estimate_risks(problem, candidate_path)
        if sample.task == "density" and np.isinf(risks).all():
            errors, _ = self._refit_folds(problem, candidate_path, compute_squared_error_losses)
            selection = problem.select_best_candidate(candidate_path, errors, _SQUARED_ERROR_NOTE)
            return ResamplingResult(
                **selection, principle=self, estimates=errors, is_squared_error=True
            )
        notes = []
        is_below_rounding = _mask_below_rounding(candidate_path, sample)
        if is_below_rounding[find_minimum_index(risks)] and not is_below_rounding.all():
            risks = np.where(is_below_rounding, np.inf, risks)
            notes.append(_TIED_VALUES_NOTE)
        selection = problem.select_best_candidate(candidate_path, risks, *notes)
        return ResamplingResult(
            **selection, principle=self, estimates=risks, standard_errors=standard_errors
        )

    def select_held_out_rows(self, sample: Sample, streams: RandomStreams) -> list[Array]:
        """Return the validation rows of each fold."""
        if self.method == "hold_out":
            return [select_held_out_rows(sample, self.held_out, streams)]
        if self.method == "blocked":
            return split_blocks(sample, self.folds, streams)
        if self.method == "forward":
            return split_forward_blocks(sample, self.folds, streams)[1:]
        fold_count = self.folds if self.method == "k_fold" else sample.n
        return split_folds(sample, fold_count, streams, "split")

    def select_used_rows(self, sample: Sample, folds: list[Array], fold_index: int) -> Array:
        """Return the training and validation rows of one of `folds`, in ascending order."""
        is_used = np.ones(sample.n, bool)
        for rows in folds[fold_index + 1 :] if self.method == "forward" else ():
            is_used[rows] = False
        return np.flatnonzero(is_used)

    def _refit_folds(
        self, problem: LearningProblem, candidate_path: CandidatePath, compute_losses: LossFunction
    ) -> CandidateEstimates:
        """Estimate each candidate's mean of `compute_losses` by refitting it in each fold."""
        sample = problem.sample
        folds = self.select_held_out_rows(sample, problem.streams)
        if self.method not in ORDERED_METHODS:
            return cross_validate(candidate_path.refit, sample, folds, compute_losses)

        def compute_fold_risks(fold_index: int) -> Array:
            used_rows = self.select_used_rows(sample, folds, fold_index)
            subsample = sample if len(used_rows) == sample.n else sample.take_rows(used_rows)
            rows = np.searchsorted(used_rows, folds[fold_index])
            return cross_validate(candidate_path.refit, subsample, [rows], compute_losses).values

        fold_risks = np.array(map_with_progress(compute_fold_risks, range(len(folds))))
        # The losses in a block are dependent, so the standard error comes from the blocks' means.
        with np.errstate(invalid="ignore", over="ignore"):
            risks = np.average(fold_risks, axis=0, weights=[len(rows) for rows in folds])
            errors = fold_risks.std(axis=0) / max(len(folds) - 1, 1) ** 0.5
        return CandidateEstimates(risks, np.where(np.isfinite(errors), errors, 0))

    def _count_refits(self, problem: LearningProblem) -> int:
        """Return the cost of the risk estimates, in fits of all the candidates."""
        if self.method == "loo":
            return 1 if problem.has_closed_form_leave_one_out else problem.sample.n
        return self.folds if self.has_folds else int(self.method == "hold_out")

    def _estimate_risks(
        self, problem: LearningProblem, candidate_path: CandidatePath
    ) -> CandidateEstimates:
        if self.method == "loo" and problem.has_closed_form_leave_one_out:
            return compute_leave_one_out_risks(
                candidate_path.models, problem.sample, problem.criterion
            )
        if self.method in ORDERED_METHODS:
            compute_losses = partial(compute_point_losses, loss=problem.criterion)
            return self._refit_folds(problem, candidate_path, compute_losses)
        folds = self.select_held_out_rows(problem.sample, problem.streams)
        return problem.cross_validate_candidates(candidate_path, folds)


def _mask_below_rounding(candidate_path: CandidatePath, sample: Sample) -> Array:
    """Return a mask of the candidate bandwidths below the rounding step of tied inputs."""
    if sample.task != "density" or not candidate_path.field_info.hints.is_length:
        return np.zeros(len(candidate_path.values), bool)
    return np.asarray(np.array(candidate_path.values) < sample.rounding_step)


_SQUARED_ERROR_NOTE = (
    "Every candidate gives some held-out point zero density, so they are compared by their "
    "cross-validated integrated squared error."
)
_TIED_VALUES_NOTE = (
    "Tied values would drive the width to zero, so it is kept above the step to which the data "
    "was rounded."
)
