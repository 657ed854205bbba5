"""Plug-in classifiers, which fit one density per class."""

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB
from support.fitting import fit_with_default_loss
from support.synthetic_samples import draw_correlated_points, make_labelled_sample

from engine.core.errors import Refusal
from engine.core.sample import SampleShape
from engine.families.discriminant import Discriminant
from engine.families.gaussian import GaussianDensity
from engine.families.histogram import Histogram
from engine.families.kde import KernelDensity
from engine.families.laplace import LaplaceDensity
from engine.families.plug_in_classifier import PlugInClassifier
from engine.families.uniform import UniformDensity
from engine.models.losses import LogDensityLoss
from engine.principles.resampling import Resampling


def test_gaussian_plug_in_matches_naive_bayes_and_quadratic_discriminant():
    sample, query_points = make_labelled_sample([40, 15, 25], 2), draw_correlated_points(100, 2, 1)
    naive_bayes = fit_with_default_loss(
        PlugInClassifier(density=GaussianDensity(covariance="diagonal")), sample
    )
    reference = GaussianNB(var_smoothing=0).fit(sample.x, sample.y)
    np.testing.assert_allclose(
        naive_bayes.compute_output(query_points), reference.predict_joint_log_proba(query_points)
    )
    np.testing.assert_allclose(
        fit_with_default_loss(
            PlugInClassifier(density=GaussianDensity()), sample
        ).compute_components(query_points),
        fit_with_default_loss(Discriminant(covariance="separate"), sample).compute_components(
            query_points
        ),
    )


@pytest.mark.parametrize("kernel", ["gaussian", "box"])
def test_closed_form_leave_one_out_matches_refitting(kernel):
    sample = make_labelled_sample([12, 1, 0, 9], 2)
    family = PlugInClassifier(density=KernelDensity(bandwidth=0.3, kernel=kernel))
    refits = [
        fit_with_default_loss(family, sample.take_rows(np.arange(sample.n) != i)).compute_output(
            sample.x[i, None]
        )[0]
        for i in range(sample.n)
    ]
    np.testing.assert_allclose(
        fit_with_default_loss(family, sample).predict_leave_one_out(), refits
    )


@pytest.mark.parametrize("density", [UniformDensity(), Histogram(), KernelDensity(kernel="box")])
def test_posterior_equals_prior_where_all_densities_are_zero(density):
    model = fit_with_default_loss(
        PlugInClassifier(density=density), make_labelled_sample([10, 30, 0], 1)
    )
    probabilities = model.to_probabilities(model.compute_output(np.array([[50.0]])))
    np.testing.assert_allclose(probabilities, [[0.25, 0.75, 0]], atol=1e-9)
    assert "commonest" in model.notes[0] and "“2”" in model.notes[1]


def test_refusal_names_class_that_cannot_be_fitted():
    with pytest.raises(Refusal, match="Class “1”"):
        fit_with_default_loss(
            PlugInClassifier(density=LaplaceDensity()), make_labelled_sample([10, 1], 1)
        )


@pytest.mark.parametrize(
    ("density", "input_count", "expected"),
    [
        (KernelDensity(), 1, True),
        (LaplaceDensity(), 2, False),
        (GaussianDensity(), 1, False),
        (GaussianDensity(), 2, True),
    ],
)
def test_model_selection_requires_density_of_variable_complexity(density, input_count, expected):
    family, shape = PlugInClassifier(density), SampleShape("classification", 50, input_count, 2)
    error = Resampling().get_validation_error(family, LogDensityLoss(), shape)
    assert (error is None) == expected
