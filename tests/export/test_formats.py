"""PNG, SVG and PDF exports render the same figure at every size."""

import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer
from support.images import to_rgb_array

from engine.core.errors import Refusal
from fdgui.document.schema import Scene
from fdgui.export.content import ExportContent
from fdgui.export.files import save_figure
from fdgui.export.formats import render_qimage
from fdgui.export.options import SIZE_PRESETS, ExportOptions
from fdgui.export.slide import Slide
from fdgui.figures.marks import (
    Axis,
    Band,
    Bars,
    ClassField,
    ColourScale,
    Figure,
    FormulaTerm,
    Line,
    Markers,
    MathText,
    ReferenceLine,
    Rug,
    ScalarField,
    TextLabel,
    ValueMarkers,
)
from fdgui.figures.plot_grid import PlotGrid
from fdgui.figures.typesetting import typeset_terms
from fdgui.figures.view_updates import TypesetFormula
from fdgui.render.theme import DARK_THEME, LIGHT_THEME

pytestmark = pytest.mark.usefixtures("qapp")

IMAGE_SIZE = 1280, 720
UNIT_AXIS = Axis("x", (0, 1))
SAMPLE_X, SAMPLE_Y = np.random.default_rng(0).uniform(0.1, 0.9, (2, 40))
CURVE_X = np.linspace(0, 1, 200)
COLOUR_SCALE = ColourScale(0, 1, label="f")
ALL_MARKS_FIGURE = Figure(
    UNIT_AXIS,
    Axis(MathText("R_{emp}"), (0, 1)),
    (
        ScalarField(
            np.outer(CURVE_X, CURVE_X)[::40, ::40], (0, 0.5), (0.5, 1), COLOUR_SCALE, smooth=False
        ),
        ClassField(np.stack([CURVE_X, 1 - CURVE_X], -1)[None], (0.5, 1), (0.5, 1)),
        Band(CURVE_X, CURVE_X / 2, CURVE_X / 2 + 0.1, "learner0"),
        Bars(SAMPLE_X[:3], SAMPLE_X[:3] + 0.05, 0 * SAMPLE_X[:3], SAMPLE_Y[:3] / 3, "learner2"),
        Rug(SAMPLE_X, "sample"),
        Markers(SAMPLE_X, SAMPLE_Y, "class1", "triangle", legend='<b>Adélie</b> & "co"'),
        ValueMarkers(SAMPLE_Y, SAMPLE_X, SAMPLE_X, COLOUR_SCALE),
        Line(CURVE_X, 0.5 + 0.3 * np.sin(9 * CURVE_X), "learner0", halo=True, legend="Fit"),
        Line(CURVE_X, CURVE_X * CURVE_X, "truth", 2, "dashed"),
        ReferenceLine(0.7, "foreground", text="selected"),
        TextLabel(0.2, 0.3, "note"),
    ),
    "Every mark",
)
FORMULA = TypesetFormula(typeset_terms([FormulaTerm(r"R = \frac{1}{n}\sum_i L_i =", " 0.25")]))
EXPORT_CONTENT = ExportContent(
    Scene(), lambda *_: PlotGrid((ALL_MARKS_FIGURE,)), formula=FORMULA, heading="A heading"
)


def export_figure(content, path, size, **options):
    save_figure(content, ExportOptions(size=size, **options), path)


def render_figure(content, size, **options):
    return render_qimage(Slide(content, ExportOptions(size=size, **options)))


def assert_images_close(actual, expected):
    """Compare overall and per 16×16 block, so that one missing symbol or axis is detected."""
    difference = to_rgb_array(actual) - to_rgb_array(expected)
    assert abs(difference).mean() < 1.5
    assert abs(difference.reshape(45, 16, 80, 16, 3).mean(axis=(1, 3))).max() < 20


def make_filled_figure(colour, y_axis=UNIT_AXIS, title=""):
    bound = np.full(1, 1e9)
    return Figure(UNIT_AXIS, y_axis, (Bars(-bound, bound, -bound, bound, colour, 1),), title)


def find_bounding_box(image, colour):
    """Return (left, top, right, bottom) of the pixels of `image` that equal `colour`."""
    coordinates = np.argwhere(
        (to_rgb_array(image) == LIGHT_THEME.get_colour(colour).getRgb()[:3]).all(-1)
    )[:, ::-1]
    return *coordinates.min(axis=0), *coordinates.max(axis=0)


