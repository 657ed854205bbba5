"""Every control updates its config field and the plot."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractSpinBox, QCheckBox, QComboBox, QSlider, QToolButton, QWidget
from support.driver import find_control, select_option, wait_until_idle

from engine.core.config import get_field_infos
from engine.core.config_paths import get_value_at_path
from engine.core.sample import TASKS
from engine.experiments.registry import FAMILIES, SOURCES, iterate_combinations

# These fields change only an optimizer's initialization, so the plot may stay the same.
INITIALIZATION_FIELDS = ("restarts", "start_seed")


def capture_displayed_state(window):
    workspace = window.workspace
    grids = workspace.main_grid_view.grid, workspace.side_pane.grid_view.grid
    return grids, workspace.risk_table.table


def list_control_names(window, prefix):
    for button in window.findChildren(QToolButton):
        if button.objectName().endswith(":more"):
            button.setChecked(True)
    input_types = (QAbstractSpinBox, QComboBox, QCheckBox, QSlider)
    widgets = [widget for widget in window.findChildren(QWidget) if isinstance(widget, input_types)]
    # "view.candidate" is the playback slider.
    names = (widget.objectName() for widget in widgets if widget.objectName() != "view.candidate")
    return [name for name in names if name.startswith(prefix)]


def step_control(qtbot, widget):
    """Change the value of `widget` with a key press."""
    if isinstance(widget, QCheckBox):
        qtbot.keyClick(widget, Qt.Key.Key_Space)
    elif isinstance(widget, QComboBox):
        previous_index = widget.currentIndex()
        qtbot.keyClick(widget, Qt.Key.Key_Down)
        if widget.currentIndex() == previous_index:
            qtbot.keyClick(widget, Qt.Key.Key_Up)
    else:
        is_at_maximum = widget.value() >= widget.maximum()
        qtbot.keyClick(widget, Qt.Key.Key_PageDown if is_at_maximum else Qt.Key.Key_PageUp)


def check_controls(qtbot, window, prefix):
    """Step each control under `prefix` from the same scene; return the changed field names."""
    initial_scene, changed_fields = window.editor.scene, set()
    for name in list_control_names(window, prefix):
        path = name.partition(":")[0].removesuffix(".kind")
        if name == f"{prefix}kind":
            continue
        initial_state, widget = capture_displayed_state(window), find_control(window, name)
        assert widget.accessibleName() and (widget.toolTip() or widget.parent().toolTip()), name
        step_control(qtbot, widget)
        wait_until_idle(window)
        scene = window.editor.scene
        assert get_value_at_path(scene, path) != get_value_at_path(initial_scene, path), (
            f"{name} did not change {path}"
        )
        assert window.workspace.snapshot is None or window.workspace.snapshot.experiment == scene
        if not path.endswith(INITIALIZATION_FIELDS):
            assert capture_displayed_state(window) != initial_state, (
                f"{name} did not change the plots or table"
            )
        changed_fields.add(path.removeprefix(prefix).partition(".")[0])
        window.editor.replace_scene(initial_scene)
        wait_until_idle(window)
    return changed_fields


def list_active_fields(config, shape):
    field_infos = get_field_infos(type(config))
    return {
        name for name in field_infos if not field_infos[name].hints.is_hidden
    } - config.get_inactive_fields(shape)


def select_combination_per_kind(field_name):
    supported = [entry for entry in iterate_combinations() if not entry.refusal]
    return list(
        {getattr(entry, field_name).get_kind(): entry for entry in reversed(supported)}.values()
    )


@pytest.mark.parametrize(
    "source", [s for s in SOURCES if s.get_kind() != "points"], ids=lambda s: s.get_kind()
)
def test_data_controls_update_config_and_plot(qtbot, open_window, source):
    task = source.tasks[0]
    family = {"kind": "gaussian"} if task == "density" else {"kind": "polynomial", "degree": 1}
    window = open_window(task=task, learners=[{"family": family}])
    select_option(window, "data.kind", source.get_kind())
    wait_until_idle(window)
    scene = window.editor.scene
    assert isinstance(scene.data, source)
    assert check_controls(qtbot, window, "data.") == list_active_fields(scene.data, scene.shape)


@pytest.mark.parametrize("family", FAMILIES, ids=lambda f: f.get_kind())
def test_family_controls_update_config_and_plot(qtbot, open_window, family):
    task = next(iter(family.losses))
    needs_one_input = task == "classification" and family.max_inputs == 1
    one_input_data = {
        "kind": "gaussians",
        "classes": [{"mean": [m], "covariance": [[1]]} for m in (0, 2)],
    }
    window = open_window(task=task, **({"data": one_input_data} if needs_one_input else {}))
    select_option(window, "learners.0.family.kind", family.get_kind())
    wait_until_idle(window)
    scene = window.editor.scene
    selected_family = scene.learners[0].family
    assert isinstance(selected_family, family)
    resolved_family = selected_family.resolve_defaults(window.workspace.snapshot.sample)
    expected_name = resolved_family.format_caption().partition(",")[0]
    assert window.workspace.risk_table.table.rows[0][0].startswith(expected_name)
    assert check_controls(qtbot, window, "learners.0.family.") == list_active_fields(
        selected_family, scene.shape
    )


@pytest.mark.parametrize(
    ("field_name", "entry"),
    [
        (field_name, entry)
        for field_name in ("loss", "principle")
        for entry in select_combination_per_kind(field_name)
    ],
    ids=lambda value: (
        value if isinstance(value, str) else f"{value.loss.get_kind()}-{value.principle.get_kind()}"
    ),
)
def test_loss_and_principle_controls_update_config_and_plot(qtbot, open_window, field_name, entry):
    window = open_window(task=entry.task, learners=[{"family": entry.family}])
    select_option(window, "learners.0.principle.kind", entry.principle.get_kind())
    select_option(window, "learners.0.loss.kind", entry.loss.get_kind())
    wait_until_idle(window)
    learner = window.workspace.snapshot.learner_results[0].learner
    assert learner.get_training_loss(entry.task) == entry.loss
    assert learner.principle == entry.principle
    expected = list_active_fields(getattr(entry, field_name), window.editor.scene.shape)
    if field_name == "principle":
        expected -= entry.principle.get_inapplicable_fields(entry.family)
    assert check_controls(qtbot, window, f"learners.0.{field_name}.") == expected


@pytest.mark.parametrize(
    "fields",
    [*({"task": task} for task in TASKS), {"data": {"kind": "curve", "formula": "x1*x2"}}],
    ids=[*TASKS, "two inputs"],
)
def test_view_and_seed_controls_update_config_and_plot(qtbot, open_window, fields):
    window = open_window(**fields)
    scene = window.editor.scene
    parts = {"parts"} if scene.learners[0].family.components_title else set()
    if scene.shape.input_count == 2 and scene.task != "quantization":
        parts.add("projection")
    assert (
        check_controls(qtbot, window, "view.")
        == list_active_fields(scene.view, scene.shape) | parts
    )
    assert len(check_controls(qtbot, window, "seed")) == 1
