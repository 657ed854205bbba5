"""Splitting of scene notes into text and TeX terms."""

import pytest

from fdgui.figures.marks import FormulaTerm
from fdgui.figures.notes_parser import parse_terms


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        (
            "Let $x^2$\nbe.\n\nSo.",
            [FormulaTerm(text="Let "), FormulaTerm(tex="x^2"), FormulaTerm(text=" be.\nSo.")],
        ),
        ("From $5 to $10", [FormulaTerm(text="From $5 to $10")]),
        (r"A \$x$ <b>", [FormulaTerm(text="A $x$ <b>")]),
    ],
)
def test_tex_requires_unescaped_dollars_without_inner_padding(text, terms):
    assert parse_terms(text) == terms
