"""Colour lookup tables of premultiplied 0xAARRGGBB values."""

from functools import lru_cache

import numpy as np
from PySide6.QtGui import QColor

from engine.core.sample import Array
from fdgui.figures.marks import Colour, ColourScale

from .theme import Theme

LEVEL_COUNT = 255  # odd, so that the midpoint of a diverging scale has its own level


def _pack_argb(rgb: Array, opacity: Array) -> Array:
    red, green, blue = np.rint(rgb * opacity[:, None] * 255).astype(np.uint32).T
    table: Array = np.rint(opacity * 255).astype(np.uint32) << 24 | red << 16 | green << 8 | blue
    return table


def _split_channels(rgb: list[int]) -> Array:
    return np.array([QColor(colour).getRgbF() for colour in rgb])[:, :3]


@lru_cache(maxsize=64)
def build_colour_map(theme: Theme, colour: Colour | None) -> Array:
    """Return `LEVEL_COUNT` colours from low to high, followed by a transparent entry for NaN."""
    if colour is None:
        stops = _split_channels([int(stop[1:], 16) for stop in theme.diverging])
    else:
        stops = _split_channels([theme.get_colour(name).rgb() for name in ("background", colour)])
    positions = np.linspace(0, len(stops) - 1, LEVEL_COUNT)
    rgb = np.column_stack([np.interp(positions, range(len(stops)), channel) for channel in stops.T])
    return np.append(_pack_argb(rgb, np.ones(LEVEL_COUNT)), np.uint32(0))


@lru_cache(maxsize=64)
def build_opacity_table(rgb: tuple[int, ...], max_opacity: float) -> Array:
    """Return `LEVEL_COUNT` opacities from 0 to `max_opacity` for each colour of `rgb`."""
    opacity = np.tile(np.linspace(0, max_opacity, LEVEL_COUNT), len(rgb))
    return _pack_argb(np.repeat(_split_channels(list(rgb)), LEVEL_COUNT, axis=0), opacity)


def compute_colour_indices(values: Array, scale: ColourScale) -> Array:
    """Return each value's colour map index; the middle index if `scale.low == scale.high`."""
    with np.errstate(all="ignore"):
        if scale.high == scale.low:
            fraction = np.where(np.isnan(values), np.nan, 0.5)
        else:
            fraction = (values - scale.low) / (scale.high - scale.low)
    return np.asarray(np.fmin(fraction.clip(0, 1) * (LEVEL_COUNT - 1) + 0.5, LEVEL_COUNT), np.intp)
