"""The layout of a figure: legend, colour bar, long text, messages and aspect ratio."""

from copy import replace

import numpy as np
import pytest
from numpy import array
from support.plot_pixels import (
    UNIT_AXIS,
    compute_foreground_mask,
    matches_colour,
    render_marks,
    resolve_rgb,
)

from fdgui.figures.marks import (
    Axis,
    ColourScale,
    Line,
    MathText,
    ReferenceLine,
    ScalarField,
)
from fdgui.render.theme import LIGHT_THEME


def test_labelled_scale_adds_colour_bar_with_maximum_on_top(view):
    field = ScalarField(array([[0.0]]), (0, 1), (0, 1), ColourScale(-1, 1, label="f"))
    pixels = render_marks(view, field)
    right_margin = pixels[:, view.map_to_pixel(1, 0).x() + 2 :]
    top, bottom = (
        np.nonzero(matches_colour(right_margin, resolve_rgb(LIGHT_THEME.diverging[k])))[0].mean()
        for k in (4, 0)
    )
    assert top < 40 and bottom > 340
    pixels = render_marks(view, replace(field, scale=ColourScale(-1, 1)))
    right_margin = pixels[:, view.map_to_pixel(1, 0).x() + 2 :]
    assert matches_colour(right_margin, resolve_rgb("background")).all()


def test_legend_wraps_above_data_area_with_stable_layout(view):
    def make_legend_marks(name):
        nan_values = array([np.nan])
        return [
            Line(nan_values, nan_values, f"learner{k}", legend=f"{'ABCDEF'[k]} {name}")
            for k in range(6)
        ]

    render_marks(view, *make_legend_marks("k = 9")[:1])
    single_row_area_height = view.get_area_size()[1]
    pixels = render_marks(view, *make_legend_marks("k = 9"))
    assert view.get_area_size()[1] < single_row_area_height
    assert not compute_foreground_mask(view, pixels).any()
    swatch_mask = matches_colour(pixels, resolve_rgb("learner5"), 0)
    assert swatch_mask.any()
    pixels = render_marks(view, *make_legend_marks("k = 10"))
    assert (matches_colour(pixels, resolve_rgb("learner5"), 0) == swatch_mask).all()


def test_long_text_is_not_clipped_and_preserves_data_area(view):
    long_text = "<h1>A name that goes on</h1>\n" * 50
    marks = [ReferenceLine(2, "foreground", legend=f"{k}{long_text}") for k in range(40)]
    axis = Axis(long_text, (0, 1), ticks=((0, long_text), (1, long_text)))
    title = MathText(f"x_{{{long_text}}}")
    pixels = render_marks(view, *marks, x=axis, y=axis, title=title, message=long_text)
    assert min(view.get_area_size()) > 140
    assert (pixels[[0, -1]] == 255).all() and (pixels[:, [0, -1]] == 255).all()


def test_message_without_marks_hides_axes(view):
    axis = Axis("x", (0, 1))
    pixels = render_marks(view, x=axis, y=axis, message="Nothing to draw.")
    total_pixel_count = (~matches_colour(pixels, resolve_rgb("background"))).sum()
    assert compute_foreground_mask(view, pixels).sum() == total_pixel_count > 0


@pytest.mark.parametrize("x_span", [0.5, 1, 3])
def test_equal_scales_shape_the_data_area_and_keep_the_ranges(view, x_span):
    render_marks(view, x=replace(UNIT_AXIS, range=(0, x_span)), equal_scales=True)
    (x, y), (width, height) = view.get_ranges(), view.get_area_size()
    assert x == pytest.approx((0, x_span), abs=0.005) and y == pytest.approx((0, 1), abs=0.005)
    assert width / height == pytest.approx(x_span, abs=0.01)
    render_marks(view, x=replace(UNIT_AXIS, range=(0, x_span)))
    max_width, max_height = view.get_area_size()
    assert max(width / max_width, height / max_height) == 1


def test_equal_scales_widen_one_range_beyond_the_maximum_aspect_ratio(view):
    render_marks(view, x=replace(UNIT_AXIS, range=(0, 10)), equal_scales=True)
    (x, y), (width, height) = view.get_ranges(), view.get_area_size()
    assert x == (0, 10) and sum(y) == pytest.approx(1)
    assert (y[1] - y[0]) / height == pytest.approx(10 / width)
