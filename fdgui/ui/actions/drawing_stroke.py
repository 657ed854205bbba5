"""The sample edits made by one stroke of a drawing tool. Independent of Qt."""

from copy import replace

import numpy as np

from engine.core.encoding import snap_indicators
from engine.core.sample import Array
from engine.sources.frozen_matrix import MAX_MAGNITUDE, FrozenMatrix
from engine.sources.points import SUPERVISED_TASKS
from engine.sources.sample_edits import SampleEdits
from fdgui.document.annotations import Annotation
from fdgui.document.schema import Scene
from fdgui.figures.evaluation_grid import Size, compute_span
from fdgui.figures.marks import Range
from fdgui.figures.tasks.classification import compute_row_heights

_GRAB_RADIUS = 7  # pixels: a press within this distance of a point starts dragging it
_RUG_HEIGHT = 24  # pixels: height of the strip at the bottom where points without a y are drawn
_SPRAY_POINT_COUNT = 3  # points added per burst


class DrawingStroke:
    """The edits from one mouse press to its release.

    Positions are in plot coordinates and radii in pixels. Each point is a row of inputs followed
    by the output, which is `output_value` unless the point's position determines it.
    """

    def __init__(
        self, scene: Scene, axis_ranges: tuple[Range, Range], plot_size: Size, output_value: float
    ) -> None:
        sample_config = scene.sample_config
        self._task = scene.task
        self._shape = sample_config.shape
        self._axis_ranges, self._output_value = np.array(axis_ranges), output_value
        self._pixels_per_unit = np.array(plot_size) / [
            compute_span(axis_range) for axis_range in axis_ranges
        ]
        self._has_vertical_coordinate = (
            self._shape.input_count == 2 or self._task in SUPERVISED_TASKS
        )
        source_sample = sample_config.get_unedited_sample(scene.repetition)
        self._table_columns = source_sample.names.table_columns
        self._source_rows = np.column_stack([source_sample.x, source_sample.y])
        self._source_pixel_positions = self._compute_pixel_positions(self._source_rows)
        self._retained_mask = np.ones(source_sample.n, bool)
        self._retained_mask[scene.edits.get_erased_rows(source_sample.n)] = False
        erased_indices = scene.edits.erased.list_values(-1)
        # These apply again if n increases.
        self._out_of_range_erased_indices = erased_indices[erased_indices >= source_sample.n]
        self._added_rows = np.zeros((len(scene.edits.added), self._shape.input_count + 1))
        existing_rows = scene.edits.added.array[:, : self._added_rows.shape[1]]
        self._added_rows[:, : existing_rows.shape[1]] = existing_rows
        self._dragged_index: int | None = None  # into the source rows followed by the added rows
        self.annotations = scene.annotations  # a highlight follows the point that it rings
        self._attached_indices: list[int] = []  # into `annotations`
        self._rng = np.random.default_rng()

    @property
    def edits(self) -> SampleEdits:
        added_rows = (
            self._added_rows if self._task in SUPERVISED_TASKS else self._added_rows[:, :-1]
        )
        erased_indices = np.r_[
            np.flatnonzero(~self._retained_mask), self._out_of_range_erased_indices
        ]
        return SampleEdits(
            added=FrozenMatrix(added_rows), erased=FrozenMatrix(erased_indices[:, None])
        )

    def add_or_drag_point(self, position: Array) -> None:
        """On the first call, grab the point at `position` or add one. On later calls, move it."""
        if self._dragged_index is not None:
            (row,) = self._pop_points(np.array([self._dragged_index]))
            self._add_points(position[None], self._resolve_output(position, row[-1]))
            self._move_highlights()
        else:
            distances = self._compute_distances(position, position)
            can_grab = (
                self._has_vertical_coordinate
                or (position[1] - self._axis_ranges[1, 0]) * self._pixels_per_unit[1] < _RUG_HEIGHT
            )
            if can_grab and distances.min(initial=np.inf) <= _GRAB_RADIUS:
                self._dragged_index = int(distances.argmin())
                self._attached_indices = [
                    index for index, each in enumerate(self.annotations) if self._is_attached(each)
                ]
                return
            self._add_points(position[None], self._resolve_output(position, self._output_value))
        self._dragged_index = len(self._source_rows) + len(self._added_rows) - 1

    def _is_attached(self, annotation: Annotation) -> bool:
        """Return whether `annotation` is a highlight whose nearest point is the dragged one."""
        if annotation.kind != "highlight":
            return False
        centre = np.array([annotation.x, annotation.y])
        distances = self._compute_distances(centre, centre)
        return bool(distances.argmin() == self._dragged_index and distances.min() <= _GRAB_RADIUS)

    def _move_highlights(self) -> None:
        """Centre the attached highlights on the last added point. Their texts keep their offset."""
        pixel = self._compute_pixel_positions(self._added_rows[-1:])[0]
        annotations = list(self.annotations)
        for index in self._attached_indices:
            old = annotations[index]
            x = float(self._added_rows[-1, 0])
            y = float(pixel.imag / self._pixels_per_unit[1])
            y = y if self._has_vertical_coordinate else old.y
            text_x = None if old.text_x is None else old.text_x + x - old.x
            text_y = None if old.text_y is None else old.text_y + y - old.y
            annotations[index] = replace(old, x=x, y=y, text_x=text_x, text_y=text_y)
        self.annotations = tuple(annotations)

    def spray_points(self, position: Array, radius: float) -> None:
        angle_fraction, area_fraction = self._rng.random((2, _SPRAY_POINT_COUNT))
        offsets = radius * np.sqrt(area_fraction) * np.exp(2j * np.pi * angle_fraction)
        positions = position + np.column_stack([offsets.real, offsets.imag]) / self._pixels_per_unit
        is_inside = (positions >= self._axis_ranges[:, 0]) & (positions <= self._axis_ranges[:, 1])
        positions = positions[
            is_inside[:, : self._shape.input_count + (self._task == "regression")].all(axis=1)
        ]
        self._add_points(positions, self._resolve_output(position, self._output_value))

    def erase_points(self, start: Array, end: Array, radius: float) -> None:
        self._pop_points(np.flatnonzero(self._compute_brush_mask(start, end, radius)))

    def relabel_points(self, start: Array, end: Array, radius: float) -> None:
        has_other_output = (
            np.r_[self._source_rows[:, -1], self._added_rows[:, -1]] != self._output_value
        )
        rows = self._pop_points(
            np.flatnonzero(has_other_output & self._compute_brush_mask(start, end, radius))
        )
        rows[:, -1] = self._output_value
        self._added_rows = np.vstack([self._added_rows, rows])

    def _compute_brush_mask(self, start: Array, end: Array, radius: float) -> Array:
        """Return a mask of the points within `radius` of the segment from `start` to `end`.

        With one input, sprayed points snap to their class's row, so that row is included too.
        """
        mask = self._compute_distances(start, end) <= radius
        if self._shape.input_count == 1 and (class_count := self._shape.class_count):
            heights = compute_row_heights(class_count)
            # Any class can be sprayed from y >= 0.
            includes_all_rows = class_count > 2 and end[1] >= 0
            for row_height in (
                heights if includes_all_rows else [heights[np.abs(heights - end[1]).argmin()]]
            ):
                mask |= (
                    self._compute_distances(np.r_[start[0], row_height], np.r_[end[0], row_height])
                    <= radius
                )
        return np.asarray(mask)

    def _resolve_output(self, position: Array, default: float) -> float:
        """Return the class of the nearest class row if `position` selects one, else `default`."""
        class_count = self._shape.class_count
        is_by_row = (
            self._shape.input_count == 1
            and 0 <= default < class_count
            and (class_count == 2 or position[1] < 0)
        )
        return (
            float(np.abs(compute_row_heights(class_count) - position[1]).argmin())
            if is_by_row
            else default
        )

    def _add_points(self, positions: Array, output: float) -> None:
        input_count = self._shape.input_count
        is_curve = self._task == "regression" and input_count == 1
        outputs = positions[:, 1] if is_curve else np.full(len(positions), output)
        rows = np.column_stack([positions[:, :input_count], outputs])
        # Round to 1/100 pixel: further digits would only enlarge the saved document.
        for column in range(input_count + is_curve):
            digits = int(np.ceil(np.log10(self._pixels_per_unit[column]))) + 2
            rows[:, column] = rows[:, column].round(digits)
        rows = snap_indicators(rows, self._table_columns)
        self._added_rows = np.vstack([self._added_rows, rows.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)])

    def _pop_points(self, indices: Array) -> Array:
        """Remove the points at `indices` and return their rows."""
        source_count = len(self._source_rows)
        source_indices = indices[indices < source_count]
        added_indices = indices[indices >= source_count] - source_count
        rows = np.vstack([self._source_rows[source_indices], self._added_rows[added_indices]])
        self._retained_mask[source_indices] = False
        self._added_rows = np.delete(self._added_rows, added_indices, axis=0)
        return rows

    def _compute_pixel_positions(self, rows: Array) -> Array:
        """Return the pixel positions of `rows`, as complex numbers x + iy."""
        heights = rows[:, 1]
        if self._shape.input_count == 1 and self._shape.class_count:
            heights = compute_row_heights(self._shape.class_count).take(
                heights.astype(int), mode="clip"
            )
        return self._to_pixels(rows[:, 0], heights)

    def _to_pixels(self, x: Array, y: Array) -> Array:
        return np.asarray(
            x * self._pixels_per_unit[0]
            + 1j * y * self._pixels_per_unit[1] * self._has_vertical_coordinate
        )

    def _compute_distances(self, start: Array, end: Array) -> Array:
        """Return each point's pixel distance to the segment from `start` to `end`.

        Using the segment means that a fast drag skips no points. Erased points get infinity.
        """
        start_pixel, end_pixel = self._to_pixels(*start), self._to_pixels(*end)
        offsets = (
            np.r_[self._source_pixel_positions, self._compute_pixel_positions(self._added_rows)]
            - start_pixel
        )
        if segment := end_pixel - start_pixel:
            offsets -= (offsets / segment).real.clip(0, 1) * segment
        distances: Array = np.abs(offsets)
        distances[: len(self._source_rows)][~self._retained_mask] = np.inf
        return distances
