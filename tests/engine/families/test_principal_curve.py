"""The principal curve, against brute force and a closed form."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from support.fitting import fit_with_default_loss
from support.synthetic_samples import make_unlabelled_sample

from engine.families.principal_curve import PrincipalCurve

SIGMA = 0.05


@pytest.fixture
def arc_fit():
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, np.pi, 1000)
    x = np.c_[np.cos(angles), np.sin(angles), 0 * angles] + rng.normal(0, SIGMA, (1000, 3))
    sample = make_unlabelled_sample(x, "quantization")
    return x, angles, fit_with_default_loss(PrincipalCurve(segments=12), sample)


def test_curve_recovers_an_arc(arc_fit):
    x, angles, model = arc_fit
    # The noise in the two directions across the arc remains.
    distortion = np.square(x - model.compute_output(x)).sum(axis=1).mean()
    assert distortion == pytest.approx(2 * SIGMA**2, rel=0.1)
    assert abs(np.corrcoef(model.compute_scores(x), angles)[0, 1]) > 0.995


def test_projection_is_the_nearest_point_of_the_drawn_curve(arc_fit):
    x, _, model = arc_fit
    curve_points = np.linspace(model.vertices[:-1], model.vertices[1:], 300).reshape(-1, 3)
    distances = np.linalg.norm(x - model.compute_output(x), axis=1)
    assert distances == pytest.approx(cdist(x, curve_points).min(axis=1), abs=1e-3)
