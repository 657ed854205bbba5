"""Parsing of the cells of a column as numbers, dates, times and class labels."""

from datetime import datetime

import pytest
from support.tables import list_import_notes, parse_points, parse_table, to_points

from engine.core.errors import Refusal
from fdgui.tables import ReadOptions


def parse_column_values(*cells, **options):
    text = "n\tv\n" + "".join(f"{i}\t{cell}\n" for i, cell in enumerate(cells))
    return parse_table(text, ReadOptions(**options)).find_column("v").numbers.values.tolist()


def to_decimal_year(*datetime_fields):
    start, end = datetime(datetime_fields[0], 1, 1), datetime(datetime_fields[0] + 1, 1, 1)
    return datetime_fields[0] + (datetime(*datetime_fields) - start) / (end - start)


@pytest.mark.parametrize("cell", ["1_000", "1,23,4", "1 2", "10²", "65+", "--5", "<3", "1.2.3"])
def test_malformed_numbers_are_rejected(cell):
    with pytest.raises(Refusal, match=r"Row 4.*not a number"):
        parse_column_values("1", "2", cell, "4")


def test_ambiguity_is_resolved_by_other_cells_or_options():
    assert parse_column_values("1,234", "0,125") == [1.234, 0.125]
    assert parse_column_values("1,234", "2.5") == [1234, 2.5]
    assert parse_column_values("1,234", "1,234,567", "12,34,567") == [1234, 1234567, 1234567]
    assert parse_column_values("1.234", "2.500") == [1.234, 2.5]
    assert parse_column_values("1,234", decimal=",") == [1.234]
    assert parse_column_values("1,234", decimal=".") == [1234]
    assert parse_points("x;y\n1,5;1.234\n2,5;950\n").rows.array[:, 1].tolist() == [1234, 950]
    assert parse_points("v\n1,5\n2\n", "density", separator="").rows.array.tolist() == [[1.5], [2]]
    assert parse_points("dose,1\n2,3\n4,5\n", header=1).output == "1"
    assert len(parse_points("Tuesday,\n2,3\n4,5\n", header=0).rows) == 2
    with pytest.raises(Refusal, match="not a number with a decimal comma"):
        parse_column_values("1.5", decimal=",")


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-01-31", "2024-03-02T18:30:00Z"),
        ("2024/1/31", "2024-03-02 20:30+02:00"),
        ("31/01/2024", "02/03/2024 18:30"),
        ("1/31/24", "3/2/24 6:30 PM"),
        ("31.01.2024", "2.3.2024 18:30:00"),
        ("Jan-31-2024", "Mar-2-2024 18:30"),
        ("31 Jan 2024", "02-Mar-24 18:30"),
        ("January 31, 2024", "Mar 2nd, 2024 6:30pm"),
    ],
)
def test_dates_parse_as_decimal_years(cells):
    expected = [to_decimal_year(2024, 1, 31), to_decimal_year(2024, 3, 2, 18, 30)]
    assert parse_column_values(*cells) == pytest.approx(expected, abs=1e-11)


def test_day_first_option_applies_and_times_parse_as_hours():
    years = parse_column_values("01/02/2024", day_first=False)
    assert years == pytest.approx([to_decimal_year(2024, 1, 2)], abs=1e-9)
    assert parse_column_values("0:45", "12:15 am", "1:30:00 PM") == [0.75, 0.25, 13.5]


def test_spreadsheet_serial_dates_parse_as_decimal_years():
    years = parse_points("Date,v\n45322,1\n45353.5,2\n").rows.array[:, 0]
    expected = [to_decimal_year(2024, 1, 31), to_decimal_year(2024, 3, 2, 12)]
    assert years == pytest.approx(expected, abs=1e-11)


def test_class_names_are_merged_by_case_and_whitespace_with_note():
    table = parse_table("len,kind\n1,Big cat\n2,big  CAT\n3,None\n4,Big cat\n5,NA\n6,Average\n")
    points = to_points(table, "classification")
    assert (points.classes, points.left_out) == (("Average", "Big cat", "None"), 1)
    assert points.rows.array[:, 1].tolist() == [1, 1, 2, 1, 0]
    assert list_import_notes(table, "classification") == [
        "“Big cat” and “big  CAT” are read as one class."
    ]


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["1", "-1", "1.0", "+1"], ("-1", "1")),
        (["oak", "oak.", "red-elm", "oak", "red elm", "red elm"], ("oak", "red elm")),
        (["PL", "ＰＬ", "PL", "DE"], ("DE", "PL")),
        (["A", "A*", "A-", "A+"], ("A", "A*", "A+", "A-")),
        (["+", "-", "+", "-"], ("+", "-")),
        (["1.000000000000000000e+00", "0.000000000000000000e+00"] * 2, ("0", "1")),
        (["Ade\u0301lie", "Adélie", "b", "b"], ("Adélie", "b")),
    ],
)
def test_class_labels_are_normalized(labels, classes):
    text = "v,c\n" + "".join(f"{i}.5,{label}\n" for i, label in enumerate(labels))
    assert parse_points(text, "classification").classes == classes
