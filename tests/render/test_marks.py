"""Each mark is drawn at its data coordinates, checked on the pixels of a real view."""

from copy import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy import array
from support.plot_pixels import (
    UNIT_AXIS,
    compute_foreground_mask,
    crop_data_area,
    has_colour_at,
    matches_colour,
    read_pixel,
    render_marks,
    render_mask,
    resolve_rgb,
)

from fdgui.figures.marks import (
    Axis,
    Band,
    Bars,
    ClassField,
    ColourScale,
    Line,
    Markers,
    MarkerSymbol,
    ReferenceLine,
    Rug,
    ScalarField,
    TextLabel,
    ValueMarkers,
)
from fdgui.render.theme import DARK_THEME, LIGHT_THEME

float_strategy = st.floats() | st.floats(-2, 2)
axis_strategy = st.builds(
    Axis, st.just("x"), st.tuples(float_strategy, float_strategy), st.booleans(), st.booleans()
)


@pytest.mark.parametrize(
    ("span", "log", "value", "fraction"),
    [
        ((0, 10), False, 2, 0.2),
        ((10, 0), False, 2, 0.8),
        ((1e-3, 1e2), True, 0.1, 0.4),
        ((1e2, 1e-3), True, 0.1, 0.6),
        ((1e9, 1e9 + 1), False, 1e9 + 0.25, 0.25),
        ((0, 4e-12), False, 3e-12, 0.75),
        ((-1e12, 3e12), False, 0, 0.25),
    ],
)
def test_point_is_drawn_at_expected_axis_fraction(view, span, log, value, fraction):
    axis = Axis("", span, log, ticks=())
    mask = render_mask(view, Markers(array([value]), array([value]), "learner0"), x=axis, y=axis)
    rows, columns = np.nonzero(mask)
    assert columns.mean() + 0.5 == pytest.approx(fraction * mask.shape[1], abs=0.75)
    assert rows.mean() + 0.5 == pytest.approx((1 - fraction) * mask.shape[0], abs=0.75)
    assert np.ravel(view.get_ranges()) == pytest.approx([*span, *span], rel=1e-14, abs=0)


def test_symbols_are_distinct_and_only_ring_and_centre_are_hollow(view):
    images = {
        symbol: render_marks(view, Markers(array([0.5]), array([0.5]), "foreground", symbol, 16))
        for symbol in MarkerSymbol.__args__
    }
    assert len({image.tobytes() for image in images.values()}) == len(images)
    hollow_symbols = {
        symbol_name
        for symbol_name, pixels in images.items()
        if has_colour_at(view, pixels, 0.5, 0.5, "background")
    }
    assert hollow_symbols == {"ring", "centre"}  # "centre" has a cross in the background colour


