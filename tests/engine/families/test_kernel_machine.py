"""Kernel machines, compared with scikit-learn."""

import numpy as np
import pytest
from sklearn.gaussian_process.kernels import RBF, DotProduct, Matern
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import KernelCenterer
from sklearn.svm import SVC, SVR
from support.fitting import fit_family
from support.synthetic_samples import draw_uniform_queries, make_sine_sample

from engine.core.errors import Refusal
from engine.core.random_streams import RandomStreams
from engine.core.sample import SampleShape
from engine.families.kernel_machine import KernelMachine
from engine.families.kernel_solver import compute_squared_norm
from engine.families.polynomial import Polynomial
from engine.models.base import build_grid_points
from engine.models.losses import EpsilonInsensitiveLoss, HingeLoss, LogisticLoss, SquaredLoss

DEFAULT_STRENGTH = 0.003  # the documented automatic λ in classification
BANDWIDTH = 0.4
REFERENCE_KERNELS = {
    "gaussian": RBF(BANDWIDTH),
    "matern": Matern(BANDWIDTH, nu=1.5),
    "laplace": Matern(BANDWIDTH, nu=0.5),
    "polynomial": (BANDWIDTH**-2 * DotProduct(BANDWIDTH)) ** 3,
    "linear": BANDWIDTH**-2 * DotProduct(0, "fixed"),
}


@pytest.mark.parametrize("input_count", [1, 2])
@pytest.mark.parametrize("kernel", REFERENCE_KERNELS)
def test_kernel_ridge_matches_sklearn(kernel, input_count):
    sample = make_sine_sample(70, input_count)
    query_points = draw_uniform_queries(input_count)
    k = REFERENCE_KERNELS[kernel]
    # Centring the kernel and the outputs leaves the intercept unpenalized.
    centre_kernel, y_mean = KernelCenterer().fit(k(sample.x)).transform, sample.y.mean()
    gram = centre_kernel(k(sample.x))
    reference = KernelRidge(alpha=70 * 0.01, kernel="precomputed").fit(gram, sample.y - y_mean)
    family = KernelMachine(kernel=kernel, bandwidth=BANDWIDTH)
    (model,), (norm,), _ = family.fit_path("l2", [0.01], sample, SquaredLoss(), RandomStreams(0))
    expected = y_mean + reference.predict(centre_kernel(k(query_points, sample.x)))
    np.testing.assert_allclose(model.compute_output(query_points), expected, atol=1e-5)
    assert norm == pytest.approx(reference.dual_coef_ @ gram @ reference.dual_coef_)
    hat_matrix = np.linalg.solve(gram + 0.7 * np.eye(70), gram)
    assert model.complexity == pytest.approx(1 + hat_matrix.trace())


@pytest.mark.parametrize("kernel", REFERENCE_KERNELS)
def test_svc_and_svr_match_sklearn(kernel):
    family = KernelMachine(kernel=kernel, bandwidth=BANDWIDTH, strength=0.01)
    k = REFERENCE_KERNELS[kernel]
    settings = {"C": 1 / (2 * 61 * 0.01), "kernel": k, "tol": 1e-8}
    query_points = draw_uniform_queries(2, 1)
    sample = make_sine_sample(61, 2, class_count=2)
    scores = fit_family(family, sample, HingeLoss()).compute_output(query_points)
    reference = SVC(**settings).fit(sample.x, sample.y)
    # libsvm caches the kernel in single precision, hence the tolerance.
    np.testing.assert_allclose(
        scores[:, 1] - scores[:, 0], reference.decision_function(query_points), atol=2e-4
    )
    sample = make_sine_sample(61, 2)
    reference = SVR(epsilon=0.2, **settings).fit(sample.x, sample.y)
    model = fit_family(family, sample, EpsilonInsensitiveLoss(epsilon=0.2))
    np.testing.assert_allclose(
        model.compute_output(query_points), reference.predict(query_points), atol=2e-4
    )


@pytest.mark.parametrize("kernel", REFERENCE_KERNELS)
def test_features_and_unspanned_variance_reconstruct_kernel(kernel):
    sample = make_sine_sample(12, 2)
    query_points = draw_uniform_queries(2)
    k = REFERENCE_KERNELS[kernel]
    basis = KernelMachine(kernel=kernel, bandwidth=BANDWIDTH).build_basis(sample)
    cross_kernel = k(sample.x, query_points)
    products = basis.compute_features(sample.x)[1:].T @ basis.compute_features(query_points)[1:]
    np.testing.assert_allclose(products, cross_kernel, atol=1e-14 * np.abs(cross_kernel).max())
    spanned_variance = (cross_kernel * (np.linalg.pinv(k(sample.x), 1e-12) @ cross_kernel)).sum(
        axis=0
    )
    unspanned_variance = basis.compute_residual_variance(
        query_points, basis.compute_features(query_points)
    )
    np.testing.assert_allclose(
        unspanned_variance, k.diag(query_points) - spanned_variance, atol=1e-6
    )


def test_narrow_polynomial_kernel_matches_least_squares_until_refused():
    sample, query_points = make_sine_sample(60, 2), draw_uniform_queries(2)
    model = fit_family(KernelMachine(kernel="polynomial", bandwidth=0.02, strength=1e-4), sample)
    np.testing.assert_allclose(
        model.compute_output(query_points),
        fit_family(Polynomial(), sample).compute_output(query_points),
        atol=1e-4,
    )
    assert not model.notes
    with pytest.raises(Refusal, match="rounding"):
        fit_family(KernelMachine(kernel="polynomial", bandwidth=0.02, strength=1e-8), sample)
    with pytest.raises(Refusal, match="too large"):
        fit_family(KernelMachine(kernel="polynomial", bandwidth=1e-20, degree=8), sample)


