"""Lay out a scene's steps as slides on which the plots do not move."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

from engine.experiments.runner import ExperimentRunner
from fdgui.document.schema import Scene
from fdgui.document.view_config import Part

from .content import ExportContent
from .job_runner import JobRunner
from .options import ExportOptions
from .slide import Slide

_RESIZING_PARTS: tuple[Part, ...] = "formula", "table", "legend"


def generate_step_slides(
    steps: Sequence[Scene], options: ExportOptions, run_job: JobRunner
) -> Iterator[Slide]:
    """Yield a slide for each of `steps`. Paint it before the next, which may be the same object."""
    runner = ExperimentRunner() if len(steps) > 1 else None  # the steps share their fits
    contents = [run_job(partial(ExportContent.from_scene, step, options, runner)) for step in steps]
    yield from generate_aligned_slides(contents, options, run_job)


def generate_aligned_slides(
    contents: Sequence[ExportContent], options: ExportOptions, run_job: JobRunner
) -> Iterator[Slide]:
    """Like `generate_step_slides`, for `contents` that are already computed."""

    def describe_elements(content: ExportContent) -> object:
        side_plot_count = len(content.apply_options(options).side_grid.figures)
        return side_plot_count, [*map(content.scene.is_shown, _RESIZING_PARTS)]

    # As in an animation, consecutive steps with the same elements get margins that fit them all.
    for _, group in groupby(contents, describe_elements):
        *earlier_contents, last_content = group
        slide = Slide(last_content, options, run_job)
        if not earlier_contents:
            yield slide
            continue
        for content in earlier_contents:
            slide.set_content(content)
        for content in *earlier_contents, last_content:
            slide.set_content(content)
            yield slide
