"""Mark the TeX in the user's text, so that the renderer typesets it and nothing else.

A formula is stored in the string itself, between two Unicode noncharacters and with its
characters moved to a private use plane. It therefore survives concatenation and line wrapping,
while dollar signs from any other origin, such as a table's column names, remain literal.
"""

import re

from engine.core.progress import checkpoint

from .notes_parser import split_terms
from .typesetting import convert_tex_to_text, typeset_tex

MAX_FORMULA_COUNT = 20  # in one text; further formulas remain text
_START, _END = "\ufdd0", "\ufdd1"
_FORMULA_PATTERN = re.compile(f"({_START}[^{_START}{_END}]*{_END})")
_PLANE_OFFSET, _PLANE_SIZE = 0xF0000, 0x10000


def mark_tex(text: str) -> str:
    """Return `text` with each valid formula between dollar signs marked, and cache its outlines."""
    if "$" not in text:
        return text
    parts, formula_count = [], 0
    for term in split_terms(re.sub(r"\$\$([^$]+)\$\$", r"$\1$", text)):
        if not term.tex:
            parts.append(term.text)
            continue
        checkpoint()
        formula_count += 1
        if formula_count <= MAX_FORMULA_COUNT and typeset_tex(term.tex):
            parts.append(_encode_formula(term.tex))
        else:
            parts.append(f"${term.tex}$")
    return "".join(parts)


def split_formulas(text: str) -> list[str]:
    """Split `text` at its marked formulas, which are at the odd indices of the result."""
    return _FORMULA_PATTERN.split(text)


def _encode_formula(tex: str) -> str:
    codes = (code + _PLANE_OFFSET * (code < _PLANE_SIZE) for code in map(ord, tex))
    return _START + "".join(map(chr, codes)) + _END


def decode_formula(marked_formula: str) -> str:
    """Return the TeX of one formula from `split_formulas`."""
    codes = map(ord, marked_formula[1:-1])
    return "".join(chr(code - _PLANE_OFFSET * (code >= _PLANE_OFFSET)) for code in codes)


def unmark_tex(text: str) -> str:
    """Return `text` with its marked formulas between dollar signs again."""
    return _FORMULA_PATTERN.sub(lambda match: f"${decode_formula(match[0])}$", text)


def to_plain_text(text: str) -> str:
    """Return `text` with its marked formulas approximated in Unicode."""
    return _FORMULA_PATTERN.sub(lambda match: convert_tex_to_text(decode_formula(match[0])), text)
