"""The engine answers every lesson's question with a clear margin."""

from functools import cache

import pytest

import fdgui
from fdgui.document.question_grading import grade_question
from fdgui.document.sections import SECTION_TITLES, group_lessons_by_section

MIN_MARGIN = 0.1

# The index of the choice that the explanation of a lesson's closing question argues for.
EXPLAINED_CHOICE_INDICES = {
    "overfitting": 2,
    "learning-machine": 1,
    "example-2.1": 1,
    "example-2.2": 0,
    "example-2.3": 0,
    "parameterization": 1,
    "tasks": 1,
    "risk": 2,
    "quantization": 2,
    "scope": 1,
    "example-2.4": 1,
    "example-2.5": 1,
    "plug-in": 1,
    "likelihood": 0,
    "stochastic-approximation": 1,
    "example-2.6": 0,
    "histograms": 0,
    "curse": 1,
    "transduction": 1,
    "example-2.7": 2,
    "penalization": 1,
    "early-stopping": 1,
    "vc-dimension": 0,
    "srm": 0,
    "bayes": 1,
    "monte-carlo": 1,
    "mdl": 1,
    "principles": 2,
    "methods": 2,
    "summary": 2,
    "double-descent": 1,
}

QUESTION_SCENES = [
    pytest.param(name, number, id=f"{name}-{number}")
    for name in fdgui.lesson_names()
    for number, scene in enumerate(fdgui.lesson(name).scenes, 1)
    if scene.question
]


@cache
def grade_lesson_question(name, number):
    return grade_question(fdgui.lesson(name).scenes[number - 1])


@pytest.mark.parametrize(("name", "number"), QUESTION_SCENES)
def test_question_has_one_correct_choice(name, number):
    grading = grade_lesson_question(name, number)
    assert fdgui.lesson(name).scenes[number - 1].question.explanation
    assert grading.margin >= MIN_MARGIN, grading


@pytest.mark.parametrize("name", fdgui.lesson_names())
def test_lesson_section_is_known(name):
    assert fdgui.lesson(name).section in SECTION_TITLES


@pytest.mark.parametrize(("name", "expected_index"), EXPLAINED_CHOICE_INDICES.items())
def test_explanation_agrees_with_measured_answer(name, expected_index):
    grading = grade_lesson_question(name, len(fdgui.lesson(name).scenes))
    assert grading.correct_indices == [expected_index]


def test_next_lesson_order_matches_gallery():
    gallery_names = [name for names in group_lessons_by_section().values() for name in names]
    assert gallery_names == fdgui.lesson_names()
