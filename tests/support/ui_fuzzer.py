"""Seeded UI fuzzer that performs random actions on the main window.

The test suite includes a short run. For a long run, from the tests directory:

    uv run python -m support.ui_fuzzer --actions 50000 [--seed N]
"""

import faulthandler
import logging
import os
import random
import sys
import tempfile
import traceback
import warnings
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import click
from PySide6.QtCore import QTimer, qInstallMessageHandler
from PySide6.QtWidgets import QApplication
from support.memory_usage import find_memory_growth
from support.ui_fuzzer_actions import RandomActions, flush_events
from support.ui_fuzzer_checks import WindowChecks

import fdgui

CSV_FILES = {
    "curve.csv": "x;y\n1;2,5\n2;3\n3;NA\n4;9\n5;4\n",
    "classes.csv": "a,b,<b>kind\n"
    + "".join(f"{i % 7},{i * i % 5},{'pq'[i % 2]}\n" for i in range(20)),
    "empty.csv": "",
}
IGNORED_QT_WARNINGS = (
    "This plugin does not support",  # the offscreen platform
    "QEventDispatcherWin32Private::registerTimer",  # falls back to a coarse timer
    "OpenType support missing",  # no font covers wrongly decoded text
    "Mouse event at",  # QTest warns of a drag that leaves the window, which is a valid gesture
)
MIN_LEVEL_MEMORY_ACTIONS = 5000  # in a shorter run, lazy imports and bounded caches still grow


class UiFuzzer:
    def __init__(self, seed, output_directory):
        self.rng, self.output_directory = random.Random(seed), output_directory
        for name, text in CSV_FILES.items():
            (output_directory / name).write_text(text, "utf-8")
        self._preexisting_widgets = set(QApplication.topLevelWidgets())
        self.actions = RandomActions(self.rng)
        self.checks = WindowChecks(self.actions, output_directory)

    def run_actions(self, action_count):
        """Perform `action_count` random actions; return the failures, each with recent actions."""
        actions, checks = self.actions, self.checks
        action_weights = {
            actions.operate_random_control: 50,
            actions.trigger_random_command: 20,
            actions.trigger_random_grid_item: 2,
            actions.drag_or_zoom_plot: 17,
            actions.interleave_commands_with_drag: 6,
            actions.edit_text_in_place: 4,
            actions.wait_for_worker: 6,
            actions.undo_or_redo: 4,
            checks.check_displayed_results: 1.5,
            actions.resize_window: 1,
            actions.open_random_lesson: 1,
            actions.reopen_window: 0.1,
        }
        with self._install_hooks():
            for action_number in range(1, action_count + 1):
                (action,) = self.rng.choices(list(action_weights), list(action_weights.values()))
                actions.action_log.append(action.__name__)
                faulthandler.dump_traceback_later(120, exit=True, file=sys.__stderr__)  # deadlock
                action()
                flush_events()
                checks.check_no_drag_remains()
                if 10 * action_number % action_count < 10:  # at each tenth of the run
                    checks.check_displayed_results()
                    checks.record_memory(action_number)
            faulthandler.cancel_dump_traceback_later()
            if action_count >= MIN_LEVEL_MEMORY_ACTIONS:
                checks.failures += find_memory_growth(checks.memory_measurements)
            # All scenes so far may have timed out, so finish with one that is fast to compare.
            actions.window.editor.replace_scene(fdgui.experiment(seed=2))
            actions.wait_until_idle(30)
            checks.check_displayed_results()
            checks.check_for_leaks(self._preexisting_widgets)
        return checks.failures

    @contextmanager
    def _install_hooks(self):
        def choose_save_path(_parent, _title, _name, *name_filters):
            suffix = self.rng.choice(name_filters).rpartition(".")[2].rstrip(")")
            return self.output_directory / self.rng.choice(
                [f"out.{suffix}", f"nowhere/out.{suffix}"]
            )

        def choose_open_path(*_):
            return self.output_directory / self.rng.choice(
                [*CSV_FILES, "out.toml", "out.png", "out.svg"]
            )

        def on_message(_kind, _context, text):
            if not text.startswith(IGNORED_QT_WARNINGS):
                self.checks.record_failure(f"Qt message: {text}")

        log_handler, poll_timer = logging.Handler(), QTimer(interval=10)
        log_handler.emit = lambda record: self.checks.record_failure(log_handler.format(record))
        poll_timer.timeout.connect(self.actions.handle_active_dialog)
        with ExitStack() as stack:
            stack.enter_context(warnings.catch_warnings(action="error", category=RuntimeWarning))
            stack.enter_context(
                patch(
                    "sys.excepthook",
                    lambda *exc_info: self.checks.record_failure(
                        "".join(traceback.format_exception(*exc_info))
                    ),
                )
            )
            stack.enter_context(patch.object(logging.getLogger("fdgui"), "handlers", [log_handler]))
            dialog_stubs = {
                "prompt_save_path": choose_save_path,
                "prompt_open_path": choose_open_path,
                "prompt_directory": lambda *_: self.output_directory / "slides",
            }
            stack.enter_context(patch.multiple("fdgui.ui.dialogs.prompts", **dialog_stubs))
            stack.callback(qInstallMessageHandler, qInstallMessageHandler(on_message))
            stack.callback(poll_timer.stop)
            poll_timer.start()
            yield


@click.command()
@click.option("--actions", default=1000)
@click.option("--seed", default=0)
def main(actions, seed):
    from fdgui.ui.app import create_application

    output_directory = Path(tempfile.mkdtemp(prefix="ui-fuzzer-"))
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ["FDGUI_HOME"] = str(output_directory / "home")
    faulthandler.enable()
    create_application()
    fuzzer = UiFuzzer(seed, output_directory)
    failures = fuzzer.run_actions(actions)
    summary = f"{len(failures)} failures; {fuzzer.checks.comparison_count} scenes compared."
    click.echo("\n\n".join([*failures, summary]))
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
