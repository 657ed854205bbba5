"""Principal components as a quantizer."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from support.fitting import fit_with_default_loss
from support.synthetic_samples import draw_correlated_points, make_unlabelled_sample

from engine.families.principal_component import PrincipalComponents


@pytest.mark.parametrize(("input_count", "dimension"), [(2, 1), (5, 1), (5, 3)])
def test_projection_matches_sklearn_pca(input_count, dimension):
    x = draw_correlated_points(80, input_count) + 3
    query_points = draw_correlated_points(30, input_count, 1)
    reference = PCA(dimension).fit(x)
    model = fit_with_default_loss(
        PrincipalComponents(dimension=dimension), make_unlabelled_sample(x, "quantization")
    )
    np.testing.assert_allclose(
        model.compute_output(query_points),
        reference.inverse_transform(reference.transform(query_points)),
    )
    assert not model.notes


def test_equal_eigenvalues_add_non_uniqueness_note():
    square = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
    model = fit_with_default_loss(
        PrincipalComponents(), make_unlabelled_sample(square, "quantization")
    )
    assert "just as well" in model.notes[0]
