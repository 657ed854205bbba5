"""Axes, colour scales and captions of animation frames."""

import numpy as np
import pytest

import fdgui
from engine.core.progress import report_progress_to
from fdgui import experiment
from fdgui.export.animation import Animation
from fdgui.export.content import ExportContent
from fdgui.export.options import ExportOptions
from fdgui.figures.marks import ScalarField

pytestmark = pytest.mark.usefixtures("qapp")


def test_animation_frames_share_axis_ranges():
    contents, _ = Animation(experiment(), "data.noise.sigma", (0.1, 2)).build_frames(
        ExportOptions(plots="both")
    )
    main_figures = [content.draw_main((600, 400)).figures[0] for content in contents]
    side_figures = [frame_content.side_grid.figures[0] for frame_content in contents]
    assert (
        main_figures[0].y == main_figures[1].y
        and main_figures[0].y.range[1] > 3
        and side_figures[0].y == side_figures[1].y
    )


def test_lesson_animation_sweeps_first_control_with_fixed_side_ranges():
    scene, options = fdgui.lesson("example-2.7").scenes[0], ExportOptions()
    (static_figure,) = ExportContent.from_scene(scene, options).side_grid.figures
    contents, status_message = Animation(scene).build_frames(options, True)
    assert contents[0].caption.startswith("Sample size n") and not status_message
    assert {content.side_grid.figures[0].y.range for content in contents} == {static_figure.y.range}


def test_preview_matches_full_frames_and_colour_scale_is_fixed():
    scene = experiment(data={"formula": "x1 * x2", "n": 20})
    animation = Animation(scene, "data.noise.sigma", (0.1, 0.5, 1, 2, 3))
    all_figures, preview_figures = (
        [
            content.draw_main((200, 150)).figures[0]
            for content in animation.build_frames(ExportOptions(), is_preview)[0]
        ]
        for is_preview in (0, 1)
    )
    assert (preview_figures[1].x, preview_figures[1].y, preview_figures[1].title) == (
        all_figures[2].x,
        all_figures[2].y,
        all_figures[2].title,
    )
    scales = [
        mark.scale
        for figure in all_figures + preview_figures
        for mark in figure.marks
        if isinstance(mark, ScalarField)
    ]
    assert len(scales) == 8 and len({(scale.low, scale.high) for scale in scales}) == 1


def test_progress_advances_in_small_steps():
    fractions = []
    with report_progress_to(fractions.append):
        Animation(experiment(), "data.noise.sigma").build_frames(ExportOptions())
    assert np.diff(np.unique([*fractions, 1])).max() < 0.1