def test_size_limit_and_approximation_are_reported():
    assert "2,000" in KernelMachine().get_validation_error(SampleShape("regression", 100_000, 1))
    assert not fit_family(KernelMachine(), make_sine_sample(2000, 1)).notes
    (note,) = fit_family(
        KernelMachine(kernel="laplace", method="nystrom"), make_sine_sample(520, 1)
    ).notes
    assert "approximation" in note


def test_automatic_method_approximates_only_where_exact_is_refused():
    family, sample = KernelMachine(kernel="laplace"), make_sine_sample(1010, 1)
    assert "Nyström" not in family.format_fit_caption(fit_family(family, sample))
    arguments = "l2", [0.1, 0.01], sample, SquaredLoss(), RandomStreams(0)
    model = family.fit_path(*arguments).models[0]
    assert model.basis.size == 501 and family.format_fit_caption(model).endswith("Nyström")
    with pytest.raises(Refusal, match=r"1,010 centres.*Nyström"):
        KernelMachine(kernel="laplace", method="exact").fit_path(*arguments)


@pytest.mark.parametrize("kernel", ["gaussian", "laplace"])
def test_kernel_ridge_is_exact_at_high_rank(kernel):
    sample, query_points = make_sine_sample(700, 5), draw_uniform_queries(5, 1)
    k = REFERENCE_KERNELS[kernel]
    centre_kernel, y_mean = KernelCenterer().fit(k(sample.x)).transform, sample.y.mean()
    reference = KernelRidge(alpha=700 * DEFAULT_STRENGTH, kernel="precomputed")
    reference.fit(centre_kernel(k(sample.x)), sample.y - y_mean)
    model = fit_family(KernelMachine(kernel=kernel, bandwidth=BANDWIDTH), sample)
    expected = y_mean + reference.predict(centre_kernel(k(query_points, sample.x)))
    np.testing.assert_allclose(model.compute_output(query_points), expected, atol=1e-9)
    assert model.basis.size == 701 and not model.notes
    np.testing.assert_allclose(
        model.compute_training_output(sample), model.compute_output(sample.x)
    )
    # A path takes the other route, through the pivoted factorization.
    family = KernelMachine(kernel=kernel, bandwidth=BANDWIDTH)
    (path_model,), (norm,), _ = family.fit_path(
        "l2", [DEFAULT_STRENGTH], sample, SquaredLoss(), RandomStreams(0)
    )
    np.testing.assert_allclose(path_model.compute_output(query_points), expected, atol=1e-9)
    np.testing.assert_allclose(model.predict_leave_one_out(), path_model.predict_leave_one_out())
    assert compute_squared_norm(model) == pytest.approx(norm)
    assert model.complexity == pytest.approx(path_model.complexity)


@pytest.mark.parametrize("kernel", REFERENCE_KERNELS)
def test_residual_draws_in_two_inputs_have_conditional_covariance(kernel):
    sample, k = make_sine_sample(5, 2), REFERENCE_KERNELS[kernel]
    axes = np.array([-1.2, 0.1, 0.2]), np.array([0.3, 0.5])
    basis = KernelMachine(kernel=kernel, bandwidth=BANDWIDTH).build_basis(sample)
    draws = basis.draw_residual_functions(1500, axes, RandomStreams(0))
    x, nodes = (points - sample.x.mean(axis=0) for points in (sample.x, build_grid_points(axes)))
    expected = k(nodes) - k(nodes, x) @ np.linalg.pinv(k(x), 1e-12) @ k(x, nodes)
    scales = np.sqrt(np.abs(np.diag(expected))) + 1e-5
    assert (np.abs(draws.T @ draws / 1500 - expected) < 0.15 * np.outer(scales, scales)).all()


@pytest.mark.parametrize("class_count", [2, 8])
def test_kernel_logistic_regression_matches_sklearn(class_count):
    sample = make_sine_sample(64, 2, class_count)
    family = KernelMachine(kernel="matern", bandwidth=BANDWIDTH)
    cholesky_factor = np.linalg.cholesky(REFERENCE_KERNELS["matern"](sample.x))
    reference = LogisticRegression(alpha=2 * 64 * DEFAULT_STRENGTH, solver="newton-cg", tol=1e-10)
    reference.fit(cholesky_factor, sample.y)
    model = fit_family(family, sample, LogisticLoss())
    probabilities = model.to_probabilities(model.compute_output(sample.x))
    np.testing.assert_allclose(probabilities, reference.predict_proba(cholesky_factor), atol=1e-6)
    assert compute_squared_norm(model) == pytest.approx(np.square(reference.coef_).sum(), rel=1e-5)


def test_multiclass_hinge_objective_matches_one_vs_rest_svc():
    sample, k = make_sine_sample(64, 2, class_count=8), REFERENCE_KERNELS["gaussian"]
    family = KernelMachine(bandwidth=BANDWIDTH)
    model = fit_family(family, sample, HingeLoss())
    expected_objective = 0
    for label in range(8):
        y = np.where(sample.y == label, 1, -1)
        reference = SVC(C=1 / (2 * 64 * DEFAULT_STRENGTH), kernel=k, tol=1e-8).fit(sample.x, y)
        (alpha,), gram = reference.dual_coef_, k(sample.x[reference.support_])
        expected_objective += np.maximum(1 - y * reference.decision_function(sample.x), 0).mean()
        expected_objective += DEFAULT_STRENGTH * alpha @ gram @ alpha
    loss = HingeLoss().compute_losses(sample.task, sample.y, model.compute_output(sample.x)).mean()
    assert loss + DEFAULT_STRENGTH * compute_squared_norm(model) == pytest.approx(
        expected_objective, rel=1e-5
    )
