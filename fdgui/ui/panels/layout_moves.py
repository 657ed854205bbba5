"""Move a widget from one layout to another."""

from PySide6.QtWidgets import QBoxLayout, QWidget


def move_widget(
    widget: QWidget, source: QBoxLayout, target: QBoxLayout, index: int = -1, stretch: int = 0
) -> None:
    """Insert `widget` at `index` of `target`, after removing it explicitly from `source`.

    Qt's implicit removal leaves PySide a stale wrapper of the layout item, and PySide crashes
    when it later deletes an object at the same address.
    """
    source.removeWidget(widget)
    target.insertWidget(index, widget, stretch)
