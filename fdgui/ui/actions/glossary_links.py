"""Open the glossary from Help, the notes, the table and the formula."""

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication, QMainWindow

from fdgui.document.glossary import find_entries
from fdgui.render.exception_guard import report_exceptions
from fdgui.ui.panels.notes_text import GLOSSARY_LINK_PREFIX
from fdgui.ui.panels.sidebar import Sidebar
from fdgui.ui.workspace import Workspace

from .registry import ActionRegistry


class GlossaryController(QObject):
    def __init__(
        self, window: QMainWindow, sidebar: Sidebar, workspace: Workspace, commands: ActionRegistry
    ) -> None:
        super().__init__(window)
        self._window = window
        self._formula_strip, self._table = workspace.formula_strip, workspace.risk_table
        self._header_viewport = self._table.horizontalHeader().viewport()
        self._clicked_text = ""
        # A double click renames a column, so a click on the header waits for a second one.
        self._click_timer = QTimer(self, singleShot=True)
        self._click_timer.setInterval(QApplication.doubleClickInterval())
        self._click_timer.timeout.connect(lambda: self.show_definitions(self._clicked_text))
        commands.add_action("help", "glossary", "&Glossary", self.show_definitions, "Shift+F1")
        sidebar.link_activated.connect(self._follow_link)
        for widget in (self._formula_strip, self._table.horizontalHeader(), self._header_viewport):
            widget.setCursor(Qt.CursorShape.WhatsThisCursor)
        self._formula_strip.installEventFilter(self)
        self._header_viewport.installEventFilter(self)

    def show_definitions(self, text: str = "") -> None:
        """Show the entries of the terms and symbols in `text`, or all if it has none."""
        from fdgui.ui.dialogs.help_windows import GlossaryWindow

        glossary = self._window.findChild(GlossaryWindow) or GlossaryWindow(self._window)
        glossary.show_entries(find_entries(text))

    def _follow_link(self, link: str) -> None:
        if link.startswith(GLOSSARY_LINK_PREFIX):
            self.show_definitions(link.removeprefix(GLOSSARY_LINK_PREFIX))

    @report_exceptions
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.MouseButtonDblClick:
            self._click_timer.stop()
        elif (
            event.type() == QEvent.Type.MouseButtonPress
            and isinstance(event, QMouseEvent)
            and event.button() == Qt.MouseButton.LeftButton
        ):
            if watched is self._formula_strip:
                self.show_definitions(self._formula_strip.accessibleDescription())
            elif (index := self._table.columnAt(round(event.position().x()))) >= 0:
                self._clicked_text = self._get_column_text(index)
                self._click_timer.start()
        return False

    def _get_column_text(self, index: int) -> str:
        """Return the default title of column `index`, with the learners' names for the first."""
        table = self._table.table
        column = table.columns[index]
        names = [row[0] for row in table.all_rows] if index == 0 else []
        return ", ".join([column.default_title or column.title, *names])
