"""Allowed combinations on degenerate and rescaled samples, in a seeded subset for speed."""

import random

import numpy as np
import pytest
from support.edge_cases import (
    PLOT_SIZE,
    SAMPLE_TRANSFORMS,
    assert_displayable,
    assert_views_valid,
    make_edge_case_samples,
    make_points_scene,
    predict_transformed,
)

from engine.core.errors import Refusal
from engine.experiments.registry import iterate_combinations
from engine.experiments.runner import ExperimentRunner
from engine.linear import design_matrix
from fdgui.document.schema import experiment
from fdgui.figures.risk_table import build_risk_table
from fdgui.figures.view_updates import generate_view_updates


def format_combination(combination):
    configs = (combination.family, combination.loss, combination.principle)
    return " ".join([combination.task, *(config.get_kind() for config in configs)])


ALLOWED_COMBINATIONS = {
    format_combination(entry): entry for entry in iterate_combinations() if not entry.refusal
}
INSUFFICIENT_SAMPLES = ("no points", "one point", "one class")


def make_edge_case_scene(name):
    combination = ALLOWED_COMBINATIONS[name]
    valid_samples = [
        item
        for item in make_edge_case_samples(combination.task).items()
        if item[0] not in INSUFFICIENT_SAMPLES
    ]
    return make_points_scene(combination, *random.Random(name).choice(valid_samples)[1])


def list_transforms(name):
    """Return the transforms of the sample under which the combination `name` is defined."""
    combination = ALLOWED_COMBINATIONS[name]
    if combination.family.get_kind() == "half_known_mixture":
        return ["rows reversed"]  # by definition, half of it is N(0, 1) in the units of x
    has_real_output = combination.task == "regression"
    return [key for key in SAMPLE_TRANSFORMS if has_real_output or not key.startswith("y")]


def assert_invariant(name, transform):
    combination = ALLOWED_COMBINATIONS[name]
    transformed_output = predict_transformed(combination, **SAMPLE_TRANSFORMS[transform])
    baseline_output = predict_transformed(combination)
    np.testing.assert_allclose(
        transformed_output, baseline_output, rtol=1e-3, atol=1e-3, err_msg=f"{name}: {transform}"
    )


def test_every_combination_returns_risk_or_refusal():
    for name in ALLOWED_COMBINATIONS:
        *_, snapshot = ExperimentRunner(training_only=True).run(make_edge_case_scene(name))
        (learner_result,) = snapshot.learner_results
        is_refused = learner_result.refusal.endswith(".")
        assert is_refused or not np.isnan(learner_result.risks.empirical), name
        assert_displayable(build_risk_table(snapshot))


@pytest.mark.parametrize("principle", sorted({name.split()[-1] for name in ALLOWED_COMBINATIONS}))
def test_displayed_content_has_no_nan_or_inf(principle):
    names = [name for name in ALLOWED_COMBINATIONS if name.endswith(principle)]
    assert_views_valid(make_edge_case_scene(random.Random(0).choice(names)))


@pytest.mark.parametrize("sample_name", INSUFFICIENT_SAMPLES)
def test_insufficient_sample_is_refused(sample_name):
    combination = ALLOWED_COMBINATIONS["classification polynomial logistic erm"]
    with pytest.raises(Refusal, match=r"at least 2 points|two or more"):
        assert_views_valid(
            make_points_scene(combination, *make_edge_case_samples(combination.task)[sample_name])
        )


def test_fit_is_invariant_to_units_and_row_order():
    # The principal line requires two inputs.
    names = [name for name in ALLOWED_COMBINATIONS if "principal_line" not in name]
    cases = [(name, transform) for name in names for transform in list_transforms(name)]
    for case in random.Random(0).sample(cases, 30):
        assert_invariant(*case)


@pytest.mark.parametrize(
    ("name", "transform"),
    [
        ("regression polynomial squared mdl", "y * 1e12"),  # code lengths are unitless
        ("regression polynomial squared early_stopping", "x + 1e9"),  # roughness at an offset
        ("classification polynomial squared penalization", "x + 1e9"),
        ("regression polynomial absolute penalization", "y * 1e-12"),  # very large λ
        ("regression kernel_machine huber early_stopping", "x * 1e12"),  # step size 0.125
        ("regression kernel_machine absolute erm", "y * 1e12"),  # λ has units
        ("regression kernel_machine epsilon_insensitive srm", "y * 1e-12"),
        ("regression network squared erm", "y + 1e9"),  # descent amplifies rounding error
        ("regression network huber erm", "y * 1e-12"),
        ("classification network logistic erm", "x + 1e9"),
        ("classification spline logistic erm", "x * 1e12"),  # separable classes
        ("classification spline logistic erm", "x + 1e9"),
    ],
)
def test_ill_conditioned_fit_is_invariant_to_units(name, transform):
    assert_invariant(name, transform)


def test_half_known_mixture_is_invariant_to_reflection():
    combination = ALLOWED_COMBINATIONS["density half_known_mixture log_density erm"]
    np.testing.assert_allclose(
        predict_transformed(combination, x_unit=-1), predict_transformed(combination), rtol=1e-6
    )


@pytest.mark.parametrize("repeat", [False, True])
def test_principle_comparison_reports_size_limit_refusal(repeat, monkeypatch):
    monkeypatch.setattr(design_matrix, "_MAX_HINGE_POINTS", 10)
    scene = experiment(
        task="classification",
        data={"n": 20},
        learners=[{"loss": {"kind": "hinge"}}],
        contest=0,
        study={"repeats": 2},
        view={"repeat": repeat},
    )
    updates = list(generate_view_updates(scene, PLOT_SIZE, ExperimentRunner()))
    assert_displayable([(update.main, update.table, update.side) for update in updates])
    table = [update.table for update in updates if update.table][-1]
    assert any("takes minutes beyond 10 points" in note.text for note in table.notes)


@pytest.mark.parametrize("sample_name", ["two points", "constant x"])
def test_bandwidth_selection_failure_does_not_abort_study(sample_name):
    data = make_points_scene(
        ALLOWED_COMBINATIONS["density kde log_density erm"],
        *make_edge_case_samples("density")[sample_name],
    ).data
    scene = experiment(
        task="density",
        data=data,
        learners=[{"family": {"kind": kind}} for kind in ("kde", "histogram")],
        study={"repeats": 2},
        view={"repeat": True},
    )
    *_, last_update = generate_view_updates(scene, PLOT_SIZE, ExperimentRunner())
    assert last_update.is_final and len(last_update.table.rows) == 2
    assert any("suggest no bandwidth" in note.text for note in last_update.table.notes)
