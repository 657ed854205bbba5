"""Beamer source, with the figures as the pages of one vector PDF."""

from collections.abc import Iterator, Sequence

from fdgui.document.schema import Scene
from fdgui.export.formats import encode_pdf
from fdgui.figures.notes_parser import split_terms

from .deck import Deck, iter_note_lines, strip_control_characters
from .latex_text import CJK_COMMAND, declare_unknown_characters, format_term

_ASPECT_RATIOS = {"169": 16 / 9, "1610": 16 / 10, "43": 4 / 3}
_TITLE_LINE_LENGTH = 52  # characters, on a 4:3 frame
_SANS_FONTS = "DejaVu Sans", "Arial"
_CJK_FONTS = "Noto Sans CJK SC", "Droid Sans Fallback", "Microsoft YaHei", "PingFang SC"
_DARK_COLOURS = (
    r"\setbeamercolor{normal text}{fg=white,bg=black}",
    r"\setbeamercolor{frametitle}{fg=white}",
)


def encode_beamer(deck: Deck, figure_file_name: str) -> list[bytes]:
    """Return the contents of the figures' PDF, and of the source that includes it."""
    figures = encode_pdf(slide for _, slide in deck.generate_untitled_slides())
    body = "\n".join(
        line
        for page_number, (_, scene) in enumerate(deck.pages, 1)
        for line in _iter_frame_lines(scene, page_number, figure_file_name, deck.options.title)
    )
    body = rf"\title{{{_format_text(deck.title)}}}" + f"\n\\begin{{document}}\n{body}\n"
    size = deck.options.size
    ratio = size[0] / size[1] if isinstance(size, tuple) else 16 / 9
    ratio_name = min(_ASPECT_RATIOS, key=lambda name: abs(_ASPECT_RATIOS[name] - ratio))
    if declarations := declare_unknown_characters(body):
        deck.on_warning("The text has characters that pdfLaTeX lacks. Compile it with XeLaTeX.")
    lines = [
        *["% !TeX program = xelatex"] * bool(declarations),
        rf"\documentclass[aspectratio={ratio_name}]{{beamer}}",
        r"\usepackage{iftex}",
        r"\ifPDFTeX",
        r"  \usepackage[T1]{fontenc}",
        r"  \usepackage{lmodern}",
        *(f"  {line}" for line in declarations),
        r"\else",
        r"  \usepackage{fontspec}",
        "  " + _format_font_choice(_SANS_FONTS, r"\setsansfont{%s}"),
        r"\fi",
        *_iter_cjk_preamble(body),
        r"\setbeamertemplate{navigation symbols}{}",
        r"\setbeamersize{text margin left=2mm, text margin right=2mm}",
        *_DARK_COLOURS * deck.options.is_dark,
        r"% \setbeameroption{show notes}",
        body,
        r"\end{document}",
    ]
    return [figures, "\n".join(lines).encode() + b"\n"]


def _format_font_choice(font_names: Sequence[str], command_template: str) -> str:
    """Return TeX that runs `command_template` for the first installed font in `font_names`."""
    source = ""
    for name in reversed(font_names):
        source = rf"\IfFontExistsTF{{{name}}}{{{command_template % name}}}{{{source}}}"
    return source


def _iter_cjk_preamble(body: str) -> Iterator[str]:
    """Yield the definition of `CJK_COMMAND`, if `body` uses it: the sans fonts lack CJK glyphs."""
    if CJK_COMMAND not in body:
        return
    yield r"\newcommand{\cjkfont}{}"
    yield r"\ifPDFTeX\else"
    yield "  " + _format_font_choice(_CJK_FONTS, r"\renewcommand{\cjkfont}{\fontspec{%s}}")
    yield r"\fi"
    yield r'\ifXeTeX\XeTeXlinebreaklocale "zh" \XeTeXlinebreakskip=0pt plus 1pt\fi'
    yield rf"\DeclareRobustCommand{{{CJK_COMMAND}}}[1]{{{{\cjkfont #1}}}}"


def _iter_frame_lines(
    scene: Scene, page_number: int, figure_file_name: str, has_title: bool
) -> Iterator[str]:
    yield "\n" + r"\begin{frame}"
    if has_title:
        yield rf"  \frametitle{{{_format_text(scene.title)}}}"
    yield r"  \centering"
    extra_line_count = max(len(scene.title) - 1, 0) // _TITLE_LINE_LENGTH * has_title
    height = 0.82 - 0.07 * extra_line_count
    size_options = rf"width=\textwidth, height={height:.2f}\textheight, keepaspectratio"
    yield rf"  \includegraphics[page={page_number}, {size_options}]{{{figure_file_name}}}"
    if notes := [*map(_format_text, iter_note_lines(scene))]:
        yield r"  \note{" + "\\par\n    ".join(notes) + "}"
    yield r"\end{frame}"


def _format_text(text: str) -> str:
    return "".join(map(format_term, split_terms(strip_control_characters(text))))
