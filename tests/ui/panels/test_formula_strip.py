"""Theme and layout of the formula strip."""

import numpy as np
from support.formula_rendering import FORMULA_TERMS
from support.images import to_rgb_array

from fdgui.figures.marks import FormulaTerm
from fdgui.figures.typesetting import typeset_terms
from fdgui.render.theme import DARK_THEME, LIGHT_THEME
from fdgui.ui.panels.formula_strip import FormulaStrip


def contains_colour(rgb_array, theme, colour):
    return (np.abs(rgb_array - theme.get_colour(colour).getRgb()[:3]).max(axis=-1) < 12).any()


def test_strip_applies_theme_and_has_fixed_height(qtbot):
    strip = FormulaStrip(LIGHT_THEME)
    qtbot.addWidget(strip)
    strip.set_font_scale(2)
    strip.resize(1200, 10)
    strip.show_formula(typeset_terms(FORMULA_TERMS))
    for theme in (LIGHT_THEME, DARK_THEME):
        strip.set_theme(theme)
        rgb_array = to_rgb_array(strip.grab().toImage())
        assert all(
            contains_colour(rgb_array, theme, colour)
            for colour in ("background", "sample", "learner1")
        )
    assert strip.minimumHeight() == strip.maximumHeight() == 80


def test_equation_wraps_below_formula_in_narrow_strip(qtbot):
    strip = FormulaStrip(LIGHT_THEME)
    qtbot.addWidget(strip)
    strip.set_font_scale(2)
    strip.show_formula(
        typeset_terms(FORMULA_TERMS),
        typeset_terms([FormulaTerm(text="<b> = 1 + 2 x" * 3, colour="learner0")]),
    )
    for width, is_wrapped in ((1800, False), (800, True)):
        strip.resize(width, 80)
        rgb_array = to_rgb_array(strip.grab().toImage())
        assert contains_colour(rgb_array, LIGHT_THEME, "learner0")
        assert contains_colour(rgb_array[:45], LIGHT_THEME, "learner0") != is_wrapped
    assert "&lt;b&gt; = 1" in strip.toolTip() and "<b> = 1" in strip.accessibleDescription()
