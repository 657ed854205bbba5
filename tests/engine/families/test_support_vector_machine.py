"""The kernel machine's dual solver, compared with libsvm and with the primal solver."""

import pickle
from copy import replace

import numpy as np
import pytest
from sklearn.svm import SVC, SVR
from support.fitting import fit_family
from support.synthetic_samples import draw_uniform_queries, make_sine_sample

from engine.core.cache import ResultCache
from engine.core.splitting import open_fold
from engine.families.kernel_machine import KernelMachine
from engine.families.kernel_solver import compute_squared_norm
from engine.families.support_vector_machine import SupportVectorModel
from engine.models.losses import AbsoluteLoss, EpsilonInsensitiveLoss, HingeLoss, HuberLoss
from engine.solvers import kernel_dual

PROBLEMS = {
    "hinge": (HingeLoss(), 2),
    "one-vs-rest": (HingeLoss(), 4),
    "epsilon": (EpsilonInsensitiveLoss(epsilon=0.2), 0),
    "absolute": (AbsoluteLoss(), 0),
    "huber": (HuberLoss(delta=0.3), 0),
}
each_problem = pytest.mark.parametrize(("loss", "class_count"), PROBLEMS.values(), ids=PROBLEMS)


@pytest.mark.parametrize("bandwidth", [0.15, 1.5])  # most points are free, and few are
def test_large_fits_match_libsvm(bandwidth):
    n, query_points = 600, draw_uniform_queries(4, 1)
    family = KernelMachine(bandwidth=bandwidth, strength=3e-4)
    settings = {"C": 1 / (2 * n * 3e-4), "gamma": 0.5 / bandwidth**2, "tol": 1e-8}
    sample = make_sine_sample(n, 4, class_count=2)
    model, reference = fit_family(family, sample, HingeLoss()), SVC(**settings)
    expected = reference.fit(sample.x, sample.y).decision_function(query_points)
    actual = np.diff(model.compute_output(query_points))[:, 0]
    np.testing.assert_allclose(actual, expected, atol=1e-4)
    assert model.basis.size - 1 == len(reference.support_)
    sample = make_sine_sample(n, 4)
    model = fit_family(family, sample, EpsilonInsensitiveLoss(epsilon=0.2))
    expected = SVR(epsilon=0.2, **settings).fit(sample.x, sample.y).predict(query_points)
    np.testing.assert_allclose(model.compute_output(query_points), expected, atol=1e-4)


@each_problem
@pytest.mark.parametrize("strength", [1e-6, 0.01])
@pytest.mark.parametrize("has_duplicates", [False, True])
def test_dual_fit_matches_primal_fallback(loss, class_count, strength, has_duplicates, monkeypatch):
    sample = make_sine_sample(50, 2, class_count)
    sample = sample.take_rows(np.arange(61) % 50) if has_duplicates else sample
    family = KernelMachine(kernel="matern", bandwidth=0.5, strength=strength)
    model = pickle.loads(pickle.dumps(fit_family(family, sample, loss)))
    monkeypatch.setattr(kernel_dual, "_MAX_ITERATIONS", 0)
    expected = fit_family(family, sample, loss)
    assert isinstance(model, SupportVectorModel) and not isinstance(expected, SupportVectorModel)
    outputs = [fit.compute_output(sample.x) for fit in (model, expected)]
    np.testing.assert_allclose(*outputs, atol=1e-4)
    assert compute_squared_norm(model) == pytest.approx(compute_squared_norm(expected), rel=1e-4)
    assert model.complexity == pytest.approx(expected.complexity, rel=1e-6)


@each_problem
@pytest.mark.parametrize("settings", [{}, {"bandwidth": 0.5, "strength": 10}], ids=str)
def test_fold_ignores_held_out_rows(loss, class_count, settings):
    """With a strength of 10 no point is free, so an interval of intercepts is optimal."""
    sample, family = make_sine_sample(88, 2, class_count), KernelMachine(**settings)
    rows, query_points = np.argsort(sample.y)[::11], draw_uniform_queries(2)
    x, y = sample.x.copy(), sample.y.copy()
    x[rows], y[rows] = 2 * x[rows], 0 if class_count else 50
    for parent in (sample, replace(sample, x=x, y=y)):
        with ResultCache().activate():
            fit_family(family, parent, loss)
            with open_fold(parent, rows) as (training, _):
                model = fit_family(family, training, loss)
        expected = fit_family(family, replace(training), loss).compute_output(query_points)
        np.testing.assert_allclose(model.compute_output(query_points), expected, atol=1e-6)
        np.testing.assert_allclose(
            model.compute_training_output(training), model.compute_output(training.x), atol=1e-12
        )


def test_absent_class_is_never_predicted():
    sample = make_sine_sample(60, 2, class_count=4)
    sample = sample.take_rows(sample.y != 2)
    model = fit_family(KernelMachine(), sample, HingeLoss())
    assert 2 not in model.compute_output(draw_uniform_queries(2, 5)).argmax(axis=1)
    np.testing.assert_allclose(
        model.compute_training_output(sample), model.compute_output(sample.x)
    )


def test_tube_around_every_point_has_no_support_vectors():
    sample = make_sine_sample(30, 2)
    model = fit_family(KernelMachine(), sample, EpsilonInsensitiveLoss(epsilon=100))
    midrange = (sample.y.min() + sample.y.max()) / 2
    np.testing.assert_allclose(model.compute_output_on_grid((np.arange(3.0),) * 2), midrange)
    np.testing.assert_allclose(model.compute_output(sample.x), midrange)
    assert model.basis.size == model.complexity == 1
