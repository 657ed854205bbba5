"""Exports of scenes that hide or reveal parts."""

import re

import pytest
from click.testing import CliRunner

import fdgui
from fdgui.cli.export import export
from fdgui.document.reveal import list_steps
from fdgui.export.content import DEFAULT_AREA_SIZE, ExportContent
from fdgui.export.job_runner import run_synchronously
from fdgui.export.options import ExportOptions
from fdgui.export.step_slides import generate_step_slides

GUESS = [{"x": [0, 1], "y": [1, -1]}]


def build_content(scene, **option_values):
    options = ExportOptions(**option_values)
    return ExportContent.from_scene(scene, options).apply_options(options)


@pytest.fixture
def run_export(qapp, tmp_path):
    """Return a function that exports a three-step scene followed by a plain one."""
    scenes = fdgui.experiment(title="Q", reveal=["fits", "truth"], guess=GUESS), fdgui.experiment()
    fdgui.save(fdgui.Document(scenes=scenes), tmp_path / "deck.toml")

    def run(output, *arguments):
        arguments = [tmp_path / "deck.toml", "-o", f"{tmp_path}/{output}", *arguments]
        CliRunner().invoke(export, list(map(str, arguments)), catch_exceptions=False)
        return tmp_path / output

    return run


@pytest.mark.parametrize(
    ("arguments", "page_count"), [([], 4), (["--scene", "1"], 3), (["--step", "2"], 1)]
)
def test_pdf_has_page_per_step(run_export, arguments, page_count):
    assert run_export("deck.pdf", *arguments).read_bytes().count(b"/MediaBox") == page_count


def test_directory_has_file_per_step(run_export):
    paths = sorted(run_export("figures/", "--format", "svg").iterdir())
    assert [p.stem for p in paths] == ["01-q-step-1", "01-q-step-2", "01-q-step-3", "02-scene"]
    pages = [" ".join(re.findall(r"<text[^>]*>([^<]*)", path.read_text("utf-8"))) for path in paths]
    assert ["Truth" in page for page in pages] == [False, False, True, True]
    assert ["True R" in page for page in pages] == [False, False, True, False]
    assert [page.count("Guess") for page in pages] == [2, 2, 2, 0]  # in the legend and the table


def test_figure_shows_last_step_by_default(run_export):
    assert fdgui.load(run_export("last.svg")).scenes[0].step_index == 2
    assert fdgui.load(run_export("first.svg", "--step", "1")).scenes[0].step_index == 0
    with pytest.raises(fdgui.Refusal, match="has 3 steps"):
        run_export("none.svg", "--step", "4")


def test_each_step_adds_one_element():
    scene = fdgui.experiment(reveal=["legend", "formula", "table", "side"])
    contents = [build_content(step) for step in list_steps(scene)]
    for index, content in enumerate(contents):
        (figure,) = content.draw_main(DEFAULT_AREA_SIZE).figures
        has_legend = any(mark.legend for mark in figure.marks)
        elements = has_legend, content.formula.objective, content.table.rows, content.has_side_plot
        assert list(map(bool, elements)) == [True] * index + [False] * (4 - index)


def test_plot_keeps_its_position_between_steps(qapp):
    scene = fdgui.experiment(task="classification", reveal=["fits", "truth"], guess=GUESS)
    slides = generate_step_slides(list_steps(scene), ExportOptions(), run_synchronously)
    assert len({slide._plots._items[0].area.getRect() for slide in slides}) == 1


def test_repeated_part_is_refused():
    with pytest.raises(fdgui.Refusal, match="more than once"):
        fdgui.edited(fdgui.experiment(), "reveal", ["fits", "fits"])
