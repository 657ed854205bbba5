"""A fit with its 10-fold validation, on random tables, against the same work in a peer library.

Each module of `table_cases` has `generate_cases(rng)`, which draws shapes and settings from `rng`.
"""

import pkgutil
import warnings
import zlib
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import click
import numpy as np
from benchmarks.case import BenchmarkCase
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.model_selection import cross_val_predict

import fdgui
from engine.core.random_streams import RandomStreams
from engine.core.splitting import split_folds
from engine.evaluation.error_rates import get_error_rate_integrator
from engine.models.base import Model


def draw_size(rng, low, high):
    """Return a log-uniform integer from `low` to `high`."""
    return round(low * (high / low) ** rng.random())


def draw_table(rng, n, input_count, class_count=0):
    """Return correlated inputs, and a noisy nonlinear output or class."""
    mixing = np.eye(input_count) + rng.normal(0, 0.3 / input_count**0.5, (input_count,) * 2)
    x = rng.normal(size=(n, input_count)) @ mixing
    first, second = rng.normal(0, input_count**-0.5, (2, input_count, max(class_count, 1)))
    scores = x @ first + np.sin(2 * x @ second)
    if class_count:
        return x, (2 * scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    return x, scores[:, 0] + 0.3 * rng.standard_t(4, n)


def compute_spread(y):
    """Return the robust scale of `y` from which the engine derives its default δ, ε and λ."""
    return np.quantile(np.abs(y - np.median(y)), 0.8, method="lower") / 1.2815515655


def build_validation_case(name, target, task, x, y, learner, estimator, tolerance=1e-6):
    """Return a case that compares the cross-validated risks of `learner` and `estimator`."""
    data = fdgui.Points.from_arrays(x, y, task=task)
    scene = fdgui.experiment(task=task, data=data, learners=[learner])
    folds = split_folds(scene.sample_config.draw_sample(), 10, RandomStreams(1), "assessment")
    splits = [(np.delete(np.arange(len(x)), rows), rows) for rows in folds]

    def run_peer():
        clone(estimator).fit(x, y).predict(x)
        predictions = cross_val_predict(estimator, x, y, cv=splits)
        return np.mean(predictions != y if task == "classification" else (predictions - y) ** 2)

    classes = f", {len(data.classes)} classes" if data.classes else ""
    return BenchmarkCase(
        f"{name}, {len(x):,} × {x.shape[1]}{classes}",
        target,
        lambda: fdgui.fit(scene).learners[0].cross_validated_risk,
        {type(estimator).__name__: run_peer},
        tolerance,
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class PeerClassifier(Model):
    """Adapts a fitted two-class `estimator` to the engine's integrator of error rates."""

    estimator: object

    def compute_output(self, x):
        return np.eye(2)[self.estimator.predict(x)]


def build_repeat_case(name, n, learner, estimator, repeats=40):
    """Both sides fit the same samples, and reach the same accuracy with the same integrator."""
    scene = fdgui.experiment(task="classification", data={"n": n}, learners=[learner])
    config = scene.sample_config

    def compute_peer_risk(repetition):
        sample = config.draw_sample(repetition)
        model = PeerClassifier(estimator=clone(estimator).fit(sample.x, sample.y), complexity=0)
        excess_risk = get_error_rate_integrator(config.truth).integrate(model).value
        return config.truth.irreducible_risk + excess_risk

    def run_peer():
        # The peer's predictions release the GIL, and threads share the integrator's tables.
        parallel = Parallel(n_jobs=-1, prefer="threads")
        return np.median(parallel(map(delayed(compute_peer_risk), range(1, repeats + 1))))

    return BenchmarkCase(
        f"{name}, Repeat, {repeats} samples of {n}",
        2,
        lambda: fdgui.study(scene, repeats).learners[0].median_risk,
        {"scikit-learn on all cores": run_peer},
        1e-3,
    )


def measure_cases(seed, name_filter, measure_ms):
    """Yield (case, peer, engine ms, peer ms, target), after checking that the answers agree."""
    for module in pkgutil.iter_modules([str(Path(__file__).with_name("table_cases"))]):
        rng = np.random.default_rng([seed, zlib.crc32(module.name.encode())])
        for case in import_module(f"benchmarks.table_cases.{module.name}").generate_cases(rng):
            if name_filter.lower() in case.name.lower():
                yield from _measure_case(case, measure_ms)


def _measure_case(case, measure_ms):
    result, engine_ms = np.asarray(case.run_engine(), float), measure_ms(case.run_engine)
    for name, run_peer in case.references.items():
        with warnings.catch_warnings(action="ignore"):
            error = np.linalg.norm(result - run_peer()) / np.linalg.norm(result)
            if not error <= case.tolerance:
                raise click.ClickException(f"{case.name}: {name} differs by {error:.2g}.")
            yield case.name, name, engine_ms, measure_ms(run_peer), case.target_speedup
