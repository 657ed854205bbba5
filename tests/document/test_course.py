"""Grading a question, the glossary and the search of lessons."""

import numpy as np
import pytest

import fdgui
from fdgui.document.glossary import find_entries, load_glossary, normalize_text
from fdgui.document.lesson_search import search_lessons
from fdgui.document.question_grading import grade_question
from fdgui.figures.typesetting import convert_tex_to_text

DEGREES = 1, 5
DEGREE_CHOICES = [{"text": "a", "set": [f"learners.0.family.degree={d}"]} for d in DEGREES]


def build_scene(**question):
    return fdgui.experiment(question={"text": "Which?", "choices": DEGREE_CHOICES, **question})


@pytest.mark.parametrize(("best", "expected_index"), [("lowest", 1), ("highest", 0)])
def test_measured_values_match_polyfit(best, expected_index):
    scene = build_scene(measure="empirical_risk", best=best)
    sample = fdgui.fit(scene).sample
    x, y = sample.x.ravel(), sample.y.ravel()
    expected = [np.mean((np.polyval(np.polyfit(x, y, d), x) - y) ** 2) for d in DEGREES]
    grading = grade_question(scene)
    assert grading.values == pytest.approx(expected)
    assert grading.correct_indices == [expected_index]


def test_closest_claimed_value_is_correct():
    choices = [{**DEGREE_CHOICES[1], "value": value} for value in (5, 6, 7)]
    scene = build_scene(measure="median_complexity", repeats=3, best="closest", choices=choices)
    assert grade_question(scene).correct_indices == [1]


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"measure": "model.__class__"}, "measure must be"),
        ({"repeats": 10**6}, "repeats"),
        ({"best": "closest"}, "each choice has a value"),
        ({"measure": "test_risk"}, "no numeric value"),
        ({"choices": [{"text": "a"}, {"text": "b", "learner": 2}]}, "Choice 2: learner is 2"),
        ({"choices": [{"text": "a", "set": ["data.n"]}, {"text": "b"}]}, "PATH=VALUE"),
    ],
)
def test_invalid_question_is_refused(question, message):
    with pytest.raises(fdgui.Refusal, match=message):
        grade_question(build_scene(**question))


@pytest.mark.parametrize(
    ("tex", "expected_terms"),
    [
        (r"R_{\mathrm{emp}} + \lambda", ["Empirical risk", "Penalty strength"]),
        (r"L(y, f)", ["Loss", "Output", "Model"]),
        (r"\ln \mathcal{L}", ["Likelihood"]),
        (r"\ell", ["Code length"]),
        (r"\bar{L}", ["Training loss"]),
    ],
)
def test_symbols_resolve_to_entries(tex, expected_terms):
    assert [entry.term for entry in find_entries(convert_tex_to_text(tex))] == expected_terms


def test_glossary_names_are_unique():
    names = [normalize_text(name) for entry in load_glossary().values() for name in entry.names]
    assert len(names) == len(set(names))


@pytest.mark.parametrize(
    ("query", "expected_name"),
    [
        ("overfitting", "overfitting"),
        ("underfitting", "overfitting"),
        ("test error", "overfitting"),
        ("Regularisation", "penalization"),
        ("cross validation", "penalization"),
    ],
)
def test_search_finds_synonyms(query, expected_name):
    assert expected_name in search_lessons(query)
    assert search_lessons(f"{query} zzz") == []
