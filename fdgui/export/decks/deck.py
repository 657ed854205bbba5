"""What every deck format needs: the slides, a description of each, and the notes as plain text."""

import re
from collections.abc import Iterator, Sequence
from copy import replace
from typing import NamedTuple

from fdgui.document.schema import Scene
from fdgui.export.job_runner import JobRunner
from fdgui.export.options import ExportOptions
from fdgui.export.pages import WarningCallback, generate_slides
from fdgui.export.slide import Slide
from fdgui.figures.inline_tex import to_plain_text
from fdgui.figures.notes_parser import NoteParagraph, parse_notes, split_terms
from fdgui.figures.typesetting import convert_tex_to_text

TITLE_HEIGHT_FRACTION = 0.13  # of a slide whose title is not part of its figure
# Neither XML nor TeX can hold these.
_CONTROL_CHARACTER_PATTERN = re.compile("[\x00-\x08\x0b-\x1f\x7f\ufffe\uffff]")
_SCRIPT_DIGITS = {"^": "⁰¹²³⁴⁵⁶⁷⁸⁹", "_": "₀₁₂₃₄₅₆₇₈₉"}


class Deck(NamedTuple):
    title: str
    pages: Sequence[tuple[int, Scene]]  # the scene number and the step of each
    options: ExportOptions
    run_job: JobRunner
    on_warning: WarningCallback

    def generate_slides(self) -> Iterator[tuple[Scene, Slide]]:
        """Yield each page's scene and slide. Paint a slide before taking the next."""
        slides = generate_slides(self.pages, self.options, self.run_job, self.on_warning)
        return zip((scene for _, scene in self.pages), slides, strict=True)

    def generate_untitled_slides(self) -> Iterator[tuple[Scene, Slide]]:
        """Like `generate_slides`, with each figure shortened to fit below a title."""
        options = self.options
        if isinstance(options.size, tuple):
            width, height = options.size
            options = replace(options, size=(width, round(height * (1 - TITLE_HEIGHT_FRACTION))))
        pages = [(number, replace(scene, title="")) for number, scene in self.pages]
        slides = self._replace(pages=pages, options=options).generate_slides()
        for (_, scene), (_, slide) in zip(self.pages, slides, strict=True):
            yield scene, slide


def describe_slide(slide: Slide) -> str:
    """Return alt text, from the titles, axes and legends that the slide displays."""
    sentences: list[str] = []
    for figure in (item.figure for item in slide.figure_items):
        axes = " against ".join(filter(None, [figure.y.label, figure.x.label]))
        legend = "; ".join(dict.fromkeys(mark.legend for mark in figure.marks if mark.legend))
        sentences += figure.title, figure.message, axes, legend and f"It shows: {legend}"
    text = ". ".join(dict.fromkeys(filter(None, sentences)))
    return strip_control_characters(
        " ".join(re.sub(r"[_^]\{(.*?)\}", r" \1", to_plain_text(text)).split())
    )


def parse_scene_notes(scene: Scene) -> list[NoteParagraph]:
    """Return the notes of `scene`, followed by its "try this"."""
    try_this = f"\n\n**Try this.** {scene.try_this}" if scene.try_this else ""
    return parse_notes(strip_control_characters(scene.notes + try_this))


def iter_note_lines(scene: Scene) -> Iterator[str]:
    """Yield each paragraph or table row of the notes, with TeX between dollar signs."""
    line = ""
    for paragraph in parse_scene_notes(scene):
        terms = (span.term for span in paragraph.spans)
        text = "".join(f"${t.tex}$" if t.tex else t.text.replace("$", r"\$") for t in terms)
        if paragraph.cell and paragraph.cell[1]:
            line += f"  |  {text}"
            continue
        if line:
            yield line
        line = f"{paragraph.marker} {text}".strip()
    if line:
        yield line


def approximate_tex(text: str) -> str:
    """Return the user's `text` with each formula approximated in Unicode."""
    terms = split_terms(strip_control_characters(text))
    return "".join(_approximate_formula(term.tex) if term.tex else term.text for term in terms)


def _approximate_formula(tex: str) -> str:
    def convert_digits(match: re.Match[str]) -> str:
        return match[2].translate(str.maketrans("0123456789", _SCRIPT_DIGITS[match[1]]))

    return re.sub(r"([_^])([0-9]+)(?!\.?[0-9])", convert_digits, convert_tex_to_text(tex))


def strip_control_characters(text: str) -> str:
    return _CONTROL_CHARACTER_PATTERN.sub("", text)
