"""Tick placement, tick labels and text layout."""

from decimal import Decimal
from itertools import pairwise

import numpy as np
import pytest

from fdgui.figures.marks import Axis, MathText
from fdgui.render.axes import PlotAxisItem
from fdgui.render.projection import AxisSpan, compute_extent
from fdgui.render.style import SMALL_FONT_SIZE, RenderStyle
from fdgui.render.text import typeset_line
from fdgui.render.theme import LIGHT_THEME
from fdgui.render.ticks import compute_linear_ticks

pytestmark = pytest.mark.usefixtures("qapp")


def compute_axis_ticks(axis, length=500):
    axis_item = PlotAxisItem("bottom", None)
    span = AxisSpan(*compute_extent(axis), length, axis.log)
    axis_item.select_ticks(axis, span, RenderStyle(LIGHT_THEME), 300)
    return axis_item.ticks


def join_text_runs(text):
    return "".join(("^" if run.y < 0 else "") + run.text for run in text.runs)


@pytest.mark.parametrize(
    ("axis", "expected"),
    [
        (Axis("", (0, 1)), "0.0 0.2 0.4 0.6 0.8 1.0"),
        (Axis("", (-0.3, 0.3)), "−0.3 −0.2 −0.1 0.0 0.1 0.2 0.3"),
        (Axis("", (-0.5, 2.5), integer_ticks=True), "0 1 2"),
        (Axis("", (0, 2e12)), "0 0.5×10^12 1.0×10^12 1.5×10^12 2.0×10^12"),
        (Axis("", (-2e-12, 2e-12)), "−2×10^−12 −1×10^−12 0 1×10^−12 2×10^−12"),
        (Axis("", (1e9, 1e9 + 1)), "1,000,000,000.0 1,000,000,000.5 1,000,000,001.0"),
        (Axis("", (1, 50), log=True), "1 2 5 10 20 50"),
        (Axis("", (0.01, 100), log=True), "0.01 0.1 1 10 100"),
        (Axis("", (1e-8, 1e2), log=True), "10^−8 10^−6 10^−4 10^−2 10^0 10^2"),
        (Axis("", (0, 1), ticks=((0.2, "SRM"), (0.8, "MDL"), (3, "far"))), "SRM MDL"),
    ],
)
def test_tick_labels_match_expected_format(axis, expected):
    assert " ".join(join_text_runs(tick.text) for tick in compute_axis_ticks(axis)) == expected


@pytest.mark.parametrize(
    ("length", "expected_lines"), [(400, ["A: Squared", "loss"]), (60, ["A: Squared…"])]
)
def test_row_names_wrap_if_the_rows_have_room(length, expected_lines):
    axis = Axis("", (-0.5, 1.5), ticks=((0, "A: Squared loss"), (1, "B")))
    axis_item, style = PlotAxisItem("left", None), RenderStyle(LIGHT_THEME)
    max_width = style.lay_out_text("A: Squared…", SMALL_FONT_SIZE).width + 1
    axis_item.select_ticks(axis, AxisSpan(-0.5, 1.5, length, False), style, max_width)
    assert [join_text_runs(line) for line in axis_item.ticks[0].lines] == expected_lines


def test_tick_labels_match_positions_and_do_not_overlap():
    rng = np.random.default_rng(0)
    for _ in range(200):
        width = 10 ** rng.uniform(-12, 12)
        low = width * rng.normal() * 10 ** rng.uniform(0, 9)
        ticks = compute_axis_ticks(Axis("", (low, low + width)), 700)
        assert 2 <= len(ticks) <= 10
        for pixel, _, (text,) in ticks:
            label = join_text_runs(text).replace("−", "-").replace(",", "").replace("×10^", "e")
            assert (float(label) - low) / width * 700 == pytest.approx(pixel, abs=0.01)
        for a, b in pairwise(ticks):
            assert b.pixel - a.pixel > (a.text.width + b.text.width) / 2


def test_zero_tick_label_has_no_sign():
    assert compute_linear_ticks(-0.01, 0.01, Decimal("0.1")) == [(0, "0.0")]


def test_subscripts_and_superscripts_apply_only_to_math():
    source = "σ_{a}^{x^{2}} {b}"
    assert [run.text for run in typeset_line(source, 20).runs] == [source]
    base, subscript, superscript, nested, *rest = typeset_line(MathText(source), 20).runs
    assert nested.y < superscript.y < base.y < subscript.y and subscript.x == superscript.x
    assert "".join(run.text for run in rest) == " {b}"


@pytest.mark.parametrize("max_width", range(20, 200, 17))
def test_elided_text_fits_max_width(max_width):
    text = typeset_line(MathText("R_{emp} of a learner with a long name^{2}"), 14).elide(max_width)
    assert max_width - 30 < text.width <= max_width and join_text_runs(text).endswith("…")
