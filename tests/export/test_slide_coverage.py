"""In a default export, the plots fill the page and the data fills the axes."""

from copy import replace

import pytest
from support.plot_coverage import (
    MIN_PLOT_FRACTION,
    build_default_scenes,
    build_sample_grid,
    compute_content_area,
    limit_repetitions,
    list_loose_axes,
)

from fdgui import experiment
from fdgui.document.lessons import lesson, lesson_names
from fdgui.export.content import ExportContent
from fdgui.export.options import ExportOptions
from fdgui.export.slide import Slide

pytestmark = pytest.mark.usefixtures("qapp")

SCENES = build_default_scenes() | {
    f"{name}-{index + 1}": limit_repetitions(scene)
    for name in lesson_names()
    for index, scene in enumerate(lesson(name).scenes)
}
GRID_CASES = [
    ("regression", 5),
    ("density", 7),
    ("classification", 2),
    ("classification", 3),
    ("classification", 9),
    ("quantization", 4),
]


def build_slide(scene, **options):
    options = ExportOptions(**options)
    return Slide(ExportContent.from_scene(scene, options), options)


@pytest.mark.parametrize("name", SCENES)
def test_plots_fill_the_page_and_data_fills_the_axes(name):
    scene = SCENES[name]
    slide = build_slide(scene)
    page_area = slide.page_rect.width() * slide.page_rect.height()
    assert compute_content_area(slide.figure_items) >= MIN_PLOT_FRACTION * page_area
    assert not slide.font_size_warning
    panels = [item for item in slide.figure_items if item.figure.panel_title]
    assert not list_loose_axes(panels or slide.figure_items[:1], scene)


@pytest.mark.parametrize(
    ("task", "panel_count", "size"),
    [(*case, size) for case in GRID_CASES for size in [(1920, 1080), (1400, 1400)]]
    + [("quantization", 3, (1440, 1080))],
)
def test_sample_grid_fills_the_page(task, panel_count, size):
    scene = build_sample_grid(task, panel_count)
    slide = build_slide(scene, size=size)
    page_area = slide.page_rect.width() * slide.page_rect.height()
    assert compute_content_area(slide.figure_items) >= MIN_PLOT_FRACTION * page_area
    assert not list_loose_axes(slide.figure_items, scene)


def test_side_plot_takes_the_fourth_cell_beside_three_panels():
    learners = [{"family": {"degree": degree}} for degree in (1, 3, 9)]
    scene = experiment(learners=learners, view={"layout": "grid", "picture": "complexity"})
    slide = build_slide(scene)
    _, upper_right, lower_left, side = (item.geometry() for item in slide.figure_items)
    assert (side.left(), side.width()) == (upper_right.left(), upper_right.width())
    assert (side.top(), side.height()) == (lower_left.top(), lower_left.height())


@pytest.mark.parametrize("size", [(1920, 1080), (1400, 1400), (700, 1000), "column"])
def test_equal_scales_keep_the_ranges_at_every_size(size):
    slide = build_slide(SCENES["quantization"], size=size)
    (item,) = slide.figure_items
    x, y = item.projection.ranges
    assert [*x, *y] == pytest.approx([*item.figure.x.range, *item.figure.y.range], abs=0.02)
    assert item.area.width() / (x[1] - x[0]) == pytest.approx(item.area.height() / (y[1] - y[0]))


def test_overlaid_learners_are_named_in_the_legend_of_the_plot():
    scene = experiment(learners=[{"family": {"degree": degree}} for degree in range(4)])
    scene = replace(scene, view=replace(scene.view, layout="overlay"))
    slide = build_slide(scene)
    (item,) = slide.figure_items
    names = [f"{letter}: Polynomial, degree {degree}" for degree, letter in enumerate("ABCD")]
    legends = {mark.legend for mark in item.figure.marks if mark.legend}
    assert legends == {"Sample", "Truth g(x)", *names}
    assert item.pos().y() < 20  # no second legend is above the plot


def test_grid_has_a_formula_only_on_request():
    scene = SCENES["six polynomials"]

    def has_formula(scene, **options):
        options = ExportOptions(**options)
        return any(ExportContent.from_scene(scene, options).apply_options(options).formula)

    assert not has_formula(scene)
    assert has_formula(scene, formula=True) and has_formula(replace(scene, reveal=("formula",)))


def test_panel_titles_fit_above_panels_that_equal_scales_narrow():
    slide = build_slide(experiment(task="quantization", view={"vary": "seed"}))
    first_item, _, lower_item, _ = slide.figure_items
    assert lower_item.area.top() >= lower_item.header_height
    assert first_item.area.top() > first_item.header_height


def test_generated_inputs_have_subscripts():
    figure = build_slide(SCENES["classification"]).figure_items[0].figure
    assert (figure.x.label, figure.y.label) == ("x₁", "x₂")
