"""The Import dialog: a preview of the parsed table, with column and parsing options."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QGroupBox,
    QHBoxLayout,
    QLabel,
    QListWidget,
    QListWidgetItem,
    QProgressBar,
    QVBoxLayout,
    QWidget,
)

from engine.core.sample import TASKS, Task
from engine.sources.points import SUPERVISED_TASKS, Points
from fdgui.tables import ImportedTable
from fdgui.tables.messages import format_count
from fdgui.ui.jobs.job import Job, JobQueue
from fdgui.ui.jobs.table_importer import ImportRequest, ImportResult, TableImporter

from .import_options import (
    ReadOptionsGroup,
    add_combo_box,
    add_form_row,
    format_automatic_label,
    populate_combo_box,
)
from .import_preview import ImportPreviewTable
from .prompts import resize_within_screen

_MISSING_LABELS = {None: "Automatic", "impute": "Impute", "drop": "Leave the row out"}
_PROGRESS_INTERVAL_MS = 200  # a faster import shows no progress bar
_MAX_NOTE_COUNT = 6
_NAME_ROLE = Qt.ItemDataRole.UserRole


class ImportDialog(QDialog):
    """Imports a file or pasted text, or chooses columns other than `current_points` from a table.

    After it is accepted, `points`, `task` and `table` are the result.
    """

    def __init__(
        self,
        source: Path | str | ImportedTable,
        task: Task,
        parent: QWidget | None = None,
        *,
        current_points: Points | None = None,
    ) -> None:
        super().__init__(parent)
        self.points: Points | None = None
        self.table: ImportedTable | None = None
        self.task = task
        self._source = source
        self._input_names = current_points.inputs if current_points else None  # None: the default
        self._output_name = current_points.output if current_points else None
        self._importer = TableImporter()
        self._queue = JobQueue("import", self)
        self._queue.job_finished.connect(self._on_job_finished)
        self._progress_timer = QTimer(self, interval=_PROGRESS_INTERVAL_MS)
        self._progress_timer.timeout.connect(self._show_progress)

        self.setWindowTitle(f"Import {source.name if isinstance(source, Path) else 'pasted data'}")
        options_layout = QVBoxLayout()
        self._columns_group = self._build_columns_group()
        options_layout.addWidget(self._columns_group, 1)
        self._options_group = ReadOptionsGroup(has_encoding=isinstance(source, Path))
        self._options_group.changed.connect(self._submit_request)
        options_layout.addWidget(self._options_group)
        body_layout = QHBoxLayout()
        body_layout.addLayout(options_layout)
        body_layout.addLayout(self._build_preview_layout(), 1)
        main_layout = QVBoxLayout(self)
        main_layout.addLayout(body_layout, 1)
        main_layout.addLayout(self._build_button_row())
        self._import_button.setDefault(True)  # takes effect only once the button is in the dialog
        if current_points:
            self.setWindowTitle(f"Columns of {current_points.format_caption()}")
            self._import_button.setText("Apply")
            self._options_group.hide()
            if current_points.rows.missing_counts.any():
                populate_combo_box(self._missing_combo, _MISSING_LABELS, current_points.missing)
        self._configure_widgets()
        resize_within_screen(self, 1000, 680)
        self._submit_request()

    @property
    def is_busy(self) -> bool:
        return self._queue.is_busy

    def accept(self) -> None:
        if self._import_button.isEnabled():
            super().accept()

    def done(self, result: int) -> None:
        self._progress_timer.stop()
        self._queue.close()
        self._importer = TableImporter()  # frees the grid
        if result != QDialog.DialogCode.Accepted:
            self.points = self.table = None
        super().done(result)

    def _configure_widgets(self) -> None:
        """Let a subclass adapt the widgets before the first request."""

    def _build_columns_group(self) -> QGroupBox:
        group_box = QGroupBox("Learn from")
        form_layout = self._columns_form = QFormLayout(group_box)
        self._task_combo = add_combo_box(
            form_layout, "task", "&Task", "What to learn from the table."
        )
        populate_combo_box(self._task_combo, {task: task.capitalize() for task in TASKS}, self.task)
        self._task_combo.currentIndexChanged.connect(self._on_task_changed)
        self._input_list = QListWidget()
        self._input_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._input_list.setMaximumWidth(240)
        add_form_row(
            form_layout, self._input_list, "inputs", "&Inputs", "Tick the columns that are x."
        )
        self._input_list.itemChanged.connect(self._on_inputs_changed)
        self._output_combo = add_combo_box(
            form_layout, "output", "&Output", "The column to predict, y."
        )
        self._output_combo.currentIndexChanged.connect(self._on_output_changed)
        self._missing_combo = add_combo_box(
            form_layout, "missing_inputs", "Missin&g inputs", "For a row with an empty input."
        )
        populate_combo_box(self._missing_combo, _MISSING_LABELS, None)
        self._missing_combo.currentIndexChanged.connect(self._submit_request)
        form_layout.setRowVisible(self._missing_combo, False)
        return group_box

    def _build_preview_layout(self) -> QVBoxLayout:
        self._preview_table = ImportPreviewTable()
        self._status_label = _create_label("status")
        font = self._status_label.font()
        font.setBold(True)
        self._status_label.setFont(font)
        self._notes_label = _create_label("notes")
        layout = QVBoxLayout()
        layout.addWidget(self._preview_table, 1)
        layout.addWidget(self._status_label)
        layout.addWidget(self._notes_label)
        return layout

    def _build_button_row(self) -> QHBoxLayout:
        self._progress_bar = QProgressBar()
        self._progress_bar.setAccessibleName("Progress of reading")
        self._progress_bar.hide()
        button_box = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self._import_button = button_box.addButton("Import", QDialogButtonBox.ButtonRole.AcceptRole)
        self._import_button.setObjectName("import")
        button_box.accepted.connect(self.accept)
        button_box.rejected.connect(self.reject)
        layout = QHBoxLayout()
        layout.addWidget(self._progress_bar, 1)
        layout.addWidget(button_box)
        return layout

    def _on_task_changed(self) -> None:
        self.task = self._task_combo.currentData()
        self._output_name = None  # an output that suits one task seldom suits another
        if isinstance(self._source, ImportedTable):
            self._input_names = None  # or else no input could become the output
        self._input_names = self._input_names or None
        self._submit_request()

    def _on_inputs_changed(self) -> None:
        self._input_names = self._list_checked_inputs()
        self._output_name = (
            self._output_combo.currentData() if self.task in SUPERVISED_TASKS else None
        )
        self._submit_request()

    def _on_output_changed(self) -> None:
        self._output_name = self._output_combo.currentData()
        self._input_names = (
            tuple(name for name in self._input_names or () if name != self._output_name) or None
        )
        self._submit_request()

    def _list_checked_inputs(self) -> tuple[str, ...]:
        items = map(self._input_list.item, range(self._input_list.count()))
        return tuple(
            item.data(_NAME_ROLE) for item in items if item.checkState() == Qt.CheckState.Checked
        )

    def _submit_request(self) -> None:
        self.points = None
        self._import_button.setEnabled(False)
        self._columns_form.setRowVisible(self._output_combo, self.task in SUPERVISED_TASKS)
        self._queue.submit_job(Job(partial(self._importer.import_table, self._build_request())))
        self._progress_bar.reset()
        self._progress_timer.start()

    def _build_request(self) -> ImportRequest:
        return ImportRequest(
            self._source,
            self._options_group.get_options(),
            self.task,
            self._input_names,
            self._output_name,
            self._missing_combo.currentData(),
        )

    def _on_job_finished(self, job: Job[ImportResult]) -> None:
        self._progress_timer.stop()
        self._progress_bar.hide()
        self._show_result(job.get_result())

    def _show_progress(self) -> None:
        percentage = max(round(100 * self._queue.fraction_done), self._progress_bar.value())
        self._show_status("Reading…", [])
        self._progress_bar.setMaximum(100 if percentage else 0)  # 0: indeterminate
        self._progress_bar.setValue(percentage)
        self._progress_bar.show()

    def _show_result(self, result: ImportResult) -> None:
        self.points, self.table = result.points, result.table
        self._import_button.setEnabled(not result.error_message)
        self._options_group.show_result(result)
        self._show_columns(result)
        self._preview_table.show_result(result)
        notes = result.notes[:_MAX_NOTE_COUNT]
        if omitted_count := len(result.notes) - len(notes):
            notes.append(f"({format_count(omitted_count, 'more note')}.)")
        if result.error_message:
            self._show_status(result.error_message, notes, is_error=True)
        else:
            self._show_status(self._format_summary(result), notes)

    def _format_summary(self, result: ImportResult) -> str:
        assert result.points
        return result.points.format_note(self.task)

    def _show_status(self, status: str, notes: list[str], *, is_error: bool = False) -> None:
        palette = self.palette()
        if is_error:
            is_dark = palette.window().color().lightness() < 128
            palette.setColor(
                QPalette.ColorRole.WindowText, QColor("#ff9d8a" if is_dark else "#a8260f")
            )
        self._status_label.setPalette(palette)
        self._status_label.setText(status)
        self._notes_label.setText("\n".join(notes))
        self._notes_label.setVisible(bool(notes))

    def _show_columns(self, result: ImportResult) -> None:
        column_names = () if result.table is None else result.table.names
        input_names, output_name, _ = result.column_selection or ((), None, ())
        if points := result.points:
            has_missing = bool(points.rows.missing_counts.any())
            self._columns_form.setRowVisible(self._missing_combo, has_missing)
            label = None if result.request.missing_inputs else _MISSING_LABELS[points.missing]
            self._missing_combo.setItemText(0, format_automatic_label(label))
        populate_combo_box(self._output_combo, {name: name for name in column_names}, output_name)
        with QSignalBlocker(self._input_list):
            items = list(map(self._input_list.item, range(self._input_list.count())))
            # Rebuilding an unchanged list would lose its current item.
            if tuple(item.data(_NAME_ROLE) for item in items) != column_names:
                self._input_list.clear()
                items = [QListWidgetItem(name, self._input_list) for name in column_names]
            base_flags = Qt.ItemFlag.ItemIsUserCheckable | Qt.ItemFlag.ItemIsSelectable
            for item, name in zip(items, column_names, strict=True):
                item.setData(_NAME_ROLE, name)
                item.setFlags(
                    base_flags if name == output_name else base_flags | Qt.ItemFlag.ItemIsEnabled
                )
                item.setCheckState(
                    Qt.CheckState.Checked if name in input_names else Qt.CheckState.Unchecked
                )


def _create_label(name: str) -> QLabel:
    label = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
    label.setObjectName(name)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return label
