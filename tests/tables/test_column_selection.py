"""The default columns, and the conversion of text inputs and missing inputs."""

from io import StringIO

import numpy as np
import pandas as pd
import pytest
from support.tables import build_sales_csv, parse_points, parse_table

from fdgui.tables import TableError, build_saved_table, convert_table

SALES_CSV = build_sales_csv()


def test_ordinary_spreadsheet_converts_like_pandas():
    points, _, (note,) = convert_table(parse_table(SALES_CSV), "regression")
    assert (points.inputs, points.output) == (("Region", "Member", "Age", "Visits"), "Price (€)")
    assert points.categories == (("east", "north", "west"), ("FALSE", "TRUE"), (), ())
    expected = pd.read_csv(StringIO(SALES_CSV))[[*points.inputs, points.output]]
    expected["Region"] = expected["Region"].astype("category").cat.codes
    np.testing.assert_array_equal(points.rows.array, expected.to_numpy(float))
    assert (points.missing, points.left_out) == ("impute", 0)
    assert all(f"“{name}”" in note for name in ("Order No", "Customer", "SKU", "Country", "Notes"))


def test_unsupervised_task_takes_numeric_inputs_and_drops_incomplete_rows():
    points = parse_points(SALES_CSV, "density")
    assert (points.inputs, points.missing) == (("Age", "Price (€)"), "drop")
    assert (len(points.rows), len(points.used_rows)) == (40, 32)


COLUMNS = {
    "count": lambda i: i + 1,
    "code": lambda i: 204_000 + i * 7919 % 1000,
    "real": lambda i: i * 7 % 11 + 0.5,
    "flag": lambda i: i % 2,
    "word": lambda i: "abc"[i % 3],
    "rank": lambda i: ("1st", "2nd", "3rd")[i % 3],
    "date": lambda i: f"0{1 + i % 9}/0{1 + i % 4}/2024",
}


@pytest.mark.parametrize(
    ("columns", "task", "x", "y"),
    [
        ("n:count a:real b:real", "regression", "a", "b"),
        ("n:count b:real", "regression", "n", "b"),
        ("week:count a:real b:real", "regression", "week a", "b"),
        ("n:count site:word b:real", "regression", "n site", "b"),
        ("Student:count site:word b:real", "regression", "site", "b"),
        ("account:code a:real b:real", "regression", "a", "b"),
        ("a:real b:real PassengerId:code", "regression", "a", "b"),
        ("a:real b:real c:flag year:count", "regression", "a c year", "b"),
        ("target:real a:real deck:rank", "regression", "a deck", "target"),
        ("when:date a:real b:real", "regression", "a", "b"),
        ("site:word b:real", "regression", "site", "b"),
        ("x:real sigma:real y:real", "regression", "x", "y"),
        ("X:count a:real b:real c:real d:real e:real", "regression", "a b c d", "e"),
        ("a:real cut:word price:real x:real y:real z:real", "regression", "a cut x y z", "price"),
        ("id:count sex:word a:real passed:flag", "classification", "sex a", "passed"),
        ("species:word island:word a:real", "classification", "island a", "species"),
        ("tree:word a:real b:real", "classification", "a b", "tree"),
    ],
)
def test_default_columns_skip_identifiers(columns, task, x, y):
    names, kinds = zip(*(column.split(":") for column in columns.split()), strict=True)
    rows = (",".join(str(COLUMNS[kind](i)) for kind in kinds) for i in range(12))
    points = parse_points("\n".join([",".join(names), *rows]), task)
    assert (points.inputs, points.output) == (tuple(x.split()), y)


def test_columns_beside_x_and_y_are_listed_as_unused():
    (note,) = convert_table(parse_table("x,site,y\n1,a,2\n2,b,3\n4,a,7\n"), "regression").notes
    assert "“site” (not called x)" in note


@pytest.mark.parametrize(("gap", "expected"), [(0, ("hours",)), (50, ("hours", "result"))])
def test_grade_of_the_output_is_not_a_default_input(gap, expected):
    rows = (
        f"{i % 7}.5,{40 + i + gap * (i >= 20)},{'pass' if i >= 20 else 'fail'}" for i in range(40)
    )
    points = parse_points("\n".join(["hours,score,result", *rows]))
    assert (points.inputs, points.output) == (expected, "score")


def test_typing_error_is_rejected_instead_of_making_categories():
    with pytest.raises(TableError, match="Row 3, column “Age”: “2x” is not a number"):
        parse_points(SALES_CSV.replace("FALSE,27", "FALSE,2x"))
    with pytest.raises(TableError, match="“Customer” has a different value in every row"):
        parse_points(SALES_CSV, x=["Customer"])


def test_saved_columns_convert_like_the_original_table():
    points = parse_points(SALES_CSV)
    saved_table = build_saved_table(points)
    assert convert_table(saved_table, "regression", points.inputs, points.output).points == points
    for selection in [(["Age", "Member"], "Region"), (["Price (€)"], "Visits")]:
        actual = convert_table(saved_table, "classification", *selection).points
        assert actual == parse_points(SALES_CSV, "classification", *selection)
