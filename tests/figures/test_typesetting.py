"""Plain-text conversion and caching of typeset formulas."""

from support.formula_rendering import FORMULA_TERMS, RISK_TEX

from fdgui.figures.marks import FormulaTerm
from fdgui.figures.typesetting import join_plain_text, typeset_terms


def test_formula_converts_to_plain_text():
    assert (
        join_plain_text(typeset_terms(FORMULA_TERMS))
        == "R_emp = (1/n) ∑_i (y_i - f(x_i))^2 = 0.25+ λ Φ"
    )


def test_tex_outlines_are_cached():
    first, second = (typeset_terms([FormulaTerm(RISK_TEX, text)])[0] for text in ("1", "2"))
    assert first.outlines and first.outlines is second.outlines
