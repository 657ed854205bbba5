"""Labels, learner names, inline TeX and risk scales, on figures as data."""

import time

import pytest

import fdgui
from engine.experiments.runner import ExperimentRunner
from fdgui.document.annotations import TextReplacement
from fdgui.figures.inline_tex import mark_tex, split_formulas, unmark_tex
from fdgui.figures.labels import find_replacement
from fdgui.figures.notes_parser import parse_notes
from fdgui.figures.side_axes import find_risk_axis
from fdgui.figures.typesetting import typeset_tex
from fdgui.figures.view_updates import generate_view_updates


def compute_updates(runner=None, **fields):
    scene = fdgui.experiment(**fields)
    return list(generate_view_updates(scene, (500, 400), runner or ExperimentRunner()))


def count_formulas(text):
    return len(split_formulas(text)) // 2


@pytest.mark.parametrize(
    "text", ["$5 and $10", "a $ b", r"$\frac{$", r"$\unknown x$", "<b>a</b>", r"$\def\a{\a\a}\a$"]
)
def test_invalid_tex_and_html_stay_text(text):
    assert mark_tex(text) == text


def test_marked_tex_survives_concatenation_with_literal_dollar_signs():
    text = "$a$ " + mark_tex(r"Größe $\text{温 度}^2$")
    assert count_formulas(text) == 1
    assert unmark_tex(text) == r"$a$ Größe $\text{温 度}^2$"


@pytest.mark.parametrize(
    "tex",
    [
        r"\left(" * 20 + "x" + r"\right)" * 20,
        r"\sqrt{" * 12 + "x" + "}" * 12,
        r"\left(\rule{1em}{999999em}\right)",
        r"\newcommand{\a}{\a\a}\a",
    ],
)
def test_pathological_tex_is_refused_quickly(tex):
    typeset_tex("x")  # loads the font
    start = time.process_time()
    assert typeset_tex(tex) is None
    assert time.process_time() - start < 0.5


def test_glyphs_that_the_math_font_lacks_get_a_position_and_size():
    base, subscript = typeset_tex(r"\text{温度}_{高}").fallback_texts
    assert (base.text, subscript.text) == ("温度", "高")
    assert subscript.x >= base.x + base.width and subscript.y > base.y
    assert subscript.font_size < base.font_size


def test_replacement_keeps_the_current_numbers():
    replacements = [TextReplacement(default="# misclassified (# ringed)", text="# Fehler (#)")]
    assert (
        find_replacement("1,234 misclassified (200 ringed)", replacements) == "1,234 Fehler (200)"
    )
    assert find_replacement("Sample", replacements) == ""


def test_table_names_stay_literal_beside_labels_with_tex(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("$a$,$b$,c\n" + "".join(f"{i},{i * i % 7},$p{i % 2}$\n" for i in range(20)))
    data = fdgui.read_points(path, task="classification", x=["$a$", "$b$"], y="c")
    labels = {"y": "$b$", "classes": ["", "$q$"]}
    (figure,) = compute_updates(task="classification", data=data, labels=labels)[
        0
    ].main.grid.figures
    legends = {mark.colour: mark.legend for mark in figure.marks if mark.legend}
    assert (figure.x.label, legends["class0"]) == ("$a$", "$p0$")
    assert count_formulas(figure.y.label) == count_formulas(legends["class1"]) == 1


@pytest.mark.parametrize("repeat", [False, True])
def test_renaming_a_learner_refits_nothing_and_changes_only_its_name(repeat, monkeypatch):
    runner, fields = ExperimentRunner(), {"view": {"repeat": repeat}, "study": {"repeats": 5}}
    *_, before = (update.table for update in compute_updates(runner, **fields) if update.table)
    monkeypatch.setattr("engine.families.polynomial.Polynomial.fit", None)
    updates = compute_updates(runner, learners=[{"name": "Kubisch"}], **fields)
    *_, after = (update.table for update in updates if update.table)
    assert after.rows == (("Kubisch", *before.rows[0][1:]),)


@pytest.mark.parametrize("is_log", [False, True])
@pytest.mark.parametrize("repeat", [False, True])
def test_risk_scale_follows_the_switch(is_log, repeat):
    view = {"log_risk": is_log, "repeat": repeat}
    figure = compute_updates(view=view, study={"repeats": 5})[-1].side.plots.grid.figures[0]
    _, axis = find_risk_axis(figure)
    assert axis.log is is_log and axis.range[0] < axis.range[1]
    assert axis.range[0] > 0 or not is_log


def test_notes_have_emphasis_and_lists_but_no_html_or_images():
    paragraphs = parse_notes("**a $x_*$** *b* 2*x*y <i>![c](d)\n\n- e\n  1. f\n  2. g")
    spans = [(s.term.text or s.term.tex, s.is_bold, s.is_italic) for s in paragraphs[0].spans]
    assert spans == [
        ("a ", True, False),
        ("x_*", True, False),
        (" ", False, False),
        ("b", False, True),
        (" 2*x*y <i>![c](d)", False, False),
    ]
    assert [(p.list_depth, p.marker) for p in paragraphs[1:]] == [(1, "•"), (2, "1."), (2, "2.")]
