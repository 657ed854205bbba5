"""The window, the command line and `fdgui.edited` apply the same edit rules."""

import json
import random
import warnings
from copy import replace
from functools import reduce

import click
import pytest
from click.testing import CliRunner

import fdgui
from engine.core.config_paths import get_value_at_path
from engine.core.sample import TASKS
from engine.experiments.registry import FAMILIES, LOSSES, PRINCIPLES
from fdgui.cli.loading import add_scene_options
from fdgui.document.edit_rules import apply_edit, apply_edits
from fdgui.document.hidden_data import strip_hidden_data
from fdgui.document.serialization import dumps
from fdgui.document.stored_datasets import collect_tables
from fdgui.export.content import build_embedded_scene
from fdgui.export.options import ExportOptions
from fdgui.export.python_script import generate_script
from fdgui.storage.embedded_scene import extract_scene_text
from fdgui.ui.editor import DocumentEditor

PRIVATE_VALUE = "0.123456"
TABLE = fdgui.Points.from_arrays(
    [1, 2, 3, 4, 5], [float(PRIVATE_VALUE), 1, 2, 4, 3], task="regression", name="private.csv"
)
DRAWING = {"added": f"0.5 {PRIVATE_VALUE}"}
LEARNER = "learners.0"
RANDOM_VALUES = {
    "task": TASKS,
    "seed": [1, 2, 3],
    "repetition": [0, 3],
    "irrelevant": [0, 2],
    "standardize": [True, False],
    "data.kind": ["curve", "gaussians", "moons", "engel", "iris", "penguins", "blank", "normal"],
    "data.n": [12, 40],
    "data.formula": ["x", "x1*x2"],
    "edits.added": ["0.5 1", "0.25"],
    f"{LEARNER}.family.kind": [family.get_kind() for family in FAMILIES],
    f"{LEARNER}.family.degree": [1, 4],
    f"{LEARNER}.loss.kind": [loss.get_kind() for loss in LOSSES],
    f"{LEARNER}.principle.kind": [principle.get_kind() for principle in PRINCIPLES],
    "view.candidate": [0, 2],
    "view.x": [[-1, 1]],
    "view.cdf": [True, False],
    f"{LEARNER}.family.bandwidth": [0.3],
    "study.sweep": ["", "data.n", "irrelevant", f"{LEARNER}.family.degree"],
    "study.values": [[5, 9]],
}


def edit_in_window(scene, *edits):
    editor = DocumentEditor(fdgui.Document(scenes=(scene,)))
    for path, value in edits:
        if path == "task":
            editor.set_task(value)
        else:
            editor.set_field(path, value)
    return editor.scene


def edit_in_python(scene, *edits):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return reduce(lambda current, edit: fdgui.edited(current, *edit), edits, scene)


@pytest.fixture
def run_loader(tmp_path):
    """Return a function that gives the CLI loader's scene and standard error for `arguments`."""
    loaded_documents = []
    command = click.command("load")(add_scene_options(loaded_documents.append))

    def load_scene(scene, *arguments):
        path = tmp_path / "scene.toml"
        path.write_text(dumps(fdgui.Document(scenes=(scene,))), "utf-8")
        result = CliRunner().invoke(command, [str(path), *arguments], catch_exceptions=False)
        return loaded_documents.pop().scene, result.stderr

    return load_scene


@pytest.fixture
def edit_in_cli(run_loader):
    def apply_overrides(scene, *edits):
        return run_loader(scene, *(f"--set={p}={json.dumps(value)}" for p, value in edits))[0]

    return apply_overrides


@pytest.fixture(params=["python", "cli"])
def edit_in_script(request, edit_in_cli):
    return edit_in_python if request.param == "python" else edit_in_cli


def test_drawn_point_is_dropped_with_its_source(edit_in_script):
    scene, edit = fdgui.experiment(edits={"added": "0.5 1"}), ("data.kind", "engel")
    assert edit_in_script(scene, edit) == edit_in_window(scene, edit)
    assert fdgui.fit(edit_in_script(scene, edit)).sample.n == 235


def test_new_seed_leaves_repetition(edit_in_script):
    scene, edit = fdgui.experiment(repetition=3), ("seed", 5)
    assert edit_in_script(scene, edit) == edit_in_window(scene, edit) == fdgui.experiment(seed=5)


