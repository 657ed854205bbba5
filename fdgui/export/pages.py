"""The pages of a document's export: one for each step of each scene."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from operator import itemgetter

from engine.core.errors import Refusal
from engine.core.progress import track_subtask
from fdgui.document.reveal import list_steps
from fdgui.document.schema import Scene

from .job_runner import JobRunner
from .options import ExportOptions
from .slide import Slide
from .step_slides import generate_step_slides

WarningCallback = Callable[[str], None]  # receives how the output differs from the request, or ""


def list_pages(scenes: dict[int, Scene], all_steps: bool) -> list[tuple[int, Scene]]:
    """Return the scene number and the scene of each page."""
    return [
        (scene_number, step)
        for scene_number, scene in scenes.items()
        for step in (list_steps(scene) if all_steps else [scene])
    ]


def generate_slides(
    pages: Sequence[tuple[int, Scene]],
    options: ExportOptions,
    run_job: JobRunner,
    on_warning: WarningCallback,
) -> Iterator[Slide]:
    page_index = 0
    for scene_number, scene_pages in groupby(pages, itemgetter(0)):
        steps = [step for _, step in scene_pages]
        slides = generate_step_slides(steps, options, run_job)
        for step in steps:
            with attribute_refusals(scene_number, step), track_subtask(page_index, len(pages)):
                slide = next(slides)
            page_index += 1
            warning = slide.font_size_warning
            on_warning(f"Scene {scene_number}: {warning}" if warning else "")
            yield slide


@contextmanager
def attribute_refusals(scene_number: int, scene: Scene) -> Iterator[None]:
    """Prefix the message of a `Refusal` with `scene_number` and the title of `scene`."""
    try:
        yield
    except Refusal as refusal:
        title = f" (“{scene.title}”)" if scene.title else ""
        raise Refusal(f"Scene {scene_number}{title}: {refusal} Nothing was written.") from None
