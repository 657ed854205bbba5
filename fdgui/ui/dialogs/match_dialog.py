"""The Import dialog for a table whose columns are given: a test table, or rows to predict."""

from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QWidget

from engine.core.sample import ColumnNames, Task
from engine.sources.points import Points
from fdgui.tables import MatchedTable, ReadOptions
from fdgui.tables.messages import format_count
from fdgui.ui.jobs.table_importer import ImportRequest, ImportResult

from .import_dialog import ImportDialog


class MatchDialog(ImportDialog):
    """Matches the table at `path` to `training`, starting from the locale in `options`.

    If `training` is `Points`, the result is `points`, with the test table. Otherwise, `matched`.
    """

    def __init__(
        self,
        path: Path,
        training: Points | ColumnNames,
        task: Task,
        options: ReadOptions,
        parent: QWidget,
    ) -> None:
        self.matched: MatchedTable | None = None
        self._training, self._inherited_options = training, options
        super().__init__(path, task, parent)
        is_test = isinstance(training, Points)
        self.setWindowTitle(f"{'Test on' if is_test else 'Predict for'} {path.name}")
        self._import_button.setText("Add" if is_test else "Save Predictions…")

    def _configure_widgets(self) -> None:
        self._columns_group.hide()
        self._options_group.inherit_options(self._inherited_options)

    def _build_request(self) -> ImportRequest:
        return super()._build_request()._replace(training=self._training)

    def _show_result(self, result: ImportResult) -> None:
        self.matched = result.matched
        super()._show_result(result)

    def _format_summary(self, result: ImportResult) -> str:
        if result.points:
            return result.points.format_test_note()
        assert result.matched
        is_incomplete = np.isnan(result.matched.inputs).any(axis=1)
        summary = f"{format_count(len(is_incomplete), 'row')} to predict"
        if count := int(is_incomplete.sum()):
            summary += f"; {count:,} with a missing input, which is imputed and marked"
        return f"{summary}."
