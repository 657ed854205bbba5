"""Derive the keyboard tab order from the layout, so that it survives rebuilding the panels."""

from collections.abc import Iterator
from itertools import pairwise

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QScrollArea, QSplitter, QWidget

from fdgui.render.grid_view import PlotGridView


def update_tab_order(*roots: QWidget) -> None:
    for first, second in pairwise(widget for root in roots for widget in _iter_tab_stops(root)):
        QWidget.setTabOrder(first, second)


def _iter_tab_stops(item: QWidget | QLayout | None) -> Iterator[QWidget]:
    if isinstance(item, QLayout):
        for layout_item in filter(None, map(item.itemAt, range(item.count()))):
            yield from _iter_tab_stops(layout_item.widget() or layout_item.layout())
    elif item is None or item.isHidden():
        return
    elif isinstance(item, QScrollArea):
        yield from _iter_tab_stops(item.widget())
    elif isinstance(item, QSplitter):
        for index in range(item.count()):
            yield from _iter_tab_stops(item.widget(index))
    elif isinstance(item, PlotGridView):
        yield from item.views
    elif item.focusPolicy() & Qt.FocusPolicy.TabFocus:
        yield item
    else:
        yield from _iter_tab_stops(item.layout())
