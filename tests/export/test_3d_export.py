"""3-D figures as vectors and as a rotating GIF."""

import io

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QByteArray
from PySide6.QtGui import QPainter
from PySide6.QtSvg import QSvgRenderer
from support.images import to_rgb_array

from engine.core.errors import Refusal
from fdgui.document.schema import experiment
from fdgui.export.animation import Animation
from fdgui.export.content import ExportContent
from fdgui.export.files import save_animation
from fdgui.export.formats import encode_pdf, encode_svg, render_qimage
from fdgui.export.options import ExportOptions
from fdgui.export.slide import Slide

SCENE = experiment(task="classification", view={"projection": "3d", "surface": "truth"})


def test_vector_files_are_small_and_match_the_bitmap_without_seams():
    options = ExportOptions(size=(1280, 720), theme="dark", formula=False)
    slide = Slide(ExportContent.from_scene(SCENE, options), options)
    svg, pdf = encode_svg(slide, ""), encode_pdf([slide])
    assert len(svg) < 800_000 and len(pdf) < 500_000
    assert b"<image" not in svg and b"/Subtype /Image" not in pdf

    image = render_qimage(slide)
    expected = to_rgb_array(image).astype(float)
    image.fill(0)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        QSvgRenderer(QByteArray(svg)).render(painter)
    # A seam would show the dark background through the saturated surface.
    is_surface = np.ptp(expected, axis=-1) > 50
    differences = abs(to_rgb_array(image) - expected).max(axis=-1)[is_surface]
    assert is_surface.sum() > 50_000
    assert np.quantile(differences, 0.9) < 6


def test_gif_turns_once_without_pausing(tmp_path, monkeypatch):
    monkeypatch.setattr("fdgui.export.animation.ROTATION_FRAME_COUNT", 4)
    options = ExportOptions(size=(480, 320), formula=False)
    frames, _ = Animation(SCENE).build_frames(options)
    azimuths = [frame.draw_main((400, 300)).figures[0].camera.azimuth for frame in frames]
    assert azimuths == [30, 120, 210, 300]
    save_animation(Animation(SCENE), options, tmp_path / "turn.gif")
    with Image.open(io.BytesIO((tmp_path / "turn.gif").read_bytes())) as gif:
        first_duration = gif.info["duration"]
        gif.seek(3)
        assert (gif.n_frames, gif.info["duration"]) == (4, first_duration)


def test_sweep_keeps_the_vertical_axis_fixed():
    animation = Animation(
        experiment(
            task="density",
            data={"kind": "ring"},
            learners=[{"family": {"kind": "kde"}}],
            view={"projection": "3d"},
        ),
        "learners.0.family.bandwidth",
        (0.05, 0.3, 1),
    )
    frames, _ = animation.build_frames(ExportOptions(formula=False))
    assert len({frame.draw_main((400, 300)).figures[0].z.range for frame in frames}) == 1


def test_rotation_of_a_flat_plot_is_refused():
    with pytest.raises(Refusal, match="no 3-D plot"):
        Animation(experiment(), "rotation").build_frames(ExportOptions())
