"""Grids of filled figures, whose data areas can be located in a rendered image."""

import numpy as np
from scipy import ndimage
from support.images import to_rgb_array

from fdgui.figures.interaction import Interaction, Plot
from fdgui.figures.marks import Axis, Bars, Figure
from fdgui.figures.plot_grid import InteractiveGrid
from fdgui.render.theme import LIGHT_THEME


def build_filled_grid(row_count, column_count, colour="learner0"):
    """Return a grid with shared axes. A click on the figure at index i returns {"seed": i}."""
    bound = np.array([9.0])
    marks = (Bars(-bound, bound, -bound, bound, colour, 1),)
    plots = [
        Plot(
            Figure(Axis("x", (0, 1)), Axis("y", (0, 1)), marks, f"Plot {index}"),
            Interaction(on_click=lambda _x, _y, index=index: {"seed": index}),
        )
        for index in range(row_count * column_count)
    ]
    return InteractiveGrid.from_plots(plots, column_count, shares_axes=True)


def assert_areas_form_grid(image, row_count, column_count, colour="learner0", pixel_ratio=1):
    """Assert that the regions of `colour` are aligned, and equal in size.

    Sizes may differ by one layout unit, which is `pixel_ratio` pixels. Unless that ratio is 1,
    antialiasing may also move an edge by one pixel.
    """
    mask = (to_rgb_array(image) == LIGHT_THEME.get_colour(colour).getRgb()[:3]).all(-1)
    regions = ndimage.find_objects(ndimage.label(mask)[0])
    assert len(regions) == row_count * column_count
    edges = np.array([[(span.start, span.stop) for span in region] for region in regions])
    edges = edges.reshape(row_count, column_count, 2, 2)  # row, column, y or x, start or stop
    edge_tolerance = int(pixel_ratio != 1)
    assert np.ptp(edges[:, :, 0], axis=1).max() <= edge_tolerance
    assert np.ptp(edges[:, :, 1], axis=0).max() <= edge_tolerance
    assert np.ptp(np.diff(edges), axis=(0, 1)).max() <= np.ceil(pixel_ratio) + edge_tolerance
