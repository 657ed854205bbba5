"""Draw the guess that was sketched on the main plot."""

from collections.abc import Iterable

import numpy as np

from engine.core.sample import Array
from engine.experiments.snapshot import RunSnapshot
from engine.models.guess import extend_stroke, merge_curve_strokes, supports_guess
from fdgui.document.plotted_columns import has_column_choice
from fdgui.document.schema import Scene

from .interaction import Plot
from .marks import Line
from .plot_context import add_marks_above
from .polylines import Polyline, join_polylines

GUESS_NAME, GUESS_COLOUR = "Guess", "foreground"


def has_guess(snapshot: RunSnapshot, scene: Scene) -> bool:
    is_supported = supports_guess(snapshot.sample_config.shape) and not has_column_choice(scene)
    return bool(scene.guess) and is_supported


def add_guess(plot: Plot, snapshot: RunSnapshot, scene: Scene) -> Plot:
    """Add the strokes of `scene.guess`, and dotted lines where its model extends them."""
    if not has_guess(snapshot, scene) or plot.figure.z:
        return plot
    if scene.task == "regression":
        curve, (low, high) = merge_curve_strokes(scene.guess), plot.figure.x.range
        start, end = (min(low, curve[0, 0]), curve[0, 1]), (max(high, curve[-1, 0]), curve[-1, 1])
        paths = [curve]
        extensions = [np.array([start, curve[0]]), np.array([curve[-1], end])]
    else:
        paths = [stroke.points for stroke in scene.guess]
        extensions = [extend_stroke(stroke) for stroke in scene.guess]
    extension_line = Line(*_join_paths(extensions), GUESS_COLOUR, 2, "dotted")
    line = Line(*_join_paths(paths), GUESS_COLOUR, 3.5, halo=True, legend=GUESS_NAME)
    if reserved_legend := plot.figure.reserved_legend:
        plot = plot.with_figure(reserved_legend=(*reserved_legend, line))
    return add_marks_above(plot, extension_line, line)


def _join_paths(paths: Iterable[Array]) -> Polyline:
    return join_polylines((path[:, 0], path[:, 1]) for path in paths)
