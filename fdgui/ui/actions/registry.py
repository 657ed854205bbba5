"""The registry of menu and toolbar actions, to which each controller adds its own."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QSizePolicy, QToolBar, QWidget

from fdgui.render.drag_guard import interrupt_drags
from fdgui.ui.controls.field_controls import commit_pending_text

ShortcutKeys = str | QKeySequence.StandardKey
_MENU_TITLES = ("&File", "&Edit", "E&xperiment", "&Draw", "&Scene", "&View", "&Help")


class ActionRegistry:
    def __init__(self, window: QMainWindow) -> None:
        self._window = window
        self.menus: dict[str, QMenu] = {
            title.replace("&", "").lower(): window.menuBar().addMenu(title)
            for title in _MENU_TITLES
        }
        self.actions: dict[str, QAction] = {}
        self.toolbar = QToolBar("Commands", movable=False)
        self.toolbar.setObjectName("toolbar")
        self.toolbar.toggleViewAction().setVisible(False)
        window.addToolBar(self.toolbar)

    def __getitem__(self, name: str) -> QAction:
        return self.actions[name]

    def add_action(
        self,
        menu_name: str,
        name: str,
        text: str,
        callback: Callable[[], object],
        shortcut: ShortcutKeys = "",
        help_text: str = "",
        *,
        checkable: bool = False,
        keeps_drag: bool = False,
    ) -> QAction:
        """Add an action to a menu. `name` is the `objectName` of it and of its toolbar button.

        Unless `keeps_drag`, the action first ends any drag, so that it is an undo step of its own.
        """
        action = self.actions[name] = self.menus[menu_name].addAction(text)
        action.setObjectName(name)
        action.setCheckable(checkable)
        if isinstance(shortcut, str):
            action.setShortcuts(QKeySequence.listFromString(shortcut) if shortcut else [])
        else:
            action.setShortcuts(shortcut)
        shortcut_text = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(f"{help_text} ({shortcut_text})" if shortcut_text else help_text)
        action.triggered.connect(lambda: self._run_callback(callback, keeps_drag))
        self._window.addAction(action)  # keeps the shortcut active while the menu bar is hidden
        return action

    def _run_callback(self, callback: Callable[[], object], keeps_drag: bool) -> None:
        if not keeps_drag:
            interrupt_drags(self._window)
        commit_pending_text(self._window)
        callback()

    def add_separator(self, menu_name: str) -> None:
        self.menus[menu_name].addSeparator()

    def fill_toolbar(
        self, left_names: Sequence[str], outlined_names: Sequence[str], right_names: Sequence[str]
    ) -> None:
        """Add three groups of actions to the toolbar. `right_names` are right-aligned."""
        toolbar, fixed_spacer, expanding_spacer = self.toolbar, QWidget(), QWidget()
        fixed_spacer.setFixedWidth(18)
        expanding_spacer.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        for names, spacer in (
            (left_names, fixed_spacer),
            (outlined_names, expanding_spacer),
            (right_names, None),
        ):
            for name in names:
                action = self[name]
                action.setIconText(action.iconText().capitalize())
                toolbar.addAction(action)
                button = toolbar.widgetForAction(action)
                assert button
                button.setObjectName(name)
                button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
                button.setProperty("raised", name in outlined_names)
            if spacer:
                toolbar.addWidget(spacer)
