"""Find the text under the pointer by recording one paint, so that no layout code is repeated."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter


class PaintedText(NamedTuple):
    text: str  # whole, even if it was elided
    box: QRectF  # in the coordinates of the painted widget
    is_vertical: bool


_records: ContextVar[list[PaintedText] | None] = ContextVar("text_records", default=None)


@contextmanager
def record_texts() -> Iterator[list[PaintedText]]:
    """Yield a list that receives each text that this thread paints within the block."""
    records: list[PaintedText] = []
    with _records.set(records):
        yield records


def report_painted_text(painter: QPainter, text: str, box: tuple[float, ...]) -> None:
    """Record `text`, if recording. `box` is (left, top, width, height) in `painter`'s units."""
    if (records := _records.get()) is not None:
        transform = painter.worldTransform()
        records.append(PaintedText(text, transform.mapRect(QRectF(*box)), transform.isRotating()))
