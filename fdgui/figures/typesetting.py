"""Convert TeX to SVG outlines. Slow for an uncached string, so do not call on the GUI thread."""

import re
import threading
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple
from xml.etree import ElementTree

from engine.core.progress import checkpoint

from .marks import Colour, FormulaTerm
from .mathml import FallbackText, is_layout_bounded, iter_fallback_texts, reserve_fallback_space

EM = 100  # the font size, in SVG units, of all outlines
_FONT_LOCK = threading.Lock()  # ziamath reads its font through one shared file object
_MAX_TEX_LENGTH = 600  # characters of TeX
_MAX_WIDTH, _MAX_HEIGHT = 400, 20  # ems
# A few macros that call each other expand exponentially.
_MACRO_PATTERN = re.compile(
    r"\\(?:[egx]?def|let|(?:re)?new[a-z]+|DeclareMathOperator)(?![a-z])(?<!newline)"
)

# Added at both ends of a fragment, so that a leading or trailing + or = keeps its spacing.
_EMPTY_OPERAND = r"\hspace{0pt}"
_FORMATTING_COMMAND_PATTERN = (
    r"\\(?:math[a-z]+|text[a-z]*|operatorname|left|right|[bB]igg?[lr]?|(?:no)?limits)\b|\\!"
)
_ACCENTS = {"hat": "\u0302", "tilde": "\u0303", "bar": "\u0304"}
_GROUP_PATTERN = r"\s*\{((?:[^{}]|\{[^{}]*\})*)\}"


class GlyphOutlines(NamedTuple):
    """An SVG drawing in "currentColor" whose origin is the left end of its baseline."""

    svg: str
    view_box: tuple[float, float, float, float]  # left, top, width and height
    advance: float  # the x offset of the next fragment
    fallback_texts: tuple[FallbackText, ...] = ()


class FormulaFragment(NamedTuple):
    """Part of a formula: `outlines` with `text` as alternative text, or plain `text` only."""

    text: str
    colour: Colour
    outlines: GlyphOutlines | None = None


def typeset_terms(terms: Iterable[FormulaTerm]) -> tuple[FormulaFragment, ...]:
    """Return fragments for each term's `tex`, then its `text`. Invalid TeX becomes plain text."""
    fragments = []
    for term in terms:
        if term.tex:
            checkpoint()
            text = convert_tex_to_text(term.tex)
            fragments.append(FormulaFragment(text, term.colour, typeset_tex(term.tex)))
        if term.text:
            fragments.append(FormulaFragment(term.text, term.colour))
    return tuple(fragments)


def join_plain_text(fragments: Iterable[FormulaFragment]) -> str:
    return " ".join("".join(fragment.text for fragment in fragments).split())


@lru_cache(maxsize=512)
def convert_tex_to_text(tex: str) -> str:
    """Convert `tex`, valid or not, to plain text such as "R_emp = (1/n) ∑_i …"."""
    from latex2mathml.symbols_parser import convert_symbol

    def parenthesize(text: str) -> str:
        return text if re.fullmatch(r"\\?[\w.]+", text) else f"({text})"

    def replace_command(command: re.Match[str]) -> str:
        code_point = convert_symbol(command[0])
        return chr(int(code_point, 16)) if code_point else f"{command[1]} "

    tex = re.sub(r"\\mathcal(?:\{L\}|\s+L)", "ℒ", tex)  # the likelihood, since L is the loss
    text = re.sub(
        r"\\(?:q?quad\b|[,;: ])",
        " ",
        re.sub(_FORMATTING_COMMAND_PATTERN, "", tex[:_MAX_TEX_LENGTH]),
    )
    text = re.sub(r"\{\{([^{}]*)\}\}", r"{\1}", text)
    text = re.sub(
        rf"\\[dt]?frac{_GROUP_PATTERN}{_GROUP_PATTERN}",
        lambda m: f"({parenthesize(m[1])}/{parenthesize(m[2])})",
        text,
    )
    text = re.sub(
        rf"([_^]|\\sqrt){_GROUP_PATTERN}", lambda m: f"{m[1]}{{{parenthesize(m[2])}}}", text
    )
    text = re.sub(r"\\(hat|tilde|bar)\s*\{?(\\?\w+)\}?", lambda m: m[2] + _ACCENTS[m[1]], text)
    text = text.replace("}{", ", ")
    return re.sub(r"\\([a-zA-Z]+|.)|[{}]", lambda m: replace_command(m) if m[1] else "", text)


@lru_cache(maxsize=4096)
def typeset_tex(tex: str) -> GlyphOutlines | None:
    """Return the outlines of `tex`, or None if it is invalid or exceeds a limit."""
    if len(tex) > _MAX_TEX_LENGTH or _MACRO_PATTERN.search(tex):
        return None
    with _FONT_LOCK:
        try:
            return _render_outlines(tex)
        except Exception:  # invalid TeX raises a dozen error types with no other common base
            return None


def _render_outlines(tex: str) -> GlyphOutlines | None:
    from ziamath.config import config
    from ziamath.tex import tex2mml
    from ziamath.zmath import Math, loadedfonts

    config.svg2 = False  # Qt does not support SVG 2's <symbol> elements
    tex2mml(tex)  # validate first: the padding could be parsed as a missing argument
    mathml = ElementTree.fromstring(tex2mml(f"{_EMPTY_OPERAND} {tex} {_EMPTY_OPERAND}", True))
    # latex2mathml passes an unknown command through as an identifier.
    if any(re.match(r"\\[a-zA-Z]", element.text or "") for element in mathml.iter()):
        return None
    font = loadedfonts["default"]
    reserve_fallback_space(mathml, lambda char: char < "\u0250" or font.glyphindex(char) > 0)
    if not is_layout_bounded(mathml, len(tex)):
        return None
    formula = Math(ElementTree.tostring(mathml, encoding="unicode"), size=EM, margin=EM / 10)
    root = formula.svgxml()
    # Without an explicit stroke, Qt outlines each glyph in an exported file, which looks bold.
    root.attrib |= {"stroke": "black", "stroke-opacity": "0", "fill": "currentColor"}
    for element in root.iterfind(".//*[@stroke]"):
        element.set("stroke-opacity", "1")
    left, top, width, height = map(float, root.attrib["viewBox"].split())
    if not (formula.node.bbox.xmax > 0 and width < _MAX_WIDTH * EM and height < _MAX_HEIGHT * EM):
        return None
    svg = ElementTree.tostring(root, encoding="unicode").replace('"black"', '"currentColor"')
    fallback_texts = tuple(iter_fallback_texts(formula.node))
    return GlyphOutlines(svg, (left, top, width, height), formula.node.bbox.xmax, fallback_texts)
