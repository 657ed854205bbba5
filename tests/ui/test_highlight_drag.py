"""A highlight follows the sample point that it rings."""

import numpy as np
import pytest

from fdgui.document.annotations import Annotation


def test_highlight_follows_its_dragged_point_in_one_undo_step(open_window):
    window = open_window()
    editor, grid_view = window.editor, window.workspace.main_grid_view
    sample = window.workspace.snapshot.sample
    x, y = float(sample.x[0, 0]), float(sample.y[0])
    highlight = Annotation(kind="highlight", text="Outlier", x=x, y=y, text_x=x + 0.1, text_y=y)
    annotations = highlight, Annotation(kind="text", text="Note", x=x, y=y)
    editor.set_field("annotations", annotations)
    window.commands["draw.add"].trigger()
    for position in np.linspace((x, y), (0.5, 1.2), 3):
        grid_view.stroke_moved.emit(*position)
    grid_view.stroke_ended.emit()
    moved, note = editor.scene.annotations
    assert (moved.x, moved.y) == pytest.approx(editor.scene.edits.added.array[0])
    assert (moved.text_x, moved.text_y) == pytest.approx((0.6, 1.2))
    assert note == annotations[1]
    window.commands["undo"].trigger()
    assert editor.scene.annotations == annotations and not editor.scene.edits
