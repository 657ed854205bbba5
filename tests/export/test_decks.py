"""PowerPoint, Beamer, PDF and HTML decks. The real programs run where they are installed."""

import base64
import io
import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from pptx import Presentation

import fdgui
from fdgui.cli import main
from fdgui.export.decks import handout_sliders
from fdgui.export.decks.latex_text import format_term
from fdgui.export.files import save_deck
from fdgui.export.options import ExportOptions
from fdgui.figures.marks import FormulaTerm

TITLE = r"</script><b>50% & \input{x} #1_~^ λ² Дуб"
NOTES = r"**Bold** $\lambda^2$ and $\input{secret}$ <img src=x>"
QUESTION = {
    "text": "Which is *better*?",
    "choices": [{"text": f"Degree {d}", "set": [f"learners.0.family.degree={d}"]} for d in (0, 3)],
}


@pytest.fixture
def export_deck(tmp_path, monkeypatch):
    monkeypatch.setattr(handout_sliders, "MAX_SCENE_FRAMES", 8)
    scenes = (
        fdgui.experiment(
            title=TITLE, notes=NOTES, reveal=["fits"], controls=["data.n"], question=QUESTION
        ),
        fdgui.experiment(
            data=fdgui.Points.from_arrays(
                [1, 2, 9], [4, 77.125, 6], task="regression", name="marks"
            ),
            controls=["seed"],
        ),
    )
    fdgui.save(fdgui.Document(title=TITLE, scenes=scenes), document_path := tmp_path / "a.toml")

    def export(name, *options):
        arguments = ["export", str(document_path), "-o", str(tmp_path / name), "--size", "640x360"]
        result = CliRunner().invoke(main, [*arguments, *options])
        assert result.exit_code == 0, result.output
        return tmp_path / name

    return export


def test_powerpoint_has_titles_alt_text_and_notes(export_deck):
    slides = list(Presentation(export_deck("a.pptx")).slides)
    assert [slide.shapes.title.text for slide in slides] == [TITLE, TITLE, ""]
    alt_texts = [slide.shapes[1].element.nvPicPr.cNvPr.get("descr") for slide in slides]
    assert ["Polynomial" in text for text in alt_texts] == [False, True, True]
    assert "marks" not in alt_texts[2] and b"<fdgui" not in slides[2].shapes[1].image.blob
    assert slides[0].notes_slide.notes_text_frame.text.startswith("Bold λ² and")


def test_powerpoint_fits_long_titles_and_its_template_to_the_slide(tmp_path):
    scenes = {1: fdgui.experiment(title="Short"), 2: fdgui.experiment(title="A long title. " * 12)}
    save_deck(scenes, ExportOptions(size=(640, 360)), tmp_path / "a.pptx")
    presentation = Presentation(tmp_path / "a.pptx")
    runs = [slide.shapes.title.text_frame.paragraphs[0].runs[0] for slide in presentation.slides]
    assert runs[0].font.size.pt == 28 and 12 <= runs[1].font.size.pt <= 19
    title = presentation.slide_layouts[1].placeholders[0]
    assert 2 * title.left + title.width == pytest.approx(presentation.slide_width, abs=2)


def test_beamer_source_warns_of_scripts_that_need_xelatex(tmp_path):
    warnings, scenes = [], {1: fdgui.experiment(title="过拟合 a--b")}
    save_deck(scenes, ExportOptions(), tmp_path / "a.tex", on_warning=warnings.append)
    source = (tmp_path / "a.tex").read_text("utf-8")
    assert source.startswith("% !TeX program = xelatex") and "XeLaTeX" in warnings[-1]
    assert r"\frametitle{\cjk{过拟合} a-{}-b}" in source


@pytest.mark.parametrize(
    "tex", [r"\input{a}", r"\csname a\endcsname", "^^5cinput", "a}{b", "a%", r"\text{a\$}", "a#1"]
)
def test_formula_with_other_commands_is_text_in_latex(tex):
    source = format_term(FormulaTerm(tex=tex))
    assert source.startswith(r"\$") and not re.search(r"\\(input|csname)|\^", source)


