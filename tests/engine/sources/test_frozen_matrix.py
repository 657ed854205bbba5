"""Immutability, validation and text serialization of `FrozenMatrix`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from engine.core.decoding import parse_config
from engine.core.errors import Refusal
from engine.core.sample import MAX_POINTS
from engine.sources.frozen_matrix import FrozenMatrix
from engine.sources.points import Points


@given(arrays(float, array_shapes(min_dims=2, max_dims=2), elements=st.floats(-1e15, 1e15)))
def test_matrix_round_trip_through_text(values):
    rows = FrozenMatrix(values)
    parsed_rows = FrozenMatrix.from_text(rows.to_text())
    assert np.array_equal(parsed_rows.array, values)
    assert parsed_rows == rows
    assert hash(parsed_rows) == hash(rows)


def test_matrix_is_immutable_copy_compared_by_value_and_shape():
    values = np.array([[1.0, 2.5], [-0.0, 100.0]])
    rows = FrozenMatrix(values)
    values[0, 0] = 9
    assert rows.to_text() == "1 2.5\n0 100\n"
    assert rows != FrozenMatrix(values)
    assert rows != FrozenMatrix(rows.array.reshape(1, 4))
    assert not rows.array.flags.writeable


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2\n3", "Row 2 has 1 value"),
        ("1 2\n" * 4096 + "3", "Row 4097 has 1 value"),
        ("1 2\n3 four", "Row 2 .*four"),
        ("1 2\n3 inf", "Row 2 holds inf"),
        ("1e200 2", r"Row 1 holds 1e\+200"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_row_error_reports_row_number(text, message):
    with pytest.raises(Refusal, match=f"data.rows: {message}"):
        parse_config({"rows": text}, Points, "data")


def test_too_many_rows_are_refused():
    with pytest.raises(Refusal, match="limit is 1,000,000"):
        FrozenMatrix(np.zeros((MAX_POINTS + 1, 1)))
