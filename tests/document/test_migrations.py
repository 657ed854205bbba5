"""Scenes that the first release saved. Never edit the fixtures in `released/`."""

import json
from copy import replace
from pathlib import Path

import numpy as np
import pytest

import fdgui
from engine.diagnostics.pinned_fit import _fit_pinned_model
from engine.experiments.evaluator import CandidateSelection
from fdgui.document.serialization import dumps, loads

FIXTURE_DIRECTORY = Path(__file__).parent / "released"
EXPECTED_PREDICTIONS = json.loads((FIXTURE_DIRECTORY / "expected.json").read_text())
PROBE_ROWS = slice(3, None, 37)


@pytest.fixture(scope="module")
def document():
    return fdgui.load(FIXTURE_DIRECTORY / "standardized.toml")


def standardize_values(values, state, input_index=0):
    column = state.sample_config.get_unedited_sample().x[:, input_index]
    return (np.array(values) - column.mean()) / column.std()


@pytest.mark.parametrize("scene_index", range(len(EXPECTED_PREDICTIONS)))
def test_predictions_match_first_release(document, scene_index):
    result = fdgui.fit(document.scenes[scene_index])
    for fit, expected in zip(result.learners, EXPECTED_PREDICTIONS[scene_index], strict=True):
        predictions = fit.predict(result.sample.x[PROBE_ROWS])
        if result.sample.task == "classification":
            assert predictions.tolist() == expected
        else:
            np.testing.assert_allclose(predictions, expected, rtol=1e-6, err_msg=fit.name)


def test_axis_limits_and_query_cover_same_region(document):
    for scene in document.scenes[:6]:
        assert standardize_values(scene.view.x, scene) == pytest.approx([-1, 2])
        if scene.shape.input_count == 2:
            assert standardize_values(scene.view.y, scene, 1) == pytest.approx([0.1, 0.5])
    scene = document.scenes[1]
    query = [standardize_values(value, scene, i) for i, value in enumerate(scene.view.query)]
    assert query == pytest.approx([0.5, -1])


def test_vertical_limits_of_one_input_change_only_for_density(document):
    density_view, cumulative_view = document.scenes[3].view, document.scenes[6].other_tasks[0].view
    assert np.ptp(density_view.x) * np.ptp(density_view.y) == pytest.approx(3 * 0.4)  # probability
    assert document.scenes[0].view.y == cumulative_view.y == (0.1, 0.5)
    assert document.scenes[6].view.x == (-1, 2)  # not standardized


def test_manual_parameters_give_same_function(document):
    scene, stored_state = document.scenes[3], document.scenes[6].other_tasks[0]
    mu, sigma = scene.view.parameters
    assert standardize_values([mu, mu + sigma], scene) == pytest.approx([1, 3])
    assert standardize_values(stored_state.view.parameters, stored_state) == pytest.approx([-3, 3])
    ghost, x = document.scenes[6].ghost, np.array([180.0, 220.0])
    model = _fit_pinned_model(ghost, CandidateSelection(0, None, ghost.parameters)).model
    assert model.compute_output(x[:, None]) == pytest.approx(
        4000 + 500 * standardize_values(x, ghost)
    )


def test_sweep_values_keep_their_ratio_to_swept_field(document):
    scene = document.scenes[0]
    values = np.array([scene.study.low, *scene.study.values, scene.study.high])
    assert 7 * values / scene.learners[1].family.period == pytest.approx([5, 6, 8, 9])


def test_migrated_document_is_not_converted_again(document):
    # The last two set `standardize` only in the ghost, and only in a stored task.
    scene = replace(document.scenes[6], standardize=None)
    for scenes in (
        document.scenes,
        (replace(scene, other_tasks=()),),
        (replace(scene, ghost=None),),
    ):
        text = dumps(fdgui.Document(scenes=scenes))
        assert text.startswith("format = 2") and loads(text).scenes == scenes


@pytest.mark.parametrize(
    "fields",
    [
        'data = { kind = "points" }',
        'data = { kind = "curve" }',
        'data = { kind = "points", inputs = ["a"], output = "b", rows = "1 2\\n3 4" }\n'
        'edits = { erased = "0\\n1" }\nrepetition = 1',
    ],
)
def test_standardized_scene_without_measured_points_opens(fields):
    learners = "learners = [{ family = { degree = 1 } }]\nview = { parameters = [1, 2] }"
    (scene,) = loads(f"[[scenes]]\nstandardize = true\n{learners}\n{fields}").scenes
    assert scene.view.parameters == (1, 2)


def test_standardize_on_generated_data_stays_off():
    (scene,) = loads("format = 1\n[[scenes]]\nstandardize = true\n").scenes
    assert scene.standardize is False


def test_large_kernel_machine_matches_first_release():
    result = fdgui.fit(fdgui.load(FIXTURE_DIRECTORY / "kernel_machine.toml").scenes[0])
    expected_predictions = json.loads((FIXTURE_DIRECTORY / "kernel_machine.json").read_text())
    for fit, expected in zip(result.learners, expected_predictions, strict=True):
        np.testing.assert_allclose(fit.predict(result.sample.x[:8]), expected, rtol=1e-6)
        assert "Nyström" in fit.name


@pytest.mark.parametrize(("version", "expected_strength"), [(1, 0), (2, None)])
def test_network_of_format_1_has_no_weight_decay(version, expected_strength):
    scene_text = 'standardize = false\nlearners = [{ family = { kind = "network" } }]'
    (scene,) = loads(f"format = {version}\n[[scenes]]\n{scene_text}").scenes
    assert scene.learners[0].family.strength == expected_strength
