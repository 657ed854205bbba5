"""Add the held-out tabs to those of a principle."""

from collections.abc import Sequence
from typing import Any

from fdgui.document.plotted_columns import has_column_choice
from fdgui.figures.principle_view import LearnerContext, LearnerTab

from . import classification, regression


def add_held_out_tabs(
    tabs: Sequence[LearnerTab[Any]], context: LearnerContext
) -> list[LearnerTab[Any]]:
    """They come first, as the default, where the main plot cannot show the whole fit."""
    added = [tab for tab in (*regression.TABS, *classification.TABS) if tab.is_applicable(context)]
    is_default = has_column_choice(context.scene) and context.scene.contest is None
    return [*added, *tabs] if is_default else [*tabs, *added]