def test_png_matches_rendered_image(tmp_path):
    export_figure(EXPORT_CONTENT, tmp_path / "a.PNG", IMAGE_SIZE, theme="dark")
    saved = QImage(tmp_path / "a.PNG")
    assert (
        to_rgb_array(saved) == to_rgb_array(render_figure(EXPORT_CONTENT, IMAGE_SIZE, theme="dark"))
    ).all()
    assert saved.size().toTuple() == IMAGE_SIZE and saved.pixelColor(0, 0) == DARK_THEME.get_colour(
        "background"
    )


def test_4k_image_matches_when_downscaled():
    smooth_mode = Qt.TransformationMode.SmoothTransformation
    large_image = render_figure(EXPORT_CONTENT, (3840, 2160))
    assert_images_close(
        large_image.scaled(*IMAGE_SIZE, mode=smooth_mode),
        render_figure(EXPORT_CONTENT, IMAGE_SIZE),
    )


def test_svg_matches_rendered_image_and_contains_text_elements(tmp_path):
    export_figure(EXPORT_CONTENT, tmp_path / "a.svg", IMAGE_SIZE)
    image = QImage(*IMAGE_SIZE, QImage.Format.Format_RGB32)
    with QPainter(image) as painter:
        QSvgRenderer(str(tmp_path / "a.svg")).render(painter)
    assert_images_close(image, render_figure(EXPORT_CONTENT, IMAGE_SIZE))
    root = ElementTree.parse(tmp_path / "a.svg").getroot()
    assert (root.get("width"), root.get("height")) == ("1280", "720")
    texts = {node.text for node in root.findall(".//{*}text")}
    assert {"Every mark", '<b>Adélie</b> & "co"', "emp", "0.4"} <= texts


@pytest.mark.parametrize(
    "command", ["rsvg-convert a.svg -o a.png", "pdftoppm a.pdf a -png -r 96 -singlefile"]
)
def test_external_renderers_match_rendered_image(tmp_path, command):
    program, name, *_ = arguments = command.split()
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    export_figure(EXPORT_CONTENT, tmp_path / name, IMAGE_SIZE)
    subprocess.run(arguments, cwd=tmp_path, check=True)
    assert_images_close(QImage(tmp_path / "a.png"), render_figure(EXPORT_CONTENT, IMAGE_SIZE))


def test_pdf_has_one_page_of_requested_size_and_embedded_fonts(tmp_path):
    export_figure(EXPORT_CONTENT, tmp_path / "a.pdf", IMAGE_SIZE)
    data = (tmp_path / "a.pdf").read_bytes()
    (media_box,) = re.findall(rb"/MediaBox \[(.*?)\]", data)
    assert [float(coordinate) for coordinate in media_box.split()] == [
        0,
        0,
        960,
        540,
    ] and b"/FontFile" in data


@pytest.mark.parametrize("n", [20_000, 300_000])
def test_svg_size_is_bounded_for_large_sample(tmp_path, n):
    x, y = np.random.default_rng(0).normal(0.5, 0.1, (2, n))
    figure = Figure(UNIT_AXIS, UNIT_AXIS, (Markers(x, y, "sample"), Rug(x, "sample")))
    export_figure(
        ExportContent(Scene(), lambda *_: PlotGrid((figure,))), tmp_path / "a.svg", IMAGE_SIZE
    )
    assert 50_000 < (tmp_path / "a.svg").stat().st_size < 1_500_000


def test_main_figure_callback_receives_rendered_area_size():
    requested_sizes = []
    content = ExportContent(
        Scene(),
        lambda area, *_: (
            requested_sizes.append(area) or PlotGrid((make_filled_figure("learner0"),))
        ),
    )
    left, top, right, bottom = find_bounding_box(render_figure(content, IMAGE_SIZE), "learner0")
    assert (right - left + 1, bottom - top + 1) == requested_sizes[-1]


def test_side_plots_are_stacked_and_aligned_with_main_plot():
    side_figures = (
        make_filled_figure("learner1"),
        make_filled_figure("learner2", Axis("long numbers", (0, 90_000))),
    )
    content = ExportContent(
        Scene(),
        lambda *_: PlotGrid((make_filled_figure("learner0", title="Title"),)),
        PlotGrid(side_figures),
    )
    image = render_figure(content, IMAGE_SIZE, plots="both")
    main_box, upper_box, lower_box = (find_bounding_box(image, f"learner{k}") for k in range(3))
    assert (
        upper_box[::2] == lower_box[::2]
        and main_box[2] < upper_box[0]
        and upper_box[3] < lower_box[1]
    )
    assert main_box[1] == upper_box[1] and abs(main_box[3] - lower_box[3]) <= 1


