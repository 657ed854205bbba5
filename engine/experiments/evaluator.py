"""Fit and score learners on one sample."""

from collections.abc import Callable, Hashable, Sequence
from copy import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from engine.core.cache import ResultCache
from engine.core.errors import Refusal
from engine.core.progress import map_with_progress
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample
from engine.core.splitting import open_fold
from engine.evaluation.predictions import ConstantModel, predict_sample
from engine.evaluation.risks import (
    Risks,
    add_cross_validated_risk,
    add_true_risks,
    compute_training_risks,
    estimate_risks_by_cross_validation,
    integrate_squared_error_adaptively,
    zero_rounding_error,
)
from engine.evaluation.validation_curve import ValidationCurve, compute_validation_curve
from engine.models.base import DensityModel, Model
from engine.models.capabilities import Family, TwoParameterFamily
from engine.models.losses import TASK_LOSSES
from engine.selection.cross_validation import CandidateEstimates, compute_squared_error_losses
from engine.selection.principle import CandidatePath, LearningProblem, PrincipleResult
from engine.sources.points import SUPERVISED_TASKS
from engine.sources.sample_config import SampleConfig
from engine.sources.scaling_note import format_scaling_note

from .experiment import Experiment, Learner
from .new_points import build_test_sample
from .registry import get_validation_error, resolve_family_for_sample
from .snapshot import Candidate, LearnerResult, RunSnapshot

TEST_POINT_COUNT = 150


class CandidateSelection(NamedTuple):
    """Identifies a model to display instead of a learner's selected model."""

    learner_index: int
    candidate_index: int | None = None  # index in the principle's candidate path
    parameters: tuple[float, float] | None = None  # or a point in the family's parameter plane


