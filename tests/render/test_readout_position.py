"""The hover readout avoids the fit and the pointer."""

import numpy as np
import pytest
from PySide6.QtCore import QPointF, QRectF, QSizeF

from fdgui.figures.marks import Axis, Figure, Line
from fdgui.render.projection import AxisSpan, ViewProjection
from fdgui.render.readout_position import find_readout_box

AREA = QRectF(60, 70, 500, 300)
PROJECTION = ViewProjection(AxisSpan(0, 1, 500, False), AxisSpan(1, -1, 300, False))


@pytest.mark.parametrize("frequency", [0.25, 0.5, 1, 1.25, 20])
@pytest.mark.parametrize("pointer_index", [20, 250, 480])
def test_readout_covers_neither_the_fit_nor_the_pointer(frequency, pointer_index):
    x = np.linspace(0, 1, 500)
    y = 0.95 * np.sin(2 * np.pi * frequency * x)
    figure = Figure(Axis("x", (0, 1)), Axis("y", (-1, 1)), (Line(x, y, "learner0", role="fit"),))
    pixels = list(map(QPointF, 60 + 500 * x, 70 + 150 * (1 - y), strict=True))
    pointer = pixels[pointer_index] - QPointF(0, 3)
    box = find_readout_box(QSizeF(110, 60), figure, PROJECTION, AREA, pointer)
    assert not any(map(box.contains, [pointer, *pixels]))
