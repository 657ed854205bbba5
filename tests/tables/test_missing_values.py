"""Missing-value codes: standard markers, the user's own, and numeric sentinels."""

import numpy as np
import pytest
from support.tables import list_import_notes, parse_points, parse_table

from fdgui.tables import TableError

VALUES = [315.7, 317.5, 321.2, 330.4, 338.9, 351.1]


def build_csv(code, index=2, values=VALUES):
    cells = [*values[:index], code, *values[index:]]
    return "x;y\n" + "".join(f"{i};{cell}\n" for i, cell in enumerate(cells))


@pytest.mark.parametrize("index", [0, 2, 6])
@pytest.mark.parametrize(
    ("cell", "codes"),
    [
        ("-99.99", None),
        ("-9999", None),
        ("***", None),
        ("999.9", ("999.9",)),
        ("-1.50", ("-1,5",)),
        ("−7", ("-7",)),
        ("M1", ("x", "m1")),
        ("not measured", ("not measured",)),
        ("NA", ("none", "NA")),
    ],
)
def test_code_is_missing_in_any_row(cell, codes, index):
    points = parse_points(build_csv(cell, index), missing=codes)
    assert (points.rows.array[:, 1].tolist(), points.left_out) == (VALUES, 1)


def test_detected_sentinel_is_reported_and_can_be_kept():
    (note,) = list_import_notes(parse_table(build_csv("-99.99")), "regression")
    assert ("“-99.99” in “y”" in note, note.options) == (True, ("missing",))
    assert parse_points(build_csv("-99.99"), missing=("none",)).rows.array[2, 1] == -99.99


@pytest.mark.parametrize("cell", ["999", "9999.9", "-9.99"])
def test_uncertain_sentinel_is_rejected(cell):
    with pytest.raises(TableError, match=f"“{cell}” is far from") as error:
        parse_points(build_csv(cell))
    assert (error.value.options, error.value.row_number) == (("missing",), 4)


@pytest.mark.parametrize(
    ("cell", "values"), [(99, [55, 61, 70, 82]), (-99, [-80, -20, 35, 90]), (999, [5, 80, 2000, 7])]
)
def test_value_among_others_is_not_a_sentinel(cell, values):
    assert parse_points(build_csv(cell, values=values)).left_out == 0


def test_large_value_is_an_outlier_once_and_ambiguous_twice():
    assert parse_points(build_csv("999999")).rows.array.max() == 999999
    with pytest.raises(TableError, match="is far from"):
        parse_points(build_csv("999999", values=[1, 2, 3, 4, 999999]))


def test_class_called_na_is_reported_and_can_be_kept():
    text = "x,region\n1,EU\n2,NA\n3,AS\n4,\n"
    assert "If it is a label" in list_import_notes(parse_table(text), "classification")[0]
    points = parse_points(text, "classification", missing=("none",))
    assert (points.classes, points.left_out) == (("AS", "EU", "NA"), 1)


def test_code_applies_to_dates_and_classes():
    text = "x,y\n2020-01-01,a\n9999-12-31,a\n2021-01-01,b\n2022-01-01,-1.0\n"
    points = parse_points(text, "classification", missing=("9999-12-31", "-1"))
    assert points.rows.array.tolist() == [[2020, 0], [2021, 1]]


def test_negative_nines_among_positive_values_are_rejected():
    values = list(range(20, 80, 3))
    with pytest.raises(TableError, match=r"“-9\.99” is far from"):
        parse_points(build_csv("-9.99", values=values))
    assert parse_points(build_csv("-9.99", values=[-1, *values])).rows.array[2, 1] == -9.99


def test_sentinel_is_missing_beside_a_single_value():
    values = parse_table("name,x\noak,3\nelm,-99.99\n").find_column("x").numbers.values
    np.testing.assert_array_equal(values, [3, np.nan])
