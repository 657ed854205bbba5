"""Renders an animated GIF. All frames share one layout and one palette, to prevent flicker."""

import io
from collections.abc import Sequence
from functools import partial

import numpy as np
from PIL import Image, ImageColor

from engine.core.errors import Refusal
from engine.core.progress import checkpoint, map_with_progress, track_subtask
from fdgui.render.theme import Theme

from .content import ExportContent
from .formats import render_pillow_image
from .job_runner import JobRunner
from .options import SIZE_PRESETS, ExportOptions
from .slide import Slide, select_theme

_TARGET_DURATION_MS, _LAST_FRAME_DURATION_MS = 6000, 2000
_PALETTE_FRAME_COUNT = 4  # frames sampled to build the palette


def render_gif(
    frame_contents: Sequence[ExportContent],
    options: ExportOptions,
    run_job: JobRunner,
    is_cyclic: bool = False,
) -> tuple[bytes, str]:
    """Return the encoded GIF and the slide's `font_size_warning`.

    Unless `is_cyclic`, the animation pauses on its last frame.
    """
    if isinstance(options.size, tuple) and np.prod(options.size) > np.prod(SIZE_PRESETS["4k"]):
        raise Refusal("An animation can have as many pixels as 3840×2160. Choose a smaller size.")
    options = options.without_transparency()
    slide = Slide(frame_contents[-1], options, run_job)

    def render_frame(content: ExportContent) -> Image.Image:
        slide.set_content(content)
        return render_pillow_image(slide)

    with track_subtask(0, 3):
        map_with_progress(slide.set_content, frame_contents)  # grows the margins to fit every frame
    with track_subtask(1, 3):
        positions = np.linspace(0, len(frame_contents) - 1, _PALETTE_FRAME_COUNT)
        sampled_contents = [frame_contents[index] for index in np.unique(positions.astype(int))]
        sampled_frames = map_with_progress(render_frame, sampled_contents)
        palette = run_job(partial(_build_palette, sampled_frames, select_theme(options)))

    def render_quantized_frame(content: ExportContent) -> Image.Image:
        frame = render_frame(content)
        return run_job(partial(frame.quantize, palette=palette, dither=Image.Dither.NONE))

    with track_subtask(2, 3):
        frames = map_with_progress(render_quantized_frame, frame_contents)
    return run_job(partial(_encode_gif, frames, is_cyclic)), slide.font_size_warning


def _build_palette(frames: Sequence[Image.Image], theme: Theme) -> Image.Image:
    """Return a palette of the exact `theme` colours plus colours quantized from `frames`."""
    colour_codes = (theme.background, theme.foreground, theme.muted, theme.grid, *theme.learners)
    theme_colours = np.array([ImageColor.getrgb(colour_code) for colour_code in colour_codes])
    # Weight colours by the square root of their pixel count, or the background would dominate.
    histogram = [entry for frame in frames for entry in frame.getcolors(1 << 24) or ()]
    counts, colours = zip(*histogram, strict=True)
    weighted_colours = np.repeat(np.array(colours, np.uint8), np.sqrt(counts).astype(int), axis=0)
    quantized_image = Image.fromarray(weighted_colours[None]).quantize(255 - len(theme_colours))
    other_colours = np.reshape(quantized_image.getpalette() or [], (-1, 3))
    # Pillow matches colours coarsely, so drop those that it could confuse with a theme colour.
    theme_distances = abs(other_colours[:, None] - theme_colours).max(axis=2).min(axis=1)
    other_colours = other_colours[theme_distances > 6]
    palette = Image.new("P", (1, 1))
    palette.putpalette(np.concatenate([theme_colours, other_colours]).ravel().tolist())
    return palette


def _encode_gif(frames: Sequence[Image.Image], is_cyclic: bool) -> bytes:
    frame_duration_ms = round(min(max(_TARGET_DURATION_MS / len(frames), 100), 600), -1)
    last_duration_ms = frame_duration_ms if is_cyclic else _LAST_FRAME_DURATION_MS
    buffer = io.BytesIO()
    frames[0].save(
        buffer,
        "gif",
        save_all=True,
        append_images=frames[1:],
        duration=[*[frame_duration_ms] * (len(frames) - 1), last_duration_ms],
        loop=0,
        optimize=False,
        palette=bytes(frames[0].getpalette() or ()),
    )
    checkpoint(1)
    return buffer.getvalue()
