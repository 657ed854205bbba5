"""The 3-D figures show the quantities that their axes name."""

import numpy as np
import pytest
from pytest import approx
from scipy.stats import multivariate_normal, norm
from sklearn.linear_model import LogisticRegression

from engine.experiments.runner import ExperimentRunner
from fdgui.document.schema import experiment
from fdgui.figures.marks import Line, Markers, Surface
from fdgui.figures.view_updates import generate_view_updates

CLASSES = [
    {"mean": [-1, 0], "covariance": [[1, 0.4], [0.4, 0.8]], "prior": 0.2},
    {"mean": [1, 0.5], "covariance": [[0.6, 0], [0, 1.2]], "prior": 0.8},
]
GAUSSIANS = {"kind": "gaussians", "n": 100, "classes": CLASSES}


def compute_figures(view=None, **fields):
    """Return the sample, the main figure and the side figures of a 3-D scene."""
    scene = experiment(**fields, view={"projection": "3d", **(view or {})})
    updates = list(generate_view_updates(scene, (600, 400), ExperimentRunner()))
    main_figure = updates[0].main.grid.figures[0]
    return updates[0].snapshot.sample, main_figure, updates[-1].side.plots.grid.figures


def find_surface(figure):
    """Return the surface of `figure`, and its nodes shaped (rows, columns, 2)."""
    (surface,) = (mark for mark in figure.marks if isinstance(mark, Surface))
    return surface, np.dstack(np.meshgrid(surface.x, surface.y))


def test_true_surface_is_prior_times_class_density():
    _, figure, _ = compute_figures({"surface": "truth"}, task="classification", data=GAUSSIANS)
    surface, nodes = find_surface(figure)
    expected = [
        c["prior"] * multivariate_normal(c["mean"], c["covariance"]).pdf(nodes) for c in CLASSES
    ]
    assert surface.heights == approx(np.dstack(expected))
    assert figure.z.range[1] > np.max(expected) > 0.7 * figure.z.range[1]


def test_blob_class_densities_integrate_to_their_priors():
    _, figure, _ = compute_figures(
        {"surface": "truth"}, task="classification", data={"kind": "moons"}
    )
    surface, _ = find_surface(figure)
    masses = np.trapezoid(np.trapezoid(surface.heights, surface.y, axis=0), surface.x, axis=0)
    assert masses == approx([0.5, 0.5], abs=0.002)


def test_discriminant_surface_is_fitted_prior_times_density():
    learners = [{"family": {"kind": "discriminant", "covariance": "separate"}}]
    sample, figure, _ = compute_figures(task="classification", data=GAUSSIANS, learners=learners)
    surface, nodes = find_surface(figure)
    for label in (0, 1):
        x = sample.x[sample.y == label]
        density = multivariate_normal(x.mean(axis=0), np.cov(x.T, bias=True)).pdf(nodes)
        assert surface.heights[..., label] == approx(len(x) / sample.n * density)


def test_classifier_without_densities_shows_probabilities():
    learners = [{"family": {"kind": "polynomial", "degree": 1}}]
    sample, figure, _ = compute_figures(task="classification", data=GAUSSIANS, learners=learners)
    surface, nodes = find_surface(figure)
    reference = LogisticRegression(alpha=0, tol=1e-10).fit(sample.x, sample.y)
    expected = reference.predict_proba(nodes.reshape(-1, 2))
    assert surface.heights.reshape(-1, 2) == approx(expected, abs=1e-4)
    assert "P(class | x)" in figure.z.label


def test_regression_stems_join_the_points_to_the_plane():
    sample, figure, _ = compute_figures(
        {"residuals": True}, data={"formula": "x1 + x2^2"}, learners=[{"family": {"degree": 1}}]
    )
    design = np.column_stack([np.ones(sample.n), sample.x])
    coefficients = np.linalg.lstsq(design, sample.y)[0]
    surface, nodes = find_surface(figure)
    assert surface.heights[..., 0] == approx(coefficients[0] + nodes @ coefficients[1:])
    (points,) = (mark for mark in figure.marks if isinstance(mark, Markers))
    assert points.z == approx(sample.y)
    (stems,) = (m for m in figure.marks if isinstance(m, Line) and m.legend == "Residuals")
    heights = stems.z.reshape(sample.n, -1)
    assert heights[:, 0] == approx(sample.y)
    assert heights[:, -2] == approx(design @ coefficients)


def test_histogram_boxes_have_unit_volume():
    learners = [{"family": {"kind": "histogram"}}]
    view = {"x": (-9, 9), "y": (-9, 9)}
    _, figure, _ = compute_figures(view, task="density", data=GAUSSIANS, learners=learners)
    surface, _ = find_surface(figure)
    assert surface.is_stepped
    assert np.trapezoid(np.trapezoid(surface.heights[..., 0], surface.x), surface.y) == approx(1)


def test_panels_share_the_vertical_range():
    view = {"projection": "3d", "vary": "learners.0.family.bandwidth", "values": [0.2, 2]}
    learners = [{"family": {"kind": "kde"}}]
    scene = experiment(task="density", data=GAUSSIANS, learners=learners, view=view)
    updates = generate_view_updates(scene, (300, 200), ExperimentRunner())
    narrow, wide = [update.main for update in updates if update.main][-1].grid.figures
    assert narrow.z.range == wide.z.range
    assert narrow.z.range[1] > find_surface(narrow)[0].heights.max()


def test_likelihood_surface_is_the_log_likelihood():
    learners = [{"family": {"kind": "gaussian"}, "principle": {"kind": "ml"}}]
    sample, main_figure, (figure,) = compute_figures(
        {"picture": "likelihood"}, task="density", learners=learners
    )
    surface, nodes = find_surface(figure)
    expected = norm.logpdf(sample.x[:, 0], nodes[..., :1], nodes[..., 1:]).sum(axis=-1)
    assert surface.heights[..., 0] == approx(expected, rel=1e-4)
    assert figure.z.range[0] < expected.max() < figure.z.range[1]
    assert main_figure.z is None


@pytest.mark.parametrize(
    "fields", [{}, {"task": "quantization"}, {"task": "classification", "data": {"kind": "iris"}}]
)
def test_main_plot_is_3d_only_for_a_function_of_two_inputs(fields):
    sample, figure, _ = compute_figures(**fields)
    assert (figure.z is not None) == (sample.input_count == 2 and sample.task != "quantization")
