"""Studies repeated over the values of one parameter."""

import pytest
from support.scene_builders import make_example_2_7_scene, make_learners

import fdgui
from engine.studies.sweep import compute_neighbourhood_radii


def test_learning_curves_cross_at_theoretical_sample_size():
    # The line's squared bias, 1/180, equals the parabola's extra variance σ²/n at n = 45.
    sweep = fdgui.study(
        make_example_2_7_scene(), 2000, sweep="data.n", values=[10, 20, 40, 80, 160]
    ).sweep
    ((value, _, before, after),) = [c for c in sweep.crossings if c.before == 1]
    assert (before, after) == (1, 2) and 30 < value < 60


def test_sweep_including_current_value_adds_no_repetitions():
    result = fdgui.study(
        make_example_2_7_scene(), 50, sweep="learners.0.family.degree", values=[0, 1, 3]
    )
    assert {len(s.risks) for row in (result.learners, *result.sweep.learners) for s in row} == {50}


def test_irrelevant_inputs_degrade_neighbours_more_than_linear_fit():
    families = make_learners({"degree": 1}, {"kind": "neighbours"})
    scene = fdgui.experiment(data={"formula": "2x", "n": 100}, learners=families)
    low_dimension, high_dimension = fdgui.study(
        scene, 25, sweep="irrelevant", values=[0, 19]
    ).sweep.learners
    # Least squares on d normal inputs has an excess risk of about σ²(d + 1)/(n − d − 2).
    assert high_dimension[0].mean_approximation_error == pytest.approx(0.09 * 21 / 78, rel=0.25)
    assert (
        high_dimension[1].mean_approximation_error > 7 * low_dimension[1].mean_approximation_error
    )
    low_dimension_radius, high_dimension_radius = (
        compute_neighbourhood_radii(
            fdgui.edited(scene, "irrelevant", irrelevant_count).sample_config
        )[1]
        for irrelevant_count in (0, 19)
    )
    assert low_dimension_radius == pytest.approx(0.05 / 0.25, rel=0.15)
    assert high_dimension_radius > 0.75


def test_invalid_sweep_is_refused_and_infeasible_value_counts_as_failure():
    scene = make_example_2_7_scene()
    with pytest.raises(fdgui.Refusal, match=r"Choose from data\.n"):
        fdgui.study(scene, sweep="data.sigma")
    with pytest.raises(fdgui.Refusal, match="from 0 to 30"):
        fdgui.study(scene, sweep="learners.0.family.degree", values=[1, 99])
    _, empty_range_summaries = fdgui.study(
        scene, 5, sweep="data.inputs.low", values=[0, 2]
    ).sweep.learners
    assert empty_range_summaries[0].failed == 5 and "empty" in empty_range_summaries[0].notes[0]
