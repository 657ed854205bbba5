"""Ask what to do, on saving, with the data that no scene shows."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from fdgui.document.hidden_data import HiddenData, describe_user_data

from . import prompts

LEAVE_OUT, KEEP_AS_SCENES = "Leave Out", "Keep as Scenes"
_MAX_LISTED_ITEMS = 8  # more would not fit on a small screen, and go under Show Details


def prompt_hidden_data(parent: QWidget, hidden_items: Sequence[HiddenData]) -> str:
    """Return `LEAVE_OUT`, `KEEP_AS_SCENES`, or "" if cancelled."""
    lines = [
        f"• {describe_user_data(item.owner)}: scene {item.scene_index + 1}, {item.location}"
        for item in hidden_items
    ]
    listed_lines, full_list = lines[:_MAX_LISTED_ITEMS], ""
    if unlisted_count := len(lines) - len(listed_lines):
        listed_lines.append(f"… and {unlisted_count:,} more")
        full_list = "\n".join(lines)
    advice = "Data that is left out of the file stays in this window until you close the document."
    return prompts.prompt_choice(
        parent,
        "This document holds data that no scene shows:",
        "\n".join([*listed_lines, "", advice]),
        (LEAVE_OUT, KEEP_AS_SCENES),
        expandable_text=full_list,
    )
