"""PowerPoint slides with an editable title, a picture with alt text, and speaker notes."""

import io
import textwrap
import unicodedata
from typing import Any

from fdgui.export.formats import encode_png
from fdgui.export.slide import Slide, select_theme

from .deck import TITLE_HEIGHT_FRACTION, Deck, approximate_tex, describe_slide, iter_note_lines

_SLIDE_HEIGHT = 6_858_000  # 7.5 inches, in English Metric Units
_TITLE_ONLY_LAYOUT_INDEX = 5
_TITLE_POINTS, _MIN_TITLE_POINTS = 28, 10
_EMU_PER_POINT = 12_700
# In ems. The width is that of the widest bold font that a viewer may substitute for Calibri.
_CHARACTER_WIDTH, _LINE_HEIGHT = 0.66, 1.2
_MAX_PROPERTY_LENGTH = 255


def encode_pptx(deck: Deck) -> bytes:
    from pptx import Presentation

    presentation: Any = Presentation()
    size = deck.options.size
    aspect_ratio = size[0] / size[1] if isinstance(size, tuple) else 16 / 9
    _resize_template(presentation, width := round(_SLIDE_HEIGHT * aspect_ratio))
    presentation.slide_height = _SLIDE_HEIGHT
    properties = presentation.core_properties
    properties.title = approximate_tex(deck.title)[:_MAX_PROPERTY_LENGTH]
    properties.author = properties.last_modified_by = properties.comments = ""
    layout = presentation.slide_layouts[_TITLE_ONLY_LAYOUT_INDEX]
    for scene, figure in deck.generate_untitled_slides():
        slide = presentation.slides.add_slide(layout)
        _set_title(slide, approximate_tex(scene.title) * deck.options.title, width, deck)
        _add_picture(slide, figure, width, deck)
        notes = "\n\n".join(map(approximate_tex, iter_note_lines(scene)))
        slide.notes_slide.notes_text_frame.text = notes
    presentation.save(buffer := io.BytesIO())
    return buffer.getvalue()


def _resize_template(presentation: Any, slide_width: int) -> None:
    """Stretch the 4:3 template's placeholders too, for the slides that the lecturer adds."""
    scale = slide_width / presentation.slide_width
    presentation.slide_width = slide_width
    for template in (presentation.slide_master, *presentation.slide_layouts):
        for shape in template.placeholders:
            if shape.element.xfrm is not None:  # the others inherit the master's position
                shape.left, shape.width = round(scale * shape.left), round(scale * shape.width)


def _fit_font_size(text: str, width: float, height: float) -> int:
    """Return the largest size at which `text` fits in `width` by `height`, all in points."""
    # A full-width character, as in Chinese, counts as two.
    text = "".join(c * (1 + (unicodedata.east_asian_width(c) in "WF")) for c in text)
    for size in range(_TITLE_POINTS, _MIN_TITLE_POINTS, -1):
        lines = textwrap.wrap(text, max(int(width / (_CHARACTER_WIDTH * size)), 1))
        if len(lines) * _LINE_HEIGHT * size <= height:
            return size
    return _MIN_TITLE_POINTS


def _set_title(slide: Any, text: str, slide_width: int, deck: Deck) -> None:
    from pptx.dml.color import RGBColor
    from pptx.enum.text import PP_ALIGN
    from pptx.util import Pt

    theme, title = select_theme(deck.options), slide.shapes.title
    background, foreground = (
        RGBColor(*bytes.fromhex(theme.get_colour(role).name()[1:]))  # type: ignore[no-untyped-call]
        for role in ("background", "foreground")
    )
    slide.background.fill.solid()
    slide.background.fill.fore_color.rgb = background
    title.left, title.top = slide_width // 80, 0
    title.width = slide_width - 2 * title.left
    title.height = round(_SLIDE_HEIGHT * TITLE_HEIGHT_FRACTION)
    paragraph = title.text_frame.paragraphs[0]
    paragraph.alignment = PP_ALIGN.LEFT
    run = paragraph.add_run()
    run.text = " ".join(text.split())
    frame = title.text_frame
    text_width = (title.width - frame.margin_left - frame.margin_right) / _EMU_PER_POINT
    text_height = (title.height - frame.margin_top - frame.margin_bottom) / _EMU_PER_POINT
    run.font.size = Pt(_fit_font_size(run.text, text_width, text_height))
    run.font.bold, run.font.color.rgb = True, foreground


def _add_picture(slide: Any, figure: Slide, slide_width: int, deck: Deck) -> None:
    top = round(_SLIDE_HEIGHT * TITLE_HEIGHT_FRACTION)
    scale = min(slide_width / figure.size[0], (_SLIDE_HEIGHT - top) / figure.size[1])
    width, height = (round(side * scale) for side in figure.size)
    image = io.BytesIO(encode_png(figure, "", deck.run_job))
    picture = slide.shapes.add_picture(image, (slide_width - width) // 2, top, width, height)
    picture.element.nvPicPr.cNvPr.set("descr", describe_slide(figure))
