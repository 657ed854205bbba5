"""Lifetime of the samples that the runner caches."""

import gc
import tracemalloc
import weakref
from collections import deque
from copy import replace

import numpy as np
import pytest

from engine.experiments.runner import ExperimentRunner
from engine.studies.scheduler import run_series
from engine.studies.study import Study
from fdgui import Points, experiment


@pytest.mark.parametrize("principle", ["erm", "penalization", "resampling"])
def test_previous_sample_is_freed_without_garbage_collection(principle):
    runner, samples = ExperimentRunner(), []
    gc.disable()
    try:
        for seed in range(5):
            scene = experiment(seed=seed, learners=[{"principle": {"kind": principle}}])
            samples.append(weakref.ref(list(runner.run(scene))[-1].sample))
        assert samples[0]() is None
    finally:
        gc.enable()


def make_table_scene(n, input_count, **fields):
    x = np.random.default_rng(0).normal(size=(n, input_count))
    points = Points.from_arrays(x, x.sum(axis=1), task="regression")
    return experiment(data=points, learners=[{"family": {"degree": 1}}], **fields)


def run_study(scene, runner):
    with runner.cache.activate():
        study = Study(scene, runner, for_plot=True)
        deque(run_series([study.main_series, *study.sweep_series]), maxlen=0)


@pytest.mark.parametrize("irrelevant", [0, 1], ids=["same points", "new points for each seed"])
def test_memory_levels_off_when_a_table_is_swept_with_new_seeds(irrelevant):
    scene = make_table_scene(
        5000, 19, irrelevant=irrelevant, study={"repeats": 2, "sweep": "data.n"}
    )
    table_bytes = scene.data.rows.array.nbytes
    runner, traced_bytes = ExperimentRunner(), []
    runner.cache.max_bytes = 2 * table_bytes
    run_study(scene, runner)  # imports allocate too
    tracemalloc.start()
    try:
        for seed in range(2, 10):
            run_study(replace(scene, seed=seed), runner)
            runner.cache.trim()
            traced_bytes.append(tracemalloc.get_traced_memory()[0])
        runner.clear()
        cleared_bytes = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    # One copy of the points for each of the 12 sweep values would be 12 tables for each seed.
    assert max(traced_bytes) < runner.cache.max_bytes + 2 * table_bytes
    assert cleared_bytes < table_bytes


def test_folds_and_repetitions_leave_no_entries():
    learners = [{"family": {"kind": "neighbours"}, "principle": {"kind": "resampling"}}]
    scene = experiment(data={"kind": "engel"}, learners=learners, study={"repeats": 3})
    runner = ExperimentRunner()
    *_, snapshot = runner.run(scene)
    run_study(scene, runner)
    assert {sample for sample, _ in runner.cache._entries} == {None, snapshot.sample}
