"""Builds an animation's frames, with common axis ranges. This module does not import Qt."""

from collections.abc import Callable, Sequence
from copy import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from engine.core.config_paths import get_value_at_path, replace_at_path
from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import map_with_progress, track_subtask
from engine.experiments.runner import ExperimentRunner
from engine.experiments.snapshot import RunSnapshot
from engine.models.capabilities import OrderedFamily
from engine.selection.principle import CandidatePath
from engine.studies.sweep import (
    SAMPLE_SIZE_PATH,
    list_sweep_parameters,
    list_sweep_values,
    space_values,
)
from fdgui.document.panel_rules import freeze_layout
from fdgui.document.schema import Scene
from fdgui.figures.marks import (
    Figure,
    Range,
    ReferenceLine,
)
from fdgui.figures.number_format import format_compact
from fdgui.figures.plot_grid import PlotGrid, merge_ranges

from .content import ExportContent
from .options import ExportOptions
from .rotation import (
    ROTATION_FRAME_COUNT,
    ROTATION_PARAMETER,
    build_rotation_frames,
    has_3d_plot,
    map_main_figures,
)

STEPS_PARAMETER = "steps"  # used instead of a field path, to animate the principle's candidates
MAX_FRAMES = 48
_SWEEP_INTERVAL_COUNT = 24  # between the lowest and the highest value of a sweep
_ROTATION_LABELS = {ROTATION_PARAMETER: "The viewpoint: one full turn"}
_SURFACE_TAB_KEYS = "surface", "likelihood", "path"
_UNBOUNDED_RANGE = -np.inf, np.inf
_SIDE_PLOT_WARNING = "The side plot is left out, since it is not the same picture in every frame."
_MISSING_SWEEP_MESSAGE = "Sweep values were given without a setting. Name the setting to sweep."
_NO_3D_PLOT_MESSAGE = (
    "The figure has no 3-D plot to rotate. That takes two inputs, or a risk surface as the side "
    "plot, and view.projection = 3d."
)


class CaptionedScene(NamedTuple):
    scene: Scene
    caption: str


def list_animation_parameters(scene: Scene, snapshot: RunSnapshot) -> dict[str, str]:
    """Return the labels of the parameters that can be animated, by path, with the default first."""
    parameters = list_sweep_parameters(scene)
    labels = {path: parameter.label for path, parameter in parameters.items()}
    if scene.shape.is_real:  # only a study can subsample real data
        labels.pop(SAMPLE_SIZE_PATH, None)
    labels.pop(scene.view.vary, None)  # the panels already show its values

    learner_index = scene.focused_learner_index
    family, complexity_path = scene.learners[learner_index].family, ""
    if isinstance(family, OrderedFamily):
        complexity_path = f"learners.{learner_index}.family.{family.complexity_path}"
    candidate_path = _get_candidate_path(scene, snapshot)
    default_labels = {}
    if candidate_path and candidate_path.is_iteration:
        default_labels = {STEPS_PARAMETER: "The steps of the fit"}
    elif complexity_path in labels:
        default_labels = {complexity_path: labels[complexity_path]}
    elif candidate_path:
        default_labels = {STEPS_PARAMETER: f"The candidates: {candidate_path.field_info.label}"}

    # A lesson's first control takes precedence, unless its side plot shows the steps.
    shows_steps = STEPS_PARAMETER in default_labels and scene.view.picture in ("steps", "path")
    controlled_paths = [
        path
        for control in scene.controls
        for path in labels
        if f"{path}.".startswith(f"{control}.")
    ]
    if controlled_paths and not shows_steps:
        default_labels = {controlled_paths[0]: labels[controlled_paths[0]]} | default_labels
    view = scene.view
    if view.is_3d(scene.task, scene.shape.input_count):
        return _ROTATION_LABELS | default_labels | labels
    if view.projection == "3d" and view.picture in _SURFACE_TAB_KEYS:
        return default_labels | _ROTATION_LABELS | labels
    return default_labels | labels


def _get_candidate_path(scene: Scene, snapshot: RunSnapshot) -> CandidatePath | None:
    principle_result = snapshot.learner_results[scene.row_count_and_index[1]].principle_result
    return principle_result.candidate_path if principle_result and not scene.view.repeat else None


