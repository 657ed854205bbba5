"""The sidebar: forms for the data and the selected learner's family, loss and principle."""

from collections.abc import Iterable

from msgspec.structs import asdict
from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QScrollArea,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from engine.core.config import Config
from engine.experiments.experiment import MAX_LEARNERS, format_learner_letter
from engine.experiments.snapshot import RunSnapshot
from engine.sources.points import Points
from fdgui.document.schema import Scene
from fdgui.render.exception_guard import report_exceptions
from fdgui.render.theme import Theme
from fdgui.ui import style
from fdgui.ui.controls import panel_rows
from fdgui.ui.controls.field_controls import ListItemSelector, commit_pending_text
from fdgui.ui.controls.form import ConfigForm
from fdgui.ui.controls.form_rows import FormRow
from fdgui.ui.controls.scene_rows import list_featured_rows
from fdgui.ui.controls.study_rows import iter_study_rows
from fdgui.ui.editor import DocumentEditor

from .notes_view import NotesView
from .question_card import QuestionCard

_PRESENTATION_FONT_SCALE = 0.82
_TABLE_COLUMN_WIDTH, _MAX_WIDTH = 16, 80  # in characters: a table in the notes widens the sidebar
_COMPARISON_CAPTION = (
    "Six principles compete on this family and loss, each choosing its own complexity."
)
_HIDDEN_SOURCE_CAPTION = "The source is hidden. T shows it."