@pytest.mark.parametrize("seed", range(8))
def test_random_edits_give_same_scene_in_every_interface(seed, edit_in_cli):
    generator = random.Random(seed)
    scene = fdgui.experiment(data=TABLE) if seed % 2 else fdgui.experiment(learners=[{}, {}])
    editor = DocumentEditor(fdgui.Document(scenes=(scene,)))
    equal_count = 0
    for path in generator.choices([*RANDOM_VALUES, "task", "task", "data.kind"], k=60):
        scene, edit = editor.scene, (path, generator.choice(RANDOM_VALUES[path]))
        editor.set_field(*edit)
        try:
            scripted = edit_in_python(scene, edit)
        except fdgui.Refusal:
            assert editor.scene == scene
            with pytest.raises(fdgui.Refusal):
                edit_in_cli(scene, edit)
            continue
        assert edit_in_cli(scene, edit) == scripted, edit
        # The documented difference: the window stores replaced data.
        expected = editor.scene
        if scene.has_user_points and (scene.data, scene.edits) != (expected.data, expected.edits):
            assert (TABLE in collect_tables(scene).values()) == (
                TABLE in collect_tables(expected).values()
            )
            assert set(scripted.own_data) <= set(scene.own_data)
            assert [s.task for s in scripted.other_tasks] == [s.task for s in expected.other_tasks]
            expected = replace(
                expected, own_data=scripted.own_data, other_tasks=scripted.other_tasks
            )
        assert scripted == expected, edit
        equal_count += scripted == editor.scene
    assert equal_count > 30


@pytest.mark.parametrize("task", TASKS)
def test_incompatible_edits_give_same_scene_in_every_interface(task, edit_in_cli):
    generator = random.Random(task)
    paths = [f"{LEARNER}.{name}.kind" for name in ("family", "loss", "principle")]
    for _ in range(15):
        scene = fdgui.experiment(task=task)
        for path in generator.sample(paths, 3):
            edit = path, generator.choice(RANDOM_VALUES[path])
            expected = edit_in_window(scene, edit)
            assert edit_in_python(scene, edit) == edit_in_cli(scene, edit) == expected, edit
            assert get_value_at_path(expected, path.removesuffix(".kind")).get_kind() == edit[1]
            scene = expected


@pytest.mark.parametrize(
    ("fields", "edit", "reset_path", "expected", "note"),
    [
        (
            {"learners": [{"loss": {"kind": "absolute"}}]},
            (f"{LEARNER}.family.kind", "neighbours"), f"{LEARNER}.loss", None, "now uses the loss",
        ),
        (
            {"task": "classification"},
            (f"{LEARNER}.loss.kind", "zero_one"), f"{LEARNER}.family.degree", 1, "degree 1",
        ),
        (
            {"task": "density", "learners": [{"family": {"kind": "kde", "bandwidth": 0.3}}]},
            ("data.kind", "normal"), f"{LEARNER}.family.bandwidth", None, "automatic again",
        ),
        (
            {"study": {"sweep": "data.n", "values": [5, 9]}},
            ("study.sweep", "irrelevant"), "study.values", (), "range is automatic",
        ),
        (
            {"study": {"sweep": f"{LEARNER}.family.degree"}},
            (f"{LEARNER}.family.kind", "neighbours"), "study.sweep", "", "is off",
        ),
    ],
    ids=["loss", "complexity", "length", "sweep range", "sweep"],
)  # fmt: skip
def test_every_interface_repairs_with_note(run_loader, fields, edit, reset_path, expected, note):
    scene = fdgui.experiment(**fields)
    with pytest.warns(UserWarning, match=note):
        python_scene = fdgui.edited(scene, *edit)
    cli_scene, standard_error = run_loader(scene, "--set={}={}".format(*edit))
    assert python_scene == cli_scene == edit_in_window(scene, edit) and note in standard_error
    assert get_value_at_path(python_scene, reset_path) == expected
    assert fdgui.fit(python_scene).learners


def test_one_command_keeps_settings_that_a_repair_would_replace(edit_in_cli):
    edits = (f"{LEARNER}.loss.kind", "absolute"), (f"{LEARNER}.family.kind", "neighbours")
    with pytest.raises(fdgui.Refusal, match="Learner A"):
        fdgui.fit(edit_in_cli(fdgui.experiment(), *edits))
    scene = fdgui.experiment(
        task="density", learners=[{"family": {"kind": "kde"}}], study={"sweep": "irrelevant"}
    )
    length_edits = (f"{LEARNER}.family.bandwidth", 0.3), ("data.kind", "normal")
    scene = edit_in_cli(scene, *length_edits, ("study.values", [5, 9]), ("study.sweep", "data.n"))
    assert (scene.learners[0].family.bandwidth, scene.study.values) == (0.3, (5, 9))