@dataclass(frozen=True, eq=False)
class Animation:
    scene: Scene
    parameter_path: str | None = None  # from `list_animation_parameters`; None for the default
    values: Sequence[float] = ()
    # The scene as the window shows it. Every frame's side plots use its ranges, including a zoom.
    displayed_content: ExportContent | None = None

    @property
    def is_rotation(self) -> bool:
        """Whether the camera turns, which is the default if the main plot is 3-D."""
        if self.parameter_path or self.values:
            return self.parameter_path == ROTATION_PARAMETER
        return self.scene.view.is_3d(self.scene.task, self.scene.shape.input_count)

    def build_frames(
        self, options: ExportOptions, is_preview: bool = False
    ) -> tuple[list[ExportContent], str]:
        """Return the frames' contents and a warning, or "" if nothing was omitted.

        With `is_preview`, only the first, middle and last frames are built.
        """
        runner = ExperimentRunner(training_only=not options.needs_risks(self.scene))
        if self.is_rotation:
            content = ExportContent.from_scene(self.scene, options, runner)
            if not has_3d_plot(content):
                raise Refusal(_NO_3D_PLOT_MESSAGE)
            if self.values:
                raise Refusal(_MISSING_SWEEP_MESSAGE)
            frames = build_rotation_frames(content, ROTATION_FRAME_COUNT)
            return [frames[0]] * 3 if is_preview else frames, ""
        has_side = options.resolve_plots(self.scene) != "fit"
        reference = self._get_side_reference(options, runner) if has_side else None
        scenes, is_steps = self._list_scenes(next(runner.run(self.scene)), reference)
        key_scenes = [scenes[0], scenes[len(scenes) // 2], scenes[-1]]
        frames = _build_aligned_frames(
            partial(_build_frame, options=options, runner=runner),
            key_scenes if is_preview else scenes,
            key_scenes,
            is_steps,
        )
        return _align_side_grids(frames, reference.side_grid) if reference else (frames, "")

    def _get_side_reference(
        self, options: ExportOptions, runner: ExperimentRunner
    ) -> ExportContent:
        """Return the content whose side plots set the axis ranges of every frame's."""
        if self.displayed_content and self.displayed_content.side_grid.figures:
            return self.displayed_content
        return ExportContent.from_scene(self.scene, options, runner)

    def _list_scenes(
        self, snapshot: RunSnapshot, reference: ExportContent | None
    ) -> tuple[list[CaptionedScene], bool]:
        """Return each frame's scene and caption, and whether the frames are candidate steps."""
        scene = freeze_layout(self.scene)  # every frame must have the same panels
        labels = list_animation_parameters(scene, snapshot)
        labels.pop(ROTATION_PARAMETER, None)
        path = self.parameter_path or next(iter(labels))
        if path not in labels:
            raise Refusal(f"“{path}” cannot be animated here. Choose from {', '.join(labels)}.")
        candidate_path = _get_candidate_path(scene, snapshot)
        if path != STEPS_PARAMETER or not candidate_path:
            return _list_sweep_scenes(scene, snapshot, path, self.values, reference), False
        if self.values:
            raise Refusal(_MISSING_SWEEP_MESSAGE)
        return _list_step_scenes(scene, candidate_path), True


def _build_frame(
    scene: Scene, caption: str, options: ExportOptions, runner: ExperimentRunner
) -> ExportContent:
    try:
        return replace(ExportContent.from_scene(scene, options, runner), caption=caption)
    except Refusal as refusal:
        raise Refusal(f"{caption}: {refusal}") from None


def _build_aligned_frames(
    build_frame: Callable[[Scene, str], ExportContent],
    scenes: Sequence[CaptionedScene],
    key_scenes: Sequence[CaptionedScene],
    is_steps: bool,
) -> list[ExportContent]:
    """Build a frame for each of `scenes`, with common main axis ranges and colour scale.

    Only `key_scenes` set the ranges, so that a preview need not compute the others.
    """
    # Progress has one step per frame built, and a last one in case they must be rebuilt.
    step_count = len(key_scenes) + len(scenes) + 1

    def build_frames(scenes: Sequence[CaptionedScene], first_step: int) -> list[ExportContent]:
        frames = []
        for step, captioned_scene in enumerate(scenes, first_step):
            with track_subtask(step, step_count):
                frames.append(build_frame(*captioned_scene))
        return frames

    key_figures = _list_preview_figures(build_frames(key_scenes, 0))
    # Early steps may have extreme values, so the final fit sets the ranges.
    range_figures = key_figures[-1:] if is_steps else key_figures
    x = merge_ranges([figure.x.range for figure in range_figures])
    y = merge_ranges([figure.y.range for figure in range_figures])
    fixed_scenes = [
        CaptionedScene(replace(scene, view=replace(scene.view, x=x, y=y)), caption)
        for scene, caption in scenes
    ]
    needs_fixed_ranges = _has_varying_ranges(key_figures)
    frames = build_frames(fixed_scenes if needs_fixed_ranges else scenes, len(key_scenes))
    if not needs_fixed_ranges and _has_varying_ranges(_list_preview_figures(frames)):
        with track_subtask(step_count - 1, step_count):
            frames = map_with_progress(lambda scene: build_frame(*scene), fixed_scenes)

    if z_axes := [figure.z for figure in range_figures if figure.z]:
        z = replace(z_axes[0], range=merge_ranges([axis.range for axis in z_axes]))
        return [map_main_figures(frame, partial(Figure.with_z_axis, z=z)) for frame in frames]
    scales = [scale for figure in range_figures if (scale := figure.colour_bar_scale)]
    if not scales:
        return frames
    low, high = min(scale.low for scale in scales), max(scale.high for scale in scales)
    apply_scale = partial(Figure.with_colour_scale, scale=replace(scales[0], low=low, high=high))
    return [map_main_figures(frame, apply_scale) for frame in frames]


def _align_side_grids(
    frames: Sequence[ExportContent], reference: PlotGrid
) -> tuple[list[ExportContent], str]:
    """Give every side grid the ranges of `reference`, or omit them all and return a warning."""
    if len({(len(frame.side_grid.figures), frame.has_side_plot) for frame in frames}) > 1:
        return [replace(frame, side_grid=PlotGrid()) for frame in frames], _SIDE_PLOT_WARNING
    if len(reference.figures) != len(frames[-1].side_grid.figures):
        reference = frames[-1].side_grid

    def align_grid(grid: PlotGrid) -> PlotGrid:
        figures = map(_match_ranges, grid.figures, reference.figures, strict=True)
        return replace(grid, figures=tuple(figures))

    return [replace(frame, side_grid=align_grid(frame.side_grid)) for frame in frames], ""


def _list_step_scenes(scene: Scene, candidate_path: CandidatePath) -> list[CaptionedScene]:
    candidate_count = len(candidate_path.values)
    positions = np.linspace(0, candidate_count - 1, min(candidate_count, MAX_FRAMES))
    captioned_scenes = []
    for index in positions.round().astype(int).tolist():
        value = candidate_path.values[index]
        caption = (
            f"Step {value:,} of {candidate_path.values[-1]:,}"
            if candidate_path.is_iteration
            else candidate_path.field_info.format_value(value)
        )
        view = replace(scene.view, candidate=index, parameters=None)
        captioned_scenes.append(CaptionedScene(replace(scene, view=view), caption))
    return captioned_scenes


def _list_sweep_scenes(
    scene: Scene,
    snapshot: RunSnapshot,
    path: str,
    values: Sequence[float],
    reference: ExportContent | None,
) -> list[CaptionedScene]:
    """Return a scene for each of `values`; by default, for a finer grid over a study's range."""
    sweep_parameter, study_config = list_sweep_parameters(scene)[path], scene.study
    if values or study_config.sweep != path:
        study_config = replace(study_config, sweep=path, low=None, high=None, values=tuple(values))
    sweep_values = list_sweep_values(replace(scene, study=study_config), snapshot.sample.spread)
    if not study_config.values and len(sweep_values) > 1:
        limits = _find_cursor_range(scene, path, reference) if reference else _UNBOUNDED_RANGE
        low, high = np.clip([sweep_values[0], sweep_values[-1]], *limits)
        grid = space_values(sweep_parameter, low, high, _SWEEP_INTERVAL_COUNT + 1).tolist()
        is_integer = sweep_parameter.is_integer
        sweep_values = sorted({round(v) if is_integer else float(f"{v:.3g}") for v in grid})
    scene = replace(scene, view=replace(scene.view, candidate=None, parameters=None))
    label = sweep_parameter.label
    return [
        CaptionedScene(replace_at_path(scene, path, value), f"{label} = {format_compact(value)}")
        for value in sweep_values
    ]


def _find_cursor_range(scene: Scene, path: str, content: ExportContent) -> Range:
    """Return the x range of the side plot whose cursor is bound to `path`, or (−∞, ∞)."""
    plots = zip(content.side_grid.figures, content.side_interactions, strict=True)
    for figure, interaction in plots:
        cursor_positions = (
            mark.position
            for mark in figure.marks
            if isinstance(mark, ReferenceLine) and mark.handle == "cursor"
        )
        if interaction.on_drag and (position := next(cursor_positions, None)) is not None:
            is_bound_to_path = path in interaction.on_drag("cursor", 0, position, 0)
            if is_bound_to_path and position == get_value_at_path(scene, path):
                return min(figure.x.range), max(figure.x.range)
    return _UNBOUNDED_RANGE


def _list_preview_figures(contents: Sequence[ExportContent]) -> list[Figure]:
    return [content.preview_figure for content in contents if content.preview_figure]


def _has_varying_ranges(figures: Sequence[Figure]) -> bool:
    return len({(figure.x.range, figure.y.range) for figure in figures}) > 1


def _match_ranges(figure: Figure, reference: Figure) -> Figure:
    """Return `figure` with the axis ranges and colour scale of `reference`.

    Curves may leave the plot: a range that included an outlier frame would flatten the others.
    """
    x = replace(figure.x, range=reference.x.range, log=reference.x.log)
    y = replace(figure.y, range=reference.y.range, log=reference.y.log)
    colour_scale = reference.colour_bar_scale
    figure = figure.with_z_axis(reference.z) if reference.z else figure
    return replace(figure.with_colour_scale(colour_scale) if colour_scale else figure, x=x, y=y)
