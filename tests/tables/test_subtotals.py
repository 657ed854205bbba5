"""Rows that summarize a group are skipped, and data with a similar label is kept."""

import re
from itertools import product

import numpy as np
import pytest
from scipy.stats import sem
from support.tables import parse_points, parse_table

from fdgui.tables import TableError

ROWS = np.column_stack([np.arange(1.0, 13), np.arange(12) * 7 % 11 + 2.5])
ROW_SUMS = ",".join(map(str, ROWS.sum(axis=0)))


def build_csv(summaries, is_above=False):
    lines = ["group,x,y"]
    for name, group in zip("abc", np.split(ROWS, 3), strict=True):
        data = [f"{name},{x},{y}" for x, y in group]
        summary = [
            f"{label.format(name)},{statistic(group[:, 0])},{statistic(group[:, 1])}"
            for label, statistic in summaries.items()
        ]
        lines += summary + data if is_above else data + summary
    return "\n".join(lines)


@pytest.mark.parametrize(
    "text",
    [
        build_csv({"Subtotal": np.sum}),
        build_csv({"{} Total": np.sum}) + f"\nGrand Total,{ROWS[:, 0].sum()},{ROWS[:, 1].sum()}",
        build_csv({"Sum of the group {}": np.sum}, is_above=True),
        build_csv({"Mean": np.mean, "Max": np.max}),
        build_csv({"": np.sum}),
        build_csv({"Итого": np.sum}),
    ],
)
def test_subtotals_are_skipped(text):
    assert np.array_equal(parse_points(text).rows.array, ROWS)


@pytest.mark.parametrize("label", ["Average", "Max", "N", "SE", "Total Recall", "Summer", ""])
def test_data_with_similar_label_is_kept(label):
    assert len(parse_points(build_csv({label: lambda _: 40})).rows) == 15


def test_subtotal_that_does_not_match_needs_option():
    text = build_csv({"Subtotal": lambda _: 40})
    with pytest.raises(TableError, match=r"Row 6, column “group”.*do not match") as error:
        parse_points(text)
    assert error.value.options == ("skip_totals",)
    assert len(parse_points(text, skip_totals=True).rows) == 12
    assert len(parse_points(text, skip_totals=False).rows) == 15


def test_nested_subtotals_in_two_columns_are_skipped():
    text = (
        "region,town,x,y\nN,a,1,2\nN,a,2,5\nN,a Total,3,7\nN,b,4,1\nN,b,5,3\nN,b Total,9,4\n"
        "Total,,12,11\nS,a,6,2\nS,a,7,5\nS,a Total,13,7\nTotal,,13,7\nGrand Total,,25,18\n"
    )
    assert parse_points(text).rows.array[:, 0].tolist() == [1, 2, 4, 5, 6, 7]


def test_unlabelled_data_below_the_last_subtotal_is_kept():
    text = "group,x,y\nTotal a,3,7\n,1,2\n,2,5\nTotal b,9,4\n,4,1\n,5,3\n"
    assert parse_points(text).rows.array[:, 0].tolist() == [1, 2, 4, 5]


@pytest.mark.parametrize(
    "text",
    [
        build_csv({"{} Ergebnis": np.sum}) + f"\nGesamtergebnis,{ROW_SUMS}",
        build_csv({"{} Итог": np.sum}) + f"\nОбщий итог,{ROW_SUMS}",
        build_csv({"{} 汇总": np.sum}),
        build_csv({"Region {}": np.sum}, is_above=True) + f"\n,{ROW_SUMS}",
        build_csv({}) + f"\nWorld,{ROW_SUMS}",
        build_csv({}).replace("\n", f"\nAll regions,{ROW_SUMS}\n", 1),
        build_csv({}) + f"\nClass average,{ROWS[:, 0].mean()},{ROWS[:, 1].mean():.2f}",
        build_csv({"Minimum": np.min, "Standard deviation": np.std, "Variance": np.var}),
        build_csv({"Mean": np.mean, "SE": sem, "N": len}),
        build_csv({}) + "\nTotal,,",
        re.sub(r"(?m)^[abc](?=,(?![159]\.))", "", build_csv({"": np.sum})),  # outline form
    ],
)
def test_summaries_with_other_labels_are_skipped(text):
    assert np.array_equal(parse_points(text).rows.array, ROWS)


@pytest.mark.parametrize("label", ["{} Total", "Total:"])
def test_outdated_subtotal_needs_option(label):
    with pytest.raises(TableError, match="do not match"):
        parse_points(build_csv({label: lambda values: values.sum() + 1}))


def test_sum_in_one_column_needs_option():
    text = "country,people,rate\nA,38,1.2\nB,10,3.4\nC,83,0.7\nD,5,2.2\nWorld,136,1.1\n"
    with pytest.raises(TableError, match=r"Row 6.*totals or data"):
        parse_points(text)
    assert len(parse_points(text, skip_totals=True).rows) == 4


@pytest.mark.parametrize("label", ["Total for the group {}", "Mean"])
def test_unconfirmed_summary_label_is_reported(label):
    text = build_csv({label: lambda _: 40})
    (note,) = parse_table(text).notes
    assert "row 6 may be totals, but is kept as data, with 2 similar rows" in note
    assert len(parse_points(text, skip_totals=True).rows) == 12


@pytest.mark.parametrize("values", [(0, 1), (-1, 1)])
def test_binary_columns_are_never_sums(values):
    for column in product(values, repeat=5):
        table = parse_table("name,x,y" + "".join(f"\noak,{value},{value}" for value in column))
        assert (len(table), table.notes) == (5, ())
