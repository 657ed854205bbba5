"""Painting of typeset formulas, on screen and in SVG."""

import re

import numpy as np
import pytest
from PySide6.QtCore import QBuffer, QRectF, QSize
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgGenerator, QSvgRenderer
from support.formula_rendering import FORMULA_TERMS
from support.images import to_rgb_array

from fdgui.figures.marks import FormulaTerm
from fdgui.figures.typesetting import join_plain_text, typeset_terms
from fdgui.render.formula import paint_formula
from fdgui.render.style import RenderStyle
from fdgui.render.theme import LIGHT_THEME


def render_to_array(paint, size=(1000, 80)):
    image = QImage(*size, QImage.Format.Format_RGB32)
    image.fill("white")
    with QPainter(image) as painter:
        paint(painter)
    return to_rgb_array(image)


def make_paint_callback(terms, box=(0, 0, 1000, 80), is_export=False):
    style = RenderStyle(LIGHT_THEME, 2, is_export)
    return lambda painter: paint_formula(painter, typeset_terms(terms), QRectF(*box), style)


def find_dark_pixels(pixels):
    """Return the row and column indices of the dark pixels."""
    return np.nonzero(pixels.min(axis=-1) < 160)


@pytest.mark.parametrize(
    ("tex", "text"),
    [
        (r"\alpha + \frac{a}{", "α + frac a,"),
        (r"\lambda x^", "λ x^"),
        (r"\left( x", "( x"),
        ("a < b & c", "a < b & c"),
        ("{a" * 40 + "}" * 40, "a" * 40),
        ("x" * 10_000, "x" * 600),
    ],
    ids=["open brace", "missing exponent", "open bracket", "ampersand", "too deep", "too long"],
)
def test_invalid_tex_falls_back_to_plain_text(qapp, tex, text):
    (typeset_term,) = typeset_terms([FormulaTerm(tex)])
    assert typeset_term.outlines is None and join_plain_text([typeset_term]) == text
    assert render_to_array(make_paint_callback([FormulaTerm(tex)])).min() < 255


def test_tex_and_text_share_baseline_and_size(qapp):
    tex_rows, _ = find_dark_pixels(render_to_array(make_paint_callback([FormulaTerm("147")])))
    text_rows, _ = find_dark_pixels(render_to_array(make_paint_callback([FormulaTerm(text="147")])))
    assert tex_rows.min() == pytest.approx(text_rows.min(), abs=1)
    assert tex_rows.max() == pytest.approx(text_rows.max(), abs=1)


@pytest.mark.parametrize("box", [(50, 0, 300, 80), (50, 25, 900, 30)], ids=["narrow", "low"])
def test_formula_shrinks_to_fit_bounding_box(qapp, box):
    rows, columns = find_dark_pixels(render_to_array(make_paint_callback(FORMULA_TERMS, box)))
    left, top, width, height = box
    assert left - 1 <= columns.min() and columns.max() <= left + width
    assert top - 1 <= rows.min() and rows.max() <= top + height
    assert max(np.ptp(columns) / width, np.ptp(rows) / height) > 0.8


def test_svg_outlines_match_screen_rendering(qapp):
    buffer, generator = QBuffer(), QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
    generator.setOutputDevice(buffer)
    generator.setSize(QSize(1000, 80))
    generator.setViewBox(QRectF(0, 0, 1000, 80))
    with QPainter(generator) as painter:
        make_paint_callback(FORMULA_TERMS, is_export=True)(painter)
    assert not re.search(rb"<image|<text", buffer.data().data())
    svg_pixels = render_to_array(QSvgRenderer(buffer.data()).render)
    screen_pixels = render_to_array(make_paint_callback(FORMULA_TERMS))
    assert (255 - svg_pixels).sum() == pytest.approx((255 - screen_pixels).sum(), rel=0.02)
    assert np.abs(svg_pixels - screen_pixels).sum() < 0.25 * (255 - screen_pixels).sum()