def test_symbol_size_decreases_with_point_count(view):
    def measure_isolated_symbol_area(n):
        x = np.append(np.linspace(0, 0.4, n), 0.8)
        mask = render_mask(view, Markers(x, np.full(n + 1, 0.5), "foreground"))
        return mask[:, mask.shape[1] // 2 :].sum()

    areas = [measure_isolated_symbol_area(n) for n in (10, 1000, 10_000)]
    assert areas[0] > areas[1] > areas[2] > 0


def test_million_points_show_density_and_isolated_outlier(view):
    x, y = np.random.default_rng(0).normal(0.4, 0.06, (2, 1_000_000))
    x[0] = y[0] = 0.9
    points = Markers(x, y, "foreground")
    pixels = render_marks(view, points)
    intensities = [read_pixel(view, pixels, x, 0.4)[0] for x in (0.4, 0.5, 0.57, 0.9)]
    assert intensities == sorted(set(intensities)) and intensities[-1] == 255
    assert read_pixel(view, pixels, 0.9, 0.9)[0] < 245
    zoomed_axis = Axis("", (0.85, 0.95), ticks=())
    zoomed_pixels = render_marks(view, points, x=zoomed_axis, y=zoomed_axis)
    assert has_colour_at(view, zoomed_pixels, 0.9, 0.9, "foreground")


@pytest.mark.parametrize("n", [5_000, 100_000])
def test_overlapping_classes_are_equally_visible(view, n):
    first, second = np.random.default_rng(0).uniform(0.4, 0.6, (2, 2, n))
    marks = Markers(*first, "class0"), Markers(*second, "class1")
    pixels = crop_data_area(view, render_marks(view, *marks))
    red, _, blue = pixels[~matches_colour(pixels, resolve_rgb("background"))].T
    assert 0.35 < (blue > red).mean() < 0.65


def test_marks_are_painted_in_order(view):
    point = Markers(array([0.5]), array([0.5]), "learner0")
    line = ReferenceLine(0.5, "learner1", width=6)
    assert has_colour_at(view, render_marks(view, point, line), 0.5, 0.5, "learner1")
    assert has_colour_at(view, render_marks(view, line, point), 0.5, 0.5, "learner0")


@pytest.mark.parametrize(("n", "cycle_count"), [(200, 1), (3000, 12), (200_000, 12)])
def test_line_passes_through_curve_points(view, n, cycle_count):
    def evaluate_curve(x):
        return 0.5 + 0.4 * np.sin(2 * np.pi * cycle_count * x)

    x = np.linspace(0, 1, n)
    pixels = render_marks(view, Line(x, evaluate_curve(x), "learner0"))
    for x in np.linspace(0.02, 0.98, 97):
        assert has_colour_at(view, pixels, x, evaluate_curve(x), "learner0")
    assert has_colour_at(view, pixels, 0.25 / cycle_count, 0.3, "background")


def test_line_simplification_preserves_shallow_corner(view):
    x = np.linspace(0, 1, 5001)
    pixels = render_marks(view, Line(x, 0.5 + 0.05 * abs(x - 0.3), "foreground"))
    assert has_colour_at(view, pixels, 0.3, 0.5, "foreground")


def test_line_breaks_at_nan_and_extends_to_infinity(view):
    x, y = array([0.1, 0.3, 0.4, 0.5, 0.7, 0.8]), array([0.5, 0.5, np.nan, 0.5, 0.5, np.inf])
    pixels = render_marks(view, Line(x, y, "foreground"))
    is_drawn = [
        has_colour_at(view, pixels, *point, "foreground")
        for point in [(0.2, 0.5), (0.4, 0.5), (0.7, 0.95)]
    ]
    assert is_drawn == [True, False, True]


def test_clipped_line_preserves_slope(view):
    pixels = render_marks(view, Line(array([-1e7, 1e7]), array([-0.5e7, 0.5e7]), "foreground"))
    assert all(has_colour_at(view, pixels, x, x / 2, "foreground") for x in (0.1, 0.5, 0.9))


def test_line_renders_dash_opacity_and_halo(view):
    line = Line(array([0.0, 1]), array([0.5, 0.5]), "foreground", 4)
    solid, dashed, dotted = (
        render_mask(view, replace(line, dash=dash)).sum() for dash in ("solid", "dashed", "dotted")
    )
    assert solid > 1.2 * dashed > 1.2 * dotted > 0
    translucent_pixel = read_pixel(view, render_marks(view, replace(line, opacity=0.5)), 0.5, 0.5)
    assert matches_colour(translucent_pixel, (resolve_rgb("foreground") + 255) / 2, 2)
    backdrop = Bars(array([0]), array([1]), array([0]), array([1]), "foreground", 1)
    assert crop_data_area(view, render_marks(view, backdrop, line)).max() < 60
    assert crop_data_area(view, render_marks(view, backdrop, replace(line, halo=True))).max() > 150


def test_exit_arrows_mark_where_line_leaves_view(view):
    line = Line(array([0.2, 0.8]), array([-1.0, 2]), "foreground")
    base_mask = render_mask(view, line)
    arrow_mask = render_mask(view, replace(line, show_exit_arrows=True)) & ~base_mask
    for rows, x in ((arrow_mask[:15], 0.6), (arrow_mask[-15:], 0.4)):
        assert np.nonzero(rows)[1].mean() / arrow_mask.shape[1] == pytest.approx(x, abs=0.015)
    assert not arrow_mask[15:-15].any()


@pytest.mark.parametrize("span", [(0, 1), (1, 0)])
def test_band_fills_between_bounds(view, span):
    x = array([-1e6, 0.5, 0.6, 0.7, 1e6])
    band = Band(x, x / 2, np.where(x == 0.6, np.nan, x / 2 + 0.2), "foreground", 1)
    pixels = render_marks(view, band, x=replace(UNIT_AXIS, range=span))
    expected = {(0.2, 0.2): 1, (0.2, 0.07): 0, (0.2, 0.33): 0, (0.6, 0.4): 0, (0.9, 0.55): 1}
    actual = {point: has_colour_at(view, pixels, *point, "foreground") for point in expected}
    assert actual == expected


def test_bars_fill_their_rectangles(view):
    left, right = array([0.1, 0.6]), array([0.3, 0.9])
    bottom, top = array([0, 0.5]), array([0.4, np.inf])
    pixels = render_marks(view, Bars(left, right, bottom, top, "foreground", 1))
    filled_fraction = compute_foreground_mask(view, pixels).mean()
    assert filled_fraction == pytest.approx(0.2 * 0.4 + 0.3 * 0.5, abs=0.006)
    assert has_colour_at(view, pixels, 0.2, 0.38, "foreground")
    assert has_colour_at(view, pixels, 0.7, 0.95, "foreground")


@pytest.mark.parametrize("repeat_count", [1, 100_000])
def test_rug_draws_ticks_on_bottom_edge(view, repeat_count):
    mask = render_mask(view, Rug(array([0.25, 7, np.nan]).repeat(repeat_count), "foreground"))
    rows, columns = np.nonzero(mask)
    assert columns.mean() + 0.5 == pytest.approx(mask.shape[1] / 4, abs=1)
    assert rows.min() == len(mask) - 10


@pytest.mark.parametrize("span", [(0, 1), (1, 0), (0.49999, 0.50001)])
def test_field_draws_row_0_at_lowest_y_and_nan_as_background(view, span):
    values = array([[-1, 9], [0, np.nan]])
    field = ScalarField(values, (0, 1), (0, 1), ColourScale(-1, 1), smooth=False)
    axis = replace(UNIT_AXIS, range=span)
    pixels = render_marks(view, field, x=axis, y=axis)
    low, high = np.interp([0.4, 0.6], [0, 1], sorted(span))
    corners = [read_pixel(view, pixels, x, y) for y in (low, high) for x in (low, high)]
    expected = [*(LIGHT_THEME.diverging[k] for k in (0, 4, 2)), "background"]
    assert matches_colour(array(corners), array([resolve_rgb(name) for name in expected]), 1).all()


def test_smooth_field_interpolates_between_cells(view):
    field = ScalarField(array([[0.0, 1]]), (0, 1), (0, 1), ColourScale(0, 1, "foreground"))
    centre_pixel = read_pixel(view, render_marks(view, field), 0.5, 0.5)
    assert matches_colour(centre_pixel, (resolve_rgb("foreground") + 255) / 2, 3)


def test_class_field_uses_argmax_colour_and_background_for_ties(view):
    probabilities = array([[[1, 0, 0], [0, 0.5, 0.5], [0, 0, 1], [0.2, 0.1, 0.7]]])
    field = ClassField(probabilities.repeat(20, axis=1), (0, 4), (0, 1))
    pixels = render_marks(view, field, x=replace(UNIT_AXIS, range=(0, 4)))
    first, tied, third, half = (255 - read_pixel(view, pixels, k + 0.5, 0.5) for k in range(4))
    assert matches_colour(first, 0.24 * (255 - resolve_rgb("class0")), 2)
    assert matches_colour(third, 0.24 * (255 - resolve_rgb("class2")), 2)
    assert matches_colour(half, third / 2, 2) and not tied.any()


def test_value_markers_use_same_colour_scale_as_field(view):
    scale = ColourScale(-1, 1)
    field = ScalarField(array([[0.6]]), (0, 1), (0, 1), scale)
    markers = ValueMarkers(array([0.3, 0.7]), array([0.5, 0.5]), array([0.6, -1]), scale)
    pixels = render_marks(view, field, markers)
    assert matches_colour(read_pixel(view, pixels, 0.3, 0.5), read_pixel(view, pixels, 0.5, 0.5), 3)
    assert has_colour_at(view, pixels, 0.7, 0.5, LIGHT_THEME.diverging[0], 3)


def test_label_is_anchored_and_avoids_clipping_and_overlap(view):
    mask = render_mask(view, TextLabel(0.5, 0.5, "Here", anchor=(0, 0)))
    offset = array(np.nonzero(mask)).min(axis=1) - array(mask.shape) / 2
    assert ((offset >= 0) & (offset < 8)).all()
    clamped_mask = render_mask(view, TextLabel(5, -5, "Here"))
    assert clamped_mask.sum() == pytest.approx(mask.sum(), rel=0.15)
    two_label_mask = render_mask(view, TextLabel(0.5, 0.5, "Here"), TextLabel(0.5, 0.5, "Here"))
    assert two_label_mask.sum() == pytest.approx(2 * mask.sum(), rel=0.15)


def test_reference_lines_span_view_and_draw_text_and_handle(view):
    line = ReferenceLine(0.25, "foreground")
    mask = render_mask(view, line, replace(line, is_vertical=False))
    assert np.flatnonzero(mask.all(axis=0)).mean() == pytest.approx(mask.shape[1] * 0.25, abs=1)
    assert np.flatnonzero(mask.all(axis=1)).mean() == pytest.approx(mask.shape[0] * 0.75, abs=1)
    base_pixel_count = render_mask(view, line).sum()
    assert render_mask(view, replace(line, text="selected")).sum() > base_pixel_count + 50
    pixels_with_handle = render_marks(view, replace(line, handle="cursor"))
    assert (pixels_with_handle != render_marks(view, line)).any(axis=-1).sum() > 50
    # The handle is outside the data area.
    assert compute_foreground_mask(view, pixels_with_handle).sum() == base_pixel_count


def test_theme_and_font_scale_apply_to_existing_marks(view):
    point = Markers(array([0.5]), array([0.5]), "learner0")
    base_pixel_count = render_mask(view, point).sum()
    view.set_font_scale(2)
    assert render_mask(view, point).sum() == pytest.approx(4 * base_pixel_count, rel=0.25)
    view.set_theme(DARK_THEME)
    pixels = render_marks(view, point)
    assert matches_colour(read_pixel(view, pixels, 0.5, 0.5), resolve_rgb("learner0", DARK_THEME))
    assert matches_colour(pixels[0, 0], resolve_rgb("background", DARK_THEME), 0)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(float_strategy, float_strategy), max_size=5),
    axis_strategy,
    axis_strategy,
    st.booleans(),
    float_strategy,
)
def test_any_floats_render_with_finite_ranges(view, rows, x_axis, y_axis, equal, scalar):
    x, y = array(rows).reshape(-1, 2).T
    scale = ColourScale(scalar, 1, label="s")
    marks = (
        ScalarField(array([[scalar, 0]]), x_axis.range, y_axis.range, scale),
        ClassField(array([[[np.nan, 0.5]]]), (0, 1), (0, scalar)),
        Markers(x, y, "foreground"), ValueMarkers(x, y, y, scale), Rug(x, "foreground"),
        Line(x, y, "foreground", dash="dashed", halo=True, show_exit_arrows=True),
        Band(np.sort(x), y, x, "foreground"), Bars(x, y, y, x, "foreground"),
        TextLabel(scalar, scalar, "a"), ReferenceLine(scalar, "foreground", text="b", handle="c"),
    )  # fmt: skip
    marks_with_legend = (replace(mark, legend=type(mark).__name__) for mark in marks)
    render_marks(view, *marks_with_legend, x=x_axis, y=y_axis, equal_scales=equal)
    assert np.isfinite(view.get_ranges()).all()
    assert all(low != high for low, high in view.get_ranges())
