"""A hidden part leaves no trace, and the steps of a scene share their axes and their fits."""

import re
from copy import replace

import numpy as np
import pytest

import fdgui
from engine.experiments.evaluator import ExperimentEvaluator
from engine.experiments.registry import PRINCIPLES
from engine.experiments.runner import ExperimentRunner
from fdgui.document.reveal import list_steps
from fdgui.figures.marks import Band, ScalarField
from fdgui.figures.typesetting import join_plain_text
from fdgui.figures.view_updates import generate_view_updates

SIZE = 240, 160
LINE = {"kind": "polynomial", "degree": 1}
TRUTH_PATTERN = re.compile(
    r"\b[Tt]rue\b|[Tt]ruth|Bayes (risk|boundary)|^Bayes:|Noise|Entropy|[Aa]pproximation error|sin\("
    r"|Average's R|\bg =|f − [gp]|Bias|Median R|Mean R|Plain fits|, R ="
)
# Other parameters for each task's default source, which give another truth.
OTHER_DATA = {
    "regression": {"formula": "-sin(2*pi*x)"},
    "classification": {"label_noise": 0.2},
    "density": {"kind": "skewed"},
}


def make_scene(kind, family=LINE, task="regression", settings=None, **fields):
    learner = {"family": family, "principle": {"kind": kind, **(settings or {})}}
    return fdgui.experiment(task=task, learners=[learner], **fields)


SCENES = {
    **{
        principle.get_kind(): make_scene(principle.get_kind())
        for principle in PRINCIPLES
        if principle.get_kind() not in ("mdl", "transduction")
    },
    "mdl": make_scene("mdl", {"kind": "label_table"}, "classification"),
    "transduction": make_scene("transduction", {"kind": "neighbours"}, "classification"),
    "srm-bound": make_scene("srm", task="classification"),
    "bayes-average": make_scene("bayes", settings={"models": "average"}),
    "bayes-density": make_scene("bayes", {"kind": "gaussian"}, "density"),
    "ml-density": make_scene("ml", {"kind": "gaussian"}, "density"),
    "spike": make_scene("ml", {"kind": "half_known_mixture"}, "density"),
    "histogram": make_scene("erm", {"kind": "histogram"}, "density"),
    "drift": make_scene("stochastic", settings={"points": "fresh", "drift": 1}),
    "comparison": fdgui.experiment(contest=0, data={"n": 15}),
    "ghost": (scene := make_scene("erm")).with_pinned_fit(scene.learners[0]),
}


def compute_updates(scene, runner=None):
    return list(generate_view_updates(scene, SIZE, runner or ExperimentRunner()))


def list_plots(content):
    return list(zip(content.grid.figures, content.interactions, strict=True))


def collect_output(scene, runner):
    """Return every text and every figure of `scene`, over all of its tabs."""
    updates = compute_updates(scene, runner)
    plots = list_plots([update.main for update in updates if update.main][-1])
    for key, _ in updates[-1].side.tabs:
        plots += list_plots(
            compute_updates(fdgui.edited(scene, "view.picture", key), runner)[-1].side.plots
        )
    table = [update.table for update in updates if update.table][-1]
    formula = [update.formula for update in updates if update.formula][-1]
    texts = [*(column.title for column in table.columns), *(note.text for note in table.notes)]
    texts += [*(cell for row in table.rows for cell in row), *map(join_plain_text, formula)]
    for figure, interaction in plots:
        texts += [figure.title, figure.x.label, figure.y.label, figure.message]
        texts += [text for _, text in figure.y.ticks or ()]
        texts += [mark.legend + getattr(mark, "text", "") for mark in figure.marks]
        if interaction.readout and not has_field(figure):
            readout = interaction.readout(np.mean(figure.x.range), np.mean(figure.y.range))
            texts += [text for _, text in readout]
    return texts, [figure for figure, _ in plots]


def has_field(figure):
    return any(isinstance(mark, ScalarField) for mark in figure.marks)


def omit_bands(figure):
    return [mark for mark in figure.marks if not isinstance(mark, Band)]


def find_truth_texts(texts):
    return [text for text in texts if TRUTH_PATTERN.search(text)]