class Sidebar(QScrollArea):
    dragging_changed = Signal(bool)
    link_activated = Signal(str)  # in the notes or the question

    def __init__(self, editor: DocumentEditor, theme: Theme) -> None:
        super().__init__()
        self._editor = editor
        self.has_title = True  # False in presentation mode, where the header bar shows the title
        self._spread = 1.0  # of the displayed sample: the unit of length fields
        self._resolved_values: dict[str, float] = {}  # of "auto" fields, by path
        self._scaling_note = ""  # of the displayed sample
        self._last_principle: tuple[object, type] | None = None
        self._scene_key: object = None  # of `_initial_row_count`
        self._initial_row_count = 0
        self._forms = {
            name: ConfigForm(editor, name)
            for name in ("scene", "study", "data", "family", "loss", "principle")
        }
        self._credit_label = _create_caption_label("data:credit")
        self._scaling_label = _create_caption_label("data:scaling")
        self._caveat_label = _create_caption_label("family:caveat")
        self._learner_selector = ListItemSelector(
            "learners", "Learner", list(map(format_learner_letter, range(MAX_LEARNERS))), "learner"
        )
        self._learner_selector.edited.connect(lambda index: editor.set_field("view.learner", index))
        self._learner_selector.add_requested.connect(editor.duplicate_learner)
        self._learner_selector.remove_requested.connect(editor.remove_learner)
        self._learner_selector.row_layout.insertWidget(0, _create_heading("Learners"))
        self._learner_selector.row_layout.insertSpacing(1, 6)

        self._collapse_button = QToolButton()
        self._collapse_button.setCheckable(True)
        self._collapse_button.setObjectName("data:fold")
        self._collapse_button.setProperty("heading", True)
        self._collapse_button.setToolTip(
            "Fold the data's settings away, to leave the room to the learner's."
        )
        self._collapse_button.toggled.connect(self.refresh_forms)

        self.columns_button = QPushButton("Columns…")
        self.columns_button.setObjectName("data:columns")
        self.columns_button.setToolTip("Choose other inputs or another output from this table.")
        self.test_button = QPushButton()
        self.test_button.setObjectName("data:test_table")
        self.test_button.setToolTip("Add or remove a second table, on which every fit is scored.")
        self.predict_button = QPushButton("Predict…")
        self.predict_button.setObjectName("data:predict")
        self.predict_button.setToolTip("Save each learner's predictions for the rows of a table.")
        self._table_buttons = QWidget()
        button_layout = QHBoxLayout(self._table_buttons)
        button_layout.setContentsMargins(0, 0, 0, 0)
        button_layout.setSpacing(4)
        for button in (self.columns_button, self.test_button, self.predict_button):
            button_layout.addWidget(button)

        forms = self._forms
        self._learner_card = _create_card(
            self._learner_selector,
            _create_heading("Model family"), forms["family"],
            _create_heading("Loss"), forms["loss"],
            _create_heading("Inductive principle"), forms["principle"], self._caveat_label,
        )  # fmt: skip
        body = QWidget()
        layout = QVBoxLayout(body)
        layout.setContentsMargins(8, 8, 8, 8)
        layout.setSpacing(8)
        self._study_card = _create_card(_create_heading("Repeat"), forms["study"])
        self._data_card = _create_card(
            self._collapse_button,
            forms["data"],
            self._table_buttons,
            self._scaling_label,
            self._credit_label,
        )
        self.notes_view = NotesView(theme)
        self._all_controls_button = QToolButton()
        self._all_controls_button.setObjectName("all_controls")
        self._all_controls_button.setCheckable(True)
        self._all_controls_button.setProperty("quiet", True)
        self._all_controls_button.setToolTip(
            "Show every control, or only those that matter in this scene."
        )
        self._all_controls_button.toggled.connect(self.refresh_forms)
        self._scene_card = _create_card(self.notes_view, forms["scene"], self._all_controls_button)
        self.question_card = QuestionCard(editor, theme)
        self.question_card.link_activated.connect(self.link_activated)
        self.notes_view.link_activated.connect(self.link_activated)
        self.question_card.feedback_resized.connect(
            lambda: QTimer.singleShot(0, self, self._scroll_to_feedback)
        )
        scene_cards = self._scene_card, self.question_card
        for card in (*scene_cards, self._study_card, self._data_card, self._learner_card):
            layout.addWidget(card)
        layout.addStretch(1)  # takes all spare height, so that no card spreads its rows
        self.setWidget(body)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for form in forms.values():
            form.dragging_changed.connect(self.dragging_changed)
            form.refresh_requested.connect(self.refresh_forms)
        editor.about_to_leave_scene.connect(lambda: commit_pending_text(self))
        self.set_theme(theme)

    def set_theme(self, theme: Theme) -> None:
        """Apply `theme` and rebuild the forms. Also call this after a font change."""
        # While presenting, only the notes are for the audience, and they enlarge themselves.
        style.set_relative_font_size(self, None if self.has_title else _PRESENTATION_FONT_SCALE)
        self.question_card.set_theme(theme)
        self.notes_view.set_theme(theme)
        for form in self._forms.values():
            form.clear_controls()
        for index, button in enumerate(self._learner_selector.buttons):
            button.setStyleSheet(style.build_chip_style(theme, f"learner{index}"))
            button.setToolTip(f"Edit learner {format_learner_letter(index)}.")
        self.refresh_forms()

    @property
    def _is_featured_only(self) -> bool:
        return bool(self._editor.scene.controls) and not self._all_controls_button.isChecked()

    def refresh_forms(self) -> None:
        scene, is_featured_only = self._editor.scene, self._is_featured_only
        self.notes_view.show_scene(scene, self.has_title)
        self.question_card.refresh_question()
        character_count = max(
            45 if self.has_title else 41,
            min(_TABLE_COLUMN_WIDTH * self.notes_view.column_count, _MAX_WIDTH),
        )
        self.setFixedWidth(self.fontMetrics().horizontalAdvance("0" * character_count))
        has_text = self.notes_view.has_text
        self.notes_view.setVisible(has_text)
        self._all_controls_button.setVisible(bool(scene.controls))
        self._all_controls_button.setText(
            "▸ All controls" if is_featured_only else "▾ Only this scene's controls"
        )
        self._scene_card.setVisible(has_text or bool(scene.controls))
        self._data_card.setVisible(not is_featured_only)
        self._learner_card.setVisible(not is_featured_only)
        if is_featured_only:  # remove the hidden controls, so that object names stay unique
            for name in ("data", "family", "loss", "principle"):
                self._forms[name].show_rows([])
        else:
            self._show_panels()
        self._show_scaled_rows()
        self._resize_notes()
        self._show_resolved_values()

    def _resize_notes(self) -> None:
        """Size the notes for the scene's initial rows, so that later ones move no control."""
        editor = self._editor
        if (
            key := (editor.document_id, editor.scene_index, editor.scene.controls)
        ) != self._scene_key:
            if editor.scene.notes:
                self.verticalScrollBar().setValue(0)
            self._scene_key = key
            self._initial_row_count = len(list_featured_rows(editor.scene, self._spread))
        controls_height = (2 * self._initial_row_count + 5) * self.fontMetrics().height()
        is_enlarged = self._is_featured_only and not (self.has_title or editor.scene.question)
        self.notes_view.set_target_height(self.height() - controls_height if is_enlarged else 0)

    @report_exceptions
    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._resize_notes()

    def _show_panels(self) -> None:
        scene, forms = self._editor.scene, self._forms
        data_rows = panel_rows.iter_data_rows(scene, forms["data"].selected_indices)
        is_collapsed = self._collapse_button.isChecked()
        self._collapse_button.setText("Data ▸" if is_collapsed else "Data ▾")
        visible_rows = [
            r
            for r in _omit_truth_rows(data_rows, scene)
            if not is_collapsed or r.path in ("data.kind", "data.n")
        ]
        forms["data"].show_rows(visible_rows)
        has_table = isinstance(scene.data, Points) and bool(scene.data.rows)
        self._table_buttons.setVisible(has_table and not is_collapsed)
        has_test_rows = isinstance(scene.data, Points) and bool(scene.data.test_rows)
        self.test_button.setText("Remove Test" if has_test_rows else "Add Test…")
        forms["family"].show_rows(list(panel_rows.iter_family_rows(scene)))
        forms["loss"].show_rows(list(panel_rows.iter_loss_rows(scene)))
        is_comparison = scene.contest is not None
        forms["principle"].show_rows(
            [] if is_comparison else list(panel_rows.iter_principle_rows(scene))
        )
        self._learner_selector.setEnabled(not is_comparison)
        self._learner_selector.show_value(scene.focused_learner_index, len(scene.learners))
        credit = f"{scene.status_message} {scene.data.credit}".strip()
        credit = _HIDDEN_SOURCE_CAPTION if scene.hides_known_truth else credit
        _set_text_or_hide(self._credit_label, "" if is_collapsed else credit)
        learner = scene.learners[scene.focused_learner_index]
        _set_text_or_hide(
            self._caveat_label,
            _COMPARISON_CAPTION if is_comparison else learner.principle.get_caveat(learner.family),
        )
        learner_key = self._editor.scene_index, scene.task, scene.focused_learner_index
        previous = self._last_principle
        self._last_principle = learner_key, type(learner.principle)
        # The fields of a newly selected principle may be out of view.
        if previous and previous[0] == learner_key and previous != self._last_principle:
            QTimer.singleShot(0, self, self._scroll_to_principle)

    def _show_scaled_rows(self) -> None:
        """Update the forms that can contain a sweep range, which depends on the sample's spread."""
        scene, is_featured_only = self._editor.scene, self._is_featured_only
        rows = [] if is_featured_only else list(iter_study_rows(scene, self._spread))
        rows = _omit_truth_rows(rows, scene)
        self._forms["study"].show_rows(rows)
        self._study_card.setVisible(bool(rows))
        self._forms["scene"].show_rows(
            _omit_truth_rows(list_featured_rows(scene, self._spread), scene)
            if is_featured_only
            else []
        )

    def _scroll_to_feedback(self) -> None:
        if self.question_card.is_answered:
            for _ in range(2):  # the card's layout, and then the body's
                QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
            self.ensureVisible(0, self.question_card.geometry().bottom(), 0, 8)

    def _scroll_to_principle(self) -> None:
        QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        self.verticalScrollBar().setValue(self.verticalScrollBar().maximum())

    def show_snapshot(self, snapshot: RunSnapshot) -> None:
        """Update the length scales, the scaling note and the "auto" values from `snapshot`."""
        old_spread, self._spread = self._spread, snapshot.sample.spread
        if self._spread != old_spread and self._editor.scene.study.sweep:
            self._show_scaled_rows()
        self._scaling_note = snapshot.scaling_note
        self._resolved_values = {}
        for index, learner_result in enumerate(snapshot.learner_results):
            if result := learner_result.principle_result:
                configs = {
                    "family": learner_result.resolve_family(snapshot.sample),
                    "loss": learner_result.learner.resolve_loss(snapshot.sample),
                    "principle": result.principle,
                }
                for name, config in configs.items():
                    path = f"learners.{index}.{name}"
                    self._resolved_values |= _collect_numeric_fields(config, path)
        self._show_resolved_values()

    def _show_resolved_values(self) -> None:
        is_collapsed = self._collapse_button.isChecked()
        _set_text_or_hide(self._scaling_label, "" if is_collapsed else self._scaling_note)
        resolved_values = self._resolved_values if self._editor.scene.contest is None else {}
        for name in ("scene", "family", "loss", "principle"):
            self._forms[name].show_resolved_values(self._spread, resolved_values)


