"""The dialog for choosing a lesson from a searchable grid of thumbnails."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QPixmap, QResizeEvent
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QLabel,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QVBoxLayout,
    QWidget,
)

from fdgui.document.lesson_search import search_lessons
from fdgui.document.lessons import lesson, lesson_names, read_thumbnail
from fdgui.document.schema import Document
from fdgui.document.sections import format_section, group_lessons_by_section
from fdgui.render.exception_guard import report_exceptions
from fdgui.ui.lesson_progress import count_seen_scenes

from .prompts import resize_within_screen

_NAME_ROLE = Qt.ItemDataRole.UserRole


def prompt_lesson(parent: QWidget) -> Document | None:
    """Return the lesson that the user selects, or None if cancelled."""
    dialog = LessonDialog(parent)
    document = lesson(dialog.selected_name) if dialog.exec() else None
    dialog.deleteLater()
    return document


class LessonDialog(QDialog):
    """After the dialog is accepted, `selected_name` is the lesson to open."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Lessons")
        line_height = self.fontMetrics().height()
        thumbnail_size = QSize(18 * line_height, 18 * line_height * 9 // 16)
        self._search_edit = QLineEdit(placeholderText="Find a lesson", clearButtonEnabled=True)
        self._search_edit.setObjectName("lessons.search")
        self._search_edit.setAccessibleName("Find a lesson")
        self._lesson_list = QListWidget()
        self._lesson_list.setObjectName("lessons.list")
        self._lesson_list.setAccessibleName("Lessons")
        self._lesson_list.setViewMode(QListWidget.ViewMode.IconMode)
        self._lesson_list.setResizeMode(QListWidget.ResizeMode.Adjust)
        self._lesson_list.setMovement(QListWidget.Movement.Static)
        self._lesson_list.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self._lesson_list.setWordWrap(True)
        self._lesson_list.setIconSize(thumbnail_size)
        self._lesson_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._lesson_list.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self._item_size = thumbnail_size + QSize(line_height, 3 * line_height + 12)
        self._lesson_items: dict[str, QListWidgetItem] = {}
        self._headings: list[tuple[QListWidgetItem, list[str]]] = []  # with their lessons' names
        for section, names in group_lessons_by_section().items():
            self._add_heading(format_section(section), names)
            for name in names:
                self._add_lesson(name)
        self._summary_label = QLabel(wordWrap=True)
        self._summary_label.setMinimumHeight(2 * line_height)
        self._button_box = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Open | QDialogButtonBox.StandardButton.Cancel
        )
        layout = QVBoxLayout(self)
        for widget in (self._search_edit, self._lesson_list, self._summary_label, self._button_box):
            layout.addWidget(widget)
        self._button_box.accepted.connect(self.accept)
        self._button_box.rejected.connect(self.reject)
        self._lesson_list.itemDoubleClicked.connect(self._accept_item)
        self._lesson_list.currentRowChanged.connect(self._update_summary)
        self._search_edit.textChanged.connect(self._filter_lessons)
        unfinished_names = (name for name in self._lesson_items if not _is_finished(name))
        self._select_lesson(next(unfinished_names, lesson_names()[0]))
        resize_within_screen(self, 4 * self._item_size.width() + 4 * line_height, 46 * line_height)

    def _add_heading(self, text: str, lesson_names: list[str]) -> None:
        item, label = QListWidgetItem(self._lesson_list), QLabel(text, indent=8)
        item.setFlags(Qt.ItemFlag.NoItemFlags)
        item.setData(Qt.ItemDataRole.AccessibleTextRole, text)
        label.setProperty("heading", True)
        self._lesson_list.setItemWidget(item, label)
        self._headings.append((item, lesson_names))

    def _add_lesson(self, name: str) -> None:
        pixmap, icon, document = QPixmap(), QIcon(), lesson(name)
        pixmap.loadFromData(read_thumbnail(name))
        for mode in (QIcon.Mode.Normal, QIcon.Mode.Selected):
            icon.addPixmap(pixmap, mode)
        details = [f"§{document.section}"] * document.section[:1].isdigit()
        if seen_count := count_seen_scenes(name):
            is_finished = seen_count == len(document.scenes)
            details.append(
                "✓ Seen" if is_finished else f"{seen_count} of {len(document.scenes)} seen"
            )
        text = f"{document.title}\n{' · '.join(details)}".strip()
        item = self._lesson_items[name] = QListWidgetItem(icon, text, self._lesson_list)
        item.setData(_NAME_ROLE, name)
        item.setSizeHint(self._item_size)

    @report_exceptions
    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        line_height = self.fontMetrics().height()
        for item, _ in self._headings:  # a heading fills its row
            item.setSizeHint(QSize(self._lesson_list.width() - 2 * line_height, 2 * line_height))

    @property
    def selected_name(self) -> str:
        item = self._lesson_list.currentItem()
        return str(item.data(_NAME_ROLE) or "") if item else ""

    def _accept_item(self, item: QListWidgetItem) -> None:
        if item.data(_NAME_ROLE):
            self.accept()

    def _select_lesson(self, name: str | None) -> None:
        self._lesson_list.setCurrentRow(
            self._lesson_list.row(self._lesson_items[name]) if name else -1
        )

    def _filter_lessons(self, query: str) -> None:
        matching_names = search_lessons(query)
        for name, item in self._lesson_items.items():
            item.setHidden(name not in matching_names)
        for item, names in self._headings:
            item.setHidden(set(names).isdisjoint(matching_names))
        self._select_lesson(next(iter(matching_names), None))

    def _update_summary(self) -> None:
        self._button_box.button(QDialogButtonBox.StandardButton.Open).setEnabled(
            bool(self.selected_name)
        )
        if not self.selected_name:
            self._summary_label.setText("No lesson has all those words.")
            return
        document = lesson(self.selected_name)
        scene_count_text = f"{len(document.scenes)} scene{'s' * (len(document.scenes) > 1)}"
        self._summary_label.setText(
            f"{format_section(document.section)}. {document.summary}  "
            f"({scene_count_text}; fdgui {self.selected_name})"
        )


def _is_finished(name: str) -> bool:
    return count_seen_scenes(name) == len(lesson(name).scenes)
