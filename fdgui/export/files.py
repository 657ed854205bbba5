"""Saves a figure, an animation or a document. No file is written until rendering is complete."""

import re
from functools import partial
from pathlib import Path

from engine.core.errors import Refusal
from engine.core.progress import checkpoint, track_subtask
from fdgui.document.schema import Scene
from fdgui.storage.atomic_write import write_atomically, write_files_atomically
from fdgui.storage.interrupts import defer_interrupts

from . import formats
from .animation import Animation
from .content import ExportContent, build_embedded_scene
from .decks.beamer import encode_beamer
from .decks.deck import Deck
from .decks.handout import encode_handout
from .decks.pdf import encode_pdf_deck
from .decks.powerpoint import encode_pptx
from .gif import render_gif
from .job_runner import JobRunner, run_synchronously
from .options import FILE_FORMATS, ExportOptions
from .pages import WarningCallback, generate_slides, list_pages
from .slide import ExportPage, Slide


def _ignore_warning(_: str) -> None:
    pass


def detect_format(path: Path) -> str:
    if (file_format := path.suffix.lower()[1:]) not in FILE_FORMATS:
        raise Refusal(f"“{path.name}” names no figure format. End it with .png, .svg or .pdf.")
    return file_format


def save_page(
    page: ExportPage, scene: Scene, path: Path, run_job: JobRunner = run_synchronously
) -> None:
    """Save `page` in the format given by the suffix of `path`."""
    _write_file(path, _encode_page(page, scene, detect_format(path), run_job))


def save_figure(
    content: ExportContent,
    options: ExportOptions,
    path: Path,
    run_job: JobRunner = run_synchronously,
    on_warning: WarningCallback = _ignore_warning,
) -> None:
    slide = Slide(content, options, run_job)
    save_page(slide, content.scene, path, run_job)
    on_warning(slide.font_size_warning)


def save_animation(
    animation: Animation,
    options: ExportOptions,
    path: Path,
    run_job: JobRunner = run_synchronously,
    on_warning: WarningCallback = _ignore_warning,
) -> None:
    with track_subtask(0, 2):
        frame_contents, side_plot_warning = run_job(partial(animation.build_frames, options))
    with track_subtask(1, 2):
        file_bytes, font_size_warning = render_gif(
            frame_contents, options, run_job, animation.is_rotation
        )
    _write_file(path, file_bytes)
    on_warning(f"{side_plot_warning} {font_size_warning}".strip())


def save_deck(
    scenes: dict[int, Scene],
    options: ExportOptions,
    path: Path,
    run_job: JobRunner = run_synchronously,
    on_warning: WarningCallback = _ignore_warning,
    *,
    all_steps: bool = True,
    title: str = "",
) -> None:
    """Save each step of each scene, or else only the step in its `view`, in one of `DECK_FORMATS`.

    The keys of `scenes` are 1-based scene numbers.
    """
    deck = Deck(title, list_pages(scenes, all_steps), options, run_job, on_warning)
    match path.suffix.lower():
        case ".pptx":
            contents = [encode_pptx(deck)]
        case ".tex":
            contents = encode_beamer(deck, list_deck_paths(path)[0].name)
        case ".html":
            contents = [encode_handout(deck)]
        case _:
            contents = [encode_pdf_deck(deck)]
    checkpoint(1)  # the last chance to cancel
    write_files_atomically(dict(zip(list_deck_paths(path), contents, strict=True)))


def list_deck_paths(path: Path) -> list[Path]:
    """Return the files that `save_deck` writes. Beamer source has its figures in a PDF."""
    if path.suffix.lower() != ".tex":
        return [path]
    stem = re.sub(r"[^A-Za-z0-9]+", "-", path.stem).strip("-")  # a name that TeX reads literally
    return [path.with_name(f"{stem or 'deck'}-figures.pdf"), path]


def save_to_directory(
    scenes: dict[int, Scene],
    options: ExportOptions,
    output_directory: Path,
    file_format: str,
    run_job: JobRunner = run_synchronously,
    on_warning: WarningCallback = _ignore_warning,
    *,
    all_steps: bool = True,
) -> list[Path]:
    """Save one file per step in `file_format`, one of `FILE_FORMATS`, and return the paths."""
    pages = list_pages(scenes, all_steps)
    paths = list_output_paths(output_directory, scenes, file_format, all_steps=all_steps)
    slides = generate_slides(pages, options, run_job, on_warning)
    bytes_by_path = {
        path: _encode_page(slide, scene, file_format, run_job)
        for path, (_, scene), slide in zip(paths, pages, slides, strict=True)
    }
    checkpoint(1)  # the last chance to cancel
    with defer_interrupts():
        try:
            output_directory.mkdir(exist_ok=True, parents=True)
        except OSError as error:
            raise Refusal(
                f"The directory “{output_directory}” could not be created: {error.strerror}."
            ) from None
        write_files_atomically(bytes_by_path)
    return list(bytes_by_path)


def list_output_paths(
    output_directory: Path, scenes: dict[int, Scene], file_format: str, *, all_steps: bool = True
) -> list[Path]:
    return [
        output_directory / f"{_build_file_stem(scene_number, scene)}.{file_format}"
        for scene_number, scene in list_pages(scenes, all_steps)
    ]


def _build_file_stem(scene_number: int, scene: Scene) -> str:
    """Return a portable file stem: `scene_number`, for sorting, and the title's alphanumerics."""
    slug = "-".join(re.findall(r"[^\W_]+", scene.title.lower()))[:60].rstrip("-")
    step_suffix = f"-step-{scene.step_index + 1}" if scene.reveal else ""
    return f"{scene_number:02}-{slug or 'scene'}{step_suffix}"


def _encode_page(page: ExportPage, scene: Scene, file_format: str, run_job: JobRunner) -> bytes:
    if file_format == "pdf":
        return formats.encode_pdf([page])
    embedded_scene = run_job(partial(build_embedded_scene, scene, page.options))
    if file_format == "png":
        return formats.encode_png(page, embedded_scene, run_job)
    return formats.encode_svg(page, embedded_scene)


def _write_file(path: Path, file_bytes: bytes) -> None:
    checkpoint(1)  # the last chance to cancel
    write_atomically(path, file_bytes)
