"""The Grid menu above the plot, and the context menu of each control in the sidebar."""

from functools import partial

from PySide6.QtCore import QObject, QPoint, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QInputDialog, QMenu, QToolButton, QWidget

from engine.core.errors import Refusal
from fdgui.document import panel_commands
from fdgui.document.annotations import MAX_PANELS
from fdgui.document.panel_defaults import list_choices
from fdgui.document.panel_rules import has_learner_panels, has_panels
from fdgui.document.panel_values import find_field_info
from fdgui.ui.controls.form import ConfigForm
from fdgui.ui.controls.grid_settings import GridOffer, build_grid_offer, iter_grid_offers
from fdgui.ui.editor import DocumentEditor
from fdgui.ui.workspace import Workspace

from .registry import ActionRegistry

_VALUE_ACTION_NAMES = "grid.values", "grid.add", "grid.remove"


class GridController(QObject):
    def __init__(
        self,
        editor: DocumentEditor,
        workspace: Workspace,
        sidebar: QWidget,
        commands: ActionRegistry,
    ) -> None:
        super().__init__(workspace)
        self._editor, self._workspace, self._sidebar = editor, workspace, sidebar
        self._commands = commands
        self._offer_actions: list[QAction] = []
        self.menu = commands.menus["grid"] = commands.menus["view"].addMenu("&Grid")
        self.menu.setToolTipsVisible(True)
        self.menu.aboutToShow.connect(self._refresh_offers)
        self._add_commands()
        self._add_button()
        self.context_menu = QMenu(sidebar)
        sidebar.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        sidebar.customContextMenuRequested.connect(self._show_context_menu)
        editor.changed.connect(self._refresh_commands)
        self._refresh_commands()

    def _add_commands(self) -> None:
        editor, add_action = self._editor, partial(self._commands.add_action, "grid")
        help_text = "Show one plot, with the learners overlaid."
        add_action("grid.off", "&Single Plot", self._remove_grid, "", help_text, checkable=True)
        add_action("grid.learners", "A Panel per &Learner", self._toggle_learners, checkable=True)
        add_action("grid.samples", "&Fresh Samples", self._toggle_samples, checkable=True)
        self.menu.addSeparator()
        self._offers_end = self.menu.addSeparator()
        add_action("grid.values", "Edit the &Values…", self._edit_values)
        add_action(
            "grid.add",
            "&Add a Panel",
            lambda: editor.apply_edits(panel_commands.build_add_panel_edits(editor.scene)),
            help_text="The setting's own control changes the selected panel.",
        )
        add_action(
            "grid.remove",
            "&Remove the Selected Panel",
            lambda: editor.apply_edits(panel_commands.build_remove_panel_edits(editor.scene)),
        )

    def _add_button(self) -> None:
        button = QToolButton()
        button.setText(" Grid ▾ ")
        button.setObjectName("grid")
        button.setAccessibleName("Grid")
        button.setToolTip("Show a panel for each learner, sample or value of a setting.")
        button.setProperty("chip", True)
        button.setStyleSheet("QToolButton::menu-indicator { image: none }")
        button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        button.setMenu(self.menu)
        self._workspace.tool_layout.insertWidget(0, button)
        self._workspace.tool_layout.insertSpacing(1, 6)

    def _refresh_commands(self) -> None:
        scene, commands = self._editor.scene, self._commands
        path, panel_count = scene.view.vary, len(scene.view.values)
        commands["grid.off"].setChecked(not has_panels(scene))
        commands["grid.learners"].setChecked(has_learner_panels(scene))
        commands["grid.learners"].setEnabled(scene.row_count_and_index[0] > 1)
        commands["grid.samples"].setChecked(path in panel_commands.SAMPLE_PATHS)
        try:
            is_number = not list_choices(scene, path)
        except Refusal:  # there is no grid, or a file names a setting that does not exist
            is_number, path = False, ""
        commands["grid.values"].setEnabled(is_number)
        commands["grid.add"].setEnabled(bool(path) and panel_count < MAX_PANELS)
        commands["grid.remove"].setEnabled(bool(path) and panel_count > 1)

    def _refresh_offers(self) -> None:
        for action in self._offer_actions:
            self.menu.removeAction(action)
            action.deleteLater()
        self._offer_actions = [
            self._create_offer_action(self.menu, offer, offer.label)
            for offer in iter_grid_offers(self._editor.scene)
        ]
        self.menu.insertActions(self._offers_end, self._offer_actions)

    def _create_offer_action(self, menu: QMenu, offer: GridOffer, label: str) -> QAction:
        is_varied = offer.path == self._editor.scene.view.vary
        text = label if is_varied else f"{label}:  {offer.summary}"
        action = QAction(text.replace("&", "&&"), menu, checkable=True, checked=is_varied)
        action.setObjectName(f"grid:{offer.path}")
        edits = {"view.vary": ""} if is_varied else offer.edits
        action.triggered.connect(lambda: self._editor.apply_edits(edits))
        return action

    def _show_context_menu(self, position: QPoint) -> None:
        form = self._sidebar.childAt(position)
        while form and not isinstance(form, ConfigForm):
            form = form.parentWidget()
        if not isinstance(form, ConfigForm):
            return
        row = form.find_row_at(form.mapFrom(self._sidebar, position))
        if not (row and (offer := build_grid_offer(self._editor.scene, row))):
            return
        menu = self.context_menu
        menu.clear()
        menu.addAction(self._create_offer_action(menu, offer, f"Grid over {offer.label}"))
        if offer.path == self._editor.scene.view.vary:
            menu.addActions([self._commands[name] for name in _VALUE_ACTION_NAMES])
        menu.popup(self._sidebar.mapToGlobal(position))

    def _remove_grid(self) -> None:
        edits = {"view.vary": ""}
        if has_learner_panels(self._editor.scene):
            edits["view.layout"] = "overlay"
        self._editor.apply_edits(edits)
        self._refresh_commands()  # the action toggled itself, even if nothing changed

    def _toggle_learners(self) -> None:
        is_grid = has_learner_panels(self._editor.scene)
        self._editor.set_field("view.layout", "overlay" if is_grid else "grid")

    def _toggle_samples(self) -> None:
        scene = self._editor.scene
        is_varied = scene.view.vary in panel_commands.SAMPLE_PATHS
        path = "" if is_varied else panel_commands.get_sample_path(scene)
        self._editor.apply_edits(panel_commands.build_value_grid_edits(path))

    def _edit_values(self) -> None:
        scene = self._editor.scene
        label = find_field_info(scene, scene.view.vary).label
        dialog = QInputDialog(self._workspace)
        dialog.setObjectName("grid_values")
        dialog.setWindowTitle("Grid Values")
        dialog.setLabelText(f"{label}: up to {MAX_PANELS} values, separated by commas")
        dialog.setTextValue(", ".join(map(str, scene.view.values)))
        is_accepted, text = dialog.exec(), dialog.textValue()
        dialog.deleteLater()
        if not is_accepted:
            return
        try:
            values = panel_commands.parse_panel_numbers(scene, text)
        except Refusal as refusal:
            self._workspace.show_status_message(str(refusal))
        else:
            self._editor.set_field("view.values", tuple(values))
