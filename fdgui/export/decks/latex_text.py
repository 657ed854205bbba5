"""Write the user's text and formulas as LaTeX that only typesets them, and runs nothing."""

import re
import unicodedata
from itertools import accumulate

from fdgui.figures.marks import FormulaTerm
from fdgui.figures.typesetting import typeset_tex

_GREEK_NAMES = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_MATH_BY_CHARACTER = {
    **dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", _GREEK_NAMES.split(), strict=True)),
    "×": "times", "·": "cdot", "±": "pm", "≤": "le", "≥": "ge", "≠": "ne", "≈": "approx",
    "∞": "infty", "→": "to", "←": "leftarrow", "∑": "sum", "∫": "int", "√": "surd", "ℓ": "ell",
    "⊂": "subset", "∈": "in", "∇": "nabla", "∂": "partial",
}  # fmt: skip
_TEXT_ESCAPES = str.maketrans({
    **{character: f"\\{character}" for character in "#$%&_{}"},
    **{character: f"{{{character}}}" for character in "[]`"},
    **{character: rf"\ensuremath{{\{name}}}" for character, name in _MATH_BY_CHARACTER.items()},
    "\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "−": r"\ensuremath{-}", "\n": " ",
    "ℒ": r"\ensuremath{\mathcal{L}}",
})  # fmt: skip
_OTHER_COMMANDS = (
    "epsilon phi vartheta frac tfrac dfrac binom sqrt prod left right big Big hat bar tilde vec "
    "dot overline text mathrm mathbf mathcal mathbb boldsymbol operatorname sin cos tan tanh exp "
    "ln log min max arg lim det leq geq neq ll gg sim propto equiv mid cdots ldots dots subseteq "
    "rightarrow Rightarrow langle rangle lceil rceil lfloor rfloor lVert rVert quad qquad top "
    "cup cap forall exists prime ast circ"
)
_ALLOWED_COMMANDS = {*_MATH_BY_CHARACTER.values(), *_OTHER_COMMANDS.split(), *",;!|{}% "}
_COMMAND_PATTERN = re.compile(r"\\([A-Za-z]+|.?)")
# "^^" would write any character by its code, a backslash included.
_UNSAFE_PATTERN = re.compile(r"[^ -~]|[%#&$]|\^\s*\^")
CJK_COMMAND = r"\cjk"  # which the preamble defines
_CJK_PATTERN = re.compile("[\u2e80-\u9fff\uac00-\ud7af\uff00-\uffef]+")
_MAX_LATIN_CODE_POINT = 0x17F
_PUNCTUATION = "–—‘’“”„…•€"


def format_term(term: FormulaTerm) -> str:
    if not term.tex:
        return escape_text(term.text)
    tex = "".join(
        f"\\{name} " if (name := _MATH_BY_CHARACTER.get(character)) else character
        for character in term.tex
    )
    return f"${tex}$" if _is_plain_formula(tex) else escape_text(f"${term.tex}$")


def escape_text(text: str) -> str:
    escaped = unicodedata.normalize("NFC", text).translate(_TEXT_ESCAPES)
    escaped = re.sub("-(?=-)", "-{}", escaped)  # TeX would join hyphens into a dash
    escaped = _CJK_PATTERN.sub(rf"\{CJK_COMMAND}{{\g<0>}}", escaped)
    return re.sub("[⁰¹²³⁴-⁹ⁿ₀-₉]", _format_script_character, escaped)


def _format_script_character(match: re.Match[str]) -> str:
    command = "textsubscript" if "₀" <= match[0] <= "₉" else "textsuperscript"
    return rf"\{command}{{{unicodedata.normalize('NFKC', match[0])}}}"


def _is_plain_formula(tex: str) -> bool:
    remainder = _COMMAND_PATTERN.sub("x", tex)
    depths = list(accumulate((c == "{") - (c == "}") for c in remainder))
    return (
        set(_COMMAND_PATTERN.findall(tex)) <= _ALLOWED_COMMANDS
        and not _UNSAFE_PATTERN.search(remainder)
        and min(depths) == depths[-1] == 0
        and typeset_tex(tex) is not None
    )


def declare_unknown_characters(source: str) -> list[str]:
    """Return declarations with which pdfLaTeX prints the code of a character that it lacks."""
    code_points = {ord(character) for character in source if character not in _PUNCTUATION}
    return [
        rf"\DeclareUnicodeCharacter{{{code:04X}}}{{[U+{code:04X}]\allowbreak}}"
        for code in sorted(code_points)
        if code > _MAX_LATIN_CODE_POINT
    ]
