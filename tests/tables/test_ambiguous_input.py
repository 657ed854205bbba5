"""Ambiguous input is parsed correctly, or rejected with a message that explains the ambiguity."""

import pytest
from support.tables import list_import_notes, parse_points, parse_table, to_points

from engine.core.errors import Refusal
from fdgui.tables import list_task_hints, read_table

PEOPLE_CSV = "name,x,y\nAnna,1,2\nBen,2,3\nCy,3,7\n"
PEOPLE_ROWS = [[1, 2], [2, 3], [3, 7]]
DECIMAL_CSV = "1.5,2.5\n2.5,4.1\n3.2,6.3\n"
DECIMAL_ROWS = [[1.5, 2.5], [2.5, 4.1], [3.2, 6.3]]
INCOME_TEXT = "2019    1 200\n2020    2 300\n2021    4 500\n"
INCOME_ROWS = [[2019, 1200], [2020, 2300], [2021, 4500]]
SHORT_HEADER_TSV = "x\ty\n1\t2\t9\n2\t3\t8\n3\t7\t7\n"


def parse_rows(text, **options):
    return parse_points(text, **options).rows.array.tolist()


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("year    income\n" + INCOME_TEXT, {}, INCOME_ROWS),
        (INCOME_TEXT, {"separator": "  "}, INCOME_ROWS),
        (SHORT_HEADER_TSV, {"row_names": False}, PEOPLE_ROWS),
        (SHORT_HEADER_TSV, {"row_names": True}, [[2, 9], [3, 8], [7, 7]]),
        (PEOPLE_CSV + "Max,7,1\n", {}, [*PEOPLE_ROWS, [7, 1]]),
        (PEOPLE_CSV + "Max,3,1\nTotal,9,13\n", {}, [*PEOPLE_ROWS, [3, 1]]),
        (PEOPLE_CSV + "Max,3,7\nMean,2,4\n", {}, PEOPLE_ROWS),
        (PEOPLE_CSV + "Max,3,7\n", {"skip_totals": False}, [*PEOPLE_ROWS, [3, 7]]),
        (PEOPLE_CSV + "SD,1,2.65\n", {}, PEOPLE_ROWS),
        (PEOPLE_CSV + ",6,12\n", {}, PEOPLE_ROWS),
        (PEOPLE_CSV + ",6,11\n", {}, [*PEOPLE_ROWS, [6, 11]]),
        (PEOPLE_CSV + "Total,8,1\n", {"skip_totals": True}, PEOPLE_ROWS),
        ("x,y\n1,2\n2,3\n3,7\n6,12\n", {"skip_totals": True}, PEOPLE_ROWS),
        ("n,x,y\n" + "a,1,2\n" * 4096 + ",4096,8192\n", {}, [[1, 2]] * 4096),
        ("0,1\n" + DECIMAL_CSV, {"header": 0}, [[0, 1], *DECIMAL_ROWS]),
        ("2019,2020\n" + DECIMAL_CSV, {"header": 1}, DECIMAL_ROWS),
        ("0,1\n1,2.7\n2,7.4\n", {}, [[0, 1], [1, 2.7], [2, 7.4]]),
        ("x,y\nJan-20,1\nJan-99,2\n", {}, [[2020, 1], [1999, 2]]),
        ("x,y\nDec-19,1\nJan-20,2\n", {}, [[2019 + 334 / 365, 1], [2020, 2]]),
        ("x,y\n20200131,1\n20210101,2\n", {}, [[2020 + 30 / 366, 1], [2021, 2]]),
        ("x,y\n2020-01,1\n2021-01,2\n", {}, [[2020, 1], [2021, 2]]),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else "",
)
def test_ambiguous_input_is_resolved_by_context_or_options(text, options, expected):
    assert parse_rows(text, **options) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (INCOME_TEXT, "Row 1, column 2: “1 200” could be one number or two"),
        (SHORT_HEADER_TSV, "Row 1 has 2 names for 3 columns.*row names"),
        ('site,x,y\nA,1,2\n",2,3\n",3,4\nB,4,5\n",5,6\n",6,7\n', "Row 3, column 1.*ditto"),
        ('x,y,site\n1,2,A\n2,3,"\n3,4,"\n', "Row 3, column 3.*ditto"),
        ('a,b,x,y\nA,B,1,2\n",",2,3\nC,D,3,4\n', "Row 3, column 1.*ditto"),
        (PEOPLE_CSV + "Total,8,1\n", "Row 5, column “name”.*do not match"),
        (PEOPLE_CSV + ",2,4\n", "Row 5, column “name”.*means"),
        ("x,y\n1,2\n2,3\n3,7\n6,12\n", "Row 5, column “x”.*totals or data"),
        ("0,1\n" + DECIMAL_CSV, "Row 1.*names or a point"),
        ("2019,2020\n" + DECIMAL_CSV, "Row 1.*names or a point"),
        ("x,y\n<0.1,<0.2\n" + DECIMAL_CSV, "Row 2, column “x”: “<0.1” is not a number"),
        ("x,y\nn.d.,n.d.\nlost,lost\n" + DECIMAL_CSV, "Row 2, column “x”: “n.d.” is not a number"),
        ("x,y\nJan-20,1\nJan-21,2\n", "Row 2, column “x”.*a day or in a year"),
    ],
)
def test_unresolved_ambiguity_is_rejected_with_location(text, message):
    with pytest.raises(Refusal, match=message):
        parse_rows(text)


def test_pasted_text_is_recognized_by_source_not_by_name(tmp_path):
    text = "1,5\n2,25\n3,75\n"
    with pytest.raises(Refusal, match="could be one number or two"):
        to_points(parse_table(text), "density")
    (path := tmp_path / parse_table(text).name).write_text(text)
    assert to_points(read_table(path), "density").rows.array.tolist() == [[1, 5], [2, 25], [3, 75]]


def test_notes_and_task_hints_appear_only_when_relevant():
    assert list_import_notes(parse_table("1,NA\n2,4\n3,6\n4,8\n"), "regression") == []
    assert "row names" in parse_table('"x" "y"\n"1" 2 9\n"2" 3 8\n').notes[0]
    table = parse_table("a,b,kind\n1,2,cat\n2,3,dog\n3,5,cat\n")
    assert "“kind” has 2 classes" in list_task_hints(table, "regression")[0]
    assert list_task_hints(parse_table(PEOPLE_CSV), "regression") == []
