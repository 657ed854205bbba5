"""The geometry of annotations, and their text in vector files."""

import itertools

import pytest
from PySide6.QtCore import QLineF, QRectF

import fdgui
from fdgui.export.content import ExportContent
from fdgui.export.files import save_figure
from fdgui.export.options import ExportOptions
from fdgui.figures.marks import Axis, Figure, FigureAnnotation
from fdgui.render.annotation_layout import RING_RADIUS, lay_out_annotations
from fdgui.render.projection import AxisSpan, ViewProjection
from fdgui.render.style import RenderStyle
from fdgui.render.theme import LIGHT_THEME

pytestmark = pytest.mark.usefixtures("qapp")
PROJECTION = ViewProjection(AxisSpan(0, 1, 500, False), AxisSpan(1, 0, 400, False))


def lay_out(*entries):
    annotations = tuple(
        FigureAnnotation(index, kind, "Ein Ausreißer", point)
        for index, (kind, point) in enumerate(entries)
    )
    figure = Figure(Axis("x", (0, 1)), Axis("y", (0, 1)), annotations=annotations)
    return lay_out_annotations(figure, PROJECTION, RenderStyle(LIGHT_THEME))


@pytest.mark.parametrize("point", list(itertools.product([0, 0.5, 1], repeat=2)))
def test_an_arrow_without_a_text_position_stays_inside_and_ends_at_its_point(point):
    (layout,) = lay_out(("arrow", point))
    assert QRectF(0, 0, 500, 400).contains(layout.box)
    assert layout.connector.length() > 30
    assert QLineF(layout.connector.p2(), layout.point).length() < RING_RADIUS


def test_texts_at_one_point_do_not_overlap_and_an_arrow_stops_outside_the_ring():
    layouts = lay_out(("highlight", (0.5, 0.5)), *[("arrow", (0.5, 0.5))] * 3)
    assert not any(a.box.intersects(b.box) for a, b in itertools.combinations(layouts, 2))
    assert QLineF(layouts[1].connector.p2(), layouts[1].point).length() > RING_RADIUS


def test_an_annotation_out_of_view_is_not_drawn():
    assert lay_out(("arrow", (2, 0.5))) == []


def test_svg_has_other_scripts_as_text_and_tex_as_outlines(tmp_path):
    annotations = [{"kind": "arrow", "text": r"выброс $\sigma_{高}$ <b>", "x": 0.5, "y": 0}]
    scene = fdgui.experiment(labels={"x": r"温度 $\lambda$"}, annotations=annotations)
    path, options = tmp_path / "figure.svg", ExportOptions(plots="fit")
    save_figure(ExportContent.from_scene(scene, options), options, path)
    drawing = path.read_text("utf-8")
    assert all(f">{text}" in drawing for text in ("выброс", "温度", " &lt;b&gt;"))
    assert not any(text in drawing for text in (">$", "$<", "<image", "\ufdd0"))


@pytest.mark.parametrize("is_export", [False, True])
def test_an_empty_title_fits_a_panel_narrower_than_its_padding(is_export):
    (line,) = RenderStyle(LIGHT_THEME, is_export=is_export).lay_out_lines("", 14, -5)
    assert line.width == 0
