"""One HTML file with every scene, whose controls step through frames drawn in advance."""

import json
from functools import partial
from html import escape
from importlib.resources import files
from itertools import groupby
from operator import itemgetter

from engine.core.errors import Refusal
from engine.core.progress import map_with_progress
from fdgui.document.question_grading import grade_question
from fdgui.document.schema import Scene
from fdgui.export.pages import attribute_refusals
from fdgui.figures.notes_parser import parse_notes
from fdgui.figures.number_format import format_number

from .deck import Deck, approximate_tex, parse_scene_notes
from .handout_frames import FrameGrid, build_frame_grid
from .handout_sliders import MAX_FRAMES, allocate_frames
from .handout_text import format_inline, format_paragraphs

_CONTENT_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
)


def encode_handout(deck: Deck) -> bytes:
    scene_pages = [list(pages) for _, pages in groupby(deck.pages, itemgetter(0))]
    frame_counts = allocate_frames([pages[-1][1] for pages in scene_pages], len(deck.pages))
    sections = map_with_progress(
        lambda item: _build_section(deck._replace(pages=item[0]), item[1]),
        list(zip(scene_pages, frame_counts, strict=True)),
    )
    title, assets = deck.title or "Handout", files("fdgui_assets") / "handout"
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_CONTENT_POLICY}">
<title>{escape(approximate_tex(title))}</title>
<style>{(assets / "handout.css").read_text("utf-8")}</style>
<script>document.documentElement.className = "scripted"</script>
</head>
<body>
<main>
<h1>{format_inline(title)}</h1>
<noscript><p class="hint">JavaScript is off, so each figure shows its last step and has no controls.
Open this file in a web browser to use them.</p></noscript>
{"".join(sections)}
</main>
<footer>The controls show frames that were computed in advance: at most {MAX_FRAMES} in a handout.
In fdgui, every setting can be changed, and the other keys and clicks that the notes mention
work.</footer>
<script>{(assets / "handout.js").read_text("utf-8")}</script>
</body>
</html>
""".encode()


def _build_section(deck: Deck, max_frames: int) -> str:
    """Return the HTML of the one scene in `deck`. Its controls act on its last step."""
    scene_number, scene = deck.pages[-1]
    with attribute_refusals(scene_number, scene):
        steps = [step for _, step in deck.pages]
        grid = build_frame_grid(steps, max_frames, deck.options, deck.run_job)
    data = json.dumps({"steps": grid.steps, "frames": grid.frames}).replace("<", "\\u003c")
    # Without JavaScript, as in a phone's attachment preview, this is the only frame shown.
    frame, (width, height) = grid.frames[grid.initial_index], grid.size
    return f"""<section tabindex="-1">
<h2>{format_inline(scene.title or f"Scene {scene_number}")}</h2>
<figure><img width="{width}" height="{height}" alt="{escape(frame.description)}"
src="{frame.image}"><figcaption role="status"></figcaption></figure>
<div>
{_format_step_buttons(len(steps))}{_format_controls(grid)}
<div class="risks">{frame.table}</div>
{format_paragraphs(parse_scene_notes(scene))}
{_format_question(scene, deck)}
</div>
<script type="application/json">{data}</script>
</section>
"""


def _format_step_buttons(step_count: int) -> str:
    if step_count == 1:
        return ""
    return (
        '<div class="steps"><button data-step="-1">Back</button> <button data-step="1">Next'
        "</button> <output></output></div>"
    )


def _format_controls(grid: FrameGrid) -> str:
    controls = [
        f'<label><span>{escape(slider.label)}</span><input type="range" '
        f'max="{len(slider.values) - 1}" value="{slider.initial_index}" autocomplete="off" '
        f'data-values="{escape(json.dumps(slider.list_value_texts()))}"><output></output></label>'
        for slider in grid.sliders
    ]
    if grid.sample_count > 1:
        controls.append(
            f'<button data-samples="{grid.sample_count}" aria-keyshortcuts="N">New sample</button>'
        )
    return f'<fieldset class="controls">{"".join(controls)}</fieldset>'


def _format_question(scene: Scene, deck: Deck) -> str:
    if not (question := scene.question):
        return ""
    try:
        grading = deck.run_job(partial(grade_question, scene))
    except Refusal as refusal:
        deck.on_warning(f"Scene {deck.pages[0][0]}: its question is left out. {refusal}")
        return ""
    choices = "".join(
        f'<button data-correct="{int(index in grading.correct_indices)}">'
        f'{format_inline(choice.text)}<span class="answer" hidden>'
        f" ({format_inline(question.measure_title)}: {format_number(value, 3)})</span></button>"
        for index, (choice, value) in enumerate(zip(question.choices, grading.values, strict=True))
    )
    explanation = format_paragraphs(parse_notes(question.explanation))
    answer = "; ".join(format_inline(question.choices[i].text) for i in grading.correct_indices)
    prompt = format_paragraphs(parse_notes(f"**Question.** {question.text}"))
    return (
        f'<div class="question">{prompt}'
        f'{choices}<p role="status"></p><div class="answer" hidden>{explanation}</div><noscript>'
        f"<details><summary>Answer</summary><p>{answer}</p>{explanation}</details></noscript></div>"
    )
