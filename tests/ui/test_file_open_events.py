"""Opening a file through `QFileOpenEvent`, as macOS does."""

import subprocess
import sys
from pathlib import Path

from PySide6.QtWidgets import QDialog

import fdgui
from fdgui.ui.file_open_events import FileOpenQueue

# The test process already has a plain QApplication, so this runs in a subprocess.
SCRIPT = """
import sys
from PySide6.QtCore import QTimer
from PySide6.QtGui import QFileOpenEvent
from fdgui.document.schema import Document
from fdgui.ui.app import create_application, launch_application
from fdgui.ui.dialogs import prompts

first_path, second_path = sys.argv[1:]
answers = [None, "Don't Save"]

def answer_prompt(window, question, *_):
    print("prompt", window.editor.scene.seed, "first" in question)
    if not (answer := answers.pop(0)):
        app.sendEvent(app, QFileOpenEvent(second_path))
    return answer

def advance_test():
    (window,) = (widget for widget in app.topLevelWidgets() if hasattr(widget, "editor"))
    name, seed = window.file_controller.display_name, window.editor.scene.seed
    if (name, seed) == ("first", 11):
        window.editor.set_field("seed", 12)
        app.sendEvent(app, QFileOpenEvent(second_path))
    elif name == "second":
        print("opened", seed)
        app.exit(0)

prompts.prompt_choice = answer_prompt
app = create_application()
app.sendEvent(app, QFileOpenEvent(first_path))
timer = QTimer(interval=20, timeout=advance_test)
timer.start()
sys.exit(launch_application(Document(), 0, Document(), None))
"""


def test_event_opens_file_before_window_exists_and_prompts_about_unsaved_changes(tmp_path):
    paths = tmp_path / "first.toml", tmp_path / "second.toml"
    for path, seed in zip(paths, (11, 22), strict=True):
        fdgui.save(fdgui.Document(scenes=(fdgui.experiment(seed=seed),)), path)
    process = subprocess.run(
        [sys.executable, "-c", SCRIPT, *paths], capture_output=True, text=True, timeout=90
    )
    assert process.returncode == 0, process.stderr
    # Cancelling the first prompt keeps the edit, so the second prompt has the same seed.
    assert process.stdout.splitlines() == ["prompt 12 True", "prompt 12 True", "opened 22"]


def test_queue_waits_for_handler_and_for_modal_dialog_to_close(qtbot):
    qtbot.addWidget(dialog := QDialog(modal=True))
    queue, batches = FileOpenQueue(dialog), []
    queue.add_path(Path("a.toml"))
    qtbot.wait(150)
    dialog.show()
    queue.set_handler(batches.append)
    queue.add_path(Path("a.toml"))
    queue.add_path(Path("b.csv"))
    qtbot.wait(250)
    assert batches == []
    dialog.close()
    qtbot.waitUntil(lambda: bool(batches))
    assert batches == [[Path("a.toml"), Path("b.csv")]]
