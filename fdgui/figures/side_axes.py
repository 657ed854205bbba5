"""The user's settings for the side plots' axes: logarithmic risk, and saved zooms."""

import zlib
from collections.abc import Iterator
from copy import replace

import numpy as np

from engine.core.sample import Array
from fdgui.document.annotations import SideZoom
from fdgui.document.schema import Scene
from fdgui.document.view_config import MAX_SIDE_ZOOMS

from .evaluation_grid import pad_range
from .inline_tex import to_plain_text
from .interaction import Plot
from .marks import Axis, Figure, Line, Markers, Range, ReferenceLine
from .plot_grid import InteractiveGrid, PlotGrid

_MAX_DECADES = 6
_MAX_LOG_WIDENING = 1e3  # a logarithmic axis has room for a curve that a linear one clips
_ROUNDING_ERROR = 1e-12  # relative to the axis's upper limit


def find_risk_axis(figure: Figure) -> tuple[str, Axis] | None:
    """Return the name and value of the risk axis, if it has values that a logarithm can show."""
    for name, axis in (("x", figure.x), ("y", figure.y)):
        if axis.is_risk and (axis.log or len(_collect_positive_values(figure, name, axis))):
            return name, axis
    return None


def apply_risk_scale(plot: Plot, is_log: bool | None) -> Plot:
    """Return `plot` with a logarithmic or linear risk axis. None keeps the automatic scale."""
    if is_log is None or not (risk_axis := find_risk_axis(plot.figure)):
        return plot
    name, axis = risk_axis
    if axis.log == is_log:
        return plot
    values, high = _collect_positive_values(plot.figure, name, axis), axis.range[1]
    if is_log:
        low = max(values.min(), high / 10**_MAX_DECADES)
        high = max(min(values.max(), _MAX_LOG_WIDENING * high), 1.01 * low)
        low, high = np.exp(pad_range((np.log(low), np.log(high)), 0.07))
    else:
        low, high = pad_range((0, min(values.max(initial=0) or high, high)), 0.06)
    return plot.with_figure(**{name: replace(axis, range=(float(low), float(high)), log=is_log)})


def _collect_positive_values(figure: Figure, name: str, axis: Axis) -> Array:
    """Return the finite positive coordinates along the axis `name`, or none if any is negative."""

    def iter_blocks() -> Iterator[Array]:
        for mark in figure.marks:
            if isinstance(mark, Line | Markers):
                yield getattr(mark, name)
            elif isinstance(mark, ReferenceLine) and mark.is_vertical == (name == "x"):
                yield np.array([mark.position])

    values = np.concatenate([np.empty(0), *iter_blocks()])
    values, tolerance = values[np.isfinite(values)], _ROUNDING_ERROR * abs(axis.range[1])
    return np.empty(0) if (values < -tolerance).any() else np.asarray(values[values > tolerance])


def _build_zoom_key(scene: Scene, tab_key: str, plots: InteractiveGrid, index: int) -> SideZoom:
    """Return a zoom with default ranges. Its checksum ignores the user's labels."""
    figure = plots.grid.figures[index]
    defaults = {text.text: text.default for text in plots.interactions[index].texts}
    axes = [(to_plain_text(defaults.get(a.label, a.label)), a.log) for a in (figure.x, figure.y)]
    checksum = f"{zlib.crc32(ascii(axes).encode()):08x}"
    return SideZoom(
        picture=tab_key, learner=scene.row_count_and_index[1], plot=index, axes=checksum
    )


def _is_zoom_of(zoom: SideZoom, key: SideZoom) -> bool:
    return replace(zoom, x=key.x, y=key.y, axes=zoom.axes or key.axes) == key


def find_side_zooms(scene: Scene, tab_key: str, plots: InteractiveGrid) -> dict[int, SideZoom]:
    """Return the saved zooms of the tab `tab_key`, keyed by their indices in `plots`."""
    return {
        index: zoom
        for zoom in scene.view.side_zooms
        if (index := zoom.plot) < len(plots.grid.figures)
        and not plots.grid.figures[index].z
        and _is_zoom_of(zoom, _build_zoom_key(scene, tab_key, plots, index))
    }


def apply_side_zooms(scene: Scene, tab_key: str, plots: InteractiveGrid) -> PlotGrid:
    """Return the grid of `plots` with the ranges that `scene` has saved for them."""
    figures = list(plots.grid.figures)
    for index, zoom in find_side_zooms(scene, tab_key, plots).items():
        figure = figures[index]
        figures[index] = figure.with_ranges(_orient(zoom.x, figure.x), _orient(zoom.y, figure.y))
    return replace(plots.grid, figures=tuple(figures))


def _orient(limits: Range, axis: Axis) -> Range:
    return limits[::-1] if axis.range[0] > axis.range[1] else limits


def with_side_zoom(
    scene: Scene,
    tab_key: str,
    plots: InteractiveGrid,
    index: int,
    ranges: tuple[Range, Range] | None,
) -> Scene:
    """Return `scene` with the plot at `index` zoomed to `ranges`, or not zoomed for None."""
    key = _build_zoom_key(scene, tab_key, plots, index)
    zooms = [zoom for zoom in scene.view.side_zooms if not _is_zoom_of(zoom, key)]
    if ranges:
        x, y = ((float(min(limits)), float(max(limits))) for limits in ranges)
        zooms.append(replace(key, x=x, y=y))
    return replace(scene, view=replace(scene.view, side_zooms=tuple(zooms[-MAX_SIDE_ZOOMS:])))
