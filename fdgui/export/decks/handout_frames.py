"""Draw the frames that a handout's controls step through, with one layout and steady axes."""

import base64
import io
from collections.abc import Callable, Sequence
from copy import replace
from functools import partial
from itertools import product
from typing import NamedTuple

from engine.core.config_paths import get_value_at_path
from engine.core.errors import Refusal
from engine.core.progress import map_with_progress, track_subtask
from engine.experiments.runner import ExperimentRunner
from fdgui.document.edit_rules import apply_edits
from fdgui.document.panel_rules import freeze_layout, has_panels
from fdgui.document.scene_commands import draw_new_sample
from fdgui.document.schema import Scene
from fdgui.export.content import ExportContent
from fdgui.export.formats import render_pillow_image
from fdgui.export.job_runner import JobRunner
from fdgui.export.options import TYPE_SIZE_RANGE, ExportOptions
from fdgui.export.slide import Slide
from fdgui.export.step_slides import generate_aligned_slides
from fdgui.figures.evaluation_grid import Size
from fdgui.figures.marks import Figure, Range
from fdgui.figures.plot_grid import merge_ranges

from .deck import describe_slide
from .handout_sliders import Slider, build_controls
from .handout_text import format_risk_table

# A frame fills a phone's width at two pixels to a CSS pixel, where tick labels are 10 px or more.
_SINGLE_PLOT_SIZE, _STACKED_PLOTS_SIZE = (760, 680), (760, 980)
_TYPE_SIZE_FACTOR = 1.35
_IMAGE_QUALITY = 60
_MAX_SPAN_FACTOR = 1.5  # a frame that would widen the scene's axis by more keeps its own range


class Frame(NamedTuple):
    image: str  # a data URL, or "" if these settings have no fit
    description: str  # the alt text, or why there is no fit
    table: str = ""  # the risk table, as HTML


class FrameGrid(NamedTuple):
    """A frame for each sample and combination of slider values; the last slider varies fastest."""

    sliders: Sequence[Slider]
    sample_count: int
    size: Size
    steps: Sequence[Frame]  # every step but the last, which is `frames[initial_index]`
    frames: Sequence[Frame]
    initial_index: int


def build_frame_grid(
    steps: Sequence[Scene], max_frames: int, options: ExportOptions, run_job: JobRunner
) -> FrameGrid:
    """Draw `steps` without their title, and up to `max_frames` variations of the last one."""
    *earlier_steps, scene = (freeze_layout(replace(step, title="")) for step in steps)
    options, runner = _adapt_options(options, scene), ExperimentRunner()
    build_content = partial(ExportContent.from_scene, options=options, runner=runner)
    with track_subtask(0, 10):
        *step_contents, reference = run_job(
            partial(map_with_progress, build_content, [*earlier_steps, scene])
        )
    spread = run_job(lambda: runner.get_evaluator(scene).sample.spread)
    sliders, sample_count = run_job(partial(build_controls, scene, max_frames, spread))
    sample_scenes = [scene]
    while len(sample_scenes) < sample_count:
        sample_scenes.append(draw_new_sample(sample_scenes[-1]).scene)
    settings = list(product(range(sample_count), *(slider.values for slider in sliders)))
    initial_setting = (0, *(slider.values[slider.initial_index] for slider in sliders))

    def build_variation(setting: tuple[float | None, ...]) -> ExportContent | Frame:
        if setting == initial_setting:
            return reference
        base_scene = sample_scenes[int(setting[0] or 0)]
        edits = zip((slider.path for slider in sliders), setting[1:], strict=True)
        changes = [(path, v) for path, v in edits if v != get_value_at_path(base_scene, path)]
        try:
            return build_content(apply_edits(base_scene, changes, is_scripted=True).scene)
        except Refusal as refusal:
            return Frame("", str(refusal))

    with track_subtask(1, 10, 3):
        results = [*step_contents, *run_job(partial(map_with_progress, build_variation, settings))]
    contents = [result for result in results if isinstance(result, ExportContent)]
    with track_subtask(4, 10, 2):
        contents = run_job(partial(_share_axis_ranges, contents, reference, build_content))
    slides = generate_aligned_slides(contents, replace(options, table=False), run_job)

    def draw_frame(result: ExportContent | Frame) -> Frame:
        if isinstance(result, Frame):
            return result
        table = format_risk_table(result.table) if options.has_table(result.scene) else ""
        return Frame(_encode_image(slide := next(slides), run_job), describe_slide(slide), table)

    with track_subtask(6, 10, 4):
        frames = map_with_progress(draw_frame, results)
    assert isinstance(options.size, tuple)
    step_count, initial_index = len(earlier_steps), settings.index(initial_setting)
    return FrameGrid(
        sliders, sample_count, options.size, frames[:step_count], frames[step_count:], initial_index
    )


def _adapt_options(options: ExportOptions, scene: Scene) -> ExportOptions:
    """Return `options` with a size and a type size at which a phone's user can read the figure."""
    is_stacked = options.resolve_plots(scene) == "both" or has_panels(scene)
    return replace(
        options.without_transparency(),
        size=_STACKED_PLOTS_SIZE if is_stacked else _SINGLE_PLOT_SIZE,
        type_size=min(round(_TYPE_SIZE_FACTOR * options.type_size), TYPE_SIZE_RANGE[1]),
    )


def _share_axis_ranges(
    contents: Sequence[ExportContent],
    reference: ExportContent,
    build_content: Callable[[Scene], ExportContent],
) -> list[ExportContent]:
    """Rebuild `contents` so that those with main axis ranges near `reference`'s have equal ones."""
    if not (base := reference.preview_figure) or base.z:
        return list(contents)

    def is_near(figure: Figure) -> bool:
        return not figure.z and all(
            (axis.label, axis.log) == (base_axis.label, base_axis.log)
            and _compute_span(merge_ranges([axis.range, base_axis.range]))
            <= _MAX_SPAN_FACTOR * _compute_span(base_axis.range)
            for axis, base_axis in ((figure.x, base.x), (figure.y, base.y))
        )

    figures = [f for content in contents if (f := content.preview_figure) and is_near(f)]
    x = merge_ranges([figure.x.range for figure in figures])
    y = merge_ranges([figure.y.range for figure in figures])

    def apply_ranges(content: ExportContent) -> ExportContent:
        figure, scene = content.preview_figure, content.scene
        if not (figure and is_near(figure)) or (figure.x.range, figure.y.range) == (x, y):
            return content
        return build_content(replace(scene, view=replace(scene.view, x=x, y=y)))

    return map_with_progress(apply_ranges, contents)


def _compute_span(axis_range: Range) -> float:
    return abs(axis_range[1] - axis_range[0])


def _encode_image(slide: Slide, run_job: JobRunner) -> str:
    image, buffer = render_pillow_image(slide), io.BytesIO()
    run_job(lambda: image.save(buffer, "webp", quality=_IMAGE_QUALITY, method=4))
    return f"data:image/webp;base64,{base64.b64encode(buffer.getvalue()).decode()}"
