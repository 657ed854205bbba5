import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score, roc_curve

from engine.diagnostics.classifier_curves import compute_calibration_curve, compute_roc_curve


@pytest.mark.parametrize("decimals", [0, 1, 12])
def test_curves_match_scikit_learn_with_tied_scores(decimals):
    rng = np.random.default_rng(0)
    probabilities = rng.random(300)
    is_positive, scores = rng.random(300) < probabilities, probabilities.round(decimals)
    curve = compute_roc_curve(is_positive, scores)
    np.testing.assert_allclose(curve, roc_curve(is_positive, scores, drop_intermediate=False)[:2])
    assert curve.auc == pytest.approx(roc_auc_score(is_positive, scores))
    means, frequencies, _ = compute_calibration_curve(is_positive, scores, 10)
    expected = calibration_curve(is_positive, scores, n_bins=10, strategy="quantile")
    np.testing.assert_allclose([frequencies, means], expected)


def test_one_class_has_no_roc_curve():
    assert compute_roc_curve(np.ones(3, bool), np.arange(3.0)) is None
