"""Which controls the sidebar shows and which options it disables."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget
from support.driver import find_control, wait_until_idle

from fdgui.document.schema import experiment
from fdgui.ui.controls.panel_rows import iter_loss_rows, iter_principle_rows

LEFT_BUTTON = Qt.MouseButton.LeftButton
TWO_LEARNERS = [{"family": {"degree": 1}}, {"family": {"degree": 2}}]


def find_disabled_options(rows, path_suffix):
    (row,) = (row for row in rows if row.path.endswith(path_suffix))
    return {option.key for option in row.options if option.disabled_reason}


def test_only_incompatible_options_are_disabled():
    learner = {"family": {"kind": "network"}, "principle": {"kind": "penalization"}}
    assert find_disabled_options(
        iter_principle_rows(experiment(learners=[learner])), "penalty"
    ) == {"l1", "roughness"}
    assert "zero_one" not in find_disabled_options(
        iter_loss_rows(experiment(task="classification")), "loss.kind"
    )


def test_sidebar_shows_only_scene_controls_until_expanded(qtbot, open_window):
    window = open_window(learners=TWO_LEARNERS, controls=["data.n", "learners.1.family.degree"])
    assert window.findChild(QWidget, "seed") is None
    find_control(window, "learners.1.family.degree").setValue(6)
    wait_until_idle(window)
    assert window.workspace.snapshot.learner_results[1].model.complexity == 7
    qtbot.mouseClick(find_control(window, "all_controls"), LEFT_BUTTON)
    qtbot.waitUntil(find_control(window, "seed").isVisible)
