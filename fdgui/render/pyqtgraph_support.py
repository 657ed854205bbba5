"""The pyqtgraph package, and conversions from numpy arrays to Qt objects."""

from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6 import QtGui

from engine.core.sample import Array

from .pyqtgraph_import import import_pyqtgraph

__all__ = ["pack_primitives", "pg", "to_qimage"]

if TYPE_CHECKING:
    import pyqtgraph as pg
else:
    pg = import_pyqtgraph()


def pack_primitives(primitive_type: type, rows: Array) -> Any:
    """Return an array with one `primitive_type` per row; `.drawargs()` passes it to a painter."""
    primitives = pg.Qt.internals.PrimitiveArray(primitive_type, rows.shape[1])
    primitives.resize(len(rows))
    primitives.ndarray()[:] = rows
    return primitives


def to_qimage(pixels: Array) -> QtGui.QImage:
    """Return a copy of `pixels` (premultiplied 0xAARRGGBB, row 0 at the top) as a `QImage`."""
    image_view: QtGui.QImage = pg.functions.ndarray_to_qimage(
        np.ascontiguousarray(pixels, np.uint32), QtGui.QImage.Format.Format_ARGB32_Premultiplied
    )
    return image_view.copy()
