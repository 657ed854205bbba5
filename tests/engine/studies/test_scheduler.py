"""Studies that use worker processes."""

import os
import subprocess
import sys
import threading
import time
from collections import deque
from concurrent.futures import BrokenExecutor
from contextlib import closing
from functools import partial

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import fdgui
from engine.core.errors import Refusal
from engine.experiments.runner import ExperimentRunner
from engine.studies import scheduler, worker_pool
from engine.studies.study import Study

SCRIPT = """
import os, sys, time
import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
import fdgui
from engine.studies import scheduler

print("script started", flush=True)
scheduler._MIN_SECONDS_TO_START, parent_id = 0, os.getpid()

class SlowMean(RegressorMixin, BaseEstimator):
    def fit(self, x, y):
        if os.getpid() != parent_id:
            print("worker started", flush=True)
            time.sleep(100)
        time.sleep(0.02)
        return self

    def predict(self, x):
        return np.zeros(len(x))

fdgui.study(fdgui.experiment(learners=[{"family": fdgui.wrap_estimator(SlowMean())}]), 10_000)
"""


@pytest.fixture(scope="module")
def pool():
    """Return a pool with two ready workers."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("FDGUI_WORKERS", "2")
        shared_pool = worker_pool.acquire_pool(scheduler.__name__)
    deadline = time.monotonic() + 60
    while shared_pool.ready_count < 2 and time.monotonic() < deadline:
        time.sleep(0.01)
    yield shared_pool
    shared_pool.release(aborts_tasks=True)


def collect_statistics(scene):
    study = Study(scene, ExperimentRunner(), for_plot=True)
    all_series = [study.main_series, *study.sweep_series]
    deque(scheduler.run_series(all_series), maxlen=0)
    return [
        (
            s.get_score_matrix(),
            s.get_subrule_deviations(),
            tuple(s.error_moments),
            tuple(s.grid_moments),
            [(str(key), model.compute_output(study._sample.x)) for key, model in s.examples],
            s.failures,
            s.notes,
        )
        for series in all_series
        for s in series.statistics
    ]


def run_with_workers(scene, pool, monkeypatch):
    """Assert that workers do not change the statistics, and return the workers' futures."""
    expected, futures, submit = collect_statistics(scene), [], pool.submit
    monkeypatch.setenv("FDGUI_WORKERS", "2")
    monkeypatch.setattr(scheduler, "_MIN_SECONDS_TO_REUSE", 0)
    monkeypatch.setattr(pool, "submit", lambda task: futures.append(submit(task)) or futures[-1])
    np.testing.assert_equal(collect_statistics(scene), expected)
    return futures


@pytest.mark.parametrize(
    "fields",
    [
        # Batched and separate fits, with a learner that every series of the sweep shares.
        {
            "learners": [{}, {"family": {"kind": "network", "epochs": 3}}],
            "study": {"repeats": 45, "sweep": "learners.0.family.degree", "values": [0, 2]},
        },
        {"data": {"n": 5000}, "study": {"repeats": 90}},
        {"task": "classification", "data": {"kind": "iris"}, "study": {"repeats": 20}},
    ],
)
def test_workers_give_identical_statistics(fields, pool, monkeypatch):
    futures = run_with_workers(fdgui.experiment(**fields), pool, monkeypatch)
    assert futures
    assert not any(future.exception() for future in futures)


def test_unpicklable_estimator_runs_in_the_parent_process(pool, monkeypatch):
    lock = threading.Lock()

    class LockedRidge(Ridge):
        def fit(self, x, y):
            with lock:
                return super().fit(x, y)

    learners = [{"family": fdgui.wrap_estimator(LockedRidge())}]
    scene = fdgui.experiment(learners=learners, study={"repeats": 8})
    assert not run_with_workers(scene, pool, monkeypatch)


def test_failed_segments_are_repeated_in_the_parent_process(pool, monkeypatch):
    monkeypatch.setattr(scheduler._SeriesQueue, "_payload", b"not a pickle")
    learners = [{"family": {"kind": "network", "epochs": 3}}]
    scene = fdgui.experiment(learners=learners, study={"repeats": 20})
    futures = run_with_workers(scene, pool, monkeypatch)
    assert futures
    assert all(future.exception() for future in futures)


def test_closing_a_study_aborts_long_tasks(pool, monkeypatch):
    monkeypatch.setenv("FDGUI_WORKERS", "2")
    monkeypatch.setattr(scheduler._SeriesQueue, "repetition_seconds", 100.0)
    monkeypatch.setattr(pool, "_user_count", 0)  # the study is the only user
    futures = [pool.submit(partial(time.sleep, 100)) for _ in range(2)]
    series = Study(fdgui.experiment(), ExperimentRunner()).main_series
    while not all(future.running() for future in futures):
        time.sleep(0.01)
    with closing(scheduler.run_series([series])) as steps:
        next(steps)
    assert all(isinstance(future.exception(timeout=20), BrokenExecutor) for future in futures)


def test_short_study_starts_no_pool(monkeypatch):
    worker_pool.stop_pool()
    monkeypatch.setattr(scheduler, "acquire_pool", lambda _: pytest.fail("A pool was requested."))
    assert fdgui.study(fdgui.experiment()).repeats == 1000


def test_invalid_worker_count_is_refused(monkeypatch):
    monkeypatch.setenv("FDGUI_WORKERS", "-1")
    with pytest.raises(Refusal, match="FDGUI_WORKERS must be an integer"):
        worker_pool.acquire_pool(scheduler.__name__)


def test_workers_of_an_unguarded_script_exit_when_it_is_killed(tmp_path):
    (path := tmp_path / "script.py").write_text(SCRIPT)
    with subprocess.Popen(
        [sys.executable, path],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env={**os.environ, "FDGUI_WORKERS": "1"},
    ) as process:
        try:
            lines = [process.stdout.readline() for _ in range(2)]
        finally:
            process.kill()
        # The pipe closes only when every child process, which inherits it, has exited.
        remaining_output, _ = process.communicate(timeout=30)
    assert (lines, remaining_output) == (["script started\n", "worker started\n"], "")
