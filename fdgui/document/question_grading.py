"""Measure each choice of a scene's question with the engine, and find the correct ones."""

import math
from collections.abc import Sequence
from copy import replace
from functools import cache, partial
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

from engine.core.errors import Refusal
from engine.core.progress import map_with_progress
from engine.experiments.experiment import StudyConfig

from .edit_parsing import parse_field_value
from .edit_rules import apply_edit
from .question import STUDY_MEASURES, Choice, Question
from .schema import Scene

if TYPE_CHECKING:
    from engine.experiments.results import Fit
    from engine.studies.summaries import LearnerSummary

_TIE_TOLERANCE = 1e-9  # relative


class Grading(NamedTuple):
    values: tuple[float, ...]  # the measured value of each choice
    scores: tuple[float, ...]  # the lowest is correct

    @property
    def correct_indices(self) -> list[int]:
        """The index of the best choice, and of any that tie with it."""
        best_score = min(self.scores)
        return [
            index
            for index, score in enumerate(self.scores)
            if math.isclose(score, best_score, rel_tol=_TIE_TOLERANCE)
        ]

    @property
    def margin(self) -> float:
        """The gap between the two best scores, relative to the larger magnitude."""
        best, second = sorted(self.scores)[:2]
        if best == second:
            return 0.0
        scale = max(abs(best), abs(second))
        return 1.0 if math.isinf(scale) else (second - best) / scale


def grade_question(scene: Scene) -> Grading:
    """Measure every choice of `scene.question`. Raise `Refusal` if one cannot be measured."""
    if not (question := scene.question):
        raise Refusal("This scene has no question.")
    run_learners = cache(partial(_run_learners, question))  # choices may differ only in `learner`

    def measure_choice(choice: Choice) -> float:
        try:
            results = run_learners(_apply_choice_edits(scene, choice))
            index = scene.row_count_and_index[1] if choice.learner is None else choice.learner
            if index >= len(results):
                raise Refusal(f"learner is {index}, but they are numbered 0 to {len(results) - 1}.")
            return _read_measure(results[index], question.measure)
        except Refusal as refusal:
            raise Refusal(f"Choice {question.choices.index(choice) + 1}: {refusal}") from None

    values = map_with_progress(measure_choice, question.choices)
    sign = -1 if question.best == "highest" else 1
    scores = (
        sign * value if choice.value is None else abs(value - choice.value)
        for choice, value in zip(question.choices, values, strict=True)
    )
    return Grading(tuple(values), tuple(scores))


def _apply_choice_edits(scene: Scene, choice: Choice) -> Scene:
    for assignment in choice.set:
        path, separator, text = (part.strip() for part in assignment.partition("="))
        if not separator:
            raise Refusal(f"“{assignment}” is not of the form PATH=VALUE.")
        value = parse_field_value(scene, path, text)
        scene = apply_edit(scene, path, value, is_scripted=True).scene
    return scene


def _run_learners(question: Question, scene: Scene) -> Sequence[Fit | LearnerSummary]:
    from engine.experiments.results import fit
    from engine.studies.study import study

    if question.measure in STUDY_MEASURES:
        return study(replace(scene, study=StudyConfig(repeats=question.repeats))).learners
    return fit(scene).learners


def _read_measure(result: Fit | LearnerSummary, measure: str) -> float:
    field_name, _, key = measure.partition(".")
    value = getattr(result, field_name)
    value = value.get(key) if key else value
    if not isinstance(value, Real) or math.isnan(value):
        raise Refusal(f"{measure} has no numeric value for {result.name}.")
    return float(value)