@pytest.mark.parametrize("scene", SCENES.values(), ids=SCENES)
def test_hidden_truth_has_no_effect_on_any_tab(scene):
    scene = replace(scene, view=replace(scene.view, hidden=("truth",), x=(-1, 1), y=(-2, 2)))
    runner, other_runner = ExperimentRunner(), ExperimentRunner()
    other_data = fdgui.experiment(task=scene.task, data=OTHER_DATA[scene.task])
    other_runner.get_evaluator(scene).truth = other_data.sample_config.truth  # on the same sample

    texts, figures = collect_output(scene, runner)
    other_texts, other_figures = collect_output(scene, other_runner)
    assert find_truth_texts(texts) == []
    assert texts == other_texts
    for figure, other_figure in zip(figures[1:], other_figures[1:], strict=True):
        assert all(getattr(mark, "colour", "") != "truth" for mark in figure.marks)
        # Ranges allow for the truth, so that revealing it moves no axis. Fields and bands are
        # computed within the ranges.
        if not has_field(figure):
            assert omit_bands(figure) == omit_bands(other_figure)
    assert figures[0].marks == other_figures[0].marks
    assert find_truth_texts(collect_output(fdgui.edited(scene, "view.hidden", []), runner)[0])


@pytest.mark.parametrize(
    "fields",
    [{"study": {"repeats": 3, "sweep": "data.n"}}, {"contest": 0, "study": {"repeats": 2}}],
)
def test_hidden_truth_hides_risks_of_study(fields):
    scene = fdgui.experiment(view={"repeat": True, "truth": False}, data={"n": 15}, **fields)
    runner = ExperimentRunner()
    assert find_truth_texts(collect_output(scene, runner)[0]) == []
    update = compute_updates(scene, runner)[-1]
    assert [column.key for column in update.table.columns] == ["name", "complexity"]
    assert [key for key, _ in update.side.tabs] == ["picks"] * ("contest" in fields)


def test_real_data_keeps_its_held_out_risks():
    points = fdgui.Points.from_arrays(np.arange(12), np.arange(12) % 5, task="regression")
    texts, _ = collect_output(
        fdgui.experiment(data=points, view={"truth": False}), ExperimentRunner()
    )
    assert {"Cross-validated R (10-fold)", "Cross-validated R"} <= set(texts)


@pytest.mark.parametrize("scene", SCENES.values(), ids=SCENES)
def test_steps_add_marks_without_moving_axes_or_refitting(scene, monkeypatch):
    view = replace(scene.view, residuals=True, parts=True, layout="overlay")
    scene = replace(scene, view=view, reveal=("sample", "fits", "truth"))
    runner = ExperimentRunner()

    def draw_step(step):
        return next(generate_view_updates(step, SIZE, runner)).main.grid.figures[0]

    empty = draw_step(list_steps(scene)[0])
    monkeypatch.setattr(ExperimentEvaluator, "_learn", lambda *_: pytest.fail("A step refitted."))
    sample, fits, truth = map(draw_step, list_steps(scene)[1:])
    assert empty.marks == ()
    assert sample.marks and all(m.colour.startswith(("sample", "class")) for m in sample.marks)
    assert fits.marks != sample.marks and len(truth.marks) > len(fits.marks)
    assert all((figure.x, figure.y) == (truth.x, truth.y) for figure in (empty, sample, fits))


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_hidden_sample_leaves_no_mark_at_its_points(task):
    view = {"hidden": ["sample", "truth"], "residuals": True, "posterior": False}
    (figure,) = compute_updates(fdgui.experiment(task=task, view=view))[0].main.grid.figures
    assert [mark.role for mark in figure.marks] == ["fit"]


def test_hidden_fits_hide_equation_and_hidden_legend_hides_entries():
    updates = compute_updates(fdgui.experiment(view={"hidden": ["fits", "legend"]}))
    assert not updates[-2].formula.equation and updates[-2].formula.objective
    figures = *updates[0].main.grid.figures, *updates[-1].side.plots.grid.figures
    assert not any(mark.legend for figure in figures for mark in figure.marks)
