"""The Draw menu and tool buttons: sample editing, Gaussian handles and the pinned fit."""

from copy import replace
from functools import partial
from itertools import zip_longest

import numpy as np
from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QToolButton

from engine.core.sample import MAX_CLASSES, Array
from engine.experiments.snapshot import RunSnapshot
from engine.models.guess import MAX_STROKES
from engine.sources.blank import BlankSource
from engine.sources.sample_edits import SampleEdits
from fdgui.document.plotted_columns import has_column_choice
from fdgui.document.schema import Scene
from fdgui.figures.families.labellings import LABELLING_TABS
from fdgui.figures.interaction import SceneEdits
from fdgui.figures.tasks.gaussian_handles import can_have_handles
from fdgui.render.theme import Theme
from fdgui.ui.controls.icons import create_tool_icon
from fdgui.ui.controls.panel_rows import resolve_sample_shape
from fdgui.ui.editor import DocumentEditor
from fdgui.ui.panels.drawing_options import BRUSH_TOOLS, DrawingOptionsBar
from fdgui.ui.workspace import Workspace

from .drawing_stroke import DrawingStroke
from .guess_stroke import GuessStroke, get_guess_error
from .plot_menus import PlotMenus
from .registry import ActionRegistry

_TOOLS = {
    "pan": ("&Pan", "V", "Drag to move the view."),
    "add": ("&Add or Drag a Point", "A", "Click to add a point, or drag one."),
    "spray": ("&Spray", "S", "Spray points."),
    "erase": ("&Erase", "E", "Erase the points under the brush."),
    "relabel": ("Change &Class or y", "L", "Give the points under the brush another class or y."),
    "guess": ("G&uess", "U", "Sketch a guess of the curve or the boundary, and see its risks."),
}
_FLAT_PLOT_MESSAGE = "This works on the flat plot. Turn 3-D off first."
_SPRAY_INTERVAL_MS = 80  # between bursts while the pointer is stationary


def get_tool_error(tool: str, scene: Scene) -> str | None:
    if tool == "pan":
        return None
    if tool == "guess":
        return get_guess_error(scene)
    if scene.sample_config.get_validation_error():
        return "There is no sample to draw on. Fix the data's settings first."
    shape = scene.shape
    if shape.input_count > 2:
        return f"Drawing needs one input or two, and this sample has {shape.input_count}."
    if has_column_choice(scene):
        return "Drawing needs numeric inputs, and this table has one with categories."
    if scene.view.is_3d(shape.task, shape.input_count):
        return _FLAT_PLOT_MESSAGE
    if shape.is_real and scene.repetition:
        return "A repetition shows only part of the data. Go back to repetition 0 to draw."
    if tool == "relabel" and not (
        shape.class_count or (shape.task, shape.input_count) == ("regression", 2)
    ):
        return "These points have no class to change."
    return None


