"""Reading xlsx, xls and ods workbooks."""

from datetime import date

import openpyxl
import pytest
from support.tables import parse_table, to_points
from support.workbooks import save_workbook

from engine.core.errors import Refusal
from fdgui.tables import ReadOptions, limits, read_table

SHEET_ROWS = [
    ["Field notes"],
    [],
    [None, "day", "mass", "kind"],
    [None, date(2024, 1, 2), 1.234, "a"],
    [None, date(2024, 2, 3), 950, "b"],
    [None, date(2024, 3, 4), None, "b"],
    [None, date(2024, 4, 5), "2,5", "a"],
    [None, "Total", 953.734],
]
EQUIVALENT_CSV = (
    "day,mass,kind\n2024-01-02,1.234,a\n2024-02-03,950,b\n2024-03-04,,b\n2024-04-05,2.5,a\n"
)


@pytest.mark.parametrize("extension", ["xlsx", "xls", "ods"])
def test_sheet_parses_like_equivalent_csv(tmp_path, extension):
    sheets = {"Empty": [], "About": [["Read me"]], "Data": SHEET_ROWS, "More": [["u"], [1], [2]]}
    path = save_workbook(tmp_path / f"book.{extension}", sheets)
    table = read_table(path)
    actual = to_points(table, "classification")
    assert actual.rows == to_points(parse_table(EQUIVALENT_CSV), "classification").rows
    assert (actual.inputs, actual.classes, len(actual.rows)) == (("day", "mass"), ("a", "b"), 4)
    assert table.header_row_number == 3
    assert table.row_numbers.tolist() == [4, 5, 6, 7]
    assert table.notes[0] == "Read from the sheet “Data”, of 4."
    assert read_table(path, ReadOptions(sheet="More")).names == ("u",)
    with pytest.raises(Refusal, match=r"no sheet “Lost”.*“About”"):
        read_table(path, ReadOptions(sheet="Lost"))


def test_numeric_cells_ignore_decimal_option(tmp_path):
    rows = [["x", 2.5], [1.234, 0.5], [950, 1.5], [1e-7, 0.5]]
    path = save_workbook(tmp_path / "b.xlsx", {"S": rows})
    table = read_table(path, ReadOptions(header=1, decimal=","))
    points = to_points(table, "classification", y="2")
    assert points.rows.array[:, 0].tolist() == [1.234, 950, 1e-7]
    assert (points.output, points.classes) == ("2.5", ("0.5", "1.5"))


def test_format_is_detected_from_content_not_extension(tmp_path):
    (tmp_path / "text.xls").write_text(EQUIVALENT_CSV)
    workbook_path = save_workbook(tmp_path / "b.xlsx", {"S": SHEET_ROWS})
    workbook_path = workbook_path.rename(tmp_path / "book.csv")
    assert read_table(tmp_path / "text.xls").names == read_table(workbook_path).names


@pytest.mark.parametrize("extension", ["xlsx", "xls", "ods"])
def test_truncated_workbook_is_rejected(tmp_path, extension):
    path = save_workbook(tmp_path / f"b.{extension}", {"S": SHEET_ROWS})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(Refusal, match="damaged"):
        read_table(path)


def test_uncompressed_size_is_limited(tmp_path, monkeypatch):
    path = save_workbook(tmp_path / "b.xlsx", {"S": SHEET_ROWS})
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", path.stat().st_size)
    with pytest.raises(Refusal, match="bytes when unpacked"):
        read_table(path)


def test_distant_cell_is_rejected_unless_empty(tmp_path):
    path = save_workbook(tmp_path / "b.xlsx", {"S": SHEET_ROWS})
    workbook = openpyxl.load_workbook(path)
    workbook["S"]["AZ1048576"].number_format = "0.00"
    workbook.save(path)
    assert len(read_table(path)) == 4
    workbook["S"]["AZ1048576"] = 1
    workbook.save(path)
    with pytest.raises(Refusal, match="row 1,048,576 and column 52"):
        read_table(path)


@pytest.mark.parametrize(
    ("extension", "cell", "cause"),
    [
        ("xlsx", "#DIV/0!", "error"),
        ("xls", "#DIV/0!", "error"),
        ("xlsx", "=B3*2", "no saved value"),
        ("xls", "=B3*2", "no saved value"),
        ("ods", ({"formula": "of:=[.B3]*2"}, ""), "no saved value"),
        (
            "ods",
            ({"formula": "of:=1/0", "valuetype": "string", "stringvalue": ""}, "#DIV/0!"),
            "error",
        ),
        ("ods", ({"formula": "of:=LN(0)", "valuetype": "float", "value": 0}, "Err:502"), "error"),
    ],
)
@pytest.mark.parametrize("task", ["regression", "classification"])
def test_formula_error_or_missing_cached_value_is_rejected(tmp_path, extension, cell, cause, task):
    rows = [[None, "x", "y"], [None, 1, 2], [None, 2, cell], [None, 3, "#N/A"], [None, 4, 5]]
    table = read_table(save_workbook(tmp_path / f"b.{extension}", {"S": rows}))
    with pytest.raises(Refusal, match=f"Row 3, column “y”.*{cause}"):
        to_points(table, task, ["x"], "y")


@pytest.mark.parametrize("extension", ["xlsx", "xls"])
def test_not_available_error_is_missing_value(tmp_path, extension):
    rows = [["x", "y"], [1, 2], [2, "#N/A"], [4, 5]]
    table = read_table(save_workbook(tmp_path / f"b.{extension}", {"S": rows}))
    assert to_points(table, "regression").rows.array.tolist() == [[1, 2], [4, 5]]


def test_merged_cell_value_applies_to_all_rows(tmp_path):
    rows = [["kind", "x"], ["a", 1], [None, 2], ["b", 3], [None, 4], [None, 5]]
    sheets = {"S": [[None, *row] for row in rows]}
    table = read_table(save_workbook(tmp_path / "b.xlsx", sheets, merged_ranges=["B2:B3", "B4:B6"]))
    assert to_points(table, "classification").rows.array[:, 1].tolist() == [0, 0, 1, 1, 1]


def test_ods_merged_cell_value_applies_to_all_rows(tmp_path):
    def merge_rows(text, count):
        return {"valuetype": "string", "numberrowsspanned": count}, text

    rows = [["x", "kind"], [1, merge_rows("a", 2)], [2], [3, merge_rows("b", 3)], [4], [5]]
    sheets = {"About": [[merge_rows("Read me", 9)]], "S": [[], [], *([None, *r] for r in rows)]}
    table = read_table(save_workbook(tmp_path / "b.ods", sheets))
    assert to_points(table, "classification").rows.array[:, 1].tolist() == [0, 0, 1, 1, 1]


def test_xls_formula_that_may_give_empty_text_is_missing_value(tmp_path):
    rows = [["x", "y"], [1, 2], [2, '=IF(A3>1;"";1)'], [4, 5]]
    table = read_table(save_workbook(tmp_path / "b.xls", {"S": rows}))
    assert to_points(table, "regression").left_out == 1


@pytest.mark.parametrize("extension", ["xlsx", "xls"])
@pytest.mark.parametrize("epoch", [date(1899, 12, 30), date(1904, 1, 1)])
def test_day_numbers_count_from_workbook_epoch(tmp_path, extension, epoch):
    rows = [["Date", "y"], *([(date(year, 1, 1) - epoch).days, 1] for year in (2020, 2023))]
    path = save_workbook(tmp_path / f"b.{extension}", {"S": rows}, is_1904=epoch.year == 1904)
    assert to_points(read_table(path), "regression").rows.array[:, 0].tolist() == [2020, 2023]
