"""Documents with large tables: format 2, and its recovery copies."""

import base64
import tomllib
from copy import replace

import numpy as np
import pytest

import fdgui
from engine.core.sample import MAX_INPUTS, MAX_POINTS
from fdgui.document import serialization
from fdgui.document.erased_rows import delete_erased_rows
from fdgui.export.content import build_embedded_scene
from fdgui.export.options import ExportOptions
from fdgui.ui.jobs.autosave import AutosaveFile, AutosaveMetadata, claim_orphaned_autosaves


def build_document(row_count, input_count, scene_count, seed=0):
    values = np.random.default_rng(seed).normal(size=(row_count, input_count + 1))
    table = fdgui.Points.from_arrays(values[:, :-1], values[:, -1], task="regression")
    scene = fdgui.experiment(data=table, notes="[matrices]\n", edits={"erased": "3"})
    return fdgui.Document(scenes=(scene,) * scene_count), values


@pytest.fixture
def small_text_limit(monkeypatch):
    monkeypatch.setattr(serialization, "MAX_TEXT_VALUES", 10_000)


def test_largest_table_in_several_scenes_is_saved_once(tmp_path):
    document, values = build_document(MAX_POINTS, MAX_INPUTS, scene_count=3)
    fdgui.save(document, path := tmp_path / "large.toml")
    assert path.stat().st_size == pytest.approx(values.nbytes * 4 / 3, rel=1e-3)
    loaded = fdgui.load(path)
    path.unlink()
    assert loaded == document and np.array_equal(loaded.scenes[2].data.rows.array, values)
    assert loaded.scenes[0].data.rows is loaded.scenes[2].data.rows


def test_long_format_1_table_round_trips_and_errors_keep_their_position():
    document, _ = build_document(30_000, 2, scene_count=2)
    text = serialization.dumps(document)
    assert "\n[matrices]\n" not in text and serialization.loads(text) == document
    with pytest.raises(fdgui.Refusal, match=f"line {len(text.splitlines()) + 1},"):
        serialization.loads(f"{text}= 1\n")
    with pytest.raises(fdgui.Refusal, match=r"Scene 1, data\.rows: Row 1 "):
        serialization.loads(text.replace("rows = '''\n", "rows = '''\nx", 1))


@pytest.mark.usefixtures("small_text_limit")
def test_only_large_document_gets_matrix_blocks_which_are_plain_toml():
    assert "matrices" not in tomllib.loads(serialization.dumps(build_document(2000, 2, 1)[0]))
    document, values = build_document(20_000, 2, 2)
    fields = tomllib.loads(text := serialization.dumps(document))
    encoded = fields["matrices"][fields["scenes"][1]["data"]["rows"]["matrix"]]
    assert fields["format"] == 2 and base64.b64decode(encoded) == values.astype("<f8").tobytes()
    assert serialization.loads(text) == document


@pytest.mark.usefixtures("small_text_limit")
def test_format_2_survives_text_editor_and_figure(tmp_path):
    document, _ = build_document(20_000, 2, 1)
    text = f"# A comment\n{serialization.dumps(document)}\n"
    (path := tmp_path / "edited.toml").write_text(text, "utf-8-sig", newline="\r\n")
    element = build_embedded_scene(document.scenes[0], ExportOptions(own_data=True))
    (figure_path := tmp_path / "figure.svg").write_text(element)
    assert fdgui.load(path) == document
    assert fdgui.load(figure_path).scenes == delete_erased_rows(document.scenes)


@pytest.mark.usefixtures("small_text_limit")
@pytest.mark.parametrize(
    ("corrupt", "expected_message"),
    [
        (lambda text: text[:-5000], "damaged"),
        (lambda text: text[:-5000] + text[-5000:].swapcase(), "damaged"),
        (lambda text: text.replace("20000x3", "999999999x999999999"), "damaged"),
        (lambda text: text.rpartition("[matrices]")[0], "missing"),
        (lambda text: f"{text}[[scenes]]\n", "Put any scene before"),
    ],
)
def test_corrupt_matrix_is_refused(corrupt, expected_message):
    text = serialization.dumps(build_document(20_000, 2, 1)[0])
    with pytest.raises(fdgui.Refusal, match=expected_message):
        serialization.loads(corrupt(text))


@pytest.mark.usefixtures("small_text_limit")
def test_autosave_writes_table_once_and_recovers_it(isolated_home):
    def list_matrix_files():
        return {path: path.stat().st_ino for path in isolated_home.glob("unsaved/*.matrices/*")}

    autosave = AutosaveFile()
    autosave.acquire_lock()
    for seed in (0, 1):
        document, _ = build_document(20_000, 2, 2, seed)
        autosave.write_document(document, AutosaveMetadata())
    matrix_files = list_matrix_files()
    autosave.write_document(document := replace(document, title="Edited"), AutosaveMetadata())
    assert len(matrix_files) == 1 and list_matrix_files() == matrix_files
    autosave.release_lock()
    (isolated_home / "unsaved" / "unfinished.matrices").mkdir()
    (orphan,) = claim_orphaned_autosaves()
    assert orphan.read_document() == document
    orphan.delete_files()
    orphan.release_lock()
    assert not list(isolated_home.glob("unsaved/*"))
