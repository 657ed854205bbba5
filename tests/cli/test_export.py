"""`fdgui export`: figure contents, embedded scenes, animations and multi-scene documents."""

import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image, ImageSequence
from support.exporting import QUANTIZATION_SCENE, TWO_LEARNER_SCENE

import fdgui
from fdgui import Document, Refusal, experiment
from fdgui.cli import main
from fdgui.export.animation import Animation
from fdgui.export.options import ExportOptions
from fdgui.storage.embedded_scene import extract_scene_text


@pytest.fixture(autouse=True)
def working_directory(qapp, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fdgui.save(Document(scenes=(TWO_LEARNER_SCENE, QUANTIZATION_SCENE)), "doc.toml")
    Path("secret.csv").write_text("a,b\n" + "".join(f"{k}.31337,{k * k}\n" for k in range(12)))


def invoke_export(command_line, expect_failure=False):
    arguments = ["export", "--size", "480x270", *shlex.split(command_line)]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert bool(result.exit_code) == expect_failure, result.output
    return result.output


def read_svg_text(path):
    return " ".join(node.text for node in ElementTree.parse(path).findall(".//{*}text"))


@pytest.mark.parametrize("name", ["a.png", "a.svg"])
def test_exported_figure_loads_as_original_scene(name):
    invoke_export(f"doc.toml -o {name}")
    assert fdgui.load(name).scenes == (TWO_LEARNER_SCENE,)


def test_flags_toggle_title_legend_formula_and_table():
    invoke_export("doc.toml -o all.svg --table")
    invoke_export("doc.toml -o bare.svg --no-title --no-legend --no-formula")
    for text in (TWO_LEARNER_SCENE.title, "n = 30", "B: Polynomial, degree 4", "True R"):
        assert text in read_svg_text("all.svg") and text not in read_svg_text("bare.svg")


def test_side_plot_export_includes_learner_names_and_sample_size():
    invoke_export("doc.toml -o a.svg --plots side")
    assert all(text in read_svg_text("a.svg") for text in ("B: Polynomial, degree 4", "n = 30"))
    assert "Truth" not in read_svg_text("a.svg")


def test_study_exports_both_plots_by_default():
    invoke_export("doc.toml -o one.svg")
    invoke_export("doc.toml -o two.svg --set view.repeat=true --set study.repeats=20")
    invoke_export("doc.toml -o fit.svg --set view.repeat=true --set study.repeats=20 --plots fit")
    assert "complex" not in read_svg_text("one.svg") and "Unfinished" not in read_svg_text(
        "two.svg"
    )
    assert set(read_svg_text("fit.svg").split()) < set(read_svg_text("two.svg").split())


@pytest.mark.parametrize("name", ["a.png", "a.svg"])
def test_imported_data_is_embedded_only_with_include_data(name):
    invoke_export(f"--data secret.csv --x a --y b -o {name}")
    contents = Path(name).read_bytes()
    assert b"secret" not in contents
    assert not re.search("secret|31337", extract_scene_text(contents, 10**6))
    with pytest.raises(Refusal, match="data was left out"):
        fdgui.fit(fdgui.load(name).scenes[0])
    invoke_export(f"--data secret.csv --x a --y b -o {name} --include-data")
    assert fdgui.load(name).scenes[0].data.rows.array[2].tolist() == [2.31337, 4]


def test_figure_of_edited_sample_without_data_cannot_be_refitted():
    fdgui.save(Document(scenes=(experiment(edits={"added": "0.31337 1"}),)), "drawn.toml")
    invoke_export("drawn.toml -o a.png")
    assert "31337" not in extract_scene_text(Path("a.png").read_bytes(), 10**6)
    with pytest.raises(Refusal, match="data was left out"):
        fdgui.fit(fdgui.load("a.png").scenes[0])


def test_document_exports_one_page_or_file_per_scene():
    invoke_export("doc.toml -o all.pdf")
    invoke_export("doc.toml -o one.pdf --scene 2")
    page_counts = [Path(name).read_bytes().count(b"/MediaBox") for name in ("all.pdf", "one.pdf")]
    assert page_counts == [2, 1]
    invoke_export("doc.toml -o out/ --format svg")
    file_names = sorted(path.name for path in Path("out").iterdir())
    assert file_names == ["01-two-fits-a-b.svg", "02-lloyd.svg"]
    assert fdgui.load("out/02-lloyd.svg").scenes == (QUANTIZATION_SCENE,)


@pytest.mark.parametrize("output", ["out/", "out.pdf"])
def test_failing_scene_is_reported_and_no_file_is_written(output):
    empty_scene = experiment(title="No points", data={"kind": "points"})
    fdgui.save(Document(scenes=(TWO_LEARNER_SCENE, empty_scene)), "doc.toml")
    assert "Scene 2 (“No points”)" in invoke_export(f"doc.toml -o {output}", expect_failure=True)
    assert not Path(output).exists()


def test_sweep_gif_has_fixed_axes_and_longer_last_frame():
    invoke_export("-o a.gif --sweep learners.0.family.degree --values 1,3,9")
    with Image.open("a.gif") as gif:
        timed_frames = [
            (np.array(frame.convert("RGB")), frame.info["duration"])
            for frame in ImageSequence.Iterator(gif)
        ]
    frames, durations = zip(*timed_frames, strict=True)
    assert durations == (600, 600, 2000) and (frames[0][0, 0] == 255).all()
    axis_region = np.s_[70:210, :40]
    assert frames[0][axis_region].min() < 150
    assert all((frame[axis_region] == frames[0][axis_region]).all() for frame in frames)
    assert (frames[0][70:210] != frames[1][70:210]).any()


def test_default_animation_sweeps_steps_or_complexity():
    assert (
        Animation(QUANTIZATION_SCENE)
        .build_frames(ExportOptions())[0][0]
        .caption.startswith("Step 0 of")
    )
    assert (
        Animation(TWO_LEARNER_SCENE).build_frames(ExportOptions(formula=False))[0][2].caption
        == "A: Degree = 2"
    )
    assert "data.n" in invoke_export("-o a.gif --sweep nothing", expect_failure=True)


def test_export_warns_when_output_deviates_from_options():
    assert "left out" in invoke_export(
        "bayes -o a.gif --sweep learners.0.family.degree --values 1,3"
    )
    assert "since 200% leaves" in invoke_export("principles -o a.png --type-size 200")
    assert invoke_export("-o a.png") == ""
