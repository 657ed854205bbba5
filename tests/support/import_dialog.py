"""Operate the import dialog."""

from contextlib import contextmanager

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from support.driver import find_control, select_option

from fdgui.ui.dialogs.import_dialog import ImportDialog


@contextmanager
def accept_import_dialog(output_name=None):
    """Select `output_name` in the next import dialog and accept it; yield the columns offered."""
    offered_names = []

    def operate_dialog():
        dialog = QApplication.activeModalWidget()
        if not isinstance(dialog, ImportDialog) or dialog.is_busy:
            return
        offered_names[:] = dialog.table.names
        if output_name in (None, find_control(dialog, "output").currentData()):
            dialog.accept() if find_control(dialog, "import").isEnabled() else dialog.reject()
        else:
            select_option(dialog, "output", output_name)

    poll_timer = QTimer(interval=10)
    poll_timer.timeout.connect(operate_dialog)
    poll_timer.start()
    yield offered_names
    poll_timer.stop()
