"""The default subcommand, which imports none of the others so that the window opens sooner."""

import sys

import click

from .fast_imports import prepare_qt_imports
from .loading import LoadedDocument, add_scene_options


@click.command("open")
@add_scene_options
def open_window(loaded: LoadedDocument) -> None:
    """Open the window. The word "open" may be left out."""
    with prepare_qt_imports():
        from fdgui.ui.app import launch_application

    sys.exit(
        launch_application(
            loaded.document,
            loaded.scene_index,
            loaded.original_document,
            loaded.path,
            loaded.table_path,
            loaded.table,
            loaded.test_path,
            loaded.test_table,
        )
    )
