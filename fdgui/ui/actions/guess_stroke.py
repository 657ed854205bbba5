"""The guess that results from one stroke of the Guess tool. Independent of Qt."""

import numpy as np

from engine.core.sample import Array
from engine.models.guess import (
    MAX_STROKE_POINTS,
    MAX_STROKES,
    Stroke,
    merge_curve_strokes,
    supports_guess,
)
from fdgui.document.plotted_columns import has_column_choice
from fdgui.document.schema import Scene
from fdgui.figures.evaluation_grid import Size, compute_span
from fdgui.figures.marks import Range

_MIN_POINT_SPACING = 4  # pixels


def get_guess_error(scene: Scene) -> str | None:
    if scene.sample_config.get_validation_error() or not supports_guess(scene.shape):
        return "A guess is a regression curve of one input, or a class boundary in two inputs."
    if has_column_choice(scene):
        return "A guess needs numeric inputs, and this table has one with categories."
    if scene.view.is_3d(scene.task, scene.shape.input_count):
        return "A guess is sketched on the flat plot. Turn 3-D off first."
    if scene.view.repeat:
        return "A guess is scored on one sample. Repeat shows many."
    return None


class GuessStroke:
    """The pointer's path from one mouse press to its release, in plot coordinates."""

    def __init__(self, scene: Scene, axis_ranges: tuple[Range, Range], plot_size: Size) -> None:
        self._earlier_strokes, self._is_curve = scene.guess, scene.task == "regression"
        self._pixels_per_unit = np.array(plot_size) / list(map(compute_span, axis_ranges))
        self._points: list[Array] = []

    @property
    def is_full(self) -> bool:
        """Whether the guess has no room for this stroke. A curve's strokes merge into one."""
        return not self._is_curve and len(self._earlier_strokes) == MAX_STROKES

    @property
    def guess(self) -> tuple[Stroke, ...]:
        if len(self._points) < 2 or self.is_full:
            return self._earlier_strokes
        strokes = (*self._earlier_strokes, self._build_stroke(np.array(self._points)))
        if not self._is_curve:
            return strokes
        curve = merge_curve_strokes(strokes)
        return (self._build_stroke(curve),) if len(curve) > 1 else self._earlier_strokes

    def add_point(self, position: Array) -> None:
        offset = position - self._points[-1] if self._points else np.inf
        if np.linalg.norm(offset * self._pixels_per_unit) >= _MIN_POINT_SPACING:
            self._points.append(position)

    def _build_stroke(self, points: Array) -> Stroke:
        point_count = min(len(points), MAX_STROKE_POINTS)
        points = points[np.linspace(0, len(points) - 1, point_count).round().astype(int)]
        # Round to 1/10 pixel or finer: further digits would only enlarge the saved document.
        x, y = (
            tuple(round(value, int(np.ceil(np.log10(scale))) + 1) for value in column.tolist())
            for column, scale in zip(points.T, self._pixels_per_unit, strict=True)
        )
        return Stroke(x=x, y=y)
