"""The command line of a process that a file manager or a desktop shortcut may have started."""

import sys
from contextlib import suppress

import click

from .group import main


def run_with_error_dialog() -> None:
    """Run the command line. If `open` fails and stderr is no terminal, show a dialog too."""
    try:
        sys.exit(main(standalone_mode=False))
    except click.ClickException as error:
        error.show()
        if _is_open_command(sys.argv[1:]) and not _has_terminal():
            with suppress(ImportError):  # `error` may be that Qt cannot be loaded
                from fdgui.ui.app import show_startup_error

                show_startup_error(error.format_message())
        sys.exit(error.exit_code)


def _is_open_command(arguments: list[str]) -> bool:
    other_commands = set(main.list_commands(click.Context(main))) - {"open"}
    return other_commands.isdisjoint(arguments[:1])


def _has_terminal() -> bool:
    # Not `sys.stderr`: it may be the null device, for which `isatty` is true on Windows.
    return bool(sys.__stderr__ and sys.__stderr__.isatty())