def test_already_invalid_learner_and_sweep_are_not_repaired(edit_in_script):
    fields = {
        "learners": [{"family": {"kind": "neighbours"}, "loss": {"kind": "absolute"}}],
        "study": {"sweep": f"{LEARNER}.family.degree"},
    }
    for apply in (edit_in_window, edit_in_script):
        assert apply(fdgui.experiment(**fields), ("seed", 4)) == fdgui.experiment(**fields, seed=4)


@pytest.mark.parametrize(
    ("fields", "edits", "expected_fields"),
    [
        (
            {"task": "classification", "learners": [{"family": {"kind": "discriminant"}}]},
            [(f"{LEARNER}.loss.kind", "hinge"), (f"{LEARNER}.family.kind", "polynomial")],
            {"learners": [{"family": {"kind": "polynomial"}, "loss": {"kind": "hinge"}}]},
        ),
        (
            {},
            [(f"{LEARNER}.family.kind", "kde"), ("task", "density")],
            {"learners": [{"family": {"kind": "kde"}}]},
        ),
        (
            {"other_tasks": [{"task": "classification", "seed": 9}]},
            [("data.kind", "moons"), ("task", "classification")],
            {"data": {"kind": "moons"}},
        ),
        (
            {},
            [("study.values", [5, 9]), ("study.sweep", "data.n")],
            {"study": {"sweep": "data.n", "values": [5, 9]}},
        ),
    ],
    ids=["loss, family", "family, task", "source, task", "values, sweep"],
)
def test_script_reaches_requested_state(edit_in_script, fields, edits, expected_fields):
    scene = edit_in_script(fdgui.experiment(**fields), *edits)
    expected = fdgui.experiment(task=scene.task, **expected_fields)
    for name in expected_fields:
        assert getattr(scene, name) == getattr(expected, name)
    assert fdgui.fit(scene).learners


@pytest.mark.parametrize(
    "edits",
    [
        [(f"{LEARNER}.family.kind", "centres")],
        [(f"{LEARNER}.family.kind", "neighbours"), (f"{LEARNER}.loss.kind", "absolute")],
        [(f"{LEARNER}.loss.kind", "hinge"), ("task", "density")],
    ],
)
def test_impossible_request_is_refused_in_script(edit_in_script, edits):
    scene = edit_in_script(fdgui.experiment(), *edits)
    with pytest.raises(fdgui.Refusal, match="Learner A"):
        fdgui.fit(scene)


def test_one_command_keeps_every_field_that_it_sets(edit_in_cli):
    edits = ("repetition", 3), ("view.x", [0, 1]), ("seed", 5), ("data.formula", "x")
    scene = edit_in_cli(fdgui.experiment(), *edits)
    assert (scene.repetition, scene.view.x, scene.seed) == (3, (0, 1), 5)


def test_notes_reach_standard_error_and_warnings(run_loader):
    scene = fdgui.experiment(learners=[{"family": {"kind": "spline"}}])
    assert run_loader(scene, "--set=task=density")[1].startswith("Note: Learner A now uses")
    assert not run_loader(scene, "--set=task=density", f"--set={LEARNER}.family.kind=kde")[1]
    with pytest.warns(UserWarning, match="Learner A now uses"):
        fdgui.edited(scene, "task", "density")


def test_data_option_matches_import_in_window(run_loader, tmp_path):
    (table_path := tmp_path / "pets.csv").write_text("kg,pet\n3,Cat\n4,Cat\n20,Dog\n30,Dog\n")
    scene = fdgui.experiment(edits={"added": "0.5 1"}, view={"x": [0, 1]})
    editor = DocumentEditor(fdgui.Document(scenes=(scene,)))
    editor.set_imported_data(fdgui.read_points(table_path, "classification"), "classification")
    scripted = run_loader(scene, f"--data={table_path}", "--set=task=classification")[0]
    assert (scripted,) == strip_hidden_data(editor.document).scenes


def test_new_task_inherits_table_and_visited_task_resumes(edit_in_script):
    scene = fdgui.experiment(data=TABLE, learners=[{"family": {"degree": 1}}])
    density_scene = edit_in_script(scene, ("task", "density"))
    assert density_scene == edit_in_window(scene, ("task", "density"))
    assert density_scene.data == TABLE and fdgui.fit(density_scene).learners
    density_scene = edit_in_script(density_scene, ("seed", 4))
    resumed = edit_in_script(density_scene, ("task", "regression"))
    assert resumed.strip_inactive_state() == scene
    assert edit_in_script(resumed, ("task", "density")) == density_scene


