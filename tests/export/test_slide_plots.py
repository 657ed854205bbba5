"""A slide lays out a grid of any shape."""

import pytest
from support.plot_grids import assert_areas_form_grid, build_filled_grid

from fdgui.document.schema import Scene
from fdgui.export.content import ExportContent
from fdgui.export.formats import render_qimage
from fdgui.export.options import COLUMN_WIDTH_PIXELS, ExportOptions
from fdgui.export.slide import COLUMN_WIDTH, Slide

pytestmark = pytest.mark.usefixtures("qapp")


@pytest.mark.parametrize("shape", [(2, 2), (3, 4)])
@pytest.mark.parametrize("plots", ["fit", "both"])
@pytest.mark.parametrize("size", [(1280, 720), (700, 1000), "column"])
def test_main_and_side_grids_are_aligned(shape, plots, size):
    main_grid, side_grid = build_filled_grid(*shape).grid, build_filled_grid(3, 1, "learner1").grid
    content = ExportContent(Scene(), lambda *_: main_grid, side_grid)
    image = render_qimage(Slide(content, ExportOptions(size=size, plots=plots)))
    max_pixel_ratio = COLUMN_WIDTH_PIXELS / COLUMN_WIDTH if size == "column" else 0.9
    assert_areas_form_grid(image, *shape, pixel_ratio=max_pixel_ratio)
    if plots == "both":
        assert_areas_form_grid(image, 3, 1, "learner1", max_pixel_ratio)