@pytest.mark.parametrize("size", [*SIZE_PRESETS.values(), "column", (400, 2000), (2000, 400)])
@pytest.mark.parametrize("type_size", [50, 200])
def test_long_text_is_not_truncated_or_clipped(tmp_path, size, type_size):
    def make_text(prefix, word_count):
        return " ".join(f"{prefix}{k}" for k in range(word_count))

    marks = tuple(
        Line(CURVE_X, CURVE_X, "foreground", legend=make_text(f"key{k}x", 4)) for k in range(6)
    )
    x_axis, y_axis = Axis(make_text("across", 9), (0, 1)), Axis(make_text("up", 12), (0, 1))
    figure = Figure(x_axis, y_axis, marks, make_text("title", 20))
    content = ExportContent(
        Scene(),
        lambda *_: PlotGrid((figure,)),
        PlotGrid((figure,) * 2),
        heading=make_text("heading", 20),
    )
    slide = Slide(content, ExportOptions(size=size, type_size=type_size, plots="both"))
    export_figure(content, tmp_path / "a.svg", size, type_size=type_size, plots="both")
    text_nodes = ElementTree.parse(tmp_path / "a.svg").findall(".//{*}text")
    words = " ".join(node.text for node in text_nodes).split()
    for text in (
        content.heading,
        figure.title,
        x_axis.label,
        y_axis.label,
        *(mark.legend for mark in marks),
    ):
        assert set(text.split()) <= set(words)
    image = to_rgb_array(render_qimage(slide, 600 / max(slide.size)))
    assert (image[:, [0, -1]] > 200).all() and (image[[0, -1]] > 200).all()


def test_column_size_is_85_mm_wide_with_7_to_9_pt_font(tmp_path):
    for name in ("a.svg", "a.pdf"):
        export_figure(EXPORT_CONTENT, tmp_path / name, "column")
    (media_box,) = re.findall(rb"/MediaBox \[(.*?)\]", (tmp_path / "a.pdf").read_bytes())
    assert float(media_box.split()[2]) == pytest.approx(85 / 25.4 * 72, abs=0.5)
    root = ElementTree.parse(tmp_path / "a.svg").getroot()
    assert root.get("width") == "85mm"
    group = next(g for g in root.findall(".//{*}g") if g.findtext("{*}text") == "0.4")
    scale = float(re.search(r"matrix\(([\d.]+)", group.get("transform"))[1])
    font_size_pt = (
        float(group.get("font-size")) * scale * 241 / float(root.get("viewBox").split()[2])
    )
    assert 7 < font_size_pt < 9


def test_transparent_background_has_zero_alpha(tmp_path):
    export_figure(EXPORT_CONTENT, tmp_path / "a.png", IMAGE_SIZE, theme="transparent")
    saved, composite = QImage(tmp_path / "a.png"), QImage(*IMAGE_SIZE, QImage.Format.Format_RGB32)
    composite.fill(Qt.GlobalColor.white)
    with QPainter(composite) as painter:
        painter.drawImage(0, 0, saved)
    assert saved.pixelColor(3, 3).alpha() == 0
    assert_images_close(composite, render_figure(EXPORT_CONTENT, IMAGE_SIZE))


@pytest.mark.parametrize(
    ("name", "size", "expected_message"),
    [
        ("a.jpg", IMAGE_SIZE, ".png, .svg or .pdf"),
        ("a.png", (100, 100), "120 to 8,192"),
        ("a.png", (9000, 4000), "120 to 8,192"),
        ("a.png", (2000, 200), "5 times"),
        ("missing/a.pdf", IMAGE_SIZE, "could not be written"),
    ],
)
def test_rejected_export_writes_no_file(tmp_path, name, size, expected_message):
    with pytest.raises(Refusal, match=expected_message):
        export_figure(EXPORT_CONTENT, tmp_path / name, size)
    assert not list(tmp_path.iterdir())


def test_write_failure_preserves_existing_file(tmp_path, monkeypatch):
    def raise_memory_error(*_):
        raise MemoryError

    path = tmp_path / "a.pdf"
    path.write_text("old")
    monkeypatch.setattr("fdgui.export.slide.Slide.paint", raise_memory_error)
    with pytest.raises(MemoryError):
        export_figure(EXPORT_CONTENT, path, IMAGE_SIZE)
    assert path.read_text() == "old"
