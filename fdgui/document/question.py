"""A scene's multiple-choice question. It stores no answer: `question_grading` computes one."""

import re
from typing import Annotated, Literal

from engine.core.config import Config, Param
from engine.experiments.experiment import MAX_LEARNERS

MAX_CHOICES = 6
MAX_QUESTION_REPEATS = 1000

# The titles of the measures, by the name of a field of `Fit` and of `LearnerSummary`.
FIT_MEASURES = {
    "empirical_risk": "Empirical risk",
    "training_loss": "Training loss",
    "true_risk": "True risk",
    "approximation_error": "Approximation error",
    "cross_validated_risk": "Cross-validated risk",
    "test_risk": "Test risk",
    "integrated_squared_error": "Integrated squared error",
    "complexity": "Complexity",
    "noise": "Irreducible risk",
}
STUDY_MEASURES = {
    "median_risk": "Median risk",
    "mean_risk": "Mean risk",
    "median_approximation_error": "Median approximation error",
    "median_squared_error": "Median integrated squared error",
    "median_complexity": "Median complexity",
    "bias_squared": "Squared bias",
    "variance": "Variance",
    "wins": "Share of samples won",
}
_KEYED_MEASURE_PATTERN = re.compile(r"(facts|chosen)\.\w+")


class Choice(Config):
    """One answer: a learner of the scene, after optional edits."""

    text: Annotated[str, Param(items=(1, 200), help="The answer, with TeX between dollar signs.")]
    learner: (
        Annotated[int, Param(0, MAX_LEARNERS - 1, help="By default, the selected learner.")] | None
    ) = None
    set: Annotated[
        tuple[Annotated[str, Param(items=(3, 500), help="An edit.")], ...],
        Param(items=(0, 8), help="Edits of the scene, each as PATH=VALUE."),
    ] = ()
    value: (
        Annotated[float, Param(-1e15, 1e15, help="The number that this answer claims.")] | None
    ) = None


class Question(Config):
    """A question whose correct choice is the one with the best measured value."""

    text: Annotated[str, Param(items=(1, 500), help="The question.")]
    choices: Annotated[tuple[Choice, ...], Param(items=(2, MAX_CHOICES), help="The answers.")]
    explanation: Annotated[str, Param(items=(0, 1000), help="Shown after an answer.")] = ""
    measure: Annotated[str, Param(items=(1, 60), help="The quantity to measure.")] = "true_risk"
    label: Annotated[str, Param(items=(0, 60), help="Replaces the measure's title.")] = ""
    best: Annotated[
        Literal["lowest", "highest", "closest"], Param(help="Which measured value is correct.")
    ] = "lowest"
    repeats: Annotated[
        int, Param(2, MAX_QUESTION_REPEATS, help="The number of samples, for a study's measure.")
    ] = 100

    def __post_init__(self) -> None:
        is_titled = self.measure in FIT_MEASURES | STUDY_MEASURES
        if not (is_titled or _KEYED_MEASURE_PATTERN.fullmatch(self.measure)):
            names = ", ".join([*FIT_MEASURES, *STUDY_MEASURES])
            raise ValueError(f"measure must be facts.NAME, chosen.NAME or one of {names}")
        if any((choice.value is None) == (self.best == "closest") for choice in self.choices):
            raise ValueError('each choice has a value if best is "closest", and none otherwise')

    @property
    def measure_title(self) -> str:
        key_title = self.measure.partition(".")[2].replace("_", " ").capitalize()
        return self.label or key_title or (FIT_MEASURES | STUDY_MEASURES)[self.measure]
