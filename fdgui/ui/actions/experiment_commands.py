"""The commands that change the experiment and its view."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QKeySequence

from engine.core.sample import TASKS, Task
from fdgui.ui.editor import DocumentEditor
from fdgui.ui.workspace import Workspace

from .registry import ActionRegistry


def add_history_commands(commands: ActionRegistry, editor: DocumentEditor) -> None:
    undo_action = commands.add_action(
        "edit", "undo", "&Undo", editor.undo, QKeySequence.StandardKey.Undo
    )
    redo_action = commands.add_action(
        "edit", "redo", "&Redo", editor.redo, QKeySequence.StandardKey.Redo
    )
    commands.add_separator("edit")

    def refresh_actions() -> None:
        undo_action.setEnabled(editor.history.can_undo)
        redo_action.setEnabled(editor.history.can_redo)

    editor.changed.connect(refresh_actions)
    refresh_actions()


def add_experiment_commands(
    commands: ActionRegistry,
    editor: DocumentEditor,
    workspace: Workspace,
    switch_task: Callable[[Task], None],
) -> None:
    add_action = partial(commands.add_action, "experiment")
    for shortcut_digit, task in enumerate(TASKS, 1):
        callback, help_text = partial(switch_task, task), f"Switch to {task}."
        add_action(
            f"task.{task}",
            task.capitalize(),
            callback,
            f"Ctrl+{shortcut_digit}",
            help_text,
            checkable=True,
        )
    commands.add_separator("experiment")
    help_text = "Draw another sample from the same source."
    add_action("new_sample", "&New Sample", editor.draw_new_sample, "N", help_text)
    help_text = "Repeat the experiment on many fresh samples."
    add_action(
        "view.repeat",
        "&Repeat",
        partial(editor.toggle_field, "view.repeat"),
        "R",
        help_text,
        checkable=True,
    )
    help_text = "Let six principles compete on the selected learner's family."
    add_action(
        "contest",
        "&Compare Principles",
        editor.toggle_principle_comparison,
        "C",
        help_text,
        checkable=True,
    )
    commands.add_separator("experiment")
    add_action("duplicate", "&Duplicate Learner", editor.duplicate_learner, "Ctrl+D")
    add_action("remove", "Re&move Learner", editor.remove_learner)
    add_action("stop_computing", "&Stop Computing", workspace.stop_computation, "Esc")

    add_action = partial(commands.add_action, "view")
    add_action("toggle_truth", "Show or Hide the &Truth", partial(editor.toggle_part, "truth"), "T")
    add_action("play", "&Play or Pause the Steps", workspace.playback_bar.toggle_playback, "P")
    add_action("reset_views", "&Reset View", workspace.reset_view, "Ctrl+0")

    def refresh_actions() -> None:
        scene = editor.scene
        for task in TASKS:
            commands[f"task.{task}"].setChecked(task == scene.task)
        commands["new_sample"].setEnabled(not scene.sample_config.is_real)
        commands["view.repeat"].setChecked(scene.view.repeat)
        commands["contest"].setChecked(scene.contest is not None)

    editor.changed.connect(refresh_actions)
    for task in TASKS:  # clicking the current task would otherwise uncheck it
        commands[f"task.{task}"].triggered.connect(refresh_actions)
    refresh_actions()