class ExperimentEvaluator:
    """Fits and scores learners on one sample, and keeps the results in `cache`."""

    def __init__(
        self,
        sample_config: SampleConfig,
        repetition: int,
        cache: ResultCache,
        training_only: bool = False,
    ) -> None:
        self.sample_config, self.repetition = sample_config, repetition
        self._cache, self._training_only = cache, training_only
        self._task = sample_config.task
        self.streams = RandomStreams(sample_config.seed, repetition)
        with cache.activate():
            self.sample, self.truth = sample_config.draw_sample(repetition), sample_config.truth
        self._shape = sample_config.shape._replace(n=self.sample.n)
        self.insufficiency = sample_config.get_insufficiency_error(self.sample)

    def has_sample(self, sample_config: SampleConfig, repetition: int) -> bool:
        return (self.sample_config, self.repetition) == (sample_config, repetition)

    def get_or_compute[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return `compute()`, cached under `key` until the sample changes."""
        return self._cache.get_or_compute(self.sample, key, compute)

    def build_snapshot(
        self, experiment: Experiment, learner_results: Sequence[LearnerResult] = ()
    ) -> RunSnapshot:
        return RunSnapshot(
            experiment=experiment,
            sample_config=self.sample_config,
            repetition=self.repetition,
            sample=self.sample,
            unedited_sample=self._unedited_sample,
            truth=self.truth,
            insufficiency=self.insufficiency,
            test_inputs=self._test_inputs,
            learner_results=tuple(learner_results),
        )

    @cached_property
    def _unedited_sample(self) -> Sample:
        config = self.sample_config
        return config.get_unedited_sample(self.repetition) if config.edits else self.sample

    @cached_property
    def scaling_note(self) -> str:
        return format_scaling_note(self.sample_config, self.sample)

    @cached_property
    def _test_inputs(self) -> Array | None:
        config, input_count = self.sample_config, self.sample.input_count
        has_one_relevant_input = input_count == config.irrelevant_count + 1
        if self.truth and self._task == "regression" and has_one_relevant_input and input_count > 2:
            return config.draw_fresh_points(0, TEST_POINT_COUNT, is_test=True).x
        return None

    def _resolve_family(self, learner: Learner, sample: Sample) -> Family:
        return resolve_family_for_sample(
            sample, self._shape, learner.family, learner.loss, learner.principle
        )

    def build_problem(self, learner: Learner) -> LearningProblem:
        family = self._resolve_family(learner, self.sample)
        loss = learner.get_training_loss(self._task)
        draw_points = (
            partial(self.sample_config.draw_fresh_points, self.repetition) if self.truth else None
        )
        return LearningProblem(family, loss, self.sample, self.streams, draw_points)

    def fit(self, learner: Learner) -> LearnerResult:
        if self.insufficiency:
            return LearnerResult(learner, refusal=self.insufficiency)
        if reason := get_validation_error(
            self._shape, learner.family, learner.loss, learner.principle
        ):
            return LearnerResult(learner, refusal=reason)
        try:
            principle_result = self.get_or_compute(
                learner.strip_name(), partial(self._learn, learner)
            )
        except Refusal as refusal:
            return LearnerResult(learner, refusal=str(refusal))
        return LearnerResult(learner, principle_result)

    def _learn(self, learner: Learner) -> PrincipleResult:
        result = learner.principle.learn(self.build_problem(learner))
        if not (learner.family.uses_distances or learner.principle.uses_distances):
            return result
        note = self.scaling_note
        return replace(result, notes=(note, *result.notes)) if note else result

    def select_candidate(
        self, result: LearnerResult, selection: CandidateSelection
    ) -> LearnerResult:
        """Return `result` with the candidate in `selection`, or unchanged if there is none."""
        if not (principle_result := result.principle_result):
            return result
        candidate_path = principle_result.candidate_path
        index = selection.candidate_index
        family = principle_result.family
        if candidate_path and index is not None and index < len(candidate_path.models):
            if index == principle_result.selected_index and (
                principle_result.selected_parameters or candidate_path.is_iteration
            ):
                return result
            label = candidate_path.field_info.format_value(candidate_path.values[index])
            label = label if candidate_path.is_iteration else f"candidate {label}"
            return replace(result, candidate=Candidate(candidate_path.models[index], label, index))
        is_settable = principle_result.is_family_member
        if selection.parameters and is_settable and isinstance(family, TwoParameterFamily):
            loss = result.learner.resolve_loss(self.sample)
            if plane := family.build_parameter_plane(self.sample, loss):
                model = plane.build_model(*selection.parameters)
                return replace(result, candidate=Candidate(model, "set by hand"))
        return result

    def score_result(self, result: LearnerResult) -> LearnerResult:
        if result.principle_result is None:
            return result
        key = "risks", result.learner.strip_name(), result.model
        if result.candidate:  # not cached: playing the steps would evict every other entry
            risks = self._add_test_predictions(self._compute_risks(result), result.model)
            return replace(result, risks=risks)
        risks = self.get_or_compute(key, partial(self._compute_risks, result))
        if self._test_sample:  # cached separately, since the same fits serve any test table
            add_predictions = partial(self._add_test_predictions, risks, result.model)
            risks = self.get_or_compute((key, self.sample_config.data), add_predictions)
        return replace(result, risks=risks)

    def score_results(self, results: Sequence[LearnerResult]) -> tuple[LearnerResult, ...]:
        """Score `results`. If one density needs the integrated squared error, all get it."""
        scored = map_with_progress(self.score_result, results)
        if any(result.risks and result.risks.squared_error for result in scored):
            scored = map_with_progress(self._add_squared_error, scored)
        return tuple(scored)

    def _add_squared_error(self, result: LearnerResult) -> LearnerResult:
        if not result.risks or result.risks.squared_error:
            return result
        assert self.truth and isinstance(result.model, DensityModel)
        compute_error = partial(integrate_squared_error_adaptively, result.model, self.truth)
        error = (
            compute_error()
            if result.candidate
            else self.get_or_compute(("squared", result.model), compute_error)
        )
        return replace(result, risks=replace(result.risks, squared_error=error))

    def get_validation_curve(self, candidate_path: CandidatePath) -> ValidationCurve:
        """Return the empirical and true risk of each candidate, cached per `candidate_path`."""
        return self.get_or_compute(
            candidate_path, partial(self._compute_validation_curve, candidate_path)
        )

    def _compute_validation_curve(self, candidate_path: CandidatePath) -> ValidationCurve:
        if self.truth:
            return compute_validation_curve(candidate_path, self.sample, self.truth, None)
        validation_curve = compute_validation_curve(
            candidate_path, self.sample, None, self._cross_validate_candidates(candidate_path)
        )
        if self._task == "density" and not np.isfinite(validation_curve.risk).any():
            errors = estimate_risks_by_cross_validation(
                candidate_path.refit, self.sample, self.streams, compute_squared_error_losses
            )
            return replace(validation_curve, squared_error=errors.values)
        return validation_curve

    def _cross_validate_candidates(self, candidate_path: CandidatePath) -> CandidateEstimates:
        compute_estimates = partial(
            estimate_risks_by_cross_validation, candidate_path.refit, self.sample, self.streams
        )
        return self.get_or_compute(("assessed", candidate_path), compute_estimates)

    def _compute_risks(self, result: LearnerResult) -> Risks:
        return zero_rounding_error(self._compute_unrounded_risks(result), self.sample)

    def _add_test_predictions(self, risks: Risks, model: Model) -> Risks:
        if self._training_only or not (test_sample := self._test_sample):
            return risks
        return replace(risks, test=predict_sample(model, test_sample))

    @cached_property
    def _test_sample(self) -> Sample | None:
        return build_test_sample(self.sample_config, self.sample)

    def score_baseline(self) -> Risks | None:
        """Return the constant model's risks, for regression or classification on real data."""
        is_unsupervised = self._task not in SUPERVISED_TASKS
        if self.truth or self.insufficiency or self._training_only or is_unsupervised:
            return None

        def compute_risks() -> Risks:
            model = ConstantModel.fit(self.sample)
            risks = compute_training_risks(model, self.sample, TASK_LOSSES[self._task])
            shortcut = partial(model.predict_folds, self.sample)
            risks = add_cross_validated_risk(
                risks, ConstantModel.fit, self.sample, self.streams, shortcut
            )
            return self._add_test_predictions(risks, model)

        return self.get_or_compute((ConstantModel, self.sample_config.data), compute_risks)

    def _compute_unrounded_risks(self, result: LearnerResult) -> Risks:
        learner, model, candidate = result.learner, result.model, result.candidate
        candidate_path = result.principle_result.candidate_path if result.principle_result else None
        index = result.path_index
        if candidate_path and candidate_path.evaluation_models and index is not None:
            model = candidate_path.evaluation_models[index]
        risks = compute_training_risks(model, self.sample, learner.resolve_loss(self.sample))
        if self._training_only:
            return risks
        if self.truth:
            return add_true_risks(risks, model, self._task, self.truth)
        if candidate:
            held_out_risk = (
                self._cross_validate_candidates(candidate_path).get_estimate(index)
                if candidate_path and index is not None
                else None
            )
            return replace(risks, cross_validated=held_out_risk)

        def refit_on_fold(fold: Sample) -> Model:
            problem = replace(
                self.build_problem(learner).with_sample(fold),
                family=self._resolve_family(learner, fold),
            )
            return learner.principle.learn(problem).model

        has_shortcut = not self.sample.has_encoded_inputs
        shortcut = partial(self._predict_folds, learner, model) if has_shortcut else None
        return add_cross_validated_risk(risks, refit_on_fold, self.sample, self.streams, shortcut)

    def _predict_folds(
        self, learner: Learner, model: Model, folds: Sequence[Array]
    ) -> tuple[Model, Sequence[Array | None]]:
        """The `FoldShortcut` of `model`, the fit of `learner`."""
        family = (problem := self.build_problem(learner)).family
        outputs = list(learner.principle.predict_folds(model, problem, folds))
        if family != learner.family:  # a fold may resolve the automatic fields differently
            for index, rows in enumerate(folds):
                if outputs[index] is not None:
                    with open_fold(self.sample, rows) as (training, _):
                        if self._resolve_family(learner, training) != family:
                            outputs[index] = None
        return model, outputs