def test_script_does_not_store_replaced_table(edit_in_script):
    scene = edit_in_script(fdgui.experiment(data=TABLE), ("data.kind", "curve"))
    assert PRIVATE_VALUE not in dumps(fdgui.Document(scenes=(scene,)))


def test_table_of_another_task_is_not_exported():
    scene = apply_edit(fdgui.experiment(data=TABLE), "task", "classification").scene
    element = build_embedded_scene(scene, ExportOptions(own_data=True))
    assert PRIVATE_VALUE not in extract_scene_text(element.encode(), 10**6)
    assert PRIVATE_VALUE not in generate_script(scene)


@pytest.mark.parametrize(
    ("fields", "edits"),
    [
        ({"data": TABLE}, [("task", "classification")]),
        ({"data": TABLE}, [("task", "density"), ("data.kind", "normal")]),
        ({"data": TABLE, "ghost": {"data": TABLE}}, [("task", "density"), ("data.kind", "normal")]),
        (
            {"data": TABLE, "edits": {"added": "1 2"}},
            [("task", "density"), ("data.kind", "normal")],
        ),
        ({"edits": DRAWING}, [("task", "density")]),
        ({"ghost": {"edits": DRAWING}}, [("task", "density")]),
        ({"data": {"kind": "blank"}, "edits": DRAWING}, [("data.kind", "curve")]),
    ],
)
def test_script_does_not_save_data_that_it_replaced(edit_in_script, tmp_path, fields, edits):
    scene = reduce(edit_in_script, edits, fdgui.experiment(**fields))
    fdgui.save(fdgui.Document(scenes=(scene,)), path := tmp_path / "saved.toml")
    assert PRIVATE_VALUE not in path.read_text("utf-8")


def test_script_reports_discarded_table_and_keeps_loaded_state():
    with pytest.warns(UserWarning, match="source is now|regression loses “private.csv”") as notes:
        fdgui.edited(fdgui.experiment(data=TABLE), "task", "classification")
    assert len(notes) == 2
    scene = fdgui.experiment(task="density", other_tasks=[{"data": TABLE}])
    scene = edit_in_python(scene, ("seed", 3), ("task", "quantization"), ("task", "regression"))
    assert scene.data == TABLE


def test_first_visit_merges_learners_that_become_identical(edit_in_cli):
    learners = [{"family": {"degree": degree}} for degree in (1, 3, 9)]
    scene = fdgui.experiment(learners=learners, view={"learner": 2})
    for apply in (edit_in_window, edit_in_python, edit_in_cli):
        density_scene = apply(scene, ("task", "density"))
        assert len(density_scene.learners) == 1 and density_scene.view.learner == 0
        assert apply(density_scene, ("task", "regression")).learners == scene.learners
    assert len(edit_in_window(scene, ("task", "classification")).learners) == 3
    edits = ("task", "density"), ("learners.2.family.kind", "kde")
    assert len(edit_in_cli(scene, *edits).learners) == 3


def test_unedited_visits_leave_scene_unchanged():
    scene = fdgui.experiment(data=TABLE, learners=[{"family": {"degree": 1}}])
    visits = [("task", task) for task in ("density", "classification", "density", "regression")]
    assert edit_in_window(scene, *visits) == scene


def test_task_keeps_its_own_default_set_up():
    edits = ("task", "density"), (f"{LEARNER}.family.kind", "kde"), ("task", "regression")
    later_edits = ("task", "density"), ("seed", 7), ("task", "regression")
    scene = edit_in_window(fdgui.experiment(), *edits, *later_edits)
    assert scene.strip_inactive_state() == fdgui.experiment()
    assert scene.other_tasks[0].learners[0].family.get_kind() == "kde"


def test_edit_resets_settings_in_old_units():
    learners = [{"family": {"kind": "kde", "bandwidth": 0.3}}]
    study = {"sweep": "data.n", "values": [5, 9]}
    scene = fdgui.experiment(task="density", learners=learners, study=study)
    result = apply_edits(scene, [("data.kind", "iris"), ("study.sweep", "irrelevant")])
    assert result.scene.learners[0].family.bandwidth is None and not result.scene.study.values
    assert result.notes == (
        "Learner A's bandwidth is automatic again.",
        "The sweep's range is automatic again.",
    )
