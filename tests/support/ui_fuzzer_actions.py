"""The random actions of the UI fuzzer."""

from contextlib import suppress

from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QSlider,
    QTabBar,
    QWidget,
)
from shiboken6 import isValid
from support.driver import Mouse, find_slider_handle, wait_until

import fdgui
from fdgui.ui.dialogs.help_windows import HelpWindow
from fdgui.ui.main_window import MainWindow

LEFT_BUTTON, NO_MODIFIER = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
CONTROL_TYPES = (QSlider, QComboBox, QAbstractButton, QAbstractSpinBox, QTabBar)
INPUT_TEXTS = [
    "0", "1", "2", "-1", "7", "1e-9", "1e9", "0,5", "", "x", "x1*x2", "1/x", "sin(", "1e9x",
]  # fmt: skip
LABEL_TEXTS = ["", "Größe", r"$\lambda$ #", r"$\frac{$", "<b>$5", r"温度 $\text{温}_i$", "W" * 200]


class RandomActions:
    """Opens a main window and operates it, drawing every choice from `rng`."""

    def __init__(self, rng):
        self.rng, self.action_log = rng, []
        self._dialog_tick_count = 0
        self.window = self._open_window()

    def operate_random_control(self, parent=None):
        widgets = (parent or self.window).findChildren(QWidget)
        enabled_controls = [
            w for w in widgets if isinstance(w, CONTROL_TYPES) and w.isVisible() and w.isEnabled()
        ]
        if not enabled_controls:
            return
        widget, rng = self.rng.choice(enabled_controls), self.rng
        self.action_log.append(widget.objectName())
        if isinstance(widget, QSlider):
            low, high = widget.minimum(), widget.maximum()
            widget.setSliderDown(True)
            widget.setValue(rng.choice([low, high, *(rng.randint(low, high) for _ in range(4))]))
            widget.setSliderDown(False)
        elif isinstance(widget, QTabBar):
            widget.setCurrentIndex(rng.randrange(widget.count() or 1))
        elif isinstance(widget, QAbstractButton):
            QTest.mouseClick(widget, LEFT_BUTTON)
        elif isinstance(widget, QComboBox) and not (widget.isEditable() and rng.random() < 0.5):
            index = rng.randrange(widget.count() or 1)
            if widget.model().flags(widget.model().index(index, 0)) & Qt.ItemFlag.ItemIsEnabled:
                widget.setCurrentIndex(index)
        else:
            widget.setFocus()
            widget.lineEdit().selectAll()
            QTest.keyClicks(widget, rng.choice(INPUT_TEXTS))
            QTest.keyClick(
                widget, rng.choice([Qt.Key.Key_Return, Qt.Key.Key_Tab, Qt.Key.Key_Escape])
            )

    def trigger_random_command(self):
        name = self.rng.choice([name for name in self.window.commands.actions if name != "quit"])
        self.action_log.append(name)
        self.window.commands[name].trigger()

    def trigger_random_grid_item(self):
        menu = self.window.grid_controller.menu
        menu.aboutToShow.emit()  # lists the settings
        action = self.rng.choice([action for action in menu.actions() if not action.isSeparator()])
        self.action_log.append(action.objectName())
        action.trigger()

    def drag_or_zoom_plot(self):
        workspace, rng = self.window.workspace, self.rng
        viewport = rng.choice(
            [workspace.plot, *workspace.main_grid_view.views, *workspace.side_pane.grid_view.views]
        ).viewport()
        points = [
            QPoint(rng.randrange(viewport.width()), rng.randrange(viewport.height()))
            for _ in range(rng.randint(1, 4))
        ]
        if not viewport.isVisible():
            return
        if rng.random() < 0.15:
            position = QPointF(points[0])
            angle_delta = QPoint(0, rng.randint(-600, 600))
            phase = Qt.ScrollPhase.NoScrollPhase
            QApplication.sendEvent(
                viewport,
                QWheelEvent(
                    position,
                    position,
                    QPoint(),
                    angle_delta,
                    Qt.MouseButton.NoButton,
                    NO_MODIFIER,
                    phase,
                    False,
                ),
            )
            return
        QTest.mousePress(viewport, LEFT_BUTTON, pos=points[0])
        for point in points[1:]:
            QTest.mouseMove(viewport, point)
            flush_events()
            if not isValid(viewport):  # the grid has fewer plots now
                return
        QTest.mouseRelease(viewport, LEFT_BUTTON, pos=points[-1])

    def interleave_commands_with_drag(self):
        """Press a slider or a plot, alternate moves with other actions, and release."""
        workspace, rng = self.window.workspace, self.rng
        plots = [plot.viewport() for plot in (workspace.plot, *workspace.side_pane.grid_view.views)]
        widgets = self.window.findChildren(QSlider) if rng.random() < 0.6 else plots
        if not (widgets := [widget for widget in widgets if not widget.visibleRegion().isEmpty()]):
            return
        widget = rng.choice(widgets)
        self.action_log.append(widget.objectName())
        position = QPoint(rng.randrange(widget.width()), rng.randrange(widget.height()))
        if isinstance(widget, QSlider) and rng.random() < 0.8:
            position = find_slider_handle(widget)
        actions = [self.undo_or_redo, self.open_random_lesson, self.resize_window]
        actions += [self.wait_for_worker, *[self.trigger_random_command] * 6]
        mouse = Mouse(widget)
        mouse.press_at(position)
        for _ in range(rng.randint(1, 3)):
            mouse.move_by(rng.randint(-30, 30), rng.randint(-30, 30))
            rng.choice(actions)()
            flush_events()
        mouse.release_button()

    def edit_text_in_place(self):
        """Type in the inline editor, after opening it for a random text if it is closed."""
        controller, rng = self.window.drawing_controller.plot_menus.rename_controller, self.rng
        workspace, line_edit = self.window.workspace, controller.inline_editor.line_edit
        views = [*workspace.main_grid_view.views, *workspace.side_pane.grid_view.views]
        viewport = rng.choice(views).viewport()
        if not line_edit.isVisible() and (texts := controller.list_texts(viewport)):
            controller.rename_text(viewport, *rng.choice(texts))
        line_edit.setText(rng.choice(LABEL_TEXTS))
        QTest.keyClick(line_edit, rng.choice([Qt.Key.Key_Return, Qt.Key.Key_Escape, Qt.Key.Key_A]))

    def undo_or_redo(self):
        for _ in range(self.rng.randint(1, 4)):
            self.window.commands[self.rng.choice(["undo", "undo", "redo"])].trigger()

    def wait_for_worker(self):
        self.wait_until_idle(0.1)

    def resize_window(self):
        self.window.resize(self.rng.randint(600, 1900), self.rng.randint(400, 1100))

    def open_random_lesson(self):
        document = fdgui.lesson(self.rng.choice(fdgui.lesson_names()))
        self.window.file_controller.open_without_file(document, document.title)
        self.window.editor.select_scene(self.rng.randrange(len(document.scenes)))

    def reopen_window(self):
        """Close the window without waiting for its computation, and open a new one."""
        self.window.close()
        self.window.deleteLater()
        self.window = self._open_window()

    def wait_until_idle(self, timeout):
        with suppress(TimeoutError):
            for _ in range(3):  # a new legend may resize the plot and request a redraw
                wait_until(lambda: not self.window.workspace.is_busy, timeout)
                flush_events()
        return not self.window.workspace.is_busy

    def _open_window(self):
        window = MainWindow()
        window.resize(1366, 730)
        window.show()
        return window

    def handle_active_dialog(self):
        """Close any popup; use random controls of a modal dialog for some ticks, then close it."""
        if popup := QApplication.activePopupWidget():
            popup.close()
        for help_window in self.window.findChildren(HelpWindow):
            help_window.close()
        if not (dialog := QApplication.activeModalWidget()):
            self._dialog_tick_count = 0
            return
        self._dialog_tick_count += 1
        if dialog.objectName() == "modal_job" and self._dialog_tick_count < 60:
            return
        # Use a new timer: this one cannot fire again while its slot runs a nested dialog.
        should_interact = self._dialog_tick_count < 12
        QTimer.singleShot(
            0,
            dialog,
            lambda: self.operate_random_control(dialog) if should_interact else dialog.close(),
        )


def flush_events():
    QApplication.processEvents()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