def test_beamer_source_has_a_frame_for_each_step(export_deck):
    source = (path := export_deck("week 3%.tex")).read_text("utf-8")
    assert re.findall(r"page=(\d).*\]\{(.*)\}", source) == [
        (n, "week-3-figures.pdf") for n in "123"
    ]
    assert r"$\lambda^2$" in source and r"\input" not in source
    assert (path.parent / "week-3-figures.pdf").read_bytes().count(b"/MediaBox") == 3


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX with Beamer")
def test_beamer_source_compiles(export_deck):
    path = export_deck("a.tex")
    path.write_text(path.read_text("utf-8").replace(r"% \setbeameroption", r"\setbeameroption"))
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", path.name]
    process = subprocess.run(command, cwd=path.parent, capture_output=True, check=False)
    assert b"(5 pages" in process.stdout, process.stdout[-2000:]


def test_pdf_page_grows_by_its_notes(export_deck):
    def list_heights(*options):
        boxes = re.findall(
            rb"/MediaBox \[0 0 \S+ (\S+)\]", export_deck("a.pdf", *options).read_bytes()
        )
        return np.array(boxes, float)

    assert (list_heights("--notes") > list_heights()).tolist() == [True, True, False]


def test_handout_is_self_contained_and_keeps_text_as_text(export_deck):
    page, tags, sources = export_deck("a.html").read_text("utf-8"), [], []

    class Parser(HTMLParser):
        def handle_starttag(self, tag, attrs):
            tags.append(tag)
            sources.extend(value for name, value in attrs if name in ("src", "href"))

    Parser().feed(page)
    assert tags.count("script") == 4 and "b" not in tags
    assert all(source.startswith("data:image/") for source in sources)
    assert "Which is <em>better</em>?" in page
    assert "77.125" not in page and "marks" not in page
    assert re.findall(r'<button data-correct="(\d)"', page) == ["0", "1"]
    data = json.loads(re.search(r'application/json">(.*?)</script>', page)[1])
    sizes = json.loads(re.search(r'data-values="(.*?)"', page)[1].replace("&quot;", '"'))
    assert [re.search(r"n = ([\d,]+\d|\d)", text)[1] for _, text, _ in data["frames"]] == 2 * sizes
    assert len({url for url, *_ in data["frames"]}) == 8
    image = Image.open(io.BytesIO(base64.b64decode(data["frames"][0][0].partition(",")[2])))
    assert image.size == (760, 680)


DRIVER = """<script>
const image = document.querySelector("figure img"), seen = [image.alt];
const record = () => seen.push(image.alt + image.src.slice(-40));
document.querySelector("[data-step='1']").click(); record();
const slider = document.querySelector("input"); slider.value = slider.max;
slider.dispatchEvent(new Event("input", { bubbles: true })); record();
slider.dispatchEvent(new KeyboardEvent("keydown", { key: "n", bubbles: true })); record();
document.querySelector("[data-correct='1']").click();
document.title = [new Set(seen).size, seen[2].includes("n = 1,000"),
  document.querySelector(".question [role=status]").textContent].join(" ");
</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_handout_controls_work_in_chromium(export_deck, tmp_path):
    path = export_deck("a.html")
    path.write_text(path.read_text("utf-8").replace("</body>", f"{DRIVER}</body>"), "utf-8")
    options = [
        "--headless", "--disable-gpu", "--disable-background-networking",
        "--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}",
    ]  # fmt: skip
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # Chromium's sandbox does not run as root
        options.append("--no-sandbox")
    command = ["chromium", *options, "--dump-dom", path.as_uri()]
    process = subprocess.run(command, capture_output=True, check=True)
    assert re.search(rb"<title>(.*?)</title>", process.stdout)[1] == b"4 true Right."
