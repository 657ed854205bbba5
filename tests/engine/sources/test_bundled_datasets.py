"""The bundled penguins, iris and Engel datasets."""

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from statsmodels.datasets import engel

from engine.core.config import get_field_infos
from engine.core.decoding import validate_config
from engine.core.errors import Refusal
from engine.core.random_streams import RandomStreams
from engine.core.sample import ColumnNames
from engine.sources.datasets import Engel, Iris, Penguins

STREAMS = RandomStreams(0)


@pytest.mark.parametrize(
    ("source_class", "task"),
    [(kind, task) for kind in (Penguins, Iris, Engel) for task in kind.tasks],
)
def test_default_columns_are_valid_for_each_task(source_class, task):
    source = validate_config(source_class.build_default(task))
    assert source.get_validation_error(task) is None
    assert source.draw_sample(task, STREAMS).shape == source.get_shape(task)
    assert task != "regression" or source.get_shape(task).input_count == 1
    assert ("y" in source.get_inactive_fields(source.get_shape(task))) == (task != "regression")
    for field_info in get_field_infos(source_class).values():
        assert field_info.choices == tuple(field_info.hints.options)


def test_penguins_discriminant_error_counts_match_reference():
    sample = Penguins().draw_sample("classification", STREAMS)
    assert sample.names == ColumnNames(
        ("Bill length (mm)", "Bill depth (mm)"), "Species", ("Adelie", "Chinstrap", "Gentoo")
    )
    status_message = Penguins().format_note("classification")
    assert status_message == "342 points; 2 rows with a missing value left out."
    for reference, error_count in (
        (LinearDiscriminantAnalysis, 13),
        (QuadraticDiscriminantAnalysis, 11),
    ):
        predictions = reference().fit(sample.x, sample.y).predict(sample.x)
        assert (predictions != sample.y).sum() == error_count


def test_iris_matches_sklearn():
    reference = load_iris()
    sepals = Iris(x1="sepal_length", x2="sepal_width").draw_sample("classification", STREAMS)
    petals = Iris().draw_sample("density", STREAMS)
    assert np.array_equal(np.hstack([sepals.x, petals.x]), reference.data)
    assert np.array_equal(sepals.y, reference.target)
    assert sepals.names.classes == tuple(reference.target_names)


def test_engel_matches_statsmodels():
    sample = Engel().draw_sample("regression", STREAMS)
    np.testing.assert_allclose(np.column_stack([sample.x, sample.y]), engel.load().data, rtol=1e-15)


def test_invalid_column_selection_is_refused():
    assert "both inputs" in Iris(x2="petal_length").get_validation_error("density")
    assert "an input and the output" in Engel(x2="food").get_validation_error("regression")
    with pytest.raises(Refusal, match="no data for classification"):
        Engel().draw_sample("classification", STREAMS)
