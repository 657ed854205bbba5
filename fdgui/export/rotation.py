"""The frames of an animation that turns a scene's 3-D plots. This module does not import Qt."""

from collections.abc import Callable
from copy import replace
from functools import cache, partial

from fdgui.figures.marks import Figure

from .content import ExportContent, map_drawn_figures

ROTATION_PARAMETER = "rotation"  # used instead of a field path
ROTATION_FRAME_COUNT = 72


def has_3d_plot(content: ExportContent) -> bool:
    figures = content.preview_figure, *content.side_grid.figures
    return any(figure and figure.z for figure in figures)


def map_main_figures(
    content: ExportContent, transform: Callable[[Figure], Figure]
) -> ExportContent:
    draw_main, draw_short_legend = (
        map_drawn_figures(draw, transform) if draw else None
        for draw in (content.draw_main, content.draw_short_legend)
    )
    return replace(content, draw_main=draw_main, draw_short_legend=draw_short_legend)


def build_rotation_frames(content: ExportContent, frame_count: int) -> list[ExportContent]:
    """Return one full turn from the saved angle. The last frame leads back to the first."""

    def rotate_figure(degrees: float, figure: Figure) -> Figure:
        camera = figure.camera._replace(azimuth=figure.camera.azimuth + degrees)
        return replace(figure, camera=camera)

    # The frames share their marks, so the renderer builds each mesh once.
    draw_main, draw_short_legend = (
        cache(draw) if draw else None for draw in (content.draw_main, content.draw_short_legend)
    )
    content = replace(content, draw_main=draw_main, draw_short_legend=draw_short_legend)
    rotations = (partial(rotate_figure, 360 * k / frame_count) for k in range(frame_count))
    return [
        replace(map_main_figures(content, rotate), side_grid=content.side_grid.map_figures(rotate))
        for rotate in rotations
    ]
