"""Render marks in a `PlotView`, and read its pixels at data coordinates."""

import numpy as np
from PySide6.QtGui import QColor
from support.images import to_rgb_array

from fdgui.figures.marks import (
    Axis,
    Figure,
)
from fdgui.render.theme import LIGHT_THEME

UNIT_AXIS = Axis("", (0, 1), ticks=())  # no grid, so all foreground pixels belong to marks


def render_marks(view, *marks, x=UNIT_AXIS, y=UNIT_AXIS, **figure_fields):
    view.show_figure(Figure(x, y, marks, **figure_fields))
    return to_rgb_array(view.grab().toImage())


def resolve_rgb(name, theme=LIGHT_THEME):
    return np.array((QColor(name) if name[0] == "#" else theme.get_colour(name)).getRgb()[:3])


def read_pixel(view, pixels, x, y):
    position = view.map_to_pixel(x, y)
    return pixels[position.y(), position.x()]


def matches_colour(pixels, colour, tolerance=12):
    return abs(pixels - colour).max(axis=-1) <= tolerance


def crop_data_area(view, pixels):
    (left, _), (_, top) = view.get_ranges()
    corner, (width, height) = view.map_to_pixel(left, top), view.get_area_size()
    return pixels[corner.y() : corner.y() + height, corner.x() : corner.x() + width]


def compute_foreground_mask(view, pixels):
    return ~matches_colour(crop_data_area(view, pixels), resolve_rgb("background"))


def render_mask(view, *marks, **figure_fields):
    """Return which pixels of the data area differ from the background after rendering `marks`."""
    return compute_foreground_mask(view, render_marks(view, *marks, **figure_fields))


def has_colour_at(view, pixels, x, y, colour_name, tolerance=12):
    return matches_colour(read_pixel(view, pixels, x, y), resolve_rgb(colour_name), tolerance)
