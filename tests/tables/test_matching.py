"""Matching a table to training data by column name."""

import numpy as np
import pytest
from support.tables import parse_points, parse_table

from fdgui.tables import ReadOptions, TableError, match_table

TRAINING = parse_points(
    "day,mass,site,tree\n2020-01-01,1.5,north,oak\n2021-01-01,2.5,east,elm\n2022-01-01,3,east,oak\n",
    "classification",
    ["day", "mass", "site"],
)


def test_columns_are_matched_by_name_and_coded_like_training_rows():
    rows = [
        ["Tree", "note", "site", "MASS", "day"],
        ["oak.", "first", "North", "1,5", "01.01.2020"],
        ["", "", "NA", "", "01.01.2021"],
    ]
    matched = match_table(parse_table("\n".join(map(";".join, rows))), TRAINING)
    np.testing.assert_array_equal(matched.inputs, [[2020, 1.5, 1], [2021, np.nan, np.nan]])
    np.testing.assert_array_equal(matched.outputs, [1, np.nan])
    assert [*matched.inputs[0], matched.outputs[0]] == TRAINING.rows.array[0].tolist()
    assert list(matched.iterate_original_rows()) == rows


@pytest.mark.parametrize("text", ["day,mass,site\n2024,2.5,east\n", "2024,2.5,east\n"])
def test_output_is_optional(text):
    table = parse_table(text, ReadOptions(header=text.count("\n") - 1))
    matched = match_table(table, TRAINING)
    assert (matched.inputs.tolist(), matched.outputs) == ([[2024, 2.5, 0]], None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("day,weight\n1,2\n", "no column “mass”, “site”, which the model needs.*2 “weight”"),
        (
            "day,mass,site\n1,2,west\n",
            "Row 2, column “site”: “west” is a category.*“east”, “north”",
        ),
        ("day,mass,site,tree\n1,2,east,yew\n", "Row 2, column “tree”: “yew” is a class"),
    ],
)
def test_mismatch_is_rejected(text, message):
    with pytest.raises(TableError, match=message):
        match_table(parse_table(text), TRAINING)