class DrawingController(QObject):
    def __init__(
        self, editor: DocumentEditor, workspace: Workspace, commands: ActionRegistry, theme: Theme
    ) -> None:
        super().__init__(workspace)
        self._editor, self._workspace, self._commands = editor, workspace, commands
        self._tool = "pan"
        self._is_tool_automatic = False  # if True, a blank source selected the tool
        self._stroke: DrawingStroke | None = None
        self._guess_stroke: GuessStroke | None = None
        self._last_position: Array = np.zeros(2)  # of the pointer, in plot coordinates
        self._last_task_and_source: object = None  # to detect a change of either
        self._output_range_source: object = None
        self._buttons: dict[str, QToolButton] = {}
        self._default_tooltips: dict[str, str] = {}
        self.options_bar = DrawingOptionsBar()
        workspace.add_tool_options(self.options_bar)
        self._add_commands()
        self.plot_menus = PlotMenus(editor, workspace, commands, partial(self.select_tool, "pan"))
        self._spray_timer = QTimer(self, interval=_SPRAY_INTERVAL_MS)
        self._spray_timer.timeout.connect(lambda: self._extend_stroke(*self._last_position))
        workspace.main_grid_view.stroke_moved.connect(self._extend_stroke)
        workspace.main_grid_view.stroke_ended.connect(self._end_stroke)
        workspace.snapshot_shown.connect(self._on_snapshot)
        self.options_bar.brush_slider.valueChanged.connect(self._refresh_tools)
        editor.changed.connect(self._refresh_tools)
        editor.content_replaced.connect(self._reset_tool)
        self.set_theme(theme)
        self._refresh_tools()

    def _add_commands(self) -> None:
        commands, brush_slider = self._commands, self.options_bar.brush_slider
        add_action = partial(commands.add_action, "draw")
        for tool, (text, shortcut, help_text) in _TOOLS.items():
            callback = partial(self.select_tool, tool)
            self._add_button(
                tool,
                add_action(f"draw.{tool}", text, callback, shortcut, help_text, checkable=True),
            )
        commands.add_separator("draw")
        add_action(
            "draw.larger",
            "&Larger Brush",
            lambda: brush_slider.setValue(brush_slider.value() * 5 // 4),
            "]",
            keeps_drag=True,
        )
        add_action(
            "draw.smaller",
            "S&maller Brush",
            lambda: brush_slider.setValue(brush_slider.value() * 4 // 5),
            "[",
            keeps_drag=True,
        )
        # Shortcuts only: the class buttons replace menu items.
        for class_index in range(MAX_CLASSES):
            select_class = partial(self.options_bar.select_class, class_index)
            commands.menus["draw"].removeAction(
                add_action(
                    f"draw.select_class.{class_index}", "", select_class, str(class_index + 1)
                )
            )
        add_action(
            "draw.clear",
            "Clear E&dits",
            self.clear_edits,
            help_text="Go back to the source's own points.",
        )
        clear_guess = partial(self._editor.set_field, "guess", ())
        action = add_action("draw.clear_guess", "Clear the Guess", clear_guess)
        self.options_bar.clear_guess_button.clicked.connect(action.trigger)
        commands.add_separator("draw")
        self._workspace.tool_layout.addSpacing(6)
        callback = partial(self._editor.toggle_field, "view.handles")
        help_text = "Move and stretch the Gaussians."
        self._add_button(
            "handles",
            add_action(
                "draw.handles", "Gaussians' &Handles", callback, "H", help_text, checkable=True
            ),
        )
        help_text = (
            "Keep the selected learner's fit on the plot as a ghost, to compare with later ones."
        )
        self._add_button(
            "pin", add_action("draw.pin", "Pin the Fit as a &Ghost", self.pin_fit, "G", help_text)
        )
        add_action("draw.unpin", "&Remove the Ghost", self.unpin_fit, "Shift+G")
        commands.menus["draw"].setToolTipsVisible(True)

    def _add_button(self, name: str, action: QAction) -> None:
        button = self._buttons[name] = QToolButton()
        self._default_tooltips[name] = action.toolTip()
        action.setIconVisibleInMenu(False)
        button.setDefaultAction(action)
        button.setObjectName(action.objectName())
        button.setAccessibleName(action.iconText())
        button.setProperty("chip", True)
        button.setStyleSheet("QToolButton { min-width: 20px }")
        button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._workspace.tool_layout.addWidget(button)

    def set_theme(self, theme: Theme) -> None:
        self.options_bar.set_theme(theme)
        self.plot_menus.set_theme(theme)
        for name, button in self._buttons.items():
            button.defaultAction().setIcon(create_tool_icon(name, theme))

    def select_tool(self, tool: str) -> None:
        self._tool, self._is_tool_automatic = tool, False
        self.plot_menus.annotation_controller.set_pending_kind(None)
        self._refresh_tools()

    def _reset_tool(self) -> None:
        """Select the pan tool, so that a drag on newly loaded data does not edit it."""
        self._last_task_and_source = self._output_range_source = None
        self.options_bar.class_buttons.button(0).setChecked(True)
        self.select_tool("pan")

    def clear_edits(self) -> None:
        scene = replace(self._editor.scene, edits=SampleEdits())
        self._editor.replace_scene(scene, ["The edits are gone; Undo brings them back."])

    def pin_fit(self) -> None:
        scene, workspace = self._editor.scene, self._workspace
        snapshot = workspace.snapshot if workspace.build_export_content() else None
        learner_result = snapshot and snapshot.learner_results[scene.row_count_and_index[1]]
        if learner_result and learner_result.principle_result:
            message = "The fit is pinned. Shift+G removes the ghost."
            self._editor.replace_scene(scene.with_pinned_fit(learner_result.learner), [message])
        else:
            workspace.show_status_message("The selected learner has no fit to pin yet.")

    def unpin_fit(self) -> None:
        self._editor.replace_scene(replace(self._editor.scene, ghost=None))

    def _refresh_tools(self) -> None:
        scene, commands = self._editor.scene, self._commands
        task_and_source = scene.task, scene.data
        # An empty sample needs points, and the labellings are explored by moving them.
        shows_labellings = any(tab.key == scene.view.picture for tab in LABELLING_TABS)
        needs_add = isinstance(scene.data, BlankSource) and (shows_labellings or not scene.edits)
        if task_and_source != self._last_task_and_source:
            if needs_add and self._tool != "spray":
                self._tool, self._is_tool_automatic = "add", True
            elif self._is_tool_automatic and not isinstance(scene.data, BlankSource):
                self._tool, self._is_tool_automatic = "pan", False
        self._last_task_and_source = task_and_source
        # Reserve the player's space, or its appearance after the first fit would resize the axes.
        size_policy = self._workspace.playback_bar.sizePolicy()
        size_policy.setRetainSizeWhenHidden(isinstance(scene.data, BlankSource))
        self._workspace.playback_bar.setSizePolicy(size_policy)
        if get_tool_error(self._tool, scene):
            self._tool = "pan"
        for tool in _TOOLS:
            self._set_tool_availability(tool, get_tool_error(tool, scene))
            commands[f"draw.{tool}"].setChecked(tool == self._tool)
        shape, has_handles = resolve_sample_shape(scene), can_have_handles(scene)
        self._set_tool_availability(
            "handles",
            None if has_handles else "Only the source “Gaussians” has handles, with its truth.",
        )
        commands["draw.handles"].setChecked(has_handles and scene.view.handles)
        no_fit_message = "A ghost is one fit in one input or two. Repeat shows many."
        self._set_tool_availability(
            "pin", no_fit_message if scene.view.repeat or has_column_choice(scene) else None
        )
        if scene.view.is_3d(shape.task, shape.input_count):
            for name in ("handles", "pin"):
                self._set_tool_availability(name, _FLAT_PLOT_MESSAGE)
        commands["draw.unpin"].setEnabled(scene.ghost is not None)
        commands["draw.clear"].setEnabled(bool(scene.edits))
        commands["draw.clear_guess"].setVisible(bool(scene.guess))
        self.options_bar.clear_guess_button.setEnabled(bool(scene.guess))
        self._buttons["guess"].setVisible(commands["draw.guess"].isEnabled())
        self.options_bar.setVisible(self._tool != "pan")
        if self._tool != "pan":
            self.options_bar.show_tool_options(self._tool, shape)
        radius = self.options_bar.brush_slider.value() if self._tool in BRUSH_TOOLS else 0
        is_band = shape.input_count == 1 and scene.task in ("density", "quantization")
        self._workspace.main_grid_view.set_brush(
            None if self._tool == "pan" else radius,
            is_band,
            ignores_handles=self._tool in ("erase", "relabel"),
        )

    def _set_tool_availability(self, name: str, disabled_reason: str | None) -> None:
        action = self._commands[f"draw.{name}"]
        action.setEnabled(not disabled_reason)
        action.setToolTip(disabled_reason or self._default_tooltips[name])

    def _on_snapshot(self, snapshot: RunSnapshot) -> None:
        labels, names = self._editor.scene.labels.classes, snapshot.sample.names.classes
        name_pairs = zip_longest(labels[: len(names)], names)
        self.options_bar.set_class_names(tuple(label or name for label, name in name_pairs))
        sample_config = snapshot.sample_config
        is_surface = (sample_config.task, sample_config.shape.input_count) == ("regression", 2)
        if is_surface and self._output_range_source != (
            source_caption := sample_config.data.format_caption()
        ):
            self._output_range_source = source_caption
            y = snapshot.sample.y
            low, high = (float(y.min()), float(y.max())) if len(y) > 1 else (0.0, 1.0)
            self.options_bar.output_spin_box.setValue(float(f"{high:.2g}"))
            self.options_bar.output_spin_box.setSingleStep(float(f"{(high - low) / 10 or 0.1:.1g}"))

    def _extend_stroke(self, x: float, y: float) -> None:
        scene, plot = self._editor.scene, self._workspace.main_grid_view
        position = np.array([x, y])
        if get_tool_error(self._tool, scene):
            return
        if self._tool == "guess":
            self._extend_guess(position)
            return
        if self._stroke is None:
            options_bar = self.options_bar
            output_value = (
                options_bar.class_buttons.checkedId()
                if scene.shape.class_count
                else options_bar.output_spin_box.value()
            )
            self._stroke = DrawingStroke(
                scene, plot.get_ranges(), plot.get_area_size(), output_value
            )
            self._last_position = position
            self._workspace.set_dragging(True)
        stroke, radius = self._stroke, self.options_bar.brush_slider.value()
        match self._tool:
            case "add":
                stroke.add_or_drag_point(position)
            case "spray":
                stroke.spray_points(position, radius)
                self._spray_timer.start()
            case "erase":
                stroke.erase_points(self._last_position, position, radius)
            case "relabel":
                stroke.relabel_points(self._last_position, position, radius)
        self._last_position = position
        edits: SceneEdits = {"edits": stroke.edits}
        if stroke.annotations != scene.annotations:
            edits["annotations"] = stroke.annotations
        self._editor.apply_edits(edits)

    def _extend_guess(self, position: Array) -> None:
        if self._guess_stroke is None:
            plot = self._workspace.main_grid_view
            self._guess_stroke = GuessStroke(
                self._editor.scene, plot.get_ranges(), plot.get_area_size()
            )
            self._workspace.set_dragging(True)
        self._guess_stroke.add_point(position)
        self._editor.set_field("guess", self._guess_stroke.guess)
        if self._guess_stroke.is_full:
            self._workspace.show_status_message(f"A guess holds up to {MAX_STROKES} boundaries.")

    def _end_stroke(self) -> None:
        self._spray_timer.stop()
        self._stroke = self._guess_stroke = None
        self._workspace.set_dragging(False)
