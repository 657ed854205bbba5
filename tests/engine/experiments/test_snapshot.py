"""Run snapshots are plain data."""

import pickle
import pickletools

import numpy as np
import pytest

import fdgui
from engine.experiments.evaluator import CandidateSelection
from engine.experiments.registry import PRINCIPLES, get_validation_error
from engine.experiments.runner import run_experiment


def make_scene(task, kind, **family):
    learner = {"family": {"kind": "polynomial", **family}, "principle": {"kind": kind}}
    return fdgui.experiment(task=task, learners=[learner])


def list_valid_scenes():
    for principle_type in PRINCIPLES:
        for task in ("regression", "classification"):
            scene = make_scene(task, kind := principle_type.get_kind(), degree=2)
            (learner,), shape = scene.learners, scene.sample_config.shape
            if not get_validation_error(shape, learner.family, learner.loss, learner.principle):
                yield pytest.param(scene, id=f"{kind}-{task}")


@pytest.mark.parametrize("scene", list(list_valid_scenes()))
def test_snapshot_survives_pickling(scene):
    *_, snapshot = run_experiment(scene)
    data = pickle.dumps(snapshot)
    pickled_names = {
        argument for _, argument, _ in pickletools.genops(data) if isinstance(argument, str)
    }
    assert not pickled_names & {"ExperimentEvaluator", "ExperimentRunner"}

    sample, restored_snapshot = snapshot.sample, pickle.loads(data)
    original, restored = (s.learner_results[0] for s in (snapshot, restored_snapshot))
    assert restored.risks.empirical == original.risks.empirical
    np.testing.assert_array_equal(
        restored.model.compute_output(sample.x), original.model.compute_output(sample.x)
    )
    if path := original.principle_result.candidate_path:
        restored_path = restored.principle_result.candidate_path
        fold = sample.take_rows(slice(2, None))
        assert restored_path.is_iteration == path.is_iteration
        np.testing.assert_array_equal(
            *(p.refit(fold)[-1].compute_output(sample.x) for p in (path, restored_path))
        )


@pytest.mark.parametrize("name", fdgui.lesson_names())
def test_lesson_snapshots_survive_pickling(name):
    for scene in fdgui.lesson(name).scenes:
        snapshot = next(run_experiment(scene))
        restored = pickle.loads(pickle.dumps(snapshot))
        np.testing.assert_array_equal(restored.sample.x, snapshot.sample.x)


def test_transduction_ignores_manually_set_parameters():
    learner = {"family": {"kind": "polynomial", "degree": 1}, "principle": {"kind": "transduction"}}
    x = np.arange(20.0)
    data = fdgui.Points.from_arrays(x[:, None], (x > 9).astype(int), task="classification")
    scene = fdgui.experiment(task="classification", data=data, learners=[learner])
    (result,) = next(
        run_experiment(scene, CandidateSelection(0, parameters=(0, 1)))
    ).learner_results
    assert result.model is result.principle_result.model
