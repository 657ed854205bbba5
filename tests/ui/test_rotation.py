"""The 3-D control, and rotation by mouse and keyboard."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget
from support.driver import Mouse, find_control, wait_until_idle

from fdgui.export.animation import Animation, list_animation_parameters
from fdgui.export.options import ExportOptions
from fdgui.figures.marks import DEFAULT_CAMERA


def read_camera(window):
    view = window.editor.scene.view
    return view.azimuth, view.elevation


def has_projection_control(window):
    control = window.findChild(QWidget, "view.projection")
    return control is not None and control.isVisible()


def press_at_centre(view):
    mouse = Mouse(view.viewport())
    mouse.press_at(view.rect().center())
    return mouse


def test_drag_rotates_without_computing_and_is_one_undo_step(open_window):
    window = open_window(task="classification")
    find_control(window, "view.projection").click()
    wait_until_idle(window)
    workspace, plot = window.workspace, window.workspace.plot
    request_id, initial_image = workspace.state.request_id, plot.grab().toImage()
    model = workspace.snapshot.learner_results[0].model
    mouse = press_at_centre(plot)
    for _ in range(5):
        mouse.move_by(-20, 5)
    assert plot.grab().toImage() != initial_image
    assert workspace.state.request_id == request_id
    mouse.release_button()
    wait_until_idle(window)
    assert read_camera(window) == plot.figure.camera == (70, 38)
    assert workspace.snapshot.learner_results[0].model is model
    assert window.editor.scene.view.x is None

    assert plot.rotation.reset_button.isVisible()
    plot.rotation.reset_button.click()
    assert read_camera(window) == DEFAULT_CAMERA
    window.editor.undo()
    assert read_camera(window) == (70, 38)
    window.editor.undo()
    wait_until_idle(window)
    assert plot.figure.z and plot.figure.camera == DEFAULT_CAMERA


def test_drawing_tools_and_hover_are_off_in_3d(open_window, qtbot):
    window = open_window(task="classification", view={"projection": "3d", "handles": True})
    plot = window.workspace.plot
    for tool in ("add", "spray", "erase", "relabel", "handles", "pin"):
        assert not find_control(window, f"draw.{tool}").isEnabled()
    assert plot.interaction.readout is None and plot.interaction.on_drag is None
    qtbot.keyClick(plot, Qt.Key.Key_Left, Qt.KeyboardModifier.ShiftModifier)
    assert read_camera(window) == (40, 28)


def test_control_follows_the_side_plot_of_one_input(open_window):
    window = open_window(learners=[{"family": {"degree": 1}}])
    assert not has_projection_control(window)
    window.editor.set_field("view.picture", "surface")
    wait_until_idle(window)
    assert has_projection_control(window)
    find_control(window, "view.projection").click()
    wait_until_idle(window)
    views = window.workspace.side_pane.grid_view.views
    mouse = press_at_centre(views[0])
    mouse.move_by(50)
    mouse.release_button()
    wait_until_idle(window)
    assert [view.figure.camera for view in views] == [(10, 28)] * 2
    assert window.editor.scene.view.parameters is None


def test_export_dialog_offers_rotation_first(open_window):
    window = open_window(task="classification", view={"projection": "3d"})
    parameters = list_animation_parameters(window.editor.scene, window.workspace.snapshot)
    assert next(iter(parameters)) == "rotation"
    animation = Animation(window.editor.scene, "rotation")
    frames, _ = animation.build_frames(ExportOptions(formula=False), is_preview=True)
    assert [frame.draw_main((400, 300)).figures[0].camera for frame in frames] == [
        DEFAULT_CAMERA
    ] * 3