def _omit_truth_rows(rows: Iterable[FormRow], scene: Scene) -> list[FormRow]:
    """Return `rows`, without those that describe the data source if the truth is hidden."""
    if not scene.hides_known_truth:
        return list(rows)
    # A sweep's default range surrounds the current value.
    sweeps_source = _describes_source(scene.study.sweep)
    return [
        row
        for row in rows
        if not _describes_source(row.path)
        and not (sweeps_source and row.path.startswith("study.") and row.path != "study.repeats")
    ]


def _describes_source(path: str) -> bool:
    return path.startswith(("data.", "data:")) and path != "data.n"


def _collect_numeric_fields(value: object, path: str) -> dict[str, float]:
    if not isinstance(value, Config):
        return {path: value} if isinstance(value, int | float) else {}
    nested_fields = (
        _collect_numeric_fields(item, f"{path}.{name}") for name, item in asdict(value).items()
    )
    return {
        key: number for numeric_fields in nested_fields for key, number in numeric_fields.items()
    }


def _create_heading(text: str) -> QLabel:
    label = QLabel(text)
    label.setProperty("heading", True)
    label.setIndent(0)
    return label


def _create_caption_label(name: str) -> QLabel:
    label = QLabel()
    label.setObjectName(name)
    label.setProperty("quiet", True)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


def _set_text_or_hide(label: QLabel, text: str) -> None:
    label.setText(text)
    label.setVisible(bool(text))


def _create_card(*widgets: QWidget) -> QFrame:
    card = QFrame()
    card.setProperty("card", True)
    layout = QVBoxLayout(card)
    layout.setContentsMargins(10, 8, 10, 10)
    layout.setSpacing(5)
    for widget in widgets:
        layout.addWidget(widget)
    return card
